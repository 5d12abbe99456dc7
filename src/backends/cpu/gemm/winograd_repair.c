/* Keeps NaNs, infinities and huge floats to their own windows. A tile is judged by its own results in one panel, so the
 * outcome does not depend on how threads share the tiles. */
#include <string.h>

#include "backends/cpu/gemm/plain_sum.h"
#include "backends/cpu/gemm/winograd.h"

static uint8_t *result_at(const winograd_sums *strip, int64_t y, int64_t x, int64_t column) {
    return strip->result + y * strip->row_stride + x * strip->pixel_stride + column * (int64_t)sizeof(float);
}

/* The tile's first pixel is `left` in the strip. */
static bool is_wild(const winograd_job *job, const winograd_sums *strip, int64_t left) {
    for (int64_t y = 0; y < job->tile_height; y++)
        for (int64_t x = 0; x < job->tile_width; x++)
            for (int64_t column = 0; column < strip->columns; column++) {
                int32_t bits;
                memcpy(&bits, result_at(strip, y, left + x * strip->dilation, column), sizeof bits);
                if ((bits & INT32_MAX) >= WINOGRAD_WILD_BITS)
                    return true;
            }
    return false;
}

void winograd_repair(const winograd_job *job, const cpu_thread *thread, const winograd_sums *strip, tile_place place,
                     int64_t column) {
    const int64_t dilation = strip->dilation, *dims = job->step->output.dims;
    const gemm_shape shape = gemm_shape_of(job->step, &job->output.view);
    const plain_operands operands = {&shape, job->kernels.transforms->dot, cpu_resolve(thread, job->input),
                                     cpu_resolve(thread, job->plain_weights)};
    for (int64_t tile = 0; tile < strip->tiles; tile++) {
        int64_t left = tile_start(tile, job->tile_width, dilation);
        if (!is_wild(job, strip, left))
            continue;
        for (int64_t c = 0; c < strip->columns; c++)
            for (int64_t y = 0; y < job->tile_height; y++)
                for (int64_t x = left; x < left + job->tile_width * dilation; x += dilation) {
                    tile_place pixel = {place.image, place.y + y * job->dilation_down, place.x + x};
                    if (pixel.y >= dims[2] || pixel.x >= dims[3])
                        continue;
                    int64_t row = (pixel.image * dims[2] + pixel.y) * dims[3] + pixel.x;
                    float sum = gemm_plain_sum(&operands, row, column + c) + ((const float *)job->bias)[column + c];
                    memcpy(result_at(strip, y, x, c), &sum, sizeof sum);
                }
    }
}
