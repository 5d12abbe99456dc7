/* GATHER and SCATTER. */
#include "plan/planner.h"

enum { TABLE, INDICES, UPDATES };

/* Whether the buffer holds only this tensor, of which the node being planned is the only reader. */
static bool may_overwrite(const planner *p, const ir_tensor *tensor, const plan_buffer *buffer) {
    if (buffer->kind != BUFFER_ARENA)
        return false;
    for (; state_of(p, tensor)->uses == 1; tensor = tensor->producer->inputs.at[0]) {
        const ir_node *producer = tensor->producer;
        if (!producer) {
            bool is_carried = p->loop && p->block == p->loop->attrs.blocks[1] && buffer->tensor->producer == p->loop;
            return is_carried || (p->block == p->graph->main && buffer->tensor == tensor);
        }
        if (state_of(p, tensor)->block != p->block)
            return false;
        /* The buffer of a CONCAT or PAD may be the home of its inputs too. */
        if (buffer->tensor == tensor)
            return ir_op(producer->op)->family != FAMILY_LAYOUT;
        if (producer->op != TOSART_OP_RESHAPE && producer->op != TOSART_OP_SCATTER)
            return false;
    }
    return false;
}

/* A SCATTER writes into its first input if nothing else needs that: a loop that fills a tensor then copies nothing. */
static plan_view scatter_target(planner *p, const ir_node *node) {
    const ir_tensor *table = node->inputs.at[TABLE], *result = node->outputs.at[0];
    plan_view given = view_of(p, table);
    if (view_is_dense(&given) && may_overwrite(p, table, &p->plan->buffers.at[given.buffer]))
        return dense_view_of(p, table);
    plan_view copy = new_buffer(p, result);
    emit_view_copy(p, result, given, copy);
    return copy;
}

void emit_indexed(planner *p, const ir_node *node) {
    const ir_tensor *result = node->outputs.at[0];
    bool gathers = node->op == TOSART_OP_GATHER;
    plan_indexed operands = {.values = dense_view_of(p, node->inputs.at[gathers ? TABLE : UPDATES])};
    operands.indices = dense_view_of(p, node->inputs.at[INDICES]);
    operands.check = add_check(p, node);
    plan_view output = gathers ? new_buffer(p, result) : scatter_target(p, node);
    set_view(p, result, output);
    plan_step *step = add_step(p, gathers ? STEP_GATHER : STEP_SCATTER, result, tosart_op_name(node->op));
    step->indexed = operands;
    step->output = output;
    complete(p);
}
