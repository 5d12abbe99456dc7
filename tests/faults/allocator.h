/* Stands between the library and the system's allocators, by the linker's --wrap. */
#pragma once

#include <stdbool.h>

/* Counts allocations from 0 again, and refuses the one with this number; -1 refuses none. */
void allocator_plan(long refused);
/* Allocations count only while it is on, so that a test's own do not. */
void allocator_switch(bool on);
long allocator_count(void);
bool allocator_has_refused(void);

/* Blocks of memory, mappings, threads and open files. */
long resources_held(void);
