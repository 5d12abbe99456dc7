/* Convolutions and matrix products. Integers too are summed in doubles, which hold every sum up to 2^53 exactly. */
#include "reference/evaluation.h"

enum { SPATIAL_AXES = 3 };

/* One of depth, height and width; a 2D convolution has a depth of 1. */
typedef struct spatial_axis {
    int64_t input, output, kernel, stride, dilation, pad;
} spatial_axis;

typedef struct convolution {
    spatial_axis axes[SPATIAL_AXES];
    int64_t input_channels, output_channels, group_channels, taps;
    bool depthwise, transposed;
    const double *input, *weights, *bias;
    const double *padding; /* a pixel of zeros if padding is to be multiplied too, else NULL */
} convolution;

static double dot(const double *a, const double *b, int64_t length) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= length; i += 4) {
        sums[0] += a[i] * b[i];
        sums[1] += a[i + 1] * b[i + 1];
        sums[2] += a[i + 2] * b[i + 2];
        sums[3] += a[i + 3] * b[i + 3];
    }
    for (; i < length; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void put_sum(evaluation *e, int64_t element, double products, double bias) {
    tosart_type type = output_of(e)->type;
    if (type_is_float(type)) {
        put_float(e, element, products + bias);
        return;
    }
    int64_t sum = llrint(products + bias);
    if (e->checks == CHECK_ALL)
        require_fit(e, llrint(products), type, "the sum of products", element);
    if (e->checks != CHECK_LIKE_ARM)
        require_fit(e, sum, type, "the sum", element);
    /* In Arm's model an int32 sum wraps and an int48 one saturates. */
    put_int(e, element, type == TOSART_INT48 ? clamp64(sum, type_min(type), type_max(type)) : sum);
}

static bool has_scale_operands(const ir_node *node) {
    return node->op == TOSART_OP_CONV2D_BLOCK_SCALED || node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED;
}

/* The two factors are numbered 0 and 1. */
static const ir_tensor *factor_of(const ir_node *node, int factor) {
    return node->inputs.at[has_scale_operands(node) ? 2 * factor : factor];
}

/* Reads a whole factor, less its zero point, into `values`, and returns their end. */
static double *read_factor(const evaluation *e, int factor, bool local_bound, double *values) {
    int64_t count = ir_count(factor_of(e->node, factor));
    bool paired = has_scale_operands(e->node);
    read_doubles(paired ? operand_pair_at(e, 2 * factor) : operand_at(e, factor), 0, count, values);
    if (!type_is_float(factor_of(e->node, factor)->type)) {
        double zero_point = (double)int_input(e, ir_zero_points(e->node->op) + factor, 0);
        for (int64_t i = 0; i < count; i++)
            values[i] -= zero_point;
    } else if (wants_bounds(e)) {
        const ir_tensor *tensor = factor_of(e->node, factor);
        tosart_type type = paired || tensor->block_size > 0 ? TOSART_FP32 : tensor->declared;
        take_magnitudes(values, count, type_normal_min(type), local_bound || paired);
    }
    return values + count;
}

static int64_t factor_elements(const ir_node *node) {
    return ir_count(factor_of(node, 0)) + ir_count(factor_of(node, 1));
}

static spatial_axis spatial_axis_of(const evaluation *e, int axis) {
    const ir_node *node = e->node;
    const ir_attrs *attrs = &node->attrs;
    int first_kernel_axis = node->op == TOSART_OP_DEPTHWISE_CONV2D ? 0 : 1;
    spatial_axis result = {.input = factor_of(node, 0)->dims[axis + 1],
                           .output = output_of(e)->dims[axis + 1],
                           .kernel = factor_of(node, 1)->dims[first_kernel_axis + axis]};
    bool paired = has_scale_operands(node);
    result.pad = paired ? int_input(e, 5, 2 * axis) : attrs->pad.at[2 * axis];
    result.stride = paired ? int_input(e, 6, axis) : attrs->stride.at[axis];
    if (node->op != TOSART_OP_TRANSPOSE_CONV2D)
        result.dilation = paired ? int_input(e, 7, axis) : attrs->dilation.at[axis];
    return result;
}

/* The input position that a tap reads for an output position, or -1 if there is none. */
static int64_t source_position(const spatial_axis *axis, bool transposed, int64_t output, int64_t tap) {
    int64_t position = output * axis->stride - axis->pad + tap * axis->dilation;
    if (transposed) {
        int64_t spread = output - axis->pad - tap;
        position = spread % axis->stride ? -1 : spread / axis->stride;
    }
    return position >= 0 && position < axis->input ? position : -1;
}

static const double *source_pixel(const convolution *conv, int64_t pixel, int64_t tap) {
    int64_t offset = 0, stride = conv->input_channels;
    for (const spatial_axis *axis = conv->axes + SPATIAL_AXES; axis-- > conv->axes;) {
        int64_t position = source_position(axis, conv->transposed, pixel % axis->output, tap % axis->kernel);
        if (position < 0)
            return conv->padding;
        offset += position * stride;
        stride *= axis->input;
        pixel /= axis->output;
        tap /= axis->kernel;
    }
    return conv->input + pixel * stride + offset;
}

static void add_tap(const convolution *conv, const double *source, int64_t tap, double *sums) {
    int64_t depth = conv->input_channels, channels = conv->output_channels;
    if (!conv->depthwise) {
        int64_t group = conv->group_channels, length = group ? group : depth;
        for (int64_t channel = 0; channel < channels; channel++)
            sums[channel] += dot(group ? source + channel / group * group : source,
                                 conv->weights + (channel * conv->taps + tap) * length, length);
        return;
    }
    const double *weight = conv->weights + tap * channels;
    for (int64_t from = 0, multiplier = channels / max64(depth, 1); from < depth; from++)
        for (int64_t i = 0; i < multiplier; i++)
            *sums++ += source[from] * *weight++;
}

static void convolve(evaluation *e, const convolution *conv, double *sums) {
    int64_t channels = conv->output_channels, pixels = count_axes(output_of(e), 0, output_of(e)->rank - 1);
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        for (int64_t channel = 0; channel < channels; channel++)
            sums[channel] = 0;
        for (int64_t tap = 0; tap < conv->taps; tap++) {
            const double *source = source_pixel(conv, pixel, tap);
            if (source)
                add_tap(conv, source, tap, sums);
        }
        for (int64_t channel = 0; channel < channels; channel++)
            put_sum(e, pixel * channels + channel, sums[channel], conv->bias[channel]);
    }
}

