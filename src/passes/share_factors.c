/* Heads of attention that share their keys and values are spelled with a TILE before MATMUL. The batches that would
 * get equal copies of the second factor become further rows of one batch instead, so it is read once and never copied.
 */
#include <string.h>

#include "ir/queries.h"
#include "passes/rewrite.h"

enum { MAX_PATH = 12 };

/* In row-major order, each run of `inner` elements comes `count` times. */
typedef struct repetition {
    int64_t count, inner;
} repetition;

/* The nodes between a TILE and the MATMUL, the latest first. */
typedef struct path {
    const ir_node *nodes[MAX_PATH];
    int count;
    const ir_node *tile;
} path;

static bool keeps_repetitions(const ir_node *node) {
    if (!ir_has_plain_operands(node, TOSART_MAX_RANK) || node->attrs.per_channel)
        return false;
    if (node->op == TOSART_OP_RESHAPE || node->op == TOSART_OP_TRANSPOSE)
        return true;
    for (int i = 1; i < node->inputs.count; i++)
        if (!ir_is_parameter(node->op, i) && ir_count(node->inputs.at[i]) > 1)
            return false;
    return ir_op(node->op)->family == FAMILY_ELEMENTWISE;
}

static bool find_path(const ir_tensor *factor, path *found) {
    const ir_node *node = factor->producer;
    for (; node && node->op != TOSART_OP_TILE; node = node->inputs.at[0]->producer) {
        if (found->count == MAX_PATH || !node->inputs.count || !keeps_repetitions(node))
            return false;
        found->nodes[found->count++] = node;
    }
    found->tile = node;
    return node && ir_has_plain_operands(node, TOSART_MAX_RANK);
}

/* Its count is 0 unless the TILE stretches one axis of size 1, and no other. */
static repetition repetition_of(const ir_node *tile) {
    const ir_tensor *input = tile->inputs.at[0], *output = tile->outputs.at[0];
    int64_t count = ir_count(output) / ir_count(input);
    for (int axis = 0; axis < input->rank && count > 1; axis++)
        if (input->dims[axis] == 1 && output->dims[axis] == count)
            return (repetition){count, count_after(output, axis)};
    return (repetition){0};
}

/* -1 if the repetition straddles axes. */
static int axis_holding(const ir_tensor *tensor, repetition repeats) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t after = count_after(tensor, axis);
        if (repeats.inner % after == 0 && after * tensor->dims[axis] % (repeats.inner * repeats.count) == 0)
            return axis;
    }
    return -1;
}

/* Moves the repetition from the node's input to its output, and returns the axis that holds it there, or -1. */
static int follow(const ir_node *node, repetition *repeats) {
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    if (node->op != TOSART_OP_TRANSPOSE)
        return axis_holding(output, *repeats);
    int before = axis_holding(input, *repeats), after = 0;
    while (node->attrs.perms.at[after] != before)
        after++;
    repeats->inner = repeats->inner / count_after(input, before) * count_after(output, after);
    return after;
}

static bool repeats_whole_matrices(const path *way, repetition repeats, const ir_tensor *factor) {
    for (int n = way->count - 1; n >= 0; n--)
        if (follow(way->nodes[n], &repeats) < 0)
            return false;
    return repeats.inner == count_after(factor, 0);
}

/* The path's nodes again, on the TILE's input. */
static ir_tensor *emit_untiled(rewriter *sweep, const path *way, repetition repeats) {
    ir_tensor *value = way->tile->inputs.at[0];
    for (int n = way->count - 1; n >= 0; n--) {
        const ir_node *node = way->nodes[n];
        const ir_tensor *tiled = node->outputs.at[0];
        int64_t dims[TOSART_MAX_RANK];
        memcpy(dims, tiled->dims, (size_t)tiled->rank * sizeof *dims);
        dims[follow(node, &repeats)] /= repeats.count;
        if (node->op == TOSART_OP_RESHAPE) {
            value = emit_reshape(sweep, value, tiled->rank, dims);
            continue;
        }
        ir_tensor *result = emit_tensor(sweep, tiled->type, tiled->rank, dims);
        result->name = tiled->name;
        ir_node *copy = emit_node(sweep, node->op, node->inputs.count, node->inputs.at, result);
        copy->attrs = node->attrs;
        copy->inputs.at[0] = value;
        value = result;
    }
    return value;
}

static bool share(rewriter *sweep, ir_node *matmul) {
    path way = {0};
    if (matmul->op != TOSART_OP_MATMUL || !ir_has_plain_operands(matmul, 3))
        return false;
    ir_tensor *left = matmul->inputs.at[0], *right = matmul->inputs.at[1], *output = matmul->outputs.at[0];
    if (left->rank != 3 || right->rank != 3 || left->dims[0] != right->dims[0] || !find_path(right, &way))
        return false;
    repetition repeats = repetition_of(way.tile);
    if (!repeats.count || !repeats_whole_matrices(&way, repeats, right))
        return false;
    int64_t batches = left->dims[0] / repeats.count, rows = left->dims[1] * repeats.count;
    right = emit_untiled(sweep, &way, repeats);
    left = emit_reshape(sweep, left, 3, (int64_t[]){batches, rows, left->dims[2]});
    ir_tensor *product = emit_tensor(sweep, output->type, 3, (int64_t[]){batches, rows, output->dims[2]});
    ir_node *shared = emit_copy(sweep, product);
    shared->inputs.at[0] = left;
    shared->inputs.at[1] = right;
    return emit_reshape_to(sweep, product, output);
}

void share_factors(const pass_context *context) {
    rewrite(context, share, NULL);
}
