#include <inttypes.h>

#include "base/numbers.h"
#include "formats/tflite/fixed_point.h"
#include "formats/tflite/layers/product.h"
#include "formats/tflite/layers/window.h"

enum { INPUT, WEIGHTS, BIAS };
enum { CHANNELS = 3 };

static tfl_product read_product(const lowering *l, int input, int bias, int channel_axis) {
    return (tfl_product){
        .input = tfl_input(l, input),
        .weights = tfl_input(l, WEIGHTS),
        .bias = tfl_optional_input(l, bias),
        .output = tfl_output(l, 0),
        .channel_axis = channel_axis,
        .uses_weight_zero_point = tfl_input(l, input)->file_type == TFL_UINT8,
        .asymmetric = true,
    };
}

static tfl_window read_dilated_window(const lowering *l, int dilation_width_slot) {
    tfl_window window = tfl_read_window(l);
    tfl_take_kernel(l, &window, tfl_ranked_input(l, WEIGHTS, 4), 1);
    window.dilation[0] = tfl_int_option(l, dilation_width_slot + 1, 1);
    window.dilation[1] = tfl_int_option(l, dilation_width_slot, 1);
    return window;
}

static void set_activated_output(lowering *l, ir_tensor *result, int activation_slot) {
    tfl_set_output(l, 0, tfl_activate(l, result, tfl_output(l, 0), tfl_byte_option(l, activation_slot, 0)));
}

static ir_tensor *slide(lowering *l, tosart_op op, const tfl_product *product, tfl_factors factors, tfl_window window,
                        int64_t first_channel) {
    factors.input = tfl_fit_window(l, &window, factors.input);
    ir_attrs attrs = tfl_window_attributes(&window, factors.sum_type);
    return tfl_scale_sums(l, product, &factors, tfl_convolve(l, op, &factors, &attrs), first_channel);
}

static bool has_one_scale(const tfl_tensor *weights) {
    for (size_t i = 1; i < weights->quantization.count; i++)
        if (weights->quantization.scales[i] != weights->scale)
            return false;
    return true;
}

/* TOSA 1.0 cannot slice an int48, which here is always a constant. */
static ir_tensor *group_bias(lowering *l, ir_tensor *bias, int64_t first, int64_t count) {
    if (bias->type == TOSART_INT48)
        return tfl_constant(l, TOSART_INT48, 1, &count, (const int64_t *)bias->data + first);
    return tfl_slice_axis(l, bias, 0, first, count);
}

static void lower_conv_2d(lowering *l) {
    enum { ACTIVATION = 3, DILATION_WIDTH, BIAS_TYPE = 6 };
    ir_tensor *x = tfl_ranked_input(l, INPUT, 4), *weights = tfl_ranked_input(l, WEIGHTS, 4);
    int64_t depth = weights->dims[CHANNELS], groups = depth ? x->dims[CHANNELS] / depth : 0;
    TFL_EXPECT(
        l, groups > 0 && groups <= INT32_MAX && groups * depth == x->dims[CHANNELS] && weights->dims[0] % groups == 0,
        "weights of %s do not suit an input of %s", ir_spell(weights).text, ir_spell(x).text);
    tfl_window window = read_dilated_window(l, DILATION_WIDTH);
    tfl_product product = read_product(l, INPUT, BIAS, 0);
    product.prefers_int32_sums = tfl_byte_option(l, BIAS_TYPE, TFL_FLOAT32) == TFL_INT32;
    /* LiteRT chooses by this between its two dynamic-range kernels. */
    product.asymmetric = groups > 1 || !has_one_scale(product.weights);
    product.uses_all_weights = true;
    /* A float 0 is quantized to the zero point, whatever that turns out to be. */
    if (tfl_is_dynamic_range(&product) && product.asymmetric)
        x = tfl_pad_for_window(l, &window, x);

    tfl_factors whole = tfl_prepare_factors(l, &product, x), group = whole;
    int64_t width = weights->dims[0] / groups;
    ir_tensor **results = NEW_ARRAY(l->scratch, ir_tensor *, groups);
    for (int64_t i = 0; i < groups; i++) {
        group.input = tfl_slice_axis(l, whole.input, CHANNELS, i * depth, depth);
        group.weights = tfl_slice_axis(l, whole.weights, 0, i * width, width);
        group.bias = group_bias(l, whole.bias, i * width, width);
        results[i] = slide(l, TOSART_OP_CONV2D, &product, group, window, i * width);
    }
    set_activated_output(l, tfl_concat(l, CHANNELS, (int)groups, results), ACTIVATION);
}

