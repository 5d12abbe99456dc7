/* A dynamic-range model quantizes a layer's float input as it runs, each index of the first axis by its own range. */
#pragma once

#include "formats/tflite/emit.h"

/* The scales and zero points have size 1 along every axis but the first. */
typedef struct tfl_quantized_rows {
    ir_tensor *levels;      /* int8 */
    ir_tensor *scales;      /* fp32 */
    ir_tensor *zero_points; /* int32, or NULL if they are symmetric */
} tfl_quantized_rows;

tfl_quantized_rows tfl_quantize_rows(lowering *l, ir_tensor *x, bool asymmetric);
/* The value of such a layer's weights, which old files call uint8 although they are signed. */
ir_tensor *tfl_signed_weights(lowering *l, const tfl_tensor *weights);
