#include <string.h>

#include "backends/cpu/steps.h"
#include "backends/cpu/window/window_job.h"
#include "base/numbers.h"

typedef struct resize_job {
    window_job job;
    const resize_tap *y, *x;
    int32_t y_unit, x_unit;
    resize_kernel *bilinear;
} resize_job;

typedef struct resize_axis {
    int64_t input, output, stride;
    int32_t numerator, denominator, offset;
} resize_axis;

static const resize_tap *find_taps(arena *memory, resize_axis axis, bool nearest) {
    resize_tap *taps = NEW_ARRAY(memory, resize_tap, axis.output);
    for (int64_t o = 0; o < axis.output; o++) {
        int64_t position = o * axis.denominator + axis.offset, low = floor_div(position, axis.numerator);
        int64_t weight = position - low * axis.numerator, high = low + 1;
        if (nearest && 2 * weight >= axis.numerator)
            low = high;
        taps[o] =
            (resize_tap){clamp64(low, 0, axis.input - 1) * axis.stride, clamp64(high, 0, axis.input - 1) * axis.stride,
                         (int32_t)weight, (float)(axis.numerator - weight) / (float)axis.numerator,
                         (float)weight / (float)axis.numerator};
    }
    return taps;
}

/* With a constant `bytes` the copy is a single move. */
static inline void copy_pixels(const resize_tap *taps, const uint8_t *row, const window_run *run, size_t bytes) {
    for (int64_t x = 0; x < run->pixels; x++)
        memcpy(run->output + x * run->output_stride, row + taps[x].low, bytes);
}

static void compute_nearest(const window_job *job, const window_place *place, const window_run *run) {
    const resize_job *resize = (const resize_job *)job;
    const uint8_t *row = place->image + resize->y[place->y].low;
    size_t bytes = (size_t)(run->channels * job->input_size);
    if (bytes == 1)
        copy_pixels(resize->x + run->x, row, run, 1);
    else if (bytes == 4)
        copy_pixels(resize->x + run->x, row, run, 4);
    else
        copy_pixels(resize->x + run->x, row, run, bytes);
}

static void compute_bilinear(const window_job *job, const window_place *place, const window_run *run) {
    const resize_job *resize = (const resize_job *)job;
    resize->bilinear(&(resize_row){place->image, resize->y[place->y], resize->x, resize->y_unit, resize->x_unit}, run);
}

void cpu_build_resize(cpu_builder *builder, const plan_step *step) {
    const plan_resize *r = &step->resize;
    const window_kernels *kernels = builder->target->kernels.windows;
    bool nearest = r->mode == TOSART_RESIZE_NEAREST;
    resize_job *resize = NEW(builder->memory, resize_job);
    window_job *job = &resize->job;
    window_job_init(builder, job, step, &r->input, (plan_axis){0}, (plan_axis){0});
    job->compute = nearest ? compute_nearest : compute_bilinear;
    resize_axis y = {r->input.dims[1], job->rows, job->input_row_stride, r->scale_y_n, r->scale_y_d, r->offset_y};
    resize_axis x = {r->input.dims[2], job->pixels, job->columns.pixel_stride, r->scale_x_n, r->scale_x_d, r->offset_x};
    resize->y = find_taps(builder->memory, y, nearest);
    resize->x = find_taps(builder->memory, x, nearest);
    resize->y_unit = r->scale_y_n;
    resize->x_unit = r->scale_x_n;
    resize->bilinear = kernels->choose_bilinear(r->input.type, step->output.type);
    cpu_name_kernel(builder, "resize_%s_%s", nearest ? "nearest" : "bilinear", tosart_type_name(r->input.type));
    window_job_add(builder, job, (nearest ? 1.0 : 4.0) / (double)min64(kernels->lanes, job->channels), 0);
}
