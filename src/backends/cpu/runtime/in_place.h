/* Large inputs and outputs stay in the caller's memory, where no step needs the slack of a buffer in the arena. */
#pragma once

#include "backends/backend.h"

enum { NO_PORT = -1 };

/* A buffer that is the whole of an input, of an output, or of both, as a cache that a SCATTER updates is. */
typedef struct lendable_buffer {
    int buffer, input, output; /* or NO_PORT */
} lendable_buffer;

typedef LIST(lendable_buffer) lendable_buffers;

lendable_buffers cpu_find_lendable_buffers(const plan *planned, arena *memory);
/* Where the run's caller holds the buffer, or NULL if this run's arrays rule that out. */
uint8_t *cpu_lent_address(const plan *planned, const lendable_buffer *candidate, const backend_run *run);
