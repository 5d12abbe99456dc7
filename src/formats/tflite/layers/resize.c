/* Resizing: TOSA's RESIZE wherever that gives TensorFlow Lite's values, and otherwise GATHERs at its positions. */
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/rounding.h"
#include "formats/tflite/layers/sampling.h"

enum { NEAREST_OPTIONS = 0, BILINEAR_OPTIONS = 2 };
/* Signed integers are interpolated at positions with this many fractional bits. */
enum { POSITION_BITS = 10, ONE = 1 << POSITION_BITS };

static float float_step(tfl_resize_axis axis) {
    return (float)axis.input_span / (float)axis.output_span;
}

static int64_t nearest_input(tfl_resize_axis axis, int64_t output) {
    float position = ((float)output + (axis.half_pixel_centers ? 0.5f : 0)) * float_step(axis);
    return min64((int64_t)(axis.align_corners ? roundf(position) : floorf(position)), axis.input - 1);
}

/* RESIZE rounds positions, so where TensorFlow Lite rounds down they are moved by half a pixel. */
static tfl_sampling nearest_sampling(tfl_resize_axis axis) {
    tfl_sampling exact = tfl_exact_sampling(axis);
    if (axis.align_corners || axis.half_pixel_centers)
        return exact;
    return tfl_lowest_terms((tfl_sampling){2 * exact.unit, 2 * exact.step, -exact.unit});
}

/* A float position may fall on the other side of a pixel's edge than the exact one. */
static bool finds_nearest_inputs(tfl_resize_axis axis, tfl_sampling sampling) {
    for (int64_t o = 0; o < axis.output; o++) {
        int64_t rounded = floor_div(2 * (o * sampling.step + sampling.offset) + sampling.unit, 2 * sampling.unit);
        if (clamp64(rounded, 0, axis.input - 1) != nearest_input(axis, o))
            return false;
    }
    return true;
}

static ir_tensor *take_nearest(lowering *l, ir_tensor *x, int image_axis, tfl_resize_axis axis) {
    void *elements;
    ir_tensor *indices = tfl_new_constant(l, TOSART_INT32, TFL_DIMS(axis.output), &elements);
    for (int64_t o = 0; o < axis.output; o++)
        store_int(TOSART_INT32, elements, o, nearest_input(axis, o));
    return tfl_take(l, x, image_axis, indices);
}

static void lower_nearest(lowering *l) {
    tfl_resize_axis axes[2];
    tfl_sampling samplings[2];
    tfl_read_resize(l, NEAREST_OPTIONS, axes);
    bool resizes = true;
    for (int i = 0; i < 2; i++) {
        samplings[i] = nearest_sampling(axes[i]);
        resizes &= tfl_can_resize(axes[i], samplings[i]) && finds_nearest_inputs(axes[i], samplings[i]);
    }
    ir_tensor *x = tfl_input(l, 0)->value;
    if (resizes)
        tfl_set_output(l, 0, tfl_resize(l, x, TOSART_RESIZE_NEAREST, axes, samplings));
    else
        tfl_set_output(l, 0, take_nearest(l, take_nearest(l, x, 2, axes[1]), 1, axes[0]));
}

static tfl_sampling fixed_point_sampling(tfl_resize_axis axis) {
    int64_t step = (ONE * axis.input_span + axis.output_span / 2) / axis.output_span;
    return (tfl_sampling){ONE, step, axis.half_pixel_centers ? step / 2 - ONE / 2 : 0};
}

/* In pixels, as the kernel for fp32 or for int32 finds it. */
static double position_of(tfl_resize_axis axis, tosart_type type, int64_t output) {
    if (type == TOSART_FP32 && axis.half_pixel_centers)
        return ((float)output + 0.5f) * float_step(axis) - 0.5f;
    if (type == TOSART_FP32)
        return (float)output * float_step(axis);
    tfl_sampling sampling = fixed_point_sampling(axis);
    return (double)(output * sampling.step + sampling.offset) / ONE;
}

/* For each output along an axis, the input on one side of it, and that input's weight. */
typedef struct neighbours {
    ir_tensor *indices, *weights;
} neighbours;

