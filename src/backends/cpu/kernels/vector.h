/* The vector layer, for files compiled once for each level. Arithmetic, comparisons, shifts and casts are those of the
 * compiler's vector extensions; each level's primitives.h adds what they cannot say or say slowly:
 *
 * - vec_load_i8, _u8, _i16, _u16: LANES elements, widened to 32 bits.
 * - vec_first_i8, _i16: LANES elements, narrowed with saturation, at the start of a vector.
 * - vec_load_f16, vec_first_f16: the same for fp16, where VECTOR_HAS_FP16 is defined.
 * - vec_fma(a, b, c): a * b + c, fused where the processor can.
 * - vec_accumulate(sum, a, b): the same in the register of `sum`, where VECTOR_HAS_ACCUMULATE is defined.
 * - vec_min_*, vec_max_*: for i8, i16, i32 and f32. If the second float is a NaN, so is the result; if only the first
 *   is, the result depends on the level.
 * - vec_add_saturated_i16, vec_sqrt, and vec_shift_right, which is arithmetic.
 * - vec_pack_i32, vec_pack_i16: two vectors into one, saturating, interleaved by groups of 16 bytes.
 * - vec_order_i16, vec_order_i8: undo the interleaving of one pack, or of two in a row.
 * - vec_multiply_even: 64-bit products of the even lanes.
 * - vec_odd_lanes: moves each odd lane to the even lane below it.
 * - vec_blend_odd(a, b): the even lanes of a with the odd lanes of b.
 * - vec_high_halves(even, odd): the high 32 bits of each 64, as the even and the odd lanes.
 * - vec_lanes_from(value, distance): lane i gets lane i ^ distance, which is a power of two.
 * - vec_zip(size, high, a, b): in each group of 16 bytes, interleaves the elements of the low or the high halves.
 * - vec_store_group: stores one group of 16 bytes.
 * - group_pick(bytes, picks): byte picks[i] of a group, or 0 where that is 255.
 * - vec_look_up(table, index): bytes from an aligned table of 256.
 * - vec_gather_pairs(table, index): the 32 bits that start at each index of a table of int16.
 *
 * Nothing here needs alignment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The build defines VECTOR_BYTES for each level. */
#if defined(__aarch64__) && !defined(KERNEL_GENERIC)
#define VECTOR_NEON
#endif

#define LANES (VECTOR_BYTES / 4)
/* UNROLL goes before a loop whose count is a small constant, so that arrays of vectors stay in registers. */
#if defined(INSTRUMENTED) /* With a check on every access, unrolled kernels take many minutes to compile. */
#define ALWAYS_INLINE static inline
#define UNROLL
#elif defined(__clang__)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
#endif

typedef int8_t vi8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t byte_group __attribute__((vector_size(16)));
typedef int32_t unaligned_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

ALWAYS_INLINE vi32 vec_load_i32(const void *from) {
    return *(const unaligned_vector *)from;
}

ALWAYS_INLINE vf32 vec_load_f32(const void *from) {
    return (vf32)vec_load_i32(from);
}

ALWAYS_INLINE vi8 vec_load_bytes(const void *from) {
    return (vi8)vec_load_i32(from);
}

ALWAYS_INLINE void vec_store_i32(void *to, vi32 value) {
    *(unaligned_vector *)to = value;
}

ALWAYS_INLINE void vec_store_f32(void *to, vf32 value) {
    vec_store_i32(to, (vi32)value);
}

ALWAYS_INLINE void vec_store_bytes(void *to, vi8 value) {
    vec_store_i32(to, (vi32)value);
}

ALWAYS_INLINE vi8 vec_splat_i8(int8_t value) {
    return value - (vi8){0};
}

ALWAYS_INLINE vi16 vec_splat_i16(int16_t value) {
    return value - (vi16){0};
}

ALWAYS_INLINE vi32 vec_splat_i32(int32_t value) {
    return value - (vi32){0};
}

/* Subtracting zero, unlike adding it, keeps the sign of a zero, so it costs no instruction. */
ALWAYS_INLINE vf32 vec_splat_f32(float value) {
    return value - (vf32){0};
}

/* Each lane of `mask` is all ones or all zeros, as comparisons give. */
ALWAYS_INLINE vi32 vec_select_i32(vi32 mask, vi32 if_set, vi32 if_clear) {
    return (mask & if_set) | (~mask & if_clear);
}

ALWAYS_INLINE vf32 vec_select_f32(vi32 mask, vf32 if_set, vf32 if_clear) {
    return (vf32)vec_select_i32(mask, (vi32)if_set, (vi32)if_clear);
}

