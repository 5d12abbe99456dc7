/* Reductions: along rows as instructions, and down columns as kernels of their own. */
#include "backends/cpu/kernels/elementary.h"
#include "backends/cpu/kernels/formats.h"
#include "backends/cpu/kernels/reduction.h"

typedef vi32 combiner(vi32 a, vi32 b);

#define FLOAT_COMBINER(name, ...)                      \
    ALWAYS_INLINE vi32 name(vi32 first, vi32 second) { \
        vf32 a = (vf32)first, b = (vf32)second;        \
        return (vi32)(__VA_ARGS__);                    \
    }

FLOAT_COMBINER(float_sum, a + b)
FLOAT_COMBINER(float_product, a *b)
FLOAT_COMBINER(float_minimum, vec_minimum(a, b))
FLOAT_COMBINER(float_maximum, vec_maximum(a, b))
FLOAT_COMBINER(float_minimum_number, vec_minimum_number(a, b))
FLOAT_COMBINER(float_maximum_number, vec_maximum_number(a, b))

enum { CHAINS = 4, FP32_ONE = 0x3f800000 };

ALWAYS_INLINE int32_t combine_lanes(combiner *combine, vi32 value) {
    UNROLL
    for (int round = 1; round <= __builtin_ctz(LANES); round++)
        value = combine(value, vec_lanes_from(value, LANES >> round));
    return value[0];
}

ALWAYS_INLINE vi32 load_term(bool squares, const void *from) {
    return squares ? float_product(vec_load_i32(from), vec_load_i32(from)) : vec_load_i32(from);
}

ALWAYS_INLINE void reduce_rows(combiner *combine, int32_t neutral, bool squares, const instruction *self,
                               block_operand *operands, int64_t rows, int64_t columns) {
    const block_operand in = operands[self->input];
    int32_t *results = (int32_t *)operands[self->result].at;
    const int64_t step = LANES * in.column_stride, whole = (columns - 1) / LANES;
    const vi32 in_last = vec_lane_numbers() < (int32_t)(columns - whole * LANES);
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *from = in.at + row * in.row_stride;
        vi32 total = vec_select_i32(in_last, load_term(squares, from + whole * step), vec_splat_i32(neutral));
        int64_t left = whole;
        for (; left >= CHAINS; left -= CHAINS, from += CHAINS * step)
            total = combine(total,
                            combine(combine(load_term(squares, from), load_term(squares, from + step)),
                                    combine(load_term(squares, from + 2 * step), load_term(squares, from + 3 * step))));
        for (; left > 0; left--, from += step)
            total = combine(total, load_term(squares, from));
        results[row] = combine_lanes(combine, total);
    }
}

typedef vi16 word_combiner(vi16 a, vi16 b);

ALWAYS_INLINE vi16 add_words(vi16 a, vi16 b) {
    return a + b;
}

/* Each pair of bytes becomes a word, and then each pair of words a lane. */
ALWAYS_INLINE vi16 fold_bytes(word_combiner *combine, vi8 bytes) {
    return combine((vi16)((vu16)bytes << 8) >> 8, (vi16)bytes >> 8);
}

ALWAYS_INLINE vi32 fold_words(combiner *combine, vi16 words) {
    return combine((vi32)((vu32)words << 16) >> 16, (vi32)words >> 16);
}

ALWAYS_INLINE void reduce_byte_rows(combiner *combine, word_combiner *combine_words, int8_t neutral,
                                    const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    enum { MOST_IN_A_WORD = 64 };
    const block_operand in = operands[self->input];
    int32_t *results = (int32_t *)operands[self->result].at;
    const int64_t whole = (columns - 1) / VECTOR_BYTES;
    const vi8 byte_numbers = (vi8)(vec_lane_numbers() * 0x04040404 + 0x03020100);
    const vi32 in_last = (vi32)(byte_numbers < vec_splat_i8((int8_t)(columns - whole * VECTOR_BYTES)));
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *from = in.at + row * in.row_stride;
        vi32 last = vec_select_i32(in_last, vec_load_i32(from + whole * VECTOR_BYTES), (vi32)vec_splat_i8(neutral));
        vi16 words = fold_bytes(combine_words, (vi8)last);
        vi32 total = vec_splat_i32(neutral);
        for (int64_t i = 0; i < whole; i++) {
            words = combine_words(words, fold_bytes(combine_words, vec_load_bytes(from + i * VECTOR_BYTES)));
            if (__builtin_expect(i % MOST_IN_A_WORD == MOST_IN_A_WORD - 1, 0)) {
                total = combine(total, fold_words(combine, words));
                words = vec_splat_i16(neutral);
            }
        }
        results[row] = combine_lanes(combine, combine(total, fold_words(combine, words)));
    }
}

