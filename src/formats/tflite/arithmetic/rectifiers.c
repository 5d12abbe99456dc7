/* Activations that are made of straight lines. */
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"

enum { ALPHA_OPTION };

static void rectify(lowering *l, float low, float high) {
    const tfl_tensor *input = tfl_real_input(l), *output = tfl_output(l, 0);
    if (is_float(input)) {
        tfl_set_output(l, 0, tfl_clamp(l, input->value, low, high));
        return;
    }
    tfl_destination to = tfl_destination_between(output, low, high);
    tfl_set_output(l, 0, tfl_requantize_tensor(l, input, tfl_scale_ratio(l), to));
}

static void lower_relu(lowering *l) {
    rectify(l, 0, INFINITY);
}

/* TFLite Micro takes the output to have the input's scale. It has no uint8. */
static void lower_relu6(lowering *l) {
    const tfl_tensor *input = tfl_real_input(l);
    if (input->file_type == TFL_UINT8)
        rectify(l, 0, 6);
    else
        tfl_set_output(l, 0, tfl_activate(l, input->value, input, TFL_RELU6));
}

static void lower_relu_n1_to_1(lowering *l) {
    rectify(l, -1, 1);
}

static void lower_relu_0_to_1(lowering *l) {
    rectify(l, 0, 1);
}

static ir_tensor *float_leak(lowering *l, ir_tensor *x, ir_tensor *slope) {
    ir_tensor *is_kept = at_least_number(l, x, 0);
    return tfl_select(l, is_kept, x, times(l, x, slope));
}

/* The two sides of 0 are scaled apart and added. The negative side's slope is `factor`, times `slope` if there is one.
 */
static ir_tensor *quantized_leak(lowering *l, float factor, const tfl_tensor *slope) {
    const tfl_tensor *input = tfl_input(l, 0), *output = tfl_output(l, 0);
    double positive_gain = (double)input->scale / output->scale;
    double negative_gain = (double)input->scale * factor / output->scale;
    ir_tensor *x = tfl_centered(l, input), *negative = smaller_number(l, x, 0);
    int64_t bound = tfl_centered_bound(input), negative_bound = bound;
    if (slope) {
        negative = times(l, negative, tfl_centered(l, slope));
        negative_bound *= tfl_centered_bound(slope);
    }
    negative = tfl_scale(l, negative, negative_bound, tfl_quantize_multiplier(l, fabs(negative_gain)));
    ir_tensor *positive = tfl_scale(l, larger_number(l, x, 0), bound, tfl_quantize_multiplier(l, positive_gain));
    ir_tensor *sum = negative_gain < 0 ? minus(l, positive, negative) : plus(l, positive, negative);

    double sum_bound = (double)bound * positive_gain + (double)negative_bound * fabs(negative_gain) + 2;
    tfl_multiplier one = tfl_quantize_multiplier(l, 1);
    return tfl_requantize(l, sum, (int64_t)fmin(sum_bound, INT32_MAX), 1, &one, tfl_destination_of(output, TFL_NONE));
}

static void lower_leaky_relu(lowering *l) {
    const tfl_tensor *input = tfl_real_input(l);
    float alpha = tfl_float_option(l, ALPHA_OPTION, 0);
    if (is_float(input))
        tfl_set_output(l, 0, float_leak(l, input->value, tfl_scalar(l, input->type, alpha)));
    else
        tfl_set_output(l, 0, quantized_leak(l, alpha, NULL));
}

static void lower_prelu(lowering *l) {
    const tfl_tensor *input = tfl_real_input(l), *alpha = tfl_input(l, 1);
    TFL_EXPECT(l, is_float(input) || is_quantized(alpha), "input '%s' is not quantized", alpha->name);
    if (is_float(input))
        tfl_set_broadcast_output(l, float_leak(l, input->value, alpha->value));
    else
        tfl_set_broadcast_output(l, quantized_leak(l, alpha->scale, alpha));
}

const tfl_operator tfl_rectifier_operators[] = {
    {"RELU", lower_relu, 1, 1, 1, .types = REAL_TYPES},
    {"RELU6", lower_relu6, 1, 1, 1, .types = REAL_TYPES},
    {"RELU_N1_TO_1", lower_relu_n1_to_1, 1, 1, 1, .types = REAL_TYPES},
    {"RELU_0_TO_1", lower_relu_0_to_1, 1, 1, 1, .types = REAL_TYPES},
    {"LEAKY_RELU", lower_leaky_relu, 1, 1, 1, .types = REAL_TYPES},
    {"PRELU", lower_prelu, 2, 2, 1, .types = REAL_TYPES},
    {0},
};
