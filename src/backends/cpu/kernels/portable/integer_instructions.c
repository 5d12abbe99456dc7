/* Integer arithmetic and RESCALE. */
#include "backends/cpu/kernels/portable/link.h"
#include "backends/cpu/kernels/rescale.h"

LANE_FUNCTION(choose, vec_select_i32(x.a != 0, x.b, x.c))
LANE_FUNCTION(keep_if, vec_select_i32(x.b != 0, x.a, x.c))
LANE_FUNCTION(keep_unless, vec_select_i32(x.b != 0, x.c, x.a))
LANE_FUNCTION(add, vec_add_i32(x.a, x.b))
LANE_FUNCTION(subtract, vec_sub_i32(x.a, x.b))
LANE_FUNCTION(multiply, vec_mul_i32(x.a, x.b))
LANE_FUNCTION(minimum, vec_min_i32(x.a, x.b))
LANE_FUNCTION(maximum, vec_max_i32(x.a, x.b))
LANE_FUNCTION(clamp, vec_clamp_i32(x.a, vec_splat_i32(x.p->low), vec_splat_i32(x.p->high)))
LANE_FUNCTION(absolute, vec_max_i32(x.a, vec_sub_i32((vi32){0}, x.a)))
LANE_FUNCTION(bitwise_and, x.a &x.b)
LANE_FUNCTION(bitwise_or, x.a | x.b)
LANE_FUNCTION(bitwise_xor, x.a ^ x.b)
LANE_FUNCTION(shift_left, (vu32)x.a << (vu32)(x.b & 31))
LANE_FUNCTION(shift_right, x.a >> (x.b & 31))
LANE_FUNCTION(shift_right_rounded, (x.a >> (x.b & 31)) + (vec_add_i32(x.a, x.a) >> (x.b & 31) & 1))
LANE_FUNCTION(shift_right_logical, (vu32)x.a >> (vu32)(x.b & 31))
LANE_FUNCTION(wrap, (vi32)((vu32)x.a << x.p->shift) >> x.p->shift)
LANE_FUNCTION(equal, (x.a == x.b) & 1)
LANE_FUNCTION(greater, (x.a > x.b) & 1)
LANE_FUNCTION(greater_equal, (x.a >= x.b) & 1)

/* Doubles hold every quotient well enough to truncate. Dividing by 0 gives 0, and INT32_MIN / -1 wraps. */
ALWAYS_INLINE vi32 divide(lane_inputs x) {
    typedef double doubles __attribute__((vector_size(2 * VECTOR_BYTES)));
    vi32 divisor = vec_select_i32((x.b == 0) | (x.b == -1), vec_splat_i32(1), x.b);
    doubles quotient = __builtin_convertvector(x.a, doubles) / __builtin_convertvector(divisor, doubles);
    return vec_select_i32(x.b == -1, vec_sub_i32((vi32){0}, x.a), __builtin_convertvector(quotient, vi32)) & (x.b != 0);
}

/* From the exponent of the value as a float. Clearing the bit below the highest keeps it from rounding up. */
ALWAYS_INLINE vi32 leading_zeros(lane_inputs x) {
    vi32 exponent = (vi32) __builtin_convertvector(x.a & ~(x.a >> 1), vf32) >> FP32_FRACTION_BITS;
    return vec_min_i32(FP32_BIAS + 31 - exponent, vec_splat_i32(32)) & (x.a >= 0);
}

/* One 32-bit load fetches an entry and the next. */
ALWAYS_INLINE vi32 table_16(lane_inputs x) {
    vi32 pair = vec_gather_pairs(x.p->table, ((x.a >> 7) + 256) & 511);
    vi32 base = (vi32)((vu32)pair << 16) >> 16;
    return base * 128 + ((pair >> 16) - base) * (x.a & 127);
}

/* The low 32 bits of (a * b + addend) >> shift. */
ALWAYS_INLINE vi32 shift_product(vi32 a, vi32 b, int64_t addend, int shift) {
    int first = shift < 32 ? shift : 32;
    const vu64 zero = {0};
    vu64 even = (vu64)vec_multiply_even(a, b) + (uint64_t)addend;
    vu64 odd = (vu64)vec_multiply_even(vec_odd_lanes(a), vec_odd_lanes(b)) + (uint64_t)addend;
    return vec_blend_odd((vi32)(even >> (zero + (uint64_t)first)), (vi32)(odd << (zero + (uint64_t)(32 - first)))) >>
           vec_splat_i32(shift - first);
}

LANE_FUNCTION(multiply_shift, shift_product(x.a, x.b, INT64_C(1) << (x.p->shift - 1), x.p->shift))
LANE_FUNCTION(scale_wide, shift_product(x.a, vec_splat_i32(x.p->multiplier), x.p->wide_addend, x.p->shift))

ALWAYS_INLINE vi32 multiply_add(vi32 value, int32_t factor, int32_t addend) {
    return vec_add_i32(vec_mul_i32(value, vec_splat_i32(factor)), vec_splat_i32(addend));
}

