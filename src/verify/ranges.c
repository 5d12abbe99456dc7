/* The range of each integer operator's result, and whether its REQUIREs hold. */
#include <math.h>

#include "base/numbers.h"
#include "ir/queries.h"
#include "verify/analysis.h"

static int bit_length(wide value) {
    return value ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

static interval as_unsigned(interval a, tosart_type type) {
    wide modulus = (wide)1 << type_bits(type);
    if (a.min >= 0)
        return a;
    return a.max < 0 ? sum(a, exactly(modulus)) : (interval){0, modulus - 1};
}

static interval of_multiply(analysis *r) {
    interval result = product(r->in[0], r->in[1]);
    if (operand(r, 0) == operand(r, 1))
        result.min = most(result.min, 0);
    int shift = (int)r->in[2].min;
    return shift ? require(r, shifted_right(result, shift, true), r->type) : wrapped(r, result);
}

static interval of_divide(analysis *r) {
    interval a = r->in[0], b = r->in[1];
    r->holds &= (b.min > 0 || b.max < 0) && (a.min > r->type.min || b.min > -1 || b.max < -1);
    if (b.min >= 0) {
        b = (interval){most(b.min, 1), most(b.max, 1)};
        return (interval){least(a.min / b.min, a.min / b.max), most(a.max / b.min, a.max / b.max)};
    }
    return clamped(hull(a, negated(a)), r->type);
}

static interval of_shift(analysis *r) {
    tosart_type type = operand(r, 0)->type;
    interval a = r->in[0], by = require(r, r->in[1], (interval){0, type_bits(type) - 1});
    if (r->node->op == TOSART_OP_LOGICAL_LEFT_SHIFT)
        return wrapped(r, product(a, (interval){(wide)1 << by.min, (wide)1 << by.max}));
    bool is_logical = r->node->op == TOSART_OP_LOGICAL_RIGHT_SHIFT, round = !is_logical && r->node->attrs.round;
    a = is_logical ? as_unsigned(a, type) : a;
    return wrapped(r, hull(shifted_right(a, (int)by.min, round), shifted_right(a, (int)by.max, round)));
}

static interval of_bitwise(const analysis *r) {
    interval a = r->in[0], b = r->in[1], both = hull(a, b);
    if (r->node->op == TOSART_OP_BITWISE_AND && (a.min >= 0 || b.min >= 0))
        return (interval){0, least(a.min >= 0 ? a.max : both.max, b.min >= 0 ? b.max : both.max)};
    interval result = signed_bits(1 + bit_length(most(both.max, -both.min - 1)));
    return (interval){both.min < 0 ? result.min : 0, result.max};
}

static interval of_leading_zeros(const analysis *r) {
    tosart_type type = operand(r, 0)->type;
    interval a = as_unsigned(r->in[0], type);
    return (interval){type_bits(type) - bit_length(a.max), type_bits(type) - bit_length(a.min)};
}

static interval of_table(analysis *r) {
    const ir_tensor *table = operand(r, 1);
    bool interpolates = table->type == TOSART_INT16;
    int fraction_bits = interpolates ? 7 : 0;
    interval entries = shifted_right(difference(r->in[0], exactly(type_min(table->type))), fraction_bits, false);
    interval result = exactly(ir_int_at(table, (int64_t)entries.min));
    wide last = interpolates ? entries.max + 1 : entries.max;
    for (int64_t i = (int64_t)entries.min; i < last; i++) {
        int64_t next = ir_int_at(table, i + 1);
        if (r->checks >= CHECK_ALL)
            require(r, exactly(next - ir_int_at(table, i)), signed_bits(16));
        result = hull(result, exactly(next));
    }
    return product(result, exactly(1 << fraction_bits));
}

static interval scaled(analysis *r, interval values, interval multipliers, interval shifts) {
    const ir_attrs *attrs = &r->node->attrs;
    if (attrs->scale32 && r->checks >= CHECK_ALL)
        r->holds &= is_within(values, signed_bits((int)shifts.min));
    interval products = product(values, multipliers);
    interval result =
        hull(shifted_right(products, (int)shifts.min, true), shifted_right(products, (int)shifts.max, true));
    if (attrs->rounding_mode != TOSART_ROUND_SINGLE &&
        (shifts.max > 31 || attrs->rounding_mode == TOSART_ROUND_INEXACT))
        result = sum(result, (interval){-1, 1});
    /* A contraction's kernel narrows before it adds the zero point. */
    r->holds &= is_within(result, signed_bits(32));
    return result;
}

static interval scaled_by_channel(analysis *r, interval values) {
    const value_range *channels = r->inputs[0].channels;
    interval result = {0};
    for (int64_t c = 0, count = ir_count(operand(r, 1)); c < count; c++) {
        interval own = scaled(r, channels ? (interval){channels[c].min, channels[c].max} : values,
                              exactly(ir_int_at(operand(r, 1), c)), exactly(ir_int_at(operand(r, 2), c)));
        result = c ? hull(result, own) : own;
    }
    return result;
}

static interval of_rescale(analysis *r) {
    const ir_attrs *attrs = &r->node->attrs;
    tosart_type from = operand(r, 0)->type, to = operand(r, 4)->type;
    interval values = attrs->input_unsigned ? difference(as_unsigned(r->in[0], from), as_unsigned(r->in[3], from))
                                            : difference(r->in[0], r->in[3]);
    interval result = scaled(r, values, r->in[1], r->in[2]);
    /* All channels at once are nearly always enough for a result that saturates. */
    if (attrs->per_channel && (!r->holds || to == TOSART_INT32)) {
        r->holds = true;
        result = scaled_by_channel(r, values);
    }
    result = require(r, sum(result, attrs->output_unsigned ? as_unsigned(r->in[4], to) : r->in[4]), signed_bits(32));
    return wrapped(r, clamped(result, attrs->output_unsigned ? as_unsigned(r->type, to) : r->type));
}

static interval of_average(analysis *r) {
    const ir_tensor *image = operand(r, 0);
    bool is_adaptive = r->node->op == TOSART_OP_AVG_POOL2D_ADAPTIVE;
    wide count = 1;
    for (int axis = 0; axis < 2; axis++)
        count *=
            min64(image->dims[1 + axis], is_adaptive ? ir_int_at(operand(r, 3), axis) : r->node->attrs.kernel.at[axis]);
    interval values = difference(r->in[0], r->in[1]);
    require(r, product(values, exactly(count)), signed_bits(32));
    return clamped(sum(sum(values, (interval){-1, 1}), r->in[2]), r->type);
}

static interval of_indexing(analysis *r) {
    const ir_node *node = r->node;
    int index = node->outputs.count;
    int64_t indices = operand(r, index)->dims[1];
    bool scatters = node->op == TOSART_OP_SCATTER;
    int64_t rows_each = scatters ? 1 : node->outputs.at[0]->dims[1] / indices;
    require(r, r->in[index], (interval){0, operand(r, 0)->dims[1] - rows_each});
    if (scatters)
        r->holds &= indices == 1; /* so that none repeats */
    else if (node->op != TOSART_OP_GATHER)
        r->holds &= ir_is_constant(operand(r, index + 1)); /* the row count */
    return scatters ? hull(r->in[0], r->in[2]) : r->in[0];
}

static interval of_concat(const analysis *r) {
    interval result = r->in[0];
    for (int i = 1; i < r->node->inputs.count; i++)
        result = hull(result, (interval){r->inputs[i].min, r->inputs[i].max});
    return result;
}

static interval of_resize(const analysis *r) {
    if (r->node->attrs.resize_mode == TOSART_RESIZE_NEAREST)
        return r->in[0];
    return wrapped(r, product(r->in[0], exactly((wide)ir_int_at(operand(r, 1), 0) * ir_int_at(operand(r, 1), 2))));
}

static interval of_integers(analysis *r) {
    const ir_attrs *attrs = &r->node->attrs;
    interval a = r->in[0], b = r->in[1];
    switch (r->node->op) {
    case TOSART_OP_ADD:
        return require(r, sum(a, b), r->type);
    case TOSART_OP_SUB:
        return require(r, difference(a, b), r->type);
    case TOSART_OP_ABS:
        return require(r, magnitude(a), r->type);
    case TOSART_OP_NEGATE:
        a = sum(difference(b, a), r->in[2]);
        return type_bits(operand(r, 0)->type) < 32 ? clamped(a, r->type) : require(r, a, r->type);
    case TOSART_OP_MUL:
        return of_multiply(r);
    case TOSART_OP_INTDIV:
        return of_divide(r);
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        return of_shift(r);
    case TOSART_OP_BITWISE_AND:
    case TOSART_OP_BITWISE_OR:
    case TOSART_OP_BITWISE_XOR:
        return of_bitwise(r);
    case TOSART_OP_BITWISE_NOT:
        return difference(exactly(-1), a);
    case TOSART_OP_CLZ:
        return of_leading_zeros(r);
    case TOSART_OP_MAXIMUM:
        return (interval){most(a.min, b.min), most(a.max, b.max)};
    case TOSART_OP_MINIMUM:
        return (interval){least(a.min, b.min), least(a.max, b.max)};
    case TOSART_OP_CLAMP:
        return clamped(a, (interval){attrs->min.i, attrs->max.i});
    case TOSART_OP_SELECT:
        return hull(b, r->in[2]);
    case TOSART_OP_TABLE:
        return of_table(r);
    case TOSART_OP_RESCALE:
        return of_rescale(r);
    case TOSART_OP_CAST:
        return wrapped(r, attrs->input_unsigned ? as_unsigned(a, operand(r, 0)->type) : a);
    case TOSART_OP_REDUCE_SUM:
        return require(r, product(a, exactly(operand(r, 0)->dims[attrs->axis])), r->type);
    case TOSART_OP_AVG_POOL2D:
    case TOSART_OP_AVG_POOL2D_ADAPTIVE:
        return of_average(r);
    case TOSART_OP_RESIZE:
        return of_resize(r);
    case TOSART_OP_CONCAT:
        return of_concat(r);
    case TOSART_OP_PAD:
        return hull(a, r->in[2]);
    case TOSART_OP_REDUCE_MAX:
    case TOSART_OP_REDUCE_MIN:
    case TOSART_OP_MAX_POOL2D:
    case TOSART_OP_MAX_POOL2D_ADAPTIVE:
    case TOSART_OP_IDENTITY:
    case TOSART_OP_RESHAPE:
    case TOSART_OP_REVERSE:
    case TOSART_OP_SLICE:
    case TOSART_OP_TILE:
    case TOSART_OP_TRANSPOSE:
        return a;
    default:
        /* Nothing is known of any other operator, so nothing is proved. */
        r->holds = !ir_has_trait(r->node->op, TRAIT_CAN_OVERFLOW);
        return r->type;
    }
}

static bool casts_float_to_integer(const ir_node *node) {
    tosart_type to = node->outputs.at[0]->type;
    return node->op == TOSART_OP_CAST && type_is_float(node->inputs.at[0]->type) && !type_is_float(to) &&
           to != TOSART_BOOL;
}

static bool has_requirements(const ir_node *node, ir_checks checks) {
    /* Parameters that arrive with a run have rules of their own, except the value that PAD only copies. */
    if (!ir_has_constant_parameters(node))
        return node->op != TOSART_OP_PAD;
    if (ir_has_trait(node->op, TRAIT_TAKES_INDICES))
        return true;
    if (node->op == TOSART_OP_POW)
        return checks >= CHECK_ALL;
    if (node->op == TOSART_OP_CAST)
        return casts_float_to_integer(node) && checks != CHECK_LIKE_ARM;
    if (node->op == TOSART_OP_MUL && !ir_int_at(node->inputs.at[2], 0))
        return false; /* the specification lets it wrap */
    return ir_has_trait(node->op, TRAIT_CAN_OVERFLOW) && !type_is_float(node->inputs.at[0]->type);
}

bool range_needs_check(const ir_node *node, ir_checks checks) {
    return checks != CHECK_NONE && !node->is_proved && has_requirements(node, checks);
}

static bool power_is_defined(value_range base, value_range exponent) {
    return base.known && exponent.known && isfinite(base.high) && isfinite(exponent.low) && isfinite(exponent.high) &&
           (base.low > 0 || (base.low == 0 && exponent.low > 0));
}

bool range_proves(const ir_node *node, ir_checks checks, const value_range *inputs, value_range *output) {
    *output = range_of_type(node->outputs.at[0]);
    if (!ir_has_constant_parameters(node))
        return false;
    if (node->op == TOSART_OP_POW)
        return power_is_defined(inputs[0], inputs[1]);
    if (ir_op(node->op)->family == FAMILY_ELEMENTWISE && type_is_float(node->outputs.at[0]->type)) {
        *output = range_of_floats(node, inputs);
        return true;
    }
    analysis r = begin_analysis(node, checks, inputs);
    if (casts_float_to_integer(node)) {
        *output = as_range(range_of_rounding(&r));
        return inputs[0].known;
    }
    bool reads_integers = !type_is_float(operand(&r, 0)->type);
    interval result = r.type;
    if (ir_has_trait(node->op, TRAIT_TAKES_INDICES))
        result = of_indexing(&r);
    else if (ir_has_trait(node->op, TRAIT_GIVES_INDEX))
        result = (interval){0, operand(&r, 0)->dims[node->attrs.axis] - 1};
    else if (output->known && reads_integers)
        result = ir_op(node->op)->family == FAMILY_CONTRACTION ? range_of_contraction(&r) : of_integers(&r);
    if (output->known)
        *output = as_range(result);
    return r.holds;
}
