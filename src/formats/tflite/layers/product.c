#include "formats/tflite/layers/product.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"
#include "formats/tflite/layers/rounding.h"

bool tfl_is_dynamic_range(const tfl_product *product) {
    return product->input->type == TOSART_FP32 && !type_is_float(product->weights->type);
}

static int64_t channels_of(const tfl_product *product) {
    return product->weights->value->dims[product->channel_axis];
}

static bool is_per_channel(const tfl_product *product) {
    return product->weights->quantization.count > 1;
}

static void check_weight_scales(const lowering *l, const tfl_product *product) {
    const tfl_tensor *weights = product->weights;
    TFL_EXPECT(l, weights->quantization.count > 0, "the weights '%s' have no scale", weights->name);
    TFL_EXPECT(l, !is_per_channel(product) || (int64_t)weights->quantization.count == channels_of(product),
               "the weights '%s' have %zu scales for %" PRId64 " channels", weights->name, weights->quantization.count,
               channels_of(product));
}

static ir_tensor *bias_of(lowering *l, const tfl_product *product) {
    if (!product->bias)
        return NULL;
    TFL_EXPECT(l, ir_count(product->bias->value) == channels_of(product),
               "the bias '%s' is %s, for %" PRId64 " channels", product->bias->name,
               ir_spell(product->bias->value).text, channels_of(product));
    tosart_type input = product->input->type, type = product->bias->type;
    bool suits = input == TOSART_INT8 ? type == TOSART_INT32 : type_is_float(type) == type_is_float(input);
    TFL_EXPECT(l, suits, "the bias '%s' cannot be %s for an input of %s", product->bias->name,
               tfl_type_name(product->bias->file_type), tfl_type_name(product->input->file_type));
    return tfl_reshape(l, product->bias->value, TFL_DIMS(channels_of(product)));
}

static tosart_type sum_type_of(tosart_type input) {
    if (type_is_float(input))
        return input;
    return input == TOSART_INT8 ? TOSART_INT32 : TOSART_INT48;
}

/* With no bias and no zero points. */
static tfl_factors plain_factors(lowering *l, const tfl_product *product, ir_tensor *x, ir_tensor *weights) {
    tosart_type sum_type = sum_type_of(x->type);
    return (tfl_factors){
        .input = x,
        .weights = weights,
        .bias = tfl_filled(l, sum_type, TFL_DIMS(channels_of(product)), 0),
        .input_zero_point = tfl_scalar(l, x->type, 0),
        .weight_zero_point = tfl_scalar(l, weights->type, 0),
        .sum_type = sum_type,
    };
}

static tfl_factors float_factors(lowering *l, const tfl_product *product, ir_tensor *x) {
    tfl_factors factors = plain_factors(l, product, x, tfl_cast(l, product->weights->value, TOSART_FP32));
    if (product->bias)
        factors.bias = tfl_cast(l, bias_of(l, product), TOSART_FP32);
    return factors;
}

static bool has_int48_result(const tfl_product *product) {
    bool is_wide = product->bias ? product->bias->type != TOSART_INT32 : !product->prefers_int32_sums;
    return product->input->type == TOSART_INT16 && is_wide && !product->rounds_once;
}

/* No TOSA operator makes an int48, so the bias has to be known now. */
static ir_tensor *int48_bias(lowering *l, const tfl_tensor *bias, ir_tensor *vector) {
    const void *given = tfl_evaluate(l, vector);
    if (!given)
        tfl_unsupported(l, "the bias '%s' of an int16 layer must be int32, or a constant integer", bias->name);
    void *elements;
    ir_tensor *wide = tfl_new_constant(l, TOSART_INT48, 1, vector->dims, &elements);
    for (int64_t i = 0; i < vector->dims[0]; i++) {
        int64_t value = load_int(vector->type, given, i);
        TFL_EXPECT(l, value >= type_min(TOSART_INT48) && value <= type_max(TOSART_INT48),
                   "the bias '%s' must fit 48 bits, but holds %" PRId64, bias->name, value);
        store_int(TOSART_INT48, elements, i, value);
    }
    return wide;
}

/* No sum's magnitude exceeds it. */
static int64_t sum_bound(lowering *l, const tfl_product *product) {
    int64_t depth = ir_count(product->weights->value) / channels_of(product), largest_bias = 0;
    if (product->bias && !tfl_evaluate(l, product->bias->value))
        return INT32_MAX;
    for (int64_t i = 0; product->bias && i < channels_of(product); i++)
        largest_bias = max64(largest_bias, llabs(ir_int_at(product->bias->value, i)));
    int64_t largest_term = tfl_centered_bound(product->input) * tfl_centered_bound(product->weights);
    return min64(saturating_mul(depth, largest_term), INT32_MAX) + largest_bias;
}

