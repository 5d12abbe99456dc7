/* Runs whole graphs: storage, control flow and precise mode. */
#include <inttypes.h>
#include <string.h>

#include "reference/evaluation.h"

struct reference_interpreter {
    const ir_graph *graph;
    void **storage; /* by tensor id; NULL for constants */
    void *scratch;
    const void **inputs; /* of the node being computed */
    void **outputs;
};

typedef struct run {
    reference_interpreter *interpreter;
    const reference_options *options;
    int64_t turns;
    tosart_error *error;
} run;

typedef struct needs {
    size_t scratch_bytes;
    int64_t inputs, outputs;
} needs;

static void measure(const ir_block *block, needs *most) {
    for (int i = 0; i < block->nodes.count; i++) {
        const ir_node *node = block->nodes.at[i];
        most->scratch_bytes = (size_t)max64((int64_t)most->scratch_bytes, (int64_t)reference_scratch_bytes(node));
        most->inputs = max64(most->inputs, node->inputs.count);
        most->outputs = max64(most->outputs, node->outputs.count);
        if (ir_op(node->op)->attributes & ATTR_BLOCKS) {
            measure(node->attrs.blocks[0], most);
            measure(node->attrs.blocks[1], most);
        }
    }
}

reference_interpreter *reference_create(arena *memory, const ir_graph *graph) {
    needs most = {0};
    measure(graph->main, &most);
    reference_interpreter *interpreter = NEW(memory, reference_interpreter);
    *interpreter = (reference_interpreter){
        graph, NEW_ARRAY(memory, void *, graph->tensors.count), arena_buffer(memory, most.scratch_bytes),
        NEW_ARRAY(memory, const void *, most.inputs), NEW_ARRAY(memory, void *, most.outputs)};
    for (int id = 0; id < graph->tensors.count; id++) {
        const ir_tensor *tensor = graph->tensors.at[id];
        if (!ir_is_constant(tensor) && ir_is_static(tensor))
            interpreter->storage[id] = arena_alloc(memory, (size_t)ir_bytes(tensor), 1);
    }
    return interpreter;
}

void *reference_storage(reference_interpreter *interpreter, const ir_tensor *tensor) {
    return interpreter->storage[tensor->id];
}

static const void *value_of(const run *r, const ir_tensor *tensor) {
    return ir_is_constant(tensor) ? tensor->data : reference_storage(r->interpreter, tensor);
}

static void assign(const run *r, const ir_tensor *tensor, const void *value) {
    if (!ir_is_constant(tensor) && ir_bytes(tensor))
        memmove(reference_storage(r->interpreter, tensor), value, (size_t)ir_bytes(tensor));
}

static void assign_all(const run *r, ir_tensors targets, ir_tensor *const *sources) {
    for (int i = 0; i < targets.count; i++)
        assign(r, targets.at[i], value_of(r, sources[i]));
}

static bool is_true(const run *r, const ir_tensor *condition) {
    return load_int(TOSART_BOOL, value_of(r, condition), 0);
}

static tosart_status run_block(run *r, const ir_block *block);

static tosart_status call_block(run *r, const ir_block *block, ir_tensor *const *arguments) {
    assign_all(r, block->inputs, arguments);
    return run_block(r, block);
}

static tosart_status check_cancelled(const run *r) {
    if (r->options->cancelled && atomic_exchange(r->options->cancelled, false))
        return fail(r->error, TOSART_CANCELLED, "the run was cancelled");
    return TOSART_OK;
}

static tosart_status run_if(run *r, const ir_node *node) {
    const ir_block *branch = node->attrs.blocks[is_true(r, node->inputs.at[0]) ? 0 : 1];
    TRY(call_block(r, branch, node->inputs.at + 1));
    assign_all(r, node->outputs, branch->outputs.at);
    return TOSART_OK;
}

/* The node's outputs carry the state from turn to turn. */
static tosart_status run_while(run *r, const ir_node *node) {
    const ir_block *condition = node->attrs.blocks[0], *body = node->attrs.blocks[1];
    int64_t limit = r->interpreter->graph->limits.max_loop_turns;
    assign_all(r, node->outputs, node->inputs.at);
    for (;;) {
        TRY(check_cancelled(r));
        TRY(call_block(r, condition, node->outputs.at));
        if (!is_true(r, condition->outputs.at[0]))
            return TOSART_OK;
        if (limit >= 0 && r->turns++ >= limit)
            return ir_fail(r->error, TOSART_LIMIT, node,
                           "loops took more than the limit of %" PRId64 " turns (max_loop_turns)", limit);
        TRY(call_block(r, body, node->outputs.at));
        assign_all(r, node->outputs, body->outputs.at);
    }
}

static void *const *outputs_of(const run *r, const ir_node *node) {
    for (int i = 0; i < node->outputs.count; i++)
        r->interpreter->outputs[i] = reference_storage(r->interpreter, node->outputs.at[i]);
    return r->interpreter->outputs;
}

static tosart_status run_node(run *r, const ir_node *node) {
    if (node->op == TOSART_OP_COND_IF)
        return run_if(r, node);
    if (node->op == TOSART_OP_WHILE_LOOP)
        return run_while(r, node);
    for (int i = 0; i < node->inputs.count; i++)
        r->interpreter->inputs[i] = value_of(r, node->inputs.at[i]);
    return evaluate(&(evaluation){node, r->interpreter->inputs, outputs_of(r, node), r->interpreter->scratch,
                                  r->interpreter->graph->checks, r->options->precision, .error = r->error});
}

static tosart_status run_block(run *r, const ir_block *block) {
    for (int i = 0; i < block->nodes.count; i++) {
        const ir_node *node = block->nodes.at[i];
        TRY(check_cancelled(r));
        TRY(run_node(r, node));
        if (r->options->observe)
            TRY(r->options->observe(r->options->user, node, outputs_of(r, node), r->error));
    }
    return TOSART_OK;
}

tosart_status reference_run(reference_interpreter *interpreter, const reference_options *options,
                            const void *const *inputs, void *const *outputs, tosart_error *error) {
    const ir_block *entry = interpreter->graph->main;
    run r = {interpreter, options, .error = error};
    for (int i = 0; i < entry->inputs.count; i++)
        assign(&r, entry->inputs.at[i], inputs[i]);
    TRY(run_block(&r, entry));
    for (int i = 0; i < entry->outputs.count; i++) {
        const ir_tensor *output = entry->outputs.at[i];
        if (ir_bytes(output))
            memcpy(outputs[i], value_of(&r, output), (size_t)ir_bytes(output));
    }
    return TOSART_OK;
}

static void widen_tensor(ir_graph *graph, ir_tensor *tensor) {
    ir_tensor narrow = *tensor;
    tensor->type = TOSART_FP64;
    tensor->scale_type = tensor->block_size > 0 ? TOSART_FP64 : tensor->scale_type;
    tensor->is_lasting = false;
    tensor->declared = narrow.type;
    if (!tensor->data)
        return;
    size_t count = (size_t)ir_count(tensor);
    double *values = arena_alloc(&graph->memory, (size_t)ir_bytes(tensor), 1);
    tosart_to_doubles(narrow.type, narrow.data, count, values);
    if (tensor->block_size > 0)
        tosart_to_doubles(narrow.scale_type, (const char *)narrow.data + scales_offset(&narrow),
                          count / (size_t)tensor->block_size, values + count);
    tensor->data = values;
}

void reference_widen(ir_graph *graph) {
    for (int id = 0; id < graph->tensors.count; id++)
        if (type_is_float(graph->tensors.at[id]->type))
            widen_tensor(graph, graph->tensors.at[id]);
}
