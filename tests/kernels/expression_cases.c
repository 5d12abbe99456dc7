/* Elementwise operators and reductions: each alone, and in random chains that fuse into expressions. */
#include <math.h>

#include "base/numbers.h"
#include "ir/type_rows.h"
#include "kernels/cases.h"

#define ONE_OF(g, type, ...) \
    ((const type[]){__VA_ARGS__})[graph_pick(g, 0, COUNT_OF(((const type[]){__VA_ARGS__})) - 1)]

/* Often one that broadcasts: along random axes, along rows, down columns, or everywhere. */
static test_shape operand_shape(test_graph *g, test_shape shape) {
    int form = graph_pick(g, 0, 7);
    for (int axis = 0; axis < shape.rank; axis++) {
        bool last = axis == shape.rank - 1;
        if (form == 0 ? graph_pick(g, 0, 1) : form == 1 ? last : form == 2 ? !last : form == 3)
            shape.dims[axis] = 1;
    }
    return shape;
}

static ir_tensor *second_operand(test_graph *g, tosart_type type, test_shape shape, double low, double high) {
    return (graph_pick(g, 0, 1) ? graph_constant : graph_input)(g, type, operand_shape(g, shape), low, high);
}

static double random_magnitude(test_graph *g, tosart_type type) {
    return type_is_float(type) ? 2 : ldexp(1, graph_pick(g, 0, 1) ? 31 : graph_pick(g, 1, 31));
}

/* Puts zeros, infinities, NaNs and the ends of an integer's range among the latest input's elements. */
static void add_extremes(test_graph *g) {
    const ir_tensor *input = g->graph->main->inputs.at[g->inputs.count - 1];
    void *data = g->inputs.at[g->inputs.count - 1];
    tosart_type type = input->type;
    for (int left = graph_pick(g, 0, 6); left; left--) {
        int place = graph_pick(g, 0, (int)ir_count(input) - 1);
        if (type_is_float(type))
            store_float(type, data, place, ONE_OF(g, double, 0, -0.0, 0.5, -1.5, 1, INFINITY, -INFINITY, NAN));
        else
            store_int(type, data, place, ONE_OF(g, int64_t, 0, type_min(type), type_max(type)));
    }
}

/* Of any form: unsigned, with a 16-bit multiplier, by a power of two, by zero, or with an extreme shift. */
static ir_tensor *any_rescale(test_graph *g, ir_tensor *input, tosart_type type) {
    bool scale32 = graph_pick(g, 0, 3), per_channel = !graph_pick(g, 0, 3);
    int side = type_bits(input->type) <= 16 && type_bits(type) <= 16 ? graph_pick(g, 0, 5) : -1;
    int bits = scale32 ? 31 : 15, spare = type_bits(input->type) - type_bits(type);
    int shift = graph_pick(g, 0, 3) ? bits + spare + graph_pick(g, -4, 6) : graph_pick(g, 2, 61);
    /* A value outside what the shift allows has an unpredictable result. */
    shift = (int)clamp64(shift, type_bits(input->type) + (input->type != TOSART_INT32), 61);
    double power = ldexp(1, graph_pick(g, 0, bits - 1));
    int form = graph_pick(g, 0, 9);
    test_shape shape = SHAPE(per_channel ? input->dims[input->rank - 1] : 1);
    ir_tensor *multipliers = graph_constant(g, scale32 ? TOSART_INT32 : TOSART_INT16, shape, form < 2 ? power : 0,
                                            form < 2    ? power
                                            : form == 2 ? 1
                                                        : ldexp(1, bits));
    ir_tensor *shifts = graph_constant(g, TOSART_INT8, shape, shift, shift + 1), *zero_points[2];
    for (int i = 0; i < 2; i++) {
        tosart_type own = i ? type : input->type;
        zero_points[i] = side == i && own == TOSART_INT16 ? graph_scalar(g, own, ONE_OF(g, int, 0, INT16_MIN))
                                                          : graph_zero_point(g, own);
    }
    ir_node *node = OP(g, RESCALE, type, shape_of(input), input, multipliers, shifts, zero_points[0], zero_points[1]);
    node->attrs.scale32 = scale32;
    node->attrs.per_channel = per_channel;
    node->attrs.input_unsigned = side == 0;
    node->attrs.output_unsigned = side == 1;
    node->attrs.rounding_mode = scale32 && graph_pick(g, 0, 1) ? TOSART_ROUND_DOUBLE : TOSART_ROUND_SINGLE;
    return RESULT(node);
}

