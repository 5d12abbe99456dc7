/* AVG_POOL2D and MAX_POOL2D, with their geometry in attributes or, for the adaptive forms, in operands. */
#include "reference/evaluation.h"

typedef struct pool_axis {
    int64_t kernel, stride, pad, size;
} pool_axis;

/* The part of a window that lies inside the input, for one channel. */
typedef struct window {
    int64_t first, rows, columns, row_stride, column_stride;
} window;

static pool_axis axis_of(const evaluation *e, int axis) {
    const ir_attrs *attrs = &e->node->attrs;
    int64_t size = input_of(e, 0)->dims[axis + 1];
    if (ir_op(e->node->op)->attributes & ATTR_KERNEL)
        return (pool_axis){attrs->kernel.at[axis], attrs->stride.at[axis], attrs->pad.at[2 * axis], size};
    int kernel = e->node->inputs.count - 3;
    return (pool_axis){int_input(e, kernel, axis), int_input(e, kernel + 1, axis), int_input(e, kernel + 2, 2 * axis),
                       size};
}

/* Returns how many positions of the window at `output` are inside, from `*first`. */
static int64_t clip(pool_axis axis, int64_t output, int64_t *first) {
    int64_t start = output * axis.stride - axis.pad;
    *first = max64(start, 0);
    return max64(min64(start + axis.kernel, axis.size) - *first, 0);
}

static int64_t index_in(window area, int64_t tap) {
    return area.first + tap / area.columns * area.row_stride + tap % area.columns * area.column_stride;
}

static int64_t average_integers(evaluation *e, window area, int64_t element) {
    int64_t count = area.rows * area.columns, sum = -count * int_input(e, 1, 0);
    for (int64_t tap = 0; tap < count; tap++)
        sum += int_input(e, 0, index_in(area, tap));
    REQUIRE(e, element, count > 0, "a window must hold some input, but is empty");
    sum = (int32_t)require_fit(e, sum, TOSART_INT32, "the window's sum", element);
    int bits = count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
    int64_t multiplier = (int64_t)(((exact_int)((1 << 30) + 1) << bits) / max64(count, 1));
    int64_t average = apply_scale_32(e, sum, multiplier, 30 + bits, false, element) + int_input(e, 2, 0);
    return clamp64(average, type_min(output_of(e)->type), type_max(output_of(e)->type));
}

static double average_floats(const evaluation *e, window area) {
    int64_t count = area.rows * area.columns;
    double sum = 0, least = wants_bounds(e) ? type_normal_min(input_of(e, 0)->declared) : 0;
    for (int64_t tap = 0; tap < count; tap++) {
        double value = float_input(e, 0, index_in(area, tap));
        sum += wants_bounds(e) ? float_max(fabs(value), least, TOSART_NAN_PROPAGATE) : value;
    }
    return sum / (double)count;
}

static int64_t largest_integer(const evaluation *e, window area) {
    int64_t largest = type_min(output_of(e)->type);
    for (int64_t tap = 0; tap < area.rows * area.columns; tap++)
        largest = max64(largest, int_input(e, 0, index_in(area, tap)));
    return largest;
}

static double largest_float(const evaluation *e, window area) {
    tosart_nan_mode mode = e->node->attrs.nan_mode;
    double largest = mode == TOSART_NAN_IGNORE ? NAN : -INFINITY;
    for (int64_t tap = 0; tap < area.rows * area.columns; tap++)
        largest = float_max(largest, float_input(e, 0, index_in(area, tap)), mode);
    return largest;
}

void evaluate_pool(evaluation *e) {
    const ir_tensor *output = output_of(e);
    pool_axis vertical = axis_of(e, 0), horizontal = axis_of(e, 1);
    bool averages = ir_op(e->node->op)->attributes & ATTR_ACC_TYPE;
    int64_t height = output->dims[1], width = output->dims[2], channels = output->dims[3];
    for (int64_t pixel = 0, pixels = count_axes(output, 0, 3); pixel < pixels; pixel++) {
        int64_t y, x;
        window area = {.rows = clip(vertical, pixel / width % height, &y),
                       .columns = clip(horizontal, pixel % width, &x),
                       .row_stride = horizontal.size * channels,
                       .column_stride = channels};
        area.first = (pixel / width / height * vertical.size + y) * area.row_stride + x * channels;
        for (int64_t element = pixel * channels; element < (pixel + 1) * channels; element++, area.first++) {
            if (type_is_float(output->type))
                put_float(e, element, averages ? average_floats(e, area) : largest_float(e, area));
            else
                put_int(e, element, averages ? average_integers(e, area, element) : largest_integer(e, area));
        }
    }
}
