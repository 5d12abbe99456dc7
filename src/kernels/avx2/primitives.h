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
