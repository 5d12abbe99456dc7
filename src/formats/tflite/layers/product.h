/* What all layers that sum products of an input and weights share: the way from the file's operands to those of a
 * TOSA convolution or MATMUL, and from its sums to the output, for floats, integers and dynamic-range models. */
#pragma once

#include "formats/tflite/layers/dynamic_range.h"

typedef struct tfl_product {
    /* Of the input and output, only the type and quantization count. The bias may be NULL. */
    const tfl_tensor *input, *weights, *bias, *output;
    int channel_axis; /* of the weights */
    /* For integers. */
    bool rounds_once; /* the sum times a double, where other kernels round twice in fixed point */
    bool uses_weight_zero_point;
    bool prefers_int32_sums; /* of int16, where no bias decides it */
    /* For dynamic-range models. */
    bool asymmetric;
    bool uses_all_weights; /* each sum takes every weight of its channel, which is their first axis */
} tfl_product;

/* A float input with integer weights. */
bool tfl_is_dynamic_range(const tfl_product *product);

typedef struct tfl_factors {
    ir_tensor *input, *weights, *bias, *input_zero_point, *weight_zero_point;
    tosart_type sum_type;
    int64_t sum_bound; /* of the magnitude of integer sums */
    /* The rest is for tfl_scale_sums, and NULL where it is not needed. */
    ir_tensor *row_scales, *row_zero_points; /* found in the run, by a dynamic-range layer */
    ir_tensor *weight_sums;                  /* for each channel */
    ir_tensor *late_bias;                    /* which does not have the sums' type */
} tfl_factors;

/* `x` is the input's value, in the shape that the layer reads it in. */
tfl_factors tfl_prepare_factors(lowering *l, const tfl_product *product, ir_tensor *x);
/* One of TOSA's convolutions. */
ir_tensor *tfl_convolve(lowering *l, tosart_op op, const tfl_factors *factors, const ir_attrs *attrs);
/* The output before its activation. The last axis of `sums` has the channels from `first_channel` on. */
ir_tensor *tfl_scale_sums(lowering *l, const tfl_product *product, const tfl_factors *factors, ir_tensor *sums,
                          int64_t first_channel);
/* [rows, depth] by weights of [channels, depth], to [rows, 1, 1, channels]: the output before its activation. */
ir_tensor *tfl_dense(lowering *l, tfl_product product, ir_tensor *rows);
/* Keeps the last axis of `x`, and gives its rows the shape of these `rank` axes. */
ir_tensor *tfl_reshape_rows(lowering *l, ir_tensor *x, int rank, const int64_t *dims);
