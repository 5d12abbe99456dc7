#include "formats/tflite/arithmetic/floats.h"

#include <math.h>

#include "formats/tflite/arithmetic/shorthand.h"

/* Two numbers of 12 bits each, so that a product of two such is exact. */
typedef struct halves {
    ir_tensor *high, *low;
} halves;

/* Veltkamp's splitting. */
static halves split(lowering *l, ir_tensor *x) {
    ir_tensor *spread = times_number(l, x, -(0x1p12 + 1));
    ir_tensor *high = minus(l, plus(l, spread, x), spread);
    return (halves){high, minus(l, x, high)};
}

ir_tensor *tfl_residual(lowering *l, ir_tensor *a, ir_tensor *b, ir_tensor *c) {
    halves first = split(l, b), second = split(l, tfl_unary(l, TOSART_OP_NEGATE, c));
    a = plus(l, times(l, first.high, second.high), a);
    a = plus(l, times(l, first.high, second.low), a);
    a = plus(l, times(l, first.low, second.high), a);
    return plus(l, times(l, first.low, second.low), a);
}

/* The correction is NaN where a number is infinite or too large to split. */
static ir_tensor *corrected(lowering *l, ir_tensor *estimate, ir_tensor *correction) {
    return tfl_select(l, equals(l, correction, correction), plus(l, estimate, correction), estimate);
}

/* A product with the reciprocal makes 41 / 41 less than 1, which a later FLOOR or CAST makes 0. */
ir_tensor *tfl_divide(lowering *l, ir_tensor *a, ir_tensor *b) {
    ir_tensor *reciprocal = tfl_unary(l, TOSART_OP_RECIPROCAL, b);
    ir_tensor *estimate = times(l, a, reciprocal);
    return corrected(l, estimate, times(l, tfl_residual(l, a, estimate, b), reciprocal));
}

ir_tensor *tfl_exact_square_root(lowering *l, ir_tensor *x) {
    ir_tensor *inverse = tfl_unary(l, TOSART_OP_RSQRT, x);
    ir_tensor *estimate = tfl_unary(l, TOSART_OP_RECIPROCAL, inverse);
    return corrected(l, estimate, times_number(l, times(l, tfl_residual(l, x, estimate, estimate), inverse), 0.5));
}

ir_tensor *tfl_square_root(lowering *l, ir_tensor *x) {
    return tfl_unary(l, TOSART_OP_RECIPROCAL, tfl_unary(l, TOSART_OP_RSQRT, x));
}

ir_tensor *tfl_truncate(lowering *l, ir_tensor *x) {
    ir_tensor *down = tfl_unary(l, TOSART_OP_FLOOR, x), *up = tfl_unary(l, TOSART_OP_CEIL, x);
    return tfl_select(l, at_least_number(l, x, 0), down, up);
}

ir_tensor *tfl_to_integer(lowering *l, ir_tensor *x, tosart_type type) {
    ir_tensor *least = tfl_raise_rank(l, tfl_filled(l, x->type, 0, NULL, (double)type_min(type)), x->rank);
    const ir_attrs ignoring_nan = {.nan_mode = TOSART_NAN_IGNORE};
    return tfl_cast(l, tfl_emit(l, TOSART_OP_MAXIMUM, x->type, &ignoring_nan, TFL_TENSORS(x, least)), type);
}

/* With 0.5 itself, the sum would round the float below 0.5 up to 1. */
ir_tensor *tfl_round_away(lowering *l, ir_tensor *x) {
    double almost_half = nextafterf(0.5F, 0);
    ir_tensor *positive = tfl_unary(l, TOSART_OP_FLOOR, plus_number(l, x, almost_half));
    ir_tensor *negative = tfl_unary(l, TOSART_OP_CEIL, minus_number(l, x, almost_half));
    return tfl_select(l, at_least_number(l, x, 0), positive, negative);
}
