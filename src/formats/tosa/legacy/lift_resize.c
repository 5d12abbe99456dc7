/* Lifts the RESIZE of 0.30, which steps through its input by a fixed-point or a float32 stride. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "formats/tosa/legacy/lift.h"

enum { MAX_EXTENT = 16384, MAX_SHIFT = 11, MAX_NUMERATOR = 1 << MAX_SHIFT, MAX_STEP = 16 };

/* Output i samples the input at i * stride + offset; for today's RESIZE, at (i * d + shift) / n. */
typedef struct resize_axis {
    int64_t input, output;
    float stride, offset;
    int64_t n, d, shift;
} resize_axis;

static int64_t border_of(const resize_axis *axis) {
    return (axis->output - 1) * axis->d + axis->shift - (axis->input - 1) * axis->n;
}

static float position_of(const resize_axis *axis, int64_t index) {
    return (float)index * axis->stride + axis->offset;
}

static int64_t within_input(const resize_axis *axis, double index) {
    return (int64_t)fmin(fmax(index, 0), (double)axis->input - 1);
}

static int64_t nearest_input(const resize_axis *axis, int64_t index) {
    float position = position_of(axis, index);
    return within_input(axis, floorf(position) + (position - floorf(position) >= 0.5F));
}

/* Looks for the fraction that the float32 stride and offset were rounded from. */
static bool find_fraction(resize_axis *axis) {
    double tolerance = 2 * FLT_EPSILON;
    for (axis->n = 1; axis->n <= MAX_NUMERATOR && axis->stride < MAX_STEP; axis->n++) {
        double n = (double)axis->n, d = round(axis->stride * n), shift = round(axis->offset * n);
        axis->d = (int64_t)d;
        axis->shift = (int64_t)shift;
        if (fabs(d / n - axis->stride) <= tolerance * axis->stride && fabs(shift / n - axis->offset) <= tolerance)
            return axis->d < MAX_STEP * axis->n && axis->shift >= -axis->n && axis->shift < MAX_STEP * axis->n &&
                   border_of(axis) >= -MAX_STEP * axis->n && border_of(axis) < axis->n;
    }
    return false;
}

/* Float32 rounding can move a sample that lies midway between two inputs to the other one. */
static bool picks_same_inputs(const resize_axis *axis) {
    for (int64_t i = 0; i < axis->output; i++) {
        int64_t exact = floor_div(2 * (i * axis->d + axis->shift) + axis->n, 2 * axis->n);
        if (within_input(axis, (double)exact) != nearest_input(axis, i))
            return false;
    }
    return true;
}

static void keep_resize(lifter *lift, const resize_axis *y, const resize_axis *x) {
    ir_tensor *operands[3];
    operands[0] = lift_shape(lift, "scale", 4, (int64_t[]){y->n, y->d, x->n, x->d});
    operands[1] = lift_shape(lift, "offset", 2, (int64_t[]){y->shift, x->shift});
    operands[2] = lift_shape(lift, "border", 2, (int64_t[]){border_of(y), border_of(x)});
    for (int i = 0; i < COUNT_OF(operands); i++)
        PUSH(&lift->source->graph->memory, lift->node->inputs, operands[i]);
    PUSH(&lift->source->graph->memory, lift->block->nodes, lift->node);
}

typedef enum tap { NEAREST, BEFORE, AFTER } tap;

/* From rows [1, input, rest] to [1, output, rest], weighted unless the tap is NEAREST. */
static ir_tensor *gather_tap(lifter *lift, ir_tensor *rows, const resize_axis *axis, tap which) {
    void *indices, *weights, *zero;
    const int64_t dims[] = {1, axis->output, rows->dims[2]};
    ir_tensor *operands[3] = {rows, lift_constant(lift, "indices", TOSART_INT32, 2, dims, &indices)};
    for (int64_t i = 0; i < axis->output; i++)
        store_int(TOSART_INT32, indices, i,
                  which == NEAREST ? nearest_input(axis, i)
                                   : within_input(axis, floorf(position_of(axis, i)) + (which == AFTER ? 1.0f : 0.0f)));
    operands[0] = lift_apply(lift, TOSART_OP_GATHER, 2, operands, lift_tensor(lift, "taps", rows->type, 3, dims));
    if (which == NEAREST)
        return operands[0];
    operands[1] = lift_constant(lift, "weights", rows->type, 3, (int64_t[]){1, axis->output, 1}, &weights);
    operands[2] = lift_constant(lift, "shift", TOSART_INT8, 1, dims, &zero);
    for (int64_t i = 0; i < axis->output; i++) {
        float fraction = position_of(axis, i) - floorf(position_of(axis, i));
        store_float(rows->type, weights, i, which == AFTER ? fraction : 1 - fraction);
    }
    return lift_apply(lift, TOSART_OP_MUL, 3, operands, lift_tensor(lift, "weighted", rows->type, 3, dims));
}

