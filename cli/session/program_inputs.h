/* The shapes and fixed values of a session's inputs, as the library takes them. */
#ifndef CLI_PROGRAM_INPUTS_H
#define CLI_PROGRAM_INPUTS_H

#include "session/session.h"

/* After session_bind_inputs. Exits on failure. */
tosart_input *session_program_inputs(const session *job);
void release_program_inputs(tosart_input *inputs, size_t count);

#endif
