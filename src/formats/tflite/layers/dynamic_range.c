#include "formats/tflite/layers/dynamic_range.h"

#include "formats/tflite/arithmetic/floats.h"
#include "formats/tflite/arithmetic/shorthand.h"

/* No range is taken as less, so that its reciprocal stays finite. Zeros give zeros with any scale. */
static const double least_range = 1e-30;

static ir_tensor *reduce_rows(lowering *l, tosart_op op, ir_tensor *x) {
    int64_t *dims = NEW_ARRAY(l->scratch, int64_t, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        dims[axis] = axis ? 1 : x->dims[0];
    return tfl_reshape(l, tfl_reduce(l, op, tfl_reshape(l, x, TFL_DIMS(x->dims[0], -1)), 1), x->rank, dims);
}

static tfl_quantized_rows quantize_symmetric(lowering *l, ir_tensor *x) {
    ir_tensor *steps = tfl_scalar(l, TOSART_FP32, INT8_MAX);
    ir_tensor *largest = reduce_rows(l, TOSART_OP_REDUCE_MAX, tfl_unary(l, TOSART_OP_ABS, x));
    ir_tensor *range = tfl_with_scalar(l, TOSART_OP_MAXIMUM, largest, least_range);
    return (tfl_quantized_rows){
        .levels = tfl_round_away(l, times(l, x, tfl_divide(l, steps, range))),
        .scales = tfl_divide(l, range, steps),
    };
}

static tfl_quantized_rows quantize_asymmetric(lowering *l, ir_tensor *x) {
    ir_tensor *high = tfl_with_scalar(l, TOSART_OP_MAXIMUM, reduce_rows(l, TOSART_OP_REDUCE_MAX, x), 0);
    ir_tensor *low = tfl_with_scalar(l, TOSART_OP_MINIMUM, reduce_rows(l, TOSART_OP_REDUCE_MIN, x), 0);
    ir_tensor *range = tfl_with_scalar(l, TOSART_OP_MAXIMUM, minus(l, high, low), least_range);
    ir_tensor *scales = tfl_divide(l, range, tfl_scalar(l, TOSART_FP32, UINT8_MAX));
    ir_tensor *steps_below_top = times_number(l, tfl_divide(l, high, range), -UINT8_MAX);
    ir_tensor *zero_points = tfl_round_away(l, plus_number(l, steps_below_top, INT8_MAX));
    ir_tensor *steps = times(l, x, tfl_divide(l, tfl_scalar(l, TOSART_FP32, 1), scales));
    ir_tensor *levels = plus(l, tfl_round_away(l, steps), zero_points);
    return (tfl_quantized_rows){tfl_clamp(l, levels, INT8_MIN, INT8_MAX), scales, zero_points};
}

tfl_quantized_rows tfl_quantize_rows(lowering *l, ir_tensor *x, bool asymmetric) {
    return asymmetric ? quantize_asymmetric(l, x) : quantize_symmetric(l, x);
}

ir_tensor *tfl_signed_weights(lowering *l, const tfl_tensor *weights) {
    if (weights->file_type != TFL_UINT8)
        return weights->value;
    return tfl_with_scalar(l, TOSART_OP_BITWISE_XOR, weights->value, INT8_MIN);
}
