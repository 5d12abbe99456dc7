/* Lifts the convolutions that need more than new operands. */
#include <string.h>

#include "base/numbers.h"
#include "formats/tosa/legacy/lift.h"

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
    ir_tensor *pixels = lift_tensor(lift, "pixels", result->type, 4, (int64_t[]){rows, 1, 1, columns});
    node->outputs.at[0] = pixels;
    pixels->producer = node;
    PUSH(&graph->memory, lift->block->nodes, node);
    ir_tensor *shape = lift_shape(lift, "shape", 2, (int64_t[]){rows, columns});
    lift_apply(lift, TOSART_OP_RESHAPE, 2, (ir_tensor *[]){pixels, shape}, result);
    return TOSART_OK;
}

/* 0.30 crops by out_pad, and by any amount. Today a negative out_pad crops by less than the kernel. A deeper crop
 * removes all that some input rows add, so a SLICE drops those rows first. */
void lift_transpose_conv_0_30(lifter *lift) {
    ir_node *node = lift->node;
    ir_attrs *attrs = &node->attrs;
    ir_tensor *input = node->inputs.at[0];
    const ir_tensor *weights = node->inputs.count > 1 ? node->inputs.at[1] : NULL;
    bool can_slice =
        attrs->pad.count == 4 && attrs->stride.count == 2 && weights && weights->rank == 4 && input->rank == 4;
    int32_t *pad = NEW_ARRAY(&lift->source->graph->memory, int32_t, attrs->pad.count);
    int64_t start[4] = {0}, size[4] = {0};
    if (can_slice)
        memcpy(size, input->dims, sizeof size);
    for (int i = 0; i < attrs->pad.count; i++) {
        int axis = 1 + i / 2;
        int64_t crop = attrs->pad.at[i], stride = can_slice ? attrs->stride.at[i / 2] : 0;
        if (stride > 0 && weights->dims[axis] > 0 && size[axis] > 0) {
            int64_t rows = min64(ceil_div(max64(crop - weights->dims[axis] + 1, 0), stride), size[axis] - 1);
            start[axis] += i % 2 ? 0 : rows;
            size[axis] -= rows;
            crop -= rows * stride;
        }
        pad[i] = (int32_t)min64(-crop, INT32_MAX);
    }
    attrs->pad.at = pad;
    if (can_slice && memcmp(size, input->dims, sizeof size) != 0) {
        ir_tensor *operands[3] = {input, lift_shape(lift, "start", 4, start)};
        operands[2] = lift_shape(lift, "size", 4, size);
        node->inputs.at[0] =
            lift_apply(lift, TOSART_OP_SLICE, 3, operands, lift_tensor(lift, "used", input->type, 4, size));
    }
}
