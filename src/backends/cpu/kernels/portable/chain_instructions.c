/* The loop that runs a chain, and the links that load and store. */
#include "backends/cpu/kernels/portable/stage.h"
#include "backends/cpu/runtime/job.h"

static bool chain_rows_adjoin(const chain_link *link, const block_operand *operands, int64_t columns) {
    for (; link->code != DO_END; link++)
        for (int i = 0; i < LINK_OPERANDS && link->operands[i]; i++)
            if (!rows_adjoin(&operands[link->operands[i]], columns))
                return false;
    return true;
}

/* Strips are 1, 2 or 8 rows high, and as wide as that leaves them. */
static void aim_strips(const chain_link *link, block_operand *operands, int height) {
    for (; link->code != DO_END; link++) {
        for (int i = 0; i < LINK_OPERANDS && link->operands[i]; i++) {
            block_operand *operand = &operands[link->operands[i]];
            operand->vector_stride = height == STRIP_VECTORS ? operand->row_stride : LANES * operand->column_stride;
            operand->half_stride = height == 2 ? operand->row_stride : STRIP_VECTORS / 2 * operand->vector_stride;
        }
    }
}

/* Rows that do not fill a strip go a vector at a time. */
ALWAYS_INLINE void run_region(const chain_link *first, block_operand *operands, int height, int64_t rows, int64_t begin,
                              int64_t end) {
    const vi32 z = {0};
    if (begin == end)
        return;
    operands[FAULT_OPERAND].lanes = (int)min64(end - begin, LANES);
    if (rows >= height)
        aim_strips(first, operands, height);
    int64_t row = 0;
    for (; row + height <= rows; row += height)
        for (int64_t column = begin; column < end; column += STRIP_VECTORS / height * (int64_t)LANES)
            ((wide_link *)first->wide)(first, operands, row, column, z, z, z, z, z, z, z, z);
    for (; row < rows; row++)
        for (int64_t column = begin; column < end; column += LANES)
            ((single_link *)first->single)(first, operands, row, column, z);
}

/* The widest strips go first, and narrower ones take the columns that are left. */
static void run_chain(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    enum { SPAN = STRIP_VECTORS * LANES };
    if (rows > 1 && chain_rows_adjoin(self->links, operands, columns)) {
        columns *= rows;
        rows = 1;
    }
    const int64_t spans = columns & -SPAN, halves = columns & -(SPAN / 2), vectors = columns & -LANES;
    run_region(self->links, operands, 1, rows, 0, spans);
    run_region(self->links, operands, 2, rows, spans, halves);
    run_region(self->links, operands, STRIP_VECTORS, rows, halves, vectors);
    run_region(self->links, operands, STRIP_VECTORS, rows, vectors, columns);
}

ALWAYS_INLINE void load(strip s, vi32 *v, element_format format) {
    strip_place from = place_of(s, 0);
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        v[i] = load_lanes(format, vector_at(from, i));
}

ALWAYS_INLINE int lanes_to_store(strip s) {
    return s.operands[s.link->operands[0]].padded ? LANES : s.operands[FAULT_OPERAND].lanes;
}

ALWAYS_INLINE void store_some_quarter(void *to, vi8 bytes, int index, int lanes) {
#if VECTOR_BYTES == 64
    /* A masked store of a whole vector would nearly always straddle two cache lines. */
    __m128i quarter;
    vec_store_group(&quarter, bytes, index);
    _mm_mask_storeu_epi8(to, (__mmask16)((1 << lanes) - 1), quarter);
#else
    vi8 quarter = {0};
    vec_store_quarter(&quarter, bytes, index);
    vec_store_part(to, quarter, lanes);
#endif
}

/* Four vectors at a time, since clamping and storing bytes then take a quarter of the work. */
ALWAYS_INLINE void store_bytes(strip s, const vi32 *v, bool clamps) {
    const strip_place to = place_of(s, 0);
    const int lanes = lanes_to_store(s);
    vi8 bytes[2];
    UNROLL
    for (int i = 0; i < s.vectors; i += 4) {
        bytes[i / 4] = s.vectors == 1 ? vec_first_i8(v[0]) : vec_narrow_i8(v[i], v[i + 1], v[i + 2], v[i + 3]);
        if (clamps)
            bytes[i / 4] = vec_min_i8(vec_splat_i8((int8_t)s.link->parameters.high),
                                      vec_max_i8(vec_splat_i8((int8_t)s.link->parameters.low), bytes[i / 4]));
    }
    if (__builtin_expect(lanes < LANES, 0)) {
        UNROLL
        for (int i = 0; i < s.vectors; i++)
            store_some_quarter(vector_at(to, i), bytes[i / 4], i % 4, lanes);
    } else if (s.vectors > 1 && to.stride == LANES) {
        vec_store_bytes(to.at, bytes[0]);
        vec_store_bytes(to.middle, bytes[1]);
    } else {
        UNROLL
        for (int i = 0; i < s.vectors; i++)
            vec_store_quarter(vector_at(to, i), bytes[i / 4], i % 4);
    }
}

ALWAYS_INLINE void store(strip s, const vi32 *v, element_format format) {
    const strip_place to = place_of(s, 0);
    const int lanes = lanes_to_store(s);
    if (__builtin_expect(lanes < LANES, 0)) {
        UNROLL
        for (int i = 0; i < s.vectors; i++)
            store_some_lanes(format, vector_at(to, i), v[i], lanes);
    } else if (format == FORMAT_I16 && s.vectors > 1 && to.stride == 2 * (int64_t)LANES) {
        UNROLL
        for (int i = 0; i < s.vectors; i += 2)
            vec_store_bytes(vector_at(to, i), (vi8)vec_narrow_i16(v[i], v[i + 1]));
    } else {
        UNROLL
        for (int i = 0; i < s.vectors; i++)
            store_lanes(format, vector_at(to, i), v[i]);
    }
}

