/* SVDF: each filter remembers its last few features, and a unit weighs the memories of `rank` filters. */
#include <stdlib.h>

#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/recurrence.h"

enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, STATE };
enum { RANK, ACTIVATION, ASYMMETRIC };

/* Stores the new state, and returns it as [batch, units, rank * memory]. */
static ir_tensor *remember(lowering *l, ir_tensor *features) {
    const int64_t *dims = tfl_ranked_input(l, TIME_WEIGHTS, 2)->dims;
    int64_t batch = features->dims[0], filters = dims[0], memory = dims[1];
    int32_t rank = tfl_int_option(l, RANK, 0);
    TFL_EXPECT(l, rank > 0 && filters % rank == 0, "a rank of %d does not divide %lld filters", rank,
               (long long)filters);
    ir_tensor *before = tfl_input(l, STATE)->value;
    /* In the order of time, the features are one run at the end, and no copy has to place them one by one. */
    int64_t count = batch * filters;
    ir_tensor *history = tfl_transpose(l, tfl_reshape(l, before, TFL_DIMS(count, memory)), TFL_DIMS(1, 0));
    ir_tensor *older = tfl_slice_axis(l, tfl_reshape(l, history, TFL_DIMS(-1)), 0, count, (memory - 1) * count);
    history = tfl_concat(l, 0, TFL_TENSORS(older, tfl_reshape(l, features, TFL_DIMS(count))));
    ir_tensor *after = tfl_transpose(l, tfl_reshape(l, history, TFL_DIMS(memory, count)), TFL_DIMS(1, 0));
    tfl_update_input(l, STATE, tfl_reshape_like(l, after, before));
    return tfl_reshape(l, after, TFL_DIMS(batch, filters / rank, -1));
}

static ir_tensor *weigh(lowering *l, ir_tensor *memories, ir_tensor *weights) {
    return times(l, memories, tfl_reshape(l, weights, 2, memories->dims + 1));
}

/* As [units, 1]. */
static ir_tensor *bias_column(lowering *l, const ir_tensor *terms) {
    const tfl_tensor *bias = tfl_optional_input(l, BIAS);
    if (!bias)
        return tfl_filled(l, terms->type, TFL_DIMS(terms->dims[1], 1), 0);
    return tfl_reshape(l, bias->value, TFL_DIMS(terms->dims[1], 1));
}

static ir_tensor *sum_terms(lowering *l, ir_tensor *terms, ir_tensor *bias) {
    return plus(l, tfl_reduce(l, TOSART_OP_REDUCE_SUM, terms, 2), bias);
}

static ir_tensor *filter_floats(lowering *l, ir_tensor *x) {
    tfl_projection projection = {tfl_input(l, INPUT), tfl_input(l, FEATURE_WEIGHTS), NULL, tfl_input(l, STATE),
                                 tfl_byte_option(l, ASYMMETRIC, false)};
    ir_tensor *memories = remember(l, tfl_project(l, projection, x));
    ir_tensor *terms = weigh(l, memories, tfl_real_weights(l, tfl_input(l, TIME_WEIGHTS)));
    ir_tensor *sums = sum_terms(l, terms, bias_column(l, terms));
    return tfl_activate_state(l, sums, tfl_byte_option(l, ACTIVATION, TFL_NONE));
}

/* The kernel clamps a feature before it adds the state's zero point, and lets the sum wrap. */
static ir_tensor *integer_features(lowering *l, ir_tensor *x) {
    const tfl_tensor *state = tfl_input(l, STATE);
    /* With the whole ratio as the input's scale, it is rounded to float as the kernel's is. */
    tfl_tensor input = *tfl_input(l, INPUT), weights = *tfl_input(l, FEATURE_WEIGHTS), centered = *state;
    input.scale = input.scale * weights.scale / state->scale;
    weights.quantization = (tosart_quantization){.count = 1, .scales = &(float){1}};
    centered.scale = 1;
    centered.zero_point = 0;
    ir_tensor *features = tfl_project(l, (tfl_projection){&input, &weights, NULL, &centered, false}, x);
    if (!state->zero_point)
        return features;
    return tfl_cast(l, plus_number(l, tfl_cast(l, features, TOSART_INT32), state->zero_point), state->type);
}

/* Whether no state can make a unit's sum leave int32. */
static bool sums_fit(lowering *l, const ir_tensor *terms, ir_tensor *bias) {
    ir_tensor *weights = tfl_input(l, TIME_WEIGHTS)->value;
    if (!tfl_evaluate(l, weights) || !tfl_evaluate(l, bias))
        return false;
    int64_t largest = tfl_centered_bound(tfl_input(l, STATE)), length = terms->dims[2];
    for (int64_t unit = 0; unit < terms->dims[1]; unit++) {
        int64_t bound = llabs(ir_int_at(bias, unit));
        for (int64_t i = 0; i < length && bound <= INT32_MAX; i++)
            bound += largest * llabs(ir_int_at(weights, unit * length + i));
        if (bound > INT32_MAX)
            return false;
    }
    return true;
}

/* A device's int32 sum wraps, which TOSA's must not. Sums of the halves do not. */
static ir_tensor *sum_wrapping(lowering *l, ir_tensor *terms, ir_tensor *bias) {
    ir_tensor *low = sum_terms(l, tfl_with_scalar(l, TOSART_OP_BITWISE_AND, terms, UINT16_MAX),
                               tfl_with_scalar(l, TOSART_OP_BITWISE_AND, bias, UINT16_MAX));
    ir_tensor *high = sum_terms(l, shift_right_number(l, terms, 16), shift_right_number(l, bias, 16));
    high = shift_left_number(l, plus(l, high, shift_right_number(l, low, 16)), 16);
    return tfl_binary(l, TOSART_OP_BITWISE_OR, high, tfl_with_scalar(l, TOSART_OP_BITWISE_AND, low, UINT16_MAX));
}

/* The integer kernel ignores the activation. */
static ir_tensor *filter_integers(lowering *l, ir_tensor *x) {
    const tfl_tensor *weights = tfl_input(l, TIME_WEIGHTS), *output = tfl_output(l, 0);
    tfl_tensor memories = *tfl_input(l, STATE);
    TFL_EXPECT(l, (memories.type == TOSART_INT8 || memories.type == TOSART_INT16) && weights->type == memories.type,
               "the state and the time weights must both be int8 or int16");
    memories.value = remember(l, integer_features(l, x));
    ir_tensor *terms = weigh(l, tfl_centered(l, &memories), tfl_cast(l, weights->value, TOSART_INT32));
    ir_tensor *bias = bias_column(l, terms);
    TFL_EXPECT(l, bias->type == TOSART_INT32, "the bias must be int32, not %s", tosart_type_name(bias->type));
    ir_tensor *sums = sums_fit(l, terms, bias) ? sum_terms(l, terms, bias) : sum_wrapping(l, terms, bias);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, memories.scale * weights->scale / output->scale);
    return tfl_requantize(l, sums, INT32_MAX, 1, &multiplier, tfl_destination_of(output, TFL_NONE));
}

static void lower_svdf(lowering *l) {
    ir_tensor *x = tfl_ranked_input(l, INPUT, 2);
    ir_tensor *y = x->type == TOSART_FP32 ? filter_floats(l, x) : filter_integers(l, x);
    tfl_set_output(l, 0, tfl_reshape(l, y, 2, y->dims));
}

const tfl_operator tfl_svdfs[] = {
    {"SVDF", lower_svdf, 3, 5, 1, .types = TFL_TYPE(FLOAT32) | TFL_TYPE(INT8)},
    {0},
};