static ir_tensor *any_reduction(test_graph *g, tosart_op op, ir_tensor *input, int axis) {
    bool searches = op == TOSART_OP_ARGMAX;
    test_shape shape = {0};
    for (int i = 0; i < input->rank; i++)
        if (i != axis || !searches)
            shape.dims[shape.rank++] = i == axis ? 1 : input->dims[i];
    ir_node *node = graph_op(g, op, searches ? TOSART_INT32 : input->type, shape, 1, &input);
    node->attrs.axis = axis;
    node->attrs.nan_mode = ONE_OF(g, tosart_nan_mode, TOSART_NAN_PROPAGATE, TOSART_NAN_IGNORE);
    return RESULT(node);
}

/* Applies an elementwise operator to `x`, and to `y` if it takes two. */
static ir_tensor *any_elementwise(test_graph *g, tosart_op op, tosart_type type, ir_tensor *x, ir_tensor *y) {
    test_shape shape = shape_of(x);
    ir_tensor *inputs[3] = {x, y};
    switch (op) {
    case TOSART_OP_RESCALE:
        return any_rescale(g, x, type);
    case TOSART_OP_CLAMP:
        return graph_clamp(g, x, graph_pick(g, -2, 0), graph_pick(g, 1, 100));
    case TOSART_OP_TABLE:
        inputs[1] = graph_constant(g, x->type, SHAPE(x->type == TOSART_INT8 ? 256 : 513), -16000, 16000);
        break;
    case TOSART_OP_NEGATE:
        inputs[1] = graph_zero_point(g, type);
        inputs[2] = graph_zero_point(g, type);
        break;
    case TOSART_OP_MUL:
        inputs[2] = graph_scalar(g, TOSART_INT8, x->type == TOSART_INT32 ? ONE_OF(g, int, 0, 0, 31, 32, 40, 63) : 0);
        break;
    case TOSART_OP_SELECT:
        inputs[2] = x;
        inputs[0] = second_operand(g, TOSART_BOOL, shape, 0, 1);
        break;
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        inputs[1] = second_operand(g, type, shape, 0, type_bits(type) - 1);
        break;
    default:
        break;
    }
    for (int i = 1; i < ir_op(op)->inputs && !ir_is_parameter(op, i); i++)
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = max64(shape.dims[axis], inputs[i]->dims[axis]);
    ir_node *node = graph_op(g, op, type, shape, ir_op(op)->inputs, inputs);
    node->attrs.nan_mode = ONE_OF(g, tosart_nan_mode, TOSART_NAN_PROPAGATE, TOSART_NAN_IGNORE);
    node->attrs.round = op == TOSART_OP_ARITHMETIC_RIGHT_SHIFT && graph_pick(g, 0, 1);
    return RESULT(node);
}

typedef struct typed_op {
    tosart_op op;
    tosart_type input, output;
} typed_op;

/* An operator of the family, with types that TOSA 1.0 allows it, other than int48. */
static typed_op any_typed_op(test_graph *g, ir_family family) {
    for (;;) {
        tosart_op op = graph_pick(g, 0, 3) ? (tosart_op)graph_pick(g, 1, TOSART_OP_RESCALE)
                                           : ONE_OF(g, tosart_op, TOSART_OP_CAST, TOSART_OP_RESCALE, TOSART_OP_MUL);
        const ir_signature *signature = ir_signature_of(op, 1);
        const ir_type_row *row = &signature->rows[graph_pick(g, 0, signature->row_count - 1)];
        if (ir_op(op)->family != family || row->edition != EDITION_1_0)
            continue;
        tosart_type types[2] = {0};
        for (int i = 0; i < 2; i++)
            while (row->types[i] && (!(row->types[i] >> types[i] & 1) || types[i] == TOSART_INT48))
                types[i] = (tosart_type)graph_pick(g, 0, TOSART_MXINT8);
        char output = signature->outputs[0];
        return (typed_op){op, types[0], output == 'B' ? TOSART_BOOL : types[output - '0']};
    }
}

