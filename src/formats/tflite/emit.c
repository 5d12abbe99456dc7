/* Nodes, constants and loops: what every other emitter stands on. */
#include "formats/tflite/emit.h"

#include <inttypes.h>
#include <string.h>

#include "formats/tflite/translation.h"
#include "ir/queries.h"
#include "reference/reference.h"
#include "verify/rules.h"

void tfl_expect_within_limits(const lowering *l, const ir_tensor *tensor) {
    const tosart_limits *limits = &l->graph->limits;
    if (tensor->rank > limits->max_rank)
        tfl_fail(l, TOSART_LIMIT, "it needs rank %d, past the limit of %d (max_rank)", tensor->rank, limits->max_rank);
    TFL_EXPECT(l, ir_is_static(tensor), "it gives a tensor of negative size, %s", ir_spell(tensor).text);
    if ((uint64_t)ir_bytes(tensor) > limits->max_tensor_bytes || ir_bytes(tensor) == INT64_MAX)
        tfl_fail(l, TOSART_LIMIT, "it needs %s, past the limit of %" PRIu64 " bytes (max_tensor_bytes)",
                 ir_spell(tensor).text, limits->max_tensor_bytes);
}

ir_tensor *tfl_add_tensor(lowering *l, tosart_type type, int rank, const int64_t *dims) {
    translation *t = l->translation;
    if (l->graph->tensors.count > l->graph->limits.max_operators)
        tfl_fail(l, TOSART_LIMIT, "the model becomes more operators than the limit of %" PRId64 " (max_operators)",
                 l->graph->limits.max_operators);
    ir_tensor *tensor = ir_add_tensor(l->graph, NULL, t->place.name, type, rank, dims);
    while (t->notes.count <= tensor->id)
        PUSH(l->scratch, t->notes, (tensor_note){0});
    if (rank >= 0)
        tfl_expect_within_limits(l, tensor);
    return tensor;
}

ir_tensor *tfl_constant(lowering *l, tosart_type type, int rank, const int64_t *dims, const void *data) {
    ir_tensor *tensor = tfl_add_tensor(l, type, rank, dims);
    byte_span file = l->translation->file->bytes;
    tensor->data = data;
    tensor->is_lasting = (uintptr_t)data - (uintptr_t)file.data < file.size;
    tosart_op op = type == TOSART_SHAPE ? TOSART_OP_CONST_SHAPE : TOSART_OP_CONST;
    ir_add_node(l->graph, l->translation->place.block, op, 0, NULL, tensor);
    return tensor;
}

ir_tensor *tfl_alias(lowering *l, const ir_tensor *constant, int rank, const int64_t *dims) {
    ir_tensor *alias = tfl_constant(l, constant->type, rank, dims, constant->data);
    alias->is_lasting = constant->is_lasting;
    return alias;
}

ir_tensor *tfl_new_constant(lowering *l, tosart_type type, int rank, const int64_t *dims, void **elements) {
    ir_tensor *tensor = tfl_constant(l, type, rank, dims, NULL);
    tensor->data = *elements = arena_alloc(&l->graph->memory, 1, (size_t)ir_bytes(tensor));
    return tensor;
}

ir_tensor *tfl_filled(lowering *l, tosart_type type, int rank, const int64_t *dims, double value) {
    void *elements;
    ir_tensor *tensor = tfl_new_constant(l, type, rank, dims, &elements);
    size_t done = tosart_type_size(type), bytes = (size_t)ir_bytes(tensor);
    if (bytes)
        tosart_from_doubles(type, &value, 1, elements);
    for (; done < bytes; done *= 2)
        memcpy((char *)elements + done, elements, done < bytes - done ? done : bytes - done);
    return tensor;
}

ir_tensor *tfl_scalar(lowering *l, tosart_type type, double value) {
    return tfl_filled(l, type, TFL_DIMS(1), value);
}

ir_tensor *tfl_vector(lowering *l, tosart_type type, int count, const int64_t *values) {
    void *elements;
    ir_tensor *tensor = tfl_new_constant(l, type, TFL_DIMS(count), &elements);
    for (int i = 0; i < count; i++)
        store_int(type, elements, i, values[i]);
    return tensor;
}

/* Makes the node a CONST. One that breaks a REQUIRE stays, for a run to report if it gets there. */
static bool fold(lowering *l, ir_node *node) {
    static const double most_operations = 1e9;
    ir_tensor *result = node->outputs.at[0];
    l->translation->notes.at[result->id].is_foldable = false;
    if (ir_operations(node) > most_operations)
        return false;
    const void **inputs = NEW_ARRAY(l->scratch, const void *, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++)
        inputs[i] = node->inputs.at[i]->data;
    void *elements = arena_alloc(&l->graph->memory, 1, (size_t)ir_bytes(result));
    void *working = arena_alloc(l->scratch, 1, reference_scratch_bytes(node));
    if (reference_evaluate(node, inputs, &elements, working, CHECK_VALUES, NULL) != TOSART_OK)
        return false;
    result->data = elements;
    *node = (ir_node){.op = TOSART_OP_CONST, .outputs = node->outputs};
    return true;
}

const void *tfl_evaluate(lowering *l, ir_tensor *tensor) {
    ir_tensors pending = {0};
    PUSH(l->scratch, pending, tensor);
    while (pending.count) {
        int before = pending.count;
        ir_tensor *next = pending.at[before - 1];
        if (ir_is_constant(next)) {
            pending.count--;
            continue;
        }
        if (!l->translation->notes.at[next->id].is_foldable)
            return NULL;
        ir_node *node = next->producer;
        for (int i = 0; i < node->inputs.count; i++)
            if (!ir_is_constant(node->inputs.at[i]))
                PUSH(l->scratch, pending, node->inputs.at[i]);
        if (pending.count == before && !fold(l, node))
            return NULL;
    }
    return tensor->data;
}

