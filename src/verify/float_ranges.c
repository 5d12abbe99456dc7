/* Bounds on floats, as far as a CAST to an integer needs them: whether a NaN can reach it, and what it can give. */
#include <float.h>
#include <math.h>

#include "verify/analysis.h"

static const value_range unknown = {.min = INT64_MIN, .max = INT64_MAX};

static value_range between(double low, double high) {
    return (value_range){.low = low, .high = high, .known = true};
}

/* With room for the rounding of an fp32 result. Unknown where an infinity could lead to a NaN. */
static value_range rounded(double low, double high) {
    if (!(fabs(low) < FLT_MAX / 2 && fabs(high) < FLT_MAX / 2))
        return unknown;
    return between(low - fabs(low) * FLT_EPSILON - FLT_MIN, high + fabs(high) * FLT_EPSILON + FLT_MIN);
}

static value_range of_product(value_range a, value_range b) {
    double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    if (isnan(corners[0] + corners[1] + corners[2] + corners[3]))
        return unknown;
    return rounded(fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                   fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3])));
}

/* MAXIMUM, or with `least` MINIMUM. Where NaNs are ignored, one gives the other operand. */
static value_range of_extreme(value_range a, value_range b, bool least, tosart_nan_mode mode) {
    if (!a.known && b.known && mode == TOSART_NAN_IGNORE)
        a = between(-INFINITY, INFINITY);
    if (!a.known || !b.known)
        return unknown;
    return least ? between(fmin(a.low, b.low), fmin(a.high, b.high))
                 : between(fmax(a.low, b.low), fmax(a.high, b.high));
}

value_range range_of_floats(const ir_node *node, const value_range *inputs) {
    const ir_attrs *attrs = &node->attrs;
    if (node->outputs.at[0]->type != TOSART_FP32)
        return unknown;
    const value_range a = inputs[0], b = inputs[node->inputs.count > 1 ? 1 : 0];
    if (node->op == TOSART_OP_MAXIMUM || node->op == TOSART_OP_MINIMUM)
        return of_extreme(a, b, node->op == TOSART_OP_MINIMUM, attrs->nan_mode);
    if (node->op == TOSART_OP_CLAMP) {
        value_range raised = of_extreme(a, between(attrs->min.f, attrs->min.f), false, attrs->nan_mode);
        return of_extreme(raised, between(attrs->max.f, attrs->max.f), true, attrs->nan_mode);
    }
    if (!a.known || !b.known)
        return unknown;
    switch (node->op) {
    case TOSART_OP_CAST:
        if (type_is_float(node->inputs.at[0]->type) || attrs->input_unsigned)
            return unknown;
        return rounded((double)a.min, (double)a.max);
    case TOSART_OP_ADD:
        return rounded(a.low + b.low, a.high + b.high);
    case TOSART_OP_SUB:
        return rounded(a.low - b.high, a.high - b.low);
    case TOSART_OP_MUL:
        return of_product(a, b);
    case TOSART_OP_FLOOR:
    case TOSART_OP_CEIL:
        return between(floor(a.low), ceil(a.high));
    default:
        return unknown;
    }
}

interval range_of_rounding(const analysis *r) {
    const value_range input = r->inputs[0];
    if (!input.known)
        return r->type;
    const double limit = 0x1p63;
    interval whole = {(wide)floor(fmax(fmin(input.low, limit), -limit)),
                      (wide)ceil(fmax(fmin(input.high, limit), -limit))};
    return clamped(whole, r->type);
}
