/* Moves round convolutions, matrix products, pools and RESIZE. */
#include <math.h>

#include "base/numbers.h"
#include "random_graphs/generator.h"
#include "support/groups.h"

enum { PRODUCTS_PER_ELEMENT = 200 }; /* of the generator's size: the most work for one node */

typedef struct window {
    int32_t kernel[3], stride[3], dilation[3], pad[6];
    int64_t output[3];
} window;

static ir_tensor *to_kernel_type(generator *gen, ir_tensor *x) {
    bool suits = x->type != TOSART_BOOL && x->type != TOSART_INT32;
    return suits ? x : to_type(gen, x, gen->theme == TOSART_INT32 ? TOSART_INT8 : gen->theme);
}

/* The padding after the input is whatever makes the positions cover it exactly. */
static void cover(window *w, int64_t axis, int64_t size) {
    int64_t span =
        size + w->pad[2 * axis] + w->pad[2 * axis + 1] - 1 - (w->kernel[axis] - 1) * (int64_t)w->dilation[axis];
    int64_t covered = max64(round_up(span, w->stride[axis]), 0);
    w->pad[2 * axis + 1] += (int32_t)(covered - span);
    w->output[axis] = covered / w->stride[axis] + 1;
}

/* A `kernel` of 0 leaves the whole geometry to chance; otherwise it is as networks have it. */
static window pick_window(generator *gen, const ir_tensor *x, int kernel, int stride) {
    window w = {0};
    for (int64_t axis = 0; axis < x->rank - 2; axis++) {
        w.kernel[axis] = kernel ? kernel : pick(gen, 1, 4);
        w.stride[axis] = kernel ? stride : pick(gen, 1, 3);
        w.dilation[axis] = kernel || !one_in(gen, 4) ? 1 : pick(gen, 2, 3);
        for (int side = 0; side < 2; side++)
            w.pad[2 * axis + side] = kernel ? (kernel - 1 - side * (stride - 1)) / 2 : pick(gen, 0, w.kernel[axis] - 1);
        cover(&w, axis, x->dims[1 + axis]);
    }
    return w;
}

static window pick_any_window(generator *gen, const ir_tensor *x) {
    static const int kernels[] = {0, 0, 0, 1, 1, 3, 3, 3, 5};
    int kernel = PICK_FROM(gen, kernels);
    return pick_window(gen, x, kernel, 1 + one_in(gen, 4));
}

static void spread(generator *gen, window *w, const ir_tensor *x) {
    for (int64_t axis = 0; axis < 2; axis++) {
        int64_t size = (x->dims[1 + axis] - 1) * w->stride[axis] + w->kernel[axis];
        for (int side = 0; side < 2; side++)
            size += w->pad[2 * axis + side] = pick(gen, 1 - (int)min64(w->kernel[axis], size), 1);
        w->output[axis] = size;
    }
}

static tosart_type sum_type(tosart_type type) {
    return type == TOSART_INT8    ? TOSART_INT32
           : type == TOSART_INT16 ? TOSART_INT48
           : type_bits(type) == 8 ? TOSART_FP16
                                  : type;
}

static ir_tensor *finish(generator *gen, ir_tensor *sums, tosart_type type) {
    if (type_is_float(type))
        sums = one_in(gen, 2) ? sums : to_type(gen, sums, type);
    else if (!one_in(gen, 10))
        sums = requantize(gen, sums, one_in(gen, 10) ? (tosart_type)pick(gen, TOSART_INT8, TOSART_INT32) : type,
                          !one_in(gen, 3));
    return allows(TOSART_OP_CLAMP, sums->type) && one_in(gen, 2) ? add_clamp(gen, sums) : sums;
}

/* Moves the window's padding into a PAD before it, which the optimiser can take back if the value suits. */
static ir_tensor *pad_apart(generator *gen, ir_tensor *x, window *w, ir_tensor *zero_point) {
    test_shape padding = {.rank = 2 * x->rank}, shape = shape_of(x);
    for (int side = 0; side < padding.rank - 4; side++) {
        shape.dims[1 + side / 2] += padding.dims[2 + side] = w->pad[side];
        w->pad[side] = 0;
    }
    ir_tensor *value = one_in(gen, 4) ? new_constant(gen, x->type, SHAPE(1), 1) : zero_point;
    return RESULT(OP(gen->g, PAD, x->type, shape, x, graph_shape(gen->g, padding), value));
}

