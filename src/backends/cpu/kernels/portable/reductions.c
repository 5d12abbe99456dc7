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

/* Lane r of the result is combine_lanes of vector r, bit for bit, at a fraction of the cost. Overwrites the vectors. */
ALWAYS_INLINE vi32 combine_each(combiner *combine, vi32 *vectors) {
    UNROLL
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        const int distance = LANES >> round;
        const vi32 is_upper = (vec_lane_numbers() & distance) != 0;
        UNROLL
        for (int i = 0; i < distance; i++) {
            vi32 lower = vectors[i], upper = vectors[i + distance];
            vectors[i] = combine(vec_select_i32(is_upper, vec_lanes_from(upper, distance), lower),
                                 vec_select_i32(is_upper, upper, vec_lanes_from(lower, distance)));
        }
    }
    return vectors[0];
}

/* Loads what a row's reduction combines. */
typedef vi32 loader(const void *from);

ALWAYS_INLINE vi32 load_squares(const void *from) {
    return float_product(vec_load_i32(from), vec_load_i32(from));
}

ALWAYS_INLINE vi32 load_high_halves(const void *from) {
    return vec_load_i32(from) >> 16;
}

ALWAYS_INLINE vi32 load_low_halves(const void *from) {
    return vec_load_i32(from) & UINT16_MAX;
}

