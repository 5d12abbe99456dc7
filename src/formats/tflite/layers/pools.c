/* Pools. A quantized one works on the integers as they are, whatever the output's scale. */
#include "formats/tflite/arithmetic/floats.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"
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

/* TOSA rounds halves away from the zero point, as TensorFlow Lite does from the integer 0. */
static ir_tensor *average(lowering *l, const tfl_window *window, ir_tensor *x) {
    ir_tensor *zero = tfl_scalar(l, x->type, tfl_input(l, 0)->file_type == TFL_UINT8 ? INT8_MIN : 0);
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
