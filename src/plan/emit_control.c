/* COND_IF and WHILE_LOOP become jumps round their blocks' steps. */
#include "plan/planner.h"

/* Returns the step, for land_jump. Without a condition it always jumps. */
static int emit_jump(planner *p, const ir_node *node, const ir_tensor *condition) {
    plan_view view = condition ? view_of(p, condition) : (plan_view){0};
    if (condition)
        view_simplify(&view);
    add_step(p, STEP_JUMP, NULL, tosart_op_name(node->op))->jump.condition = view;
    return p->plan->steps.count - 1;
}

static void land_jump(planner *p, int jump, int target) {
    p->plan->steps.at[jump].jump.target = target;
}

static void emit_with_arguments(planner *p, const ir_block *block, ir_tensor *const *arguments) {
    for (int i = 0; i < block->inputs.count; i++)
        set_view(p, block->inputs.at[i], view_of(p, arguments[i]));
    emit_block(p, block);
}

static void copy_to_outputs(planner *p, const ir_node *node, ir_tensor *const *values) {
    int count = node->outputs.count;
    plan_view *sources = NEW_ARRAY(p->scratch, plan_view, count);
    for (int i = 0; i < count; i++) {
        /* A loop's next value may be a view of its present ones, which these copies overwrite. */
        const ir_tensor *output = node->outputs.at[i];
        plan_view target = view_of(p, output);
        sources[i] = view_of(p, values[i]);
        const plan_buffer *buffer = &p->plan->buffers.at[sources[i].buffer];
        if (buffer->tensor->producer == node && !view_equal(&sources[i], &target)) {
            plan_view saved = new_buffer(p, values[i]);
            emit_view_copy(p, output, sources[i], saved);
            sources[i] = saved;
        }
    }
    for (int i = 0; i < count; i++)
        emit_view_copy(p, node->outputs.at[i], sources[i], view_of(p, node->outputs.at[i]));
}

static void emit_branch(planner *p, const ir_node *node, const ir_block *block) {
    emit_with_arguments(p, block, node->inputs.at + 1);
    copy_to_outputs(p, node, block->outputs.at);
}

static void emit_if(planner *p, const ir_node *node) {
    int to_else = emit_jump(p, node, node->inputs.at[0]);
    emit_branch(p, node, node->attrs.blocks[0]);
    int to_end = emit_jump(p, node, NULL);
    land_jump(p, to_else, p->plan->steps.count);
    emit_branch(p, node, node->attrs.blocks[1]);
    land_jump(p, to_end, p->plan->steps.count);
}

static void emit_while(planner *p, const ir_node *node) {
    const ir_block *condition = node->attrs.blocks[0], *body = node->attrs.blocks[1];
    copy_to_outputs(p, node, node->inputs.at);
    int top = p->plan->steps.count;
    emit_with_arguments(p, condition, node->outputs.at);
    int to_end = emit_jump(p, node, condition->outputs.at[0]);
    const ir_node *outer = p->loop;
    p->loop = node;
    emit_with_arguments(p, body, node->outputs.at);
    p->loop = outer;
    copy_to_outputs(p, node, body->outputs.at);
    land_jump(p, emit_jump(p, node, NULL), top);
    land_jump(p, to_end, p->plan->steps.count);
}

void emit_control(planner *p, const ir_node *node) {
    for (int i = 0; i < node->outputs.count; i++)
        set_view(p, node->outputs.at[i], new_buffer(p, node->outputs.at[i]));
    if (node->op == TOSART_OP_COND_IF)
        emit_if(p, node);
    else
        emit_while(p, node);
}
