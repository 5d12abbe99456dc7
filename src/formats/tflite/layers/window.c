#include "formats/tflite/layers/window.h"

#include <inttypes.h>

#include "base/numbers.h"

tfl_window tfl_read_window(const lowering *l) {
    enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT };
    return (tfl_window){
        .axes = 2,
        .padding = (tfl_padding)tfl_byte_option(l, PADDING, TFL_SAME),
        .stride = {tfl_int_option(l, STRIDE_HEIGHT, 0), tfl_int_option(l, STRIDE_WIDTH, 0)},
        .dilation = {1, 1},
    };
}

void tfl_take_kernel(const lowering *l, tfl_window *window, const ir_tensor *weights, int first_axis) {
    for (int axis = 0; axis < window->axes; axis++) {
        int64_t size = weights->dims[first_axis + axis];
        TFL_EXPECT(l, size <= INT32_MAX, "a kernel of %" PRId64 " is too large", size);
        window->kernel[axis] = (int32_t)size;
    }
}

tfl_reach tfl_window_reach(const lowering *l, const tfl_window *window, int axis, int64_t size) {
    int32_t kernel = window->kernel[axis], stride = window->stride[axis], dilation = window->dilation[axis];
    TFL_EXPECT(l, window->padding == TFL_SAME || window->padding == TFL_VALID, "padding %d is neither SAME nor VALID",
               (int)window->padding);
    TFL_EXPECT(l, kernel > 0 && stride > 0 && dilation > 0,
               "the kernel, stride and dilation must be positive, but are %d, %d and %d", kernel, stride, dilation);
    int64_t extent = (int64_t)(kernel - 1) * dilation + 1;
    int64_t positions = ceil_div(window->padding == TFL_SAME ? size : size - extent + 1, stride);
    TFL_EXPECT(l, positions > 0 && extent <= INT32_MAX, "a window of %" PRId64 " does not fit an axis of %" PRId64,
               extent, size);
    int64_t excess = (positions - 1) * stride - size + extent;
    int64_t before = max64(excess, 0) / 2;
    return (tfl_reach){before, excess - before};
}

ir_tensor *tfl_fit_window(lowering *l, tfl_window *window, ir_tensor *x) {
    int32_t *pad = window->pad;
    for (int axis = 0; axis < window->axes; axis++) {
        int64_t size = x->dims[axis + 1];
        tfl_reach reach = tfl_window_reach(l, window, axis, size);
        *pad++ = (int32_t)reach.before;
        *pad++ = (int32_t)max64(reach.after, 0);
        x = tfl_slice_axis(l, x, axis + 1, 0, size + min64(reach.after, 0));
    }
    return x;
}

ir_tensor *tfl_pad_for_window(lowering *l, tfl_window *window, ir_tensor *x) {
    int64_t padding[2 * (TFL_MAX_WINDOW_AXES + 2)] = {0}, *next = padding + 2;
    for (int axis = 0; axis < window->axes; axis++) {
        tfl_reach reach = tfl_window_reach(l, window, axis, x->dims[axis + 1]);
        *next++ = reach.before;
        *next++ = max64(reach.after, 0);
    }
    window->padding = TFL_VALID;
    return tfl_pad(l, x, padding, tfl_scalar(l, x->type, 0));
}

ir_attrs tfl_window_attributes(const tfl_window *window, tosart_type sum_type) {
    return (ir_attrs){
        .kernel = {window->kernel, window->axes},
        .stride = {window->stride, window->axes},
        .dilation = {window->dilation, window->axes},
        .pad = {window->pad, 2 * window->axes},
        .acc_type = sum_type,
    };
}