static neighbours find_neighbours(lowering *l, tfl_resize_axis axis, tosart_type type, bool after) {
    void *indices, *weights;
    neighbours found = {tfl_new_constant(l, TOSART_INT32, TFL_DIMS(axis.output), &indices),
                        tfl_new_constant(l, type, TFL_DIMS(axis.output, 1), &weights)};
    for (int64_t o = 0; o < axis.output; o++) {
        double position = position_of(axis, type, o), before = fmax(floor(position), 0);
        double weight = after ? position - before : 1 - (position - before);
        store_int(TOSART_INT32, indices, o, clamp64((int64_t)(after ? ceil(position) : before), 0, axis.input - 1));
        if (type == TOSART_FP32)
            store_float(type, weights, o, weight);
        else
            store_int(type, weights, o, (int64_t)(weight * ONE));
    }
    return found;
}

/* Of fp32, or of int32 and then scaled by ONE twice. The order of the operations decides a uint8 result. */
static ir_tensor *blend_corners(lowering *l, ir_tensor *x, const tfl_resize_axis axes[2]) {
    int64_t batch = x->dims[0], width = axes[1].output, channels = x->dims[3];
    neighbours rows[] = {find_neighbours(l, axes[0], x->type, false), find_neighbours(l, axes[0], x->type, true)};
    neighbours columns[] = {find_neighbours(l, axes[1], x->type, false), find_neighbours(l, axes[1], x->type, true)};
    ir_tensor *sum = NULL;
    for (const neighbours *column = columns; column < columns + 2; column++) {
        /* A row of the image is one long axis, however few channels it has. */
        ir_tensor *side = tfl_reshape(l, tfl_take(l, x, 2, column->indices), TFL_DIMS(batch, -1, width * channels));
        ir_tensor *weights = tfl_reshape(l, tfl_broadcast(l, column->weights, TFL_DIMS(width, channels)), TFL_DIMS(-1));
        for (const neighbours *row = rows; row < rows + 2; row++) {
            ir_tensor *corner = times(l, times(l, tfl_take(l, side, 1, row->indices), row->weights), weights);
            sum = sum ? plus(l, sum, corner) : corner;
        }
    }
    return tfl_reshape(l, sum, TFL_DIMS(batch, -1, width, channels));
}

/* Integers that are scaled by 2^bits. */
typedef struct blend {
    ir_tensor *sums;
    int bits;
} blend;

/* The units are powers of two. */
static blend resize_bytes(lowering *l, ir_tensor *x, const tfl_resize_axis axes[2], const tfl_sampling samplings[2]) {
    int bits = __builtin_ctzll((uint64_t)(samplings[0].unit * samplings[1].unit));
    return (blend){tfl_resize(l, x, TOSART_RESIZE_BILINEAR, axes, samplings), bits};
}

static bool can_resize(const tfl_resize_axis axes[2], const tfl_sampling samplings[2]) {
    return tfl_can_resize(axes[0], samplings[0]) && tfl_can_resize(axes[1], samplings[1]);
}

static blend blend_bytes(lowering *l, ir_tensor *x, const tfl_resize_axis axes[2]) {
    tfl_sampling samplings[] = {tfl_lowest_terms(fixed_point_sampling(axes[0])),
                                tfl_lowest_terms(fixed_point_sampling(axes[1]))};
    if (can_resize(axes, samplings))
        return resize_bytes(l, x, axes, samplings);
    return (blend){blend_corners(l, tfl_cast(l, x, TOSART_INT32), axes), 2 * POSITION_BITS};
}

/* Sums of int16 could take 36 bits, so the two bytes are blended apart. Where the sum is too long, rounding needs to
 * know of its lowest bits only whether any is set. */
