#include "random_graphs/oracle.h"

#include <math.h>
#include <string.h>

#include "reference/reference.h"

enum { MAX_INPUTS = 16, MAX_TURNS = 8 };

static void measure(const ir_tensor *tensor, known_value *value) {
    value->largest = value->error = 0;
    for (int64_t i = 0, count = ir_count(tensor); i < count; i++) {
        double number = bounds_at(tensor, (tensor_bounds){.exact = value->data}, i).low;
        interval allowed = bounds_at(tensor, value->bounds, i);
        if (isfinite(number))
            value->largest = fmax(value->largest, fabs(number));
        if (allowed.low < allowed.high)
            value->error =
                fmax(value->error, isfinite(number) ? fmax(number - allowed.low, allowed.high - number) : INFINITY);
    }
}

static void store(oracle *o, const ir_tensor *tensor, const void *data, tensor_bounds bounds) {
    known_value *value = oracle_value(o, tensor);
    memmove(value->data, data, (size_t)ir_bytes(tensor));
    value->bounds = bounds.exact ? (tensor_bounds){.exact = value->data} : bounds_copy(o->memory, tensor, bounds);
    measure(tensor, value);
}

known_value *oracle_value(oracle *o, const ir_tensor *tensor) {
    while (o->values.count <= tensor->id)
        PUSH(o->memory, o->values, NULL);
    known_value **value = &o->values.at[tensor->id];
    if (!*value) {
        *value = NEW(o->memory, known_value);
        (*value)->data = arena_alloc(o->memory, 1, (size_t)ir_bytes(tensor));
        (*value)->bounds.exact = (*value)->data;
        if (tensor->data)
            oracle_set(o, tensor, tensor->data);
    }
    return *value;
}

void oracle_set(oracle *o, const ir_tensor *tensor, const void *data) {
    store(o, tensor, data, (tensor_bounds){.exact = data});
}

void oracle_copy(oracle *o, const ir_tensor *target, const ir_tensor *source) {
    const known_value *value = oracle_value(o, source);
    store(o, target, value->data, value->bounds);
}

/* A strict run tests POW's base, which may be on either side of zero. */
static bool may_break_requirement(oracle *o, const ir_node *node) {
    const known_value *base = oracle_value(o, node->inputs.at[0]);
    for (int64_t i = 0; node->op == TOSART_OP_POW && !base->bounds.exact && i < ir_count(node->inputs.at[0]); i++)
        if (bounds_at(node->inputs.at[0], base->bounds, i).low <= 0)
            return true;
    return false;
}

static verdict compute(oracle *o, const ir_node *node, arena *scratch) {
    const void *inputs[MAX_INPUTS];
    tensor_bounds allowed_inputs[MAX_INPUTS], allowed;
    bool is_exact = true;
    for (int i = 0; i < node->inputs.count; i++) {
        const known_value *input = oracle_value(o, node->inputs.at[i]);
        inputs[i] = input->data;
        allowed_inputs[i] = input->bounds;
        is_exact &= input->bounds.exact != NULL;
    }
    const ir_tensor *output = node->outputs.at[0];
    known_value *value = oracle_value(o, output);
    void *working = arena_alloc(scratch, 1, reference_scratch_bytes(node));
    if (reference_evaluate(node, inputs, &value->data, working, o->checks, NULL)) {
        o->broken = node;
        return is_exact ? UNPREDICTABLE : UNSTABLE;
    }
    if (may_break_requirement(o, node) || bounds_evaluate(node, allowed_inputs, &allowed, CHECK_NONE, scratch, NULL))
        return UNSTABLE;
    store(o, output, value->data, allowed);
    bool is_narrow_enough = type_is_float(output->type) && value->error < value->largest / 3;
    return allowed.exact || is_narrow_enough ? STABLE : UNSTABLE;
}

static void copy_all(oracle *o, const ir_tensors *targets, ir_tensor *const *sources) {
    for (int i = 0; i < targets->count; i++)
        oracle_copy(o, targets->at[i], sources[i]);
}

static verdict call(oracle *o, const ir_block *block, ir_tensor *const *arguments) {
    copy_all(o, &block->inputs, arguments);
    return oracle_run(o, block);
}

static verdict run_loop(oracle *o, const ir_node *node) {
    const ir_block *condition = node->attrs.blocks[0], *body = node->attrs.blocks[1];
    copy_all(o, &node->outputs, node->inputs.at);
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        verdict result = call(o, condition, node->outputs.at);
        if (result != STABLE || oracle_value(o, condition->outputs.at[0])->largest == 0)
            return result;
        if ((result = call(o, body, node->outputs.at)) != STABLE)
            return result;
        copy_all(o, &node->outputs, body->outputs.at);
    }
    return UNSTABLE;
}

verdict oracle_evaluate(oracle *o, const ir_node *node) {
    if (!node->inputs.count)
        return STABLE;
    if (ir_op(node->op)->family == FAMILY_DATA) {
        oracle_copy(o, node->outputs.at[0], node->inputs.at[0]);
        return STABLE;
    }
    if (node->op == TOSART_OP_WHILE_LOOP)
        return run_loop(o, node);
    if (node->op == TOSART_OP_COND_IF) {
        const ir_block *branch = node->attrs.blocks[oracle_value(o, node->inputs.at[0])->largest == 0 ? 1 : 0];
        verdict result = call(o, branch, node->inputs.at + 1);
        copy_all(o, &node->outputs, branch->outputs.at);
        return result;
    }
    arena scratch = {0};
    verdict result = compute(o, node, &scratch);
    arena_release(&scratch);
    return result;
}

verdict oracle_run(oracle *o, const ir_block *block) {
    verdict result = STABLE;
    for (int n = 0; n < block->nodes.count && result == STABLE; n++)
        result = oracle_evaluate(o, block->nodes.at[n]);
    return result;
}
