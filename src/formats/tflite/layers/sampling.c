#include "formats/tflite/layers/sampling.h"

#include <inttypes.h>
#include <stdlib.h>

/* Up to here, float positions count pixels exactly and 10-bit ones fit int32. */
enum { MAX_SIZE = 1 << 20 };
/* The specification's. */
enum { MAX_RESIZE_SIZE = 16383, MAX_UNIT = 2048, MAX_SHRINKING = 16, MAX_GROWTH = 256 };

void tfl_read_resize(lowering *l, int first_slot, tfl_resize_axis axes[2]) {
    const ir_tensor *image = tfl_ranked_input(l, 0, 4);
    tfl_ints sizes = tfl_input_ints(l, 1);
    TFL_EXPECT(l, sizes.count == 2, "the new size must have 2 values, not %d", sizes.count);
    for (int i = 0; i < 2; i++) {
        int64_t input = image->dims[i + 1], output = sizes.at[i];
        TFL_EXPECT(l, input > 0 && output > 0, "an axis of %" PRId64 " cannot be resized to %" PRId64, input, output);
        if (input > MAX_SIZE || output > MAX_SIZE)
            tfl_unsupported(l, "sizes are limited to %d, but are %" PRId64 " and %" PRId64, MAX_SIZE, input, output);
        axes[i] = (tfl_resize_axis){
            .input = input,
            .output = output,
            .align_corners = tfl_byte_option(l, first_slot, false),
            .half_pixel_centers = tfl_byte_option(l, first_slot + 1, false),
        };
        bool spans_centers = axes[i].align_corners && output > 1;
        axes[i].input_span = spans_centers ? input - 1 : input;
        axes[i].output_span = spans_centers ? output - 1 : output;
    }
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

tfl_sampling tfl_lowest_terms(tfl_sampling sampling) {
    int64_t divisor = common_divisor(common_divisor(sampling.unit, sampling.step), llabs(sampling.offset));
    return (tfl_sampling){sampling.unit / divisor, sampling.step / divisor, sampling.offset / divisor};
}

tfl_sampling tfl_exact_sampling(tfl_resize_axis axis) {
    int64_t offset = axis.half_pixel_centers ? axis.input_span - axis.output_span : 0;
    return tfl_lowest_terms((tfl_sampling){2 * axis.output_span, 2 * axis.input_span, offset});
}

/* How far the last output lies beyond the last input. */
static int64_t border_of(tfl_resize_axis axis, tfl_sampling sampling) {
    return (axis.output - 1) * sampling.step + sampling.offset - (axis.input - 1) * sampling.unit;
}

bool tfl_can_resize(tfl_resize_axis axis, tfl_sampling sampling) {
    int64_t unit = sampling.unit, reach = MAX_SHRINKING * unit, border = border_of(axis, sampling);
    bool sizes_fit = axis.input <= MAX_RESIZE_SIZE && axis.output <= MAX_RESIZE_SIZE;
    bool scale_fits = unit <= MAX_UNIT && sampling.step < reach && unit <= MAX_GROWTH * sampling.step;
    bool ends_fit = sampling.offset >= -unit && sampling.offset < reach && border >= -reach && border < unit;
    return sizes_fit && scale_fits && ends_fit;
}

ir_tensor *tfl_resize(lowering *l, ir_tensor *x, tosart_resize_mode mode, const tfl_resize_axis axes[2],
                      const tfl_sampling samplings[2]) {
    tfl_sampling down = samplings[0], across = samplings[1];
    ir_tensor *scale = tfl_vector(l, TOSART_SHAPE, TFL_DIMS(down.unit, down.step, across.unit, across.step));
    ir_tensor *offset = tfl_vector(l, TOSART_SHAPE, TFL_DIMS(down.offset, across.offset));
    ir_tensor *border = tfl_vector(l, TOSART_SHAPE, TFL_DIMS(border_of(axes[0], down), border_of(axes[1], across)));
    tosart_type type = mode == TOSART_RESIZE_BILINEAR && x->type == TOSART_INT8 ? TOSART_INT32 : x->type;
    return tfl_emit(l, TOSART_OP_RESIZE, type, &(ir_attrs){.resize_mode = mode}, TFL_TENSORS(x, scale, offset, border));
}
