/* What the parts of a convolution by Winograd's algorithm share. */
#pragma once

#include "backends/cpu/gemm/output.h"
#include "backends/cpu/gemm/weights.h"

typedef struct winograd_job {
    const plan_step *step;
    winograd_kernels kernels;
    gemm_output output;
    cpu_address input;
    cpu_address plain_weights; /* for winograd_repair */
    winograd_form form;
    int tile_height, tile_width, taps, points;
    int64_t dilation_down, dilation_across; /* between the outputs of a tile, as between its inputs */
    int64_t size;                           /* of an element of the input or the weights */
    int64_t channels, columns, slices, panel_columns;
    int64_t tiles_across, tiles_down, tiles;
    int64_t block_tiles, blocks, set_columns, sets, strip_tiles;

    const uint8_t *weights; /* terms, as [panel][point][slice][column][KR] */
    bool streams;           /* whether they are too large to stay in the cache from block to block */
    const uint8_t *bias;
    const uint8_t *padding; /* one pixel */

    /* In the scratch memory, terms and sums are [tile][point][channel]. */
    int64_t terms_stride, sums_stride; /* from point to point */
    const int64_t *row_offsets, *slice_offsets;
    size_t sums, strip, span, spare;
} winograd_job;

typedef struct tile_place {
    int64_t image, y, x; /* of its first output */
} tile_place;

/* The first output of a tile along an axis. Each `dilation` tiles interleave, and fill `outputs` times that stretch. */
static inline int64_t tile_start(int64_t tile, int outputs, int64_t dilation) {
    if (dilation == 1)
        return tile * outputs;
    return tile / dilation * dilation * outputs + tile % dilation;
}

static inline int64_t point_bytes(const winograd_job *job, int64_t columns) {
    return job->slices * gemm_slice_bytes(job->kernels.terms, columns);
}

static inline int64_t panel_offset(const winograd_job *job, int64_t column) {
    return job->points * job->slices * column * 4;
}

/* Makes `weights` and `bias`. False if the weights are too large for the integer transforms. */
bool winograd_pack(cpu_builder *builder, winograd_job *job);
/* Computes again, by plain dot products, each tile of the strip that has a wild result. The strip starts at `place` and
 * at `column`. */
void winograd_repair(const winograd_job *job, const cpu_thread *thread, const winograd_sums *strip, tile_place place,
                     int64_t column);
