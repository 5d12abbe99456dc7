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

ALWAYS_INLINE vf32 vec_sqrt(vf32 value) {
    return _mm512_sqrt_ps(value);
}

ALWAYS_INLINE vi32 vec_shift_right(vi32 value, int bits) {
    return (vi32)_mm512_srav_epi32((__m512i)value, (__m512i)vec_splat_i32(bits));
}

ALWAYS_INLINE vi8 vec_zip(int size, bool high, vi8 first, vi8 second) {
    __m512i a = (__m512i)first, b = (__m512i)second;
    if (size == 1)
        return (vi8)(high ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b));
    if (size == 2)
        return (vi8)(high ? _mm512_unpackhi_epi16(a, b) : _mm512_unpacklo_epi16(a, b));
    if (size == 4)
        return (vi8)(high ? _mm512_unpackhi_epi32(a, b) : _mm512_unpacklo_epi32(a, b));
    return (vi8)(high ? _mm512_unpackhi_epi64(a, b) : _mm512_unpacklo_epi64(a, b));
}

ALWAYS_INLINE byte_group group_pick(byte_group bytes, byte_group picks) {
    return (byte_group)_mm_shuffle_epi8((__m128i)bytes, (__m128i)picks);
}

ALWAYS_INLINE vi32 vec_high_halves(vi64 even, vi64 odd) {
    return (vi32)_mm512_mask_shuffle_epi32((__m512i)odd, 0x5555, (__m512i)even, _MM_PERM_DDBB);
}

ALWAYS_INLINE vi8 vec_first_i8(vi32 value) {
    return (vi8)_mm512_castsi128_si512(_mm512_cvtsepi32_epi8((__m512i)value));
}

ALWAYS_INLINE vi8 vec_first_i16(vi32 value) {
    return (vi8)_mm512_castsi256_si512(_mm512_cvtsepi32_epi16((__m512i)value));
}

#define VECTOR_HAS_FP16

ALWAYS_INLINE vf32 vec_load_f16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

ALWAYS_INLINE vi8 vec_first_f16(vf32 value) {
    return (vi8)_mm512_castsi256_si512(_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
}

ALWAYS_INLINE vi32 vec_lanes_from(vi32 value, int distance) {
    __m512i v = (__m512i)value;
    if (distance >= 4)
        return (vi32)(distance == 8 ? _mm512_shuffle_i32x4(v, v, _MM_PERM_BADC)
                                    : _mm512_shuffle_i32x4(v, v, _MM_PERM_CDAB));
    return (vi32)(distance == 2 ? _mm512_shuffle_epi32(v, _MM_PERM_BADC) : _mm512_shuffle_epi32(v, _MM_PERM_CDAB));
}

ALWAYS_INLINE void vec_store_group(void *to, vi8 value, int index) {
    __m512i v = (__m512i)value;
    _mm_storeu_si128(to, index == 0   ? _mm512_castsi512_si128(v)
                         : index == 1 ? _mm512_extracti32x4_epi32(v, 1)
                         : index == 2 ? _mm512_extracti32x4_epi32(v, 2)
                                      : _mm512_extracti32x4_epi32(v, 3));
}

/* Looks up pairs of entries as 16-bit words, for the even bytes and then for the odd. */
ALWAYS_INLINE vi8 vec_look_up(const void *table, vu8 index) {
    const __m512i *words = table;
    vu16 halves[2];
    UNROLL
    for (int odd = 0; odd < 2; odd++) {
        vu16 entry = odd ? (vu16)index >> 8 : (vu16)index;
        __m512i word = (__m512i)(entry >> 1);
        vu16 pair = (vu16)_mm512_mask_blend_epi16(_mm512_test_epi16_mask(word, _mm512_set1_epi16(64)),
                                                  _mm512_permutex2var_epi16(words[0], word, words[1]),
                                                  _mm512_permutex2var_epi16(words[2], word, words[3]));
        halves[odd] = pair >> ((entry & 1) << 3);
    }
    return (vi8)((halves[0] & 255) | halves[1] << 8);
}

ALWAYS_INLINE vi32 vec_gather_pairs(const void *table, vi32 index) {
    return (vi32)_mm512_i32gather_epi32((__m512i)index, table, 2);
}
