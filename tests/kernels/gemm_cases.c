#include <math.h>

#include "backends/cpu/tuning.h"
#include "base/elements.h"
#include "base/numbers.h"
#include "kernels/cases.h"

typedef struct product_types {
    tosart_type input, weights, sum;
} product_types;

static product_types pick_types(test_graph *g, bool matmul) {
    switch (graph_pick(g, 0, 10)) {
    case 10:
        return (product_types){TOSART_BF16, TOSART_BF16, matmul ? TOSART_FP32 : TOSART_BF16};
    case 0:
        return (product_types){TOSART_FP16, TOSART_FP16, TOSART_FP16};
    case 1:
        return (product_types){TOSART_INT8, matmul ? TOSART_INT8 : TOSART_INT4, TOSART_INT32};
    case 2:
    case 3:
        return (product_types){TOSART_INT16, matmul ? TOSART_INT16 : TOSART_INT8, TOSART_INT48};
    case 4:
    case 5:
    case 6:
        return (product_types){TOSART_INT8, TOSART_INT8, TOSART_INT32};
    default:
        return (product_types){TOSART_FP32, TOSART_FP32, TOSART_FP32};
    }
}

static int pick_size(test_graph *g, int most) {
    int form = graph_pick(g, 0, 5);
    return form == 0   ? graph_pick(g, 1, 4)
           : form == 1 ? 8 * graph_pick(g, 1, 4)
                       : graph_pick(g, 1, form == 2 ? most : 40);
}

static double largest_of(tosart_type type) {
    return type_is_float(type) ? 1 : (double)type_max(type) + 1;
}

/* Of a typical sum. */
static double magnitude_of(product_types types, int64_t length) {
    return largest_of(types.input) * largest_of(types.weights) * sqrt((double)length) / 2;
}

/* Now and then from a tensor whose last axis is its second, as NCHW is. */
static ir_tensor *any_layout(test_graph *g, tosart_type type, test_shape shape) {
    if (graph_pick(g, 0, 3))
        return case_input(g, type, shape);
    int32_t perms[5] = {0};
    test_shape stored = shape;
    for (int axis = 1; axis < shape.rank; axis++) {
        perms[axis] = axis + 1 < shape.rank ? axis + 1 : 1;
        stored.dims[perms[axis]] = shape.dims[axis];
    }
    return graph_transpose(g, case_input(g, type, stored), ir_copy_ints(g->graph, shape.rank, perms));
}

static ir_tensor *any_operand(test_graph *g, const ir_tensor *like) {
    test_shape shape = shape_of(like);
    int form = graph_pick(g, 0, 3);
    for (int axis = 0; axis < shape.rank && form < 3; axis++)
        if (form == 0 || (form == 1) == (axis < shape.rank - 1))
            shape.dims[axis] = 1;
    return form ? case_input(g, like->type, shape) : graph_constant(g, like->type, shape, -2, 2);
}

static ir_tensor *filled(test_graph *g, const ir_tensor *like, double value) {
    return graph_constant(g, like->type, (test_shape){like->rank, {1, 1, 1, 1, 1}}, value, value);
}

static ir_tensor *either_order(test_graph *g, tosart_op op, ir_tensor *x, ir_tensor *other) {
    bool swap = graph_pick(g, 0, 1);
    ir_tensor *operands[] = {swap ? other : x, swap ? x : other, graph_scalar(g, TOSART_INT8, 0)};
    return RESULT(graph_op(g, op, x->type, shape_of(x), op == TOSART_OP_MUL ? 3 : 2, operands));
}

/* The activations that fp32 kernels apply in registers, and near misses that they must leave alone. */
static ir_tensor *add_activations(test_graph *g, ir_tensor *x) {
    for (int stages = x->type == TOSART_FP32 ? graph_pick(g, -3, 4) : 0; stages > 0; stages--) {
        int form = graph_pick(g, 0, 4);
        if (form < 2) {
            x = either_order(g, form ? TOSART_OP_ADD : TOSART_OP_MUL, x, any_operand(g, x));
        } else if (form == 2) {
            x = graph_clamp(g, x, -1, 4);
        } else if (form == 3) {
            ir_tensor *gate = graph_clamp(g, either_order(g, TOSART_OP_ADD, x, filled(g, x, 3)), 0, 6);
            gate = graph_pick(g, 0, 1) ? gate : either_order(g, TOSART_OP_MUL, gate, filled(g, x, 1. / 6));
            x = either_order(g, TOSART_OP_MUL, x, gate);
        } else {
            ir_tensor *scaled = either_order(g, TOSART_OP_MUL, x, any_operand(g, x));
            ir_tensor *test = RESULT(OP(g, GREATER_EQUAL, TOSART_BOOL, shape_of(x), x, filled(g, x, 0)));
            ir_tensor *choices[] = {x, scaled, x}, **chosen = choices + !graph_pick(g, 0, 3);
            x = RESULT(OP(g, SELECT, x->type, shape_of(x), test, chosen[0], chosen[1]));
        }
    }
    return x;
}

