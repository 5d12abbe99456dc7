/* The AVX-512 primitives of kernels/vector.h, which describes and includes them. */
#pragma once

#include <immintrin.h>

ALWAYS_INLINE vi32 vec_load_i8(const void *from) {
    return (vi32)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vi32 vec_load_u8(const void *from) {
    return (vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vi32 vec_load_i16(const void *from) {
    return (vi32)_mm512_cvtepi16_epi32(_mm256_loadu_si256(from));
}

ALWAYS_INLINE vi32 vec_load_u16(const void *from) {
    return (vi32)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

ALWAYS_INLINE vf32 vec_fma(vf32 a, vf32 b, vf32 c) {
    return _mm512_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vi8 vec_min_i8(vi8 a, vi8 b) {
    return (vi8)_mm512_min_epi8((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi16 vec_min_i16(vi16 a, vi16 b) {
    return (vi16)_mm512_min_epi16((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi32 vec_min_i32(vi32 a, vi32 b) {
    return (vi32)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vf32 vec_min_f32(vf32 a, vf32 b) {
    return _mm512_min_ps(a, b);
}

ALWAYS_INLINE vi8 vec_max_i8(vi8 a, vi8 b) {
    return (vi8)_mm512_max_epi8((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi16 vec_max_i16(vi16 a, vi16 b) {
    return (vi16)_mm512_max_epi16((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi32 vec_max_i32(vi32 a, vi32 b) {
    return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vf32 vec_max_f32(vf32 a, vf32 b) {
    return _mm512_max_ps(a, b);
}

ALWAYS_INLINE vi16 vec_add_saturated_i16(vi16 a, vi16 b) {
    return (vi16)_mm512_adds_epi16((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi16 vec_pack_i32(vi32 a, vi32 b) {
    return (vi16)_mm512_packs_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi8 vec_pack_i16(vi16 a, vi16 b) {
    return (vi8)_mm512_packs_epi16((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi16 vec_order_i16(vi16 value) {
    return (vi16)_mm512_permutexvar_epi64((__m512i)(vi64){0, 2, 4, 6, 1, 3, 5, 7}, (__m512i)value);
}

ALWAYS_INLINE vi8 vec_order_i8(vi8 value) {
    const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vi8)_mm512_permutexvar_epi32((__m512i)order, (__m512i)value);
}

ALWAYS_INLINE vi64 vec_multiply_even(vi32 a, vi32 b) {
    return (vi64)_mm512_mul_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vi32 vec_odd_lanes(vi32 value) {
    return (vi32)_mm512_shuffle_epi32((__m512i)value, _MM_PERM_DDBB);
}

ALWAYS_INLINE vi32 vec_blend_odd(vi32 a, vi32 b) {
    return (vi32)_mm512_mask_blend_epi32(0xaaaa, (__m512i)a, (__m512i)b);
}
