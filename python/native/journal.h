/* Undoes what a failed run did to the variables. Copying them before every run would cost more than a small model
 * does, so the journal copies them now and then, notes the inputs since, and after a failure runs those again. */
#pragma once

#include "binding.h"

typedef struct journal journal;

/* `can_replay` says that running again has no effect outside the context. Release it with PyMem_Free. */
journal *journal_create(const tosart_program *program, bool can_replay);

/* Call these before each run, and after each that succeeds. */
tosart_status journal_begin(journal *self, tosart_context *context, tosart_error *error);
void journal_commit(journal *self, void *const *inputs, double seconds);
/* Call this when the variables are changed by anything but a run. */
void journal_forget(journal *self);

/* Gives the context the variables that the last journal_begin saw. */
tosart_status journal_roll_back(journal *self, tosart_context *context, tosart_error *error);