typedef struct convolution {
    tosart_op op;
    product_types types;
    int batch, channels, columns, axis_count;
    case_axis axes[3];
} convolution;

static void add_convolution(test_graph *g, convolution c) {
    test_shape input_shape = {c.axis_count + 2, {c.batch}}, output_shape = input_shape;
    test_shape weight_shape = {input_shape.rank, {c.columns}};
    int32_t pad[6], stride[3], dilation[3];
    int64_t length = c.channels;
    for (int a = 0; a < c.axis_count; a++) {
        input_shape.dims[a + 1] = c.axes[a].input;
        output_shape.dims[a + 1] = c.axes[a].output;
        length *= weight_shape.dims[a + 1] = c.axes[a].kernel;
        pad[2 * a] = c.axes[a].before;
        pad[2 * a + 1] = c.axes[a].after;
        stride[a] = c.axes[a].stride;
        dilation[a] = c.axes[a].dilation;
    }
    input_shape.dims[c.axis_count + 1] = weight_shape.dims[c.axis_count + 1] = c.channels;
    output_shape.dims[c.axis_count + 1] = c.columns;
    double magnitude = magnitude_of(c.types, length);
    ir_tensor *operands[5];
    /* Trained weights are small, and some kernels serve only such. */
    double shrinking = c.types.weights == TOSART_INT8 && graph_pick(g, 0, 1) ? graph_pick(g, 2, 6) : 1;
    operands[0] = any_layout(g, c.types.input, input_shape);
    operands[1] = case_weights(g, c.types.weights, weight_shape, largest_of(c.types.weights) / shrinking);
    magnitude /= shrinking;
    bool huge_bias = c.types.sum == TOSART_INT48 && !graph_pick(g, 0, 3);
    magnitude = huge_bias ? 1e10 : magnitude;
    operands[2] = case_weights(g, c.types.sum, SHAPE(graph_pick(g, 0, 5) ? c.columns : 1), magnitude);
    operands[3] = graph_zero_point(g, c.types.input);
    operands[4] = graph_pick(g, 0, 3) ? graph_scalar(g, c.types.weights, 0) : graph_zero_point(g, c.types.weights);
    ir_node *node = graph_op(g, c.op, c.types.sum, output_shape, 5, operands);
    node->attrs.pad = ir_copy_ints(g->graph, 2 * c.axis_count, pad);
    node->attrs.stride = ir_copy_ints(g->graph, c.axis_count, stride);
    if (c.op != TOSART_OP_TRANSPOSE_CONV2D)
        node->attrs.dilation = ir_copy_ints(g->graph, c.axis_count, dilation);
    node->attrs.acc_type = type_is_float(c.types.sum) ? TOSART_FP32 : c.types.sum;
    node->attrs.local_bound = !graph_pick(g, 0, 5);
    case_output(g, add_activations(g, case_finish(g, RESULT(node), magnitude)));
    if (c.types.sum == TOSART_INT48 && !graph_pick(g, 0, 3))
        graph_output(g, graph_rescale(g, RESULT(node), TOSART_INT32, 1e6 / magnitude, graph_pick(g, 0, 1)));
}

static convolution begin_convolution(test_graph *g, tosart_op op, int most_channels, bool large) {
    convolution c = {.op = op, .types = pick_types(g, false), .axis_count = op == TOSART_OP_CONV3D ? 3 : 2};
    c.batch = large || graph_pick(g, 0, 2) ? 1 : graph_pick(g, 2, 3);
    c.channels = large ? 128 : pick_size(g, most_channels);
    c.columns = large ? 128 : pick_size(g, 150);
    return c;
}

static void conv2d(test_graph *g, bool large) {
    const case_axis typical = {55, 28, 3, 2, 1, 1, 1};
    convolution c = begin_convolution(g, TOSART_OP_CONV2D, 70, large);
    bool thin = c.channels * c.columns < 100;
    c.axes[0] = large ? typical : case_window(g, thin ? 24 : 5, 4, 3, 3);
    c.axes[1] = large ? typical : case_window(g, thin ? 40 : 9, 7, 3, 3);
    add_convolution(g, c);
}

