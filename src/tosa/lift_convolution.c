/* Lifts the convolutions that need more than new operands. */
#include "base/numbers.h"
#include "tosa/lift.h"

/* Appends the node with a new output of rank 4, from which the caller computes the old one. */
static ir_tensor *append_with_output(lifter *lift, const char *role, const int64_t *dims) {
    ir_node *node = lift->node;
    ir_tensor *output = node->outputs.at[0] = lift_tensor(lift, role, node->outputs.at[0]->type, 4, dims);
    output->producer = node;
    PUSH(&lift->source->graph->memory, lift->block->nodes, node);
    return output;
}

/* A convolution could give float32 from 16-bit floats. Their products are exact in float32, so casting first is too. */
void lift_narrow_operands(lifter *lift) {
    ir_node *node = lift->node;
    for (int i = 0; i < 2 && i < node->inputs.count && node->outputs.at[0]->type == TOSART_FP32; i++) {
        ir_tensor *narrow = node->inputs.at[i];
        if (narrow->type == TOSART_FP16 || narrow->type == TOSART_BF16)
            node->inputs.at[i] = lift_apply(lift, TOSART_OP_CAST, 1, &narrow,
                                            lift_tensor(lift, "wide", TOSART_FP32, narrow->rank, narrow->dims));
    }
}

/* A 1x1 convolution over one pixel for each row. */
tosart_status lift_fully_connected(lifter *lift) {
    ir_graph *graph = lift->source->graph;
    ir_node *node = lift->node;
    ir_tensor **inputs = node->inputs.at, *result = node->outputs.at[0];
    if (node->inputs.count < 2 || inputs[1]->rank != 2 || !ir_is_static(inputs[1]) ||
        (inputs[0]->rank != -1 &&
         (inputs[0]->rank != 2 || (inputs[0]->dims[1] != -1 && inputs[0]->dims[1] != inputs[1]->dims[1]))))
        return fail(lift->source->error, TOSART_INVALID_GRAPH,
                    "FULLY_CONNECTED '%s': needs an input [N,IC] and weights of a static shape [OC,IC]", lift->name);
    int64_t rows = inputs[0]->rank == 2 ? inputs[0]->dims[0] : -1;
    int64_t columns = inputs[1]->dims[0], depth = inputs[1]->dims[1];
    inputs[0] = lift_reshape(lift, "rows", inputs[0], 4, (int64_t[]){rows, 1, 1, depth});
    inputs[1] = lift_reshape(lift, "weights", inputs[1], 4, (int64_t[]){columns, 1, 1, depth});
    node->attrs.pad = ir_copy_ints(graph, 4, (int32_t[]){0, 0, 0, 0});
    node->attrs.stride = node->attrs.dilation = ir_copy_ints(graph, 2, (int32_t[]){1, 1});
    ir_tensor *pixels = append_with_output(lift, "pixels", (int64_t[]){rows, 1, 1, columns});
    ir_tensor *shape = lift_shape(lift, "shape", 2, (int64_t[]){rows, columns});
    lift_apply(lift, TOSART_OP_RESHAPE, 2, (ir_tensor *[]){pixels, shape}, result);
    return TOSART_OK;
}

/* 0.30 crops by out_pad, and by any amount. Today a negative out_pad crops by less than the kernel, and a SLICE does
 * the rest. */
tosart_status lift_transpose_conv_0_30(lifter *lift) {
    ir_graph *graph = lift->source->graph;
    ir_node *node = lift->node;
    ir_tensor *result = node->outputs.at[0];
    const ir_tensor *weights = node->inputs.count > 1 ? node->inputs.at[1] : NULL;
    ir_ints *pad = &node->attrs.pad;
    int32_t *negated = NEW_ARRAY(&graph->memory, int32_t, pad->count);
    bool can_slice = pad->count == 4 && weights && weights->rank == 4 && result->rank == 4 && result->dims[1] > 0 &&
                     result->dims[2] > 0;
    int64_t start[4] = {0}, extra[4] = {0};
    for (int i = 0; i < pad->count; i++) {
        int axis = 1 + i / 2;
        int64_t excess = can_slice && weights->dims[axis] > 0 ? max64(pad->at[i] - weights->dims[axis] + 1, 0) : 0;
        negated[i] = (int32_t)min64(excess - pad->at[i], INT32_MAX);
        if (excess) {
            start[axis] += i % 2 ? 0 : excess;
            extra[axis] += excess;
        }
    }
    pad->at = negated;
    if (!extra[1] && !extra[2]) {
        PUSH(&graph->memory, lift->block->nodes, node);
        return TOSART_OK;
    }
    const int64_t *dims = result->dims;
    ir_tensor *operands[3];
    operands[0] =
        append_with_output(lift, "uncropped", (int64_t[]){dims[0], dims[1] + extra[1], dims[2] + extra[2], dims[3]});
    operands[1] = lift_shape(lift, "start", 4, start);
    operands[2] = lift_shape(lift, "size", 4, dims);
    lift_apply(lift, TOSART_OP_SLICE, 3, operands, result);
    return TOSART_OK;
}
