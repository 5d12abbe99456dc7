#include "ir/clone.h"

#include "ir/queries.h"

static ir_tensors clone_list(arena *memory, const ir_graph *copy, ir_tensors list) {
    ir_tensors cloned = {NEW_ARRAY(memory, ir_tensor *, list.count), list.count, list.count};
    for (int i = 0; i < list.count; i++)
        cloned.at[i] = copy->tensors.at[list.at[i]->id];
    return cloned;
}

static ir_block *clone_block(arena *memory, ir_graph *copy, const ir_block *original) {
    ir_block *block = NEW(memory, ir_block);
    *block = (ir_block){
        .name = original->name,
        .region = original->region,
        .tensors = clone_list(memory, copy, original->tensors),
        .inputs = clone_list(memory, copy, original->inputs),
        .outputs = clone_list(memory, copy, original->outputs),
    };
    PUSH(memory, copy->blocks, block);
    for (int n = 0; n < original->nodes.count; n++) {
        ir_node *node = arena_copy(memory, original->nodes.at[n], sizeof *node);
        node->inputs = clone_list(memory, copy, node->inputs);
        node->outputs = clone_list(memory, copy, node->outputs);
        for (int i = 0; i < node->outputs.count; i++)
            node->outputs.at[i]->producer = node;
        for (int inner = 0; inner < ir_block_count(node); inner++)
            node->attrs.blocks[inner] = clone_block(memory, copy, node->attrs.blocks[inner]);
        PUSH(memory, block->nodes, node);
    }
    return block;
}

const ir_graph *ir_clone(ir_graph *graph) {
    arena *memory = &graph->memory;
    ir_graph *copy = NEW(memory, ir_graph);
    *copy =
        (ir_graph){.name = graph->name, .version = graph->version, .limits = graph->limits, .checks = graph->checks};
    for (int id = 0; id < graph->tensors.count; id++) {
        ir_tensor *tensor = arena_copy(memory, graph->tensors.at[id], sizeof *tensor);
        tensor->producer = NULL;
        PUSH(memory, copy->tensors, tensor);
    }
    copy->variables = clone_list(memory, copy, graph->variables);
    copy->main = clone_block(memory, copy, graph->main);
    return copy;
}
