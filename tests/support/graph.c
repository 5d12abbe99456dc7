#include "support/graph.h"

#include <math.h>

test_graph graph_begin(random_source *random) {
    ir_graph graph;
    ir_init(&graph, NULL);
    tosart_model *model = NEW(&graph.memory, tosart_model);
    *model = (tosart_model){.references = 1, .graph = graph};
    model->graph.main = ir_add_block(&model->graph, "main", "main");
    return (test_graph){.model = model, .graph = &model->graph, .block = model->graph.main, .random = random};
}

test_shape shape_of(const ir_tensor *tensor) {
    test_shape shape = {.rank = tensor->rank};
    for (int axis = 0; axis < tensor->rank; axis++)
        shape.dims[axis] = tensor->dims[axis];
    return shape;
}

int graph_pick(test_graph *g, int low, int high) {
    return (int)random_between(g->random, low, high);
}

static ir_tensor *add_tensor(test_graph *g, tosart_type type, test_shape shape) {
    const char *name = arena_printf(&g->graph->memory, "t%d", g->graph->tensors.count);
    return ir_add_tensor(g->graph, g->block, name, type, shape.rank, shape.dims);
}

static void *random_elements(test_graph *g, const ir_tensor *tensor, double low, double high) {
    tosart_type type = tensor->type;
    void *data = arena_alloc(&g->graph->memory, 1, (size_t)ir_bytes(tensor));
    for (int64_t i = 0, count = ir_count(tensor); i < count; i++) {
        if (type_is_float(type))
            store_float(type, data, i, random_real(g->random, low, high));
        else
            store_int(type, data, i,
                      random_between(g->random, (int64_t)fmax(low, (double)type_min(type)),
                                     (int64_t)fmin(high, (double)type_max(type))));
    }
    return data;
}

ir_tensor *graph_input(test_graph *g, tosart_type type, test_shape shape, double low, double high) {
    ir_tensor *tensor = add_tensor(g, type, shape);
    void *data = random_elements(g, tensor, low, high);
    PUSH(&g->graph->memory, g->graph->main->inputs, tensor);
    PUSH(&g->graph->memory, g->inputs, data);
    return tensor;
}

ir_tensor *graph_constant(test_graph *g, tosart_type type, test_shape shape, double low, double high) {
    ir_tensor *tensor = add_tensor(g, type, shape);
    tensor->data = random_elements(g, tensor, low, high);
    ir_add_node(g->graph, g->block, TOSART_OP_CONST, 0, NULL, tensor);
    return tensor;
}

ir_tensor *graph_scalar(test_graph *g, tosart_type type, double value) {
    return graph_constant(g, type, SHAPE(1), value, value);
}

ir_tensor *graph_shape(test_graph *g, test_shape values) {
    ir_tensor *tensor = add_tensor(g, TOSART_SHAPE, SHAPE(values.rank));
    tensor->data = arena_copy(&g->graph->memory, values.dims, sizeof values.dims);
    ir_add_node(g->graph, g->block, TOSART_OP_CONST_SHAPE, 0, NULL, tensor);
    return tensor;
}

ir_tensor *graph_zero_point(test_graph *g, tosart_type type) {
    static const int common[] = {INT8_MIN, 0, INT8_MAX};
    int choice = graph_pick(g, 0, 5);
    return graph_scalar(g, type,
                        type != TOSART_INT8 ? 0
                        : choice < 3        ? common[choice]
                                            : graph_pick(g, INT8_MIN, INT8_MAX));
}

ir_node *graph_op(test_graph *g, tosart_op op, tosart_type type, test_shape shape, int input_count,
                  ir_tensor *const *inputs) {
    ir_node *node = ir_add_node(g->graph, g->block, op, input_count, inputs, add_tensor(g, type, shape));
    node->attrs.nan_mode = TOSART_NAN_PROPAGATE;
    return node;
}

ir_tensor *graph_rescale(test_graph *g, ir_tensor *input, tosart_type type, double scale, bool per_channel) {
    bool scale32 = input->type != TOSART_INT48;
    int bits = scale32 ? 31 : 15;
    double shift = fmin(fmax(bits - ceil(log2(scale)), 2), 61);
    test_shape shape = SHAPE(per_channel ? input->dims[input->rank - 1] : 1);
    ir_tensor *multipliers =
        graph_constant(g, scale32 ? TOSART_INT32 : TOSART_INT16, shape, ldexp(1, bits - 1), ldexp(1, bits) - 1);
    ir_tensor *shifts = graph_constant(g, TOSART_INT8, shape, shift, shift + per_channel);
    ir_tensor *input_zero_point = graph_zero_point(g, input->type), *output_zero_point = graph_zero_point(g, type);
    ir_node *node =
        OP(g, RESCALE, type, shape_of(input), input, multipliers, shifts, input_zero_point, output_zero_point);
    node->attrs.scale32 = scale32;
    node->attrs.per_channel = per_channel;
    node->attrs.rounding_mode = scale32 && graph_pick(g, 0, 1) ? TOSART_ROUND_DOUBLE : TOSART_ROUND_SINGLE;
    return RESULT(node);
}

ir_tensor *graph_clamp(test_graph *g, ir_tensor *input, double low, double high) {
    ir_node *node = OP(g, CLAMP, input->type, shape_of(input), input);
    node->attrs.min = type_is_float(input->type) ? (ir_scalar){.f = low} : (ir_scalar){.i = (int64_t)low};
    node->attrs.max = type_is_float(input->type) ? (ir_scalar){.f = high} : (ir_scalar){.i = (int64_t)high};
    return RESULT(node);
}

ir_tensor *graph_reshape(test_graph *g, ir_tensor *input, test_shape shape) {
    return RESULT(OP(g, RESHAPE, input->type, shape, input, graph_shape(g, shape)));
}

ir_tensor *graph_transpose(test_graph *g, ir_tensor *input, ir_ints perms) {
    test_shape shape = {.rank = input->rank};
    for (int axis = 0; axis < input->rank; axis++)
        shape.dims[axis] = input->dims[perms.at[axis]];
    ir_node *node = OP(g, TRANSPOSE, input->type, shape, input);
    node->attrs.perms = perms;
    return RESULT(node);
}

void graph_output(test_graph *g, ir_tensor *tensor) {
    PUSH(&g->graph->memory, g->block->outputs, tensor);
}
