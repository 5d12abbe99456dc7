#include "kernels/cases.h"
#include "support/groups.h"

static tosart_type pick_type(test_graph *g) {
    static const tosart_type types[] = {TOSART_INT8, TOSART_INT8, TOSART_INT16, TOSART_FP32, TOSART_FP32, TOSART_FP16};
    return types[graph_pick(g, 0, 5)];
}

static int pick_channels(test_graph *g, bool large) {
    return large ? 192 : graph_pick(g, 0, 2) ? graph_pick(g, 1, 40) : graph_pick(g, 41, 150);
}

static void set_window(test_graph *g, ir_node *node, case_axis y, case_axis x) {
    node->attrs.pad = INTS(g, y.before, y.after, x.before, x.after);
    node->attrs.stride = INTS(g, y.stride, x.stride);
}

static void depthwise(test_graph *g, bool large) {
    const case_axis typical = {28, 28, 3, 1, 1, 1, 1};
    case_axis y = large ? typical : case_window(g, graph_pick(g, 0, 3) ? 5 : 20, 5, 3, 3);
    case_axis x = large ? typical : case_window(g, graph_pick(g, 0, 3) ? 12 : 70, 7, 3, 3);
    if (!large && graph_pick(g, 0, 1)) {
        do
            y = case_window(g, 20, 3, 2, 1);
        while (y.kernel != 3);
        do
            x = case_window(g, 20, 3, 2, 2);
        while (x.kernel != 3);
    }
    tosart_type type = pick_type(g);
    bool floats = type_is_float(type);
    tosart_type weight_type = floats ? type : TOSART_INT8, sum_type = floats                ? type
                                                                      : type == TOSART_INT8 ? TOSART_INT32
                                                                                            : TOSART_INT48;
    int batch = graph_pick(g, 1, 2), channels = pick_channels(g, large),
        multiplier = large || graph_pick(g, 0, 7) ? 1 : 2;
    ir_tensor *input = case_input(g, type, SHAPE(batch, y.input, x.input, channels));
    ir_tensor *weights =
        case_weights(g, weight_type, SHAPE(y.kernel, x.kernel, channels, multiplier), floats ? 1 : 128);
    double magnitude = floats ? 1 : type == TOSART_INT8 ? 3e4 : graph_pick(g, 0, 3) ? 5e6 : 1e10;
    channels *= multiplier;
    ir_tensor *bias = case_weights(g, sum_type, SHAPE(graph_pick(g, 0, 5) ? channels : 1), magnitude);
    ir_tensor *input_zero_point = graph_zero_point(g, type);
    ir_tensor *weight_zero_point =
        graph_pick(g, 0, 3) ? graph_scalar(g, weight_type, 0) : graph_zero_point(g, weight_type);
    ir_node *node = OP(g, DEPTHWISE_CONV2D, sum_type, SHAPE(batch, y.output, x.output, channels), input, weights, bias,
                       input_zero_point, weight_zero_point);
    set_window(g, node, y, x);
    node->attrs.dilation = INTS(g, y.dilation, x.dilation);
    node->attrs.acc_type = floats ? TOSART_FP32 : sum_type;
    case_output(g, case_finish(g, RESULT(node), magnitude));
}

static void grouped(test_graph *g, bool large) {
    const case_axis typical = {28, 28, 3, 1, 1, 1, 1};
    case_axis y = large ? typical : case_window(g, 9, 5, 2, 2);
    case_axis x = large ? typical : case_window(g, 30, graph_pick(g, 0, 1) ? 3 : 5, 2, graph_pick(g, 1, 2));
    static const struct {
        tosart_type input, weights, sum;
        double magnitude; /* of a typical sum */
    } forms[] = {{TOSART_FP32, TOSART_FP32, TOSART_FP32, 1},
                 {TOSART_INT8, TOSART_INT8, TOSART_INT32, 5e4},
                 {TOSART_INT16, TOSART_INT8, TOSART_INT48, 1e7}};
    int form = graph_pick(g, 0, 2);
    tosart_type type = forms[form].input, weight_type = forms[form].weights, sum_type = forms[form].sum;
    bool floats = type == TOSART_FP32;
    int width = 1 << graph_pick(g, large ? 2 : 0, 4), batch = graph_pick(g, 1, 2);
    int count = large ? 256 / width : graph_pick(g, 2, graph_pick(g, 0, 5) ? 9 : 40);
    ir_tensor *image = case_input(g, type, SHAPE(batch, y.input, x.input, width * count + !graph_pick(g, 0, 5)));
    ir_tensor *first = graph_first_group(g, image, width);
    double largest = floats ? 1 : 128, magnitude = forms[form].magnitude;
    ir_tensor *weights = graph_constant(g, weight_type, SHAPE(width, y.kernel, x.kernel, width), -largest, largest);
    ir_tensor *bias = graph_constant(g, sum_type, SHAPE(graph_pick(g, 0, 5) ? width : 1), -magnitude, magnitude);
    ir_tensor *input_zero_point = graph_zero_point(g, type);
    ir_tensor *weight_zero_point =
        graph_pick(g, 0, 3) ? graph_scalar(g, weight_type, 0) : graph_zero_point(g, weight_type);
    ir_node *node = OP(g, CONV2D, sum_type, SHAPE(batch, y.output, x.output, width), first, weights, bias,
                       input_zero_point, weight_zero_point);
    set_window(g, node, y, x);
    node->attrs.dilation = INTS(g, y.dilation, x.dilation);
    node->attrs.acc_type = sum_type;
    bool each_rescales = type == TOSART_INT16 || (!floats && graph_pick(g, 0, 2));
    ir_tensor *part =
        each_rescales ? graph_rescale(g, RESULT(node), type, 50 / magnitude, graph_pick(g, 0, 3)) : RESULT(node);
    ir_tensor *whole = graph_repeat_group(g, first, part, count, !large && !graph_pick(g, 0, 3));
    case_output(g, each_rescales ? whole : case_finish(g, whole, magnitude));
}