static void elementwise(test_graph *g, bool large) {
    typed_op chosen = any_typed_op(g, FAMILY_ELEMENTWISE);
    test_shape shape = case_shape(g, large);
    ir_tensor *x = case_input(g, chosen.input, shape);
    add_extremes(g);
    double largest = random_magnitude(g, chosen.input);
    if (chosen.op == TOSART_OP_POW)
        x = graph_input(g, chosen.input, shape, 0, 4);
    if (chosen.op == TOSART_OP_CAST && type_is_float(chosen.input) && !type_is_float(chosen.output))
        x = graph_input(g, chosen.input, shape, -40000, ONE_OF(g, double, 300, 6e4));
    ir_tensor *y = second_operand(g, chosen.input, shape, -largest, largest);
    graph_output(g, any_elementwise(g, chosen.op, chosen.output, x, y));
}

static void reduction(test_graph *g, bool large) {
    typed_op chosen = any_typed_op(g, FAMILY_REDUCTION);
    test_shape shape = case_shape(g, large);
    ir_tensor *x = case_input(g, chosen.input, shape);
    if (chosen.op == TOSART_OP_REDUCE_PRODUCT)
        x = graph_input(g, chosen.input, shape, 0.9, 1.1);
    if (chosen.input != TOSART_INT32)
        add_extremes(g);
    x = any_reduction(g, chosen.op, x, graph_pick(g, 0, shape.rank - 1));
    (x->rank && x->type != TOSART_BOOL ? case_output : graph_output)(g, x);
}

typedef struct value_pool {
    ir_tensor *at[48];
    int count;
} value_pool;

/* Mostly a recent one. NULL if none is found. */
static ir_tensor *pick_value(test_graph *g, const value_pool *pool, tosart_type type) {
    for (int i = graph_pick(g, 0, 2) ? pool->count - 1 : graph_pick(g, 0, pool->count - 1); i >= 0; i--)
        if (pool->at[i]->type == type)
            return pool->at[i];
    return NULL;
}

/* Whether a last-place difference in an operand could become a large one in the result. */
static bool is_ill_conditioned(typed_op chosen) {
    return chosen.output != chosen.input || type_bits(chosen.input) < 32 ||
           !(chosen.op == TOSART_OP_ADD || chosen.op == TOSART_OP_MUL || chosen.op == TOSART_OP_TANH ||
             chosen.op == TOSART_OP_SIGMOID || chosen.op == TOSART_OP_CLAMP || chosen.op == TOSART_OP_MAXIMUM ||
             chosen.op == TOSART_OP_SELECT || chosen.op == TOSART_OP_ABS || chosen.op == TOSART_OP_REDUCE_MAX);
}

static void fused_chain(test_graph *g, bool large) {
    tosart_type type = ONE_OF(g, tosart_type, TOSART_INT8, TOSART_INT8, TOSART_INT16, TOSART_FP32);
    test_shape shape = case_shape(g, large);
    value_pool pool = {{case_input(g, type, shape), case_input(g, type, shape)}, 2};
    for (int length = graph_pick(g, 4, COUNT_OF(pool.at)); pool.count < length;) {
        bool reduces = !graph_pick(g, 0, 9);
        typed_op chosen = any_typed_op(g, reduces ? FAMILY_REDUCTION : FAMILY_ELEMENTWISE);
        ir_tensor *x = pick_value(g, &pool, chosen.input), *y = pick_value(g, &pool, chosen.input);
        if (!x || chosen.op == TOSART_OP_ARGMAX ||
            (type == TOSART_FP32 ? is_ill_conditioned(chosen) : type_is_float(chosen.output)))
            continue;
        double largest = random_magnitude(g, chosen.input);
        if (!y || y == x || !graph_pick(g, 0, 3))
            y = second_operand(g, chosen.input, shape, type == TOSART_FP32 ? 0 : -largest, largest);
        pool.at[pool.count++] = reduces ? any_reduction(g, chosen.op, x, shape.rank - 1)
                                        : any_elementwise(g, chosen.op, chosen.output, x, y);
    }
    graph_output(g, pool.at[pool.count - 1]);
    for (int i = 2; i < pool.count - 1; i++)
        if (!graph_pick(g, 0, 7))
            graph_output(g, pool.at[i]);
}

