#include "formats/prune.h"

#include "base/names.h"
#include "ir/queries.h"

static void need(bool *is_needed, ir_tensors tensors) {
    for (int i = 0; i < tensors.count; i++)
        is_needed[tensors.at[i]->id] = true;
}

static bool has_effects(const ir_node *node) {
    for (int i = 0; i < ir_block_count(node); i++)
        for (int j = 0; j < node->attrs.blocks[i]->nodes.count; j++)
            if (has_effects(node->attrs.blocks[i]->nodes.at[j]))
                return true;
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.at[i]->is_variable)
            return true;
    return !node->outputs.count && node->op == TOSART_OP_CUSTOM;
}

static bool has_needed_output(const bool *is_needed, const ir_node *node) {
    for (int i = 0; i < node->outputs.count; i++)
        if (is_needed[node->outputs.at[i]->id])
            return true;
    return false;
}

static ir_block *copy_needed(arena *memory, const ir_block *block, bool *is_needed) {
    need(is_needed, block->outputs);
    ir_node **end = NEW_ARRAY(memory, ir_node *, block->nodes.count) + block->nodes.count, **first = end;
    for (int i = block->nodes.count - 1; i >= 0; i--) {
        ir_node *node = block->nodes.at[i];
        if (!has_needed_output(is_needed, node) && !has_effects(node))
            continue;
        need(is_needed, node->inputs);
        if (ir_block_count(node))
            node = arena_copy(memory, node, sizeof *node);
        for (int j = 0; j < ir_block_count(node); j++)
            node->attrs.blocks[j] = copy_needed(memory, node->attrs.blocks[j], is_needed);
        *--first = node;
    }
    ir_block *copy = arena_copy(memory, block, sizeof *block);
    copy->nodes = (ir_nodes){first, (int)(end - first), (int)(end - first)};
    return copy;
}

ir_block *prune_block(arena *memory, const ir_graph *graph, const ir_block *block, ir_tensors kept) {
    bool *is_needed = NEW_ARRAY(memory, bool, graph->tensors.count);
    need(is_needed, kept);
    return copy_needed(memory, block, is_needed);
}

const ir_graph *prune_to_tensors(arena *memory, const ir_graph *graph, const char *const *names, size_t count) {
    name_map wanted = {0};
    for (size_t i = 0; names && i < count; i++)
        if (names[i])
            names_put(memory, &wanted, names[i], &wanted);
    ir_block entry = *graph->main;
    entry.outputs.count = 0;
    ir_tensors kept = {0};
    for (int i = 0; i < entry.tensors.count; i++)
        if (names_find(&wanted, entry.tensors.at[i]->name))
            PUSH(memory, kept, entry.tensors.at[i]);
    ir_graph *view = arena_copy(memory, graph, sizeof *graph);
    view->main = prune_block(memory, graph, &entry, kept);
    return view;
}
