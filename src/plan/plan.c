/* The forward sweep over each block, and the plan's interface. */
#include "ir/queries.h"
#include "plan/planner.h"
#include "plan/tuned.h"

static void emit_call(planner *p, const ir_node *node, step_kind kind) {
    plan_call call = {node, NEW_ARRAY(p->memory, plan_view, node->inputs.count),
                      NEW_ARRAY(p->memory, plan_view, node->outputs.count),
                      finish_can_check(node) || plan_node_is_wide_map(node) ? add_check(p, node) : 0};
    for (int i = 0; i < node->inputs.count; i++)
        call.inputs[i] = dense_view_of(p, node->inputs.at[i]);
    for (int i = 0; i < node->outputs.count; i++) {
        call.outputs[i] = new_buffer(p, node->outputs.at[i]);
        if (kind == STEP_REFERENCE)
            set_view(p, node->outputs.at[i], call.outputs[i]);
    }
    plan_step *step = add_step(p, kind, node->outputs.count ? node->outputs.at[0] : NULL, tosart_op_name(node->op));
    step->call = call;
    if (kind == STEP_REFERENCE && step->tensor) {
        step->operations = ir_operations(node);
        complete(p);
    }
}

/* A read takes a copy, since the variable may be written while the value is still needed. */
static void emit_variable_access(planner *p, const ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    const plan_view *home = state_of(p, output)->home;
    if (node->op == TOSART_OP_VARIABLE_READ)
        set_view(p, output, home ? *home : new_buffer(p, output));
    emit_view_copy(p, output, view_of(p, node->inputs.at[0]), view_of(p, output));
}

static bool awaits_epilogue(const planner *p, const ir_tensor *result) {
    const fusion *readers = state_of(p, result)->readers;
    return readers && readers->source == result;
}

static void emit_tuned(planner *p, const ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    const tensor_state *state = state_of(p, output);
    if (needs_guard(p, node))
        emit_call(p, node, STEP_GUARD);
    if (state->member_of) {
        if (state->member_of->nodes.at[0] == node)
            emit_fusion(p, state->member_of);
    } else if (state->core) {
        if (node == state->core->rescale)
            state->core->finish_check = add_check(p, node);
        if (state->core->result == output && !awaits_epilogue(p, output))
            emit_core(p, state->core, NULL, NULL);
    } else if (ir_op(node->op)->family == FAMILY_LAYOUT) {
        emit_layout(p, node);
    } else if (ir_has_trait(node->op, TRAIT_TAKES_INDICES)) {
        emit_indexed(p, node);
    } else {
        plan_refuse_operator(node->op);
    }
}

void emit_block(planner *p, const ir_block *block) {
    const ir_block *outer = p->block;
    p->block = block;
    fuse_block(p, block);
    place_results(p, block);
    for (int n = 0; n < block->nodes.count; n++) {
        const ir_node *node = block->nodes.at[n];
        if (node->outputs.count && state_of(p, node->outputs.at[0])->stays_coded)
            continue;
        if (ir_block_count(node))
            emit_control(p, node);
        else if (ir_op(node->op)->family == FAMILY_DATA)
            emit_variable_access(p, node);
        else if (node->outputs.count && state_of(p, node->outputs.at[0])->tuned)
            emit_tuned(p, node);
        else
            emit_call(p, node, STEP_REFERENCE);
    }
    p->block = outer;
}

static plan_view *give_buffers(planner *p, const ir_tensors *tensors) {
    plan_view *views = NEW_ARRAY(p->memory, plan_view, tensors->count);
    for (int i = 0; i < tensors->count; i++) {
        if (!ir_is_constant(tensors->at[i]))
            set_view(p, tensors->at[i], new_buffer(p, tensors->at[i]));
        views[i] = view_of(p, tensors->at[i]);
    }
    return views;
}

static tosart_status build_plan(void *argument, tosart_error *error) {
    (void)error;
    planner *p = argument;
    const ir_graph *graph = p->graph;
    const ir_block *main = graph->main;
    const int *uses = ir_count_uses(p->scratch, graph);
    p->tensors = NEW_ARRAY(p->scratch, tensor_state, graph->tensors.count);
    for (int id = 0; id < graph->tensors.count; id++)
        p->tensors[id].uses = uses[id];
    p->plan = NEW(p->memory, plan);
    *p->plan = (plan){.graph = graph};
    p->plan->inputs = give_buffers(p, &main->inputs);
    p->plan->variables = give_buffers(p, &graph->variables);
    p->block = main;
    emit_block(p, main);
    p->plan->outputs = NEW_ARRAY(p->memory, plan_view, main->outputs.count);
    for (int i = 0; i < main->outputs.count; i++)
        p->plan->outputs[i] = dense_view_of(p, main->outputs.at[i]);
    merge_variable_copies(p);
    find_lifetimes(p);
    plan_assign_offsets(p->plan, 0, p->scratch);
    return TOSART_OK;
}

tosart_status plan_create(ir_graph *graph, const plan_options *options, plan **result, tosart_error *error) {
    arena scratch = {.limit = graph->memory.limit};
    planner p = {.graph = graph, .options = options, .memory = &graph->memory, .scratch = &scratch};
    tosart_status status = arena_guard(build_plan, &p, error);
    arena_release(&scratch);
    *result = p.plan;
    return status;
}
