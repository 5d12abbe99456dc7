/* Moves made of elementwise operators and reductions. */
#include <math.h>

#include "base/numbers.h"
#include "random_graphs/generator.h"

#define PICK_ALLOWED(gen, ops, type) pick_allowed(gen, ops, COUNT_OF(ops), type)

static tosart_op pick_allowed(generator *gen, const tosart_op *ops, int count, tosart_type type) {
    for (int tries = 0; tries < 4 * count; tries++) {
        tosart_op op = ops[pick(gen, 0, count - 1)];
        if (allows(op, type))
            return op;
    }
    return TOSART_OP_UNKNOWN;
}

static test_shape broadcast_shape(const ir_tensor *a, const ir_tensor *b) {
    test_shape shape = shape_of(a);
    for (int axis = 0; axis < a->rank; axis++)
        shape.dims[axis] = max64(a->dims[axis], b->dims[axis]);
    return shape;
}

static ir_tensor *scalar_like(generator *gen, const ir_tensor *x, double value) {
    return graph_constant(gen->g, x->type, factorize(gen, 1, x->rank), value, value);
}

static int pick_product_shift(generator *gen, const ir_tensor *a, const ir_tensor *b) {
    if (a->type != TOSART_INT32 || one_in(gen, 4))
        return 0;
    int needed = (int)ceil(log2(largest(gen, a) * largest(gen, b))) - 30;
    return one_in(gen, 10) ? pick(gen, 1, 63) : (int)max64(needed, 0) + pick(gen, 0, 12);
}

ir_tensor *add_binary(generator *gen, tosart_op op, ir_tensor *a, ir_tensor *b) {
    bool compares = op == TOSART_OP_EQUAL || op == TOSART_OP_GREATER || op == TOSART_OP_GREATER_EQUAL;
    bool multiplies = op == TOSART_OP_MUL;
    tosart_type type = compares ? TOSART_BOOL : multiplies && !type_is_float(a->type) ? TOSART_INT32 : a->type;
    ir_tensor *inputs[] = {a, b, multiplies ? graph_scalar(gen->g, TOSART_INT8, pick_product_shift(gen, a, b)) : NULL};
    ir_node *node = graph_op(gen->g, op, type, broadcast_shape(a, b), 2 + multiplies, inputs);
    node->attrs.nan_mode = pick_nan_mode(gen);
    node->attrs.round = op == TOSART_OP_ARITHMETIC_RIGHT_SHIFT && one_in(gen, 2);
    return RESULT(node);
}

ir_tensor *add_clamp(generator *gen, ir_tensor *x) {
    double size = largest(gen, x), low = one_in(gen, 2) ? 0 : -size * pick(gen, 1, 8) / 8;
    double high = one_in(gen, 3) ? INFINITY : size * pick(gen, 1, 8) / 8;
    if (type_is_float(x->type)) {
        float stored[2];
        tosart_from_doubles(x->type, (double[]){low, high}, 2, stored);
        low = load_float(x->type, stored, 0);
        high = load_float(x->type, stored, 1);
    } else {
        high = fmin(high, (double)type_max(x->type));
    }
    ir_tensor *result = graph_clamp(gen->g, x, low, high);
    result->producer->attrs.nan_mode = pick_nan_mode(gen);
    return result;
}

ir_tensor *add_condition(generator *gen, ir_tensor *x) {
    static const tosart_op comparisons[] = {TOSART_OP_EQUAL, TOSART_OP_GREATER, TOSART_OP_GREATER_EQUAL};
    if (x->type == TOSART_BOOL)
        return x;
    if (!allows(TOSART_OP_GREATER, x->type))
        x = RESULT(OP(gen->g, CAST, type_is_float(x->type) ? TOSART_FP32 : TOSART_INT32, shape_of(x), x));
    ir_tensor *other = companion(gen, x);
    return add_binary(gen, PICK_FROM(gen, comparisons), x, other);
}

