/* A thread's rounding, flushing and trapping of floats, which an application or any library in it may have changed. */
#pragma once

#include <stdint.h>

typedef uint64_t os_float_mode;

/* Rounds to nearest, keeps subnormals and traps nothing. Returns what to give to os_restore_float_mode. */
os_float_mode os_use_standard_float_mode(void);
void os_restore_float_mode(os_float_mode mode);
