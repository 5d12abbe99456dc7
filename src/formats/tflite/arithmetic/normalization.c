/* L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION, both along the last axis. */
#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/fixed_functions.h"

#define LEAST_NORM 1e-6

enum { RADIUS_OPTION, BIAS_OPTION, ALPHA_OPTION, BETA_OPTION };
/* An 8-bit output has 7 fraction bits, whatever its scale and zero point. */
enum { OUTPUT_BITS = 7, MAX_RADIUS = 1024 };

static ir_tensor *sum_of_squares(lowering *l, ir_tensor *x) {
    return tfl_reduce(l, TOSART_OP_REDUCE_SUM, times(l, x, x), tfl_axis(l, -1, x->rank));
}

/* The int8 kernel and the uint8 kernel make room for the fraction bits in different places, and so round apart. */
static ir_tensor *normalize_bytes(lowering *l, const tfl_tensor *input) {
    ir_tensor *x = tfl_centered(l, input);
    tfl_multipliers inverse = tfl_inverse_square_root(l, sum_of_squares(l, x));
    if (input->file_type == TFL_UINT8)
        x = shift_left_number(l, x, OUTPUT_BITS);
    else
        inverse.shifts = plus_number(l, inverse.shifts, OUTPUT_BITS);
    return tfl_saturate(l, tfl_scale_by_tensors(l, x, inverse.values, inverse.shifts),
                        (tfl_destination){TOSART_INT8, 0, INT8_MIN, INT8_MAX});
}

static void lower_l2_normalization(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    if (tfl_byte_option(l, ACTIVATION_OPTION, TFL_NONE) != TFL_NONE)
        tfl_unsupported(l, "it cannot have a fused activation");
    if (!is_float(input)) {
        tfl_set_output(l, 0, normalize_bytes(l, input));
        return;
    }
    ir_tensor *inverse = tfl_unary(l, TOSART_OP_RSQRT, sum_of_squares(l, input->value));
    tfl_set_output(l, 0, times(l, input->value, smaller_number(l, inverse, 1 / LEAST_NORM)));
}

/* The window includes both its ends, as in TensorFlow and LiteRT's default kernel. The reference kernel drops one. */
static void lower_local_response_normalization(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    int axis = tfl_axis(l, -1, x->rank);
    int64_t channels = x->dims[axis], radius = min64(tfl_int_option(l, RADIUS_OPTION, 0), channels - 1);
    TFL_EXPECT(l, radius >= 0 && radius <= MAX_RADIUS, "its radius must be from 0 to %d", MAX_RADIUS);
    ir_tensor *squares = tfl_pad_axis(l, times(l, x, x), axis, radius, radius, tfl_scalar(l, x->type, 0));
    ir_tensor *sum = tfl_slice_axis(l, squares, axis, 0, channels);
    for (int64_t start = 1; start <= 2 * radius; start++)
        sum = plus(l, sum, tfl_slice_axis(l, squares, axis, start, channels));
    ir_tensor *weighted = times_number(l, sum, tfl_float_option(l, ALPHA_OPTION, 0));
    ir_tensor *logarithm = tfl_unary(l, TOSART_OP_LOG, plus_number(l, weighted, tfl_float_option(l, BIAS_OPTION, 0)));
    ir_tensor *gain = tfl_unary(l, TOSART_OP_EXP, times_number(l, logarithm, -tfl_float_option(l, BETA_OPTION, 0)));
    tfl_set_output(l, 0, times(l, x, gain));
}

const tfl_operator tfl_normalization_operators[] = {
    {"L2_NORMALIZATION", lower_l2_normalization, 1, 1, 1, .types = FLOAT_TYPES | TFL_TYPE(INT8) | TFL_TYPE(UINT8)},
    {"LOCAL_RESPONSE_NORMALIZATION", lower_local_response_normalization, 1, 1, 1, FLOAT_TYPES,
     .note = "as in TensorFlow, from which the reference kernel departs"},
    {0},
};
