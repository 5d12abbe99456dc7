/* Any subset of the entry block's nodes is a graph: what they need and do not compute becomes an input, with the value
 * that it had, and what none of them reads becomes an output. */
#include "ir/queries.h"
#include "random_graphs/trial.h"

typedef struct shrinker {
    trial *t;
    ir_block entry;
    oracle values;
    bool *dropped; /* the entry block's nodes, and then its outputs */
} shrinker;

static void add_blocks(ir_graph *graph, const ir_node *node) {
    for (int inner = 0; inner < ir_block_count(node); inner++) {
        ir_block *block = node->attrs.blocks[inner];
        block->id = graph->blocks.count;
        PUSH(&graph->memory, graph->blocks, block);
        for (int n = 0; n < block->nodes.count; n++)
            add_blocks(graph, block->nodes.at[n]);
    }
}

/* Constants stay for as long as they are read. Marks what the nodes compute. */
static void choose_nodes(const shrinker *s, const int *uses, bool *computed) {
    ir_graph *graph = s->t->g.graph;
    graph->main->nodes = (ir_nodes){0};
    graph->blocks.at = NULL;
    graph->blocks.count = graph->blocks.capacity = 0;
    PUSH(&graph->memory, graph->blocks, graph->main);
    for (int n = 0; n < s->entry.nodes.count; n++) {
        ir_node *node = s->entry.nodes.at[n];
        if (node->inputs.count ? s->dropped[n] : !uses || !uses[RESULT(node)->id])
            continue;
        PUSH(&graph->memory, graph->main->nodes, node);
        add_blocks(graph, node);
        for (int i = 0; i < node->outputs.count; i++)
            computed[node->outputs.at[i]->id] = true;
    }
}

static void choose_interface(shrinker *s, const int *uses, const bool *computed) {
    test_graph *g = &s->t->g;
    arena *memory = &g->graph->memory;
    ir_block *entry = g->graph->main;
    g->inputs.count = 0;
    for (int i = 0; i < s->entry.outputs.count; i++)
        if (!s->dropped[s->entry.nodes.count + i] && uses[s->entry.outputs.at[i]->id])
            PUSH(memory, entry->outputs, s->entry.outputs.at[i]);
    for (int i = 0; i < s->entry.tensors.count; i++) {
        ir_tensor *tensor = s->entry.tensors.at[i];
        if (uses[tensor->id] || computed[tensor->id])
            PUSH(memory, entry->tensors, tensor);
        if (!uses[tensor->id] && computed[tensor->id] && !tensor->is_variable)
            PUSH(memory, entry->outputs, tensor);
        if (uses[tensor->id] && !computed[tensor->id] && !tensor->is_variable) {
            void *data = oracle_value(&s->values, tensor)->data;
            PUSH(memory, entry->inputs, tensor);
            PUSH(memory, g->inputs, data);
            oracle_set(&s->t->expected, tensor, data);
        }
    }
}

static void cut_down(shrinker *s) {
    trial *t = s->t;
    ir_graph *graph = t->g.graph;
    ir_block *entry = graph->main;
    entry->tensors = entry->inputs = entry->outputs = (ir_tensors){0};
    bool *computed = NEW_ARRAY(&graph->memory, bool, graph->tensors.count);
    choose_nodes(s, NULL, computed);
    const int *uses = ir_count_uses(&graph->memory, graph);
    choose_nodes(s, uses, computed);
    t->expected = (oracle){&graph->memory, .checks = s->values.checks};
    choose_interface(s, uses, computed);
    t->verdict = oracle_run(&t->expected, entry);
}

void shrink(trial *t, bool (*fails)(trial *t)) {
    shrinker s = {.t = t, .entry = *t->g.graph->main, .values = t->expected};
    int count = s.entry.nodes.count + s.entry.outputs.count;
    s.dropped = NEW_ARRAY(&t->g.graph->memory, bool, count);
    for (bool is_smaller = true; is_smaller;) {
        is_smaller = false;
        for (int i = count - 1; i >= 0; i--) {
            if (s.dropped[i] || (i < s.entry.nodes.count && !s.entry.nodes.at[i]->inputs.count))
                continue;
            s.dropped[i] = true;
            cut_down(&s);
            s.dropped[i] = t->verdict != UNSTABLE && t->g.graph->main->outputs.count && fails(t);
            is_smaller |= s.dropped[i];
        }
    }
    cut_down(&s);
}
