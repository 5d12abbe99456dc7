/* Keeps NaNs, infinities and huge floats to their own windows. A tile is judged by its own results in one panel, so the
 * outcome does not depend on how threads share the tiles. */
#include <string.h>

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

static float convolve(const winograd_job *job, const cpu_thread *thread, tile_place pixel, int64_t column) {
    const plan_contraction *c = &job->step->contraction;
    const int64_t *input_strides = c->input.strides, *weight_strides = c->weights.strides;
    const uint8_t *input = cpu_resolve(thread, job->input), *weights = cpu_resolve(thread, job->plain_weights);
    float sum = 0;
    for (int64_t tap = 0; tap < job->taps; tap++) {
        int64_t y = pixel.y + tap / 3 * job->dilation_down - c->height.pad;
        int64_t x = pixel.x + tap % 3 * job->dilation_across - c->width.pad;
        if (y < 0 || y >= c->height.input || x < 0 || x >= c->width.input)
            continue;
        int64_t input_at = pixel.image * input_strides[0] + y * input_strides[2] + x * input_strides[3];
        int64_t weight_at = column * weight_strides[0] + tap / 3 * weight_strides[2] + tap % 3 * weight_strides[3];
        sum += job->kernels.transforms->dot(input + input_at * job->size, weights + weight_at * job->size,
                                            weight_strides[4] * job->size, job->channels);
    }
    return sum + ((const float *)job->bias)[column];
}

void winograd_repair(const winograd_job *job, const cpu_thread *thread, const winograd_sums *strip, tile_place place,
                     int64_t column) {
    int64_t dilation = strip->dilation;
    for (int64_t tile = 0; tile < strip->tiles; tile++) {
        int64_t left = tile_start(tile, job->tile_width, dilation);
        if (!is_wild(job, strip, left))
            continue;
        for (int64_t c = 0; c < strip->columns; c++)
            for (int64_t y = 0; y < job->tile_height; y++)
                for (int64_t x = left; x < left + job->tile_width * dilation; x += dilation) {
                    tile_place pixel = {place.image, place.y + y * job->dilation_down, place.x + x};
                    float sum = convolve(job, thread, pixel, column + c);
                    memcpy(result_at(strip, y, x, c), &sum, sizeof sum);
                }
    }
}
