/* When threads share a program's work, and how finely. Results are the same either way. */
#pragma once

#include <stdbool.h>

#include "backends/cpu/runtime/job.h"
#include "backends/cpu/tuning.h"

struct cpu_program;

/* Whether a program has enough work for threads. */
typedef enum cpu_sharing { SHARING_NEVER, SHARING_ON_TRIAL, SHARING_ALWAYS } cpu_sharing;

cpu_sharing cpu_choose_sharing(const struct cpu_program *program);
/* How many of `threads` the program can use. */
int cpu_useful_threads(const struct cpu_program *program, int threads);
/* Into how many chunks to cut a job for `threads`: 1 if one thread had better do it alone. `result_bytes` is that of
 * its cpu_step if it is the step's last, and else 0. */
int cpu_count_chunks(const cpu_job *job, int64_t result_bytes, int threads);

/* Whether threads speed up a small program depends on how near the cores are and on how often it runs, and both can
 * change. So its context tries both ways now and then, and keeps to the faster. It starts from zeros. */
typedef struct sharing_trial {
    int run;                              /* within the round */
    double fastest_shared, fastest_alone; /* in seconds */
} sharing_trial;

/* For the next run. */
bool sharing_is_on(const sharing_trial *trial);
void sharing_record(sharing_trial *trial, double seconds);
