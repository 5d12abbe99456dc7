/* Elementary functions on vectors, within the specification's bounds for fp32 with or without fused multiply-adds.
 * The polynomials are minimax fits over the ranges that their comments give. */
#pragma once

#include <math.h>

#include "backends/cpu/kernels/vector.h"
#include "base/numbers.h"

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
    return x != x; // NOLINT(misc-redundant-expression)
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
#if VECTOR_BYTES == 64
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);
#elif VECTOR_BYTES == 32
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(VECTOR_NEON)
    return vrndnq_f32(x);
#else
    vf32 magnitude = vec_abs(x);
    return vec_select_f32(magnitude < 0x1p23f, vec_flip_sign((magnitude + 0x1p23f) - 0x1p23f, x), x);
#endif
}

ALWAYS_INLINE vf32 vec_floor(vf32 x) {
#if VECTOR_BYTES == 64
    return _mm512_floor_ps(x);
#elif VECTOR_BYTES == 32
    return _mm256_floor_ps(x);
#elif defined(VECTOR_NEON)
    return vrndmq_f32(x);
#else
    vf32 nearest = vec_round(x);
    return vec_select_f32(nearest > x, nearest - 1, nearest);
#endif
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

/* A result of zero is not left to an underflow, which is slow: half of masked attention's results are zeros. */
ALWAYS_INLINE vf32 vec_exp(vf32 x) {
    const vi32 vanishes = x < -104;
    vf32 bounded = vec_min_f32(vec_splat_f32(90), (vf32)((vi32)x & ~vanishes));
    return (vf32)((vi32)vec_exp2_bounded(bounded, (float)M_LOG2E) & ~vanishes);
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

enum { PIECES = 8 };

/* Each lane gets the entry that its low three bits name. */
ALWAYS_INLINE vf32 vec_pick(const float entries[PIECES], vi32 index) {
#if VECTOR_BYTES == 64
    return _mm512_permutexvar_ps((__m512i)index, _mm512_broadcast_f32x8(_mm256_loadu_ps(entries)));
#elif VECTOR_BYTES == 32
    return _mm256_permutevar8x32_ps(_mm256_loadu_ps(entries), (__m256i)index);
#elif defined(VECTOR_NEON)
    return (vf32)vqtbl2q_u8(vld1q_u8_x2((const uint8_t *)entries), (vu8)((index & 7) * 0x04040404 + 0x03020100));
#else
    index &= 7;
    return (vf32){entries[index[0]], entries[index[1]], entries[index[2]], entries[index[3]]};
#endif
}

/* In eight pieces up to 4, each a polynomial in the distance from its middle. */
ALWAYS_INLINE vf32 vec_erf(vf32 x) {
    static const float coefficients[][PIECES] = {
        {0, 0.550243974f, 0.869375467f, 0.976638198f, 0.997499526f, 0.999842584f, 0.999994218f, 0.999999881f},
        {0.603058577f, 0.45322153f, 0.192381799f, 0.0461230129f, 0.00624562241f, 0.000477677619f, 2.06346085e-05f,
         5.03451759e-07f},
        {1.55940552e-06f, -0.129454806f, -0.109901257f, -0.0395228527f, -0.00713392394f, -0.000680435624f,
         -3.39977632e-05f, -1.19357344e-06f},
        {-0.0574391857f, -0.0185037665f, 0.0235311128f, 0.0181904249f, 0.00484093744f, 0.000603948603f, 3.8408798e-05f,
         1.29137766e-06f},
        {9.13864278e-05f, 0.0149639528f, 0.00374380383f, -0.00402903697f, -0.00210525515f, -0.00038468308f,
         -4.39219511e-05f, 8.0936087e-07f},
        {0.00482824305f, -8.82315362e-05f, -0.00280828122f, -0.000208954953f, 0.000532586244f, 0.000159711693f,
         1.76156318e-05f, 9.00647308e-07f},
        {-0.000200150025f, -0.00110292074f, 0.000240560199f, 0.000355450349f, 5.04646596e-06f, 2.99806601e-07f,
         3.01838754e-05f, -5.88163857e-06f},
    };
    split_product t = vec_split_product(vec_min_f32(vec_splat_f32(4), vec_abs(x)), 1.87109375f);
    vf32 sum = vec_pick(coefficients[COUNT_OF(coefficients) - 1], (vi32)t.anchored);
    UNROLL
    for (int i = COUNT_OF(coefficients) - 2; i >= 0; i--)
        sum = vec_fma(sum, t.fraction, vec_pick(coefficients[i], (vi32)t.anchored));
    return vec_flip_sign(sum, x);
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
    /* Without a negative zero here, x keeps the sign of its own. */
    quarters += 0.0f;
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