static ir_tensor *transpose(lifter *lift, ir_tensor *input, const int32_t perms[4], ir_tensor *output) {
    int64_t dims[4];
    for (int i = 0; i < 4; i++)
        dims[i] = input->dims[perms[i]];
    output = output ? output : lift_tensor(lift, "transposed", input->type, 4, dims);
    ir_add_node(lift->source->graph, lift->block, TOSART_OP_TRANSPOSE, 1, &input, output)->attrs.perms =
        ir_copy_ints(lift->source->graph, 4, perms);
    return output;
}

/* Resizes the first of four axes. */
static ir_tensor *resample(lifter *lift, ir_tensor *image, const resize_axis *axis) {
    const int64_t *dims = image->dims;
    int64_t rest = ir_is_static(image) ? ir_count(image) / axis->input : -1;
    ir_tensor *rows = lift_reshape(lift, "rows", image, 3, (int64_t[]){1, axis->input, rest}), *taps[2];
    if (lift->node->attrs.resize_mode == TOSART_RESIZE_NEAREST) {
        rows = gather_tap(lift, rows, axis, NEAREST);
    } else {
        taps[0] = gather_tap(lift, rows, axis, BEFORE);
        taps[1] = gather_tap(lift, rows, axis, AFTER);
        rows = lift_apply(lift, TOSART_OP_ADD, 2, taps, lift_tensor(lift, "sum", rows->type, 3, taps[0]->dims));
    }
    return lift_reshape(lift, "resampled", rows, 4, (int64_t[]){axis->output, dims[1], dims[2], dims[3]});
}

/* For float strides that today's RESIZE cannot express. */
static void replace_by_gathers(lifter *lift, const resize_axis *y, const resize_axis *x) {
    ir_tensor *image = transpose(lift, lift->node->inputs.at[0], (int32_t[]){1, 2, 0, 3}, NULL);
    image = transpose(lift, resample(lift, image, y), (int32_t[]){1, 0, 2, 3}, NULL);
    transpose(lift, resample(lift, image, x), (int32_t[]){2, 1, 0, 3}, lift->node->outputs.at[0]);
}

static bool read_axis(const lifter *lift, int index, bool is_float, resize_axis *axis) {
    fb_vector sizes = old_vector(lift->attribute, "output_size", 4);
    fb_vector strides = old_vector(lift->attribute, is_float ? "stride_fp" : "stride", 4);
    fb_vector offsets = old_vector(lift->attribute, is_float ? "offset_fp" : "offset", 4);
    const ir_tensor *input = lift->node->inputs.at[0];
    int shift = old_int(lift->attribute, "shift");
    if (sizes.count != 2 || strides.count != 2 || offsets.count != 2 || input->rank != 4)
        return false;
    *axis = (resize_axis){.input = input->dims[1 + index], .output = fb_int32_at(sizes, index)};
    if (min64(axis->input, axis->output) < 1 || max64(axis->input, axis->output) >= MAX_EXTENT)
        return false;
    if (is_float) {
        axis->stride = (float)load_float(TOSART_FP32, strides.data, index);
        axis->offset = (float)load_float(TOSART_FP32, offsets.data, index);
        return axis->stride > 0 && axis->stride < MAX_EXTENT && fabsf(axis->offset) < MAX_EXTENT;
    }
    axis->n = INT64_C(1) << clamp64(shift, 0, MAX_SHIFT);
    axis->d = fb_int32_at(strides, index);
    axis->shift = fb_int32_at(offsets, index);
    return shift >= 1 && shift <= MAX_SHIFT;
}

tosart_status lift_resize_0_30(lifter *lift) {
    tosart_resize_mode mode = lift->node->attrs.resize_mode;
    bool is_float = type_is_float(lift->node->inputs.at[0]->type), is_nearest = mode == TOSART_RESIZE_NEAREST;
    resize_axis y, x;
    if (!read_axis(lift, 0, is_float, &y) || !read_axis(lift, 1, is_float, &x) ||
        (!is_nearest && mode != TOSART_RESIZE_BILINEAR) || lift->node->inputs.count > 1 ||
        lift->node->outputs.count > 1)
        return ir_fail(lift->source->error, TOSART_INVALID_GRAPH, lift->node,
                       "in TOSA 0.30 needs one input of rank 4 with a static height and width, and a valid mode, "
                       "output_size, stride, offset and shift");
    if (is_float && !fb_spend(&lift->source->reader, (uint64_t)(y.output + x.output)))
        return TOSART_LIMIT;
    if (!is_float ||
        (find_fraction(&y) && find_fraction(&x) && (!is_nearest || (picks_same_inputs(&y) && picks_same_inputs(&x)))))
        keep_resize(lift, &y, &x);
    else
        replace_by_gathers(lift, &y, &x);
    return TOSART_OK;
}
