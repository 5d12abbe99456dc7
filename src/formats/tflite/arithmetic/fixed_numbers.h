/* TensorFlow Lite's fixed-point functions of single numbers, from which tables are filled while a model loads.
 * Qn is a number with n integer bits and 31 - n fraction bits. */
#pragma once

#include "formats/tflite/fixed_point.h"

/* The reciprocal of a number from 0.5 to 1 starts from this line, and takes so many of Newton's steps. */
#define RECIPROCAL_START (48.0 / 17)
#define RECIPROCAL_SLOPE (-32.0 / 17)
enum { RECIPROCAL_STEPS = 3 };

/* The nearest Qn. */
int32_t tfl_fixed_number(double real, int integer_bits);
/* x / 2^bits, with halves rounded away from zero. */
int32_t tfl_divide_number(int32_t x, int bits);
/* MultiplyByQuantizedMultiplier. */
int32_t tfl_scale_number(int32_t x, tfl_multiplier multiplier);
/* CalculateInputRadius: the greatest magnitude that the multiplier is trusted to scale to a Qn. */
int32_t tfl_input_radius(tfl_multiplier multiplier, int integer_bits);

/* Each gives a Q0. The first takes a Qn that is not positive, with n at most 5, and the others a Q4. */
int32_t tfl_exp_number(int32_t x, int integer_bits);
int32_t tfl_logistic_number(int32_t x);
int32_t tfl_tanh_number(int32_t x);