ALWAYS_INLINE void reduce_rows(combiner *combine, int32_t neutral, loader *load, const instruction *self,
                               block_operand *operands, int64_t rows, int64_t columns) {
    const block_operand in = operands[self->input];
    int32_t *results = (int32_t *)operands[self->result].at;
    const int64_t stride = LANES * in.column_stride, whole = (columns - 1) / LANES;
    const vi32 in_last = vec_lane_numbers() < (int32_t)(columns - whole * LANES);
    const int64_t grouped_rows = rows & -LANES;
    vi32 totals[LANES];
    int64_t row = 0;
    /* Rows of one vector stay in registers. */
    for (; !whole && row < grouped_rows; row += LANES) {
        vi32 each[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            each[i] = vec_select_i32(in_last, load(in.at + (row + i) * in.row_stride), vec_splat_i32(neutral));
        vec_store_i32(results + row, combine_each(combine, each));
    }
    for (; row < rows; row++) {
        const uint8_t *from = in.at + row * in.row_stride;
        vi32 total = vec_select_i32(in_last, load(from + whole * stride), vec_splat_i32(neutral));
        int64_t left = whole;
        for (; left >= CHAINS; left -= CHAINS, from += CHAINS * stride)
            total = combine(total, combine(combine(load(from), load(from + stride)),
                                           combine(load(from + 2 * stride), load(from + 3 * stride))));
        for (; left > 0; left--, from += stride)
            total = combine(total, load(from));
        totals[row & (LANES - 1)] = total;
        if (row >= grouped_rows)
            results[row] = combine_lanes(combine, total);
        else if ((row + 1) % LANES == 0)
            vec_store_i32(results + row + 1 - LANES, combine_each(combine, totals));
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
    if (format == FORMAT_WORD || format == FORMAT_I8 || format == FORMAT_I16)
        return load_lanes(format, from);
    return load_rare(format, from);
}

/* By address, and volatile to keep it so: after a call that takes a vector, gcc leaves the upper halves in use. */
static __attribute__((noinline)) void store_any(element_format format, void *to, const volatile vi32 *value,
                                                int64_t lanes) {
    store_some_lanes(format, to, *value, (int)min64(lanes, LANES));
}

ALWAYS_INLINE void reduce_vectors(combiner *combine, int vectors, column_reduction r, const uint8_t *from, uint8_t *to,
                                  int64_t columns) {
    const int64_t stride = LANES * (int64_t)format_size(r.format);
    vi32 totals[CHAINS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = load_any(r.format, from + v * stride);
    for (int64_t row = 1; row < r.length; row++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] = combine(totals[v], load_any(r.format, from + row * r.row_stride + v * stride));
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        const vi32 total = totals[v];
        store_any(r.result_format, to + (int64_t)v * LANES * format_size(r.result_format), &total,
                  columns - (int64_t)v * LANES);
    }
}

/* `format` and `vectors` should be constants. */
ALWAYS_INLINE void reduce_columns_of(combiner *combine, element_format format, int vectors, column_reduction r,
                                     const uint8_t *from, uint8_t *to, int64_t columns) {
    const int64_t size = format_size(format), result_size = format_size(r.result_format);
    int64_t done = 0;
    r.format = format;
    for (; vectors > 1 && columns - done > (int64_t)(vectors - 1) * LANES; done += (int64_t)vectors * LANES)
        reduce_vectors(combine, vectors, r, from + done * size, to + done * result_size, columns - done);
    if (vectors > 2 && columns - done > LANES) {
        reduce_vectors(combine, 2, r, from + done * size, to + done * result_size, columns - done);
        done += 2 * (int64_t)LANES;
    }
    for (; done < columns; done += LANES)
        reduce_vectors(combine, 1, r, from + done * size, to + done * result_size, columns - done);
}

ALWAYS_INLINE void reduce_columns(combiner *combine, bool integers, column_reduction r, const uint8_t *from,
                                  uint8_t *to, int64_t columns) {
    if (r.format == FORMAT_WORD)
        reduce_columns_of(combine, FORMAT_WORD, CHAINS, r, from, to, columns);
    else if (integers && r.format == FORMAT_I8)
        reduce_columns_of(combine, FORMAT_I8, CHAINS, r, from, to, columns);
    else if (integers && r.format == FORMAT_I16)
        reduce_columns_of(combine, FORMAT_I16, CHAINS, r, from, to, columns);
    else
        reduce_columns_of(combine, r.format, 1, r, from, to, columns);
}

#define REDUCTIONS(X)                                                 \
    X(REDUCE_SUM, vec_add_i32, 0)                                     \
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

#define SUMS_OF_FUNCTIONS(X)              \
    X(REDUCE_FLOAT_SQUARES, squares, 0)   \
    X(REDUCE_HIGH_HALVES, high_halves, 0) \
    X(REDUCE_LOW_HALVES, low_halves, 0)

#define ROW_KERNEL(name, body, ...)                                                                     \
    static void name(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) { \
        body(__VA_ARGS__, self, operands, rows, columns);                                               \
    }
#define KERNELS(code, combine, neutral)                                                                           \
    ROW_KERNEL(combine##_rows, reduce_rows, combine, neutral, vec_load_i32)                                       \
    static void combine##_columns(const column_reduction *r, const uint8_t *from, uint8_t *to, int64_t columns) { \
        reduce_columns(combine, DO_##code < DO_REDUCE_FLOAT_SUM, *r, from, to, columns);                          \
    }
#define BYTE_KERNEL(code, combine, ...) ROW_KERNEL(combine##_byte_rows, reduce_byte_rows, combine, __VA_ARGS__)
#define VARIANT(code, combine, neutral) {DO_##code, FORMAT_WORD, 1.5f, .kernel = combine##_rows},
#define BYTE_VARIANT(code, combine, ...) {DO_##code, FORMAT_I8, 1, .kernel = combine##_byte_rows},
#define COLUMN_ENTRY(code, combine, neutral) [DO_##code - DO_REDUCE_SUM] = combine##_columns,

REDUCTIONS(KERNELS)
BYTE_REDUCTIONS(BYTE_KERNEL)
ROW_KERNEL(squares_rows, reduce_rows, float_sum, 0, load_squares)
ROW_KERNEL(high_halves_rows, reduce_rows, vec_add_i32, 0, load_high_halves)
ROW_KERNEL(low_halves_rows, reduce_rows, vec_add_i32, 0, load_low_halves)

static const instruction_variant variants[] = {SUMS_OF_FUNCTIONS(VARIANT) REDUCTIONS(VARIANT)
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

/* Each lane's best element of one row, and its place there. */
ALWAYS_INLINE search search_lanes(column_reduction r, const uint8_t *row) {
    const int64_t size = format_size(r.format), last = (r.length - 1) & -LANES;
    const vi32 worst = vec_splat_i32(INT32_MIN), in_last = vec_lane_numbers() < (int32_t)(r.length - last);
    search found = {.best = worst};
    for (int64_t first = 0; first < last; first += LANES)
        found = consider(found, load_rank(r, row + first * size), first);
    found = consider(found, vec_select_i32(in_last, load_rank(r, row + last * size), worst), last);
    return (search){found.best, found.place + vec_lane_numbers()};
}

ALWAYS_INLINE vi32 places_of_best(search found, int32_t best) {
    return vec_select_i32(found.best == best, found.place, vec_splat_i32(INT32_MAX));
}

ALWAYS_INLINE void search_rows_of(column_reduction r, const uint8_t *from, int32_t *places, int64_t rows) {
    const int64_t row_bytes = r.length * format_size(r.format);
    int64_t row = 0;
    for (; row + LANES <= rows; row += LANES) {
        search found[LANES];
        vi32 each[LANES];
        for (int i = 0; i < LANES; i++) {
            found[i] = search_lanes(r, from + (row + i) * row_bytes);
            each[i] = found[i].best;
        }
        const vi32 best = combine_each(vec_max_i32, each);
        UNROLL
        for (int i = 0; i < LANES; i++)
            each[i] = places_of_best(found[i], best[i]);
        vec_store_i32(places + row, combine_each(vec_min_i32, each));
    }
    for (; row < rows; row++) {
        search found = search_lanes(r, from + row * row_bytes);
        places[row] = combine_lanes(vec_min_i32, places_of_best(found, combine_lanes(vec_max_i32, found.best)));
    }
}

/* The common types have loops of their own, in which the format is a constant. */
static void search_rows(const column_reduction *reduction, const uint8_t *from, uint8_t *to, int64_t rows) {
    const column_reduction r = *reduction;
    if (r.format == FORMAT_I8)
        search_rows_of((column_reduction){FORMAT_I8, r.length, .least = r.least}, from, (int32_t *)to, rows);
    else if (r.format == FORMAT_WORD && r.floats)
        search_rows_of((column_reduction){FORMAT_WORD, r.length, 0, true, r.least, .ignores_nan = r.ignores_nan}, from,
                       (int32_t *)to, rows);
    else
        search_rows_of(r, from, (int32_t *)to, rows);
}

const reduction_kernels FOR_ISA(reduction_kernels) = {choose, search_columns, search_rows};
