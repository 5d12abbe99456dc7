/* Which kernel a matrix product gets, by estimates of their cycles. */
#pragma once

#include "backends/cpu/runtime/builder.h"

/* The kernel that should compute the step as a plain product. */
const gemm_kernel *gemm_choose_kernel(cpu_builder *builder, const plan_step *step);
/* The fastest on vectors that takes the weights as bytes or wider. */
const gemm_kernel *gemm_vector_kernel(cpu_builder *builder, const plan_step *step);
/* Whether a matrix unit can be had, and would take fewer cycles for the step's multiplications. */
bool gemm_unit_beats(cpu_builder *builder, const plan_step *step, double cycles);
/* Whether two int8 kernels give the same results for one small product. */
bool gemm_kernels_agree(arena *scratch, const gemm_kernel *first, const gemm_kernel *second);