/* As exporters spell a quantized ADD or SUB. Wrong rounding shows on few pairs of bytes, so it often takes them all. */
static void quantized_sum(test_graph *g, bool large) {
    bool all_pairs = !large && !graph_pick(g, 0, 9);
    test_shape shape = all_pairs ? SHAPE(256, 256) : case_shape(g, large);
    ir_tensor *sides[2];
    for (int side = 0; side < 2; side++) {
        test_shape own = all_pairs ? SHAPE(256, side && graph_pick(g, 0, 1) ? 1 : 256) : operand_shape(g, shape);
        sides[side] = graph_input(g, TOSART_INT8, side || all_pairs ? own : shape, INT8_MIN, INT8_MAX);
        for (int i = 0; all_pairs && i < ir_count(sides[side]); i++)
            ((int8_t *)g->inputs.at[side])[i] = (int8_t)(side ? i / own.dims[1] : i);
        sides[side] = graph_rescale(g, sides[side], TOSART_INT32, ldexp(1, graph_pick(g, 16, 20)), false);
        if (graph_pick(g, 0, 1))
            sides[side] = graph_rescale(g, sides[side], TOSART_INT32, 0.5, false);
    }
    int first = graph_pick(g, 0, 1);
    tosart_op op = ONE_OF(g, tosart_op, TOSART_OP_ADD, TOSART_OP_SUB);
    ir_tensor *sum = any_elementwise(g, op, TOSART_INT32, sides[first], sides[1 - first]);
    ir_tensor *result = graph_rescale(g, sum, TOSART_INT8, ldexp(1, -graph_pick(g, 15, 22)), false);
    graph_output(g, graph_pick(g, 0, 1) ? result : graph_clamp(g, result, -20, 100));
}

/* Quantized operators with a constant for each channel, as in batch normalisation. Every channel meets every byte. */
static void quantized_lines(test_graph *g, bool large) {
    enum { BYTES = 256 };
    int channels = large ? 384 : graph_pick(g, 2, 70);
    bool channels_last = large || graph_pick(g, 0, 2);
    test_shape shape = channels_last ? SHAPE(BYTES, channels) : SHAPE(channels, BYTES);
    test_shape each_channel = channels_last ? SHAPE(1, channels) : SHAPE(channels, 1);
    ir_tensor *x = graph_input(g, TOSART_INT8, shape, INT8_MIN, INT8_MAX);
    for (int i = 0; i < ir_count(x); i++)
        ((int8_t *)g->inputs.at[0])[i] = (int8_t)(channels_last ? i / channels : i);
    for (int left = graph_pick(g, 1, 3); left; left--) {
        tosart_op op = ONE_OF(g, tosart_op, TOSART_OP_ADD, TOSART_OP_SUB, TOSART_OP_MUL);
        int operand_bits = graph_pick(g, 1, op == TOSART_OP_MUL ? 4 : 20);
        double largest = ldexp(1, op == TOSART_OP_MUL ? 7 : 7 + operand_bits);
        ir_tensor *sides[] = {
            graph_rescale(g, x, TOSART_INT32, ldexp(1, operand_bits), false),
            graph_constant(g, TOSART_INT32, graph_pick(g, 0, 3) ? each_channel : SHAPE(1, 1), -largest, largest)};
        int first = graph_pick(g, 0, 1);
        ir_tensor *wide = any_elementwise(g, op, TOSART_INT32, sides[first], sides[1 - first]);
        int spare_bits = op == TOSART_OP_MUL ? 7 + operand_bits : operand_bits;
        x = graph_rescale(g, wide, TOSART_INT8, ldexp(1, graph_pick(g, -1, 1) - spare_bits), false);
    }
    graph_output(g, graph_pick(g, 0, 1) ? x : graph_clamp(g, x, -20, 100));
}

/* PReLU, and now and then a near miss. */
static void leaky(test_graph *g, bool large) {
    test_shape shape = case_shape(g, large);
    ir_tensor *x = case_input(g, TOSART_FP32, shape), *slope = second_operand(g, TOSART_FP32, shape, -1, 1);
    ir_tensor *scaled = graph_pick(g, 0, 1) ? any_elementwise(g, TOSART_OP_MUL, TOSART_FP32, x, slope)
                                            : any_elementwise(g, TOSART_OP_MUL, TOSART_FP32, slope, x);
    test_shape ones = {shape.rank, {1, 1, 1, 1}};
    double threshold = !graph_pick(g, 0, 3);
    ir_tensor *bound = graph_constant(g, TOSART_FP32, ones, threshold, threshold);
    ir_tensor *condition = any_elementwise(g, TOSART_OP_GREATER_EQUAL, TOSART_BOOL, x, bound);
    bool flips = !graph_pick(g, 0, 3);
    graph_output(g, RESULT(OP(g, SELECT, TOSART_FP32, shape, condition, flips ? scaled : x, flips ? x : scaled)));
}

