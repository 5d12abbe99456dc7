/* Turns what the lowerings emitted into a model's graph: only what is needed, each tensor under a name of its own. */
#include <string.h>

#include "formats/prune.h"
#include "formats/tflite/translation.h"
#include "ir/queries.h"

/* How much of a name to repeat in those that are made from it: its start, ending between two characters. */
static size_t stem_length(const char *name) {
    enum { LONGEST_STEM = 96, CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    size_t length = strnlen(name, LONGEST_STEM);
    while (length && (name[length] & CONTINUATION_MASK) == CONTINUATION)
        length--;
    return length;
}

/* "<stem>/<id>", without printf, as a model has thousands. The id sets it apart from the others
 * that are made here. */
static const char *invent_name(arena *memory, const ir_tensor *tensor) {
    size_t stem = stem_length(tensor->name), end = stem + 2;
    for (int rest = tensor->id; rest >= 10; rest /= 10)
        end++;
    char *name = memcpy(arena_alloc(memory, 1, end + 1), tensor->name, stem);
    name[stem] = '/';
    for (int rest = tensor->id; --end > stem; rest /= 10)
        name[end] = (char)('0' + rest % 10);
    return name;
}

static void declare(translation *t, ir_block *block, ir_tensor *tensor) {
    arena *memory = &t->graph->memory;
    PUSH(memory, block->tensors, tensor);
    if (t->notes.at[tensor->id].is_named)
        return;
    tensor->name = invent_name(memory, tensor);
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
    graph->main = prune_block(&graph->memory, graph, graph->main, kept);
    graph->blocks.count = 0;
    list_contents(t, graph->main);
    for (int i = 0; i < graph->tensors.count; i++)
        if (graph->tensors.at[i]->is_variable)
            declare(t, graph->main, graph->tensors.at[i]);
}
