#include "ir/queries.h"
#include "passes/passes.h"
#include "verify/ranges.h"

static bool is_needed(const pass_context *context, const ir_node *node, const bool *live) {
    /* Control flow and CUSTOM operators may have effects. */
    if (node->op == TOSART_OP_VARIABLE_WRITE || ir_op(node->op)->family == FAMILY_CONTROL)
        return true;
    for (int i = 0; i < node->outputs.count; i++)
        if (live[node->outputs.at[i]->id])
            return true;
    /* What nothing reads changes no value, so only a strict run cares. */
    return context->graph->checks >= CHECK_ALL && range_needs_check(node, context->graph->checks);
}

static void sweep_block(const pass_context *context, ir_block *block, bool *live) {
    for (int i = 0; i < block->outputs.count; i++)
        live[block->outputs.at[i]->id] = true;
    ir_node **nodes = block->nodes.at;
    for (int n = block->nodes.count - 1; n >= 0; n--) {
        if (!is_needed(context, nodes[n], live)) {
            nodes[n] = NULL;
            continue;
        }
        for (int inner = 0; inner < ir_block_count(nodes[n]); inner++)
            sweep_block(context, nodes[n]->attrs.blocks[inner], live);
        for (int i = 0; i < nodes[n]->inputs.count; i++)
            live[nodes[n]->inputs.at[i]->id] = true;
    }
    int kept = 0;
    for (int n = 0; n < block->nodes.count; n++)
        if (nodes[n])
            nodes[kept++] = nodes[n];
    block->nodes.count = kept;
}

void remove_dead_nodes(const pass_context *context) {
    sweep_block(context, context->graph->main, NEW_ARRAY(context->scratch, bool, context->graph->tensors.count));
}
