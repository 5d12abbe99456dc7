/* A plan made ready for the CPU: what builder.c produces and executor.c runs. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/runtime/builder.h"
#include "backends/cpu/runtime/transfer.h"
#include "backends/cpu/runtime/weight_store.h"

typedef struct cpu_step {
    int first_job, end_job; /* none for a jump or a call */
    const char *kernel;
} cpu_step;

/* Whether a program has enough work for threads. */
typedef enum cpu_sharing { SHARING_NEVER, SHARING_ON_TRIAL, SHARING_ALWAYS } cpu_sharing;

typedef struct cpu_program {
    plan *plan;
    cpu_step *steps; /* one for each of the plan's */
    LIST(cpu_job) jobs;
    const void **constants; /* by buffer: the padded copy of a constant, where a job needs one */
    size_t shared_bytes, scratch_bytes, expression_bytes, band_bytes, weight_bytes;
    cpu_transfer *inputs, *outputs;
    cpu_sharing sharing;
    int threads;

    /* While it is being built. */
    cpu_step *current;
    weight_store *weights;
} cpu_program;

/* A job of less work than this is done before a second thread would have helped. */
enum { MIN_SHARED_CYCLES = 8000 };

/* How many of `threads` the program can use. */
int cpu_useful_threads(const cpu_program *program, int threads);

int cpu_group_lanes(void);
tosart_status cpu_prepare(ir_graph *graph, const tosart_program_options *options, weight_store *weights,
                          backend_program *prepared, tosart_error *error);
