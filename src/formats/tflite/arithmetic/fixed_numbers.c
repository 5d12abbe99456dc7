#include "formats/tflite/arithmetic/fixed_numbers.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

/* As Q0: exp(-1/8) and 1/3, and exp(-1/4), exp(-1/2) and so on to exp(-16). */
enum { EXP_OF_EIGHTH = 1895147668, THIRD = 715827883 };
static const int32_t exp_of_power[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};

int32_t tfl_fixed_number(double real, int integer_bits) {
    return (int32_t)llround(ldexp(real, 31 - integer_bits));
}

static int32_t saturate(int64_t x) {
    return (int32_t)clamp64(x, INT32_MIN, INT32_MAX);
}

static int32_t high_multiply(int32_t a, int32_t b) {
    return saturate(((int64_t)a * b + (1 << 30)) >> 31);
}

int32_t tfl_divide_number(int32_t x, int bits) {
    return bits ? (int32_t)((x + (INT64_C(1) << (bits - 1)) - (x < 0)) >> bits) : x;
}

int32_t tfl_scale_number(int32_t x, tfl_multiplier multiplier) {
    int32_t raised = (int32_t)((uint32_t)x << max64(multiplier.shift, 0));
    return tfl_divide_number(high_multiply(raised, multiplier.value), (int)max64(-multiplier.shift, 0));
}

int32_t tfl_input_radius(tfl_multiplier multiplier, int integer_bits) {
    return (int32_t)fmin(ldexp((1 << integer_bits) - 1, 31 - integer_bits - multiplier.shift), INT32_MAX);
}

/* Taylor's series about -1/8, for a Q0 from -1/4 to 0. */
static int32_t exp_of_fraction(int32_t fraction) {
    int32_t x = fraction + (1 << 28);
    int32_t square = high_multiply(x, x), cube = high_multiply(square, x), fourth = high_multiply(square, square);
    int32_t higher_terms = tfl_divide_number(high_multiply(tfl_divide_number(fourth, 2) + cube, THIRD) + square, 1);
    return saturate((int64_t)EXP_OF_EIGHTH + high_multiply(EXP_OF_EIGHTH, x + higher_terms));
}

int32_t tfl_exp_number(int32_t x, int integer_bits) {
    if (!x)
        return INT32_MAX;
    int quarter_bit = 29 - integer_bits;
    int32_t fraction = (x & ((1 << quarter_bit) - 1)) - (1 << quarter_bit);
    int32_t result = exp_of_fraction(fraction * (1 << integer_bits));
    int32_t quarters = (fraction - x) >> quarter_bit;
    for (int bit = 0; bit < COUNT_OF(exp_of_power); bit++)
        if (quarters >> bit & 1)
            result = high_multiply(result, exp_of_power[bit]);
    return result;
}

/* 2 / (1 + x) as a Q2, for a Q0 that is not negative. */
static int32_t twice_reciprocal(int32_t x) {
    int32_t half_sum = x / 2 + (1 << 30);
    int32_t result =
        tfl_fixed_number(RECIPROCAL_START, 2) + high_multiply(half_sum, tfl_fixed_number(RECIPROCAL_SLOPE, 2));
    for (int step = 0; step < RECIPROCAL_STEPS; step++)
        result += 4 * high_multiply(result, (1 << 29) - high_multiply(half_sum, result));
    return result;
}

int32_t tfl_logistic_number(int32_t x) {
    if (!x)
        return 1 << 30;
    int32_t of_magnitude = saturate(2 * (int64_t)twice_reciprocal(tfl_exp_number(-abs(x), 4)));
    return x > 0 ? of_magnitude : INT32_MAX - of_magnitude;
}

/* The same bits as a Q5 are twice the number. */
int32_t tfl_tanh_number(int32_t x) {
    if (!x)
        return 0;
    int32_t of_magnitude = saturate(4 * ((int64_t)twice_reciprocal(tfl_exp_number(-abs(x), 5)) - (1 << 29)));
    return x > 0 ? of_magnitude : -of_magnitude;
}