static tfl_factors integer_factors(lowering *l, const tfl_product *product, ir_tensor *x) {
    if (x->type == TOSART_INT16 && (product->input->zero_point || product->output->zero_point))
        tfl_unsupported(l, "its int16 tensors must have zero points of 0");
    tfl_factors factors = plain_factors(l, product, x, product->weights->value);
    factors.input_zero_point = tfl_scalar(l, x->type, product->input->zero_point);
    if (product->uses_weight_zero_point)
        factors.weight_zero_point = tfl_scalar(l, factors.weights->type, product->weights->zero_point);
    ir_tensor *bias = bias_of(l, product);
    if (bias && x->type == TOSART_INT8)
        factors.bias = bias;
    else if (bias && bias->type == TOSART_INT32)
        factors.late_bias = bias;
    else if (bias)
        factors.bias = int48_bias(l, product->bias, bias);
    factors.sum_bound = sum_bound(l, product);
    return factors;
}

/* NULL unless the weights are constants. */
static ir_tensor *sum_weights(lowering *l, ir_tensor *weights) {
    const int8_t *next = tfl_evaluate(l, weights);
    int64_t depth = tfl_span(weights, 1, weights->rank);
    if (!next || depth > INT32_MAX / (INT8_MIN * INT8_MIN))
        return NULL;
    void *elements;
    ir_tensor *sums = tfl_new_constant(l, TOSART_INT32, 1, weights->dims, &elements);
    for (int32_t *sum = elements; sum < (int32_t *)elements + weights->dims[0]; sum++)
        for (const int8_t *end = next + depth; next < end; next++)
            *sum += *next;
    return sums;
}

/* TOSA's zero points are constants. One found in the run is taken out of the sums afterwards where that is simple, and
 * otherwise out of the input, whose products are then summed as floats. */
static tfl_factors dynamic_range_factors(lowering *l, const tfl_product *product, ir_tensor *x) {
    ir_tensor *weights = tfl_signed_weights(l, product->weights);
    TFL_EXPECT(l, weights->type == TOSART_INT8, "a float input cannot have %s weights",
               tosart_type_name(weights->type));
    tfl_quantized_rows rows = tfl_quantize_rows(l, x, product->asymmetric);
    ir_tensor *weight_sums = product->asymmetric && product->uses_all_weights ? sum_weights(l, weights) : NULL;
    tfl_factors factors;
    if (product->asymmetric && !weight_sums) {
        ir_tensor *steps = minus(l, tfl_cast(l, rows.levels, TOSART_INT32), rows.zero_points);
        factors = plain_factors(l, product, tfl_cast(l, steps, TOSART_FP32), tfl_cast(l, weights, TOSART_FP32));
    } else {
        factors = plain_factors(l, product, rows.levels, weights);
        factors.weight_sums = weight_sums;
        factors.row_zero_points = rows.zero_points;
    }
    factors.row_scales = rows.scales;
    factors.late_bias = bias_of(l, product);
    return factors;
}

tfl_factors tfl_prepare_factors(lowering *l, const tfl_product *product, ir_tensor *x) {
    TFL_EXPECT(l, ir_count(product->weights->value), "the weights '%s' are empty", product->weights->name);
    if (type_is_float(product->weights->type))
        return float_factors(l, product, x);
    check_weight_scales(l, product);
    return tfl_is_dynamic_range(product) ? dynamic_range_factors(l, product, x) : integer_factors(l, product, x);
}

ir_tensor *tfl_convolve(lowering *l, tosart_op op, const tfl_factors *factors, const ir_attrs *attrs) {
    return tfl_emit(l, op, factors->sum_type, attrs,
                    TFL_TENSORS(factors->input, factors->weights, factors->bias, factors->input_zero_point,
                                factors->weight_zero_point));
}

/* The elements of a vector that belong to the channels of `sums`. */
static ir_tensor *for_channels(lowering *l, ir_tensor *vector, const ir_tensor *sums, int64_t first_channel) {
    return tfl_slice_axis(l, vector, 0, first_channel, sums->dims[sums->rank - 1]);
}

static ir_tensor *add_late_bias(lowering *l, const tfl_factors *factors, ir_tensor *sums, int64_t first_channel) {
    if (!factors->late_bias)
        return sums;
    return plus(l, sums, for_channels(l, factors->late_bias, sums, first_channel));
}

static ir_tensor *dequantize_sums(lowering *l, const tfl_product *product, const tfl_factors *factors, ir_tensor *sums,
                                  int64_t first_channel) {
    if (factors->weight_sums) {
        ir_tensor *excess =
            times(l, factors->row_zero_points, for_channels(l, factors->weight_sums, sums, first_channel));
        sums = minus(l, sums, excess);
    }
    ir_tensor *reals = tfl_cast(l, sums, TOSART_FP32), *row_scales = factors->row_scales;
    if (is_per_channel(product)) {
        int64_t count = sums->dims[sums->rank - 1];
        const float *scales = product->weights->quantization.scales + first_channel;
        scales = arena_copy(&l->graph->memory, scales, (size_t)count * sizeof *scales);
        reals = times(l, reals, tfl_constant(l, TOSART_FP32, 1, &count, scales));
    } else {
        row_scales = times_number(l, row_scales, product->weights->scale);
    }
    return add_late_bias(l, factors, times(l, reals, row_scales), first_channel);
}