static __attribute__((noinline)) vi32 load_rare(element_format format, const void *from) {
    return load_lanes(format, from);
}

ALWAYS_INLINE vi32 load_any(element_format format, const void *from) {
    return format == FORMAT_WORD ? vec_load_i32(from)
           : format == FORMAT_I8 ? vec_load_i8(from)
                                 : load_rare(format, from);
}

static __attribute__((noinline)) void store_any(element_format format, void *to, vi32 value, int64_t lanes) {
    store_some_lanes(format, to, value, (int)min64(lanes, LANES));
}

ALWAYS_INLINE void reduce_vectors(combiner *combine, int vectors, column_reduction r, const uint8_t *from, uint8_t *to,
                                  int64_t columns) {
    const int64_t step = LANES * (int64_t)format_size(r.format);
    vi32 totals[CHAINS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = load_any(r.format, from + v * step);
    for (int64_t row = 1; row < r.length; row++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] = combine(totals[v], load_any(r.format, from + row * r.row_stride + v * step));
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        store_any(r.format, to + v * step, totals[v], columns - (int64_t)v * LANES);
}

ALWAYS_INLINE void reduce_columns(combiner *combine, column_reduction r, const uint8_t *from, uint8_t *to,
                                  int64_t columns) {
    const int64_t size = format_size(r.format), group = (int64_t)CHAINS * LANES;
    int64_t done = 0;
    for (; r.format == FORMAT_WORD && columns - done > group - LANES; done += group)
        reduce_vectors(combine, CHAINS, r, from + done * size, to + done * size, columns - done);
    for (; done < columns; done += LANES)
        reduce_vectors(combine, 1, r, from + done * size, to + done * size, columns - done);
}

#define REDUCTIONS(X)                                                 \
    X(REDUCE_SUM, vec_add_i32, 0)                                     \
    X(REDUCE_PRODUCT, vec_mul_i32, 1)                                 \
    X(REDUCE_MINIMUM, vec_min_i32, INT32_MAX)                         \
    X(REDUCE_MAXIMUM, vec_max_i32, INT32_MIN)                         \
    X(REDUCE_FLOAT_SUM, float_sum, INT32_MIN)                         \
    X(REDUCE_FLOAT_PRODUCT, float_product, FP32_ONE)                  \
    X(REDUCE_FLOAT_MINIMUM, float_minimum, FP32_INFINITY)             \
    X(REDUCE_FLOAT_MAXIMUM, float_maximum, FP32_INFINITY | INT32_MIN) \
    X(REDUCE_FLOAT_MINIMUM_NUMBER, float_minimum_number, FP32_NAN)    \
    X(REDUCE_FLOAT_MAXIMUM_NUMBER, float_maximum_number, FP32_NAN)

#define BYTE_REDUCTIONS(X)                                \
    X(REDUCE_SUM, vec_add_i32, add_words, 0)              \
    X(REDUCE_MINIMUM, vec_min_i32, vec_min_i16, INT8_MAX) \
    X(REDUCE_MAXIMUM, vec_max_i32, vec_max_i16, INT8_MIN)

#define ROW_KERNEL(name, body, ...)                                                                     \
    static void name(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) { \
        body(__VA_ARGS__, self, operands, rows, columns);                                               \
    }
#define KERNELS(code, combine, neutral)                                                                           \
    ROW_KERNEL(combine##_rows, reduce_rows, combine, neutral, false)                                              \
    static void combine##_columns(const column_reduction *r, const uint8_t *from, uint8_t *to, int64_t columns) { \
        reduce_columns(combine, *r, from, to, columns);                                                           \
    }
#define BYTE_KERNEL(code, combine, ...) ROW_KERNEL(combine##_byte_rows, reduce_byte_rows, combine, __VA_ARGS__)
#define VARIANT(code, combine, neutral) {DO_##code, FORMAT_WORD, 1.5f, .kernel = combine##_rows},
#define BYTE_VARIANT(code, combine, ...) {DO_##code, FORMAT_I8, 1, .kernel = combine##_byte_rows},
#define COLUMN_ENTRY(code, combine, neutral) [DO_##code - DO_REDUCE_SUM] = combine##_columns,

REDUCTIONS(KERNELS)
BYTE_REDUCTIONS(BYTE_KERNEL)
ROW_KERNEL(squares_rows, reduce_rows, float_sum, 0, true)

static const instruction_variant variants[] = {VARIANT(REDUCE_FLOAT_SQUARES, squares, 0) REDUCTIONS(VARIANT)
                                                   BYTE_REDUCTIONS(BYTE_VARIANT)};
const instruction_list FOR_ISA(row_instructions) = {variants, COUNT_OF(variants), LANES};

static column_kernel *choose(opcode code) {
    static column_kernel *const kernels[] = {REDUCTIONS(COLUMN_ENTRY)};
    return kernels[code - DO_REDUCE_SUM];
}

/* An integer that is greater the more the search wants the element. */
ALWAYS_INLINE vi32 load_rank(column_reduction r, const void *from) {
    vi32 value = load_any(r.format, from), flip = vec_splat_i32(-(int32_t)r.least);
    if (!r.floats)
        return value ^ flip;
    vi32 magnitude = value & INT32_MAX, ordered = vec_select_i32(value < 0, -magnitude, magnitude);
    return vec_select_i32(magnitude > FP32_INFINITY, vec_splat_i32(r.ignores_nan ? INT32_MIN : INT32_MAX),
                          ordered ^ flip);
}

typedef struct search {
    vi32 best, place;
} search;

ALWAYS_INLINE search consider(search so_far, vi32 rank, int64_t place) {
    return (search){vec_max_i32(so_far.best, rank),
                    vec_select_i32(rank > so_far.best, vec_splat_i32((int32_t)place), so_far.place)};
}

static void search_columns(const column_reduction *reduction, const uint8_t *from, uint8_t *to, int64_t columns) {
    const column_reduction r = *reduction;
    for (int64_t done = 0; done < columns; done += LANES) {
        search found = {.best = vec_splat_i32(INT32_MIN)};
        for (int64_t row = 0; row < r.length; row++)
            found = consider(found, load_rank(r, from + row * r.row_stride + done * format_size(r.format)), row);
        vec_store_part_i32(to + done * 4, found.place, (int)min64(columns - done, LANES));
    }
}

static void search_rows(const column_reduction *reduction, const uint8_t *from, uint8_t *to, int64_t rows) {
    const column_reduction r = *reduction;
    const int64_t size = format_size(r.format), last = (r.length - 1) & -LANES;
    const vi32 lanes = vec_lane_numbers(), in_last = lanes < (int32_t)(r.length - last),
               worst = vec_splat_i32(INT32_MIN);
    for (int64_t row = 0; row < rows; row++, from += r.length * size) {
        search found = {.best = worst};
        for (int64_t first = 0; first < last; first += LANES)
            found = consider(found, load_rank(r, from + first * size), first);
        found = consider(found, vec_select_i32(in_last, load_rank(r, from + last * size), worst), last);
        vi32 wins = found.best == combine_lanes(vec_max_i32, found.best);
        ((int32_t *)to)[row] = combine_lanes(vec_min_i32, vec_select_i32(wins, found.place + lanes, ~worst));
    }
}

const reduction_kernels FOR_ISA(reduction_kernels) = {choose, search_columns, search_rows};
