/* Short names for the nodes that formulas are made of. A name that ends in _number takes a number as its second. */
#pragma once

#include "formats/tflite/emit.h"

#define SHORTHAND(name, op)                                                       \
    static inline ir_tensor *name(lowering *l, ir_tensor *a, ir_tensor *b) {      \
        return tfl_binary(l, TOSART_OP_##op, a, b);                               \
    }                                                                             \
    static inline ir_tensor *name##_number(lowering *l, ir_tensor *a, double b) { \
        return tfl_with_scalar(l, TOSART_OP_##op, a, b);                          \
    }

SHORTHAND(plus, ADD)
SHORTHAND(minus, SUB)
SHORTHAND(times, MUL)
SHORTHAND(equals, EQUAL)
SHORTHAND(above, GREATER)
SHORTHAND(at_least, GREATER_EQUAL)
SHORTHAND(bit_and, BITWISE_AND)
SHORTHAND(larger, MAXIMUM)
SHORTHAND(smaller, MINIMUM)
SHORTHAND(shift_left, LOGICAL_LEFT_SHIFT)
SHORTHAND(shift_right, ARITHMETIC_RIGHT_SHIFT)
#undef SHORTHAND

static inline ir_tensor *int32_number(lowering *l, double value) {
    return tfl_scalar(l, TOSART_INT32, value);
}

static inline ir_tensor *number_minus(lowering *l, double a, ir_tensor *b) {
    return minus(l, tfl_scalar(l, b->type, a), b);
}

/* It rounds halves up. */
static inline ir_tensor *round_off_bits(lowering *l, ir_tensor *x, int bits) {
    return bits ? tfl_rounding_shift(l, x, tfl_scalar(l, x->type, bits)) : x;
}
