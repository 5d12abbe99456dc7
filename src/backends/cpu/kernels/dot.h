/* Integer dot products: all that the kernels in dot/ need of a level beyond kernels/vector.h. Sums wrap.
 *
 *   dot_words(sum, a, b)   adds to each 32-bit lane the two products of its int16 halves
 *   dot_bytes(sum, a, b)   the same for its four bytes, where DOT_BYTES is defined. `b` is signed. `a` is unsigned if
 *                          DOT_BYTES_UNSIGNED is true, else signed.
 *   dot_slice(sum, a, b)   dot_bytes for the same four bytes in every lane, which dot_load_slice(from) gives
 *   dot_load_words(from)   widens half a vector of int8
 *
 * On x86 they are assembly, because gcc 12 moves or spills the sums round the intrinsics. */
#pragma once

#include "backends/cpu/kernels/vector.h"

#if defined(KERNEL_AVX512) || defined(KERNEL_AVXVNNI)
#define DOT_BYTES
#define DOT_BYTES_UNSIGNED true
#ifdef KERNEL_AVXVNNI
#define DOT_ENCODING "%{vex%} "
#else
#define DOT_ENCODING ""
#endif

ALWAYS_INLINE vi32 dot_words(vi32 sum, vi16 a, vi16 b) {
    __asm__(DOT_ENCODING "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

ALWAYS_INLINE vi32 dot_bytes(vi32 sum, vi8 a, vi8 b) {
    __asm__(DOT_ENCODING "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

ALWAYS_INLINE vi32 dot_load_slice(const uint8_t *from) {
    int32_t bits;
    memcpy(&bits, from, sizeof bits);
    return vec_splat_i32(bits);
}

ALWAYS_INLINE vi32 dot_slice(vi32 sum, vi8 a, vi8 b) {
    return dot_bytes(sum, a, b);
}

#elif defined(KERNEL_AVX2) || defined(KERNEL_AVX512BW)
ALWAYS_INLINE vi32 dot_words(vi32 sum, vi16 a, vi16 b) {
    vi32 products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
    return sum;
}

#elif defined(VECTOR_NEON)
/* The shuffles depend on one operand each, so a tile pays for them once. */
ALWAYS_INLINE vi32 dot_words(vi32 sum, vi16 a, vi16 b) {
    a = __builtin_shufflevector(a, a, 0, 2, 4, 6, 1, 3, 5, 7);
    b = __builtin_shufflevector(b, b, 0, 2, 4, 6, 1, 3, 5, 7);
    return vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b);
}

#ifndef KERNEL_NEON
#define DOT_BYTES
#define DOT_BYTES_UNSIGNED false

ALWAYS_INLINE vi32 dot_bytes(vi32 sum, vi8 a, vi8 b) {
    return vdotq_s32(sum, (int8x16_t)a, (int8x16_t)b);
}

/* Only into the first lane: filling the others would take a turn in the units that multiply. So would the move that gcc
 * adds to any load but this. */
ALWAYS_INLINE vi32 dot_load_slice(const uint8_t *from) {
    vi32 first;
    __asm__("ldr %s0, %1" : "=w"(first) : "m"(*(const uint8_t(*)[4])from));
    return first;
}

ALWAYS_INLINE vi32 dot_slice(vi32 sum, vi8 a, vi8 b) {
    return vdotq_laneq_s32(sum, (int8x16_t)b, (int8x16_t)a, 0);
}
#endif

#elif defined(__SSE2__)
#include <emmintrin.h>

ALWAYS_INLINE vi32 dot_words(vi32 sum, vi16 a, vi16 b) {
    return vec_add_i32(sum, (vi32)_mm_madd_epi16((__m128i)a, (__m128i)b));
}

#else
ALWAYS_INLINE vi32 dot_words(vi32 sum, vi16 a, vi16 b) {
    vi32 even = ((vi32)((vu32)a << 16) >> 16) * ((vi32)((vu32)b << 16) >> 16);
    return vec_add_i32(vec_add_i32(sum, even), ((vi32)a >> 16) * ((vi32)b >> 16));
}
#endif

ALWAYS_INLINE vi16 dot_load_words(const void *from) {
#if VECTOR_BYTES == 64
    return (vi16)_mm512_cvtepi8_epi16(_mm256_loadu_si256(from));
#elif VECTOR_BYTES == 32
    return (vi16)_mm256_cvtepi8_epi16(_mm_loadu_si128(from));
#elif defined(VECTOR_NEON)
    return vmovl_s8(vld1_s8(from));
#else
    int8_t narrow __attribute__((vector_size(8)));
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vi16);
#endif
}
