#include "formats/tflite/layers/dynamic_range.h"

#include "formats/tflite/arithmetic/floats.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/rounding.h"

/* No range is taken as less, so that its reciprocal stays finite. Zeros give zeros with any scale. */
static const double least_range = 1e-25;

static ir_tensor *reduce_rows(lowering *l, tosart_op op, ir_tensor *x) {
    int64_t *dims = NEW_ARRAY(l->scratch, int64_t, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        dims[axis] = axis ? 1 : x->dims[0];
    return tfl_reshape(l, tfl_reduce(l, op, tfl_reshape(l, x, TFL_DIMS(x->dims[0], -1)), 1), x->rank, dims);
}

/* The product, which is under 256, with halves rounded away from zero. Fixed point takes the fewest operations. */
static ir_tensor *round_product(lowering *l, ir_tensor *x, ir_tensor *factors, tosart_type type) {
    enum { FRACTION_BITS = 23 };
    ir_tensor *fixed = tfl_cast(l, times(l, x, times_number(l, factors, 1 << FRACTION_BITS)), TOSART_INT32);
    return tfl_round_off(l, fixed, FRACTION_BITS, type);
}

/* As tfl_divide, but shorter: a product with a number next to a power of two is exact in two parts. */
static ir_tensor *divide_by_steps(lowering *l, ir_tensor *range, int steps) {
    ir_tensor *estimate = times_number(l, range, 1.0 / steps);
    ir_tensor *residual = plus(l, minus(l, range, times_number(l, estimate, steps + 1)), estimate);
    return plus(l, estimate, times_number(l, residual, 1.0 / steps));
}

static tfl_quantized_rows quantize_symmetric(lowering *l, ir_tensor *x) {
    ir_tensor *largest = reduce_rows(l, TOSART_OP_REDUCE_MAX, tfl_unary(l, TOSART_OP_ABS, x));
    ir_tensor *range = tfl_with_scalar(l, TOSART_OP_MAXIMUM, largest, least_range);
    return (tfl_quantized_rows){
        .levels = round_product(l, x, tfl_divide(l, tfl_scalar(l, TOSART_FP32, INT8_MAX), range), TOSART_INT8),
        .scales = divide_by_steps(l, range, INT8_MAX),
    };
}

static tfl_quantized_rows quantize_asymmetric(lowering *l, ir_tensor *x) {
    ir_tensor *high = tfl_with_scalar(l, TOSART_OP_MAXIMUM, reduce_rows(l, TOSART_OP_REDUCE_MAX, x), 0);
    ir_tensor *low = tfl_with_scalar(l, TOSART_OP_MINIMUM, reduce_rows(l, TOSART_OP_REDUCE_MIN, x), 0);
    ir_tensor *range = tfl_with_scalar(l, TOSART_OP_MAXIMUM, minus(l, high, low), least_range);
    ir_tensor *scales = divide_by_steps(l, range, UINT8_MAX);
    ir_tensor *steps_below_top = times_number(l, tfl_divide(l, high, range), UINT8_MAX);
    ir_tensor *zero_points = tfl_cast(l, tfl_round_away(l, number_minus(l, INT8_MAX, steps_below_top)), TOSART_INT8);
    zero_points = tfl_cast(l, zero_points, TOSART_INT32);
    ir_tensor *steps = round_product(l, x, tfl_unary(l, TOSART_OP_RECIPROCAL, scales), TOSART_INT32);
    ir_tensor *levels = tfl_clamp(l, plus(l, steps, zero_points), INT8_MIN, INT8_MAX);
    return (tfl_quantized_rows){tfl_cast(l, levels, TOSART_INT8), scales, zero_points};
}

tfl_quantized_rows tfl_quantize_rows(lowering *l, ir_tensor *x, bool asymmetric) {
    return asymmetric ? quantize_asymmetric(l, x) : quantize_symmetric(l, x);
}

ir_tensor *tfl_signed_weights(lowering *l, const tfl_tensor *weights) {
    if (weights->file_type != TFL_UINT8)
        return weights->value;
    return tfl_with_scalar(l, TOSART_OP_BITWISE_XOR, weights->value, INT8_MIN);
}
