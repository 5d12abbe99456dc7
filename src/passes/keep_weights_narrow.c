/* Finds weights that are narrow constants behind a CAST and a scale, before folding would widen them for good, and
 * spells them as ir/coded_weights.h says. */
#include "base/numbers.h"
#include "ir/queries.h"
#include "passes/rewrite.h"

enum { MAX_DEPTH = 8, MAX_STRETCHES = 4 * TOSART_MAX_RANK };

/* Row-major order, cut into nested stretches along which the scale changes or stays. */
typedef struct stretch {
    int64_t length;
    bool varies;
} stretch;

typedef struct coded_tensor {
    ir_tensor *codes, *scales; /* in the tensor's order, and of any shapes; `scales` may be NULL */
    stretch stretches[MAX_STRETCHES];
    int count;
} coded_tensor;

static bool is_one_of(const ir_node *node, tosart_op a, tosart_op b) {
    return node && (node->op == a || node->op == b);
}

/* The constant of which the tensor is a cast or another arrangement, or NULL. */
static const ir_tensor *constant_behind(const ir_tensor *tensor) {
    for (int depth = 0; depth < MAX_DEPTH && !tensor->block_size; depth++) {
        if (ir_is_constant(tensor))
            return tensor;
        const ir_node *node = tensor->producer;
        if (!is_one_of(node, TOSART_OP_RESHAPE, TOSART_OP_TRANSPOSE) && !produced_by(tensor, TOSART_OP_CAST))
            break;
        tensor = node->inputs.at[0];
    }
    return NULL;
}

static bool is_all_zero(const ir_tensor *tensor) {
    const ir_tensor *constant = constant_behind(tensor);
    for (int64_t i = 0, bytes = constant ? ir_bytes(constant) : 0; i < bytes; i++)
        if (((const uint8_t *)constant->data)[i])
            return false;
    return constant != NULL;
}

/* The int8 or fp8 constant whose values the tensor has, in the same order; or NULL. */
static ir_tensor *find_byte_codes(ir_tensor *tensor) {
    for (int depth = 0; depth < MAX_DEPTH && tosart_type_size(tensor->type) > 1; depth++) {
        const ir_node *node = tensor->producer;
        if (!is_one_of(node, TOSART_OP_CAST, TOSART_OP_SUB) && !produced_by(tensor, TOSART_OP_RESHAPE))
            return NULL;
        ir_tensor *input = node->inputs.at[0];
        bool may_round = type_is_float(input->type) && !type_is_float(tensor->type);
        if (may_round || node->attrs.input_unsigned || ir_count(input) != ir_count(tensor))
            return NULL;
        if (node->op == TOSART_OP_SUB && !is_all_zero(node->inputs.at[1]))
            return NULL;
        tensor = input;
    }
    return tosart_type_size(tensor->type) == 1 && constant_behind(tensor) ? tensor : NULL;
}

static void append(coded_tensor *coded, stretch next) {
    if (coded->count && coded->stretches[coded->count - 1].varies == next.varies)
        coded->stretches[coded->count - 1].length *= next.length;
    else if (next.length > 1)
        coded->stretches[coded->count++] = next;
}

static bool read_product(const ir_node *mul, int side, coded_tensor *coded) {
    const ir_tensor *output = mul->outputs.at[0];
    ir_tensor *codes = find_byte_codes(mul->inputs.at[side]), *scales = mul->inputs.at[1 - side];
    if (!codes || ir_count(codes) != ir_count(output) || !constant_behind(scales))
        return false;
    *coded = (coded_tensor){codes, scales, .count = 0};
    for (int axis = 0; axis < output->rank; axis++)
        append(coded, (stretch){output->dims[axis], scales->dims[axis] > 1});
    return true;
}