static void pointwise(test_graph *g, bool large) {
    convolution c = begin_convolution(g, TOSART_OP_CONV2D, 700, large);
    int most = graph_pick(g, 0, 3) ? 14 : 1;
    for (int a = 0; a < 2; a++)
        c.axes[a] = large ? (case_axis){28, 28, 1, 1, 1, 0, 0} : case_window(g, most, 1, 2, 1);
    add_convolution(g, c);
}

/* Whole slices of int4 weights, for as few rows as are decoded in registers and for more. */
static void nibbles(test_graph *g, bool large) {
    convolution c = {TOSART_OP_CONV2D, {TOSART_INT8, TOSART_INT4, TOSART_INT32}, .batch = 1, .axis_count = 2};
    c.channels = large ? 512 : 4 * graph_pick(g, 1, 4) * graph_pick(g, 1, 40);
    c.columns = large ? 512 : pick_size(g, 150);
    c.axes[0] = large ? (case_axis){1, 1, 1, 1, 1, 0, 0} : case_window(g, 1, 2, 1, 1);
    c.axes[1] = large ? c.axes[0] : case_window(g, graph_pick(g, 0, 1) ? 2 : 30, 3, 2, 2);
    add_convolution(g, c);
}

static void winograd(test_graph *g, bool large) {
    convolution c = {TOSART_OP_CONV2D, pick_types(g, false), .axis_count = 2};
    c.batch = large || graph_pick(g, 0, 3) ? 1 : 2;
    c.channels = large ? 128 : graph_pick(g, 16, 70);
    c.columns = large ? 128 : pick_size(g, 140);
    int most = (int)sqrt(6e5 / c.batch / c.channels / (c.columns + 8));
    bool one_row = !large && !graph_pick(g, 0, 3), dilated = !large && !graph_pick(g, 0, 2);
    for (int a = 0; a < 2; a++)
        for (case_axis *axis = &c.axes[a]; axis->input < 1;) {
            int kernel = one_row && a == 0 ? 1 : 3, dilation = dilated ? graph_pick(g, 1, 4) : 1;
            int output = large ? 28 : graph_pick(g, most / 2, most), span = (kernel - 1) * dilation;
            int before = graph_pick(g, 0, span), after = graph_pick(g, 0, span);
            *axis = (case_axis){output + span - before - after, output, kernel, 1, dilation, before, after};
        }
    add_convolution(g, c);
}

/* Now and then large enough for a real matrix unit to take it in fp32. Its model takes smaller ones. */
static void deep_floats(test_graph *g, bool large) {
    const bool is_deep = large || !graph_pick(g, 0, 11);
    convolution c = {TOSART_OP_CONV2D, {TOSART_FP32, TOSART_FP32, TOSART_FP32}, .batch = 1, .axis_count = 2};
    c.channels = is_deep ? graph_pick(g, 250, 256) : graph_pick(g, 25, 40);
    c.columns = is_deep ? graph_pick(g, 155, 160) : graph_pick(g, 12, 40);
    c.axes[0] = (case_axis){1, 1, 1, 1, 1, 0, 0};
    c.axes[1] = is_deep ? (case_axis){127, 127, 1, 1, 1, 0, 0} : case_window(g, 80, 2, 2, 2);
    add_convolution(g, c);
}

static void conv3d(test_graph *g, bool large) {
    convolution c = begin_convolution(g, TOSART_OP_CONV3D, 20, large);
    for (int a = 0; a < 3; a++)
        c.axes[a] = large ? (case_axis){8, 8, 3, 1, 1, 1, 1} : case_window(g, 4, 3, 2, 2);
    add_convolution(g, c);
}

/* Its padding adds outputs, and where it is negative takes them away. */
static void transposed(test_graph *g, bool large) {
    convolution c = begin_convolution(g, TOSART_OP_TRANSPOSE_CONV2D, 40, large);
    bool tiles = !large && !graph_pick(g, 0, 3);
    for (int a = 0; a < 2; a++)
        for (case_axis *axis = &c.axes[a]; axis->output < 1;) {
            axis->input = large ? 14 : graph_pick(g, 1, 5);
            axis->kernel = large ? 4 : graph_pick(g, 1, 4);
            axis->stride = tiles ? axis->kernel : large ? 2 : graph_pick(g, 1, 3);
            axis->before = tiles ? 0 : graph_pick(g, 1 - axis->kernel, 2);
            axis->after = tiles ? 0 : graph_pick(g, 1 - axis->kernel, 2);
            axis->output = (axis->input - 1) * axis->stride + axis->before + axis->after + axis->kernel;
        }
    add_convolution(g, c);
}

