/* The loop that runs a chain, and the links that load and store. */
#include "backends/cpu/kernels/portable/link.h"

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
#if VECTOR_BYTES > 16
    /* gcc expects a callee to do this, but not one that takes vectors. Without it, the next SSE instruction stalls. */
    _mm256_zeroupper();
#endif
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

static const instruction_variant variants[] = {{DO_CHAIN, FORMAT_WORD, 0, .kernel = run_chain},
                                               {DO_STORE, FORMAT_I8, 1, LINK_FIELDS(store_saturated)},
                                               {DO_STORE_CLAMPED, FORMAT_I8, 1, LINK_FIELDS(store_clamped)},
                                               LOADS(LOAD_VARIANT) STORES(STORE_VARIANT) NARROWINGS(NARROW_VARIANT)};
const instruction_list FOR_ISA(chain_instructions) = {variants, COUNT_OF(variants), LANES};
