/* The loops of every gemm_stage_function. */
#pragma once

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/vector.h"

/* The including file defines these, for elements of `from_size` bytes that become ones of `to_size`. */
ALWAYS_INLINE vi32 stage_vector(int from_size, int to_size, const uint8_t *from, int32_t zero_point);
ALWAYS_INLINE void stage_element(int from_size, int to_size, const uint8_t *from, int32_t zero_point, uint8_t *to);

ALWAYS_INLINE void stage_pixels(int from_size, int to_size, const gemm_staging *staging, const uint8_t *from,
                                int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    int64_t channels = staging->channels, channel_stride = staging->channel_stride;
    int32_t zero_point = staging->zero_point;
    if (channel_stride != from_size) {
        for (int64_t c = 0; c < channels; c++, from += channel_stride, to += to_size)
            for (int64_t p = 0; p < pixels; p++)
                stage_element(from_size, to_size, from + p * pixel_stride, zero_point, to + p * channels * to_size);
        return;
    }
    if (pixel_stride == channels * from_size) {
        channels *= pixels;
        pixels = 1;
    }
    for (int64_t p = 0; p < pixels; p++, from += pixel_stride, to += channels * to_size)
        for (int64_t c = 0; c < channels; c += VECTOR_BYTES / to_size)
            vec_store_i32(to + c * to_size, stage_vector(from_size, to_size, from + c * from_size, zero_point));
}
