#include "backends/cpu/gemm/shape.h"

static const window_axis unit_axis = {.plan = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1}};

static bool has_padding(const plan_axis *axis) {
    int64_t last = (axis->output - 1) * axis->stride + (int64_t)(axis->kernel - 1) * axis->dilation - axis->pad;
    return axis->pad > 0 || last >= axis->input;
}

static bool is_pointwise(const window_axis *axis) {
    return axis->plan.kernel == 1 && !has_padding(&axis->plan);
}

static bool joins(const window_axis *outer, const window_axis *inner) {
    return is_pointwise(outer) && is_pointwise(inner) &&
           outer->input_stride == inner->input_stride * inner->plan.output &&
           outer->output_stride == inner->output_stride * inner->plan.output;
}

static void join_axes(gemm_shape *shape) {
    int kept = WINDOW_AXES;
    for (int a = WINDOW_AXES - 1; a >= 0; a--) {
        window_axis axis = shape->axes[a];
        if (is_pointwise(&axis)) {
            shape->input_offset -= axis.plan.pad * axis.input_stride;
            axis.input_stride *= axis.plan.stride;
            axis.plan = (plan_axis){axis.plan.output, axis.plan.output, .kernel = 1, .stride = 1, .dilation = 1};
            if (axis.plan.output == 1)
                continue;
        }
        if (kept < WINDOW_AXES && joins(&axis, &shape->axes[kept]))
            shape->axes[kept].plan.input = shape->axes[kept].plan.output *= axis.plan.output;
        else
            shape->axes[--kept] = axis;
    }
    while (kept > 0)
        shape->axes[--kept] = unit_axis;
}

/* Where pixels are adjacent but channels are not, as in a first layer with NCHW input, the channels become one more
 * axis of taps, and nothing needs transposing. */
static void make_channels_an_axis(gemm_shape *shape, int64_t size) {
    const window_axis *width = &shape->axes[WINDOW_WIDTH];
    bool free_axis = is_pointwise(&shape->axes[0]) && shape->axes[0].plan.output == 1;
    /* In bf16 each tap would take a slice of its own. */
    bool fills_slices = size == 4 || (width->plan.kernel > 2 && shape->type != TOSART_BF16);
    if (shape->channel_stride == size || width->input_stride != size || !free_axis || !fills_slices ||
        shape->channels > INT16_MAX)
        return;
    int kept = 0;
    for (; kept < WINDOW_HEIGHT && (kept == 0 || shape->axes[kept + 1].plan.kernel == 1); kept++)
        shape->axes[kept] = shape->axes[kept + 1];
    shape->axes[kept] = (window_axis){
        .plan = {.input = shape->channels, .output = 1, .kernel = (int)shape->channels, .stride = 1, .dilation = 1},
        .input_stride = shape->channel_stride,
        .weight_stride = shape->weight_channel_stride,
    };
    shape->channels = 1;
}

static int64_t stride_of(const plan_view *view, int axis) {
    return view->strides[axis] * (int64_t)tosart_type_size(view->type);
}

static window_axis axis_of(const plan_contraction *c, const plan_view *output, int a, const plan_axis *window) {
    window_axis axis = unit_axis;
    axis.plan.input = axis.plan.output = output->dims[a];
    axis.input_stride = stride_of(&c->input, a);
    axis.output_stride = stride_of(output, a);
    if (window) {
        axis.plan = *window;
        axis.weight_stride = stride_of(&c->weights, a);
    }
    return axis;
}

gemm_shape gemm_shape_of(const plan_step *step, const plan_view *output) {
    const plan_contraction *c = &step->contraction;
    int last = c->input.rank - 1;
    bool matmul = step->kind == STEP_MATMUL;
    gemm_shape shape = {
        .axes = {axis_of(c, output, 0, NULL), unit_axis, unit_axis, unit_axis},
        .batch = unit_axis,
        .channels = c->input.dims[last],
        .channel_stride = stride_of(&c->input, last),
        .columns = step->output.dims[last],
        .weight_column_stride = stride_of(&c->weights, matmul ? 2 : 0),
        .weight_channel_stride = stride_of(&c->weights, matmul ? 1 : last),
        .pixels = 1,
        .taps = 1,
        .type = c->input.type,
        .zero_point = c->input_zero_point,
    };
    const plan_axis *windows[] = {NULL, &c->depth, &c->height, &c->width};
    for (int a = 1; a < last; a++)
        shape.axes[a] = axis_of(c, output, a, matmul ? NULL : windows[a]);
    if (matmul && c->weights.strides[0] != 0) {
        shape.batch = shape.axes[0];
        shape.batch.weight_stride = stride_of(&c->weights, 0);
        shape.axes[0] = unit_axis;
    }
    shape.batches = shape.batch.plan.output;
    join_axes(&shape);
    int64_t size = (int64_t)tosart_type_size(shape.type);
    if (shape.channels > 1)
        make_channels_an_axis(&shape, size);
    if (shape.channels == 1) {
        shape.channel_stride = size;
        shape.weight_channel_stride = shape.axes[WINDOW_WIDTH].weight_stride;
    }
    for (int a = 0; a < WINDOW_AXES; a++) {
        shape.pixels *= shape.axes[a].plan.output;
        shape.taps *= shape.axes[a].plan.kernel;
    }
    return shape;
}

bool gemm_shape_has_padding(const gemm_shape *shape) {
    for (int a = 0; a < WINDOW_AXES; a++)
        if (has_padding(&shape->axes[a].plan))
            return true;
    return false;
}