static blend blend_int16(lowering *l, ir_tensor *x, const tfl_resize_axis axes[2]) {
    ir_tensor *words = tfl_cast(l, x, TOSART_INT32);
    ir_tensor *high_bytes = shift_right_number(l, words, 8);
    ir_tensor *low_bytes = minus_number(l, tfl_with_scalar(l, TOSART_OP_BITWISE_AND, words, 255), 128);
    blend high = blend_bytes(l, tfl_cast(l, high_bytes, TOSART_INT8), axes);
    blend low = blend_bytes(l, tfl_cast(l, low_bytes, TOSART_INT8), axes);
    ir_tensor *low_sums = plus_number(l, low.sums, ldexp(128, low.bits));

    int dropped = low.bits > 14 ? 6 : 0;
    ir_tensor *lost = tfl_with_scalar(l, TOSART_OP_BITWISE_AND, low_sums, (1 << dropped) - 1);
    ir_tensor *kept = shift_right_number(l, low_sums, dropped);
    kept = tfl_binary(l, TOSART_OP_BITWISE_OR, kept, tfl_with_scalar(l, TOSART_OP_MINIMUM, lost, 1));
    ir_tensor *raised = times_number(l, high.sums, 256 >> dropped);
    return (blend){plus(l, raised, kept), low.bits - dropped};
}

static ir_tensor *round_blend(lowering *l, blend scaled, tosart_type type) {
    return tfl_round_off(l, scaled.sums, scaled.bits, type);
}

/* The kernel works in fp32, which is exact where positions have only a few fractional bits. */
static ir_tensor *interpolate_uint8(lowering *l, ir_tensor *x, const tfl_resize_axis axes[2]) {
    enum { MAX_EXACT_SCALING = 1 << 14 };
    tfl_sampling samplings[] = {tfl_exact_sampling(axes[0]), tfl_exact_sampling(axes[1])};
    int64_t scaling = samplings[0].unit * samplings[1].unit;
    if (MAX_EXACT_SCALING % scaling == 0 && can_resize(axes, samplings)) {
        blend exact = resize_bytes(l, x, axes, samplings);
        int8_t shift = (int8_t)(30 + exact.bits);
        return tfl_rescale(l, exact.sums, TOSART_INT8,
                           &(tfl_rescaling){1, &(int32_t){1 << 30}, &shift, .double_round = false});
    }
    ir_tensor *reals = plus_number(l, tfl_cast(l, x, TOSART_FP32), 128);
    ir_tensor *raised = plus_number(l, blend_corners(l, reals, axes), 0.5);
    return tfl_cast(l, minus_number(l, tfl_unary(l, TOSART_OP_FLOOR, raised), 128), TOSART_INT8);
}

static ir_tensor *interpolate(lowering *l, const tfl_tensor *image, const tfl_resize_axis axes[2]) {
    ir_tensor *x = image->value;
    if (x->dims[1] == 1 && x->dims[2] == 1)
        return tfl_broadcast(l, x, TFL_DIMS(x->dims[0], axes[0].output, axes[1].output, x->dims[3]));
    if (image->file_type == TFL_UINT8)
        return interpolate_uint8(l, x, axes);
    if (image->file_type == TFL_INT8)
        return round_blend(l, blend_bytes(l, x, axes), TOSART_INT8);
    if (image->file_type == TFL_INT16)
        return round_blend(l, blend_int16(l, x, axes), TOSART_INT16);
    tfl_sampling samplings[] = {tfl_exact_sampling(axes[0]), tfl_exact_sampling(axes[1])};
    if (can_resize(axes, samplings))
        return tfl_resize(l, x, TOSART_RESIZE_BILINEAR, axes, samplings);
    return blend_corners(l, x, axes);
}

static void lower_bilinear(lowering *l) {
    tfl_resize_axis axes[2];
    tfl_read_resize(l, BILINEAR_OPTIONS, axes);
    TFL_EXPECT(l, !axes->align_corners || !axes->half_pixel_centers,
               "align_corners and half_pixel_centers exclude each other");
    tfl_set_output(l, 0, interpolate(l, tfl_input(l, 0), axes));
}

const tfl_operator tfl_resizes[] = {
    {"RESIZE_BILINEAR", lower_bilinear, 2, 2, 1, .types = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES},
    {"RESIZE_NEAREST_NEIGHBOR", lower_nearest, 2, 2, 1, .types = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES},
    {0},
};