static void matmul(test_graph *g, bool large) {
    product_types types = pick_types(g, true);
    int batch = graph_pick(g, 1, 3), rows = large ? 128 : pick_size(g, 200);
    int length = large ? 64 : pick_size(g, 600), columns = large ? 128 : pick_size(g, 200);
    test_shape shape = SHAPE(batch, length, columns);
    ir_tensor *a = any_layout(g, types.input, SHAPE(batch, rows, length));
    ir_tensor *b = graph_pick(g, 0, 2) ? any_layout(g, types.weights, shape)
                                       : case_weights(g, types.weights, shape, largest_of(types.weights));
    ir_tensor *a_zero_point = graph_zero_point(g, types.input), *b_zero_point = graph_zero_point(g, types.weights);
    ir_node *node = OP(g, MATMUL, types.sum, SHAPE(batch, rows, columns), a, b, a_zero_point, b_zero_point);
    case_output(g, add_activations(g, case_finish(g, RESULT(node), magnitude_of(types, length))));
}

enum { SHORT_SLICE = 16 };

/* Either equal weights with equal inputs, whose eight products come close to 2^15 on either side, or one pair of the
 * largest weights with inputs that come close to saturating it, or to leaving int8. */
static void fill_to_the_edge(test_graph *g, int centre, int8_t *inputs, int rows, int8_t *weights, int columns,
                             int length) {
    const bool is_pair = graph_pick(g, 0, 1);
    const int weight = graph_pick(g, 33, 85), pair = graph_pick(g, 0, SHORT_SLICE / 2 - 1);
    for (int c = 0; c < columns; c++) {
        int sign = graph_pick(g, 0, 1) ? 1 : -1;
        for (int k = 0; k < SHORT_SLICE; k++)
            weights[c * length + k] = (int8_t)(!is_pair ? sign * weight : k / 2 != pair ? 0 : sign > 0 ? 127 : -128);
    }
    for (int r = 0; r < rows; r++) {
        int sign = graph_pick(g, 0, 1) ? 1 : -1, beyond = graph_pick(g, 0, 9) ? graph_pick(g, -3, 0) : 1;
        int first = graph_pick(g, 0, 9) ? graph_pick(g, 2, 126) : graph_pick(g, 126, 130);
        for (int k = 0; k < SHORT_SLICE; k++) {
            int in_pair = k % 2 ? 128 + beyond - first : first;
            int value = !is_pair ? INT16_MAX / 8 / weight + beyond : k / 2 == pair ? in_pair : 0;
            inputs[r * length + k] = (int8_t)clamp64(centre + sign * value, INT8_MIN, INT8_MAX);
        }
    }
}

/* Whatever the proof of short sums lets through wrongly shows in the 32-bit results. */
static void short_sums(test_graph *g, bool large) {
    int rows = large ? 196 : graph_pick(g, 5, 70), columns = large ? 256 : graph_pick(g, 30, 140);
    int length = SHORT_SLICE * (large ? 16 : graph_pick(g, 1, 6));
    ir_tensor *input = graph_input(g, TOSART_INT8, SHAPE(1, 1, rows, length), -20, 20);
    ir_tensor *weights = graph_constant(g, TOSART_INT8, SHAPE(columns, 1, 1, length), -60, 60);
    ir_tensor *zero_point = large ? graph_scalar(g, TOSART_INT8, 0) : graph_zero_point(g, TOSART_INT8);
    int centre =
        (int)clamp64(*(const int8_t *)zero_point->data, -SHORT_SUMS_FARTHEST_CENTRE, SHORT_SUMS_FARTHEST_CENTRE);
    for (int k = 0; k < length && !large; k += SHORT_SLICE)
        fill_to_the_edge(g, centre, (int8_t *)g->inputs.at[0] + k, rows, (int8_t *)weights->data + k, columns, length);
    ir_tensor *bias = graph_constant(g, TOSART_INT32, SHAPE(columns), -1e6, 1e6),
              *none = graph_scalar(g, TOSART_INT8, 0);
    ir_node *node = OP(g, CONV2D, TOSART_INT32, SHAPE(1, 1, rows, columns), input, weights, bias, zero_point, none);
    node->attrs.pad = INTS(g, 0, 0, 0, 0);
    node->attrs.stride = node->attrs.dilation = INTS(g, 1, 1);
    node->attrs.acc_type = TOSART_INT32;
    graph_output(g, RESULT(node));
}

const kernel_case gemm_cases[] = {{"conv2d", conv2d},           {"pointwise", pointwise},
                                  {"nibbles", nibbles},         {"conv3d", conv3d},
                                  {"transposed", transposed},   {"matmul", matmul},
                                  {"winograd", winograd},       {"short_sums", short_sums},
                                  {"deep_floats", deep_floats}, {0}};
