/* Chains of windows, which run in bands when the cache is small. */
#include "kernels/cases.h"

/* Pads the end so that the stride divides exactly. */
static case_axis window_over(test_graph *g, int input) {
    static const int kernels[] = {1, 1, 3, 3, 3, 2, 5};
    case_axis axis = {.input = input, .kernel = kernels[graph_pick(g, 0, 6)], .stride = 1, .dilation = 1};
    if (axis.kernel > 1 && !graph_pick(g, 0, 2))
        axis.stride = 2;
    axis.before = graph_pick(g, 0, axis.kernel - 1);
    axis.after = axis.kernel - 1 - axis.before;
    axis.output = (input + axis.stride - 1) / axis.stride;
    int unused = (input - 1) % axis.stride;
    *(axis.after ? &axis.after : &axis.before) -= unused;
    return axis;
}

static ir_tensor *add_link(test_graph *g, ir_tensor *input) {
    case_axis y = window_over(g, (int)input->dims[1]), x = window_over(g, (int)input->dims[2]);
    tosart_type type = input->type, sum_type = type == TOSART_FP32 ? type : TOSART_INT32;
    int form = graph_pick(g, 0, 4);
    int64_t channels = input->dims[3], made = form < 2 ? graph_pick(g, 1, 24) : channels;
    test_shape shape = SHAPE(input->dims[0], y.output, x.output, made);
    ir_node *node;
    if (form == 4) {
        node = OP(g, MAX_POOL2D, type, shape, input);
        node->attrs.kernel = INTS(g, y.kernel, x.kernel);
    } else {
        double largest = type == TOSART_FP32 ? 0.3 : 128;
        test_shape filter = form < 2 ? SHAPE(made, y.kernel, x.kernel, channels) : SHAPE(y.kernel, x.kernel, made, 1);
        ir_tensor *weights = graph_constant(g, type, filter, -largest, largest);
        ir_tensor *bias = graph_constant(g, sum_type, SHAPE(made), -largest, largest);
        ir_tensor *operands[] = {input, weights, bias, graph_zero_point(g, type), graph_scalar(g, type, 0)};
        node = graph_op(g, form < 2 ? TOSART_OP_CONV2D : TOSART_OP_DEPTHWISE_CONV2D, sum_type, shape, 5, operands);
        node->attrs.dilation = INTS(g, 1, 1);
        node->attrs.acc_type = sum_type;
    }
    node->attrs.pad = INTS(g, y.before, y.after, x.before, x.after);
    node->attrs.stride = INTS(g, y.stride, x.stride);
    return RESULT(node)->type == type ? RESULT(node) : graph_rescale(g, RESULT(node), type, 2e-3, true);
}

static void chain(test_graph *g, bool large) {
    tosart_type type = graph_pick(g, 0, 1) ? TOSART_INT8 : TOSART_FP32;
    int batch = graph_pick(g, 1, 2), height = graph_pick(g, 20, 50), width = large ? 100 : graph_pick(g, 4, 16);
    ir_tensor *tensor = case_input(g, type, SHAPE(batch, height, width, graph_pick(g, 1, 16)));
    for (int links = graph_pick(g, 2, 4); links; links--)
        tensor = add_link(g, tensor);
    case_output(g, tensor);
}

const kernel_case chain_cases[] = {{"chain", chain}, {0}};
