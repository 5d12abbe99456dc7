/* The fixed-point reciprocal, inverse square root and logarithm of TensorFlow Lite's kernels, as int32 nodes.
 * Qn is a number with n integer bits and 31 - n fraction bits. */
#pragma once

#include "formats/tflite/emit.h"

/* An integer as `fraction`, a Q0 from 0.5 up, times 2^(31 - headroom). */
typedef struct tfl_normalized {
    ir_tensor *fraction, *headroom;
} tfl_normalized;

/* It takes what is below 1 as 1. */
tfl_normalized tfl_normalize(lowering *l, ir_tensor *x);
/* 0.5 / fraction, as a Q0. */
ir_tensor *tfl_half_reciprocal(lowering *l, ir_tensor *fraction);

/* Operands for tfl_scale_by_tensors. */
typedef struct tfl_multipliers {
    ir_tensor *values, *shifts;
} tfl_multipliers;

/* 1 / sqrt(x) of an integer. */
tfl_multipliers tfl_inverse_square_root(lowering *l, ir_tensor *x);
/* The Q5 logarithm of a Q12 that is at least 1. */
ir_tensor *tfl_logarithm(lowering *l, ir_tensor *x);
