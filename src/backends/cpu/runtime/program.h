/* A plan made ready for the CPU: what prepare.c produces and executor.c runs. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/runtime/builder.h"
#include "backends/cpu/runtime/sharing.h"
#include "backends/cpu/runtime/transfer.h"
#include "backends/cpu/tuning.h"

typedef struct cpu_step {
    int first_job, end_job; /* none for a jump or a call */
    const char *kernel;
    int64_t result_bytes; /* that its last job writes, if that completes a tensor; else 0 */
    /* A later step's job computes this one's result, a band at a time, and its buffer has no place in the arena. */
    bool is_in_bands;
    cpu_job unbanded; /* then: the job that would compute the result whole */
} cpu_step;

typedef struct cpu_program {
    plan *plan;
    cpu_step *steps; /* one for each of the plan's */
    LIST(cpu_job) jobs;
    const void **constants; /* by buffer: the padded copy of a constant, where a job needs one */
    size_t shared_bytes, scratch_bytes, expression_bytes, band_bytes, weight_bytes;
    cpu_transfer *inputs, *outputs;
    cpu_sharing sharing;
    int threads;
} cpu_program;

tosart_status cpu_find_abilities(backend_device *device, arena *memory, tosart_error *error);
/* For plan_options. */
bool cpu_accepts(const void *user, const ir_node *node);
tosart_status cpu_prepare(ir_graph *graph, const tosart_program_options *options, backend_device *device,
                          backend_program *prepared, tosart_error *error);