/* The multiplier is taken from the shapes, as some converters leave the option 0. */
static void lower_depthwise_conv_2d(lowering *l) {
    enum { ACTIVATION = 4, DILATION_WIDTH };
    ir_tensor *x = tfl_ranked_input(l, INPUT, 4);
    tfl_window window = read_dilated_window(l, DILATION_WIDTH);
    tfl_product product = read_product(l, INPUT, BIAS, CHANNELS);
    tfl_factors factors = tfl_prepare_factors(l, &product, x);
    TFL_EXPECT(l, factors.weights->dims[0] == 1, "the weights' first axis must be 1, not %" PRId64,
               factors.weights->dims[0]);
    factors.weights =
        tfl_reshape(l, factors.weights, TFL_DIMS(window.kernel[0], window.kernel[1], x->dims[CHANNELS], -1));
    set_activated_output(l, slide(l, TOSART_OP_DEPTHWISE_CONV2D, &product, factors, window, 0), ACTIVATION);
}

static void lower_conv_3d(lowering *l) {
    enum {
        PADDING,
        STRIDE_DEPTH,
        STRIDE_WIDTH,
        STRIDE_HEIGHT,
        ACTIVATION,
        DILATION_DEPTH,
        DILATION_WIDTH,
        DILATION_HEIGHT
    };
    tfl_window window = {
        .axes = 3,
        .padding = (tfl_padding)tfl_byte_option(l, PADDING, TFL_SAME),
        .stride = {tfl_int_option(l, STRIDE_DEPTH, 0), tfl_int_option(l, STRIDE_HEIGHT, 0),
                   tfl_int_option(l, STRIDE_WIDTH, 0)},
        .dilation = {tfl_int_option(l, DILATION_DEPTH, 1), tfl_int_option(l, DILATION_HEIGHT, 1),
                     tfl_int_option(l, DILATION_WIDTH, 1)},
    };
    tfl_take_kernel(l, &window, tfl_ranked_input(l, WEIGHTS, 5), 0);
    tfl_product product = read_product(l, INPUT, BIAS, 4);
    tfl_factors factors = tfl_prepare_factors(l, &product, tfl_ranked_input(l, INPUT, 5));
    factors.weights = tfl_transpose(l, factors.weights, TFL_DIMS(4, 0, 1, 2, 3));
    set_activated_output(l, slide(l, TOSART_OP_CONV3D, &product, factors, window, 0), ACTIVATION);
}

/* A transposed convolution pads as the plain one from its output would. `sizes` are the output's height and width. */
static ir_tensor *spread(lowering *l, const tfl_product *product, tfl_window window, const int64_t sizes[2]) {
    const ir_tensor *x = product->input->value;
    int32_t *pad = window.pad;
    for (int axis = 0; axis < 2; axis++) {
        TFL_EXPECT(l, sizes[axis] > 0 && sizes[axis] <= INT32_MAX, "an output size cannot be %" PRId64, sizes[axis]);
        int64_t before = tfl_window_reach(l, &window, axis, sizes[axis]).before;
        int64_t last_start = saturating_mul(max64(x->dims[axis + 1] - 1, 0), window.stride[axis]) - before;
        *pad++ = (int32_t)-before;
        /* TOSA takes away less than a kernel; a slice does the rest. */
        *pad++ = (int32_t)(max64(sizes[axis] - last_start, 1) - window.kernel[axis]);
    }
    tfl_factors factors = tfl_prepare_factors(l, product, product->input->value);
    ir_attrs attrs = tfl_window_attributes(&window, factors.sum_type);
    ir_tensor *y =
        tfl_scale_sums(l, product, &factors, tfl_convolve(l, TOSART_OP_TRANSPOSE_CONV2D, &factors, &attrs), 0);
    return tfl_slice_axis(l, tfl_slice_axis(l, y, 1, 0, sizes[0]), 2, 0, sizes[1]);
}

