/* The transforms of Winograd's algorithm for three taps; docs/convolution.md tells how they are used.
 *
 * Along each axis that has three taps, a tile has two more points than outputs. Inputs and weights become terms at
 * each point: fp32 from fp32, int16 from int8. A matrix product for each point turns terms into sums.
 *
 * Strides count bytes. Each function reads and writes whole vectors. */
#pragma once

#include "backends/cpu/kernels/gemm.h"

/* By a tile's outputs. The first two are for 3x3 windows, and the last for 1x3. */
typedef enum winograd_form { WINOGRAD_2X2, WINOGRAD_4X4, WINOGRAD_1X4 } winograd_form;

static inline int winograd_width(winograd_form form) {
    return form == WINOGRAD_2X2 ? 2 : 4;
}

static inline int winograd_height(winograd_form form) {
    return form == WINOGRAD_1X4 ? 1 : winograd_width(form);
}

/* The rows of its window, and the rows of its points. */
static inline int winograd_tap_rows(winograd_form form) {
    return form == WINOGRAD_1X4 ? 1 : 3;
}

static inline int winograd_point_rows(winograd_form form) {
    return winograd_height(form) + winograd_tap_rows(form) - 1;
}

enum { WINOGRAD_MAX_TAPS = 9, WINOGRAD_MAX_POINTS = 36 };
/* The plain product's multiplications for each of F(4,3)'s. */
enum { WINOGRAD_GAIN = 4 };
/* With very few, fp32 would miss the specification's bound. */
enum { WINOGRAD_MIN_CHANNELS = 16 };

/* The integer sums come out times up to 576, modulo 2^32, which leaves them 26 bits. */
enum { WINOGRAD_INTEGER_LIMIT = 1 << 25 };

/* A float is wild if it is a NaN, or its magnitude is at least this: 2^100, as bits. The transforms spread such a value
 * over its tile, or may have overflowed on the way to it. */
enum { WINOGRAD_WILD_BITS = (127 + 100) << 23 };

/* Tiles of one row. A tile's outputs are `dilation` pixels apart, so that many tiles interleave to fill a stretch of
 * the row, and `tiles` is a multiple of it. */
typedef struct winograd_sums {
    const uint8_t *sums;
    int64_t point_stride, tile_stride;
    int64_t tiles, columns, dilation;
    const uint8_t *bias;
    uint8_t *result; /* fp32 or int32 */
    int64_t pixel_stride, row_stride;
} winograd_sums;

/* A plain dot product, which reads nothing but its elements. The inputs are adjacent. */
typedef float float_dot_function(const uint8_t *inputs, const uint8_t *weights, int64_t weight_stride, int64_t count);

typedef struct winograd_transforms {
    /* From `count` elements of each tap, one tap after another. */
    void (*weights)(winograd_form form, const uint8_t *taps, int64_t count, uint8_t *terms, int64_t point_stride);
    /* From the tile's input pixels, row by row. */
    void (*inputs)(winograd_form form, const uint8_t *const *pixels, int64_t channels, uint8_t *terms,
                   int64_t point_stride);
    /* Returns false if a float among the results may be wild. */
    bool (*outputs)(winograd_form form, const winograd_sums *sums);
    float_dot_function *dot; /* for floats */
} winograd_transforms;

/* The kernels have the transforms' width, whichever one the plain product of that type would use. */
typedef struct winograd_kernels {
    const winograd_transforms *transforms;
    const gemm_kernel *terms;  /* multiplies them */
    const gemm_kernel *taps;   /* packs the weights as they are, in panels of the terms' shape */
    const gemm_kernel *finish; /* turns sums into results */
} winograd_kernels;
