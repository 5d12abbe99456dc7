#include "backends/cpu/kernels/few_rows.h"

#include "backends/cpu/kernels/formats.h"
#include "base/numbers.h"

/* Rows are taken so many at a time. Where columns adjoin, a block of the depth stays in the first-level cache while
 * each pair of vectors of them passes down it. */
enum { TILE_ROWS = 4, TILE_VECTORS = 2, BLOCK_DEPTH = 16 };

ALWAYS_INLINE float add_lanes(vf32 sums) {
    UNROLL
    for (int distance = LANES / 2; distance; distance /= 2)
        sums += (vf32)vec_lanes_from((vi32)sums, distance);
    return sums[0];
}

/* Where the depth adjoins: each result is a dot product. */
ALWAYS_INLINE void multiply_along(element_format format, int rows, few_rows_task t) {
    for (int64_t column = 0; column < t.columns; column++) {
        vf32 sums[TILE_ROWS] = {0};
        for (int64_t k = 0; k < t.depth; k += LANES) {
            vf32 factor = (vf32)load_lanes(format, t.matrix + column * t.column_stride + k * format_size(format));
            UNROLL
            for (int row = 0; row < rows; row++)
                sums[row] = vec_fma(vec_load_f32(t.input + row * t.input_stride + k * 4), factor, sums[row]);
        }
        UNROLL
        for (int row = 0; row < rows; row++)
            ((float *)(t.result + row * t.result_stride))[column] = add_lanes(sums[row]);
    }
}

ALWAYS_INLINE void add_block(element_format format, int rows, int vectors, few_rows_task t, int64_t first,
                             int64_t column) {
    vf32 sums[TILE_ROWS][TILE_VECTORS] = {0};
    uint8_t *result = t.result + column * 4;
    for (int64_t k = first; k < min64(first + BLOCK_DEPTH, t.depth); k++) {
        const uint8_t *line = t.matrix + k * t.depth_stride + column * format_size(format);
        UNROLL
        for (int row = 0; row < rows; row++) {
            vf32 scale = vec_splat_f32(((const float *)(t.input + row * t.input_stride))[k]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[row][v] = vec_fma(scale, (vf32)load_lanes(format, line + (int64_t)v * LANES * format_size(format)),
                                       sums[row][v]);
        }
    }
    UNROLL
    for (int row = 0; row < rows; row++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            uint8_t *total = result + row * t.result_stride + (int64_t)v * VECTOR_BYTES;
            vec_store_f32(total, first ? vec_load_f32(total) + sums[row][v] : sums[row][v]);
        }
    }
}

/* Where columns adjoin: each row of the matrix is scaled and added. */
ALWAYS_INLINE void multiply_across(element_format format, int rows, few_rows_task t) {
    for (int64_t first = 0; first < t.depth; first += BLOCK_DEPTH) {
        int64_t column = 0;
        for (; column + (int64_t)TILE_VECTORS * LANES <= t.columns; column += (int64_t)TILE_VECTORS * LANES)
            add_block(format, rows, TILE_VECTORS, t, first, column);
        for (; column < t.columns; column += LANES)
            add_block(format, rows, 1, t, first, column);
    }
}

ALWAYS_INLINE void multiply_tile(element_format format, int rows, few_rows_task t) {
    if (t.column_stride == format_size(format))
        multiply_across(format, rows, t);
    else
        multiply_along(format, rows, t);
}

ALWAYS_INLINE void multiply_as(element_format format, few_rows_task t) {
    for (; t.rows >= TILE_ROWS; t.rows -= TILE_ROWS) {
        multiply_tile(format, TILE_ROWS, t);
        t.input += TILE_ROWS * t.input_stride;
        t.result += TILE_ROWS * t.result_stride;
    }
    if (t.rows == 3)
        multiply_tile(format, 3, t);
    else if (t.rows == 2)
        multiply_tile(format, 2, t);
    else if (t.rows == 1)
        multiply_tile(format, 1, t);
}

few_rows_kernel FOR_ISA(multiply_few_rows);

void FOR_ISA(multiply_few_rows)(const few_rows_task *task) {
    if (task->type == TOSART_BF16)
        multiply_as(FORMAT_BF16, *task);
    else if (task->type == TOSART_FP16)
        multiply_as(FORMAT_FP16, *task);
    else
        multiply_as(FORMAT_WORD, *task);
}