static ir_tensor *new_weights(generator *gen, tosart_type input, test_shape shape, int64_t terms) {
    if (type_is_float(input))
        return new_constant(gen, input, shape, 2 / sqrt((double)terms));
    tosart_type type = input == TOSART_INT8 && one_in(gen, 15) ? TOSART_INT4 : TOSART_INT8;
    double extreme = (double)(type == TOSART_INT4 ? -7 : type_min(type));
    return graph_constant(gen->g, type, shape, extreme, one_in(gen, 15) ? extreme + 1 : 127);
}

/* `channels` is the multiplier of a depthwise convolution. Gives NULL if the node would be too much work. */
static ir_tensor *add_convolution(generator *gen, tosart_op op, ir_tensor *x, window w, int64_t channels) {
    test_graph *g = gen->g;
    int axes = x->rank - 2;
    bool is_depthwise = op == TOSART_OP_DEPTHWISE_CONV2D;
    int64_t depth = x->dims[axes + 1], terms = is_depthwise ? 1 : depth;
    test_shape shape = shape_of(x), weight_shape = shape;
    for (int axis = 0; axis < axes; axis++) {
        shape.dims[1 + axis] = w.output[axis];
        weight_shape.dims[is_depthwise ? axis : axis + 1] = w.kernel[axis];
        terms *= w.kernel[axis];
    }
    weight_shape.dims[is_depthwise ? 2 : axes + 1] = depth;
    weight_shape.dims[is_depthwise ? 3 : 0] = channels;
    channels = shape.dims[axes + 1] = is_depthwise ? depth * channels : channels;
    if (terms * ir_count(&(ir_tensor){.rank = shape.rank, .dims = shape.dims}) > PRODUCTS_PER_ELEMENT * gen->size ||
        terms * channels > 8 * gen->size)
        return NULL;
    tosart_type sums = sum_type(x->type);
    ir_tensor *weights = new_weights(gen, x->type, weight_shape, terms), *zero_point = graph_zero_point(g, x->type);
    ir_tensor *bias = new_constant(gen, sums, SHAPE(one_in(gen, 8) ? 1 : channels), type_is_float(sums) ? 1 : 20000);
    ir_tensor *weight_zero_point =
        one_in(gen, 4) ? graph_zero_point(g, weights->type) : graph_scalar(g, weights->type, 0);
    if (op != TOSART_OP_TRANSPOSE_CONV2D && one_in(gen, 5))
        x = pad_apart(gen, x, &w, zero_point);
    ir_node *node = graph_op(g, op, sums, shape, 5, (ir_tensor *[]){x, weights, bias, zero_point, weight_zero_point});
    node->attrs.pad = ir_copy_ints(g->graph, 2 * axes, w.pad);
    node->attrs.stride = ir_copy_ints(g->graph, axes, w.stride);
    node->attrs.dilation = ir_copy_ints(g->graph, op == TOSART_OP_TRANSPOSE_CONV2D ? 0 : axes, w.dilation);
    node->attrs.acc_type = type_bits(x->type) == 16 && type_is_float(sums) ? TOSART_FP32 : sums;
    node->attrs.local_bound = gen->has_specials || one_in(gen, 8);
    return finish(gen, RESULT(node), x->type);
}

static ir_tensor *maybe_residual(generator *gen, ir_tensor *result, ir_tensor *x) {
    bool can_add = result && result->type == x->type && ir_same_shape(result, x) && allows(TOSART_OP_CLAMP, x->type);
    result = can_add && !one_in(gen, 3) ? add_residual(gen, result, x) : result;
    return result && one_in(gen, 3) ? add_activation(gen, result) : result;
}

ir_tensor *move_convolution(generator *gen, ir_tensor *x) {
    static const tosart_op ops[] = {
        TOSART_OP_CONV2D,           TOSART_OP_CONV2D,           TOSART_OP_CONV2D,           TOSART_OP_CONV2D,
        TOSART_OP_DEPTHWISE_CONV2D, TOSART_OP_DEPTHWISE_CONV2D, TOSART_OP_TRANSPOSE_CONV2D, TOSART_OP_CONV3D};
    tosart_op op = PICK_FROM(gen, ops);
    x = to_rank(gen, to_kernel_type(gen, x), op == TOSART_OP_CONV3D ? 5 : 4);
    window w = pick_any_window(gen, x);
    if (op == TOSART_OP_TRANSPOSE_CONV2D)
        spread(gen, &w, x);
    int64_t channels = one_in(gen, 3) ? x->dims[x->rank - 1] : pick_channels(gen);
    if (op == TOSART_OP_DEPTHWISE_CONV2D)
        channels = one_in(gen, 5) ? pick(gen, 2, 3) : 1;
    return maybe_residual(gen, add_convolution(gen, op, x, w, channels), x);
}

