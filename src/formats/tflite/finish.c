/* Turns what the lowerings emitted into a model's graph: only what is needed, each tensor under a name of its own. */
#include <string.h>

#include "formats/tflite/translation.h"
#include "ir/queries.h"

typedef struct finisher {
    translation *t;
    bool *is_needed; /* by tensor id */
} finisher;

static void need(finisher *f, ir_tensors tensors) {
    for (int i = 0; i < tensors.count; i++)
        f->is_needed[tensors.at[i]->id] = true;
}

static bool changes_state(const ir_node *node) {
    for (int i = 0; i < ir_block_count(node); i++)
        for (int j = 0; j < node->attrs.blocks[i]->nodes.count; j++)
            if (changes_state(node->attrs.blocks[i]->nodes.at[j]))
                return true;
    return node->outputs.count ? node->outputs.at[0]->is_variable : node->op == TOSART_OP_CUSTOM;
}

static bool has_needed_output(const finisher *f, const ir_node *node) {
    for (int i = 0; i < node->outputs.count; i++)
        if (f->is_needed[node->outputs.at[i]->id])
            return true;
    return false;
}

static void drop_needless_nodes(finisher *f, ir_block *block) {
    need(f, block->outputs);
    int first_kept = block->nodes.count;
    for (int i = block->nodes.count - 1; i >= 0; i--) {
        ir_node *node = block->nodes.at[i];
        if (!has_needed_output(f, node) && !changes_state(node))
            continue;
        need(f, node->inputs);
        for (int j = 0; j < ir_block_count(node); j++)
            drop_needless_nodes(f, node->attrs.blocks[j]);
        block->nodes.at[--first_kept] = node;
    }
    if (first_kept)
        block->nodes.at += first_kept;
    block->nodes.count = block->nodes.capacity = block->nodes.count - first_kept;
}

/* How much of a name to repeat in those that are made from it: its start, ending between two characters. */
static int stem_length(const char *name) {
    enum { LONGEST_STEM = 96, CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    size_t length = strnlen(name, LONGEST_STEM);
    while (length && (name[length] & CONTINUATION_MASK) == CONTINUATION)
        length--;
    return (int)length;
}

/* The id makes the name differ from the others that are made here. */
static void declare(translation *t, ir_block *block, ir_tensor *tensor) {
    arena *memory = &t->graph->memory;
    PUSH(memory, block->tensors, tensor);
    if (t->notes.at[tensor->id].is_named)
        return;
    tensor->name = arena_printf(memory, "%.*s/%d", stem_length(tensor->name), tensor->name, tensor->id);
    while (names_find(&t->file->names, tensor->name))
        tensor->name = arena_printf(memory, "%s_", tensor->name);
}

static void list_contents(translation *t, ir_block *block) {
    ir_graph *graph = t->graph;
    block->id = graph->blocks.count;
    block->name = block->region = block->id ? arena_printf(&graph->memory, "block_%d", block->id) : "main";
    PUSH(&graph->memory, graph->blocks, block);
    for (int i = 0; i < block->inputs.count; i++)
        declare(t, block, block->inputs.at[i]);
    for (int i = 0; i < block->nodes.count; i++) {
        const ir_node *node = block->nodes.at[i];
        for (int j = 0; j < node->outputs.count; j++)
            if (!node->outputs.at[j]->is_variable)
                declare(t, block, node->outputs.at[j]);
        for (int j = 0; j < ir_block_count(node); j++)
            list_contents(t, node->attrs.blocks[j]);
    }
}

void tfl_finish_graph(translation *t, ir_tensors kept) {
    ir_graph *graph = t->graph;
    finisher f = {t, NEW_ARRAY(&t->scratch, bool, graph->tensors.count)};
    need(&f, kept);
    drop_needless_nodes(&f, graph->main);
    graph->blocks.count = 0;
    list_contents(t, graph->main);
    for (int i = 0; i < graph->tensors.count; i++)
        if (graph->tensors.at[i]->is_variable)
            declare(t, graph->main, graph->tensors.at[i]);
}
