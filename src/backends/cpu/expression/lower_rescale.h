/* Picks the cheapest instructions that compute a RESCALE exactly, given the range of its input. */
#pragma once

#include "backends/cpu/expression/assembler.h"

/* A RESCALE with one multiplier and one shift. */
typedef struct scaling {
    int64_t multiplier, input_zero_point, output_zero_point;
    int shift;
    bool twice;
} scaling;

scaling scaling_of(const plan_value *rescale, int64_t multiplier, int64_t shift);

/* What is added to the product before the shift. */
static inline int64_t rounding_of(scaling s, bool negative) {
    return (INT64_C(1) << (s.shift - 1)) + (!s.twice ? 0 : negative ? -(1 << 30) : 1 << 30);
}

/* Before saturation. */
static inline int64_t scale(scaling s, int64_t value) {
    value -= s.input_zero_point;
    return ((value * s.multiplier + rounding_of(s, value < 0)) >> s.shift) + s.output_zero_point;
}

term *lower_rescale(assembler *a, const plan_value *rescale, term *input, term *multiplier, term *shift);
/* An int8 or int16 read as unsigned. */
term *as_unsigned(assembler *a, term *value);