/* These wrap on overflow, which the operators on signed vectors do not promise. */
ALWAYS_INLINE vi32 vec_add_i32(vi32 a, vi32 b) {
    return (vi32)((vu32)a + (vu32)b);
}

ALWAYS_INLINE vi32 vec_sub_i32(vi32 a, vi32 b) {
    return (vi32)((vu32)a - (vu32)b);
}

ALWAYS_INLINE vi32 vec_mul_i32(vi32 a, vi32 b) {
    return (vi32)((vu32)a * (vu32)b);
}

#if VECTOR_BYTES == 64
#include "backends/cpu/kernels/x86/avx512_primitives.h"
#elif VECTOR_BYTES == 32
#include "backends/cpu/kernels/x86/avx2_primitives.h"
#elif defined(VECTOR_NEON)
#include "backends/cpu/kernels/arm/neon_primitives.h"
#else
#include "backends/cpu/kernels/generic_primitives.h"
#endif
#if VECTOR_BYTES == 16
#include "backends/cpu/kernels/narrow_primitives.h"
#endif

#ifndef VECTOR_HAS_ACCUMULATE
ALWAYS_INLINE vf32 vec_accumulate(vf32 sum, vf32 a, vf32 b) {
    return vec_fma(a, b, sum);
}
#endif

ALWAYS_INLINE vi32 vec_lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_load_i32(numbers);
}

ALWAYS_INLINE bool vec_any_is_negative(vi32 value) {
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)value);
#elif VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)value);
#else
    return (value[0] | value[1] | value[2] | value[3]) < 0;
#endif
}

ALWAYS_INLINE vi32 vec_clamp_i32(vi32 value, vi32 low, vi32 high) {
    return vec_min_i32(high, vec_max_i32(low, value));
}

/* A NaN stays one. */
ALWAYS_INLINE vf32 vec_clamp_f32(vf32 value, vf32 low, vf32 high) {
    return vec_min_f32(high, vec_max_f32(low, value));
}

/* Saturating, in order: the lanes of `a` come first. For fewer vectors, repeat one and store only a part. */
ALWAYS_INLINE vi16 vec_narrow_i16(vi32 a, vi32 b) {
    return vec_order_i16(vec_pack_i32(a, b));
}

ALWAYS_INLINE vi8 vec_narrow_i8(vi32 a, vi32 b, vi32 c, vi32 d) {
    return vec_order_i8(vec_pack_i16(vec_pack_i32(a, b), vec_pack_i32(c, d)));
}

/* Stores half 0 or 1 of a vector. `index` should be a constant. */
ALWAYS_INLINE void vec_store_half(void *to, vi8 value, int index) {
    memcpy(to, (const char *)&value + index * (VECTOR_BYTES / 2), VECTOR_BYTES / 2);
}

/* Stores quarter 0, 1, 2 or 3: LANES bytes. */
ALWAYS_INLINE void vec_store_quarter(void *to, vi8 value, int index) {
    memcpy(to, (const char *)&value + index * LANES, LANES);
}

/* Stores the first `bytes`, from 0 to VECTOR_BYTES, and touches nothing after them. */
ALWAYS_INLINE void vec_store_part(void *to, vi8 value, int bytes) {
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi8(to, bytes == 64 ? ~0ULL : (1ULL << bytes) - 1, (__m512i)value);
#else
    int done = 0;
    UNROLL
    for (int piece = VECTOR_BYTES; piece > 0; piece /= 2)
        if (bytes & piece) {
            memcpy((char *)to + done, (const char *)&value + done, (size_t)piece);
            done += piece;
        }
#endif
}

/* These store the first `lanes`, from 0 to LANES. The narrow ones saturate. */
ALWAYS_INLINE void vec_store_part_i32(void *to, vi32 value, int lanes) {
    vec_store_part(to, (vi8)value, lanes * 4);
}

ALWAYS_INLINE void vec_store_part_f32(void *to, vf32 value, int lanes) {
    vec_store_part(to, (vi8)value, lanes * 4);
}

ALWAYS_INLINE void vec_store_part_i16(void *to, vi32 value, int lanes) {
    vec_store_part(to, (vi8)vec_narrow_i16(value, value), lanes * 2);
}

ALWAYS_INLINE void vec_store_part_i8(void *to, vi32 value, int lanes) {
    vec_store_part(to, vec_narrow_i8(value, value, value, value), lanes);
}
