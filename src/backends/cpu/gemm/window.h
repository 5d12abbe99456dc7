/* Where a convolution's rows of inputs are. Its output pixels are cut into blocks. The input that a block needs is
 * either read where it lies, or staged: copied, padded and converted into scratch memory. Either way, each pixel's
 * dot product is at the same offsets from its own start. */
#pragma once

#include "backends/cpu/gemm/shape.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/runtime/builder.h"
#include "base/numbers.h"

/* Into as few equal parts as have at most `most` each. Returns the size of one. */
static inline int64_t cut_evenly(int64_t whole, int64_t most) {
    return ceil_div(whole, ceil_div(whole, max64(most, 1)));
}

/* Returns the offset of `bytes` more of scratch memory. */
static inline size_t take_scratch(size_t *used, int64_t bytes) {
    size_t start = *used;
    *used += (size_t)round_up(bytes, CACHE_LINE);
    return start;
}

/* Consecutive output pixels that form a box. */
typedef struct gemm_block {
    int64_t pixel, pixels;
    int64_t first[WINDOW_AXES], count[WINDOW_AXES];
    int64_t output_offset;
} gemm_block;

/* How a window's axis is laid out once staged. */
typedef struct staged_axis {
    bool by_window; /* each output has a copy of its own taps: smaller where strides or dilations leave gaps */
    int64_t stride; /* in bytes, between positions */
} staged_axis;

typedef struct gemm_window {
    const gemm_shape *shape;
    int block_axis;       /* a block is whole along later axes, and one position of earlier ones */
    int64_t block_extent; /* the most that it has of this one */
    int64_t block_pixels;
    gemm_block first_block;
    int64_t output_stride; /* between a block's pixels */

    gemm_stage_function *stage; /* NULL if the input is read in place */
    gemm_staging staging;
    staged_axis staged[WINDOW_AXES];
    int first_axis;       /* earlier ones have a single position */
    int64_t staged_bytes; /* of all planes */
    int64_t plane_bytes;  /* from one plane to the next */
    int planes;
    uint8_t padding; /* every byte of it */

    int64_t run; /* a dot product's elements come in runs of this length, each rounded up to whole slices */
    int64_t runs, slices;
    const int64_t *row_offsets, *slice_offsets;
    const gemm_row_groups *groups; /* for a matrix unit */
    const int64_t *weight_offsets; /* of each run, in the weights as given */
} gemm_window;

/* Blocks get at most `pixels`, and about equal shares. */
gemm_window gemm_window_create(arena *memory, const gemm_shape *shape, const gemm_kernel *kernel, int64_t pixels);
/* The largest block that starts at `pixel` and stops by `end`. */
gemm_block gemm_window_block(const gemm_window *window, int64_t pixel, int64_t end);
/* Returns what the offsets start from. */
const uint8_t *gemm_window_fetch(const gemm_window *window, const gemm_block *block, const uint8_t *input,
                                 uint8_t *scratch);
