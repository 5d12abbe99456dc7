#include <string.h>

#include "reference/evaluation.h"

enum { INPUT, SCALE, OFFSET };

/* An output position lies `remainder / unit` of the way from one input position to the next. */
typedef struct sample {
    int64_t positions[2], remainder, unit;
} sample;

static sample locate(const evaluation *e, int axis, int64_t output) {
    int64_t unit = int_input(e, SCALE, 2 * axis), last = input_of(e, INPUT)->dims[axis + 1] - 1;
    int64_t scaled = output * int_input(e, SCALE, 2 * axis + 1) + int_input(e, OFFSET, axis);
    int64_t before = floor_div(scaled, unit);
    return (sample){{clamp64(before, 0, last), clamp64(before + 1, 0, last)}, scaled - before * unit, unit};
}

static int64_t nearest(sample at) {
    return 2 * at.remainder < at.unit ? at.positions[0] : at.positions[1];
}

/* Integer results stay scaled by both units. */
static double weight(sample at, int side, bool is_float) {
    double whole = is_float ? 1 : (double)at.unit;
    double part = is_float ? (double)at.remainder / (double)at.unit : (double)at.remainder;
    return side ? part : whole - part;
}

static double read_pixel(const evaluation *e, int64_t first, int64_t y, int64_t x) {
    const ir_tensor *input = input_of(e, INPUT);
    int64_t index = first + (y * input->dims[2] + x) * input->dims[3];
    return type_is_float(input->type) ? float_input(e, INPUT, index) : (double)int_input(e, INPUT, index);
}

/* `first` is the index of the channel in the image's first pixel. */
static double interpolate(const evaluation *e, int64_t first, sample y, sample x) {
    if (e->node->attrs.resize_mode == TOSART_RESIZE_NEAREST)
        return read_pixel(e, first, nearest(y), nearest(x));
    bool is_float = type_is_float(output_of(e)->type);
    double sum = -0.0;
    for (int row = 0; row < 2; row++)
        for (int column = 0; column < 2; column++)
            sum += read_pixel(e, first, y.positions[row], x.positions[column]) * weight(y, row, is_float) *
                   weight(x, column, is_float);
    return sum;
}

/* A block-scaled image is never interpolated. */
static void copy_scales(const evaluation *e, int64_t batch, sample y, sample x, int64_t pixel) {
    const ir_tensor *input = input_of(e, INPUT);
    int64_t bytes = input->dims[3] / input->block_size * (int64_t)tosart_type_size(input->scale_type);
    int64_t source = (batch * input->dims[1] + nearest(y)) * input->dims[2] + nearest(x);
    memcpy((char *)e->outputs[0] + scales_offset(output_of(e)) + pixel * bytes,
           (const char *)e->inputs[INPUT] + scales_offset(input) + source * bytes, (size_t)bytes);
}

void evaluate_resize(evaluation *e) {
    const ir_tensor *output = output_of(e);
    int64_t height = output->dims[1], width = output->dims[2], channels = output->dims[3];
    int64_t image = count_axes(input_of(e, INPUT), 1, 4);
    for (int64_t pixel = 0, pixels = count_axes(output, 0, 3); pixel < pixels; pixel++) {
        sample y = locate(e, 0, pixel / width % height), x = locate(e, 1, pixel % width);
        if (output->block_size > 0)
            copy_scales(e, pixel / width / height, y, x, pixel);
        for (int64_t channel = 0; channel < channels; channel++) {
            double value = interpolate(e, pixel / width / height * image + channel, y, x);
            if (type_is_float(output->type))
                put_float(e, pixel * channels + channel, value);
            else
                put_int(e, pixel * channels + channel, llrint(value));
        }
    }
}
