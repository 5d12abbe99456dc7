/* Links that test an operator's REQUIRE on the lanes that it is about to get. Each lane function gives a negative
 * number in the lanes that fail. */
#include "backends/cpu/kernels/elementary.h"
#include "backends/cpu/kernels/portable/link.h"
#include "backends/cpu/runtime/job.h"

ALWAYS_INLINE vi32 sum_overflows(lane_inputs x) {
    vi32 sum = vec_add_i32(x.a, x.b);
    return (x.a ^ sum) & (x.b ^ sum);
}

LANE_FUNCTION(difference_overflows, (x.a ^ x.b) & (x.a ^ vec_sub_i32(x.a, x.b)))
LANE_FUNCTION(negation_overflows, x.a == INT32_MIN)
LANE_FUNCTION(division_fails, (x.b == 0) | ((x.a == INT32_MIN) & (x.b == -1)))
LANE_FUNCTION(shift_too_far, x.b | vec_sub_i32(vec_splat_i32(x.p->high), x.b))
LANE_FUNCTION(is_nan, vec_is_nan(x.fa))

/* Whether ((a * b + half) >> shift) + offset leaves int32, where half is what rounds it. From 32 up no shift can. */
ALWAYS_INLINE vi32 product_overflows(vi32 a, vi32 b, vi32 shift, int32_t offset) {
    const vi32 spare = vec_min_i32(shift, vec_splat_i32(31)) - 1;
    const vi32 half = vec_splat_i32(1) << spare, halves = vec_splat_i32(2 * offset + 1);
    vi64 even = vec_multiply_even(a, b) + vec_multiply_even(half, halves);
    vi64 odd = vec_multiply_even(vec_odd_lanes(a), vec_odd_lanes(b)) + vec_multiply_even(vec_odd_lanes(half), halves);
    vi32 high = vec_high_halves(even, odd);
    return (high >> spare != high >> 31) & (shift < 32);
}

LANE_FUNCTION(multiplication_overflows, product_overflows(x.a, x.b, vec_splat_i32(x.p->shift), 0))
LANE_FUNCTION(scaling_overflows, product_overflows((x.a & x.p->high) + x.p->addend, x.b, x.c, x.p->offset))

/* The low halves' sum is what the wrapped sum has beyond the high halves', and it carries into those. */
ALWAYS_INLINE vi32 row_overflows(lane_inputs x) {
    vu32 low_halves = (vu32)x.a - ((vu32)x.b << 16);
    return vec_add_i32(x.b, (vi32)(low_halves >> 16)) != x.a >> 16;
}

static __attribute__((noinline, cold)) void raise_fault(const chain_link *link, const block_operand *fault, vi32 failed,
                                                        vi32 a, vi32 b, vi32 c) {
    for (int lane = 0; lane < fault->lanes; lane++) {
        if (failed[lane] >= 0)
            continue;
        plan_fault found = {link->parameters.check, {a[lane], b[lane], c[lane]}};
        if (link->code == DO_CHECK_SUM) {
            int64_t high_halves = (int64_t)b[lane] * (1 << 16);
            found.operands[0] = high_halves + (uint32_t)(a[lane] - high_halves);
        }
        cpu_raise((plan_fault *)fault->at, found);
        return;
    }
}

ALWAYS_INLINE lane_inputs inputs_of(strip s, const vi32 *v, int loads, int index) {
    return (lane_inputs){.a = v[index],
                         .b = loads > 0 ? vec_load_i32(vector_at(place_of(s, 0), index)) : (vi32){0},
                         .c = loads > 1 ? vec_load_i32(vector_at(place_of(s, 1), index)) : (vi32){0},
                         .p = &s.link->parameters};
}

/* Lanes past the end of a row hold anything, so they do not count. */
ALWAYS_INLINE bool any_fails(strip s, const vi32 *v, lane_function *fails, int loads) {
    vi32 failed = {0};
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        failed |= fails(inputs_of(s, v, loads, i));
    return vec_any_is_negative(failed & (vec_lane_numbers() < s.operands[FAULT_OPERAND].lanes));
}

ALWAYS_INLINE void raise_faults(strip s, const vi32 *v, lane_function *fails, int loads) {
    for (int i = 0; i < s.vectors; i++) {
        lane_inputs x = inputs_of(s, v, loads, i);
        raise_fault(s.link, &s.operands[FAULT_OPERAND], fails(x), x.a, x.b, x.c);
    }
}

/* A check that fails goes on through a link of its own, so one that passes calls nothing and needs no stack. */
#define CHECKING_LINK(name, width, vectors, function, loads, parameters, ...)              \
    static __attribute__((noinline, cold)) width##_link name##_failed_##width;             \
    static void name##_##width parameters {                                                \
        const strip s = {link, operands, row, column, vectors};                            \
        bool failed = any_fails(s, (vi32[]){__VA_ARGS__}, function, loads);                \
        if (__builtin_expect(failed, 0))                                                   \
            name##_failed_##width(link, operands, row, column, __VA_ARGS__);               \
        else                                                                               \
            ((width##_link *)link[1].width)(link + 1, operands, row, column, __VA_ARGS__); \
    }

#define VARIANTS(X)                                        \
    BINARY(X, CHECK_ADD, sum_overflows, 2)                 \
    BINARY(X, CHECK_SUBTRACT, difference_overflows, 2)     \
    UNARY(X, CHECK_NEGATE, negation_overflows, 1)          \
    BINARY(X, CHECK_DIVIDE, division_fails, 2)             \
    BINARY(X, CHECK_SHIFT, shift_too_far, 1)               \
    BINARY(X, CHECK_MULTIPLY, multiplication_overflows, 4) \
    TERNARY(X, CHECK_SCALE, scaling_overflows, 6)          \
    UNARY(X, CHECK_NUMBER, is_nan, 1)                      \
    BINARY(X, CHECK_SUM, row_overflows, 2)

#define CHECK_LINK(code, function, cycles, loads, format)                                                             \
    CHECKING_LINK(function##_##format, wide, STRIP_VECTORS, function, loads,                                          \
                  (STRIP_PARAMETERS, vi32 v0, vi32 v1, vi32 v2, vi32 v3, vi32 v4, vi32 v5, vi32 v6, vi32 v7), v0, v1, \
                  v2, v3, v4, v5, v6, v7)                                                                             \
    CHECKING_LINK(function##_##format, single, 1, function, loads, (STRIP_PARAMETERS, vi32 v0), v0)                   \
    LINK(function##_##format##_failed, true, raise_faults, function, loads)

VARIANTS(CHECK_LINK)

static const instruction_variant variants[] = {VARIANTS(LANE_VARIANT)};
const instruction_list FOR_ISA(check_instructions) = {variants, COUNT_OF(variants), LANES};
