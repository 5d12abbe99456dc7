#include "passes/rewrite.h"

#include <string.h>

#include "ir/queries.h"

static void update(const rewriter *sweep, ir_tensors *tensors) {
    for (int i = 0; sweep->replacements && i < tensors->count; i++) {
        int id = tensors->at[i]->id;
        if (id < sweep->known_tensors && sweep->replacements[id])
            tensors->at[i] = sweep->replacements[id];
    }
}

static void rewrite_block(rewriter *sweep, ir_block *block, rewrite_rule *rule) {
    int count = block->nodes.count;
    ir_node **nodes = arena_copy(sweep->context->scratch, block->nodes.at, (size_t)count * sizeof(ir_node *));
    block->nodes.count = 0;
    for (int i = 0; i < count; i++) {
        ir_node *node = nodes[i];
        update(sweep, &node->inputs);
        for (int inner = 0; inner < ir_block_count(node); inner++)
            rewrite_block(sweep, node->attrs.blocks[inner], rule);
        sweep->block = block;
        sweep->current = node;
        if (!node->outputs.count || !rule(sweep, node))
            PUSH(&sweep->graph->memory, block->nodes, node);
    }
    update(sweep, &block->outputs);
}

static void sweep_graph(const pass_context *context, rewrite_rule *rule, void *user, int *uses) {
    ir_graph *graph = context->graph;
    rewriter sweep = {
        .context = context, .graph = graph, .user = user, .known_tensors = graph->tensors.count, .uses = uses};
    rewrite_block(&sweep, graph->main, rule);
}

void rewrite(const pass_context *context, rewrite_rule *rule, void *user) {
    sweep_graph(context, rule, user, NULL);
}

void rewrite_with_uses(const pass_context *context, rewrite_rule *rule, void *user) {
    sweep_graph(context, rule, user, ir_count_uses(context->scratch, context->graph));
}

bool replace_output(rewriter *sweep, ir_tensor *value) {
    int id = sweep->current->outputs.at[0]->id;
    if (!sweep->replacements)
        sweep->replacements = NEW_ARRAY(sweep->context->scratch, ir_tensor *, sweep->known_tensors);
    sweep->replacements[id] = value;
    if (sweep->uses && value->id < sweep->known_tensors)
        sweep->uses[value->id] += sweep->uses[id] - 1;
    return true;
}

bool has_one_use(const rewriter *sweep, const ir_tensor *tensor) {
    return tensor->id >= sweep->known_tensors || sweep->uses[tensor->id] == 1;
}

ir_tensor *emit_tensor(rewriter *sweep, tosart_type type, int rank, const int64_t *dims) {
    return ir_add_tensor(sweep->graph, NULL, sweep->current->outputs.at[0]->name, type, rank, dims);
}

ir_tensor *emit_constant(rewriter *sweep, tosart_type type, int rank, const int64_t *dims, const void *data) {
    ir_tensor *constant = emit_tensor(sweep, type, rank, dims);
    constant->data = arena_copy(&sweep->graph->memory, data, (size_t)ir_bytes(constant));
    return constant;
}

ir_tensor *emit_shape(rewriter *sweep, int count, const int64_t *values) {
    return emit_constant(sweep, TOSART_SHAPE, 1, (int64_t[]){count}, values);
}

ir_node *emit_node(rewriter *sweep, tosart_op op, int input_count, ir_tensor *const *inputs, ir_tensor *output) {
    ir_node *node = ir_add_node(sweep->graph, sweep->block, op, input_count, inputs, output);
    node->location = sweep->current->location;
    return node;
}

ir_node *emit_copy(rewriter *sweep, ir_tensor *output) {
    const ir_node *original = sweep->current;
    ir_node *node = emit_node(sweep, original->op, original->inputs.count, original->inputs.at, output);
    node->attrs = original->attrs;
    node->is_proved = original->is_proved;
    return node;
}

bool emit_reshape_to(rewriter *sweep, ir_tensor *input, ir_tensor *output) {
    emit_node(sweep, TOSART_OP_RESHAPE, 2, (ir_tensor *[]){input, emit_shape(sweep, output->rank, output->dims)},
              output);
    return true;
}

ir_tensor *emit_reshape(rewriter *sweep, ir_tensor *input, int rank, const int64_t *dims) {
    if (rank == input->rank && (!rank || !memcmp(dims, input->dims, (size_t)rank * sizeof *dims)))
        return input;
    ir_tensor *output = emit_tensor(sweep, input->type, rank, dims);
    emit_reshape_to(sweep, input, output);
    return output;
}

ir_tensor *emit_transpose(rewriter *sweep, ir_tensor *input, const int32_t *perms) {
    int64_t dims[TOSART_MAX_RANK];
    bool moves = false;
    for (int axis = 0; axis < input->rank; axis++) {
        dims[axis] = input->dims[perms[axis]];
        moves |= perms[axis] != axis;
    }
    if (!moves)
        return input;
    ir_tensor *output = emit_tensor(sweep, input->type, input->rank, dims);
    emit_node(sweep, TOSART_OP_TRANSPOSE, 1, &input, output)->attrs.perms =
        ir_copy_ints(sweep->graph, input->rank, perms);
    return output;
}

ir_ints shape_as_ints(rewriter *sweep, const ir_tensor *shape) {
    int count = (int)ir_count(shape);
    int32_t *values = NEW_ARRAY(&sweep->graph->memory, int32_t, count);
    for (int i = 0; i < count; i++)
        values[i] = (int32_t)ir_int_at(shape, i);
    return (ir_ints){values, count};
}