static ir_tensor *add_unary(generator *gen, tosart_op op, ir_tensor *x) {
    return RESULT(graph_op(gen->g, op, x->type, shape_of(x), 1, &x));
}

static ir_tensor *make_positive(generator *gen, ir_tensor *x) {
    x = one_in(gen, 2) ? add_unary(gen, TOSART_OP_ABS, x) : add_binary(gen, TOSART_OP_MUL, x, x);
    return add_binary(gen, TOSART_OP_ADD, x, scalar_like(gen, x, largest(gen, x) / 4));
}

/* A slope between int16 entries must fit int16, which a wide table may break. */
static ir_tensor *add_table(generator *gen, ir_tensor *x) {
    bool is_narrow = x->type == TOSART_INT8;
    ir_tensor *table = new_constant(gen, x->type, SHAPE(is_narrow ? 256 : 513), one_in(gen, 6) ? 17000 : 16383);
    return RESULT(OP(gen->g, TABLE, is_narrow ? TOSART_INT8 : TOSART_INT32, shape_of(x), x, table));
}

static ir_tensor *add_negate(generator *gen, ir_tensor *x) {
    ir_tensor *input_zero_point = graph_zero_point(gen->g, x->type);
    return RESULT(OP(gen->g, NEGATE, x->type, shape_of(x), x, input_zero_point, graph_zero_point(gen->g, x->type)));
}

ir_tensor *move_unary(generator *gen, ir_tensor *x) {
    static const tosart_op ops[] = {
        TOSART_OP_CLAMP,       TOSART_OP_CLAMP,      TOSART_OP_TABLE, TOSART_OP_TABLE,       TOSART_OP_NEGATE,
        TOSART_OP_ABS,         TOSART_OP_CLZ,        TOSART_OP_CEIL,  TOSART_OP_FLOOR,       TOSART_OP_EXP,
        TOSART_OP_LOG,         TOSART_OP_SIN,        TOSART_OP_COS,   TOSART_OP_ERF,         TOSART_OP_TANH,
        TOSART_OP_SIGMOID,     TOSART_OP_RECIPROCAL, TOSART_OP_RSQRT, TOSART_OP_BITWISE_NOT, TOSART_OP_IDENTITY,
        TOSART_OP_LOGICAL_NOT,
    };
    tosart_op op = PICK_ALLOWED(gen, ops, x->type);
    switch (op) {
    case TOSART_OP_UNKNOWN:
        return NULL;
    case TOSART_OP_CLAMP:
        return add_clamp(gen, x);
    case TOSART_OP_TABLE:
        return add_table(gen, x);
    case TOSART_OP_NEGATE:
        return add_negate(gen, x);
    case TOSART_OP_LOG:
    case TOSART_OP_RSQRT:
    case TOSART_OP_RECIPROCAL:
        return add_unary(gen, op, make_positive(gen, x));
    default:
        return add_unary(gen, op, x);
    }
}

static ir_tensor *shift_amounts(generator *gen, ir_tensor *x) {
    ir_tensor *amounts = companion(gen, x);
    int most = type_bits(x->type) - 1;
    if (one_in(gen, 2))
        return graph_constant(gen->g, x->type, shape_of(amounts), 0, pick(gen, 0, most));
    return add_binary(gen, TOSART_OP_BITWISE_AND, amounts, scalar_like(gen, x, one_in(gen, 8) ? most + 1 : most));
}

