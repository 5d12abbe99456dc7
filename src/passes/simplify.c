#include <math.h>

#include "ir/queries.h"
#include "passes/rewrite.h"

static bool is_float_scalar(const ir_tensor *tensor, double value) {
    return ir_is_constant(tensor) && ir_count(tensor) == 1 && type_is_float(tensor->type) &&
           load_float(tensor->type, tensor->data, 0) == value;
}

/* Whether the output is the first input. */
static bool does_nothing(const ir_node *node) {
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    if (input->type != output->type || !ir_same_shape(input, output))
        return false;
    if (ir_has_trait(node->op, TRAIT_KEEPS_ORDER))
        return true;
    switch (node->op) {
    case TOSART_OP_CLAMP:
        return !type_is_float(input->type) && node->attrs.min.i <= type_min(input->type) &&
               node->attrs.max.i >= type_max(input->type);
    case TOSART_OP_MUL:
        return is_float_scalar(node->inputs.at[1], 1) && ir_has_constant_parameters(node);
    default:
        return false;
    }
}

static bool simplify_reshape(rewriter *sweep, ir_node *node) {
    const ir_node *before = produced_by(node->inputs.at[0], TOSART_OP_RESHAPE);
    if (!before)
        return false;
    node->inputs.at[0] = before->inputs.at[0];
    return does_nothing(node) && replace_output(sweep, node->inputs.at[0]);
}

static bool simplify_transpose(rewriter *sweep, ir_node *node) {
    int32_t perms[TOSART_MAX_RANK];
    int rank = node->attrs.perms.count;
    const ir_node *before = produced_by(node->inputs.at[0], TOSART_OP_TRANSPOSE);
    bool moves = false;
    for (int axis = 0; axis < rank; axis++) {
        perms[axis] = before ? before->attrs.perms.at[node->attrs.perms.at[axis]] : node->attrs.perms.at[axis];
        moves |= perms[axis] != axis;
    }
    if (before) {
        node->inputs.at[0] = before->inputs.at[0];
        node->attrs.perms = ir_copy_ints(sweep->graph, rank, perms);
    }
    return !moves && replace_output(sweep, node->inputs.at[0]);
}

static bool pads_with_zero_point(const ir_node *pad, const ir_tensor *zero_point) {
    const ir_tensor *value = pad->inputs.at[2];
    if (!ir_is_constant(value) || !ir_is_constant(zero_point))
        return false;
    if (type_is_float(value->type))
        return load_float(value->type, value->data, 0) == 0;
    return ir_int_at(value, 0) == ir_int_at(zero_point, 0);
}

/* A convolution's own padding stands for its input's zero point. */
static void absorb_pad(rewriter *sweep, ir_node *convolution) {
    enum { MAX_PAD = 1 << 20 };
    const ir_node *pad = produced_by(convolution->inputs.at[0], TOSART_OP_PAD);
    if (!pad || !pads_with_zero_point(pad, convolution->inputs.at[3]))
        return;
    int32_t total[6];
    int count = convolution->attrs.pad.count;
    for (int side = 0; side < count + 4; side++) {
        int64_t amount = ir_int_at(pad->inputs.at[1], side);
        bool spatial = side >= 2 && side < count + 2;
        if (spatial)
            amount += convolution->attrs.pad.at[side - 2];
        if (amount > (spatial ? MAX_PAD : 0))
            return;
        if (spatial)
            total[side - 2] = (int32_t)amount;
    }
    convolution->attrs.pad = ir_copy_ints(sweep->graph, count, total);
    convolution->inputs.at[0] = pad->inputs.at[0];
}

/* Puts a RESCALE or CLAMP next to the contraction that can finish with it. */
static bool hoist_over_reshape(rewriter *sweep, ir_node *node) {
    ir_tensor *reshaped = node->inputs.at[0], *output = node->outputs.at[0];
    const ir_node *reshape = produced_by(reshaped, TOSART_OP_RESHAPE);
    if (!reshape || !has_one_use(sweep, reshaped))
        return false;
    ir_tensor *source = reshape->inputs.at[0];
    const ir_node *producer = source->producer;
    if (producer && producer->op == TOSART_OP_RESCALE && node->op == TOSART_OP_CLAMP)
        producer = producer->inputs.at[0]->producer;
    if (!producer || ir_op(producer->op)->family != FAMILY_CONTRACTION || !has_one_use(sweep, source))
        return false;
    if (node->attrs.per_channel && source->dims[source->rank - 1] != reshaped->dims[reshaped->rank - 1])
        return false;
    ir_tensor *hoisted = emit_tensor(sweep, output->type, source->rank, source->dims);
    emit_copy(sweep, hoisted)->inputs.at[0] = source;
    emit_node(sweep, TOSART_OP_RESHAPE, 2, (ir_tensor *[]){hoisted, reshape->inputs.at[1]}, output);
    return true;
}

/* Some element differs from minus infinity just if the greatest does. Masked attention asks that of each softmax's
 * input, whose greatest element is known anyway. */
static bool ask_the_maximum(rewriter *sweep, const ir_node *any) {
    const ir_node *negation = produced_by(any->inputs.at[0], TOSART_OP_LOGICAL_NOT);
    const ir_node *equal = negation ? produced_by(negation->inputs.at[0], TOSART_OP_EQUAL) : NULL;
    if (!equal || !is_float_scalar(equal->inputs.at[1], -INFINITY))
        return false;
    ir_tensor *input = equal->inputs.at[0], *output = any->outputs.at[0];
    ir_tensor *greatest = emit_tensor(sweep, input->type, output->rank, output->dims);
    ir_tensor *is_lowest = emit_tensor(sweep, TOSART_BOOL, output->rank, output->dims);
    emit_node(sweep, TOSART_OP_REDUCE_MAX, 1, &input, greatest)->attrs =
        (ir_attrs){.axis = any->attrs.axis, .nan_mode = TOSART_NAN_PROPAGATE};
    emit_node(sweep, TOSART_OP_EQUAL, 2, (ir_tensor *[]){greatest, equal->inputs.at[1]}, is_lowest);
    emit_node(sweep, TOSART_OP_LOGICAL_NOT, 1, &is_lowest, output);
    return true;
}

static bool simplify_node(rewriter *sweep, ir_node *node) {
    if (!node->inputs.count || !ir_has_plain_operands(node, TOSART_MAX_RANK))
        return false;
    if (does_nothing(node))
        return replace_output(sweep, node->inputs.at[0]);
    switch (node->op) {
    case TOSART_OP_RESHAPE:
        return simplify_reshape(sweep, node);
    case TOSART_OP_TRANSPOSE:
        return simplify_transpose(sweep, node);
    case TOSART_OP_CONV2D:
    case TOSART_OP_CONV3D:
    case TOSART_OP_DEPTHWISE_CONV2D:
        absorb_pad(sweep, node);
        return false;
    case TOSART_OP_RESCALE:
    case TOSART_OP_CLAMP:
        return hoist_over_reshape(sweep, node);
    case TOSART_OP_REDUCE_ANY:
        return ask_the_maximum(sweep, node);
    default:
        return false;
    }
}

void simplify(const pass_context *context) {
    rewrite_with_uses(context, simplify_node, NULL);
}
