#include "formats/tflite/arithmetic/fixed_functions.h"

#include <math.h>

#include "formats/tflite/arithmetic/fixed_numbers.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"

enum { ROOT_STEPS = 5 };

static ir_tensor *constant(lowering *l, double real, int integer_bits) {
    return int32_number(l, tfl_fixed_number(real, integer_bits));
}

static ir_tensor *times_fraction(lowering *l, ir_tensor *x, double real) {
    return tfl_high_multiply(l, x, constant(l, real, 0));
}

/* `x` is not negative. */
static ir_tensor *saturating_shift(lowering *l, ir_tensor *x, ir_tensor *bits) {
    ir_tensor *most = int32_number(l, INT32_MAX);
    return tfl_select(l, above(l, x, shift_right(l, most, bits)), most, shift_left(l, x, bits));
}

static ir_tensor *headroom_of(lowering *l, ir_tensor *x) {
    return minus_number(l, tfl_unary(l, TOSART_OP_CLZ, x), 1);
}

tfl_normalized tfl_normalize(lowering *l, ir_tensor *x) {
    x = larger_number(l, x, 1);
    ir_tensor *headroom = headroom_of(l, x);
    return (tfl_normalized){shift_left(l, x, headroom), headroom};
}

/* Newton's method, in Q2. */
ir_tensor *tfl_half_reciprocal(lowering *l, ir_tensor *fraction) {
    ir_tensor *slope = constant(l, RECIPROCAL_SLOPE, 2);
    ir_tensor *x = plus(l, tfl_high_multiply(l, fraction, slope), constant(l, RECIPROCAL_START, 2));
    for (int step = 0; step < RECIPROCAL_STEPS; step++) {
        ir_tensor *error = minus(l, constant(l, 1, 2), tfl_high_multiply(l, fraction, x));
        x = plus(l, shift_left_number(l, tfl_high_multiply(l, x, error), 2), x);
    }
    return plus(l, smaller_number(l, x, 0x1p30), smaller_number(l, x, 0x1p30 - 1));
}

/* Newton's method for a Q3 from 0.25 to 1. A product of two Q3 is a Q6, and of three a Q9. */
static ir_tensor *inverse_root_of_fraction(lowering *l, ir_tensor *fraction) {
    ir_tensor *half = round_off_bits(l, fraction, 1), *x = constant(l, 1, 3);
    for (int step = 0; step < ROOT_STEPS; step++) {
        ir_tensor *cube = saturating_shift(l, tfl_high_multiply(l, tfl_high_multiply(l, x, x), x), int32_number(l, 6));
        ir_tensor *grown = tfl_high_multiply(l, x, constant(l, 1.5, 3));
        x = shift_left_number(l, minus(l, grown, tfl_high_multiply(l, half, cube)), 3);
    }
    return x;
}

tfl_multipliers tfl_inverse_square_root(lowering *l, ir_tensor *x) {
    x = larger_number(l, x, 1);
    /* It is shifted by pairs of bits to lie from 2^27 to 2^29, which is one pair short of what fits. */
    ir_tensor *pairs = shift_right_number(l, headroom_of(l, x), 1);
    ir_tensor *fraction = shift_right_number(l, shift_left(l, x, plus(l, pairs, pairs)), 3);
    ir_tensor *root = times_fraction(l, inverse_root_of_fraction(l, fraction), sqrt(0.5));
    ir_tensor *shift = minus_number(l, pairs, 12);
    ir_tensor *value = shift_left(l, root, larger_number(l, shift, 0));
    value = tfl_select(l, above_number(l, x, 1), value, int32_number(l, INT32_MAX));
    return (tfl_multipliers){value, smaller_number(l, shift, 0)};
}

/* log(r) + log(2) / 4, for a Q0 r from sqrt(0.5) to 1, by a rational function. The result is a Q6. */
static ir_tensor *log_of_fraction(lowering *l, ir_tensor *r) {
    const double root = sqrt(sqrt(2));
    ir_tensor *offset = minus(l, r, constant(l, 1 / root, 0));
    ir_tensor *mean = plus(l, round_off_bits(l, offset, 1), constant(l, 1 / root, 0));
    ir_tensor *q = shift_left_number(l, offset, 1), *square = tfl_high_multiply(l, q, q);

    ir_tensor *cubic_term = times_fraction(l, tfl_high_multiply(l, q, square), 11.0 / 240 * root);
    ir_tensor *numerator = plus(l, tfl_high_multiply(l, q, r), cubic_term);
    ir_tensor *factor = plus(l, q, constant(l, 2 / root - root, 0));
    factor = plus(l, factor, times_fraction(l, square, root / 20));
    ir_tensor *linear_term = times_fraction(l, q, root / 4);
    ir_tensor *denominator_less_one = plus(l, tfl_high_multiply(l, mean, factor), linear_term);

    ir_tensor *reciprocal =
        tfl_half_reciprocal(l, plus_number(l, shift_right_number(l, denominator_less_one, 1), 0x1p30));
    return tfl_high_multiply(l, tfl_rounding_divide(l, numerator, int32_number(l, 6)), reciprocal);
}

/* whole - headroom, as a Q6. */
static ir_tensor *exponent_of(lowering *l, double whole, ir_tensor *headroom) {
    return minus(l, constant(l, whole, 6), times(l, headroom, constant(l, 1, 6)));
}

/* x is a fraction times a power of sqrt(2). Of two candidates for that, the one that does not saturate is right. */
ir_tensor *tfl_logarithm(lowering *l, ir_tensor *x) {
    tfl_normalized normal = tfl_normalize(l, x);
    ir_tensor *odd = saturating_shift(l, times_fraction(l, normal.fraction, sqrt(0.5)), int32_number(l, 1));
    ir_tensor *odd_exponent = exponent_of(l, 11.25, normal.headroom);
    ir_tensor *headroom = headroom_of(l, times_fraction(l, x, sqrt(0.5)));
    ir_tensor *even = saturating_shift(l, x, headroom);
    ir_tensor *exponent = larger(l, odd_exponent, exponent_of(l, 11.75, headroom));
    ir_tensor *of_fraction = log_of_fraction(l, smaller(l, odd, even));
    return shift_left_number(l, plus(l, times_fraction(l, exponent, log(2)), of_fraction), 1);
}