ir_tensor *move_binary(generator *gen, ir_tensor *x) {
    static const tosart_op ops[] = {
        TOSART_OP_ADD,
        TOSART_OP_ADD,
        TOSART_OP_SUB,
        TOSART_OP_MUL,
        TOSART_OP_MUL,
        TOSART_OP_MAXIMUM,
        TOSART_OP_MINIMUM,
        TOSART_OP_POW,
        TOSART_OP_INTDIV,
        TOSART_OP_BITWISE_AND,
        TOSART_OP_BITWISE_OR,
        TOSART_OP_BITWISE_XOR,
        TOSART_OP_LOGICAL_AND,
        TOSART_OP_LOGICAL_OR,
        TOSART_OP_LOGICAL_XOR,
        TOSART_OP_LOGICAL_LEFT_SHIFT,
        TOSART_OP_LOGICAL_RIGHT_SHIFT,
        TOSART_OP_ARITHMETIC_RIGHT_SHIFT,
    };
    tosart_op op = PICK_ALLOWED(gen, ops, x->type);
    switch (op) {
    case TOSART_OP_UNKNOWN:
        return NULL;
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
        return add_binary(gen, op, x, shift_amounts(gen, x));
    case TOSART_OP_POW:
        x = one_in(gen, 8) ? x : make_positive(gen, x);
        return add_binary(gen, op, x, scalar_like(gen, x, pick(gen, -4, 6) / 2.0));
    case TOSART_OP_INTDIV:
        return add_binary(gen, op, x, one_in(gen, 2) ? companion(gen, x) : scalar_like(gen, x, pick(gen, -9, 99)));
    default:
        break;
    }
    ir_tensor *other = one_in(gen, 10) ? x : one_in(gen, 20) ? scalar_like(gen, x, 1) : companion(gen, x);
    return one_in(gen, 3) ? add_binary(gen, op, other, x) : add_binary(gen, op, x, other);
}

ir_tensor *move_select(generator *gen, ir_tensor *x) {
    if (!allows(TOSART_OP_SELECT, x->type))
        return NULL;
    ir_tensor *condition = add_condition(gen, one_in(gen, 2) ? x : companion(gen, x)), *other = companion(gen, x);
    bool is_first = one_in(gen, 2);
    return RESULT(OP(gen->g, SELECT, x->type, shape_of(x), condition, is_first ? x : other, is_first ? other : x));
}

ir_tensor *move_cast(generator *gen, ir_tensor *x) {
    static const tosart_type types[] = {TOSART_BOOL, TOSART_INT8, TOSART_INT16,   TOSART_INT32,  TOSART_FP32,
                                        TOSART_FP16, TOSART_BF16, TOSART_FP8E4M3, TOSART_FP8E5M2};
    tosart_type type = x->type != gen->theme && one_in(gen, 2) ? gen->theme : PICK_FROM(gen, types);
    bool is_integer = !type_is_float(x->type) && !type_is_float(type);
    if (type == x->type)
        return NULL;
    return is_integer ? RESULT(OP(gen->g, CAST, type, shape_of(x), x)) : to_type(gen, x, type);
}

/* Such as PReLU, hard swish and swish, which kernels may apply in registers. */
ir_tensor *add_activation(generator *gen, ir_tensor *x) {
    if (!allows(TOSART_OP_SIGMOID, x->type))
        return x;
    ir_tensor *zero = scalar_like(gen, x, 0), *factor = one_in(gen, 2) ? companion(gen, x) : scalar_like(gen, x, 0.25);
    ir_tensor *inner;
    switch (pick(gen, 0, 4)) {
    case 0:
        inner = add_binary(gen, TOSART_OP_MUL, x, factor);
        return RESULT(
            OP(gen->g, SELECT, x->type, shape_of(x), add_binary(gen, TOSART_OP_GREATER_EQUAL, x, zero), x, inner));
    case 1:
        inner = add_binary(gen, TOSART_OP_MUL, add_binary(gen, TOSART_OP_MINIMUM, x, zero), factor);
        return add_binary(gen, TOSART_OP_ADD, add_binary(gen, TOSART_OP_MAXIMUM, x, zero), inner);
    case 2:
        inner = add_clamp(gen, add_binary(gen, TOSART_OP_ADD, x, scalar_like(gen, x, largest(gen, x) / 2)));
        return add_binary(gen, TOSART_OP_MUL, add_binary(gen, TOSART_OP_MUL, x, inner), factor);
    case 3:
        return add_binary(gen, TOSART_OP_MUL, x, add_unary(gen, TOSART_OP_SIGMOID, x));
    default:
        return add_clamp(gen,
                         add_binary(gen, TOSART_OP_ADD, add_binary(gen, TOSART_OP_MUL, x, factor), companion(gen, x)));
    }
}

