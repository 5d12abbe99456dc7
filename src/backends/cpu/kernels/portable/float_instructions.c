/* Arithmetic in fp32. */
#include "backends/cpu/kernels/elementary.h"
#include "backends/cpu/kernels/portable/link.h"

LANE_FUNCTION(add, x.fa + x.fb)
LANE_FUNCTION(subtract, x.fa - x.fb)
LANE_FUNCTION(multiply, x.fa *x.fb)
LANE_FUNCTION(square, x.fa *x.fa)
LANE_FUNCTION(leak, vec_select_f32(x.fa >= 0, x.fa, x.fa *x.fb))
LANE_FUNCTION(minimum, vec_minimum(x.fa, x.fb))
LANE_FUNCTION(maximum, vec_maximum(x.fa, x.fb))
LANE_FUNCTION(minimum_number, vec_minimum_number(x.fa, x.fb))
LANE_FUNCTION(maximum_number, vec_maximum_number(x.fa, x.fb))
LANE_FUNCTION(clamp, vec_clamp_f32(x.fa, x.fb, x.fc))
LANE_FUNCTION(equal, (x.fa == x.fb) & 1)
LANE_FUNCTION(greater, (x.fa > x.fb) & 1)
LANE_FUNCTION(greater_equal, (x.fa >= x.fb) & 1)
LANE_FUNCTION(round_up_to_whole, -vec_floor(-x.fa))
LANE_FUNCTION(round_down_to_whole, vec_floor(x.fa))
LANE_FUNCTION(round_to_whole, vec_round(x.fa))
LANE_FUNCTION(reciprocal, 1 / x.fa)
LANE_FUNCTION(reciprocal_root, 1 / vec_sqrt(x.fa))
LANE_FUNCTION(exponential, vec_exp(x.fa))
LANE_FUNCTION(logarithm, vec_log(x.fa))
LANE_FUNCTION(power, vec_pow(x.fa, x.fb))
LANE_FUNCTION(sine, vec_shifted_sin(x.fa, 0))
LANE_FUNCTION(cosine, vec_shifted_sin(x.fa, 1))
LANE_FUNCTION(error_function, vec_erf(x.fa))
LANE_FUNCTION(hyperbolic_tangent, vec_tanh(x.fa))
LANE_FUNCTION(sigmoid, vec_sigmoid(x.fa))
LANE_FUNCTION(to_float, __builtin_convertvector(x.a, vf32))

/* Where fp32 would round, the low byte is folded into the bit above it. */
ALWAYS_INLINE vi32 to_float_sticky(lane_inputs x) {
    vi32 folded = (x.a | ((x.a & 255) + 255)) & ~255;
    return (vi32) __builtin_convertvector(vec_select_i32((x.a > 1 << 24) | (x.a < -(1 << 24)), folded, x.a), vf32);
}

/* Saturates, and makes a NaN zero. */
ALWAYS_INLINE vi32 to_integer(lane_inputs x) {
    vf32 number = (vf32)(x.a & ~vec_is_nan(x.fa));
    vf32 whole = vec_round(vec_clamp_f32(number, vec_splat_f32(-0x1p31f), vec_splat_f32(0x1.fffffep30f)));
    return __builtin_convertvector(whole, vi32) | ((number >= 0x1p31f) & INT32_MAX);
}

#define VARIANTS(X)                                       \
    LIGHT_BINARY(X, FLOAT_ADD, add)                       \
    LIGHT_BINARY(X, FLOAT_SUBTRACT, subtract)             \
    LIGHT_BINARY(X, FLOAT_MULTIPLY, multiply)             \
    UNARY(X, FLOAT_SQUARE, square, 1)                     \
    LIGHT_BINARY(X, FLOAT_LEAK, leak)                     \
    BINARY(X, FLOAT_MINIMUM, minimum, 1)                  \
    BINARY(X, FLOAT_MAXIMUM, maximum, 1)                  \
    BINARY(X, FLOAT_MINIMUM_NUMBER, minimum_number, 2)    \
    LIGHT_BINARY(X, FLOAT_MAXIMUM_NUMBER, maximum_number) \
    LIGHT_TERNARY(X, FLOAT_CLAMP, clamp)                  \
    LIGHT_BINARY(X, FLOAT_EQUAL, equal)                   \
    BINARY(X, FLOAT_GREATER, greater, 1)                  \
    BINARY(X, FLOAT_GREATER_EQUAL, greater_equal, 1)      \
    UNARY(X, CEIL, round_up_to_whole, 2)                  \
    UNARY(X, FLOOR, round_down_to_whole, 1)               \
    UNARY(X, ROUND, round_to_whole, 1)                    \
    UNARY(X, RECIPROCAL, reciprocal, 4)                   \
    UNARY(X, RSQRT, reciprocal_root, 9)                   \
    UNARY(X, EXP, exponential, 5)                         \
    UNARY(X, LOG, logarithm, 9)                           \
    BINARY(X, POW, power, 25)                             \
    UNARY(X, SIN, sine, 12)                               \
    UNARY(X, COS, cosine, 12)                             \
    UNARY(X, ERF, error_function, 12)                     \
    UNARY(X, TANH, hyperbolic_tangent, 7)                 \
    UNARY(X, SIGMOID, sigmoid, 7)                         \
    UNARY(X, TO_FLOAT, to_float, 1)                       \
    UNARY(X, TO_FLOAT_STICKY, to_float_sticky, 2)         \
    UNARY(X, TO_INTEGER, to_integer, 3)

VARIANTS(LANE_LINK)
static const instruction_variant variants[] = {VARIANTS(LANE_VARIANT)};
const instruction_list FOR_ISA(float_instructions) = {variants, COUNT_OF(variants), LANES};
