#include "passes/rewrite.h"

static ir_tensor *emit_decoded(rewriter *sweep, ir_tensor *values, ir_tensor *scales, int block_size) {
    ir_tensor *decoded = emit_tensor(sweep, TOSART_FP32, values->rank, values->dims);
    emit_node(sweep, TOSART_OP_CAST_FROM_BLOCK_SCALED, 2, (ir_tensor *[]){values, scales}, decoded)->attrs.block_size =
        block_size;
    return decoded;
}

/* A constant is seen as its values and its scales, so that keep_weights_narrow meets one form. */
static ir_tensor *decode_whole(rewriter *sweep, ir_tensor *scaled) {
    if (!ir_is_constant(scaled)) {
        ir_tensor *decoded = emit_tensor(sweep, TOSART_FP32, scaled->rank, scaled->dims);
        emit_node(sweep, TOSART_OP_CAST, 1, &scaled, decoded);
        return decoded;
    }
    ir_tensor *values = emit_tensor(sweep, scaled->type, scaled->rank, scaled->dims);
    ir_tensor *scales = emit_tensor(sweep, scaled->scale_type, scaled->rank, scaled->dims);
    scales->dims[scaled->rank - 1] /= scaled->block_size;
    values->data = scaled->data;
    scales->data = (const uint8_t *)scaled->data + ir_bytes(values);
    values->is_lasting = scales->is_lasting = scaled->is_lasting;
    return emit_decoded(sweep, values, scales, scaled->block_size);
}

/* The first four inputs are each factor's values and scales. */
static bool lower_pairs(rewriter *sweep, const ir_node *node) {
    ir_tensor *const *in = node->inputs.at, *output = node->outputs.at[0];
    ir_tensor *input = emit_decoded(sweep, in[0], in[1], node->attrs.block_size);
    ir_tensor *weights = emit_decoded(sweep, in[2], in[3], node->attrs.block_size);
    ir_tensor *zero = emit_constant(sweep, TOSART_FP32, 1, (int64_t[]){1}, &(float){0});
    if (node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED) {
        emit_node(sweep, TOSART_OP_MATMUL_T, 4, (ir_tensor *[]){input, weights, zero, zero}, output);
        return true;
    }
    emit_node(sweep, TOSART_OP_CONV2D, 5, (ir_tensor *[]){input, weights, in[4], zero, zero}, output)->attrs =
        (ir_attrs){.pad = shape_as_ints(sweep, in[5]),
                   .stride = shape_as_ints(sweep, in[6]),
                   .dilation = shape_as_ints(sweep, in[7]),
                   .acc_type = TOSART_FP32,
                   .local_bound = true};
    return true;
}

static bool lower(rewriter *sweep, ir_node *node) {
    if (node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED || node->op == TOSART_OP_CONV2D_BLOCK_SCALED)
        return lower_pairs(sweep, node);
    for (int i = 0; i < 2 && ir_op(node->op)->family == FAMILY_CONTRACTION; i++)
        if (node->inputs.at[i]->block_size)
            node->inputs.at[i] = decode_whole(sweep, node->inputs.at[i]);
    return false;
}

void lower_block_scaled(const pass_context *context) {
    rewrite(context, lower, NULL);
}
