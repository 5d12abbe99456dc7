/* Elementary functions on vectors, within the specification's bounds for fp32 with or without fused multiply-adds.
 * The polynomials are minimax fits over the ranges that their comments give. */
#pragma once

#include <math.h>

#include "base/numbers.h"
#include "kernels/vector.h"

/* Adding it to a number below 2^22 rounds that to an integer, which is left in the low bits. */
#define ROUNDING_ANCHOR 0x1.8p23f

ALWAYS_INLINE vf32 vec_abs(vf32 x) {
    return (vf32)((vi32)x & INT32_MAX);
}

/* Negates `x` where `sign` is negative. */
ALWAYS_INLINE vf32 vec_flip_sign(vf32 x, vf32 sign) {
    return (vf32)((vi32)x ^ ((vi32)sign & INT32_MIN));
}

ALWAYS_INLINE vi32 vec_is_nan(vf32 x) {
    return ((vi32)x & INT32_MAX) > 0x7f800000;
}

/* These propagate a NaN. */
ALWAYS_INLINE vf32 vec_minimum(vf32 a, vf32 b) {
    return vec_select_f32(vec_is_nan(a), a, vec_min_f32(a, b));
}

ALWAYS_INLINE vf32 vec_maximum(vf32 a, vf32 b) {
    return vec_select_f32(vec_is_nan(a), a, vec_max_f32(a, b));
}

/* These ignore one. */
ALWAYS_INLINE vf32 vec_minimum_number(vf32 a, vf32 b) {
    return vec_select_f32((b < a) | vec_is_nan(a), b, a);
}

ALWAYS_INLINE vf32 vec_maximum_number(vf32 a, vf32 b) {
    return vec_select_f32((b > a) | vec_is_nan(a), b, a);
}

/* Ties go to even. */
ALWAYS_INLINE vf32 vec_round(vf32 x) {
    vf32 magnitude = vec_abs(x);
    return vec_select_f32(magnitude < 0x1p23f, vec_flip_sign((magnitude + 0x1p23f) - 0x1p23f, x), x);
}

ALWAYS_INLINE vf32 vec_floor(vf32 x) {
    vf32 nearest = vec_round(x);
    return vec_select_f32(nearest > x, nearest - 1, nearest);
}