static bool is_integer(const ir_tensor *x) {
    return !type_is_float(x->type) && x->type != TOSART_BOOL;
}

/* Multipliers and shifts at the ends of their ranges, unsigned sides and 16-bit multipliers. */
static ir_tensor *add_odd_rescale(generator *gen, ir_tensor *x, tosart_type type) {
    test_graph *g = gen->g;
    bool scale32 = one_in(gen, 2), per_channel = x->rank && one_in(gen, 2);
    int unsigned_side = type_bits(x->type) <= 16 && type_bits(type) <= 16 ? pick(gen, 0, 2) : 0;
    tosart_type multiplier_type = scale32 ? TOSART_INT32 : TOSART_INT16;
    double most = (double)type_max(multiplier_type);
    int fitting = (int)clamp64(llround(log2(largest(gen, x) * most / (double)type_max(type))) + 1, 2, 62);
    int least_shift = one_in(gen, 4) ? pick(gen, 2, 62) : fitting, form = pick(gen, 0, 5);
    test_shape shape = SHAPE(per_channel ? x->dims[x->rank - 1] : 1);
    ir_tensor *multipliers = graph_constant(g, multiplier_type, shape, form == 0 ? most : 0, form == 1 ? 2 : most);
    ir_tensor *shifts = graph_constant(g, TOSART_INT8, shape, least_shift, pick(gen, least_shift, 62));
    if (!per_channel)
        store_int(TOSART_INT8, (void *)shifts->data, 0, least_shift);
    ir_tensor *zero_points[2];
    for (int side = 0; side < 2; side++) {
        tosart_type own = side ? type : x->type;
        bool is_offset = own == TOSART_INT16 && unsigned_side == side + 1 && one_in(gen, 2);
        zero_points[side] = is_offset ? graph_scalar(g, own, INT16_MIN) : graph_zero_point(g, own);
    }
    ir_node *node = OP(g, RESCALE, type, shape_of(x), x, multipliers, shifts, zero_points[0], zero_points[1]);
    node->attrs = (ir_attrs){.scale32 = scale32,
                             .per_channel = per_channel,
                             .rounding_mode = scale32 && one_in(gen, 2) ? TOSART_ROUND_DOUBLE : TOSART_ROUND_SINGLE,
                             .input_unsigned = unsigned_side == 1,
                             .output_unsigned = unsigned_side == 2};
    return RESULT(node);
}

ir_tensor *move_rescale(generator *gen, ir_tensor *x) {
    static const tosart_type types[] = {TOSART_INT8, TOSART_INT8, TOSART_INT16, TOSART_INT32};
    if (!is_integer(x))
        return NULL;
    tosart_type type = PICK_FROM(gen, types);
    return one_in(gen, 2) ? add_odd_rescale(gen, x, type) : requantize(gen, x, type, one_in(gen, 3));
}

/* Narrow integers are widened for the operator, and narrowed again, as exporters do. */
static ir_tensor *add_widened(generator *gen, tosart_op op, ir_tensor *a, ir_tensor *b) {
    tosart_type type = a->type;
    if (type != TOSART_INT8 && type != TOSART_INT16)
        return add_binary(gen, op, a, b);
    double scale = op == TOSART_OP_MUL ? 0.5 : ldexp(1, pick(gen, 0, 28 - type_bits(type)));
    a = graph_rescale(gen->g, a, TOSART_INT32, scale, false);
    b = graph_rescale(gen->g, b, TOSART_INT32, scale, false);
    return requantize(gen, add_binary(gen, op, a, b), type, false);
}

