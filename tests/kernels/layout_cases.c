/* Operators that only move elements. */
#include "base/numbers.h"
#include "kernels/cases.h"

static tosart_type any_size_of_type(test_graph *g) {
    static const tosart_type types[] = {TOSART_INT8, TOSART_INT16, TOSART_INT32};
    return types[graph_pick(g, 0, COUNT_OF(types) - 1)];
}

static ir_tensor *any_transpose(test_graph *g, ir_tensor *input) {
    int32_t perms[COUNT_OF(((test_shape){0}).dims)];
    for (int axis = 0; axis < input->rank; axis++) {
        int other = graph_pick(g, 0, axis);
        perms[axis] = other == axis ? axis : perms[other];
        perms[other] = axis;
    }
    return graph_transpose(g, input, ir_copy_ints(g->graph, input->rank, perms));
}

static ir_tensor *any_move(test_graph *g, ir_tensor *input) {
    test_shape shape = shape_of(input), amounts = {.rank = input->rank};
    int axis = graph_pick(g, 0, input->rank - 1);
    switch (graph_pick(g, 0, 5)) {
    case 0:
        for (int i = 0; i < input->rank; i++)
            shape.dims[i] *= amounts.dims[i] = i == axis ? graph_pick(g, 2, 3) : 1;
        return RESULT(OP(g, TILE, input->type, shape, input, graph_shape(g, amounts)));
    case 1:
        amounts.rank *= 2;
        for (int side = 0; side < amounts.rank; side++)
            shape.dims[side / 2] += amounts.dims[side] = side / 2 == axis ? graph_pick(g, 0, 20) : !graph_pick(g, 0, 3);
        return RESULT(OP(g, PAD, input->type, shape, input, graph_shape(g, amounts), graph_scalar(g, input->type, 77)));
    case 2:
        shape.dims[axis] = 1;
        shape.dims[input->rank - 1 - axis] *= input->dims[axis];
        return graph_reshape(g, input, shape);
    default:
        return any_transpose(g, input);
    }
}

static void layout(test_graph *g, bool large) {
    ir_tensor *tensor = case_input(g, any_size_of_type(g), case_shape(g, large));
    for (int moves = graph_pick(g, 1, 3); moves; moves--) {
        tensor = any_move(g, tensor);
        if (!graph_pick(g, 0, 3))
            tensor = RESULT(OP(g, BITWISE_NOT, tensor->type, shape_of(tensor), tensor));
    }
    case_output(g, tensor);
}

/* One axis of an image is split and two neighbours are joined, with any order between: now and then a shuffle. */
static void shuffle(test_graph *g, bool large) {
    test_shape parts = {.rank = 5}, image = {.rank = 4}, joined = {.rank = 4};
    for (int axis = 0; axis < parts.rank; axis++)
        parts.dims[axis] = large ? 12 : graph_pick(g, 1, graph_pick(g, 0, 3) ? 3 : 20);
    const int split = graph_pick(g, 0, 3), join = graph_pick(g, 0, 3);
    int32_t perms[5], others[3], next = graph_pick(g, 0, 2), step = graph_pick(g, 1, 2);
    for (int axis = 0; axis < 3; axis++)
        others[axis] = axis < split ? axis : axis + 2;
    for (int axis = 0; axis < 5; axis++)
        perms[axis] = axis == join ? split + 1 : axis == join + 1 ? split : others[(next += step) % 3];
    for (int axis = 0; axis < 4; axis++)
        image.dims[axis] = parts.dims[axis + (axis > split)] * (axis == split ? parts.dims[axis + 1] : 1);
    ir_tensor *x = graph_reshape(g, case_input(g, any_size_of_type(g), image), parts);
    x = graph_pick(g, 0, 3) ? graph_transpose(g, x, ir_copy_ints(g->graph, 5, perms)) : any_transpose(g, x);
    const int merged = graph_pick(g, 0, 5) ? join : graph_pick(g, 0, 3);
    for (int axis = 0; axis < 4; axis++)
        joined.dims[axis] = x->dims[axis + (axis > merged)] * (axis == merged ? x->dims[axis + 1] : 1);
    case_output(g, graph_reshape(g, x, joined));
}

/* CONCATs of ever more of the same square tensors, and now and then of fewer, or along the other axis. */
static void growing(test_graph *g, bool large) {
    enum { PARTS = 5 };
    const int side = large ? 256 : graph_pick(g, 1, 24), usual_axis = graph_pick(g, 0, 1);
    ir_tensor *parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] =
            RESULT(OP(g, BITWISE_NOT, TOSART_INT16, SHAPE(side, side), case_input(g, TOSART_INT16, SHAPE(side, side))));
    for (int round = 1; round <= PARTS; round++) {
        int count = graph_pick(g, 0, 3) ? round : graph_pick(g, 1, PARTS);
        int axis = graph_pick(g, 0, 3) ? usual_axis : 1 - usual_axis;
        if (!graph_pick(g, 0, 3))
            parts[graph_pick(g, 0, PARTS - 1)] = parts[graph_pick(g, 0, PARTS - 1)];
        test_shape shape = SHAPE(side, side);
        shape.dims[axis] *= count;
        ir_node *concat = graph_op(g, TOSART_OP_CONCAT, TOSART_INT16, shape, count, parts);
        concat->attrs.axis = axis;
        ir_tensor *whole = RESULT(concat);
        graph_output(g, graph_pick(g, 0, 1) ? whole : RESULT(OP(g, BITWISE_NOT, TOSART_INT16, shape, whole)));
    }
}

static void indexed(test_graph *g, bool large) {
    tosart_type type = any_size_of_type(g);
    int batch = graph_pick(g, 1, 3), rows = graph_pick(g, 1, large ? 1000 : 40), picks = graph_pick(g, 1, rows);
    int channels = graph_pick(g, 0, 1) ? graph_pick(g, 1, 2) : graph_pick(g, 1, 70);
    ir_tensor *table = case_weights(g, type, SHAPE(batch, rows, channels), 1e6);
    ir_tensor *indices = graph_input(g, TOSART_INT32, SHAPE(batch, picks), 0, rows - 1);
    if (graph_pick(g, 0, 1)) {
        case_output(g, RESULT(OP(g, GATHER, type, SHAPE(batch, picks, channels), table, indices)));
        return;
    }
    /* SCATTER may not repeat an index. */
    int32_t *places = g->inputs.at[g->inputs.count - 1];
    for (int i = 0; i < batch * picks; i++)
        places[i] = (i / picks + rows - i % picks) % rows;
    ir_tensor *updates = case_input(g, type, SHAPE(batch, picks, channels));
    case_output(g, RESULT(OP(g, SCATTER, type, shape_of(table), table, indices, updates)));
}

const kernel_case layout_cases[] = {
    {"layout", layout}, {"shuffle", shuffle}, {"growing", growing}, {"indexed", indexed}, {0}};
