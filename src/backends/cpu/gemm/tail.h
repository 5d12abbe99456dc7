/* The common fp32 epilogues, as a few actions that a kernel applies to its sums while they are in registers. */
#pragma once

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/runtime/builder.h"

typedef struct gemm_tail_plan {
    gemm_tail tail;
    bool reads_tensor[MAX_TAIL_ACTIONS];
    cpu_address operands[MAX_TAIL_ACTIONS]; /* of the actions that do */
} gemm_tail_plan;

/* Always takes the finish's clamp. Returns whether it has taken the step's whole epilogue too. */
bool gemm_tail_create(cpu_builder *builder, const plan_step *step, gemm_tail_plan *planned);
/* Makes the tail for a task whose first row is `row`. */
void gemm_tail_at(const gemm_tail_plan *planned, const cpu_thread *thread, int64_t row, gemm_tail *tail);