static ir_tensor *cast(test_graph *g, ir_tensor *x, tosart_type type) {
    return RESULT(OP(g, CAST, type, shape_of(x), x));
}

static ir_tensor *with_constant(test_graph *g, tosart_op op, tosart_type type, ir_tensor *x, double value) {
    return any_elementwise(g, op, type, x,
                           graph_constant(g, x->type, (test_shape){x->rank, {1, 1, 1, 1}}, value, value));
}

/* Rounding to even as ExecuTorch spells it, and now and then a near miss. Half of the values are ties or whole. */
static void rounding(test_graph *g, bool large) {
    test_shape shape = case_shape(g, large);
    double halves[4] = {0.5, 0.5, 0.5, 0.5};
    if (!large && graph_pick(g, 0, 1))
        halves[graph_pick(g, 0, 3)] = 0.25;
    ir_tensor *quarters = cast(g, graph_input(g, TOSART_INT32, shape, -40, 40), TOSART_FP32);
    ir_tensor *x = with_constant(g, TOSART_OP_MUL, TOSART_FP32, quarters, 0.25);
    ir_tensor *down = RESULT(OP(g, FLOOR, TOSART_FP32, shape, x)), *up = RESULT(OP(g, CEIL, TOSART_FP32, shape, x));
    ir_tensor *fraction = RESULT(OP(g, SUB, TOSART_FP32, shape, x, down));
    ir_tensor *halved = with_constant(g, TOSART_OP_MUL, TOSART_FP32, down, halves[0]);
    ir_tensor *parity =
        RESULT(OP(g, SUB, TOSART_FP32, shape, halved, RESULT(OP(g, FLOOR, TOSART_FP32, shape, halved))));
    ir_tensor *odd = with_constant(g, TOSART_OP_EQUAL, TOSART_BOOL, parity, halves[1]);
    ir_tensor *tie = with_constant(g, TOSART_OP_EQUAL, TOSART_BOOL, fraction, halves[2]);
    ir_tensor *over = with_constant(g, TOSART_OP_GREATER, TOSART_BOOL, fraction, halves[3]);
    ir_tensor *odd_tie = RESULT(OP(g, LOGICAL_AND, TOSART_BOOL, shape, tie, odd));
    ir_tensor *goes_up = RESULT(OP(g, LOGICAL_OR, TOSART_BOOL, shape, over, odd_tie));
    graph_output(g, RESULT(OP(g, SELECT, TOSART_FP32, shape, goes_up, up, down)));
}

/* Each narrow float is loaded, rounded in the middle of an expression, and stored. */
static void narrow_floats(test_graph *g, bool large) {
    tosart_type type = ONE_OF(g, tosart_type, TOSART_FP16, TOSART_BF16, TOSART_FP8E4M3, TOSART_FP8E5M2);
    test_shape shape = case_shape(g, large);
    ir_tensor *x = cast(g, case_input(g, type, shape), TOSART_FP32);
    for (int round = 0; round < 2; round++) {
        ir_tensor *sum = any_elementwise(g, TOSART_OP_ADD, TOSART_FP32, x, case_input(g, TOSART_FP32, shape));
        ir_tensor *narrow = cast(g, sum, type);
        if (round == 0)
            x = cast(g, narrow, TOSART_FP32);
        else
            graph_output(g, narrow);
    }
    graph_output(g, cast(g, graph_input(g, TOSART_INT32, shape, -6e4, 6e4), TOSART_FP16));
}

/* Instructions for values that are the same along a row, and for reductions of rows, which random chains seldom meet.
 */
