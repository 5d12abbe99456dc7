/* The tail and the staging of a float kernel, wherever it keeps its sums. */
#pragma once

#include "backends/cpu/kernels/gemm_stage.h"

ALWAYS_INLINE vf32 leak(vf32 x, vf32 slope) {
#if VECTOR_BYTES == 64
    return _mm512_mask_mul_ps(x, _mm512_cmp_ps_mask(x, (vf32){0}, _CMP_NGE_UQ), x, slope);
#else
    return vec_select_f32(x >= 0, x, x * slope);
#endif
}

ALWAYS_INLINE vf32 apply_to_vector(tail_kind kind, const tail_action *action, vf32 low, vf32 high, vf32 x,
                                   int64_t offset) {
    switch (kind) {
    case TAIL_CLAMP:
        return vec_clamp_f32(x, low, high);
    case TAIL_GATE:
        return x * (vec_clamp_f32(x + action->offset, low, high) * action->factor);
    case TAIL_ADD:
        return x + vec_load_f32(action->operand + offset);
    case TAIL_MULTIPLY:
        return x * vec_load_f32(action->operand + offset);
    case TAIL_LEAK:
        return leak(x, vec_load_f32(action->operand + offset));
    }
    __builtin_unreachable();
}

ALWAYS_INLINE vi32 stage_vector(int from_size, int to_size, const uint8_t *from, int32_t zero_point) {
    (void)from_size, (void)to_size, (void)zero_point;
    return vec_load_i32(from);
}

ALWAYS_INLINE void stage_element(int from_size, int to_size, const uint8_t *from, int32_t zero_point, uint8_t *to) {
    (void)from_size, (void)zero_point;
    memcpy(to, from, (size_t)to_size);
}

/* Copies floats of `size` bytes as they are. */
ALWAYS_INLINE void stage_floats(int size, const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride,
                                int64_t pixels, uint8_t *to) {
    if (!staging->zero_channels) {
        stage_pixels(size, size, staging, from, pixel_stride, pixels, to);
        return;
    }
    for (int64_t p = 0; p < pixels; p++) {
        stage_pixels(size, size, staging, from + p * pixel_stride, 0, 1, to);
        to += staging->channels * size;
        memset(to, 0, (size_t)(staging->zero_channels * size));
        to += staging->zero_channels * size;
    }
}
