#include "ir/queries.h"
#include "passes/rewrite.h"
#include "reference/reference.h"

/* Past these, running a node on tuned kernels is cheaper than folding it. */
enum { FREE_BYTES = 1 << 16, MAX_GROWTH = 8, MAX_OPERATIONS_PER_BYTE = 8 };

static bool is_worth_folding(const ir_node *node) {
    ir_family family = ir_op(node->op)->family;
    if (family == FAMILY_CONTROL || family == FAMILY_DATA || node->outputs.count != 1)
        return false;
    double bytes = 0;
    for (int i = 0; i < node->inputs.count; i++) {
        if (!ir_is_constant(node->inputs.at[i]))
            return false;
        bytes += (double)ir_bytes(node->inputs.at[i]);
    }
    return (double)ir_bytes(node->outputs.at[0]) <= FREE_BYTES + MAX_GROWTH * bytes &&
           ir_operations(node) <= FREE_BYTES + MAX_OPERATIONS_PER_BYTE * bytes;
}

/* NULL if a REQUIRE fails in a strict program: the run then reports it, if it gets there. */
static const void *evaluate(const rewriter *sweep, const ir_node *node) {
    if (node->op == TOSART_OP_RESHAPE || node->op == TOSART_OP_IDENTITY)
        return node->inputs.at[0]->data;
    arena *scratch = sweep->context->scratch;
    const void **inputs = NEW_ARRAY(scratch, const void *, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++)
        inputs[i] = node->inputs.at[i]->data;
    void *result = arena_alloc(&sweep->graph->memory, 1, (size_t)ir_bytes(node->outputs.at[0]));
    void *working = arena_alloc(scratch, 1, reference_scratch_bytes(node));
    return reference_evaluate(node, inputs, &result, working, sweep->graph->checks, NULL) == TOSART_OK ? result : NULL;
}

static bool fold(rewriter *sweep, ir_node *node) {
    const bool *is_result = sweep->user;
    ir_tensor *output = node->outputs.at[0];
    if (is_result[output->id] || !is_worth_folding(node))
        return false;
    output->data = evaluate(sweep, node);
    if (!output->data)
        return false;
    output->producer = NULL;
    for (int i = 0; i < node->inputs.count; i++)
        if (!node->inputs.at[i]->origin)
            output->origin = 0;
    return true;
}

void fold_constants(const pass_context *context) {
    /* Folding a result would enable nothing further, and a model made of constants is there to exercise kernels. */
    const ir_graph *graph = context->graph;
    bool *is_result = NEW_ARRAY(context->scratch, bool, graph->tensors.count);
    for (int i = 0; i < graph->main->outputs.count; i++)
        is_result[graph->main->outputs.at[i]->id] = true;
    rewrite(context, fold, is_result);
}
