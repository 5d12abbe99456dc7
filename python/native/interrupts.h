/* Ctrl-C during a run. Python's handler only sets a flag, which nobody would read until the run returned. */
#pragma once

#include "binding.h"

bool set_up_interrupts(void);
/* Until stop_watching, Ctrl-C also cancels the context. Gives false, and does nothing, unless this is the main thread
 * and Python handles Ctrl-C. Each of the two costs a system call. */
bool start_watching(tosart_context *context);
/* Returns whether there was a Ctrl-C. */
bool stop_watching(void);
