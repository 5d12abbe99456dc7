/* The panels and the bias of a matrix product: made once from constants, or else for each run. */
#pragma once

#include "backends/cpu/gemm/window.h"

/* The bias of a panel that has none. */
extern const uint8_t gemm_zeros[];

/* Consecutive panels of one batch. */
typedef struct gemm_panels {
    const uint8_t *packed;
    const uint8_t *bias; /* with the input's zero point folded in */
} gemm_panels;

/* After each panel's slices come its scales, if it has any, or the sums of its columns, as int32, if the bias needs
 * them. */
typedef struct gemm_weights {
    const gemm_shape *shape;
    const gemm_kernel *kernel;
    int64_t slices, run, runs;
    const int64_t *run_offsets; /* in the weights as given */

    int parts; /* 2 for int16 weights: their low bytes, then their high ones, so that sums fit 32 bits for longer */
    int64_t panel_columns, panel_count, panel_bytes;
    int64_t bias_size;  /* of an element */
    int32_t zero_point; /* of the input, as the kernel sees it */
    gemm_task summing;  /* adds up a panel's columns */

    gemm_scaling scaling;
    int64_t blocks;        /* of each column; 0 without scales */
    const uint8_t *scales; /* as given: [column][block] */
    int64_t scales_stride; /* in elements, from column to column: 0 if they share one */

    gemm_panels constant; /* of all batches; either may be NULL */
    cpu_address source, bias_source;
    int64_t bias_stride;
    bool has_bias;

    /* For a kernel with a survey, whose weights are always constants. */
    const uint16_t *limits;
    int8_t centre;

    /* If the weights have a zero point: a vector of columns that hold it, to make a task's `row_corrections`. */
    gemm_panels zero_point_panel;
} gemm_weights;

void gemm_weights_create(cpu_builder *builder, gemm_weights *weights, const plan_contraction *contraction,
                         const gemm_window *window, const gemm_kernel *kernel, bool has_wide_sums);

/* The bytes of one slice of a panel. */
static inline int64_t gemm_slice_bytes(const gemm_kernel *kernel, int64_t columns) {
    return ((columns + kernel->lanes - 1) & -kernel->lanes) * kernel->column_bytes;
}

size_t gemm_weights_scratch_bytes(const gemm_weights *weights, int64_t panels);
/* Panels [first, end), made in `scratch` unless they are constants. */
gemm_panels gemm_weights_fetch(const gemm_weights *weights, const cpu_thread *thread, int64_t batch, int64_t first,
                               int64_t end, uint8_t *scratch);

/* For narrow weights: the bytes of a panel in the input's type, and panels [first, end) as such. */
int64_t gemm_weights_widened_bytes(const gemm_weights *weights);
void gemm_weights_widen(const gemm_weights *weights, const uint8_t *packed, int64_t first, int64_t end, uint8_t *to);
