/* The loops that depthwise, pool and resize steps share. The output is cut into items of rows, blocks of channels and
 * tiles of pixels; a tile is walked from top to bottom, and each of its rows goes through the epilogue if there is one.
 */
#pragma once

#include "backends/cpu/expression/expression.h"
#include "backends/cpu/kernels/window.h"

typedef struct window_job window_job;

/* Where a run lies. */
typedef struct window_place {
    const uint8_t *image; /* of the input, at the run's first channel */
    int64_t y;
    int64_t rows_done, rows_left; /* of this image in this walk down the tile; the latter counts `y` itself */
    uint8_t *scratch;
    const cpu_thread *thread;
} window_place;

/* The first member of each step's own state. */
struct window_job {
    void (*compute)(const window_job *job, const window_place *place, const window_run *run);
    plan_axis height;
    window_columns columns;
    int64_t input_row_stride;
    int64_t block_channels, tile_pixels;

    cpu_address input, output;
    int64_t input_image_stride, input_size;
    int64_t images, rows, pixels, channels, output_size, output_strides[3];
    int64_t item_rows, blocks, tile_bytes;
    const cpu_expression *epilogue;
};

/* Fills in the geometry, and blocks and tiles that suit most kernels. */
void window_job_init(cpu_builder *builder, window_job *job, const plan_step *step, const plan_view *input,
                     plan_axis height, plan_axis width);
/* `cycles` is the cost of one output element. `place->scratch` will have `scratch_bytes`. */
void window_job_add(cpu_builder *builder, window_job *job, double cycles, size_t scratch_bytes);

/* The window's rows that are not padding; `*first_tap` counts those that are, above them. */
window_rows window_rows_at(const window_job *job, const window_place *place, int64_t *first_tap);
