#include "passes/rewrite.h"
#include "verify/ranges.h"

static value_range range_of(value_range *ranges, const ir_tensor *tensor) {
    if (!ranges[tensor->id].known)
        ranges[tensor->id] = ir_is_constant(tensor) ? range_of_data(tensor, tensor->data) : range_of_type(tensor);
    return ranges[tensor->id];
}

/* A node's output range holds for later nodes even where it is not proved: the run checks it before they start. */
static bool prove(rewriter *sweep, ir_node *node) {
    value_range *ranges = sweep->user, inputs[RANGE_INPUTS];
    ir_family family = ir_op(node->op)->family;
    bool has_only_floats = type_is_float(node->outputs.at[0]->type) && !range_has_requirements(node);
    if (family == FAMILY_CONTROL || family == FAMILY_DATA || has_only_floats)
        return false;
    for (int i = 0; i < node->inputs.count && i < RANGE_INPUTS; i++)
        inputs[i] = range_of(ranges, node->inputs.at[i]);
    node->is_proved |= range_proves(node, inputs, &ranges[node->outputs.at[0]->id]);
    return false;
}

void prove_requirements(const pass_context *context) {
    if (context->graph->checks)
        rewrite(context, prove, NEW_ARRAY(context->scratch, value_range, context->graph->tensors.count));
}
