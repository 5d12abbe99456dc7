/* The built-in CUSTOM operator: TFL's Convolution2DTransposeBias, of MediaPipe's segmentation models. */
#include <inttypes.h>

#include "api/custom.h"
#include "base/numbers.h"

#define NAME "Convolution2DTransposeBias"

enum { INPUT, WEIGHTS, BIAS, OPERANDS };
/* implementation_attrs starts with these three int32 values. */
enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT, FIELDS };
enum { PADDING_SAME = 1 };

static bool is_fp32(const ir_tensor *tensor, int rank) {
    return tensor->type == TOSART_FP32 && tensor->rank == rank;
}

static tosart_status check_operands(const ir_node *node, tosart_error *error) {
    if (node->inputs.count != OPERANDS || node->outputs.count != 1)
        return ir_fail(error, TOSART_INVALID_GRAPH, node, NAME " takes 3 inputs and 1 output, not %d and %d",
                       node->inputs.count, node->outputs.count);
    if (node->attrs.implementation_bytes < FIELDS * sizeof(int32_t))
        return ir_fail(error, TOSART_INVALID_GRAPH, node,
                       NAME " needs 12 bytes of implementation_attrs, for padding and strides, but has %zu",
                       node->attrs.implementation_bytes);
    const ir_tensor *input = node->inputs.at[INPUT], *weights = node->inputs.at[WEIGHTS], *bias = node->inputs.at[BIAS];
    const ir_tensor *output = node->outputs.at[0];
    if (is_fp32(input, 4) && is_fp32(weights, 4) && is_fp32(bias, 1) && is_fp32(output, 4) &&
        input->dims[0] == output->dims[0] && input->dims[3] == weights->dims[3] && bias->dims[0] == weights->dims[0] &&
        output->dims[3] == weights->dims[0])
        return TOSART_OK;
    return ir_fail(error, TOSART_INVALID_GRAPH, node,
                   NAME " takes fp32 [N,H,W,C], [M,KH,KW,C] and [M] to [N,OH,OW,M], not %s, %s and %s to %s",
                   ir_spell(input).text, ir_spell(weights).text, ir_spell(bias).text, ir_spell(output).text);
}

static int32_t field(const ir_node *node, int index) {
    return (int32_t)load_int(TOSART_INT32, node->attrs.implementation_attrs, index);
}

/* SAME gives either of two sizes: MediaPipe's own kernel and TensorFlow Lite's delegates differ for odd inputs. */
static tosart_status find_padding(const ir_node *node, int axis, int64_t stride, int32_t pad[2], tosart_error *error) {
    if (stride < 1)
        return ir_fail(error, TOSART_INVALID_GRAPH, node, NAME " needs strides of 1 or more, not %" PRId64, stride);
    int64_t input = node->inputs.at[INPUT]->dims[axis], kernel = node->inputs.at[WEIGHTS]->dims[axis];
    int64_t output = node->outputs.at[0]->dims[axis], full = (input - 1) * stride + kernel;
    bool same = field(node, PADDING) == PADDING_SAME;
    int64_t expected = same ? full - max64(kernel - (input - 1) % stride - 1, 0) : full;
    if (output != expected && !(same && output == input * stride))
        return ir_fail(error, TOSART_INVALID_GRAPH, node, NAME " gives %" PRId64 " along axis %d, not %" PRId64,
                       expected, axis, output);
    pad[0] = (int32_t) - (max64(full - output, 0) / 2);
    pad[1] = (int32_t)(output - full - pad[0]);
    return TOSART_OK;
}

tosart_status lower_transpose_conv_bias(ir_graph *graph, ir_node *node, tosart_error *error) {
    static const float zero = 0;
    TRY(check_operands(node, error));
    int32_t stride[2] = {field(node, STRIDE_HEIGHT), field(node, STRIDE_WIDTH)}, pad[4];
    TRY(find_padding(node, 1, stride[0], pad, error));
    TRY(find_padding(node, 2, stride[1], pad + 2, error));

    ir_tensor *zero_point = ir_add_tensor(graph, NULL, "zero point", TOSART_FP32, 1, (int64_t[]){1});
    zero_point->data = &zero;
    PUSH(&graph->memory, node->inputs, zero_point);
    PUSH(&graph->memory, node->inputs, zero_point);
    node->op = TOSART_OP_TRANSPOSE_CONV2D;
    node->attrs = (ir_attrs){
        .stride = ir_copy_ints(graph, 2, stride), .pad = ir_copy_ints(graph, 4, pad), .acc_type = TOSART_FP32};
    return TOSART_OK;
}
