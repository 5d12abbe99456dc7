/* Each layer of a DenseNet joins all the earlier layers' results again. A tensor has only one home, so all but one of
 * those CONCATs would copy it. Each takes the one before as its first input instead, and then they nest in place. */
#include <string.h>

#include "passes/rewrite.h"

/* The latest CONCAT that began with some tensor. */
typedef struct earlier_concat {
    const ir_block *block;
    const ir_node *node;
    ir_tensors inputs; /* as the graph had them */
} earlier_concat;

static bool extend(rewriter *sweep, ir_node *concat) {
    if (concat->op != TOSART_OP_CONCAT)
        return false;
    const ir_tensors inputs = concat->inputs;
    earlier_concat *latest = (earlier_concat *)sweep->user + inputs.at[0]->id, before = *latest;
    size_t size = sizeof(ir_tensor *);
    *latest = (earlier_concat){sweep->block, concat, inputs};
    latest->inputs.at = arena_copy(sweep->context->scratch, inputs.at, (size_t)inputs.count * size);
    int shared = before.inputs.count;
    if (before.block != sweep->block || before.node->attrs.axis != concat->attrs.axis || shared >= inputs.count ||
        memcmp(before.inputs.at, inputs.at, (size_t)shared * size) != 0)
        return false;
    inputs.at[0] = before.node->outputs.at[0];
    memmove(inputs.at + 1, inputs.at + shared, (size_t)(inputs.count - shared) * size);
    concat->inputs.count -= shared - 1;
    return false;
}

void extend_concats(const pass_context *context) {
    rewrite(context, extend, NEW_ARRAY(context->scratch, earlier_concat, context->graph->tensors.count));
}