static void row_forms(test_graph *g, bool large) {
    int rows = large ? 256 : graph_pick(g, 8, 20), length = large ? 384 : graph_pick(g, 128, 300);
    test_shape shape = SHAPE(rows, length), column = SHAPE(rows, 1);
    ir_tensor *floats = case_input(g, TOSART_FP32, shape), *bytes = case_input(g, TOSART_INT8, shape);
    ir_tensor *condition = case_input(g, TOSART_BOOL, column), *each_row = case_input(g, TOSART_FP32, column);
    ir_tensor *result;
    int form = graph_pick(g, 0, 5);
    if (form == 0) {
        result = RESULT(OP(g, SELECT, TOSART_FP32, shape, condition, each_row, floats));
    } else if (form == 1) {
        result = RESULT(OP(g, SELECT, TOSART_FP32, shape, condition, floats, each_row));
    } else if (form == 2) {
        result = any_elementwise(g, TOSART_OP_MUL, TOSART_FP32, floats, floats);
        if (graph_pick(g, 0, 1))
            result = any_reduction(g, TOSART_OP_REDUCE_SUM, result, 1);
    } else if (form == 3) {
        ir_tensor *one = graph_scalar(g, TOSART_INT32, 1 << 30), *shift = graph_scalar(g, TOSART_INT8, 30);
        ir_tensor *zero_point = graph_zero_point(g, TOSART_INT8), *zero = graph_scalar(g, TOSART_INT32, 0);
        ir_node *offset = OP(g, RESCALE, TOSART_INT32, shape, bytes, one, shift, zero_point, zero);
        offset->attrs.scale32 = true;
        offset->attrs.rounding_mode = TOSART_ROUND_SINGLE;
        result = any_reduction(g, TOSART_OP_REDUCE_SUM, RESULT(offset), 1);
    } else if (form == 4) {
        bool is_high = graph_pick(g, 0, 1);
        int operand = is_high ? 16 : UINT16_MAX;
        ir_tensor *operands[] = {graph_input(g, TOSART_INT32, shape, INT32_MIN, INT32_MAX),
                                 graph_constant(g, TOSART_INT32, SHAPE(1, 1), operand, operand)};
        tosart_op op = is_high ? TOSART_OP_ARITHMETIC_RIGHT_SHIFT : TOSART_OP_BITWISE_AND;
        result = any_reduction(g, TOSART_OP_REDUCE_SUM, RESULT(graph_op(g, op, TOSART_INT32, shape, 2, operands)), 1);
    } else {
        ir_tensor *a = graph_rescale(g, bytes, TOSART_INT32, 0x1p18, false);
        ir_tensor *b = graph_rescale(g, any_reduction(g, TOSART_OP_REDUCE_MAX, bytes, 1), TOSART_INT32, 0x1p18, false);
        result = graph_rescale(g, any_elementwise(g, TOSART_OP_ADD, TOSART_INT32, a, b), TOSART_INT8, 0x1p-19, false);
    }
    graph_output(g, result);
}

/* The values keep each REQUIRE, but their ranges do not show it, so every check is made and none may fail. */
static void checked(test_graph *g, bool large) {
    tosart_op op = ONE_OF(g, tosart_op, TOSART_OP_ADD, TOSART_OP_SUB, TOSART_OP_ABS, TOSART_OP_INTDIV, TOSART_OP_MUL,
                          TOSART_OP_LOGICAL_LEFT_SHIFT, TOSART_OP_RESCALE, TOSART_OP_CAST, TOSART_OP_REDUCE_SUM);
    test_shape shape = case_shape(g, large);
    ir_tensor *x = graph_input(g, TOSART_INT32, shape, -1000, 1000), *y = graph_input(g, TOSART_INT32, shape, 1, 9);
    if (op == TOSART_OP_RESCALE)
        graph_output(g, graph_rescale(g, x, TOSART_INT32, 1000, graph_pick(g, 0, 1)));
    else if (op == TOSART_OP_CAST)
        graph_output(g, cast(g, case_input(g, TOSART_FP32, shape), TOSART_INT32));
    else if (op == TOSART_OP_REDUCE_SUM)
        graph_output(g, any_reduction(g, op, x, shape.rank - 1));
    else if (op == TOSART_OP_MUL)
        graph_output(g, RESULT(OP(g, MUL, TOSART_INT32, shape, x, y, graph_scalar(g, TOSART_INT8, 2))));
    else
        graph_output(g, RESULT(graph_op(g, op, TOSART_INT32, shape, ir_op(op)->inputs, (ir_tensor *[]){x, y})));
}

const kernel_case expression_cases[] = {
    {"elementwise", elementwise},
    {"reduction", reduction},
    {"fused", fused_chain},
    {"quantized_sum", quantized_sum},
    {"leaky", leaky},
    {"rounding", rounding},
    {"narrow_floats", narrow_floats},
    {"row_forms", row_forms},
    {"checked", checked},
    {"quantized_lines", quantized_lines},
    {0},
};
