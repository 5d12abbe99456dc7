#include "analysis/blame/bias_scale.h"

#include <math.h>

enum { WEIGHTS = 1, BIAS = 2, WEIGHT_ZERO_POINT = 4 };
/* Rounding blurs smaller integers, and the channels must agree. */
#define LEAST_BIAS_SQUARES 1e4
#define LEAST_AGREEMENT 0.99

static bool has_constant_operands(const ir_node *node) {
    if (!node || node->op != TOSART_OP_CONV2D)
        return false;
    for (int i = WEIGHTS; i < node->inputs.count; i++)
        if (!ir_is_constant(node->inputs.at[i]))
            return false;
    return ir_count(node->inputs.at[BIAS]) == node->inputs.at[WEIGHTS]->dims[0];
}

static bool reads(const ir_node *node, const ir_tensor *input) {
    const ir_tensor *operand = node->inputs.at[0];
    while (!operand->is_variable && operand->producer && only_moves(operand->producer))
        operand = operand->producer->inputs.at[0];
    return operand == input;
}

static double weight_scale(const ir_node *quantized, const ir_node *floats, int64_t channel) {
    const ir_tensor *levels = quantized->inputs.at[WEIGHTS], *values = floats->inputs.at[WEIGHTS];
    int64_t length = ir_count(levels) / levels->dims[0];
    double products = 0, squares = 0;
    for (int64_t i = channel * length; i < (channel + 1) * length; i++) {
        double value = load_float(values->type, values->data, i);
        products += value * (double)(ir_int_at(levels, i) - ir_int_at(quantized->inputs.at[WEIGHT_ZERO_POINT], 0));
        squares += value * value;
    }
    return products > 0 ? squares / products : 0;
}

static double scale_of_pair(const ir_node *quantized, const ir_node *floats) {
    const ir_tensor *levels = quantized->inputs.at[BIAS], *values = floats->inputs.at[BIAS];
    double products = 0, level_squares = 0, value_squares = 0;
    for (int64_t channel = 0; channel < ir_count(levels); channel++) {
        double scale = weight_scale(quantized, floats, channel);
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
        const ir_node *quantized = principal_node(&whole->quantized, at->tensor);
        const ir_node *floats = at->partner ? principal_node(&whole->floats, at->partner) : NULL;
        if (has_constant_operands(quantized) && has_constant_operands(floats) && reads(quantized, input->tensor) &&
            reads(floats, input->partner) && ir_same_shape(quantized->inputs.at[WEIGHTS], floats->inputs.at[WEIGHTS]))
            return scale_of_pair(quantized, floats);
    }
    return 0;
}
