/* Ways from integer sums to results that are not TensorFlow Lite's usual fixed point. */
#pragma once

#include "formats/tflite/emit.h"

/* From int48 to int32, unchanged. */
ir_tensor *tfl_narrow_sums(lowering *l, ir_tensor *sums);
/* Divides int32 by 2^bits, and rounds halves away from zero. So does what is within 2^-30 of its size of a half. */
ir_tensor *tfl_round_off(lowering *l, ir_tensor *sums, int bits, tosart_type type);
/* C's round(sum * scale) in double, plus the output's zero point. `count` is 1, or the length of the last axis.
 * It is exact for int8 with one scale. Otherwise a product within 2^-31 of its size of a half may round the other way.
 */
ir_tensor *tfl_round_once(lowering *l, ir_tensor *sums, int count, const double *scales, const tfl_tensor *output);
