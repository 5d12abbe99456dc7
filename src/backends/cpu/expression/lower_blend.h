/* A quantized ADD or SUB is RESCALEs of two int8 values, the operator, and a RESCALE back to int8. Its result is nearly
 * a plane, and a blend is a plane in 32-bit fixed point that is proved to match it on all 65,536 pairs. */
#pragma once

#include "backends/cpu/expression/lower_rescale.h"

enum { BYTE_VALUES = 256 };
/* A fixed point with fewer bits of fraction seldom matches. */
enum { MIN_FITTED_SHIFT = 16 };

/* Whether it is a signed RESCALE with one multiplier and one shift, which then go to `s`. */
bool is_plain_rescale(const plan_value *values, const plan_value *value, scaling *s);
/* Follows RESCALEs back to an int8 value, whose index it returns, or -1. `table` gets what they make of each byte. */
int tabulate_rescales(const plan_value *values, int index, int64_t *table);

/* (first * slopes[0] + second * slopes[1] + addend) >> shift, saturated to int8. */
typedef struct blend {
    int arguments[2];
    int32_t slopes[2], addend, shift;
} blend;

/* False if `value` is no such function, no plane matches it, or so few `elements` are not worth the search. */
bool find_blend(const plan_value *values, const plan_value *value, int64_t elements, blend *found);
term *lower_blend(assembler *a, const blend *plane, term *first, term *second);
