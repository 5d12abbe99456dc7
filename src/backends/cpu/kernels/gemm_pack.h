/* The loops of every gemm_pack_function. Whatever their type and layout, weights first become quads: vectors that hold
 * the next four bytes of each column's dot product. */
#pragma once

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/vector.h"
#include "base/numbers.h"

#if LANES == 16
#define LOW_LANES 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_LANES 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif LANES == 8
#define LOW_LANES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_LANES 4, 12, 5, 13, 6, 14, 7, 15
#else
#define LOW_LANES 0, 4, 1, 5
#define HIGH_LANES 2, 6, 3, 7
#endif

ALWAYS_INLINE void interleave(vi32 a, vi32 b, vi32 pair[2]) {
    pair[0] = __builtin_shufflevector(a, b, LOW_LANES);
    pair[1] = __builtin_shufflevector(a, b, HIGH_LANES);
}

/* The rest of the vector is zero. */
ALWAYS_INLINE vi32 load_part(const uint8_t *from, int64_t bytes) {
#if VECTOR_BYTES == 64
    return (vi32)_mm512_maskz_loadu_epi8(~0ULL >> (64 - bytes), from);
#else
    if (bytes == VECTOR_BYTES)
        return vec_load_i32(from);
    vi32 part = {0};
    memcpy(&part, from, (size_t)bytes);
    return part;
#endif
}

/* Each of these reads a run of at most a vector's bytes, in at most LANES columns. */
__attribute__((noinline)) static void read_along_columns(int size, const gemm_run *run, vi32 quads[LANES]) {
    vi32 rows[LANES], mixed[LANES];
    UNROLL
    for (int c = 0; c < LANES; c++)
        rows[c] = c < run->columns ? load_part(run->first + c * run->column_stride, run->length * size) : (vi32){0};
    UNROLL
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        UNROLL
        for (int i = 0; i < LANES / 2; i++)
            interleave(rows[i], rows[i + LANES / 2], mixed + 2 * i);
        UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
    UNROLL
    for (int i = 0; i < LANES; i++)
        quads[i] = rows[i];
}

ALWAYS_INLINE void read_across_columns(int size, const gemm_run *shared, vi32 quads[LANES]) {
    const gemm_run run = *shared;
    for (int64_t k = 0; k < run.length; k += 4 / size) {
        vu32 quad = {0};
        UNROLL
        for (int i = 0; i < 4 / size; i++) {
            if (k + i >= run.length)
                continue;
            const void *from = run.first + (k + i) * run.stride;
            vi32 part;
            if (run.columns < LANES) {
                part = load_part(from, (int64_t)run.columns * size);
                from = &part;
            }
            quad |= (vu32)(size == 1   ? vec_load_u8(from)
                           : size == 2 ? vec_load_u16(from)
                                       : vec_load_i32(from))
                    << 8 * size * i;
        }
        *quads++ = (vi32)quad;
    }
}

ALWAYS_INLINE void read_elements(int size, const gemm_run *shared, vi32 quads[LANES]) {
    const gemm_run run = *shared;
    for (int64_t k = 0; k < run.length; k++) {
        uint8_t *to = (uint8_t *)&quads[k * size / 4] + k * size % 4;
        if (k * size % 4 == 0)
            vec_store_i32(to, (vi32){0});
        for (int64_t c = 0; c < run.columns; c++)
            memcpy(to + c * 4, run.first + c * run.column_stride + k * run.stride, (size_t)size);
    }
}

/* A slice has `unit` bytes of each column. */
ALWAYS_INLINE void write_slices(int unit, const vi32 *quads, int64_t bytes, uint8_t *to, int64_t slice_bytes) {
    for (int64_t slice = 0; slice * unit < bytes; slice++, to += slice_bytes) {
        if (unit == 4) {
            vec_store_i32(to, quads[slice]);
        } else if (unit == 2) {
            vi32 halves = (vi32)((vu32)quads[slice / 2] << (slice % 2 ? 0 : 16)) >> 16;
            vec_store_half(to, (vi8)vec_narrow_i16(halves, halves), 0);
        } else {
            vi32 pair[2];
            interleave(quads[2 * slice], slice * 8 + 4 < bytes ? quads[2 * slice + 1] : (vi32){0}, pair);
            memcpy(to, pair, sizeof pair);
        }
    }
}

/* For elements of `size` bytes. A slice has 2, 4 or 8 bytes of each column, and the next is `slice_bytes` on. */
ALWAYS_INLINE uint8_t *pack_spaced(int size, int kr, const gemm_run *run, uint8_t *to, int64_t slice_bytes) {
    const int unit = size * kr, most = VECTOR_BYTES / size;
    gemm_run piece = *run;
    for (int64_t k = 0; k < run->length; k += most)
        for (int64_t c = 0; c < run->columns; c += LANES) {
            vi32 quads[LANES];
            piece.first = run->first + c * run->column_stride + k * run->stride;
            piece.length = min64(most, run->length - k);
            piece.columns = (int)min64(LANES, run->columns - c);
            if (run->column_stride == size)
                read_across_columns(size, &piece, quads);
            else if (run->stride == size)
                read_along_columns(size, &piece, quads);
            else
                read_elements(size, &piece, quads);
            write_slices(unit, quads, piece.length * size, to + k / kr * slice_bytes + c * unit, slice_bytes);
        }
    return to + ceil_div(run->length, kr) * slice_bytes;
}

ALWAYS_INLINE uint8_t *pack_as(int size, int kr, const gemm_run *run, uint8_t *to) {
    return pack_spaced(size, kr, run, to, round_up(run->columns, LANES) * size * kr);
}
