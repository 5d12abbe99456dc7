#include "formats/tosa/write/rescale_first.h"

#include "ir/queries.h"

/* The RESHAPE that can follow `node` instead of feeding it, or NULL. */
static ir_node *movable_reshape(const ir_node *node, const int *uses) {
    const ir_tensor *middle = node->op == TOSART_OP_RESCALE ? node->inputs.at[0] : NULL;
    if (!middle || middle->type != TOSART_INT48 || uses[middle->id] != 1 || !middle->producer ||
        middle->producer->op != TOSART_OP_RESHAPE)
        return NULL;
    const ir_tensor *source = middle->producer->inputs.at[0];
    bool keeps_channels = source->rank > 0 && middle->rank > 0 && source->dims[source->rank - 1] > 0 &&
                          source->dims[source->rank - 1] == middle->dims[middle->rank - 1];
    return keeps_channels && !source->is_variable ? middle->producer : NULL;
}

/* Returns the RESHAPE that now follows `rescale`, and leaves the earlier one without operands. */
static ir_node *exchange(ir_graph *graph, ir_node *reshape, ir_node *rescale) {
    ir_tensor *source = reshape->inputs.at[0], *middle = rescale->inputs.at[0], *result = rescale->outputs.at[0];
    middle->type = result->type;
    middle->rank = source->rank;
    middle->dims = source->dims;
    middle->producer = rescale;
    rescale->inputs.at[0] = source;
    rescale->outputs.at[0] = middle;
    reshape->inputs.count = 0;
    return ir_add_node(graph, NULL, TOSART_OP_RESHAPE, 2, (ir_tensor *[]){middle, reshape->inputs.at[1]}, result);
}

void rescale_before_reshaping(ir_graph *graph) {
    const int *uses = ir_count_uses(&graph->memory, graph);
    for (int i = 0; i < graph->blocks.count; i++) {
        ir_nodes *nodes = &graph->blocks.at[i]->nodes, all = {0};
        for (int j = 0; j < nodes->count; j++) {
            ir_node *reshape = movable_reshape(nodes->at[j], uses);
            PUSH(&graph->memory, all, nodes->at[j]);
            if (reshape)
                PUSH(&graph->memory, all, exchange(graph, reshape, nodes->at[j]));
        }
        nodes->count = 0;
        for (int j = 0; j < all.count; j++)
            if (all.at[j]->op != TOSART_OP_RESHAPE || all.at[j]->inputs.count)
                nodes->at[nodes->count++] = all.at[j];
    }
}