/* The 3x3 convolutions that have kernels of their own. */
ir_tensor *move_layer(generator *gen, ir_tensor *x) {
    x = to_rank(gen, to_kernel_type(gen, x), 4);
    window w = pick_window(gen, x, 3, 1 + one_in(gen, 4));
    if (one_in(gen, 2))
        return maybe_residual(gen, add_convolution(gen, TOSART_OP_DEPTHWISE_CONV2D, x, w, 1), x);
    return maybe_residual(
        gen, add_convolution(gen, TOSART_OP_CONV2D, x, w, one_in(gen, 2) ? x->dims[3] : pick(gen, 16, 72)), x);
}

ir_tensor *move_groups(generator *gen, ir_tensor *x) {
    static const int widths[] = {1, 2, 3, 4, 4, 8, 8, 16};
    x = to_rank(gen, to_kernel_type(gen, x), 4);
    int width = PICK_FROM(gen, widths), count = (int)min64(x->dims[3] / width, 12);
    if (count < 2)
        return NULL;
    ir_tensor *first = graph_first_group(gen->g, x, width);
    ir_tensor *part = add_convolution(gen, TOSART_OP_CONV2D, first, pick_any_window(gen, x), width);
    if (!part || !allows(TOSART_OP_CONCAT, part->type))
        return NULL;
    return maybe_residual(gen, graph_repeat_group(gen->g, first, part, count, one_in(gen, 4)), x);
}

/* A fully connected layer, with its rows in the batch dimension. */
ir_tensor *move_linear(generator *gen, ir_tensor *x) {
    if (!x->rank)
        return NULL;
    x = to_kernel_type(gen, x);
    test_shape shape = shape_of(x);
    int64_t depth = x->dims[x->rank - 1], channels = one_in(gen, 3) ? depth : pick_channels(gen);
    ir_tensor *rows = graph_reshape(gen->g, x, SHAPE(ir_count(x) / depth, 1, 1, depth));
    ir_tensor *result = add_convolution(gen, TOSART_OP_CONV2D, rows, pick_window(gen, rows, 1, 1), channels);
    shape.dims[x->rank - 1] = channels;
    return result && result->type != TOSART_INT48 ? maybe_residual(gen, graph_reshape(gen->g, result, shape), x)
                                                  : result;
}

/* Expand, depthwise, project: the chain that runs in bands of rows. */
ir_tensor *move_bottleneck(generator *gen, ir_tensor *x) {
    x = to_rank(gen, to_kernel_type(gen, x), 4);
    int64_t depth = x->dims[3];
    ir_tensor *y = add_convolution(gen, TOSART_OP_CONV2D, x, pick_window(gen, x, one_in(gen, 4) ? 3 : 1, 1),
                                   depth * (1 + one_in(gen, 2)));
    if (y && y->type == x->type)
        y = add_convolution(gen, TOSART_OP_DEPTHWISE_CONV2D, y, pick_any_window(gen, y), 1);
    if (y && y->type == x->type)
        y = add_convolution(gen, TOSART_OP_CONV2D, y, pick_window(gen, y, 1, 1), depth);
    return maybe_residual(gen, y, x);
}

/* As the heads of attention share keys: either each matrix several times over, or all of them again and again. */
static ir_tensor *repeated_matrices(generator *gen, tosart_type type, test_shape shape, double bound) {
    test_shape tiled = factorize(gen, shape.dims[0], 2);
    tiled = SHAPE(tiled.dims[0], tiled.dims[1], shape.dims[1], shape.dims[2]);
    test_shape single = tiled, multiples = SHAPE(1, 1, 1, 1);
    int axis = one_in(gen, 4) ? 0 : 1;
    single.dims[axis] = 1;
    multiples.dims[axis] = tiled.dims[axis];
    if (!allows(TOSART_OP_TILE, type))
        return any_operand(gen, type, shape, bound);
    ir_tensor *matrices = any_operand(gen, type, single, bound);
    return to_shape(gen, RESULT(OP(gen->g, TILE, type, tiled, matrices, graph_shape(gen->g, multiples))), shape);
}

