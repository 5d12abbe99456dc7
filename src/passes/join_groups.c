/* TOSA has no grouped convolution, so exporters write a SLICE and a CONV2D for each group, and a CONCAT. Groups no
 * wider than a vector waste lanes that way, and each is a step. Here they become one node again: see
 * ir_attrs.group_channels.
 */
#include <string.h>

#include "ir/constants.h"
#include "ir/queries.h"
#include "passes/rewrite.h"

enum { RANK = 4, CHANNELS = RANK - 1, MAX_SLICES = 3 };
enum { WEIGHTS = 1, BIAS, MULTIPLIER = 1, SHIFT, INPUT_ZERO_POINT, OTHER_ZERO_POINT };

/* How one input of the CONCAT is made. */
typedef struct branch {
    const ir_node *convolution, *rescale; /* the second may be NULL */
    ir_tensor *source;
    int64_t start[RANK]; /* of the convolution's input in `source` */
} branch;

static bool reads_only_constants_besides_its_input(const ir_node *node) {
    for (int i = 1; i < node->inputs.count; i++)
        if (!ir_is_constant(node->inputs.at[i]))
            return false;
    return ir_has_plain_operands(node, RANK);
}

static const ir_node *joinable_producer(const rewriter *sweep, const ir_tensor *tensor, tosart_op op) {
    const ir_node *node = produced_by(tensor, op);
    return node && has_one_use(sweep, tensor) && reads_only_constants_besides_its_input(node) ? node : NULL;
}

static bool trace(const rewriter *sweep, const ir_tensor *part, branch *found) {
    *found = (branch){.rescale = joinable_producer(sweep, part, TOSART_OP_RESCALE)};
    found->convolution =
        joinable_producer(sweep, found->rescale ? found->rescale->inputs.at[0] : part, TOSART_OP_CONV2D);
    if (!found->convolution || found->convolution->attrs.group_channels)
        return false;
    found->source = found->convolution->inputs.at[0];
    for (int i = 0; i < MAX_SLICES; i++) {
        const ir_node *slice = produced_by(found->source, TOSART_OP_SLICE);
        if (!slice || !reads_only_constants_besides_its_input(slice))
            break;
        for (int axis = 0; axis < RANK; axis++)
            found->start[axis] += ir_int_at(slice->inputs.at[1], axis);
        found->source = slice->inputs.at[0];
    }
    return true;
}

/* The joined kernel adds in 32 bits, which hold so many products of an int16 and a byte less its zero point. */
enum { MAX_INT16_PRODUCTS = INT32_MAX / (2 * INT8_MIN * INT16_MIN) };

static bool has_joinable_types(const ir_node *convolution) {
    const ir_tensor *weights = convolution->inputs.at[WEIGHTS];
    tosart_type type = convolution->inputs.at[0]->type;
    if (type == TOSART_INT16)
        return weights->type == TOSART_INT8 && ir_count(weights) / weights->dims[0] <= MAX_INT16_PRODUCTS;
    return type == TOSART_INT8 || type == TOSART_FP32;
}

static bool is_worth_joining(const ir_node *convolution, int lanes) {
    tosart_type type = convolution->inputs.at[0]->type;
    const int64_t *w = convolution->inputs.at[WEIGHTS]->dims;
    if (!has_joinable_types(convolution) || w[0] != w[CHANNELS] || lanes % w[0])
        return false;
    /* An integer lane holds several rows of the window, so a window of one row fills little of it. */
    return type == TOSART_FP32 || w[1] > 1 || w[0] < lanes;
}

static bool same_ints(ir_ints a, ir_ints b) {
    return !memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at);
}

static bool same_zero_points(const ir_node *a, const ir_node *b) {
    for (int i = INPUT_ZERO_POINT; i <= OTHER_ZERO_POINT; i++)
        if (a->inputs.at[i]->type != b->inputs.at[i]->type ||
            memcmp(a->inputs.at[i]->data, b->inputs.at[i]->data, (size_t)ir_bytes(a->inputs.at[i])) != 0)
            return false;
    return true;
}

static bool convolve_alike(const ir_node *a, const ir_node *b) {
    return ir_same_shape(a->inputs.at[0], b->inputs.at[0]) &&
           ir_same_shape(a->inputs.at[WEIGHTS], b->inputs.at[WEIGHTS]) && same_zero_points(a, b) &&
           same_ints(a->attrs.pad, b->attrs.pad) && same_ints(a->attrs.stride, b->attrs.stride) &&
           same_ints(a->attrs.dilation, b->attrs.dilation);
}

static bool rescale_alike(const ir_node *a, const ir_node *b) {
    if (!a || !b)
        return a == b;
    return same_zero_points(a, b) && a->attrs.scale32 == b->attrs.scale32 &&
           a->attrs.rounding_mode == b->attrs.rounding_mode && a->attrs.input_unsigned == b->attrs.input_unsigned &&
           a->attrs.output_unsigned == b->attrs.output_unsigned;
}