static bool read_source(ir_tensor *tensor, coded_tensor *coded) {
    const ir_node *node = tensor->producer;
    if (node->op == TOSART_OP_MUL)
        return read_product(node, 0, coded) || read_product(node, 1, coded);
    if (node->op == TOSART_OP_CAST_FROM_BLOCK_SCALED) {
        *coded = (coded_tensor){node->inputs.at[0], node->inputs.at[1], .count = 0};
        append(coded, (stretch){ir_count(coded->scales), true});
        append(coded, (stretch){node->attrs.block_size, false});
        return tensor->type == TOSART_FP32 && constant_behind(coded->codes) && constant_behind(coded->scales);
    }
    *coded = (coded_tensor){find_byte_codes(tensor), .count = 0};
    append(coded, (stretch){ir_count(tensor), false});
    bool is_widened = node->op == TOSART_OP_CAST && tensor->type == TOSART_FP32;
    if (!coded->codes && is_widened && type_is_float(node->inputs.at[0]->type) && constant_behind(node->inputs.at[0]))
        coded->codes = node->inputs.at[0];
    return coded->codes != NULL;
}

/* The stretches within each axis of a shape, and how many scales it has. */
typedef struct cut_axes {
    stretch pieces[MAX_STRETCHES + TOSART_MAX_RANK];
    int starts[TOSART_MAX_RANK + 1];
    int64_t scale_dims[TOSART_MAX_RANK];
} cut_axes;

/* Fails where the ends of axes and of stretches do not nest. */
static bool cut_at_axes(const coded_tensor *coded, int rank, const int64_t *dims, cut_axes *cut) {
    int count = 0, next = 0;
    stretch rest = {1, false};
    for (int axis = 0; axis < rank; axis++) {
        cut->starts[axis] = count;
        cut->scale_dims[axis] = 1;
        for (int64_t left = dims[axis]; left > 1;) {
            if (rest.length == 1)
                rest = coded->stretches[next++];
            int64_t length = min64(left, rest.length);
            if (max64(left, rest.length) % length)
                return false;
            cut->pieces[count++] = (stretch){length, rest.varies};
            cut->scale_dims[axis] *= rest.varies ? length : 1;
            left /= length;
            rest.length /= length;
        }
    }
    cut->starts[rank] = count;
    return count <= MAX_STRETCHES;
}

static bool transpose(rewriter *sweep, coded_tensor *coded, int rank, const int64_t *dims, const int32_t *perms) {
    cut_axes cut;
    if (!cut_at_axes(coded, rank, dims, &cut))
        return false;
    coded->codes = emit_transpose(sweep, emit_reshape(sweep, coded->codes, rank, dims), perms);
    if (coded->scales)
        coded->scales = emit_transpose(sweep, emit_reshape(sweep, coded->scales, rank, cut.scale_dims), perms);
    coded->count = 0;
    for (int axis = 0; axis < rank; axis++)
        for (int i = cut.starts[perms[axis]]; i < cut.starts[perms[axis] + 1]; i++)
            append(coded, cut.pieces[i]);
    return true;
}

static bool trace(rewriter *sweep, ir_tensor *tensor, int depth, coded_tensor *coded) {
    const ir_node *node = tensor->producer;
    if (!node || ir_is_constant(tensor) || depth == MAX_DEPTH)
        return false;
    if (!is_one_of(node, TOSART_OP_RESHAPE, TOSART_OP_TRANSPOSE))
        return read_source(tensor, coded);
    ir_tensor *input = node->inputs.at[0];
    return trace(sweep, input, depth + 1, coded) &&
           (node->op == TOSART_OP_RESHAPE || transpose(sweep, coded, input->rank, input->dims, node->attrs.perms.at));
}

/* Makes the scales [columns,blocks], if each is for adjacent weights of one column, or [1,1] if there is only one. */
static bool arrange_scales(rewriter *sweep, coded_tensor *coded, int64_t columns) {
    cut_axes cut;
    if (!cut_at_axes(coded, 2, (int64_t[]){columns, ir_count(coded->codes) / columns}, &cut))
        return false;
    for (int i = cut.starts[1] + 1; i < cut.starts[2]; i++)
        if (cut.pieces[i].varies)
            return false;
    if (cut.scale_dims[0] != columns && ir_count(coded->scales) > 1)
        return false;
    coded->scales = emit_reshape(sweep, coded->scales, 2, cut.scale_dims);
    return true;
}

static ir_tensor *emit_number(rewriter *sweep, tosart_type type, double value) {
    double stored;
    store_float(type, &stored, 0, value);
    return emit_constant(sweep, type, 1, (int64_t[]){1}, &stored);
}