ALWAYS_INLINE vf32 vec_polynomial(vf32 x, const float *coefficients, int count) {
    vf32 sum = vec_splat_f32(coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = vec_fma(sum, x, vec_splat_f32(coefficients[i]));
    return sum;
}

/* From the constant term up. */
#define POLYNOMIAL(x, ...) vec_polynomial(x, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))

/* x * factor = whole + fraction, with the fraction in [-0.5, 0.5]. */
typedef struct split_product {
    vf32 anchored, whole, fraction;
} split_product;

ALWAYS_INLINE split_product vec_split_product(vf32 x, float factor) {
    vf32 anchored = vec_fma(x, vec_splat_f32(factor), vec_splat_f32(ROUNDING_ANCHOR));
    vf32 whole = anchored - ROUNDING_ANCHOR;
    return (split_product){anchored, whole, vec_fma(x, vec_splat_f32(factor), -whole)};
}

/* For exponents from -126 to 127, in the low bits. */
ALWAYS_INLINE vf32 vec_power_of_two(vi32 exponent) {
    return (vf32)(((vu32)exponent + 127) << 23);
}

/* 2^(x * factor), for products within 250 of zero. */
ALWAYS_INLINE vf32 vec_exp2_bounded(vf32 x, float factor) {
    split_product t = vec_split_product(x, factor);
    vf32 power = POLYNOMIAL(t.fraction, 1, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f, 0.00132647238f);
#if VECTOR_BYTES == 64
    return _mm512_scalef_ps(power, t.whole);
#else
    /* In two steps, so that each factor is a normal number. The anchor's own bits are shifted out. */
    vi32 exponent = (vi32)t.anchored, half = exponent >> 1;
    return power * vec_power_of_two(half) * vec_power_of_two(exponent - half);
#endif
}

ALWAYS_INLINE vf32 vec_exp(vf32 x) {
    return vec_exp2_bounded(vec_clamp_f32(x, vec_splat_f32(-105), vec_splat_f32(90)), (float)M_LOG2E);
}

ALWAYS_INLINE vf32 vec_sigmoid(vf32 x) {
    return 1 / (1 + vec_exp2_bounded(vec_clamp_f32(x, vec_splat_f32(-90), vec_splat_f32(80)), -(float)M_LOG2E));
}

/* From e^2x - 1, which keeps small results accurate. */
ALWAYS_INLINE vf32 vec_tanh(vf32 x) {
    split_product t = vec_split_product(vec_min_f32(vec_splat_f32(10), vec_abs(x)), (float)(2 * M_LOG2E));
    vf32 scale = vec_power_of_two((vi32)t.anchored);
    vf32 slope = POLYNOMIAL(t.fraction, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f, 0.00132647238f);
    vf32 excess = vec_fma(slope, t.fraction * scale, scale - 1);
    return vec_flip_sign(excess / (excess + 2), x);
}

ALWAYS_INLINE vf32 vec_erf(vf32 x) {
    vf32 a = vec_min_f32(vec_splat_f32(4), vec_abs(x));
    /* erf(a) / a - 1 up to 1, and log2(1 - erf(a)) from there. */
    vf32 near =
        POLYNOMIAL(a * a, 0.128379121f, -0.37612325f, 0.112801798f, -0.0267113112f, 0.00491755083f, -0.00056314189f);
    vf32 far = POLYNOMIAL(a, -0.000510294107f, -1.62597513f, -0.920764923f, -0.1486516f, 0.031458471f, -0.0042409692f,
                          0.00026772797f);
    return vec_flip_sign(vec_select_f32(a < 1, vec_fma(near, a, a), 1 - vec_exp2_bounded(far, 1)), x);
}

ALWAYS_INLINE vf32 vec_log(vf32 x) {
    const int32_t root_half = 0x3f3504f3;
    vi32 subnormal = x < 0x1p-126f;
    vi32 bits = vec_sub_i32((vi32)vec_select_f32(subnormal, x * 0x1p24f, x), vec_splat_i32(root_half));
    vf32 exponent = __builtin_convertvector((bits >> 23) - (subnormal & 24), vf32);
    vf32 r = (vf32)((bits & 0x7fffff) + root_half) - 1;
    /* (log(1 + r) - r) / r^2, for 1 + r from sqrt(1/2) to sqrt(2). */
    vf32 curve = POLYNOMIAL(r, -0.499999911f, 0.333339512f, -0.250017554f, 0.199620709f, -0.165705144f, 0.149179891f,
                            -0.143074825f, 0.0873475075f);
    vf32 result = vec_fma(exponent, vec_splat_f32((float)M_LN2), vec_fma(curve, r * r, r));
    result = vec_select_f32(x < INFINITY, result, x);
    result = vec_select_f32(x < 0, vec_splat_f32(NAN), result);
    return vec_select_f32(x == 0, vec_splat_f32(-INFINITY), result);
}

/* The specification leaves a negative base open, but exporters square and cube with POW, so it acts as C's does. */
ALWAYS_INLINE vf32 vec_pow(vf32 x, vf32 y) {
    vf32 magnitude = vec_abs(x), result = vec_exp(y * vec_log(magnitude));
    vi32 whole = vec_round(y) == y, odd = whole & (vec_round(y * 0.5f) != y * 0.5f);
    result = vec_flip_sign(result, (vf32)(odd & (vi32)x));
    result = vec_select_f32((x < 0) & (x > -INFINITY) & ~whole, vec_splat_f32(NAN), result);
    return vec_select_f32((y == 0) | (x == 1), vec_splat_f32(1), result);
}

/* sin(x + quarter_turns * pi / 2). The bound grows with x, so far out any number from -1 to 1 will do. */
ALWAYS_INLINE vf32 vec_shifted_sin(vf32 x, int quarter_turns) {
    vf32 quarters = vec_round(vec_clamp_f32(x * (float)M_2_PI, vec_splat_f32(-0x1p30f), vec_splat_f32(0x1p30f)));
    vf32 r = vec_fma(quarters, vec_splat_f32(-1.5703125f), x);
    r = vec_fma(quarters, vec_splat_f32(-4.837512969970703125e-4f), r);
    r = vec_fma(quarters, vec_splat_f32(-7.54978995489188e-8f), r);
    r = vec_clamp_f32(r, vec_splat_f32(-1.5f), vec_splat_f32(1.5f));
    vi32 finite = vec_abs(x) < INFINITY;
    vi32 quadrant = __builtin_convertvector((vf32)((vi32)quarters & finite), vi32) + quarter_turns;
    /* For r within 0.8 of zero. */
    vf32 square = r * r;
    vf32 sine = r * POLYNOMIAL(square, 1, -0.166666538f, 0.00833209045f, -0.000195052387f);
    vf32 cosine = POLYNOMIAL(square, 1, -0.5f, 0.0416666195f, -0.00138866017f, 2.43751438e-05f);
    vf32 result = vec_flip_sign(vec_select_f32((quadrant & 1) == 0, sine, cosine), (vf32)((vu32)quadrant << 30));
    return vec_select_f32(finite, result, vec_splat_f32(NAN));
}