static void pool(test_graph *g, bool large) {
    const case_axis typical = {55, 28, 3, 2, 1, 1, 1};
    case_axis y = large ? typical : case_window(g, 6, 9, 3, 1), x = large ? typical : case_window(g, 20, 9, 3, 1);
    if (!large && !graph_pick(g, 0, 3)) {
        int height = graph_pick(g, 6, 50), width = graph_pick(g, 6, 50);
        y = (case_axis){height, 1, height, 1, 1, 0, 0};
        x = (case_axis){width, 1, width, 1, 1, 0, 0};
    }
    tosart_type type = pick_type(g);
    int batch = graph_pick(g, 1, 2), channels = pick_channels(g, large);
    test_shape shape = SHAPE(batch, y.output, x.output, channels);
    ir_tensor *input = case_input(g, type, SHAPE(batch, y.input, x.input, channels));
    ir_tensor *input_zero_point = graph_zero_point(g, type), *output_zero_point = graph_zero_point(g, type);
    ir_node *node = graph_pick(g, 0, 1) ? OP(g, MAX_POOL2D, type, shape, input)
                                        : OP(g, AVG_POOL2D, type, shape, input, input_zero_point, output_zero_point);
    set_window(g, node, y, x);
    node->attrs.kernel = INTS(g, y.kernel, x.kernel);
    node->attrs.acc_type = type_is_float(type) ? TOSART_FP32 : TOSART_INT32;
    node->attrs.nan_mode = graph_pick(g, 0, 1) ? TOSART_NAN_PROPAGATE : TOSART_NAN_IGNORE;
    case_output(g, RESULT(node));
}

typedef struct resize_axis {
    int input, output, numerator, denominator, offset, border;
} resize_axis;

static resize_axis pick_resize(test_graph *g, bool large) {
    resize_axis axis;
    int span;
    do {
        axis.input = large ? 16 : graph_pick(g, 1, 9);
        axis.numerator = graph_pick(g, 1, 8);
        axis.denominator = graph_pick(g, large ? 3 : 1, 4);
        axis.offset = graph_pick(g, -axis.numerator, axis.numerator);
        axis.border = graph_pick(g, -axis.numerator, axis.numerator - 1);
        span = (axis.input - 1) * axis.numerator - axis.offset + axis.border;
    } while (span < 0 || span % axis.denominator);
    axis.output = span / axis.denominator + 1;
    return axis;
}

static void resize(test_graph *g, bool large) {
    resize_axis y = pick_resize(g, large), x = pick_resize(g, large);
    tosart_type type = pick_type(g);
    bool nearest = graph_pick(g, 0, 1);
    tosart_type result = nearest || type_is_float(type) ? type : type == TOSART_INT8 ? TOSART_INT32 : TOSART_INT48;
    int batch = graph_pick(g, 1, 2), channels = pick_channels(g, large);
    ir_tensor *input = case_input(g, type, SHAPE(batch, y.input, x.input, channels));
    ir_tensor *scale = graph_shape(g, SHAPE(y.numerator, y.denominator, x.numerator, x.denominator));
    ir_tensor *offset = graph_shape(g, SHAPE(y.offset, x.offset)), *border = graph_shape(g, SHAPE(y.border, x.border));
    ir_node *node = OP(g, RESIZE, result, SHAPE(batch, y.output, x.output, channels), input, scale, offset, border);
    node->attrs.resize_mode = nearest ? TOSART_RESIZE_NEAREST : TOSART_RESIZE_BILINEAR;
    case_output(g, RESULT(node));
}

const kernel_case window_cases[] = {
    {"depthwise", depthwise}, {"grouped", grouped}, {"pool", pool}, {"resize", resize}, {0}};
