/* The range of the sums of convolutions and matrix products. */
#include "base/numbers.h"
#include "ir/queries.h"
#include "verify/analysis.h"

static bool has_bias(const ir_node *contraction) {
    return ir_zero_points(contraction->op) == 3;
}

/* Padding adds products of 0. */
static interval padded_input(const analysis *r) {
    return hull(difference(r->in[0], r->in[ir_zero_points(r->node->op)]), exactly(0));
}

static interval with_bias(analysis *r, interval products, interval bias) {
    interval sums = sum(products, bias);
    if (r->checks == CHECK_LIKE_ARM && r->node->outputs.at[0]->type == TOSART_INT32)
        return wrapped(r, sums);
    if (r->checks == CHECK_ALL)
        require(r, products, r->type);
    return require(r, sums, r->type);
}

interval range_of_contraction(analysis *r) {
    const ir_node *node = r->node;
    const ir_tensor *left = operand(r, 0), *output = node->outputs.at[0];
    int64_t length =
        has_bias(node) ? ir_count(operand(r, 1)) / output->dims[output->rank - 1] : left->dims[left->rank - 1];
    interval each = product(padded_input(r), difference(r->in[1], r->in[ir_zero_points(node->op) + 1]));
    return with_bias(r, product(each, exactly(length)), has_bias(node) ? r->in[2] : exactly(0));
}

/* The sums of the negative and of the positive among so many weights, less their zero point. */
static inline interval sum_by_sign(const int8_t *weights, int count, int64_t stride, int16_t zero_point) {
    int32_t negative = 0, positive = 0;
    for (int i = 0; i < count; i++) {
        int16_t weight = (int16_t)(weights[i * stride] - zero_point);
        negative += weight < 0 ? weight : 0;
        positive += weight > 0 ? weight : 0;
    }
    return (interval){negative, positive};
}

static interval weight_sums(const analysis *r, int64_t channel, int64_t channels) {
    enum { RUN = 64 }; /* a fixed count is what gcc -O2 vectorises */
    const ir_tensor *weights = operand(r, 1);
    bool channels_last = r->node->op == TOSART_OP_DEPTHWISE_CONV2D || r->node->op == TOSART_OP_MATMUL;
    int64_t length = ir_count(weights) / channels, stride = channels_last ? channels : 1;
    int16_t zero_point = (int16_t)r->in[ir_zero_points(r->node->op) + 1].min;
    const int8_t *next = (const int8_t *)weights->data + (channels_last ? channel : channel * length);
    interval sums = {0};
    for (int64_t done = 0; done < length; done += RUN) {
        int count = (int)min64(length - done, RUN);
        sums = sum(sums, count == RUN && stride == 1 ? sum_by_sign(next + done, RUN, 1, zero_point)
                                                     : sum_by_sign(next + done * stride, count, stride, zero_point));
    }
    return sums;
}

static interval of_channel(analysis *r, int64_t channel, int64_t channels) {
    interval weights = weight_sums(r, channel, channels), input = padded_input(r), bias = exactly(0);
    if (has_bias(r->node)) {
        const ir_tensor *biases = operand(r, 2);
        bias = ir_is_constant(biases) ? exactly(ir_int_at(biases, channel % ir_count(biases))) : r->in[2];
    }
    return with_bias(r, sum(product(input, exactly(weights.min)), product(input, exactly(weights.max))), bias);
}

bool range_can_weigh(const ir_node *node) {
    if (ir_op(node->op)->family != FAMILY_CONTRACTION || node->op == TOSART_OP_MATMUL_T)
        return false;
    const ir_tensor *weights = node->inputs.at[1];
    return ir_is_constant(weights) && (weights->type == TOSART_INT8 || weights->type == TOSART_INT4) &&
           ir_has_constant_parameters(node);
}

bool range_proves_by_weights(const ir_node *node, ir_checks checks, const value_range *inputs, arena *memory,
                             value_range *output) {
    analysis r = begin_analysis(node, checks, inputs);
    const ir_tensor *sums = node->outputs.at[0];
    int64_t count = sums->dims[sums->rank - 1];
    value_range *channels = NEW_ARRAY(memory, value_range, count);
    interval all = {0};
    for (int64_t c = 0; c < count; c++) {
        interval own = of_channel(&r, c, count);
        channels[c] = as_range(own);
        all = c ? hull(all, own) : own;
    }
    *output = as_range(all);
    output->channels = channels;
    return r.holds;
}