static ir_tensor *requantize_sums(lowering *l, const tfl_product *product, const tfl_factors *factors, ir_tensor *sums,
                                  int64_t first_channel) {
    const tfl_tensor *output = product->output;
    TFL_EXPECT(l, output->type == TOSART_INT8 || output->type == TOSART_INT16, "a quantized layer cannot give %s",
               tfl_type_name(output->file_type));
    if (sums->type == TOSART_INT48 && !has_int48_result(product))
        sums = add_late_bias(l, factors, tfl_narrow_sums(l, sums), first_channel);
    int count = is_per_channel(product) ? (int)sums->dims[sums->rank - 1] : 1;
    const float *weight_scales = product->weights->quantization.scales + (is_per_channel(product) ? first_channel : 0);
    double *scales = NEW_ARRAY(l->scratch, double, count);
    for (int i = 0; i < count; i++)
        scales[i] = (double)product->input->scale * weight_scales[i] / output->scale;
    if (product->rounds_once)
        return tfl_round_once(l, sums, count, scales, output);
    tfl_multiplier *multipliers = NEW_ARRAY(l->scratch, tfl_multiplier, count);
    for (int i = 0; i < count; i++)
        multipliers[i] = tfl_quantize_multiplier(l, scales[i]);
    return tfl_requantize(l, sums, factors->sum_bound, count, multipliers, tfl_destination_of(output, TFL_NONE));
}

ir_tensor *tfl_scale_sums(lowering *l, const tfl_product *product, const tfl_factors *factors, ir_tensor *sums,
                          int64_t first_channel) {
    if (tfl_is_dynamic_range(product))
        return dequantize_sums(l, product, factors, sums, first_channel);
    return sums->type == TOSART_FP32 ? sums : requantize_sums(l, product, factors, sums, first_channel);
}

/* A product's lanes are its channels, so a lone channel would leave them idle. As a depthwise convolution it has a
 * partial sum in each. Returns how many there should be, or 0. */
static int64_t count_partial_sums(const tfl_factors *factors) {
    enum { LEAST_DEPTH = 256, MOST_DEPTH = 1 << 15 /* no sum overflows */, MOST_SUMS = 32, LEAST_SUMS = 8 };
    const ir_tensor *x = factors->input;
    int64_t depth = ir_count(factors->weights);
    if (x->type != TOSART_INT8 || ir_count(x) != depth || x->dims[0] != 1 || depth < LEAST_DEPTH || depth > MOST_DEPTH)
        return 0;
    int64_t count = min64(depth & -depth, MOST_SUMS);
    return count >= LEAST_SUMS ? count : 0;
}

static ir_tensor *sum_in_parts(lowering *l, tfl_factors factors, const ir_attrs *attrs, int64_t count) {
    ir_tensor *bias = factors.bias;
    factors.input = tfl_reshape(l, factors.input, TFL_DIMS(1, -1, 1, count));
    factors.weights = tfl_reshape(l, factors.weights, TFL_DIMS(-1, 1, count, 1));
    factors.bias = tfl_filled(l, TOSART_INT32, TFL_DIMS(count), 0);
    ir_tensor *parts = tfl_convolve(l, TOSART_OP_DEPTHWISE_CONV2D, &factors, attrs);
    return plus(l, tfl_reduce(l, TOSART_OP_REDUCE_SUM, parts, 3), bias);
}

ir_tensor *tfl_dense(lowering *l, tfl_product product, ir_tensor *rows) {
    static const int32_t ones[] = {1, 1}, zeros[] = {0, 0, 0, 0};
    const ir_tensor *weights = product.weights->value;
    TFL_EXPECT(l, weights->rank == 2 && rows->rank == 2 && weights->dims[1] == rows->dims[1],
               "the weights '%s' are %s, for rows of %s", product.weights->name, ir_spell(weights).text,
               ir_spell(rows).text);
    product.channel_axis = 0;
    product.uses_all_weights = true;
    int64_t channels = weights->dims[0], depth = weights->dims[1];
    tfl_factors factors = tfl_prepare_factors(l, &product, tfl_reshape(l, rows, TFL_DIMS(rows->dims[0], 1, 1, depth)));
    factors.weights = tfl_reshape(l, factors.weights, TFL_DIMS(channels, 1, 1, depth));
    ir_attrs attrs = {.pad = {zeros, 4}, .stride = {ones, 2}, .dilation = {ones, 2}, .acc_type = factors.sum_type};
    int64_t parts = count_partial_sums(&factors);
    ir_tensor *sums =
        parts ? sum_in_parts(l, factors, &attrs, parts) : tfl_convolve(l, TOSART_OP_CONV2D, &factors, &attrs);
    return tfl_scale_sums(l, &product, &factors, sums, 0);
}

ir_tensor *tfl_reshape_rows(lowering *l, ir_tensor *x, int rank, const int64_t *dims) {
    int64_t *shape = NEW_ARRAY(l->scratch, int64_t, rank + 1);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = dims[axis];
    shape[rank] = x->dims[x->rank - 1];
    return tfl_reshape(l, x, rank + 1, shape);
}