/* What `convolution` should read instead of its weights, which have the codes' shape; or NULL. */
static ir_tensor *emit_weights(rewriter *sweep, const ir_node *convolution, tosart_type type, coded_tensor *coded) {
    const device_abilities *device = sweep->context->device;
    ir_tensor *codes = coded->codes;
    if (!device_multiplies(device, convolution, TOSART_FP32, codes->type))
        return NULL;
    if (!coded->scales && type_is_float(codes->type))
        return codes;
    if (!coded->scales)
        coded->scales = emit_number(sweep, type, 1);
    if (!arrange_scales(sweep, coded, codes->dims[0]))
        return NULL;
    int64_t block_size = ir_count(codes) / ir_count(coded->scales);
    int64_t in_column = min64(block_size, ir_count(codes) / codes->dims[0]);
    if (in_column % device->scaled_block_unit || block_size > INT32_MAX)
        return NULL;
    ir_tensor *weights = emit_tensor(sweep, type, 4, codes->dims);
    emit_node(sweep, TOSART_OP_CAST_FROM_BLOCK_SCALED, 2, (ir_tensor *[]){codes, coded->scales}, weights)
        ->attrs.block_size = (int32_t)block_size;
    return weights;
}

/* One matrix for all rows is a 1x1 convolution. */
static bool keep_matrix(rewriter *sweep, const ir_node *node, coded_tensor *coded) {
    static const int32_t zeros[4] = {0}, ones[2] = {1, 1};
    ir_tensor *const *in = node->inputs.at, *output = node->outputs.at[0];
    int64_t depth = in[0]->dims[in[0]->rank - 1], columns = output->dims[output->rank - 1];
    int64_t rows = ir_count(output) / columns;
    if (ir_count(in[1]) != depth * columns)
        return false;
    if (node->op == TOSART_OP_MATMUL && !transpose(sweep, coded, 2, (int64_t[]){depth, columns}, (int32_t[]){1, 0}))
        return false;
    coded->codes = emit_reshape(sweep, coded->codes, 4, (int64_t[]){columns, 1, 1, depth});
    ir_tensor *operands[] = {emit_reshape(sweep, in[0], 4, (int64_t[]){rows, 1, 1, depth}), coded->codes,
                             emit_number(sweep, output->type, -0.0), in[2], in[3]};
    ir_node convolution = {
        .op = TOSART_OP_CONV2D,
        .inputs = {operands, COUNT_OF(operands), COUNT_OF(operands)},
        .attrs = {.pad = {zeros, 4}, .stride = {ones, 2}, .dilation = {ones, 2}, .acc_type = TOSART_FP32},
    };
    operands[1] = emit_weights(sweep, &convolution, in[1]->type, coded);
    if (!operands[1])
        return false;
    ir_tensor *sums = emit_tensor(sweep, output->type, 4, (int64_t[]){rows, 1, 1, columns});
    emit_node(sweep, TOSART_OP_CONV2D, COUNT_OF(operands), operands, sums)->attrs = convolution.attrs;
    return emit_reshape_to(sweep, sums, output);
}

static bool keep(rewriter *sweep, ir_node *node) {
    if (node->op != TOSART_OP_CONV2D && !is_one_of(node, TOSART_OP_MATMUL, TOSART_OP_MATMUL_T))
        return false;
    ir_tensor *weights = node->inputs.at[1];
    bool is_wide_float = type_is_float(weights->type) && tosart_type_size(weights->type) > 1;
    coded_tensor coded;
    if (!is_wide_float || !ir_has_plain_operands(node, TOSART_MAX_RANK) || !trace(sweep, weights, 0, &coded))
        return false;
    *(bool *)sweep->user = true;
    if (node->op != TOSART_OP_CONV2D)
        return keep_matrix(sweep, node, &coded);
    coded.codes = emit_reshape(sweep, coded.codes, 4, weights->dims);
    ir_tensor *narrow = emit_weights(sweep, node, weights->type, &coded);
    if (narrow)
        node->inputs.at[1] = narrow;
    return false;
}

void keep_weights_narrow(const pass_context *context) {
    bool has_traced = false;
    if (!context->device || !context->device->scaled_block_unit)
        return;
    rewrite(context, keep, &has_traced);
    /* Folding would compute what nothing reads any more. */
    if (has_traced)
        remove_dead_nodes(context);
}
