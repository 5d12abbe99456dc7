/* A context's worker threads. They wake once for a run, spin between its jobs, and sleep when it is over. */
#pragma once

#include "base/arena.h"

typedef struct thread_pool thread_pool;

/* `thread` is 0 for the caller. */
typedef void pool_function(const void *argument, int thread, int64_t begin, int64_t end);

enum { MAX_THREADS = 1024 };

/* The CPUs that the calling thread may run on. */
int available_cpus(void);

/* `threads` counts the caller. If the system refuses some, the rest do their work. They end with `memory`. */
thread_pool *pool_create(arena *memory, int threads);
/* Wakes the workers ahead of a run; in a child of fork(), starts new ones. */
void pool_begin(thread_pool *pool);
/* Calls `function` on disjoint ranges that cover [0, items), cut only between `chunks` equal parts. */
void pool_run(thread_pool *pool, pool_function *function, const void *argument, int64_t items, int chunks);
