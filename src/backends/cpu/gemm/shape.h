/* A convolution or a MATMUL in one form: batches of pixels by columns, with a window of taps at each pixel. */
#pragma once

#include "plan/plan.h"

enum { WINDOW_AXES = 4, WINDOW_HEIGHT = 2, WINDOW_WIDTH = 3 };

/* Strides count bytes. */
typedef struct window_axis {
    plan_axis plan;
    int64_t input_stride, output_stride, weight_stride;
} window_axis;

/* Neighbouring axes are joined where they act as one. */
typedef struct gemm_shape {
    window_axis axes[WINDOW_AXES];
    window_axis batch; /* more than one only where each has weights of its own */
    int64_t channels, channel_stride, input_offset;
    int64_t columns, weight_column_stride, weight_channel_stride;
    int64_t batches, pixels, taps;
    tosart_type type; /* of the input */
    int32_t zero_point;
} gemm_shape;

gemm_shape gemm_shape_of(const plan_step *step, const plan_view *output);
bool gemm_shape_has_padding(const gemm_shape *shape);
