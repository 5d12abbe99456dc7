#include <string.h>

#include "base/numbers.h"
#include "ir/coded_weights.h"
#include "ir/constants.h"
#include "ir/queries.h"
#include "passes/rewrite.h"
#include "reference/reference.h"

/* Past these, running a node on tuned kernels is cheaper than folding it. */
enum { FREE_BYTES = 1 << 16, MAX_GROWTH = 8, MAX_OPERATIONS_PER_BYTE = 8 };

static bool is_worth_folding(const ir_node *node) {
    ir_family family = ir_op(node->op)->family;
    if (family == FAMILY_CONTROL || family == FAMILY_DATA || node->outputs.count != 1 || ir_decodes_weights(node))
        return false;
    double bytes = 0;
    for (int i = 0; i < node->inputs.count; i++) {
        if (!ir_is_constant(node->inputs.at[i]))
            return false;
        bytes += (double)ir_bytes(node->inputs.at[i]);
    }
    return (double)ir_bytes(node->outputs.at[0]) <= FREE_BYTES + MAX_GROWTH * bytes &&
           ir_operations(node) <= FREE_BYTES + MAX_OPERATIONS_PER_BYTE * bytes;
}

typedef struct folding {
    const ir_node *node;
    const void **inputs;
    void *scratch;
    ir_checks checks;
} folding;

/* Fails if a REQUIRE does: the run then reports it, if it gets there. */
static bool evaluate(const void *argument, void *result) {
    const folding *job = argument;
    return reference_evaluate(job->node, job->inputs, &result, job->scratch, job->checks, NULL) == TOSART_OK;
}

static void add_shape_to_key(arena *memory, store_key *key, const ir_tensor *tensor) {
    STORE_KEY_ADD(memory, key, tensor->type, tensor->scale_type, tensor->block_size);
    store_key_add_bytes(memory, key, tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims);
}

static void add_attributes_to_key(arena *memory, store_key *key, const ir_attrs *a) {
    STORE_KEY_ADD(memory, key, a->axis, a->block_size, a->group_channels, a->acc_type, a->nan_mode, a->resize_mode,
                  a->rounding_mode, a->min.i, a->max.i, a->inverse, a->round, a->scale32, a->per_channel,
                  a->input_unsigned, a->output_unsigned);
    store_key_add_bytes(memory, key, (double[]){a->min.f, a->max.f}, 2 * sizeof(double));
    const ir_ints lists[] = {a->kernel, a->stride, a->dilation, a->pad, a->perms};
    for (int i = 0; i < COUNT_OF(lists); i++)
        store_key_add_bytes(memory, key, lists[i].at, (size_t)lists[i].count * sizeof *lists[i].at);
}

static bool write_digest(const void *argument, void *entry) {
    const store_key *key = argument;
    uint64_t *digest = entry;
    for (int i = 0; i < key->count; i++)
        *digest = (*digest ^ *digest >> 31) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)key->at[i];
    return true;
}

/* An operand that does not last may follow the inputs' shapes, as a table cut to their length does. The store would
 * then grow with every new shape, so it keeps only the first result that it sees of each node. */
static bool is_first_variant(const rewriter *sweep, const ir_node *node, const store_key *key) {
    arena *scratch = sweep->context->scratch;
    store_key place = {0};
    bool all_last = true;
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        all_last &= input->is_lasting;
        STORE_KEY_ADD(scratch, &place, node->op, input->is_lasting ? (intptr_t)input->data : 0);
    }
    if (all_last)
        return true;
    const char *name = node->outputs.at[0]->name;
    store_key_add_bytes(scratch, &place, name, strlen(name));
    uint64_t digest = 0;
    write_digest(key, &digest);
    return digest == *(const uint64_t *)store_get(sweep->graph->store, &place, sizeof digest, write_digest, key);
}

/* Whether the node computes from the model's own constants, so that its other programs can use the result. */
static bool make_key(const rewriter *sweep, const ir_node *node, store_key *key) {
    arena *scratch = sweep->context->scratch;
    bool reads_model = false;
    for (int i = 0; i < node->inputs.count; i++)
        reads_model |= node->inputs.at[i]->is_lasting;
    if (!reads_model || !sweep->graph->store || node->custom)
        return false;
    STORE_KEY_ADD(scratch, key, node->op, sweep->graph->checks);
    add_attributes_to_key(scratch, key, &node->attrs);
    add_shape_to_key(scratch, key, node->outputs.at[0]);
    for (int i = 0; i < node->inputs.count; i++) {
        add_shape_to_key(scratch, key, node->inputs.at[i]);
        if (!ir_add_constant_to_key(scratch, key, node->inputs.at[i]))
            return false;
    }
    return is_first_variant(sweep, node, key);
}

static void compute(const rewriter *sweep, const ir_node *node, ir_tensor *output) {
    arena *scratch = sweep->context->scratch;
    folding job = {.node = node,
                   .inputs = NEW_ARRAY(scratch, const void *, node->inputs.count),
                   .scratch = arena_alloc(scratch, 1, reference_scratch_bytes(node)),
                   .checks = sweep->graph->checks};
    for (int i = 0; i < node->inputs.count; i++)
        job.inputs[i] = node->inputs.at[i]->data;
    size_t bytes = (size_t)ir_bytes(output);
    store_key key = {0};
    if (make_key(sweep, node, &key)) {
        output->data = store_get(sweep->graph->store, &key, bytes, evaluate, &job);
        output->is_lasting = output->data != NULL;
    } else {
        void *result = arena_alloc(&sweep->graph->memory, 1, bytes);
        output->data = evaluate(&job, result) ? result : NULL;
    }
}

static bool fold(rewriter *sweep, ir_node *node) {
    const bool *is_result = sweep->user;
    ir_tensor *output = node->outputs.at[0];
    if (is_result[output->id] || !is_worth_folding(node))
        return false;
    if (node->op == TOSART_OP_RESHAPE || node->op == TOSART_OP_IDENTITY) {
        output->data = node->inputs.at[0]->data;
        output->is_lasting = node->inputs.at[0]->is_lasting;
    } else {
        compute(sweep, node, output);
    }
    if (!output->data)
        return false;
    output->producer = NULL;
    return true;
}

void fold_constants(const pass_context *context) {
    /* Folding a result would enable nothing further, and a model made of constants is there to exercise kernels. */
    const ir_graph *graph = context->graph;
    bool *is_result = NEW_ARRAY(context->scratch, bool, graph->tensors.count);
    for (int i = 0; i < graph->main->outputs.count; i++)
        is_result[graph->main->outputs.at[i]->id] = true;
    rewrite(context, fold, is_result);
}
