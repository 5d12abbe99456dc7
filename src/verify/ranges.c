/* Interval arithmetic over the integer operators. */
#include "verify/ranges.h"

#include <math.h>

#include "base/numbers.h"
#include "ir/queries.h"

typedef __int128 wide;

typedef struct interval {
    wide min, max;
} interval;

/* One node being analysed. */
typedef struct analysis {
    const ir_node *node;
    interval in[RANGE_INPUTS];
    interval type; /* of the output */
    bool holds;    /* every REQUIRE met so far */
} analysis;

static wide least(wide a, wide b) {
    return a < b ? a : b;
}

static wide most(wide a, wide b) {
    return a > b ? a : b;
}

static interval exactly(wide value) {
    return (interval){value, value};
}

static interval signed_bits(int bits) {
    return (interval){-((wide)1 << (bits - 1)), ((wide)1 << (bits - 1)) - 1};
}

static interval hull(interval a, interval b) {
    return (interval){least(a.min, b.min), most(a.max, b.max)};
}

static bool is_within(interval a, interval bounds) {
    return a.min >= bounds.min && a.max <= bounds.max;
}

static interval clamped(interval a, interval bounds) {
    return (interval){least(most(a.min, bounds.min), bounds.max), least(most(a.max, bounds.min), bounds.max)};
}

static interval sum(interval a, interval b) {
    return (interval){a.min + b.min, a.max + b.max};
}

static interval negated(interval a) {
    return (interval){-a.max, -a.min};
}

static interval difference(interval a, interval b) {
    return sum(a, negated(b));
}

static interval product(interval a, interval b) {
    return hull(hull(exactly(a.min * b.min), exactly(a.min * b.max)),
                hull(exactly(a.max * b.min), exactly(a.max * b.max)));
}

static interval magnitude(interval a) {
    return (interval){most(most(a.min, -a.max), 0), most(-a.min, a.max)};
}

static interval shifted_right(interval a, int shift, bool round) {
    wide half = round && shift ? (wide)1 << (shift - 1) : 0;
    return (interval){(a.min + half) >> shift, (a.max + half) >> shift};
}

static int bit_length(wide value) {
    return value ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

/* What is left of `a` in the runs that keep to `bounds`. */
static interval require(analysis *r, interval a, interval bounds) {
    r->holds &= is_within(a, bounds);
    return clamped(a, bounds);
}

/* For results that may wrap round without breaking a rule. */
static interval wrapped(const analysis *r, interval a) {
    return is_within(a, r->type) ? a : r->type;
}

static const ir_tensor *operand(const analysis *r, int index) {
    return r->node->inputs.at[index];
}

static interval as_unsigned(interval a, tosart_type type) {
    wide modulus = (wide)1 << type_bits(type);
    return a.min >= 0 ? a : a.max < 0 ? sum(a, exactly(modulus)) : (interval){0, modulus - 1};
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
    if (b.min > 0)
        return (interval){least(a.min / b.min, a.min / b.max), most(a.max / b.min, a.max / b.max)};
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
    for (int64_t i = (int64_t)entries.min; i < entries.max + interpolates; i++) {
        int64_t next = ir_int_at(table, i + 1);
        require(r, exactly(next - ir_int_at(table, i)), signed_bits(16));
        result = hull(result, exactly(next));
    }
    return product(result, exactly(1 << fraction_bits));
}

static interval of_rescale(analysis *r) {
    const ir_attrs *attrs = &r->node->attrs;
    tosart_type from = operand(r, 0)->type, to = operand(r, 4)->type;
    interval values = attrs->input_unsigned ? difference(as_unsigned(r->in[0], from), as_unsigned(r->in[3], from))
                                            : difference(r->in[0], r->in[3]);
    interval zero_point = attrs->output_unsigned ? as_unsigned(r->in[4], to) : r->in[4], result = {0};
    for (int64_t channel = 0, channels = ir_count(operand(r, 1)); channel < channels; channel++) {
        int shift = (int)ir_int_at(operand(r, 2), channel);
        interval scaled = attrs->scale32 ? require(r, values, signed_bits(shift)) : values;
        scaled = shifted_right(product(scaled, exactly(ir_int_at(operand(r, 1), channel))), shift, true);
        if (attrs->rounding_mode != TOSART_ROUND_SINGLE)
            scaled = sum(scaled, (interval){-1, 1});
        scaled = require(r, sum(require(r, scaled, signed_bits(32)), zero_point), signed_bits(32));
        result = channel ? hull(result, scaled) : scaled;
    }
    return wrapped(r, clamped(result, attrs->output_unsigned ? as_unsigned(r->type, to) : r->type));
}

/* Padding adds products of 0, so every count of terms from none to all can occur. */
static interval of_contraction(const analysis *r) {
    const ir_node *node = r->node;
    const ir_tensor *left = operand(r, 0), *output = node->outputs.at[0];
    int zero_points = node->inputs.count - 2;
    bool has_bias = zero_points == 3;
    int64_t terms = has_bias ? ir_count(operand(r, 1)) / output->dims[output->rank - 1] : left->dims[left->rank - 1];
    interval term = product(difference(r->in[0], r->in[zero_points]), difference(r->in[1], r->in[zero_points + 1]));
    return wrapped(r, sum(product(term, (interval){0, terms}), has_bias ? r->in[2] : exactly(0)));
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
    r->holds &= scatters ? indices == 1 : node->op == TOSART_OP_GATHER || ir_is_constant(operand(r, index + 1));
    return scatters ? hull(r->in[0], r->in[2]) : r->in[0];
}

static interval of_concat(const analysis *r) {
    if (r->node->inputs.count > RANGE_INPUTS)
        return r->type;
    interval result = r->in[0];
    for (int i = 1; i < r->node->inputs.count; i++)
        result = hull(result, r->in[i]);
    return result;
}

static interval of_resize(const analysis *r) {
    if (r->node->attrs.resize_mode == TOSART_RESIZE_NEAREST)
        return r->in[0];
    return wrapped(r, product(r->in[0], exactly((wide)ir_int_at(operand(r, 1), 0) * ir_int_at(operand(r, 1), 2))));
}

static bool is_indexing(tosart_op op) {
    return op == TOSART_OP_GATHER || op == TOSART_OP_SCATTER || op == TOSART_OP_ROW_GATHER ||
           op == TOSART_OP_ROW_GATHER_BLOCK_SCALED;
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
    case TOSART_OP_ARGMAX:
    case TOSART_OP_ARGMIN:
        return (interval){0, operand(r, 0)->dims[attrs->axis] - 1};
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
        return a;
    default:
        break;
    }
    ir_family family = ir_op(r->node->op)->family;
    return family == FAMILY_CONTRACTION ? of_contraction(r) : family == FAMILY_LAYOUT ? a : r->type;
}