ir_tensor *add_residual(generator *gen, ir_tensor *a, ir_tensor *b) {
    return add_widened(gen, TOSART_OP_ADD, a, b);
}

ir_tensor *move_quantized_binary(generator *gen, ir_tensor *x) {
    static const tosart_op ops[] = {TOSART_OP_ADD, TOSART_OP_SUB, TOSART_OP_MUL, TOSART_OP_MAXIMUM};
    if (!is_integer(x))
        return NULL;
    ir_tensor *other = x->type == TOSART_INT8 && one_in(gen, 4) ? add_table(gen, x) : companion(gen, x);
    return add_widened(gen, PICK_FROM(gen, ops), x, other);
}

static ir_tensor *add_reduction(generator *gen, ir_tensor *x, int axis) {
    static const tosart_op ops[] = {TOSART_OP_REDUCE_SUM,    TOSART_OP_REDUCE_SUM, TOSART_OP_REDUCE_MAX,
                                    TOSART_OP_REDUCE_MIN,    TOSART_OP_REDUCE_ALL, TOSART_OP_REDUCE_ANY,
                                    TOSART_OP_REDUCE_PRODUCT};
    tosart_op op = PICK_ALLOWED(gen, ops, x->type);
    test_shape shape = shape_of(x);
    shape.dims[axis] = 1;
    if (!op)
        return NULL;
    ir_node *node = graph_op(gen->g, op, x->type, shape, 1, &x);
    node->attrs.axis = axis;
    node->attrs.nan_mode = pick_nan_mode(gen);
    return RESULT(node);
}

static int pick_axis(generator *gen, const ir_tensor *x) {
    return one_in(gen, 2) ? x->rank - 1 : pick(gen, 0, x->rank - 1);
}

ir_tensor *move_reduce(generator *gen, ir_tensor *x) {
    if (!x->rank)
        return NULL;
    int axis = pick_axis(gen, x);
    if (!allows(TOSART_OP_ARGMAX, x->type) || !one_in(gen, 5))
        return add_reduction(gen, x, axis);
    test_shape shape = {0};
    for (int i = 0; i < x->rank; i++)
        if (i != axis)
            shape.dims[shape.rank++] = x->dims[i];
    ir_node *node = OP(gen->g, ARGMAX, TOSART_INT32, shape, x);
    node->attrs.axis = axis;
    node->attrs.nan_mode = pick_nan_mode(gen);
    return RESULT(node);
}

/* The form of softmax and normalisations: reduce, work on the result, and broadcast it back, once or twice. */
ir_tensor *move_normalize(generator *gen, ir_tensor *x) {
    static const tosart_op ops[] = {TOSART_OP_SUB, TOSART_OP_MUL, TOSART_OP_ADD, TOSART_OP_MINIMUM};
    if (!x->rank || !allows(TOSART_OP_REDUCE_MAX, x->type))
        return NULL;
    int axis = one_in(gen, 2) ? x->rank - 1 : pick_axis(gen, x);
    tosart_type type = x->type;
    for (int rounds = pick(gen, 1, 3); rounds > 0; rounds--) {
        ir_tensor *terms = is_integer(x) && one_in(gen, 2) ? to_type(gen, x, TOSART_INT32) : x;
        terms = one_in(gen, 3) ? move_unary(gen, terms) : terms;
        ir_tensor *row = terms ? add_reduction(gen, terms, axis) : NULL;
        if (row && one_in(gen, 4))
            row = graph_reshape(gen->g, move_reshape(gen, row), shape_of(row));
        if (row && one_in(gen, 2))
            row = (one_in(gen, 2) ? move_unary : move_binary)(gen, row);
        if (!row)
            return NULL;
        row = to_type(gen, row, type);
        x = add_widened(gen, PICK_FROM(gen, ops), x, row);
    }
    return x;
}
