/* Weights that stay narrow, and block-scaled operators. */
#include "base/numbers.h"
#include "kernels/cases.h"

enum { BLOCK = 32 };

#define PICK_TYPE(g, ...) \
    ((tosart_type[]){__VA_ARGS__})[graph_pick(g, 0, sizeof((tosart_type[]){__VA_ARGS__}) / sizeof(tosart_type) - 1)]

/* Rows are few or many about equally often, since each has its own loops. */
static int pick_rows(test_graph *g) {
    return graph_pick(g, 0, 1) ? graph_pick(g, 1, 2) : graph_pick(g, 3, 40);
}

static ir_tensor *cast(test_graph *g, ir_tensor *input, tosart_type type) {
    return RESULT(OP(g, CAST, type, shape_of(input), input));
}

static void convolve(test_graph *g, ir_tensor *weights, tosart_type type, int rows) {
    const int64_t *w = weights->dims;
    ir_tensor *input = case_input(g, type, SHAPE(1, rows, w[2], w[3])), *zero = graph_scalar(g, type, 0);
    ir_node *node =
        OP(g, CONV2D, type, SHAPE(1, rows, 1, w[0]), input, weights, case_weights(g, type, SHAPE(w[0]), 1), zero, zero);
    node->attrs.pad = INTS(g, (int32_t)w[1] - 1, 0, 0, 0);
    node->attrs.stride = node->attrs.dilation = INTS(g, 1, 1);
    node->attrs.acc_type = TOSART_FP32;
    case_output(g, case_finish(g, RESULT(node), 4));
}

/* Codes behind a CAST, with no scale, or one for the tensor, each column, each group of a column, or each depth. */
static ir_tensor *weights_behind_cast(test_graph *g, tosart_type type, int columns, int groups, int group) {
    tosart_type code_type = type == TOSART_FP32 && !graph_pick(g, 0, 3)
                                ? PICK_TYPE(g, TOSART_FP16, TOSART_BF16)
                                : PICK_TYPE(g, TOSART_INT8, TOSART_FP8E4M3, TOSART_FP8E5M2);
    double largest = code_type == TOSART_INT8 ? 128 : graph_pick(g, 0, 1) ? 100 : 0.02;
    ir_tensor *wide = cast(g, graph_constant(g, code_type, SHAPE(columns, groups, group), -largest, largest), type);
    int form = graph_pick(g, 0, 4);
    if (form == 0)
        return wide;
    test_shape shapes[] = {SHAPE(1, 1, 1), SHAPE(columns, 1, 1), SHAPE(columns, groups, 1), SHAPE(1, 1, group)};
    ir_tensor *scales = graph_constant(g, type, shapes[form - 1], 0.001, 0.02);
    return RESULT(OP(g, MUL, type, shape_of(wide), wide, scales, graph_scalar(g, TOSART_INT8, 0)));
}

static void scaled_weights(test_graph *g, bool large) {
    tosart_type type = PICK_TYPE(g, TOSART_FP32, TOSART_FP32, TOSART_FP16, TOSART_BF16);
    int columns = large ? 1024 : graph_pick(g, 12, 90), rows = large ? 1 : pick_rows(g);
    int groups = 2 * graph_pick(g, 1, 2), group = large ? 256 : 4 * graph_pick(g, 2, 8), depth = groups * group;
    ir_tensor *weights = weights_behind_cast(g, type, columns, groups, group);
    if (graph_pick(g, 0, 1)) {
        int taps = graph_pick(g, 1, 2);
        convolve(g, graph_reshape(g, weights, SHAPE(columns, taps, 1, depth / taps)), type, rows);
        return;
    }
    weights = graph_transpose(g, graph_reshape(g, weights, SHAPE(1, columns, depth)), INTS(g, 0, 2, 1));
    ir_tensor *input = case_input(g, type, SHAPE(1, rows, depth)), *zero = graph_scalar(g, type, 0);
    case_output(g, RESULT(OP(g, MATMUL, TOSART_FP32, SHAPE(1, rows, columns), input, weights, zero, zero)));
}