ir_tensor *move_matmul(generator *gen, ir_tensor *x) {
    test_graph *g = gen->g;
    x = to_rank(gen, to_kernel_type(gen, x), 3);
    tosart_type type = x->type;
    int64_t columns = one_in(gen, 4) ? x->dims[1] : pick_channels(gen);
    if (columns * ir_count(x) > PRODUCTS_PER_ELEMENT * gen->size || columns * ir_count(x) / x->dims[1] > 4 * gen->size)
        return NULL;
    double bound = type_is_float(type) ? 2 / sqrt((double)x->dims[2]) : INT16_MAX;
    bool is_transposed = one_in(gen, 2);
    test_shape shape = is_transposed ? SHAPE(x->dims[0], columns, x->dims[2]) : SHAPE(x->dims[0], x->dims[2], columns);
    ir_tensor *right =
        one_in(gen, 3) ? repeated_matrices(gen, type, shape, bound) : any_operand(gen, type, shape, bound);
    if (is_transposed)
        right = graph_transpose(g, right, INTS(g, 0, 2, 1));
    ir_tensor *zero_point = graph_zero_point(g, type);
    tosart_type sums = type == TOSART_BF16 || (type == TOSART_FP16 && one_in(gen, 2)) ? TOSART_FP32 : sum_type(type);
    ir_node *node =
        OP(g, MATMUL, sums, SHAPE(x->dims[0], x->dims[1], columns), x, right, zero_point, graph_zero_point(g, type));
    return finish(gen, RESULT(node), type);
}

ir_tensor *move_pool(generator *gen, ir_tensor *x) {
    test_graph *g = gen->g;
    x = to_rank(gen, to_kernel_type(gen, x), 4);
    window w = pick_any_window(gen, x);
    if (one_in(gen, 4))
        w = (window){{(int32_t)x->dims[1], (int32_t)x->dims[2]}, {1, 1}, {1, 1}, {0}, {1, 1}};
    for (int side = 0; side < 4; side++)
        if (w.pad[side] >= w.kernel[side / 2] || w.dilation[side / 2] > 1)
            return NULL;
    ir_tensor *inputs[3] = {x};
    bool averages = one_in(gen, 2);
    for (int i = 1; averages && i < 3; i++)
        inputs[i] = graph_zero_point(g, x->type);
    ir_node *node = graph_op(g, averages ? TOSART_OP_AVG_POOL2D : TOSART_OP_MAX_POOL2D, x->type,
                             SHAPE(x->dims[0], w.output[0], w.output[1], x->dims[3]), averages ? 3 : 1, inputs);
    node->attrs.kernel = ir_copy_ints(g->graph, 2, w.kernel);
    node->attrs.stride = ir_copy_ints(g->graph, 2, w.stride);
    node->attrs.pad = ir_copy_ints(g->graph, 4, w.pad);
    node->attrs.nan_mode = pick_nan_mode(gen);
    node->attrs.acc_type = !type_is_float(x->type) ? TOSART_INT32 : type_bits(x->type) == 8 ? TOSART_FP16 : TOSART_FP32;
    return RESULT(node);
}

ir_tensor *move_resize(generator *gen, ir_tensor *x) {
    x = to_rank(gen, to_kernel_type(gen, x), 4);
    if (!allows(TOSART_OP_RESIZE, x->type) || x->dims[1] > 2000 || x->dims[2] > 2000)
        return NULL;
    test_shape scale = {.rank = 4}, offset = {.rank = 2}, border = {.rank = 2}, shape = shape_of(x);
    for (int64_t axis = 0; axis < 2; axis++) {
        int numerator = pick(gen, 1, 8), denominator = pick(gen, (numerator + 1) / 2, 8);
        scale.dims[2 * axis] = numerator;
        scale.dims[2 * axis + 1] = denominator;
        int64_t span = (x->dims[1 + axis] - 1) * numerator - (offset.dims[axis] = pick(gen, -numerator, 0));
        int64_t steps = (span + numerator - 1) / denominator;
        border.dims[axis] = steps * denominator - span;
        shape.dims[1 + axis] = steps + 1;
    }
    bool is_bilinear = one_in(gen, 2), widens = is_bilinear && !type_is_float(x->type);
    ir_tensor *inputs[] = {x, NULL, NULL, NULL};
    const test_shape *operands[] = {&scale, &offset, &border};
    for (int i = 0; i < 3; i++)
        inputs[1 + i] = graph_shape(gen->g, *operands[i]);
    ir_node *node = graph_op(gen->g, TOSART_OP_RESIZE, widens ? sum_type(x->type) : x->type, shape, 4, inputs);
    node->attrs.resize_mode = is_bilinear ? TOSART_RESIZE_BILINEAR : TOSART_RESIZE_NEAREST;
    return widens ? finish(gen, RESULT(node), x->type) : RESULT(node);
}
