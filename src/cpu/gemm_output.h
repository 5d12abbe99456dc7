/* What becomes of a matrix product's sums: the step's finish, then its output or its epilogue. */
#pragma once

#include "cpu/expression.h"
#include "kernels/gemm.h"

typedef struct gemm_output {
    const plan_finish *finish;
    const gemm_finishes *finishes;
    rescale_parameters rescale;
    gemm_wide_scales wide_scales;
    int64_t size; /* of a result */
    cpu_address address;
    const cpu_expression *epilogue; /* or NULL */
} gemm_output;

/* `wide` says that the sums are int64. */
gemm_output gemm_output_create(cpu_builder *builder, const plan_step *step, int64_t columns, bool wide);
/* Whether the kernel can do the whole finish on its 32-bit sums. */
bool gemm_output_fuses(const gemm_output *output, const gemm_kernel *kernel);
/* From fp32 or int32 sums. */
void gemm_output_finish(const gemm_output *output, const gemm_tile *tile);
/* Finishes fp32 or int32 sums into `spare`, unless they need no finish, and gives them to the epilogue. */
void gemm_output_run_epilogue(const gemm_output *output, const cpu_thread *thread, const gemm_tile *tile, int64_t row,
                              uint8_t *spare);
/* From int64 sums. `spare` has room for half of their bytes. */
void gemm_output_finish_wide(const gemm_output *output, const gemm_tile *tile, uint8_t *spare);