ALWAYS_INLINE void narrow(strip s, vi32 *v, element_format format) {
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        v[i] = narrow_lanes(format, v[i]);
}

#define NARROW_FLOATS(X) X(FP16, 1) X(BF16, 2) X(E4M3, 5) X(E5M2, 5)
#define LOADS(X) X(WORD, 1) X(BOOL, 1) X(I8, 1) X(I16, 1) NARROW_FLOATS(X)
#define STORES(X) X(WORD, 1) X(BOOL, 1) X(I16, 1) NARROW_FLOATS(X)
#define NARROWINGS(X) X(I8, 1) X(I16, 1) NARROW_FLOATS(X)

/* Every chain ends with a store. */
#define NOT_LAST (link[1].code != DO_END)
#define LOAD_LINK(format, cycles) LINK(load_##format, true, load, FORMAT_##format)
#define STORE_LINK(format, cycles) LINK(store_##format, NOT_LAST, store, FORMAT_##format)
#define NARROW_LINK(format, cycles) LINK(narrow_##format, true, narrow, FORMAT_##format)
#define LOAD_VARIANT(format, cycles) {DO_LOAD, FORMAT_##format, cycles, LINK_FIELDS(load_##format)},
#define STORE_VARIANT(format, cycles) {DO_STORE, FORMAT_##format, cycles, LINK_FIELDS(store_##format)},
#define NARROW_VARIANT(format, cycles) {DO_NARROW, FORMAT_##format, cycles, LINK_FIELDS(narrow_##format)},

LOADS(LOAD_LINK)
STORES(STORE_LINK)
NARROWINGS(NARROW_LINK)
LINK(store_saturated, NOT_LAST, store_bytes, false)
LINK(store_clamped, NOT_LAST, store_bytes, true)

/* Checks. Each lane function gives a negative number in the lanes that fail. */

ALWAYS_INLINE vi32 sum_overflows(lane_inputs x) {
    vi32 sum = vec_add_i32(x.a, x.b);
    return (x.a ^ sum) & (x.b ^ sum);
}

LANE_FUNCTION(difference_overflows, (x.a ^ x.b) & (x.a ^ vec_sub_i32(x.a, x.b)))
LANE_FUNCTION(negation_overflows, x.a == INT32_MIN)
LANE_FUNCTION(division_fails, (x.b == 0) | ((x.a == INT32_MIN) & (x.b == -1)))
LANE_FUNCTION(shift_too_far, x.b | vec_sub_i32(vec_splat_i32(x.p->high), x.b))
LANE_FUNCTION(is_nan, (x.a & INT32_MAX) > 0x7f800000)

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

ALWAYS_INLINE bool any_is_negative(vi32 value) {
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)value);
#elif VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)value);
#else
    return (value[0] | value[1] | value[2] | value[3]) < 0;
#endif
}

ALWAYS_INLINE lane_inputs inputs_of(strip s, const vi32 *v, int loads, int index) {
    return (lane_inputs){.a = v[index],
                         .b = loads > 0 ? vec_load_i32(vector_at(place_of(s, 0), index)) : (vi32){0},
                         .c = loads > 1 ? vec_load_i32(vector_at(place_of(s, 1), index)) : (vi32){0},
                         .p = &s.link->parameters};
}

/* Lanes past the end of a row hold anything, so they do not count. */
ALWAYS_INLINE void check(strip s, vi32 *v, lane_function *fails, int loads) {
    const block_operand *fault = &s.operands[FAULT_OPERAND];
    vi32 failed = {0};
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        failed |= fails(inputs_of(s, v, loads, i));
    if (__builtin_expect(!any_is_negative(failed & (vec_lane_numbers() < fault->lanes)), 1))
        return;
    UNROLL
    for (int i = 0; i < s.vectors; i++) {
        lane_inputs x = inputs_of(s, v, loads, i);
        raise_fault(s.link, fault, fails(x), x.a, x.b, x.c);
    }
}

#define CHECKS(X)                                          \
    BINARY(X, CHECK_ADD, sum_overflows, 2)                 \
    BINARY(X, CHECK_SUBTRACT, difference_overflows, 2)     \
    UNARY(X, CHECK_NEGATE, negation_overflows, 1)          \
    BINARY(X, CHECK_DIVIDE, division_fails, 2)             \
    BINARY(X, CHECK_SHIFT, shift_too_far, 1)               \
    BINARY(X, CHECK_MULTIPLY, multiplication_overflows, 4) \
    TERNARY(X, CHECK_SCALE, scaling_overflows, 6)          \
    UNARY(X, CHECK_NUMBER, is_nan, 1)                      \
    BINARY(X, CHECK_SUM, row_overflows, 2)

#define CHECK_LINK(code, function, cycles, loads, format) LINK(function##_##format, true, check, function, loads)

CHECKS(CHECK_LINK)

static const instruction_variant variants[] = {{DO_CHAIN, FORMAT_WORD, 0, .kernel = run_chain},
                                               {DO_STORE, FORMAT_I8, 1, LINK_FIELDS(store_saturated)},
                                               {DO_STORE_CLAMPED, FORMAT_I8, 1, LINK_FIELDS(store_clamped)},
                                               LOADS(LOAD_VARIANT) STORES(STORE_VARIANT) NARROWINGS(NARROW_VARIANT)
                                                   CHECKS(LANE_VARIANT)};
const instruction_list FOR_ISA(chain_instructions) = {variants, COUNT_OF(variants), LANES};
