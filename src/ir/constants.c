#include "ir/constants.h"

#include <string.h>

enum {
    /* Enough for any shape. The rules that keep a run in bounds were checked on these. */
    MAX_COPIED_BYTES = TOSART_MAX_RANK * sizeof(int64_t),
    /* Enough for a scale or a bias on each channel. */
    MAX_KEY_BYTES = 64 << 10,
};

static void copy_text(arena *memory, const char **text) {
    if (*text)
        *text = arena_copy(memory, *text, strlen(*text) + 1);
}

static void copy_from_file(ir_graph *graph) {
    arena *memory = &graph->memory;
    for (int id = 0; id < graph->tensors.count; id++) {
        ir_tensor *tensor = graph->tensors.at[id];
        copy_text(memory, &tensor->name);
        copy_text(memory, &tensor->variable_name);
        if (tensor->data && ir_is_static(tensor) && ir_bytes(tensor) <= MAX_COPIED_BYTES)
            tensor->data = arena_copy(memory, tensor->data, (size_t)ir_bytes(tensor));
    }
    for (int id = 0; id < graph->blocks.count; id++) {
        ir_block *block = graph->blocks.at[id];
        copy_text(memory, &block->name);
        copy_text(memory, &block->region);
        for (int n = 0; n < block->nodes.count; n++) {
            ir_node *node = block->nodes.at[n];
            copy_text(memory, &node->location);
            copy_text(memory, &node->attrs.operator_name);
            copy_text(memory, &node->attrs.domain_name);
        }
    }
}

void ir_settle(ir_graph *graph, const file_mapping *file) {
    graph->file = file;
    graph->store = store_create(&graph->memory);
    if (file)
        copy_from_file(graph);
    for (int id = 0; id < graph->tensors.count; id++)
        graph->tensors.at[id]->is_lasting = graph->tensors.at[id]->data != NULL;
}

bool ir_add_constant_to_key(arena *memory, store_key *key, const ir_tensor *constant) {
    int64_t bytes = ir_bytes(constant);
    if (!constant->is_lasting && (constant->type == TOSART_SHAPE || bytes > MAX_KEY_BYTES))
        return false;
    STORE_KEY_ADD(memory, key, constant->type, constant->is_lasting);
    if (constant->is_lasting)
        STORE_KEY_ADD(memory, key, (intptr_t)constant->data, bytes);
    else
        store_key_add_bytes(memory, key, constant->data, (size_t)bytes);
    return true;
}