static bool follows(const branch *before, const branch *next) {
    return next->source == before->source && !memcmp(next->start, before->start, CHANNELS * sizeof *next->start) &&
           next->start[CHANNELS] == before->start[CHANNELS] + before->convolution->inputs.at[0]->dims[CHANNELS] &&
           convolve_alike(before->convolution, next->convolution) && rescale_alike(before->rescale, next->rescale);
}

/* One constant input of every branch. */
typedef struct parts {
    const ir_tensor **at;
    int count;
    int64_t width; /* of a group; a single value stands for all its channels */
} parts;

static bool join_parts(const void *argument, void *joined) {
    const parts *given = argument;
    char *to = joined;
    for (int i = 0; i < given->count; i++) {
        const ir_tensor *part = given->at[i];
        size_t bytes = (size_t)(ir_bytes(part) / part->dims[0]);
        for (int64_t channel = 0; channel < given->width; channel++, to += bytes)
            memcpy(to, (const char *)part->data + (size_t)(channel % part->dims[0]) * bytes, bytes);
    }
    return true;
}

/* Whether the model's other programs can use the joined parts. */
static bool make_key(const rewriter *sweep, const parts *given, store_key *key) {
    arena *scratch = sweep->context->scratch;
    STORE_KEY_ADD(scratch, key, given->width);
    for (int i = 0; i < given->count; i++) {
        if (!given->at[i]->is_lasting || !ir_add_constant_to_key(scratch, key, given->at[i]))
            return false;
        STORE_KEY_ADD(scratch, key, given->at[i]->dims[0]);
    }
    return sweep->graph->store;
}

/* Joins one constant input of every branch along its first axis. */
static ir_tensor *join_constants(rewriter *sweep, const branch *branches, bool of_rescale, int input) {
    const ir_tensors *results = &sweep->current->inputs;
    parts given = {NEW_ARRAY(sweep->context->scratch, const ir_tensor *, results->count), results->count,
                   results->at[0]->dims[CHANNELS]};
    for (int i = 0; i < given.count; i++) {
        const ir_node *node = of_rescale ? branches[i].rescale : branches[i].convolution;
        given.at[i] = node->inputs.at[input];
    }
    const ir_tensor *first = given.at[0];
    ir_tensor *joined = emit_tensor(sweep, first->type, first->rank, first->dims);
    joined->dims[0] = given.count * given.width;
    size_t bytes = (size_t)ir_bytes(joined);
    store_key key = {0};
    joined->is_lasting = make_key(sweep, &given, &key);
    if (joined->is_lasting) {
        joined->data = store_get(sweep->graph->store, &key, bytes, join_parts, &given);
    } else {
        void *own = arena_alloc(&sweep->graph->memory, 1, bytes);
        join_parts(&given, own);
        joined->data = own;
    }
    return joined;
}

static ir_node *emit_like(rewriter *sweep, const ir_node *model, ir_tensor *input, ir_tensor *output) {
    ir_node *node = emit_node(sweep, model->op, model->inputs.count, model->inputs.at, output);
    node->attrs = model->attrs;
    node->inputs.at[0] = input;
    return node;
}

static void emit_joined(rewriter *sweep, const branch *branches, ir_tensor *output) {
    const ir_node *first = branches->convolution;
    const int64_t *x = first->inputs.at[0]->dims, dims[] = {x[0], x[1], x[2], output->dims[CHANNELS]};
    ir_tensor *input = emit_tensor(sweep, branches->source->type, RANK, dims);
    ir_tensor *slicing[] = {branches->source, emit_shape(sweep, RANK, branches->start), emit_shape(sweep, RANK, dims)};
    emit_node(sweep, TOSART_OP_SLICE, 3, slicing, input);

    ir_tensor *sums = branches->rescale ? emit_tensor(sweep, first->outputs.at[0]->type, RANK, output->dims) : output;
    ir_node *convolution = emit_like(sweep, first, input, sums);
    convolution->attrs.group_channels = (int32_t)x[CHANNELS];
    for (int i = WEIGHTS; i <= BIAS; i++)
        convolution->inputs.at[i] = join_constants(sweep, branches, false, i);
    if (!branches->rescale)
        return;
    ir_node *rescale = emit_like(sweep, branches->rescale, sums, output);
    rescale->attrs.per_channel = true;
    for (int i = MULTIPLIER; i <= SHIFT; i++)
        rescale->inputs.at[i] = join_constants(sweep, branches, true, i);
}

static bool join(rewriter *sweep, ir_node *concat) {
    branch first;
    if (concat->op != TOSART_OP_CONCAT || concat->attrs.axis != CHANNELS || !concat->inputs.count ||
        !trace(sweep, concat->inputs.at[0], &first) ||
        !is_worth_joining(first.convolution, sweep->context->device->group_lanes))
        return false;
    branch *branches = NEW_ARRAY(sweep->context->scratch, branch, concat->inputs.count);
    branches[0] = first;
    for (int i = 1; i < concat->inputs.count; i++)
        if (!trace(sweep, concat->inputs.at[i], &branches[i]) || !follows(&branches[i - 1], &branches[i]))
            return false;
    emit_joined(sweep, branches, concat->outputs.at[0]);
    return true;
}

void join_groups(const pass_context *context) {
    if (context->device->group_lanes)
        rewrite_with_uses(context, join, NULL);
}
