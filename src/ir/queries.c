#include "ir/queries.h"

static void count_in_block(int *uses, const ir_block *block) {
    for (int n = 0; n < block->nodes.count; n++) {
        const ir_node *node = block->nodes.at[n];
        for (int i = 0; i < node->inputs.count; i++)
            uses[node->inputs.at[i]->id]++;
        for (int inner = 0; inner < ir_block_count(node); inner++)
            count_in_block(uses, node->attrs.blocks[inner]);
    }
    for (int i = 0; i < block->outputs.count; i++)
        uses[block->outputs.at[i]->id]++;
}

int *ir_count_uses(arena *memory, const ir_graph *graph) {
    int *uses = NEW_ARRAY(memory, int, graph->tensors.count);
    count_in_block(uses, graph->main);
    return uses;
}

bool ir_has_constant_parameters(const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        if (ir_is_parameter(node->op, i) && !ir_is_constant(node->inputs.at[i]))
            return false;
    return true;
}

static bool all_plain(const ir_tensors *tensors, int max_rank) {
    for (int i = 0; i < tensors->count; i++) {
        const ir_tensor *tensor = tensors->at[i];
        if (tensor->block_size || tensor->rank > max_rank)
            return false;
        for (int axis = 0; axis < tensor->rank; axis++)
            if (!tensor->dims[axis] && tensor->type != TOSART_SHAPE)
                return false;
    }
    return true;
}

bool ir_has_plain_operands(const ir_node *node, int max_rank) {
    return all_plain(&node->inputs, max_rank) && all_plain(&node->outputs, max_rank);
}

static double last_dimension(const ir_tensor *tensor) {
    return tensor->rank && tensor->dims[tensor->rank - 1] ? (double)tensor->dims[tensor->rank - 1] : 1;
}

double ir_operations(const ir_node *node) {
    if (!node->outputs.count || !node->inputs.count)
        return 0;
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    double inputs = (double)ir_count(input), outputs = (double)ir_count(output);
    switch (node->op) {
    case TOSART_OP_CONV2D:
    case TOSART_OP_CONV3D:
    case TOSART_OP_DEPTHWISE_CONV2D:
        return 2 * outputs / last_dimension(output) * (double)ir_count(node->inputs.at[1]);
    case TOSART_OP_TRANSPOSE_CONV2D:
        return 2 * inputs / last_dimension(input) * (double)ir_count(node->inputs.at[1]);
    case TOSART_OP_MATMUL:
    case TOSART_OP_MATMUL_T:
        return 2 * outputs * last_dimension(input);
    case TOSART_OP_AVG_POOL2D:
    case TOSART_OP_MAX_POOL2D:
        return outputs * node->attrs.kernel.at[0] * node->attrs.kernel.at[1];
    default:
        break;
    }
    ir_family family = ir_op(node->op)->family;
    return family == FAMILY_REDUCTION ? inputs : family == FAMILY_LAYOUT || family == FAMILY_DATA ? 0 : outputs;
}