bool range_has_requirements(const ir_node *node) {
    /* A strict run checks the parameters that arrive with it. */
    if (!ir_has_constant_parameters(node) || node->op == TOSART_OP_POW || is_indexing(node->op))
        return true;
    if (!node->inputs.count || type_is_float(node->inputs.at[0]->type))
        return false;
    tosart_type type = node->inputs.at[0]->type;
    switch (node->op) {
    case TOSART_OP_MUL:
        return ir_int_at(node->inputs.at[2], 0) != 0;
    case TOSART_OP_TABLE:
        return type == TOSART_INT16;
    case TOSART_OP_NEGATE:
        return type_bits(type) >= 32;
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
    case TOSART_OP_ABS:
    case TOSART_OP_INTDIV:
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
    case TOSART_OP_RESCALE:
    case TOSART_OP_REDUCE_SUM:
    case TOSART_OP_AVG_POOL2D:
    case TOSART_OP_AVG_POOL2D_ADAPTIVE:
        return true;
    default:
        return false;
    }
}

static bool power_is_defined(value_range base, value_range exponent) {
    return base.known && exponent.known && isfinite(base.high) && isfinite(exponent.low) && isfinite(exponent.high) &&
           (base.low > 0 || (base.low == 0 && exponent.low > 0));
}

bool range_proves(const ir_node *node, const value_range *inputs, value_range *output) {
    *output = range_of_type(node->outputs.at[0]);
    if (!ir_has_constant_parameters(node))
        return false;
    if (node->op == TOSART_OP_POW)
        return power_is_defined(inputs[0], inputs[1]);
    analysis r = {.node = node, .type = {output->min, output->max}, .holds = true};
    for (int i = 0; i < node->inputs.count && i < RANGE_INPUTS; i++)
        r.in[i] = (interval){inputs[i].min, inputs[i].max};
    bool gives_index = node->op == TOSART_OP_ARGMAX || node->op == TOSART_OP_ARGMIN;
    interval result = r.type;
    if (is_indexing(node->op))
        result = of_indexing(&r);
    else if (output->known && (gives_index || !type_is_float(operand(&r, 0)->type)))
        result = of_integers(&r);
    if (output->known)
        *output = (value_range){.min = (int64_t)result.min, .max = (int64_t)result.max, .known = true};
    return r.holds;
}
