/* TensorFlow Lite's fixed-point arithmetic, as TOSA nodes that give the same integers. */
#pragma once

#include "formats/tflite/emit.h"

/* The real number value * 2^(shift - 31). */
typedef struct tfl_multiplier {
    int32_t value;
    int shift;
} tfl_multiplier;

/* QuantizeMultiplier. It fails if `real` is negative or not finite, as where an output has no scale. */
tfl_multiplier tfl_quantize_multiplier(const lowering *l, double real);
/* The multiplier's value, rounded to 16 bits. */
int32_t tfl_short_multiplier(tfl_multiplier multiplier);

/* The schema's ActivationFunctionType. As a fused activation, TANH and SIGN_BIT do nothing in TensorFlow Lite. */
typedef enum tfl_activation { TFL_NONE, TFL_RELU, TFL_RELU_N1_TO_1, TFL_RELU6, TFL_TANH, TFL_SIGN_BIT } tfl_activation;

/* The integers that a result becomes. */
typedef struct tfl_destination {
    tosart_type type;
    int32_t zero_point, low, high;
} tfl_destination;

#define TFL_PLAIN_INT32 ((tfl_destination){TOSART_INT32, 0, INT32_MIN, INT32_MAX})

/* For an int8, int16 or int32 output, limited to the real numbers from `low` to `high`. */
tfl_destination tfl_destination_between(const tfl_tensor *output, float low, float high);
tfl_destination tfl_destination_of(const tfl_tensor *output, tfl_activation activation);
/* Applies a fused activation to `x`, which has the type of `output`: a float, a quantized or a plain integer. */
ir_tensor *tfl_activate(lowering *l, ir_tensor *x, const tfl_tensor *output, tfl_activation activation);

/* A tensor's values less its zero point, as int32, and the greatest magnitude that they can have. */
ir_tensor *tfl_centered(lowering *l, const tfl_tensor *tensor);
int64_t tfl_centered_bound(const tfl_tensor *tensor);
/* Adds the zero point to int32 values, clamps them and casts them. */
ir_tensor *tfl_saturate(lowering *l, ir_tensor *x, tfl_destination to);

/* MultiplyByQuantizedMultiplier, and then tfl_saturate. `count` is 1, or the length of the last axis. An int48 `x`
 * takes the 64-bit form, and any other the 32-bit form, which rounds twice.
 *
 * No element's magnitude exceeds `bound`. The result is one RESCALE, and a CLAMP if the destination needs it, unless
 * a multiplier is at least 0.5 and the bound times that multiplier nears 2^30. */
ir_tensor *tfl_requantize(lowering *l, ir_tensor *x, int64_t bound, int count, const tfl_multiplier *multipliers,
                          tfl_destination to);
/* The same for a tensor's values less its zero point. */
ir_tensor *tfl_requantize_tensor(lowering *l, const tfl_tensor *tensor, tfl_multiplier multiplier, tfl_destination to);
/* The same to int32, with no zero point. */
ir_tensor *tfl_scale(lowering *l, ir_tensor *x, int64_t bound, tfl_multiplier multiplier);
/* The same with int32 tensors for the multipliers' values, which are not negative, and shifts, from -31 to 31. */
ir_tensor *tfl_scale_by_tensors(lowering *l, ir_tensor *x, ir_tensor *values, ir_tensor *shifts);

/* SaturatingRoundingDoublingHighMul of int32 values, of which at most one is INT32_MIN. */
ir_tensor *tfl_high_multiply(lowering *l, ir_tensor *a, ir_tensor *b);
/* RoundingDivideByPOT, which rounds halves away from zero. `x` is above INT32_MIN, and `bits` from 0 to 31. */
ir_tensor *tfl_rounding_divide(lowering *l, ir_tensor *x, ir_tensor *bits);

/* The int16 kernels, from int16 to int16, with the two parameters as those kernels take them. */
ir_tensor *tfl_logistic_int16(lowering *l, ir_tensor *x, int32_t multiplier, int shift);
ir_tensor *tfl_tanh_int16(lowering *l, ir_tensor *x, int32_t multiplier, int shift);
