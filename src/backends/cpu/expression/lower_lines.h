/* A quantized ADD, SUB or MUL with a constant, such as a step of batch normalisation, is nearly a line for each of the
 * constant's elements. This finds lines in 32-bit fixed point that are proved to match it on all 256 values. */
#pragma once

#include "backends/cpu/expression/assembler.h"

/* (argument * slope + addend) >> shift, saturated to int8. */
typedef struct lines {
    int argument;
    const plan_view *constant; /* NULL for a scalar */
    int32_t *slopes, *addends; /* laid out as the constant is */
    int32_t shift;
} lines;

/* False if `value` is no such function, some element has no line, or the constant is repeated too seldom. */
bool find_lines(assembler *a, const plan_value *values, const plan_value *value, lines *found);
term *lower_lines(assembler *a, const lines *found, term *argument);