/* Large constants are left for a program to fold, which does so once for all of the model's programs. */
static void fold_if_small(lowering *l, ir_node *node) {
    enum { SMALL_COUNT = 256 };
    ir_tensor *result = node->outputs.at[0];
    tensor_note *notes = l->translation->notes.at;
    bool is_small = ir_count(result) <= SMALL_COUNT;
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        if (!ir_is_constant(input) && !notes[input->id].is_foldable)
            return;
        is_small &= ir_is_constant(input) && ir_count(input) <= SMALL_COUNT;
    }
    notes[result->id].is_foldable = true;
    if (is_small)
        fold(l, node);
}

static void keep_attributes(ir_graph *graph, ir_node *node, const ir_attrs *given) {
    ir_attrs *attrs = &node->attrs;
    if (given)
        *attrs = *given;
    ir_ints *lists[] = {&attrs->kernel, &attrs->stride, &attrs->dilation, &attrs->pad, &attrs->perms};
    for (int i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->count)
            *lists[i] = ir_copy_ints(graph, lists[i]->count, lists[i]->at);
    if (!attrs->nan_mode && ir_op(node->op)->attributes & ATTR_NAN_MODE)
        attrs->nan_mode = TOSART_NAN_PROPAGATE;
}

static void check_and_shape(lowering *l, ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.at[i]->type != TOSART_SHAPE && !ir_count(node->inputs.at[i]))
            tfl_unsupported(l, "it computes with an empty tensor, %s", ir_spell(node->inputs.at[i]).text);
    checker c = {.graph = l->graph,
                 .level = limits_of_level(TOSART_LEVEL_NONE),
                 .is_running = true,
                 .node = node,
                 .declared = node,
                 .verdict_phase = PHASE_NONE};
    check_node(&c);
    if (c.problem_count)
        tfl_invalid(l, "as TOSA's %s", c.verdict.message);
    for (int i = 0; i < node->outputs.count; i++)
        tfl_expect_within_limits(l, node->outputs.at[i]);
}

ir_tensors tfl_emit_several(lowering *l, tosart_op op, tosart_type type, int output_count, const ir_attrs *attrs,
                            int count, ir_tensor *const *inputs) {
    ir_node *node = ir_add_node(l->graph, l->translation->place.block, op, count, inputs, NULL);
    keep_attributes(l->graph, node, attrs);
    for (int i = 0; i < output_count; i++)
        ir_add_output(l->graph, node, tfl_add_tensor(l, type, -1, NULL));
    check_and_shape(l, node);
    if (output_count == 1)
        fold_if_small(l, node);
    return node->outputs;
}

ir_tensor *tfl_emit(lowering *l, tosart_op op, tosart_type type, const ir_attrs *attrs, int count,
                    ir_tensor *const *inputs) {
    return tfl_emit_several(l, op, type, 1, attrs, count, inputs).at[0];
}

ir_tensor *tfl_copy(lowering *l, ir_tensor *x) {
    if (ir_is_constant(x))
        return tfl_alias(l, x, x->rank, x->dims);
    return tfl_emit(l, TOSART_OP_IDENTITY, x->type, NULL, TFL_TENSORS(x));
}

ir_block *tfl_open_block(lowering *l, int count, ir_tensor *const *arguments) {
    ir_block *block = l->translation->place.block = ir_add_block(l->graph, "", "");
    for (int i = 0; i < count; i++) {
        ir_tensor *input = tfl_add_tensor(l, arguments[i]->type, arguments[i]->rank, arguments[i]->dims);
        PUSH(&l->graph->memory, block->inputs, input);
    }
    return block;
}

tfl_loop tfl_begin_loop(lowering *l, int64_t turns, int count, ir_tensor *const *initial) {
    ir_graph *graph = l->graph;
    ir_block *around = l->translation->place.block;
    ir_node *node = ir_add_node(graph, NULL, TOSART_OP_WHILE_LOOP, TFL_TENSORS(tfl_scalar(l, TOSART_INT32, 0)), NULL);
    for (int i = 0; i < count; i++)
        PUSH(&graph->memory, node->inputs, initial[i]);
    ir_block *condition = node->attrs.blocks[0] = tfl_open_block(l, node->inputs.count, node->inputs.at);
    ir_tensor *goes_on =
        tfl_binary(l, TOSART_OP_GREATER, tfl_scalar(l, TOSART_INT32, (double)turns), condition->inputs.at[0]);
    PUSH(&graph->memory, condition->outputs, goes_on);
    ir_block *body = node->attrs.blocks[1] = tfl_open_block(l, node->inputs.count, node->inputs.at);
    return (tfl_loop){body->inputs.at[0], body->inputs.at + 1, node, around};
}

void tfl_end_loop(lowering *l, tfl_loop *loop, ir_tensor *const *next) {
    ir_graph *graph = l->graph;
    ir_node *node = loop->node;
    for (int i = 0; i < node->inputs.count; i++) {
        ir_tensor *value = i ? next[i - 1] : tfl_with_scalar(l, TOSART_OP_ADD, loop->turn, 1);
        const ir_tensor *initial = node->inputs.at[i];
        TFL_EXPECT(l, value->type == initial->type && ir_same_shape(value, initial), "its loop turns %s into %s",
                   ir_spell(initial).text, ir_spell(value).text);
        PUSH(&graph->memory, node->attrs.blocks[1]->outputs, value);
        ir_add_output(graph, node, tfl_add_tensor(l, value->type, value->rank, value->dims));
    }
    PUSH(&graph->memory, loop->around->nodes, node);
    l->translation->place.block = loop->around;
    loop->carried = node->outputs.at + 1;
}
