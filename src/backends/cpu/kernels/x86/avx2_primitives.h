/* The AVX2 primitives of kernels/vector.h, which describes and includes them. */
#pragma once

#include <immintrin.h>

ALWAYS_INLINE vi32 vec_load_i8(const void *from) {
    return (vi32)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
}

ALWAYS_INLINE vi32 vec_load_u8(const void *from) {
    return (vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
}

ALWAYS_INLINE vi32 vec_load_i16(const void *from) {
    return (vi32)_mm256_cvtepi16_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vi32 vec_load_u16(const void *from) {
    return (vi32)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vf32 vec_fma(vf32 a, vf32 b, vf32 c) {
    return _mm256_fmadd_ps(a, b, c);
}

#define VECTOR_HAS_ACCUMULATE

/* Left to choose among the instruction's three forms, gcc moves a tile's sums about and spills them. */
ALWAYS_INLINE vf32 vec_accumulate(vf32 sum, vf32 a, vf32 b) {
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

ALWAYS_INLINE vi8 vec_min_i8(vi8 a, vi8 b) {
    return (vi8)_mm256_min_epi8((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi16 vec_min_i16(vi16 a, vi16 b) {
    return (vi16)_mm256_min_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi32 vec_min_i32(vi32 a, vi32 b) {
    return (vi32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vf32 vec_min_f32(vf32 a, vf32 b) {
    return _mm256_min_ps(a, b);
}

ALWAYS_INLINE vi8 vec_max_i8(vi8 a, vi8 b) {
    return (vi8)_mm256_max_epi8((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi16 vec_max_i16(vi16 a, vi16 b) {
    return (vi16)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi32 vec_max_i32(vi32 a, vi32 b) {
    return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vf32 vec_max_f32(vf32 a, vf32 b) {
    return _mm256_max_ps(a, b);
}

ALWAYS_INLINE vi16 vec_add_saturated_i16(vi16 a, vi16 b) {
    return (vi16)_mm256_adds_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi16 vec_pack_i32(vi32 a, vi32 b) {
    return (vi16)_mm256_packs_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi8 vec_pack_i16(vi16 a, vi16 b) {
    return (vi8)_mm256_packs_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi16 vec_order_i16(vi16 value) {
    return (vi16)_mm256_permute4x64_epi64((__m256i)value, _MM_SHUFFLE(3, 1, 2, 0));
}

ALWAYS_INLINE vi8 vec_order_i8(vi8 value) {
    return (vi8)_mm256_permutevar8x32_epi32((__m256i)value, (__m256i)(vi32){0, 4, 1, 5, 2, 6, 3, 7});
}

ALWAYS_INLINE vi64 vec_multiply_even(vi32 a, vi32 b) {
    return (vi64)_mm256_mul_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vi32 vec_odd_lanes(vi32 value) {
    return (vi32)_mm256_shuffle_epi32((__m256i)value, _MM_SHUFFLE(3, 3, 1, 1));
}

ALWAYS_INLINE vi32 vec_blend_odd(vi32 a, vi32 b) {
    return (vi32)_mm256_blend_epi32((__m256i)a, (__m256i)b, 0xaa);
}

ALWAYS_INLINE vf32 vec_sqrt(vf32 value) {
    return _mm256_sqrt_ps(value);
}

ALWAYS_INLINE vi32 vec_shift_right(vi32 value, int bits) {
    return (vi32)_mm256_srav_epi32((__m256i)value, (__m256i)vec_splat_i32(bits));
}

ALWAYS_INLINE vi8 vec_zip(int size, bool high, vi8 first, vi8 second) {
    __m256i a = (__m256i)first, b = (__m256i)second;
    if (size == 1)
        return (vi8)(high ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b));
    if (size == 2)
        return (vi8)(high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b));
    if (size == 4)
        return (vi8)(high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b));
    return (vi8)(high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b));
}

ALWAYS_INLINE byte_group group_pick(byte_group bytes, byte_group picks) {
    return (byte_group)_mm_shuffle_epi8((__m128i)bytes, (__m128i)picks);
}

ALWAYS_INLINE vi32 vec_high_halves(vi64 even, vi64 odd) {
    return vec_blend_odd(vec_odd_lanes((vi32)even), (vi32)odd);
}

ALWAYS_INLINE vi8 vec_first_i16(vi32 value) {
    __m256i v = (__m256i)value;
    return (vi8)_mm256_castsi128_si256(_mm_packs_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
}

ALWAYS_INLINE vi8 vec_first_i8(vi32 value) {
    vi16 words = (vi16)vec_first_i16(value);
    return vec_pack_i16(words, words);
}

#define VECTOR_HAS_FP16

ALWAYS_INLINE vf32 vec_load_f16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

ALWAYS_INLINE vi8 vec_first_f16(vf32 value) {
    return (vi8)_mm256_castsi128_si256(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

ALWAYS_INLINE vi32 vec_lanes_from(vi32 value, int distance) {
    __m256i v = (__m256i)value;
    if (distance == 4)
        return (vi32)_mm256_permute2x128_si256(v, v, 1);
    return (vi32)(distance == 2 ? _mm256_shuffle_epi32(v, _MM_SHUFFLE(1, 0, 3, 2))
                                : _mm256_shuffle_epi32(v, _MM_SHUFFLE(2, 3, 0, 1)));
}

ALWAYS_INLINE void vec_store_group(void *to, vi8 value, int index) {
    _mm_storeu_si128(to, index ? _mm256_extracti128_si256((__m256i)value, 1) : _mm256_castsi256_si128((__m256i)value));
}

/* Sixteen entries at a time. Saturation sets the top bit, which picks zero, of every index that lies elsewhere. */
ALWAYS_INLINE vi8 vec_look_up(const void *table, vu8 index) {
    __m256i found = _mm256_setzero_si256();
    UNROLL
    for (int part = 0; part < 16; part++, index -= 16)
        found |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(((const __m128i *)table)[part]),
                                     _mm256_adds_epu8((__m256i)index, _mm256_set1_epi8(0x70)));
    return (vi8)found;
}

ALWAYS_INLINE vi32 vec_gather_pairs(const void *table, vi32 index) {
    return (vi32)_mm256_i32gather_epi32(table, (__m256i)index, 2);
}
