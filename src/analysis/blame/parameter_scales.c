#include "analysis/blame/parameter_scales.h"

#include <math.h>

enum { WEIGHTS = 1, BIAS = 2, WEIGHT_ZERO_POINT = 4 };
enum { MULTIPLIERS = 1, SHIFTS = 2 };
/* Rounding blurs smaller integers, and the channels must agree. */
#define LEAST_BIAS_SQUARES 1e4
#define LEAST_AGREEMENT 0.99
#define POOR_FIT 0.003
/* Beyond these, the input's partner must differ from it by a constant factor, as a sum does from a mean. */
#define LEAST_CORRECTION 0.3
#define MOST_CORRECTION 1.2

static bool has_constant_operands(const ir_node *node) {
    if (!node || node->op != TOSART_OP_CONV2D)
        return false;
    for (int i = WEIGHTS; i < node->inputs.count; i++)
        if (!ir_is_constant(node->inputs.at[i]))
            return false;
    return ir_count(node->inputs.at[BIAS]) == node->inputs.at[WEIGHTS]->dims[0];
}

typedef struct twins {
    const ir_node *quantized, *floats;
} twins;

/* Both are NULL unless the point and its partner come from convolutions with such constants. */
static twins find_twins(const study *whole, const point *at) {
    const ir_node *quantized = principal_node(&whole->quantized, at->tensor);
    const ir_node *floats = at->partner ? principal_node(&whole->floats, at->partner) : NULL;
    if (!has_constant_operands(quantized) || !has_constant_operands(floats))
        return (twins){0};
    const ir_tensor *levels = quantized->inputs.at[WEIGHTS], *values = floats->inputs.at[WEIGHTS];
    bool suit = !type_is_float(levels->type) && type_is_float(values->type) && ir_same_shape(levels, values);
    return suit ? (twins){quantized, floats} : (twins){0};
}

static const ir_tensor *before_moves(const ir_tensor *tensor) {
    while (!tensor->is_variable && tensor->producer && only_moves(tensor->producer))
        tensor = tensor->producer->inputs.at[0];
    return tensor;
}

typedef struct weight_fit {
    double scale; /* 0 if all levels are 0, or are not those weights rounded */
    double level_squares;
} weight_fit;

/* Each weight lies within half a step of its level, which bounds the step from both sides. */
static weight_fit fit_weights(twins layer, int64_t channel) {
    const ir_tensor *levels = layer.quantized->inputs.at[WEIGHTS], *values = layer.floats->inputs.at[WEIGHTS];
    int64_t length = ir_count(levels) / levels->dims[0];
    int64_t zero_point = ir_int_at(layer.quantized->inputs.at[WEIGHT_ZERO_POINT], 0);
    double low = 0, high = INFINITY, squares = 0;
    for (int64_t i = channel * length; i < (channel + 1) * length; i++) {
        double level = fabs((double)(ir_int_at(levels, i) - zero_point));
        double size = fabs(load_float(values->type, values->data, i));
        low = fmax(low, size / (level + 0.5));
        high = level > 0 ? fmin(high, size / (level - 0.5)) : high;
        squares += level * level;
    }
    return (weight_fit){isfinite(high) && high > LEAST_AGREEMENT * low ? (low + high) / 2 : 0, squares};
}

static double input_scale_of(twins layer) {
    const ir_tensor *levels = layer.quantized->inputs.at[BIAS], *values = layer.floats->inputs.at[BIAS];
    double products = 0, level_squares = 0, value_squares = 0;
    for (int64_t channel = 0; channel < ir_count(levels); channel++) {
        double scale = fit_weights(layer, channel).scale;
        if (scale == 0)
            continue;
        double level = (double)ir_int_at(levels, channel),
               value = load_float(values->type, values->data, channel) / scale;
        products += level * value;
        level_squares += level * level;
        value_squares += value * value;
    }
    bool tells =
        level_squares >= LEAST_BIAS_SQUARES && products > LEAST_AGREEMENT * sqrt(level_squares * value_squares);
    return tells ? products / level_squares : 0;
}

double scale_from_bias(const study *whole, const point *input) {
    for (const point *at = whole->points.at; at < whole->points.at + whole->points.count; at++) {
        twins layer = find_twins(whole, at);
        if (layer.quantized && before_moves(layer.quantized->inputs.at[0]) == input->tensor &&
            before_moves(layer.floats->inputs.at[0]) == input->partner)
            return input_scale_of(layer);
    }
    return 0;
}

/* The RESCALE that takes the convolution's sums to the point, or NULL. */
static const ir_node *find_rescale(const point *at, const ir_node *convolution) {
    const ir_node *node = at->tensor->producer;
    if (node && node->op == TOSART_OP_CLAMP)
        node = node->inputs.at[0]->producer;
    if (!node || node->op != TOSART_OP_RESCALE || node->inputs.at[0]->producer != convolution)
        return NULL;
    return ir_is_constant(node->inputs.at[MULTIPLIERS]) && ir_is_constant(node->inputs.at[SHIFTS]) ? node : NULL;
}

/* By the channel whose weights are the finest; 0 where the graphs do not tell. */
static double scale_from_weights(const study *whole, const point *at) {
    twins layer = find_twins(whole, at);
    const ir_node *rescale = layer.quantized ? find_rescale(at, layer.quantized) : NULL;
    if (!rescale)
        return 0;
    const point *input = whole->points.at;
    while (input < at && input->tensor != before_moves(layer.quantized->inputs.at[0]))
        input++;
    weight_fit finest = {0};
    int64_t index = 0;
    for (int64_t channel = 0; channel < layer.quantized->inputs.at[WEIGHTS]->dims[0]; channel++) {
        weight_fit next = fit_weights(layer, channel);
        if (next.level_squares > finest.level_squares) {
            finest = next;
            index = rescale->attrs.per_channel ? channel : 0;
        }
    }
    double factor = ldexp((double)ir_int_at(rescale->inputs.at[MULTIPLIERS], index),
                          -(int)ir_int_at(rescale->inputs.at[SHIFTS], index));
    return input < at && input->partner && factor > 0 ? input->scale * finest.scale / factor : 0;
}

void find_scale(const study *whole, point *at, const fit *found) {
    point fitted = *at;
    fit_scale(found, &fitted);
    bool is_poor = !at->is_scale_known && at->is_zero_point_known && fit_unexplained(found, at) > POOR_FIT;
    double scale = is_poor ? scale_from_weights(whole, at) : 0;
    if (scale > LEAST_CORRECTION * fitted.scale && scale < MOST_CORRECTION * fitted.scale)
        at->scale = scale;
    else
        *at = fitted;
}
