/* The loops that every matrix product shares. A kernel supplies one slice, as an inline function, and gets a body for
 * each shape of tile with its sums in registers. */
#pragma once

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/gemm_tile_shape.h"
#include "base/arena.h"

/* The including file defines it first. Sums of one type throughout: with casts between them, gcc spills. */
typedef TILE_VECTOR tile_vector;

/* The last two rows may be beyond `count`: then they repeat the last one that is not. */
typedef struct tile {
    int rows, vectors;
    int64_t first, count;
    /* With arrays in here, clang would learn too late that `rows` and `vectors` are constants. */
    const uint8_t **input;
    tile_vector (*sums)[PANEL_VECTORS];
} tile;

/* Constants, so that each kind has a body of its own. */
typedef struct tile_kind {
    int product;      /* which of its own the including file means */
    int input_bytes;  /* in a slice of one row */
    int column_bytes; /* as in gemm_kernel */
    bool unrolls;     /* even a full tile's slice is so short that the loop's own instructions would show */
    bool rescales;
    rescale_form form;
} tile_kind;

/* The including file defines these. A slice returns the weights of the next. */
ALWAYS_INLINE void tile_begin(tile_kind kind, tile *t, const gemm_task *task);
ALWAYS_INLINE const uint8_t *tile_slice(tile_kind kind, tile *t, int64_t offset, const uint8_t *weights);
ALWAYS_INLINE void tile_end(tile_kind kind, tile *t, const gemm_task *task);

/* The row of the task, counted from the tile's first, that row `r` of the tile computes. */
ALWAYS_INLINE int64_t tile_row(const tile *t, int r) {
    /* Known when compiling, which spares most rows the test below. */
    const bool is_always_there = r < 2 || r < t->rows - 2;
    if (is_always_there || r < t->count)
        return r;
    return t->count - 1;
}

/* The first `count` elements of `size` bytes; see GRANULE. */
ALWAYS_INLINE void store_last_vector(void *to, vi32 value, int count) {
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi32(to, (__mmask16)((1U << count) - 1), (__m512i)value);
#else
    (void)count;
    vec_store_i32(to, value);
#endif
}

ALWAYS_INLINE void store_sums(const tile *t, const gemm_task *task) {
    int64_t stride = task->result_stride;
    uint8_t *first = task->result + t->first * stride;
    int last = t->vectors - 1, last_lanes = task->columns - last * LANES;
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        uint8_t *result = first + tile_row(t, r) * stride;
        UNROLL
        for (int v = 0; v < last; v++)
            vec_store_i32(result + v * VECTOR_BYTES, (vi32)t->sums[r][v]);
        store_last_vector(result + last * VECTOR_BYTES, (vi32)t->sums[r][last], last_lanes);
    }
}

ALWAYS_INLINE void load_sums(tile *t, const uint8_t *bias, int64_t stride) {
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[r][v] = (tile_vector)vec_load_i32(bias + (t->first + tile_row(t, r)) * stride + v * VECTOR_BYTES);
    }
}

/* Weights that the next task will need, fetched a little at each slice of this one. */
enum { PREFETCHES = VECTOR_BYTES == 64 ? 2 : 1 };
typedef struct lookahead {
    uintptr_t next, stride;
} lookahead;

ALWAYS_INLINE void look_ahead(lookahead *ahead, unsigned slices) {
    UNROLL
    for (int i = 0; i < PREFETCHES; i++, ahead->next += slices * ahead->stride)
        __builtin_prefetch((const void *)ahead->next); // NOLINT(performance-no-int-to-ptr)
}

ALWAYS_INLINE void multiply_tile(tile_kind kind, int rows, int vectors, const gemm_task *task, int64_t first,
                                 int64_t count, lookahead *ahead) {
    const uint8_t *input[NARROW_TILE_ROWS];
    tile_vector sums[NARROW_TILE_ROWS][PANEL_VECTORS];
    tile t = {rows, vectors, first, count, input, sums};
    UNROLL
    for (int r = 0; r < rows; r++)
        t.input[r] = task->input + task->row_offsets[first + tile_row(&t, r)];
    if (task->bias_stride)
        load_sums(&t, task->bias, task->bias_stride);
    else
        load_sums(&t, task->bias, 0);
    tile_begin(kind, &t, task);
    const uint8_t *weights = task->weights;
    const int64_t *offsets = task->slice_offsets + task->slices;
    const bool is_full = vectors == PANEL_VECTORS && rows == TILE_ROWS;
    const bool unrolls = rows <= 2 || (kind.unrolls && is_full);
    if (unrolls && task->in_fours && 4 * ahead->stride <= CACHE_LINE)
        for (int64_t slice = -task->slices; slice; slice += 4) {
            if (rows > 2)
                look_ahead(ahead, 4);
            int64_t offset = offsets[slice];
            UNROLL
            for (int i = 0; i < 4; i++)
                weights = tile_slice(kind, &t, offset + i * (int64_t)kind.input_bytes, weights);
        }
    else if (vectors == PANEL_VECTORS && rows > 1 && ahead->stride)
        for (int64_t slice = -task->slices; slice; slice++) {
            look_ahead(ahead, 1);
            weights = tile_slice(kind, &t, offsets[slice], weights);
        }
    else
        for (int64_t slice = -task->slices; slice; slice++)
            weights = tile_slice(kind, &t, offsets[slice], weights);
    tile_end(kind, &t, task);
}

/* Short tiles at the end leave at most two rows of work unused, and mostly none or one. */
ALWAYS_INLINE void multiply_rows(tile_kind kind, int vectors, const gemm_task *task) {
    const int tall = 2 * vectors <= PANEL_VECTORS ? NARROW_TILE_ROWS : TILE_ROWS;
    lookahead ahead = {(uintptr_t)task->weights, 0};
    int64_t row = 0, left = task->rows;
    if (left == 1) {
        multiply_tile(kind, 1, vectors, task, 0, 1, &ahead);
        return;
    }
    if (left == 2 && vectors == PANEL_VECTORS) {
        multiply_tile(kind, 2, vectors, task, 0, 2, &ahead);
        return;
    }
    if (vectors == PANEL_VECTORS && task->prefetches) {
        const unsigned slice_bytes = PANEL_VECTORS * LANES * (unsigned)kind.column_bytes;
        ahead = (lookahead){(uintptr_t)task->weights + (uintptr_t)task->slices * slice_bytes,
                            slice_bytes / PREFETCHES / (unsigned)((left + tall - 1) / tall) + 1};
    }
    for (; left >= tall - 1 && (left <= tall || left > tall + 2); row += tall, left -= tall)
        multiply_tile(kind, tall, vectors, task, row, left < tall ? tall - 1 : tall, &ahead);
    while (left > 0) {
        int64_t count = left < SHORT_TILE_ROWS ? left : SHORT_TILE_ROWS;
        /* A tile has at least two rows. */
        if (left - count == 1)
            count--;
        multiply_tile(kind, SHORT_TILE_ROWS, vectors, task, row, count, &ahead);
        row += count;
        left -= count;
    }
}

ALWAYS_INLINE void multiply_panel(tile_kind kind, const gemm_task *task) {
    if (task->columns <= LANES)
        multiply_rows(kind, 1, task);
    else if (task->columns > (PANEL_VECTORS - 1) * LANES)
        multiply_rows(kind, PANEL_VECTORS, task);
    else if (PANEL_VECTORS == 4 && task->columns <= 2 * LANES)
        multiply_rows(kind, 2, task);
    else if (PANEL_VECTORS == 4)
        multiply_rows(kind, PANEL_VECTORS - 1, task);
}