LANE_FUNCTION(offset, vec_add_i32(x.a, vec_splat_i32(x.p->addend)))
LANE_FUNCTION(affine, multiply_add(x.a, x.p->multiplier, x.p->addend))
LANE_FUNCTION(blend, vec_shift_right(vec_add_i32(vec_mul_i32(x.a, vec_splat_i32(x.p->multiplier)), x.b), x.p->shift))
LANE_FUNCTION(line, vec_clamp_i32(vec_shift_right(vec_add_i32(vec_mul_i32(x.a, x.b), x.c), x.p->shift),
                                  vec_splat_i32(INT8_MIN), vec_splat_i32(INT8_MAX)))
LANE_FUNCTION(scale_short, vec_shift_right(affine(x), x.p->shift))
LANE_FUNCTION(scale_split, vec_add_i32(scale_short(x), multiply_add(x.a, x.p->whole, x.p->offset)))

ALWAYS_INLINE vi32 scale_high(lane_inputs x) {
    vi32 multiplier = vec_splat_i32(x.p->multiplier);
    vi32 high = vec_high_halves(vec_multiply_even(x.a, multiplier), vec_multiply_even(vec_odd_lanes(x.a), multiplier));
    return vec_shift_right(high + x.p->addend, x.p->shift);
}

ALWAYS_INLINE vi32 scale_twice(lane_inputs x) {
    vi32 multiplier = vec_splat_i32(x.p->multiplier), odd_value = vec_odd_lanes(x.a);
    vi64 even = vec_multiply_even(x.a, multiplier) + x.p->wide_addend - ((vi64)x.a & (1U << 31));
    vi64 odd = vec_multiply_even(odd_value, multiplier) + x.p->wide_addend - ((vi64)odd_value & (1U << 31));
    return vec_shift_right(vec_high_halves(even, odd), x.p->shift - 32);
}

ALWAYS_INLINE vi32 scale_varied(lane_inputs x) {
    vi32 shift = vec_clamp_i32(x.c, vec_splat_i32(2), vec_splat_i32(62));
    rescale_lanes scale = rescale_prepare_any(x.b, shift, (shift > 31) & -(int32_t)x.p->twice);
    return vec_add_i32(rescale_apply(RESCALE_ANY, &scale, x.a), vec_splat_i32(x.p->offset));
}

#define VARIANTS(X)                                           \
    TERNARY(X, SELECT, choose, 2)                             \
    TERNARY(X, KEEP_IF, keep_if, 2)                           \
    TERNARY(X, KEEP_UNLESS, keep_unless, 2)                   \
    LIGHT_BINARY(X, ADD, add)                                 \
    LIGHT_BINARY(X, SUBTRACT, subtract)                       \
    LIGHT_BINARY(X, MULTIPLY, multiply)                       \
    BINARY(X, MULTIPLY_SHIFT, multiply_shift, 3)              \
    BINARY(X, DIVIDE, divide, 16)                             \
    BINARY(X, MINIMUM, minimum, 1)                            \
    BINARY(X, MAXIMUM, maximum, 1)                            \
    UNARY(X, CLAMP, clamp, 1)                                 \
    UNARY(X, ABS, absolute, 1)                                \
    LIGHT_BINARY(X, AND, bitwise_and)                         \
    BINARY(X, OR, bitwise_or, 1)                              \
    LIGHT_BINARY(X, XOR, bitwise_xor)                         \
    LIGHT_BINARY(X, SHIFT_LEFT, shift_left)                   \
    LIGHT_BINARY(X, SHIFT_RIGHT, shift_right)                 \
    LIGHT_BINARY(X, SHIFT_RIGHT_ROUNDED, shift_right_rounded) \
    BINARY(X, SHIFT_RIGHT_LOGICAL, shift_right_logical, 1)    \
    UNARY(X, WRAP, wrap, 1)                                   \
    UNARY(X, LEADING_ZEROS, leading_zeros, 2)                 \
    BINARY(X, EQUAL, equal, 1)                                \
    BINARY(X, GREATER, greater, 1)                            \
    BINARY(X, GREATER_EQUAL, greater_equal, 1)                \
    UNARY(X, TABLE_16, table_16, 20)                          \
    UNARY(X, OFFSET, offset, 1)                               \
    UNARY(X, AFFINE, affine, 1)                               \
    BINARY(X, BLEND, blend, 2)                                \
    TERNARY(X, LINE, line, 3)                                 \
    UNARY(X, SCALE_SHORT, scale_short, 1)                     \
    UNARY(X, SCALE_SPLIT, scale_split, 2)                     \
    UNARY(X, SCALE_HIGH, scale_high, 2)                       \
    UNARY(X, SCALE_WIDE, scale_wide, 3)                       \
    UNARY(X, SCALE_TWICE, scale_twice, 3)                     \
    TERNARY(X, SCALE_VARIED, scale_varied, 8)

VARIANTS(LANE_LINK)
static const instruction_variant variants[] = {VARIANTS(LANE_VARIANT)};
const instruction_list FOR_ISA(integer_instructions) = {variants, COUNT_OF(variants), LANES};
