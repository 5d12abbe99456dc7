/* Where a resized image's pixels lie in its input, and TOSA's RESIZE for the cases that it can state. */
#pragma once

#include "formats/tflite/emit.h"

typedef struct tfl_resize_axis {
    int64_t input, output;
    bool align_corners, half_pixel_centers;
    int64_t input_span, output_span; /* two lengths that cover the same ground */
} tfl_resize_axis;

/* Reads the input's and the output's sizes, and the two options that start at `first_slot`. */
void tfl_read_resize(lowering *l, int first_slot, tfl_resize_axis axes[2]);

/* Output `o` lies at (o * step + offset) / unit in the input. */
typedef struct tfl_sampling {
    int64_t unit, step, offset;
} tfl_sampling;

/* The positions that the options ask for, with nothing rounded, in lowest terms. */
tfl_sampling tfl_exact_sampling(tfl_resize_axis axis);
tfl_sampling tfl_lowest_terms(tfl_sampling sampling);

/* Whether RESIZE allows the sampling, at the level that Arm's tools assume. */
bool tfl_can_resize(tfl_resize_axis axis, tfl_sampling sampling);
/* A bilinear result of int8 is int32, scaled by both units. */
ir_tensor *tfl_resize(lowering *l, ir_tensor *x, tosart_resize_mode mode, const tfl_resize_axis axes[2],
                      const tfl_sampling samplings[2]);
