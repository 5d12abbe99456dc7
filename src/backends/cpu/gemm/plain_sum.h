/* One fp32 result by the plain dot product, for faster algorithms to repair what they cannot compute. */
#pragma once

#include "backends/cpu/gemm/shape.h"
#include "backends/cpu/kernels/winograd.h"

typedef struct plain_operands {
    const gemm_shape *shape; /* its input's channels are adjacent */
    float_dot_function *dot;
    const uint8_t *input, *weights; /* of one batch, as the graph has them */
} plain_operands;

/* Without the bias. */
float gemm_plain_sum(const plain_operands *operands, int64_t pixel, int64_t column);
