/* Operators that only move elements join their tensors into sets. A set is unsigned if all that write it say so or,
 * where nothing writes it, all that read it. */
#include "arrays/signedness.h"

enum { WRITTEN_SIGNED = 1, WRITTEN_UNSIGNED = 2, READ_SIGNED = 4, READ_UNSIGNED = 8 };

typedef struct tensor_set {
    struct tensor_set *parent; /* NULL for the one that stands for the set */
    unsigned uses;
} tensor_set;

static tensor_set *set_of(tensor_set *sets, const ir_tensor *tensor) {
    tensor_set *set = &sets[tensor->id];
    for (; set->parent; set = set->parent)
        if (set->parent->parent)
            set->parent = set->parent->parent;
    return set;
}

/* One constant may serve signed and unsigned tensors alike, so it joins none. */
static void join(tensor_set *sets, const ir_tensor *a, const ir_tensor *b) {
    tensor_set *kept = set_of(sets, a), *joined = set_of(sets, b);
    if (kept == joined || a->type != b->type || ir_is_constant(a) || ir_is_constant(b))
        return;
    kept->uses |= joined->uses;
    joined->parent = kept;
}

static void join_lists(tensor_set *sets, const ir_tensors *outer, int first, const ir_tensors *inner) {
    for (int i = 0; i < inner->count && first + i < outer->count; i++)
        join(sets, outer->at[first + i], inner->at[i]);
}

static void join_blocks(tensor_set *sets, const ir_node *node) {
    int first_operand = node->op == TOSART_OP_COND_IF ? 1 : 0;
    for (int i = 0; i < 2 && node->attrs.blocks[i]; i++) {
        join_lists(sets, &node->inputs, first_operand, &node->attrs.blocks[i]->inputs);
        join_lists(sets, &node->outputs, 0, &node->attrs.blocks[i]->outputs);
    }
    if (node->op == TOSART_OP_WHILE_LOOP)
        join_lists(sets, &node->inputs, 0, &node->outputs);
}

static bool only_moves(tosart_op op) {
    ir_family family = ir_op(op)->family;
    return family == FAMILY_LAYOUT || family == FAMILY_DATA || op == TOSART_OP_GATHER || op == TOSART_OP_SCATTER ||
           op == TOSART_OP_SELECT;
}

static void note_uses(tensor_set *sets, const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        set_of(sets, node->inputs.at[i])->uses |= i == 0 && node->attrs.input_unsigned ? READ_UNSIGNED : READ_SIGNED;
    for (int i = 0; i < node->outputs.count; i++)
        set_of(sets, node->outputs.at[i])->uses |= node->attrs.output_unsigned ? WRITTEN_UNSIGNED : WRITTEN_SIGNED;
}

static void visit(tensor_set *sets, const ir_node *node) {
    if (node->attrs.blocks[0])
        join_blocks(sets, node);
    else if (only_moves(node->op))
        for (int i = 0; i < node->inputs.count && node->outputs.count; i++)
            join(sets, node->inputs.at[i], node->outputs.at[0]);
    else if (ir_op(node->op)->family != FAMILY_SHAPE)
        note_uses(sets, node);
}

bool *find_unsigned_tensors(arena *memory, const ir_graph *graph) {
    tensor_set *sets = NEW_ARRAY(memory, tensor_set, graph->tensors.count);
    for (int i = 0; i < graph->blocks.count; i++)
        for (int j = 0; j < graph->blocks.at[i]->nodes.count; j++)
            visit(sets, graph->blocks.at[i]->nodes.at[j]);
    bool *is_unsigned = NEW_ARRAY(memory, bool, graph->tensors.count);
    for (int id = 0; id < graph->tensors.count; id++) {
        const ir_tensor *tensor = graph->tensors.at[id];
        unsigned uses = set_of(sets, tensor)->uses, writes = uses & (WRITTEN_SIGNED | WRITTEN_UNSIGNED);
        /* A file that gives the tensor a scale also gives its true type. */
        is_unsigned[id] = !tensor->quantization && (writes ? writes == WRITTEN_UNSIGNED : uses == READ_UNSIGNED);
    }
    return is_unsigned;
}
