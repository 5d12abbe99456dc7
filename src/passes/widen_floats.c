#include "ir/coded_weights.h"
#include "ir/queries.h"
#include "passes/rewrite.h"

static bool is_narrow(const ir_tensor *tensor) {
    tosart_type type = tensor->type;
    return type == TOSART_FP16 || type == TOSART_BF16 || type == TOSART_FP8E4M3 || type == TOSART_FP8E5M2;
}

static bool has_narrow_operand(const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        if (is_narrow(node->inputs.at[i]))
            return true;
    return false;
}

static bool needs_widening(const ir_node *node) {
    ir_family family = ir_op(node->op)->family;
    return (family == FAMILY_CONTRACTION || family == FAMILY_WINDOW || node->op == TOSART_OP_RESIZE) &&
           has_narrow_operand(node) && ir_has_constant_parameters(node) && ir_has_plain_operands(node, TOSART_MAX_RANK);
}

enum { INPUT, WEIGHTS };

/* A bit for each input of a contraction that the device takes as it is. Their zero points are the last two. */
static unsigned find_kept_inputs(const rewriter *sweep, const ir_node *node) {
    if (ir_op(node->op)->family != FAMILY_CONTRACTION)
        return 0;
    const device_abilities *device = sweep->context->device;
    tosart_type input = node->inputs.at[INPUT]->type, weights = node->inputs.at[WEIGHTS]->type;
    unsigned input_bits = 1U << INPUT | 1U << (node->inputs.count - 2);
    unsigned weight_bits = 1U << WEIGHTS | 1U << (node->inputs.count - 1);
    if (ir_decodes_weights(node->inputs.at[WEIGHTS]->producer))
        return weight_bits;
    if (device_multiplies(device, node, input, weights))
        return input_bits | weight_bits;
    return device_multiplies(device, node, TOSART_FP32, weights) ? weight_bits : 0;
}

static bool widen(rewriter *sweep, ir_node *node) {
    if (!needs_widening(node))
        return false;
    unsigned kept = find_kept_inputs(sweep, node);
    ir_tensor **widened = sweep->user;
    for (int i = 0; i < node->inputs.count; i++) {
        ir_tensor *narrow = node->inputs.at[i];
        if (!is_narrow(narrow) || kept & 1U << i)
            continue;
        ir_tensor *wide = widened[narrow->id];
        if (!wide) {
            wide = emit_tensor(sweep, TOSART_FP32, narrow->rank, narrow->dims);
            emit_node(sweep, TOSART_OP_CAST, 1, &narrow, wide);
        }
        /* What an inner block computes is not there for later nodes outside it. */
        if (sweep->block == sweep->graph->main)
            widened[narrow->id] = wide;
        node->inputs.at[i] = wide;
    }
    node->attrs.acc_type = TOSART_FP32;
    ir_tensor *output = node->outputs.at[0];
    if (!is_narrow(output))
        return false;
    ir_tensor *sums = emit_tensor(sweep, TOSART_FP32, output->rank, output->dims);
    emit_copy(sweep, sums);
    emit_node(sweep, TOSART_OP_CAST, 1, &sums, output);
    return true;
}

void widen_floats(const pass_context *context) {
    rewrite(context, widen, NEW_ARRAY(context->scratch, ir_tensor *, context->graph->tensors.count));
}
