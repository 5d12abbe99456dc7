/* A convolution with a few output channels leaves most of each vector idle. Neighbouring outputs of a row can be the
 * channels of one wider convolution instead, whose extra weights are zero. Only integers qualify, since zero times an
 * infinite float is no zero. */
#include <string.h>

#include "ir/queries.h"
#include "passes/rewrite.h"

enum { MAX_CHANNELS = 4, MAX_PIXELS = 4, MAX_STRIDE = 1 << 16 };

static int64_t joined_width(const ir_node *convolution, int pixels) {
    return convolution->inputs.at[1]->dims[2] + (int64_t)(pixels - 1) * convolution->attrs.stride.at[1];
}

/* 1 unless the pixels' windows overlap enough to save a third of the taps. */
static int pixels_to_join(const ir_node *convolution) {
    const ir_tensor *weights = convolution->inputs.at[1];
    if (weights->dims[0] > MAX_CHANNELS || convolution->attrs.group_channels ||
        convolution->attrs.dilation.at[1] != 1 || convolution->attrs.stride.at[1] > MAX_STRIDE ||
        !ir_is_constant(weights) || !ir_is_constant(convolution->inputs.at[2]) ||
        !ir_has_constant_parameters(convolution) || !ir_has_plain_operands(convolution, TOSART_MAX_RANK) ||
        tosart_type_size(weights->type) != 1)
        return 1;
    int pixels = MAX_PIXELS;
    while (convolution->outputs.at[0]->dims[2] % pixels)
        pixels--;
    return 3 * joined_width(convolution, pixels) <= 2 * weights->dims[2] * pixels ? pixels : 1;
}

/* A bias, multipliers or shifts. One value stands for every channel, so it stays. */
static ir_tensor *repeat(rewriter *sweep, ir_tensor *values, int64_t channels, int pixels) {
    if (ir_count(values) != channels)
        return values;
    size_t bytes = (size_t)ir_bytes(values);
    char *data = arena_alloc(sweep->context->scratch, (size_t)pixels, bytes);
    for (int pixel = 0; pixel < pixels; pixel++)
        memcpy(data + (size_t)pixel * bytes, values->data, bytes);
    return emit_constant(sweep, values->type, 1, (int64_t[]){channels * pixels}, data);
}

static ir_tensor *staggered_weights(rewriter *sweep, const ir_node *convolution, int pixels) {
    const ir_tensor *weights = convolution->inputs.at[1];
    const int64_t *w = weights->dims, width = joined_width(convolution, pixels);
    size_t rows = (size_t)(w[0] * w[1]), row_bytes = (size_t)(w[2] * w[3]), joined_bytes = (size_t)(width * w[3]);
    size_t step = (size_t)(convolution->attrs.stride.at[1] * w[3]);
    char *data = arena_alloc(sweep->context->scratch, (size_t)pixels * rows, joined_bytes);
    memset(data, (int)ir_int_at(convolution->inputs.at[4], 0), (size_t)pixels * rows * joined_bytes);
    for (size_t row = 0; row < (size_t)pixels * rows; row++)
        memcpy(data + row * joined_bytes + row / rows * step, (const char *)weights->data + row % rows * row_bytes,
               row_bytes);
    return emit_constant(sweep, weights->type, 4, (int64_t[]){pixels * w[0], w[1], width, w[3]}, data);
}

static bool join(rewriter *sweep, ir_node *rescale) {
    if (rescale->op != TOSART_OP_RESCALE || !ir_has_constant_parameters(rescale))
        return false;
    ir_node *narrow = produced_by(rescale->inputs.at[0], TOSART_OP_CONV2D);
    int pixels = narrow && has_one_use(sweep, rescale->inputs.at[0]) ? pixels_to_join(narrow) : 1;
    if (pixels == 1)
        return false;
    ir_tensor *output = rescale->outputs.at[0];
    const int64_t *y = output->dims, dims[] = {y[0], y[1], y[2] / pixels, y[3] * pixels};
    ir_tensor *sums = emit_tensor(sweep, rescale->inputs.at[0]->type, 4, dims);
    ir_node *wide = emit_node(sweep, TOSART_OP_CONV2D, narrow->inputs.count, narrow->inputs.at, sums);
    const int32_t *stride = narrow->attrs.stride.at;
    wide->attrs = narrow->attrs;
    narrow->is_proved = true; /* left to `wide`, which has the same sums */
    wide->attrs.stride = ir_copy_ints(sweep->graph, 2, (int32_t[]){stride[0], stride[1] * pixels});
    wide->inputs.at[1] = staggered_weights(sweep, narrow, pixels);
    wide->inputs.at[2] = repeat(sweep, wide->inputs.at[2], y[3], pixels);

    ir_tensor *joined = emit_tensor(sweep, output->type, 4, dims);
    ir_node *scaled = emit_copy(sweep, joined);
    scaled->inputs.at[0] = sums;
    for (int i = 1; i <= 2 && scaled->attrs.per_channel; i++)
        scaled->inputs.at[i] = repeat(sweep, scaled->inputs.at[i], y[3], pixels);
    return emit_reshape_to(sweep, joined, output);
}

void join_pixels(const pass_context *context) {
    rewrite_with_uses(context, join, NULL);
}
