#include <math.h>

#include "ir/queries.h"
#include "passes/rewrite.h"

/* The last three inputs are the plain operator's attributes. */
static void lower_adaptive_pool(rewriter *sweep, ir_node *node, tosart_op plain) {
    node->op = plain;
    node->inputs.count -= 3;
    ir_tensor *const *shapes = node->inputs.at + node->inputs.count;
    node->attrs.kernel = shape_as_ints(sweep, shapes[0]);
    node->attrs.stride = shape_as_ints(sweep, shapes[1]);
    node->attrs.pad = shape_as_ints(sweep, shapes[2]);
}

static void lower_transposed_matmul(rewriter *sweep, ir_node *node) {
    if (node->inputs.at[1]->rank != 3 || node->inputs.at[0]->rank != 3)
        return;
    node->op = TOSART_OP_MATMUL;
    node->inputs.at[1] = emit_transpose(sweep, node->inputs.at[1], (int32_t[]){0, 2, 1});
}

/* With one input channel it is a plain convolution. With more, each channel is repeated. */
static void lower_channel_multiplier(rewriter *sweep, ir_node *node) {
    ir_tensor *input = node->inputs.at[0], *weights = node->inputs.at[1];
    const int64_t *x = input->dims, *w = weights->dims;
    if (w[3] == 1)
        return;
    if (w[2] == 1) {
        node->op = TOSART_OP_CONV2D;
        node->inputs.at[1] = emit_transpose(sweep, weights, (int32_t[]){3, 0, 1, 2});
        return;
    }
    int64_t count = ir_count(input), channels = w[2] * w[3];
    ir_tensor *column = emit_reshape(sweep, input, 2, (int64_t[]){count, 1});
    ir_tensor *repeated = emit_tensor(sweep, input->type, 2, (int64_t[]){count, w[3]});
    emit_node(sweep, TOSART_OP_TILE, 2, (ir_tensor *[]){column, emit_shape(sweep, 2, (int64_t[]){1, w[3]})}, repeated);
    node->inputs.at[0] = emit_reshape(sweep, repeated, 4, (int64_t[]){x[0], x[1], x[2], channels});
    node->inputs.at[1] = emit_reshape(sweep, weights, 4, (int64_t[]){w[0], w[1], channels, 1});
}

/* Whether each input pixel alone makes a run of output pixels, with too few channels to fill a vector. */
static bool makes_thin_runs(const ir_node *node) {
    enum { FEW_CHANNELS = 8 };
    const int64_t *w = node->inputs.at[1]->dims;
    const int32_t *pad = node->attrs.pad.at;
    return w[0] <= FEW_CHANNELS && w[2] > 1 && w[2] == node->attrs.stride.at[1] && !pad[2] && !pad[3];
}

/* The pixels of a run become channels of one pixel. */
static bool lower_thin_runs(rewriter *sweep, const ir_node *node) {
    ir_tensor *output = node->outputs.at[0], *bias = node->inputs.at[2];
    const int64_t *y = output->dims, *w = node->inputs.at[1]->dims, columns = w[2] * w[0];
    ir_tensor *weights = emit_transpose(sweep, node->inputs.at[1], (int32_t[]){2, 0, 1, 3});
    weights = emit_reshape(sweep, weights, 4, (int64_t[]){columns, w[1], 1, w[3]});
    ir_tensor *repeated = emit_tensor(sweep, bias->type, 1, &columns);
    ir_tensor *repeats = emit_shape(sweep, 1, (int64_t[]){columns / bias->dims[0]});
    emit_node(sweep, TOSART_OP_TILE, 2, (ir_tensor *[]){bias, repeats}, repeated);
    ir_tensor *runs = emit_tensor(sweep, output->type, 4, (int64_t[]){y[0], y[1], y[2] / w[2], columns});
    ir_node *joined = emit_copy(sweep, runs);
    joined->inputs.at[1] = weights;
    joined->inputs.at[2] = repeated;
    joined->attrs.stride = ir_copy_ints(sweep->graph, 2, (int32_t[]){node->attrs.stride.at[0], 1});
    return replace_output(sweep, emit_reshape(sweep, runs, 4, y));
}

/* An index is found in 32 bits, and then widened. */
static bool lower_wide_index(rewriter *sweep, const ir_node *node) {
    ir_tensor *output = node->outputs.at[0];
    if (output->type != TOSART_INT64 || node->inputs.at[0]->dims[node->attrs.axis] > INT32_MAX)
        return false;
    ir_tensor *narrow = emit_tensor(sweep, TOSART_INT32, output->rank, output->dims);
    emit_copy(sweep, narrow);
    emit_node(sweep, TOSART_OP_CAST, 1, &narrow, output);
    return true;
}

