/* What every back end asks of a step. */
#include "base/numbers.h"
#include "plan/plan.h"
#include "reference/reference.h"
#include "verify/ranges.h"

void plan_visit_views(const plan_step *step, void (*visit)(void *, const plan_view *, bool), void *user) {
    switch (step->kind) {
    case STEP_MAP:
        break;
    case STEP_COPY:
        visit(user, &step->source, false);
        break;
    case STEP_CONVOLUTION:
    case STEP_DEPTHWISE:
    case STEP_MATMUL:
        visit(user, &step->contraction.input, false);
        visit(user, &step->contraction.weights, false);
        if (step->contraction.bias.rank)
            visit(user, &step->contraction.bias, false);
        break;
    case STEP_POOL:
        visit(user, &step->pool.input, false);
        break;
    case STEP_REDUCE:
        visit(user, &step->reduce.input, false);
        break;
    case STEP_RESIZE:
        visit(user, &step->resize.input, false);
        break;
    case STEP_GATHER:
    case STEP_SCATTER:
        visit(user, &step->indexed.values, false);
        visit(user, &step->indexed.indices, false);
        break;
    case STEP_REFERENCE:
    case STEP_GUARD:
        for (int i = 0; i < step->call.node->inputs.count; i++)
            visit(user, &step->call.inputs[i], false);
        for (int i = 0; i < step->call.node->outputs.count; i++)
            visit(user, &step->call.outputs[i], true);
        return;
    case STEP_JUMP:
        if (step->jump.condition.rank)
            visit(user, &step->jump.condition, false);
        return;
    }
    const plan_expression *expression = step->expression;
    for (int i = 0; expression && i < expression->values.count; i++)
        if (expression->values.at[i].kind == VALUE_LOAD)
            visit(user, expression->values.at[i].view, false);
    visit(user, expression ? &expression->output : &step->output, true);
}

void plan_refuse_operator(tosart_op op) {
    tosart_error error;
    fail(&error, TOSART_UNSUPPORTED, "%s was planned for a kernel that cannot compute it", tosart_op_name(op));
    arena_pass_on(&error);
}

/* The scratch memory starts with the lists of operands. */
static size_t operand_list_bytes(const ir_node *node) {
    return (size_t)round_up((node->inputs.count + node->outputs.count) * (int64_t)sizeof(void *), CACHE_LINE);
}

size_t plan_call_scratch_bytes(const plan_step *step) {
    return operand_list_bytes(step->call.node) + reference_scratch_bytes(step->call.node);
}

static void *address_of(uint8_t *const *buffers, const plan_view *view) {
    return buffers[view->buffer] + view->offset * (int64_t)tosart_type_size(view->type);
}

/* Reads only the operands of at least `least_bits`. The others count as anything that their type holds. */
static bool ranges_suffice(const ir_node *node, ir_checks checks, const void *const *inputs, int least_bits) {
    value_range ranges[RANGE_INPUTS], result;
    for (int i = 0; i < node->inputs.count && i < RANGE_INPUTS; i++) {
        const ir_tensor *input = node->inputs.at[i];
        bool reads = type_bits(input->type) >= least_bits || ir_is_parameter(node->op, i);
        ranges[i] = reads ? range_of_data(input, inputs[i]) : range_of_type(input);
    }
    return range_proves(node, checks, ranges, &result);
}

static bool guard_passes(const ir_node *node, ir_checks checks, const void *const *inputs) {
    /* A bias that arrives with the run is usually all that a convolution's proof lacks. */
    if (ir_op(node->op)->family == FAMILY_CONTRACTION && ranges_suffice(node, checks, inputs, 32))
        return true;
    return ranges_suffice(node, checks, inputs, 0);
}

tosart_status plan_run_call(const plan *planned, const plan_step *step, uint8_t *const *buffers, void *scratch,
                            tosart_error *error) {
    const ir_node *node = step->call.node;
    const void **inputs = scratch;
    void **outputs = (void **)scratch + node->inputs.count;
    for (int i = 0; i < node->inputs.count; i++)
        inputs[i] = address_of(buffers, &step->call.inputs[i]);
    for (int i = 0; i < node->outputs.count; i++)
        outputs[i] = address_of(buffers, &step->call.outputs[i]);
    if (step->kind == STEP_GUARD && guard_passes(node, planned->graph->checks, inputs))
        return TOSART_OK;
    return reference_evaluate(node, inputs, outputs, (char *)scratch + operand_list_bytes(node), planned->graph->checks,
                              error);
}

tosart_status plan_report_fault(const plan *planned, const plan_fault *fault, tosart_error *error) {
    return reference_explain(planned->checks.at[fault->check - 1], fault->operands, error);
}

tosart_status plan_run_jump(const plan *planned, const plan_step *step, uint8_t *const *buffers, int *next,
                            int64_t *turns, tosart_error *error) {
    if (step->jump.condition.rank && *(const uint8_t *)address_of(buffers, &step->jump.condition))
        return TOSART_OK;
    int64_t limit = planned->graph->limits.max_loop_turns;
    if (step->jump.target < *next && ++*turns > limit && limit >= 0)
        return fail(error, TOSART_LIMIT, "WHILE_LOOP: more than the limit of %lld turns (max_loop_turns)",
                    (long long)limit);
    *next = step->jump.target;
    return TOSART_OK;
}

uint8_t **plan_place_buffers(const plan *planned, arena *memory) {
    uint8_t *base = arena_uninitialized_buffer(memory, planned->arena_bytes);
    uint8_t **addresses = NEW_ARRAY(memory, uint8_t *, planned->buffers.count);
    for (int b = 0; b < planned->buffers.count; b++) {
        const plan_buffer *buffer = &planned->buffers.at[b];
        if (buffer->kind == BUFFER_ARENA)
            addresses[b] = base + buffer->offset;
        else if (buffer->kind == BUFFER_CONSTANT)
            addresses[b] = (uint8_t *)buffer->tensor->data;
    }
    return addresses;
}
