/* QUANTIZE, DEQUANTIZE and FAKE_QUANT. */
#include <float.h>
#include <math.h>

#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/floats.h"

enum { MIN_OPTION, MAX_OPTION, BITS_OPTION, NARROW_RANGE_OPTION };

/* A constant with one float for each of the tensor's scales, which the caller fills. */
static ir_tensor *new_channels(lowering *l, const tfl_tensor *tensor, float **elements) {
    TFL_EXPECT(l, tensor->quantization.count > 0, "'%s' has no scale", tensor->name);
    void *data;
    ir_tensor *result = tfl_new_constant(l, TOSART_FP32, TFL_DIMS((int64_t)tensor->quantization.count), &data);
    *elements = data;
    return result;
}

/* Makes such a constant broadcast against the operator's input. */
static ir_tensor *spread(lowering *l, const tfl_tensor *tensor, ir_tensor *channels) {
    int rank = tfl_input(l, 0)->value->rank;
    return ir_count(channels) == 1 ? channels : tfl_along_axis(l, channels, tensor->quantization.axis, rank);
}

static ir_tensor *zero_points_of(lowering *l, const tfl_tensor *tensor) {
    float *elements;
    ir_tensor *zero_points = new_channels(l, tensor, &elements);
    for (size_t i = 0; i < tensor->quantization.count; i++)
        elements[i] = (float)tensor->quantization.zero_points[i];
    return spread(l, tensor, zero_points);
}

static float leading_bits(float value, int bits) {
    int exponent;
    float fraction = frexpf(value, &exponent);
    return ldexpf(truncf(ldexpf(fraction, bits)), exponent - bits);
}

/* The bits of each scale's significand from `first` up to `end`. */
static ir_tensor *scale_bits(lowering *l, const tfl_tensor *tensor, int first, int end) {
    float *elements;
    ir_tensor *part = new_channels(l, tensor, &elements);
    const float *scales = tensor->quantization.scales;
    for (size_t i = 0; i < tensor->quantization.count; i++)
        elements[i] = leading_bits(scales[i], end) - leading_bits(scales[i], first);
    return spread(l, tensor, part);
}

static ir_tensor *scales_of(lowering *l, const tfl_tensor *tensor) {
    return scale_bits(l, tensor, 0, FLT_MANT_DIG);
}

/* roundf(x / scale) exactly, with no division. An estimate finds the half-integer that decides. The float quotient
 * reaches it, and is rounded away from 0, if the true quotient is past the midpoint between it and the next float
 * towards 0. Multiplied by the scale, that is a comparison of exact terms. */
static ir_tensor *quantize_floats(lowering *l, ir_tensor *x, const tfl_tensor *output) {
    ir_tensor *scale = scales_of(l, output);
    ir_tensor *estimate = times(l, x, tfl_unary(l, TOSART_OP_RECIPROCAL, scale));
    ir_tensor *half = plus_number(l, tfl_unary(l, TOSART_OP_FLOOR, estimate), 0.5);

    /* Short of saturation the half-integer has one bit more than the type, so these products are exact. */
    int part_bits = FLT_MANT_DIG - type_bits(output->type) - 1;
    ir_tensor *shortfall = minus(l, times(l, half, scale_bits(l, output, 0, part_bits)), x);
    for (int first = part_bits; first < FLT_MANT_DIG; first += part_bits)
        shortfall = plus(l, times(l, half, scale_bits(l, output, first, first + part_bits)), shortfall);

    ir_tensor *gap = minus(l, times_number(l, half, nextafterf(1, 0)), half);
    ir_tensor *rounds_down = above(l, shortfall, times(l, gap, times_number(l, scale, -0.5)));
    ir_tensor *zero_point = zero_points_of(l, output);
    ir_tensor *offset = tfl_select(l, rounds_down, minus_number(l, zero_point, 0.5), plus_number(l, zero_point, 0.5));
    return tfl_to_integer(l, plus(l, offset, half), output->type);
}

static void lower_quantize(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0), *output = tfl_output(l, 0);
    tfl_expect_output_among(l, TFL_QUANTIZED_TYPES | (is_float(input) ? 0 : TFL_TYPE(INT32)));
    TFL_EXPECT(l, output->scale > 0, "output '%s' has no scale", output->name);
    if (is_float(input)) {
        tfl_set_output(l, 0, quantize_floats(l, input->value, output));
        return;
    }
    if (input->quantization.count > 1 || output->quantization.count > 1)
        tfl_unsupported(l, "it cannot change scales for each channel");
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, (double)input->scale / output->scale);
    tfl_set_output(l, 0, tfl_requantize_tensor(l, input, multiplier, tfl_destination_of(output, TFL_NONE)));
}

static bool has_zero_point(const tfl_tensor *tensor) {
    for (size_t i = 0; i < tensor->quantization.count; i++)
        if (tensor->quantization.zero_points[i])
            return true;
    return false;
}

static void lower_dequantize(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    ir_tensor *x = tfl_cast(l, input->value, TOSART_FP32);
    if (!is_float(input)) {
        x = has_zero_point(input) ? minus(l, x, zero_points_of(l, input)) : x;
        x = times(l, x, scales_of(l, input));
    }
    tfl_set_output(l, 0, x);
}

/* The range is moved so that 0 is one of its levels. */
static void lower_fake_quant(lowering *l) {
    float min = tfl_float_option(l, MIN_OPTION, 0), max = tfl_float_option(l, MAX_OPTION, 0);
    int bits = tfl_int_option(l, BITS_OPTION, 0);
    TFL_EXPECT(l, bits >= 1 && bits <= 16 && min < max, "it has %d bits for the range from %g to %g", bits, min, max);
    float first = tfl_byte_option(l, NARROW_RANGE_OPTION, false) ? 1 : 0, last = (float)((1 << bits) - 1);
    float scale = (max - min) / (last - first);
    float zero_point = roundf(fminf(fmaxf(first - min / scale, first), last));
    float low = (first - zero_point) * scale, high = (last - zero_point) * scale;
    ir_tensor *from_low = minus_number(l, tfl_clamp(l, tfl_input(l, 0)->value, low, high), low);
    ir_tensor *level = tfl_round_away(l, times_number(l, from_low, 1 / scale));
    tfl_set_output(l, 0, plus_number(l, times_number(l, level, scale), low));
}

const tfl_operator tfl_quantize_operators[] = {
    {"QUANTIZE", lower_quantize, 1, 1, 1, .types = REAL_TYPES | TFL_TYPE(INT32), .rounds = true},
    {"DEQUANTIZE", lower_dequantize, 1, 1, 1,
     .types = TFL_QUANTIZED_TYPES | TFL_TYPE(INT4) | TFL_TYPE(INT2) | TFL_TYPE(FLOAT16) | TFL_TYPE(BFLOAT16)},
    {"FAKE_QUANT", lower_fake_quant, 1, 1, 1, .types = FLOAT_TYPES, .rounds = true},
    {0},
};
