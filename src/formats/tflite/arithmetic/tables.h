/* Functions of one quantized tensor, as the tables that TensorFlow Lite's kernels fill. */
#pragma once

#include "formats/tflite/emit.h"

enum { BYTE_ENTRIES = 256, INTERPOLATED_ENTRIES = 513 };

/* What a function is computed between. */
typedef struct tfl_table_scales {
    float input_scale, output_scale;
    int32_t input_zero_point, output_zero_point;
} tfl_table_scales;

/* Where it gives NaN, the table has the least value. */
typedef float tfl_real_function(float x);

/* LUTPopulate and LUTLookup for an int16 `x`. The result is int32, with int16's range. */
ir_tensor *tfl_interpolate(lowering *l, ir_tensor *x, tfl_real_function *function, tfl_table_scales scales);
/* Sets the output to the function of the int8, uint8 or int16 input. */
void tfl_set_tabulated_output(lowering *l, tfl_real_function *function);

/* From an 8-bit input less its zero point to the output, which is then clamped. */
typedef double tfl_byte_function(int32_t centered, const void *parameters);
void tfl_set_byte_output(lowering *l, tfl_byte_function *function, const void *parameters);
