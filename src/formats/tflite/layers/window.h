/* The sliding window of a convolution or pool, from TensorFlow Lite's SAME and VALID to TOSA's explicit padding. */
#pragma once

#include "formats/tflite/emit.h"

enum { TFL_MAX_WINDOW_AXES = 3 };

typedef enum tfl_padding { TFL_SAME, TFL_VALID } tfl_padding;

/* Its axes are those of a tensor between the batch and the channels. */
typedef struct tfl_window {
    int axes;
    tfl_padding padding;
    int32_t kernel[TFL_MAX_WINDOW_AXES], stride[TFL_MAX_WINDOW_AXES], dilation[TFL_MAX_WINDOW_AXES];
    int32_t pad[2 * TFL_MAX_WINDOW_AXES]; /* before and after each axis */
} tfl_window;

/* Reads the padding and strides, with which the options of all 2-D windows start. The dilations are 1. */
tfl_window tfl_read_window(const lowering *l);
/* Takes the kernel's sizes from the weights, starting at `first_axis`. */
void tfl_take_kernel(const lowering *l, tfl_window *window, const ir_tensor *weights, int first_axis);

/* How far the window reaches beyond each end of an axis of `size`. `after` is negative where it leaves some unread. */
typedef struct tfl_reach {
    int64_t before, after;
} tfl_reach;
tfl_reach tfl_window_reach(const lowering *l, const tfl_window *window, int axis, int64_t size);

/* Sets `pad`, and returns `x` without the rows and columns that the window never reaches, as TOSA demands. */
ir_tensor *tfl_fit_window(lowering *l, tfl_window *window, ir_tensor *x);
/* Returns `x` with zeros round it, so that the window needs no padding of its own. */
ir_tensor *tfl_pad_for_window(lowering *l, tfl_window *window, ir_tensor *x);
/* They point into `window`. */
ir_attrs tfl_window_attributes(const tfl_window *window, tosart_type sum_type);