static void lower_transpose_conv(lowering *l) {
    enum { OUTPUT_SHAPE = 0, SPREAD_INPUT = 2, SPREAD_BIAS };
    enum { ACTIVATION = 3 };
    tfl_ranked_input(l, SPREAD_INPUT, 4);
    tfl_window window = tfl_read_window(l);
    tfl_take_kernel(l, &window, tfl_ranked_input(l, WEIGHTS, 4), 1);
    tfl_product product = read_product(l, SPREAD_INPUT, SPREAD_BIAS, 0);
    tfl_ints shape = tfl_assumed_shape(l, OUTPUT_SHAPE);
    TFL_EXPECT(l, shape.count == 4, "the output's rank must be 4, not %d", shape.count);
    set_activated_output(l, spread(l, &product, window, shape.at + 1), ACTIVATION);
}

/* MediaPipe's. Its options are a C struct. SAME multiplies a size by the stride, as in the delegates that run it. */
static void lower_transpose_conv_bias(lowering *l) {
    enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT, FIELDS, PADDING_SAME = 1 };
    const void *fields = l->custom_options.data;
    TFL_EXPECT(l, l->custom_options.size >= FIELDS * sizeof(int32_t), "it needs 12 bytes of options, but has %zu",
               l->custom_options.size);
    tfl_window window = {
        .axes = 2,
        .padding = load_int(TOSART_INT32, fields, PADDING) == PADDING_SAME ? TFL_SAME : TFL_VALID,
        .stride = {(int32_t)load_int(TOSART_INT32, fields, STRIDE_HEIGHT),
                   (int32_t)load_int(TOSART_INT32, fields, STRIDE_WIDTH)},
        .dilation = {1, 1},
    };
    tfl_take_kernel(l, &window, tfl_ranked_input(l, WEIGHTS, 4), 1);
    const ir_tensor *x = tfl_ranked_input(l, INPUT, 4);
    int64_t sizes[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t last_start =
            saturating_mul(clamp64(x->dims[axis + 1] - 1, 0, INT32_MAX), max64(window.stride[axis], 1));
        sizes[axis] = last_start + (window.padding == TFL_SAME ? window.stride[axis] : window.kernel[axis]);
    }
    tfl_product product = read_product(l, INPUT, BIAS, 0);
    tfl_set_output(l, 0, spread(l, &product, window, sizes));
}

enum { LAYER_TYPES = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES };

const tfl_operator tfl_convolutions[] = {
    {"CONV_2D", lower_conv_2d, 2, 3, 1, .types = LAYER_TYPES},
    {"CONV_3D", lower_conv_3d, 2, 3, 1, .types = TFL_TYPE(FLOAT32)},
    {"DEPTHWISE_CONV_2D", lower_depthwise_conv_2d, 2, 3, 1, .types = LAYER_TYPES},
    {"TRANSPOSE_CONV", lower_transpose_conv, 3, 4, 1, .types = LAYER_TYPES, .typed_input = 2},
    {"Convolution2DTransposeBias", lower_transpose_conv_bias, 3, 3, 1, .types = TFL_TYPE(FLOAT32), .is_custom = true},
    {0},
};
