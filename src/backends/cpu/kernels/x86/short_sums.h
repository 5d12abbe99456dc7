/* Exact int8 products by vpmaddubsw, for x86 without VNNI: see "Short sums" in docs/convolution.md.
 *
 * A slice has 16 elements, in four quads. In a short one, each column sums the first pairs of the quads in one 16-bit
 * lane, and the second pairs in another. The weights are the unsigned operand, so they are packed plus 128, and sums
 * start from -128 times the sum of their inputs. Here is what the survey of the inputs leaves for the kernel. */
#pragma once

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/gemm_tile_shape.h"

enum { QUADS = 4, SLICE = 4 * QUADS, WEIGHT_OFFSET = 128 };

/* The survey stores eight rows at once, so each array is followed by room for two more. */
typedef struct short_slice {
    int32_t quads[QUADS][TILE_ROWS];
    int32_t starts[TILE_ROWS]; /* of both lanes */
    int64_t index;
} short_slice;

typedef struct long_slice {
    int32_t words[2 * QUADS][TILE_ROWS]; /* a quad's even elements, then its odd ones */
    int64_t index;
} long_slice;

/* Its short slices follow it, and its long ones end where the next tile starts. */
typedef struct surveyed_tile {
    int32_t long_starts[TILE_ROWS];
    int64_t short_count;
} surveyed_tile;

ALWAYS_INLINE int64_t surveyed_tile_bytes(int64_t slices) {
    return (int64_t)sizeof(surveyed_tile) + slices * (int64_t)sizeof(long_slice);
}

extern const gemm_survey FOR_ISA(short_sums_survey);
