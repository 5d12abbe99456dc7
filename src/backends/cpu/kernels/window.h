/* Kernels that keep channels apart: depthwise convolution, pooling and resizing. Each call computes a run of pixels of
 * one output row, for a block of channels. Strides count bytes. */
#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/rescale_parameters.h"

typedef struct window_run {
    uint8_t *output;
    int64_t output_stride;
    int64_t x, pixels;
    int64_t channel, channels;
} window_run;

/* Tap k of output x is at input pixel x * stride + k * dilation - pad. */
typedef struct window_columns {
    int64_t width, pixel_stride;
    int64_t kernel, stride, dilation, pad;
} window_columns;

/* The rows of the window that are not padding. `first` is at pixel 0 and the run's first channel. */
typedef struct window_rows {
    const uint8_t *first;
    int64_t count, stride;
} window_rows;

/* Where channels come in groups, which never straddle vectors, the taps are applied in as many turns as a group has
 * channels. Between turns the sums change lanes in the order of a Gray code, so that each meets every input of its
 * group.
 */
static inline int64_t place_at_turn(int64_t place, int64_t turn) {
    return place ^ turn ^ turn >> 1;
}

typedef struct depthwise_floats {
    window_columns columns;
    int64_t taps, turns; /* weights are [vector of channels][1 + turns * taps][lane], the bias first */
    float low, high;
} depthwise_floats;

/* `weights` are those of the run's first channel; `first_tap` is where the rows begin in them. */
typedef void depthwise_float_function(const depthwise_floats *filter, const float *weights, int64_t first_tap,
                                      const window_rows *rows, const window_run *run);

/* A 3x3 depthwise convolution from int8 to int8. A row is taken `fold` pixels at a time, as if they
 * were one pixel with more channels; the weights repeat to match. */
typedef struct depthwise_3x3 {
    window_columns columns;
    int64_t height, row_stride; /* of the input */
    int64_t vertical_stride;    /* the convolution's: 1 or 2 */
    int64_t pixels, channels, fold;
    int64_t output_pixel_stride, output_row_stride;
    rescale_parameters rescale;
    uint8_t padding[64];
} depthwise_3x3;

/* The rows that one call walks down. */
typedef struct depthwise_descent {
    const uint8_t *image;
    int64_t top, rows; /* the first input row, even if that is padding, and how many output rows */
    const int32_t *weights;
    uint8_t *output;
} depthwise_descent;

typedef void depthwise_3x3_function(const depthwise_3x3 *filter, const depthwise_descent *descent);

typedef struct pool_window {
    window_columns columns;
    int32_t input_zero_point, output_zero_point;
    int64_t summed; /* if the inputs are sums: how many elements they hold in all */
} pool_window;

typedef void pool_kernel(const pool_window *window, const window_rows *rows, const window_run *run);

/* An average of int8 or fp32 in two parts, with 32-bit sums between them. */
typedef struct split_average {
    pool_kernel *sum, *finish;
} split_average;

/* One output position along an axis: it lies `weight` of the way from `low` to `high`, out of the axis's unit. */
typedef struct resize_tap {
    int64_t low, high; /* in bytes */
    int32_t weight;
    float to_low, to_high; /* the shares of each, for floats */
} resize_tap;

typedef struct resize_row {
    const uint8_t *image; /* at the run's first channel */
    resize_tap y;
    const resize_tap *x; /* of every output pixel */
    int32_t y_unit, x_unit;
} resize_row;

typedef void resize_kernel(const resize_row *row, const window_run *run);

typedef struct window_kernels {
    int lanes;
    depthwise_float_function *(*choose_depthwise)(const depthwise_floats *filter);
    pool_kernel *(*choose_pool)(tosart_type type, bool average, bool ignore_nan);
    split_average (*choose_split_average)(tosart_type type);
    /* int8 gives int32, and int16 gives int48 or int32. */
    resize_kernel *(*choose_bilinear)(tosart_type input, tosart_type output);
} window_kernels;

/* Integer depthwise convolution is in two parts. Staging puts one element of each of `depth` input rows into a 32-bit
 * lane. Every output is then a few dot products of staged vectors with weights. */
enum { DEPTHWISE_MAX_DEPTH = 4, DEPTHWISE_PIXELS = 8, DEPTHWISE_OVERRUN = 256 };

/* Writes lanes of padding, runs of elements, and padding again; and up to DEPTHWISE_OVERRUN bytes more. */
typedef struct depthwise_staging {
    const uint8_t *rows[DEPTHWISE_MAX_DEPTH];
    int64_t run_strides[DEPTHWISE_MAX_DEPTH];
    int64_t before, runs, run_length, after;
    int32_t padding;
    int32_t *staged;
} depthwise_staging;

typedef struct depthwise_sums {
    const uint8_t *const *pixels; /* for sum_lone: `depth` input pixels for each dot product */
    const int32_t *staged;
    const int64_t *taps; /* for each dot product, the lane of the first pixel's first channel */
    int64_t tap_count, turns, pixel_lanes;
    const int32_t *bias, *weights;     /* of the run's first vector of channels; weights are [turn][tap][lane] */
    int64_t weight_lanes;              /* from one vector of channels to the next */
    const rescale_parameters *rescale; /* NULL for raw int32 sums */
    tosart_type type;
} depthwise_sums;

typedef void depthwise_sum_function(const depthwise_sums *sums, const window_run *run);

typedef struct depthwise_method {
    const char *name;
    int depth;                                       /* 2 for int16 operands, 4 for int8 */
    int32_t input_lift;                              /* what staging adds to each input */
    void (*stage)(const depthwise_staging *staging); /* NULL if the level has no such method */
    /* Reads staged vectors up to a multiple of DEPTHWISE_PIXELS. */
    depthwise_sum_function *sum;
    /* For one pixel and one turn. It needs no staging. */
    depthwise_sum_function *sum_lone;
} depthwise_method;

typedef struct depthwise_integers {
    int lanes;
    depthwise_method bytes, widened, words; /* for int8, for int8 with wider weights, and for int16 */
    depthwise_3x3_function *walk;           /* NULL where `bytes` has no functions */
} depthwise_integers;