static test_shape scales_shape(test_shape values) {
    values.dims[values.rank - 1] /= BLOCK;
    return values;
}

static ir_node *to_blocks(test_graph *g, ir_tensor *input, tosart_type type) {
    test_shape scales = scales_shape(shape_of(input));
    ir_node *node = OP(g, CAST_TO_BLOCK_SCALED, type, shape_of(input), input);
    const char *name = arena_printf(&g->graph->memory, "%s_scales", RESULT(node)->name);
    ir_add_output(g->graph, node, ir_add_tensor(g->graph, g->block, name, TOSART_FP8UE8M0, scales.rank, scales.dims));
    node->attrs.block_size = BLOCK;
    return node;
}

static tosart_type pick_elements(test_graph *g) {
    return PICK_TYPE(g, TOSART_FP8E4M3, TOSART_FP8E5M2, TOSART_FP6E2M3, TOSART_FP6E3M2, TOSART_FP4E2M1, TOSART_MXINT8);
}

static void block_products(test_graph *g, bool large) {
    tosart_type type = pick_elements(g);
    int columns = large ? 1024 : graph_pick(g, 12, 90), rows = large ? 1 : pick_rows(g);
    int depth = BLOCK * (large ? 32 : graph_pick(g, 1, 4)), batch = graph_pick(g, 0, 4) ? 1 : 2;
    bool convolves = type != TOSART_MXINT8 && !graph_pick(g, 0, 2);
    test_shape input_shape = convolves ? SHAPE(1, 2, rows, depth) : SHAPE(batch, rows, depth);
    test_shape shape = convolves ? SHAPE(columns, 2, 1, depth) : SHAPE(graph_pick(g, 1, batch), columns, depth);
    ir_tensor *const *input = to_blocks(g, graph_input(g, TOSART_FP32, input_shape, -3, 3), type)->outputs.at;
    double largest = graph_pick(g, 0, 2) ? 8 : 0.5;
    ir_tensor *values = graph_constant(g, type, shape, -largest, largest);
    ir_tensor *scales = graph_constant(g, TOSART_FP8UE8M0, scales_shape(shape), 0.01, 1);
    ir_node *node;
    if (convolves) {
        ir_tensor *bias = case_weights(g, TOSART_FP32, SHAPE(columns), 1), *ones = graph_shape(g, SHAPE(1, 1));
        node = OP(g, CONV2D_BLOCK_SCALED, TOSART_FP32, SHAPE(1, 1, rows, columns), input[0], input[1], values, scales,
                  bias, graph_shape(g, SHAPE(0, 0, 0, 0)), ones, ones);
    } else {
        node =
            OP(g, MATMUL_T_BLOCK_SCALED, TOSART_FP32, SHAPE(batch, rows, columns), input[0], input[1], values, scales);
    }
    node->attrs.block_size = BLOCK;
    case_output(g, RESULT(node));
}

static void block_casts(test_graph *g, bool large) {
    tosart_type floats = PICK_TYPE(g, TOSART_FP32, TOSART_BF16);
    test_shape shape = SHAPE(large ? 1024 : graph_pick(g, 1, 20), BLOCK * (int64_t)graph_pick(g, 1, 3));
    const double magnitudes[] = {0, 1e-40, 1.3e-38, 1, 7, 464, 3.5e38};
    double largest = magnitudes[graph_pick(g, 0, COUNT_OF(magnitudes) - 1)];
    ir_tensor *const *blocks =
        to_blocks(g, graph_input(g, floats, shape, -largest, largest), pick_elements(g))->outputs.at;
    ir_node *back = OP(g, CAST_FROM_BLOCK_SCALED, floats, shape, blocks[0], blocks[1]);
    back->attrs.block_size = BLOCK;
    graph_output(g, blocks[1]);
    graph_output(g, RESULT(back));
}

const kernel_case narrow_cases[] = {
    {"scaled_weights", scaled_weights}, {"block_products", block_products}, {"block_casts", block_casts}, {0}};
