/* Pools. A quantized one works on the integers as they are, whatever the output's scale. */
#include "base/numbers.h"
#include "formats/tflite/arithmetic/floats.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"
#include "formats/tflite/layers/rounding.h"
#include "formats/tflite/layers/window.h"

enum { FILTER_WIDTH = 3, FILTER_HEIGHT, ACTIVATION };

static ir_tensor *fit_pool(lowering *l, tfl_window *window) {
    *window = tfl_read_window(l);
    window->kernel[0] = tfl_int_option(l, FILTER_HEIGHT, 0);
    window->kernel[1] = tfl_int_option(l, FILTER_WIDTH, 0);
    return tfl_fit_window(l, window, tfl_ranked_input(l, 0, 4));
}

static void finish_pool(lowering *l, ir_tensor *pooled) {
    tfl_set_output(l, 0, tfl_activate(l, pooled, tfl_output(l, 0), tfl_byte_option(l, ACTIVATION, 0)));
}

/* The file's 0, from which TensorFlow Lite rounds halves away. TOSA rounds them away from the zero point. */
static int stored_zero(const lowering *l) {
    return tfl_input(l, 0)->file_type == TFL_UINT8 ? INT8_MIN : 0;
}

/* From int16 to int32. */
static ir_tensor *sum_windows(lowering *l, const tfl_window *window, ir_tensor *x) {
    ir_tensor *ones = tfl_filled(l, TOSART_INT8, TFL_DIMS(window->kernel[0], window->kernel[1], x->dims[3], 1), 1);
    ir_tensor *operands[] = {x, ones, tfl_scalar(l, TOSART_INT48, 0), tfl_scalar(l, TOSART_INT16, 0),
                             tfl_scalar(l, TOSART_INT8, 0)};
    ir_attrs attrs = tfl_window_attributes(window, TOSART_INT48);
    return tfl_narrow_sums(l, tfl_emit(l, TOSART_OP_DEPTHWISE_CONV2D, TOSART_INT48, &attrs, 5, operands));
}

static ir_tensor *average_by_division(lowering *l, const tfl_window *window, ir_tensor *x) {
    ir_tensor *stored = minus_number(l, tfl_cast(l, x, TOSART_INT32), stored_zero(l));
    ir_tensor *sums = sum_windows(l, window, tfl_cast(l, stored, TOSART_INT16));
    ir_tensor *counts = sum_windows(l, window, tfl_filled(l, TOSART_INT16, TFL_DIMS(1, x->dims[1], x->dims[2], 1), 1));
    ir_tensor *halves = times(l, tfl_clamp(l, sums, -1, 1), shift_right_number(l, counts, 1));
    ir_tensor *averages = tfl_binary(l, TOSART_OP_INTDIV, plus(l, sums, halves), counts);
    return tfl_cast(l, plus_number(l, averages, stored_zero(l)), x->type);
}

/* TOSA multiplies by a reciprocal, which is as good as dividing while sums stay within 2^29. */
static bool needs_division(const tfl_window *window, const ir_tensor *x) {
    int64_t count = min64(window->kernel[0], x->dims[1]) * min64(window->kernel[1], x->dims[2]);
    return !type_is_float(x->type) && count > 1 << (29 - type_bits(x->type));
}

static ir_tensor *average(lowering *l, const tfl_window *window, ir_tensor *x) {
    if (needs_division(window, x))
        return average_by_division(l, window, x);
    ir_tensor *zero = tfl_scalar(l, x->type, stored_zero(l));
    ir_attrs attrs = tfl_window_attributes(window, type_is_float(x->type) ? TOSART_FP32 : TOSART_INT32);
    return tfl_emit(l, TOSART_OP_AVG_POOL2D, x->type, &attrs, TFL_TENSORS(x, zero, zero));
}

static void lower_average_pool(lowering *l) {
    tfl_window window;
    ir_tensor *x = fit_pool(l, &window);
    finish_pool(l, average(l, &window, x));
}

static void lower_l2_pool(lowering *l) {
    tfl_window window;
    ir_tensor *x = fit_pool(l, &window);
    finish_pool(l, tfl_square_root(l, average(l, &window, times(l, x, x))));
}

static void lower_max_pool(lowering *l) {
    tfl_window window;
    ir_tensor *x = fit_pool(l, &window);
    ir_attrs attrs = tfl_window_attributes(&window, x->type);
    finish_pool(l, tfl_emit(l, TOSART_OP_MAX_POOL2D, x->type, &attrs, TFL_TENSORS(x)));
}

const tfl_operator tfl_pools[] = {
    {"AVERAGE_POOL_2D", lower_average_pool, 1, 1, 1, .types = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES},
    {"L2_POOL_2D", lower_l2_pool, 1, 1, 1, .types = TFL_TYPE(FLOAT32)},
    {"MAX_POOL_2D", lower_max_pool, 1, 1, 1, .types = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES},
    {0},
};