/* Bilinear results are scaled by both units. If they still fit 32 bits, the RESCALE after them can be an epilogue. */
static void narrow_resize(rewriter *sweep, ir_node *rescale) {
    const ir_tensor *wide = rescale->inputs.at[0];
    const ir_node *resize = produced_by(wide, TOSART_OP_RESIZE);
    if (!resize || wide->type != TOSART_INT48 || !ir_is_constant(rescale->inputs.at[3]))
        return;
    const ir_tensor *scale = resize->inputs.at[1];
    if (ir_int_at(scale, 0) * ir_int_at(scale, 2) * INT16_MIN < INT32_MIN)
        return;
    ir_tensor *narrow = emit_tensor(sweep, TOSART_INT32, wide->rank, wide->dims);
    narrow->name = wide->name;
    emit_node(sweep, TOSART_OP_RESIZE, resize->inputs.count, resize->inputs.at, narrow)->attrs = resize->attrs;
    rescale->inputs.at[0] = narrow;
    rescale->inputs.at[3] = emit_constant(sweep, TOSART_INT32, 1, (int64_t[]){1}, &(int32_t){0});
}

/* Kernels make a NaN 0, where Arm's model makes it the least int32. So it becomes minus infinity first. */
static void cast_nan_like_arm(rewriter *sweep, ir_node *cast) {
    ir_tensor *input = cast->inputs.at[0];
    if (!type_is_float(input->type) || cast->outputs.at[0]->type != TOSART_INT32)
        return;
    ir_tensor *wide = input, *number = emit_tensor(sweep, TOSART_FP32, input->rank, input->dims);
    if (input->type != TOSART_FP32) {
        wide = emit_tensor(sweep, TOSART_FP32, input->rank, input->dims);
        emit_node(sweep, TOSART_OP_CAST, 1, &input, wide);
    }
    emit_node(sweep, TOSART_OP_CLAMP, 1, &wide, number)->attrs =
        (ir_attrs){.min.f = -INFINITY, .max.f = INFINITY, .nan_mode = TOSART_NAN_IGNORE};
    cast->inputs.at[0] = number;
}

/* Each index is spelled out as its rows, which are all in range just if its own rule holds. */
static void lower_row_gather(rewriter *sweep, ir_node *node) {
    ir_tensor *indices = node->inputs.at[1];
    if (!ir_has_constant_parameters(node))
        return;
    int64_t batches = indices->dims[0], width = indices->dims[1], rows = ir_int_at(node->inputs.at[2], 0);
    node->op = TOSART_OP_GATHER;
    node->inputs.count = 2;
    if (rows == 1)
        return;
    void *offsets = arena_alloc(sweep->context->scratch, (size_t)rows, tosart_type_size(indices->type));
    for (int64_t row = 0; row < rows; row++)
        store_int(indices->type, offsets, row, row);
    ir_tensor *addends[] = {emit_reshape(sweep, indices, 3, (int64_t[]){batches, width, 1}),
                            emit_constant(sweep, indices->type, 3, (int64_t[]){1, 1, rows}, offsets)};
    ir_tensor *each = emit_tensor(sweep, indices->type, 3, (int64_t[]){batches, width, rows});
    emit_node(sweep, TOSART_OP_ADD, 2, addends, each);
    node->inputs.at[1] = emit_reshape(sweep, each, 2, (int64_t[]){batches, width * rows});
    node->inputs.at[1]->name = indices->name;
}

static bool lower(rewriter *sweep, ir_node *node) {
    if (!ir_has_plain_operands(node, TOSART_MAX_RANK))
        return false;
    switch (node->op) {
    case TOSART_OP_AVG_POOL2D_ADAPTIVE:
        lower_adaptive_pool(sweep, node, TOSART_OP_AVG_POOL2D);
        return false;
    case TOSART_OP_MAX_POOL2D_ADAPTIVE:
        lower_adaptive_pool(sweep, node, TOSART_OP_MAX_POOL2D);
        return false;
    case TOSART_OP_MATMUL_T:
        lower_transposed_matmul(sweep, node);
        return false;
    case TOSART_OP_DEPTHWISE_CONV2D:
        lower_channel_multiplier(sweep, node);
        return false;
    case TOSART_OP_TRANSPOSE_CONV2D:
        return makes_thin_runs(node) && lower_thin_runs(sweep, node);
    case TOSART_OP_ROW_GATHER:
        lower_row_gather(sweep, node);
        return false;
    case TOSART_OP_RESCALE:
        narrow_resize(sweep, node);
        return false;
    case TOSART_OP_CAST:
        if (sweep->graph->checks == CHECK_LIKE_ARM)
            cast_nan_like_arm(sweep, node);
        return false;
    default:
        return ir_has_trait(node->op, TRAIT_GIVES_INDEX) && lower_wide_index(sweep, node);
    }
}

void lower_variants(const pass_context *context) {
    rewrite(context, lower, NULL);
}
