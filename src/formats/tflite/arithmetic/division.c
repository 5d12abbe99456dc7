/* DIV, FLOOR_DIV, FLOOR_MOD and ATAN2. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/fixed_functions.h"
#include "formats/tflite/arithmetic/floats.h"

typedef enum floor_result { QUOTIENT, REMAINDER } floor_result;

/* For a quotient near 0, or a huge one, the kernel's shift is outside 0 to 31, which C leaves undefined.
 * This gives what the kernel does on x86. */
static ir_tensor *unchecked_rounding_divide(lowering *l, ir_tensor *x, ir_tensor *bits) {
    ir_tensor *low_bits = bit_and_number(l, bits, 31);
    ir_tensor *carry = tfl_cast(l, at_least_number(l, x, 0), TOSART_INT32);
    ir_tensor *overshifted = plus(l, shift_right(l, x, low_bits), carry);
    return tfl_select(l, equals(l, bits, low_bits), tfl_rounding_divide(l, x, low_bits), overshifted);
}

/* The kernel multiplies the dividend, shifted as far left as it goes, by the divisor's reciprocal. */
static ir_tensor *quantized_quotient(lowering *l, tfl_activation activation) {
    const tfl_tensor *a = tfl_real_input(l), *b = tfl_matching_input(l, 1), *output = tfl_output(l, 0);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, a->scale / ((double)b->scale * output->scale));
    ir_tensor *divisor = tfl_centered(l, b);
    tfl_require(l, tfl_unary(l, TOSART_OP_LOGICAL_NOT, equals_number(l, divisor, 0)));
    ir_tensor *dividend = times(l, tfl_centered(l, a), tfl_clamp(l, divisor, -1, 1));
    tfl_normalized normal = tfl_normalize(l, tfl_unary(l, TOSART_OP_ABS, divisor));

    ir_tensor *magnitude_bits = larger(l, dividend, tfl_unary(l, TOSART_OP_BITWISE_NOT, dividend));
    ir_tensor *headroom = tfl_clamp(l, minus_number(l, tfl_unary(l, TOSART_OP_CLZ, magnitude_bits), 1), 0, 31);
    ir_tensor *raised = shift_left(l, dividend, headroom);
    ir_tensor *quotient = tfl_high_multiply(l, raised, tfl_half_reciprocal(l, normal.fraction));

    ir_tensor *scaled = tfl_high_multiply(l, quotient, int32_number(l, multiplier.value));
    ir_tensor *bits = plus_number(l, minus(l, headroom, normal.headroom), 30 - multiplier.shift);
    return tfl_saturate(l, unchecked_rounding_divide(l, scaled, bits), tfl_destination_of(output, activation));
}

static void lower_div(lowering *l) {
    const tfl_tensor *a = tfl_input(l, 0), *b = tfl_matching_input(l, 1);
    tfl_activation activation = tfl_byte_option(l, ACTIVATION_OPTION, TFL_NONE);
    if (a->type == TOSART_INT8 || a->type == TOSART_INT16)
        tfl_set_broadcast_output(l, quantized_quotient(l, activation));
    else
        tfl_set_broadcast_output(l, tfl_activate(l, tfl_quotient(l, a->value, b->value), tfl_output(l, 0), activation));
}

static ir_tensor *is_opposed(lowering *l, ir_tensor *remainder, ir_tensor *divisor) {
    ir_tensor *zero = tfl_scalar(l, divisor->type, 0);
    ir_tensor *is_below = above(l, zero, remainder), *is_above = above(l, remainder, zero);
    return tfl_select(l, above(l, divisor, zero), is_below, is_above);
}

/* A first quotient is one too high where its remainder's sign is not the divisor's. */
static void lower_floor_division(lowering *l) {
    tfl_pair x = tfl_plain_pair(l);
    ir_tensor *quotient, *remainder;
    if (type_is_float(x.a->type)) {
        /* A quotient past 2^24 is off by many units, which a second round removes. */
        if (l->row->variant == REMAINDER)
            x.a = tfl_residual(l, x.a, tfl_truncate(l, tfl_divide(l, x.a, x.b)), x.b);
        quotient = tfl_unary(l, TOSART_OP_FLOOR, tfl_divide(l, x.a, x.b));
        remainder = tfl_residual(l, x.a, quotient, x.b);
    } else {
        quotient = tfl_binary(l, TOSART_OP_INTDIV, x.a, x.b);
        remainder = minus(l, x.a, times(l, quotient, x.b));
    }
    ir_tensor *is_high = is_opposed(l, remainder, x.b), *zero = tfl_scalar(l, x.a->type, 0);
    ir_tensor *result = l->row->variant == QUOTIENT
                            ? minus(l, quotient, tfl_select(l, is_high, tfl_scalar(l, x.a->type, 1), zero))
                            : plus(l, remainder, tfl_select(l, is_high, x.b, zero));
    tfl_set_broadcast_output(l, tfl_cast(l, result, tfl_input(l, 0)->type));
}

/* For x from 0 to 1, within 2e-8: formula 4.4.49 of Abramowitz and Stegun. */
static ir_tensor *arctangent(lowering *l, ir_tensor *x) {
    static const double terms[] = {-0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393,
                                   -0.1420889944, 0.1999355085, -0.3333314528, 1};
    ir_tensor *square = times(l, x, x), *sum = tfl_scalar(l, x->type, 0.0028662257);
    for (int i = 0; i < COUNT_OF(terms); i++)
        sum = plus_number(l, times(l, sum, square), terms[i]);
    return times(l, sum, x);
}

/* The reciprocal tells -0 from 0. */
static ir_tensor *has_plus_sign(lowering *l, ir_tensor *x) {
    return above_number(l, plus(l, x, tfl_unary(l, TOSART_OP_RECIPROCAL, x)), 0);
}

/* The angle is found in the first octant, and then reflected. */
static void lower_atan2(lowering *l) {
    const double pi = acos(-1);
    ir_tensor *y = tfl_input(l, 0)->value, *x = tfl_matching_input(l, 1)->value;
    ir_tensor *rise = tfl_unary(l, TOSART_OP_ABS, y), *run = tfl_unary(l, TOSART_OP_ABS, x);
    ir_tensor *longer = larger_number(l, larger(l, rise, run), FLT_MIN);
    ir_tensor *angle = arctangent(l, times(l, smaller(l, rise, run), tfl_unary(l, TOSART_OP_RECIPROCAL, longer)));
    angle = tfl_select(l, above(l, rise, run), number_minus(l, pi / 2, angle), angle);
    angle = tfl_select(l, has_plus_sign(l, x), angle, number_minus(l, pi, angle));
    tfl_set_broadcast_output(l, tfl_select(l, has_plus_sign(l, y), angle, tfl_unary(l, TOSART_OP_NEGATE, angle)));
}

const tfl_operator tfl_division_operators[] = {
    {"ATAN2", lower_atan2, 2, 2, 1, .types = FLOAT_TYPES},
    {"DIV", lower_div, 2, 2, 1, REAL_TYPES | TFL_TYPE(INT32),
     .note = "quantized: a quotient near 0 is wrong, as in TFLite Micro on x86"},
    {"FLOOR_DIV", lower_floor_division, 2, 2, 1, FLOAT_TYPES | SIGNED_QUANTIZED_TYPES | INDEX_TYPES,
     .variant = QUOTIENT, .rounds = true},
    {"FLOOR_MOD", lower_floor_division, 2, 2, 1, FLOAT_TYPES | SIGNED_QUANTIZED_TYPES | INDEX_TYPES,
     .variant = REMAINDER, .rounds = true},
    {0},
};
