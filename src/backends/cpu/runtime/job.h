/* A job is the part of a step that threads share. */
#pragma once

#include "plan/fault.h"

/* What a job sees while it runs. Scratch memory is aligned to a cache line, is followed by BUFFER_SLACK, and holds
 * whatever the last job left there. */
typedef struct cpu_thread {
    uint8_t **buffers;
    void *shared;             /* common to all threads, and kept from one job of a step to the next */
    void *scratch;            /* this thread's own */
    void *expression_scratch; /* this thread's own, for cpu_expression_run */
    plan_fault *fault;        /* this thread's own, for cpu_raise; the run ends after the step */

    /* For bands.c. */
    void *bands;
    uint64_t job_serial; /* changes whenever a job starts */
    double *seconds;     /* in a profile, for the first thread: by step */
} cpu_thread;

/* Keeps the earlier of two faults. */
static inline void cpu_raise(plan_fault *kept, plan_fault found) {
    if (found.check && (!kept->check || found.check < kept->check))
        *kept = found;
}

/* Computes items [begin, end). Threads take disjoint ranges, and results must not depend on how they are cut. */
typedef void cpu_job_function(const void *state, const cpu_thread *thread, int64_t begin, int64_t end);

typedef struct cpu_job {
    cpu_job_function *run;
    const void *state;
    int64_t items;
    double cycles; /* a rough estimate for one core: decides whether threads are worth it */
    /* Optional, for a convolution, depthwise or pool step that is one job: computes rows [begin, end) of the N * OH
     * output rows, and touches no input row that those do not need. Chains of such steps run depth first. */
    cpu_job_function *run_rows;
} cpu_job;