static void read_bias(const evaluation *e, int64_t channels, double *bias) {
    int index = has_scale_operands(e->node) ? 4 : 2;
    bool shared = ir_count(input_of(e, index)) == 1;
    for (int64_t channel = 0; channel < channels; channel++)
        read_doubles(operand_at(e, index), shared ? 0 : channel, 1, &bias[channel]);
    if (wants_bounds(e) && type_is_float(output_of(e)->type))
        take_magnitudes(bias, channels, type_normal_min(output_of(e)->declared), true);
}

/* Both factors, then the bias, the sums of one pixel and a pixel of padding. */
int64_t convolution_scratch(const ir_node *node) {
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    return factor_elements(node) + 2 * output->dims[output->rank - 1] + input->dims[input->rank - 1];
}

void evaluate_convolution(evaluation *e) {
    const ir_node *node = e->node;
    int last = output_of(e)->rank - 1;
    convolution conv = {.axes = {{1, 1, 1, 1, 1, 0}},
                        .input_channels = input_of(e, 0)->dims[last],
                        .output_channels = output_of(e)->dims[last],
                        .group_channels = node->attrs.group_channels,
                        .depthwise = node->op == TOSART_OP_DEPTHWISE_CONV2D,
                        .transposed = node->op == TOSART_OP_TRANSPOSE_CONV2D,
                        .input = e->scratch};
    for (int axis = 0; axis < last - 1; axis++)
        conv.axes[SPATIAL_AXES - (last - 1) + axis] = spatial_axis_of(e, axis);
    conv.taps = conv.axes[0].kernel * conv.axes[1].kernel * conv.axes[2].kernel;

    double *weights = read_factor(e, 0, node->attrs.local_bound, e->scratch);
    double *bias = read_factor(e, 1, true, weights);
    double *sums = bias + conv.output_channels, *padding = sums + conv.output_channels;
    read_bias(e, conv.output_channels, bias);
    for (int64_t i = 0; i < conv.input_channels; i++)
        padding[i] = 0;
    conv.weights = weights;
    conv.bias = bias;
    conv.padding = wants_bounds(e) ? padding : NULL;
    convolve(e, &conv, sums);
}

/* Both factors, then one column of the second. */
int64_t matmul_scratch(const ir_node *node) {
    const ir_tensor *a = node->inputs.at[0];
    return factor_elements(node) + a->dims[a->rank - 1];
}

void evaluate_matmul(evaluation *e) {
    const ir_tensor *output = output_of(e), *left = input_of(e, 0);
    int batch_rank = output->rank - 2;
    int64_t rows = output->dims[batch_rank], columns = output->dims[batch_rank + 1], depth = left->dims[left->rank - 1];
    bool transposed = e->node->op != TOSART_OP_MATMUL;
    double *a = e->scratch, *b = read_factor(e, 0, true, a), *line = read_factor(e, 1, true, b);

    broadcast walk;
    broadcast_start(&walk, output, batch_rank);
    broadcast_add(&walk, left);
    broadcast_add(&walk, factor_of(e->node, 1));
    for (int64_t batch = 0; batch < count_axes(output, 0, batch_rank); batch++, broadcast_next(&walk)) {
        const double *a_matrix = a + walk.index[0] * rows * depth, *b_matrix = b + walk.index[1] * depth * columns;
        for (int64_t column = 0; column < columns; column++) {
            for (int64_t i = 0; i < depth; i++)
                line[i] = b_matrix[transposed ? column * depth + i : i * columns + column];
            for (int64_t row = 0; row < rows; row++)
                put_sum(e, (batch * rows + row) * columns + column, dot(a_matrix + row * depth, line, depth), -0.0);
        }
    }
}
