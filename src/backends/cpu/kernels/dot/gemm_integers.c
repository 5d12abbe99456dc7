/* Matrix products of integers, into 32-bit sums. */
#define TILE_VECTOR vi32

#include "backends/cpu/kernels/dot.h"
#include "backends/cpu/kernels/gemm_stage.h"
#include "backends/cpu/kernels/gemm_tiles.h"
#include "backends/cpu/kernels/rescale.h"

#ifdef DOT_BYTES
#define INT8_KIND TILE_BYTES
enum { BYTES_FLIP = DOT_BYTES_UNSIGNED ? INT8_MIN : 0 };
#else
#define INT8_KIND TILE_WIDENING
enum { BYTES_FLIP = 0 };
#endif

#ifdef KERNEL_NEONI8MM
/* SMMLA multiplies two rows by two columns, eight bytes deep. So between tile_begin and tile_end, sums[r][v] of an even
 * row holds the vector's first two columns for that row and the next, and the odd row holds the other two. */
enum { BYTES_DEPTH = 8 };

ALWAYS_INLINE void exchange_halves(tile *t) {
    UNROLL
    for (int r = 0; r < t->rows; r += 2) {
        UNROLL
        for (int v = 0; v < t->vectors; v++) {
            vi32 even = t->sums[r][v], odd = t->sums[r + 1][v];
            t->sums[r][v] = __builtin_shufflevector(even, odd, 0, 1, 4, 5);
            t->sums[r + 1][v] = __builtin_shufflevector(even, odd, 2, 3, 6, 7);
        }
    }
}

ALWAYS_INLINE void pair_rows(tile *t) {
    if (t->rows == 1) {
        t->input[1] = t->input[0];
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[1][v] = t->sums[0][v];
    }
    exchange_halves(t);
}

ALWAYS_INLINE const uint8_t *step_by_pairs(tile *t, int64_t offset, const uint8_t *weights) {
    int8x16_t pairs[NARROW_TILE_ROWS];
    UNROLL
    for (int r = 0; r < t->rows; r += 2)
        pairs[r] = vcombine_s8(vld1_s8((const int8_t *)t->input[r] + offset),
                               vld1_s8((const int8_t *)t->input[r + 1] + offset));
    UNROLL
    for (int half = 0; half < 2 * t->vectors; half++) {
        int8x16_t columns = vld1q_s8((const int8_t *)weights + half * VECTOR_BYTES);
        UNROLL
        for (int r = 0; r < t->rows; r += 2)
            t->sums[r + half % 2][half / 2] = vmmlaq_s32(t->sums[r + half % 2][half / 2], pairs[r], columns);
    }
    return weights + 2 * t->vectors * VECTOR_BYTES;
}
#else
enum { BYTES_DEPTH = 4 };
#endif

ALWAYS_INLINE void tile_begin(tile_kind kind, tile *t, const gemm_task *task) {
    if (kind.product != TILE_WORDS && task->row_terms) {
        UNROLL
        for (int r = 0; r < t->rows; r++) {
            vi32 term = vec_load_i32(task->row_terms + (t->first + tile_row(t, r)) * VECTOR_BYTES);
            UNROLL
            for (int v = 0; v < t->vectors; v++)
                t->sums[r][v] = vec_sub_i32(t->sums[r][v], term);
        }
    }
#ifdef KERNEL_NEONI8MM
    if (kind.product == TILE_BYTES)
        pair_rows(t);
#endif
}

ALWAYS_INLINE vi32 add_products(tile_kind kind, vi32 sum, vi32 row, vi32 columns) {
#ifdef DOT_BYTES
    if (kind.product == TILE_BYTES)
        return dot_bytes(sum, (vi8)row, (vi8)columns);
#endif
    (void)kind;
    return dot_words(sum, (vi16)row, (vi16)columns);
}

ALWAYS_INLINE const uint8_t *tile_step(tile_kind kind, tile *t, int64_t offset, const uint8_t *weights) {
#ifdef KERNEL_NEONI8MM
    if (kind.product == TILE_BYTES)
        return step_by_pairs(t, offset, weights);
#endif
    vi32 columns[PANEL_VECTORS];
    UNROLL
    for (int v = 0; v < t->vectors; v++) {
        columns[v] = kind.product == TILE_WIDENING ? (vi32)dot_load_words(weights) : vec_load_i32(weights);
        weights += kind.product == TILE_WIDENING ? VECTOR_BYTES / 2 : VECTOR_BYTES;
    }
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        int32_t bits;
        memcpy(&bits, t->input[r] + offset, sizeof bits);
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[r][v] = add_products(kind, t->sums[r][v], vec_splat_i32(bits), columns[v]);
    }
    return weights;
}

ALWAYS_INLINE void scale_sums(rescale_form form, tile *t, const gemm_task *task) {
    UNROLL
    for (int v = 0; v < t->vectors; v++) {
        rescale_lanes scale = rescale_load(form, task->rescale, task->column + v * LANES);
        UNROLL
        for (int r = 0; r < t->rows; r++)
            t->sums[r][v] = rescale_apply(form, &scale, t->sums[r][v]);
    }
}

/* Stores `columns` bytes from the start of part `index` of a vector that is cut into `parts`. */
ALWAYS_INLINE void store_row_of_bytes(uint8_t *to, vi8 bytes, int parts, int index, int vectors, int columns) {
#if VECTOR_BYTES == 64
    (void)vectors;
    uint64_t mask = ~0ULL >> (64 - columns);
    if (parts == 1) {
        _mm512_mask_storeu_epi8(to, mask, (__m512i)bytes);
    } else if (parts == 2) {
        __m256i half = index ? _mm512_extracti64x4_epi64((__m512i)bytes, 1) : _mm512_castsi512_si256((__m512i)bytes);
        _mm256_mask_storeu_epi8(to, (__mmask32)mask, half);
    } else {
        __m128i quarter = index == 0   ? _mm512_castsi512_si128((__m512i)bytes)
                          : index == 1 ? _mm512_extracti32x4_epi32((__m512i)bytes, 1)
                          : index == 2 ? _mm512_extracti32x4_epi32((__m512i)bytes, 2)
                                       : _mm512_extracti32x4_epi32((__m512i)bytes, 3);
        _mm_mask_storeu_epi8(to, (__mmask16)mask, quarter);
    }
#else
    (void)columns;
    memcpy(to, (const char *)&bytes + index * (VECTOR_BYTES / parts), (size_t)vectors * LANES);
#endif
}

/* Four vectors of sums make one of bytes, so narrow tiles go several rows at a time. */
ALWAYS_INLINE void store_bytes(const tile *t, const gemm_task *task) {
    const rescale_parameters parameters = *task->rescale;
    const int together = 4 / t->vectors, columns = task->columns;
    int64_t stride = task->result_stride;
    uint8_t *first = task->result + t->first * stride;
    UNROLL
    for (int r = 0; r < t->rows; r += together) {
        vi32 four[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            int row = r + i / t->vectors;
            four[i] = t->sums[row < t->rows && row < r + together ? row : r][i % t->vectors];
        }
        vi8 bytes = rescale_finish_i8(&parameters, four[0], four[1], four[2], four[3]);
        UNROLL
        for (int i = 0; i < together; i++)
            if (r + i < t->rows)
                store_row_of_bytes(first + tile_row(t, r + i) * stride, bytes, together, i, t->vectors, columns);
    }
}

ALWAYS_INLINE void tile_end(tile_kind kind, tile *t, const gemm_task *task) {
#ifdef KERNEL_NEONI8MM
    if (kind.product == TILE_BYTES)
        exchange_halves(t);
#endif
    if (kind.rescales) {
        scale_sums(kind.form, t, task);
        store_bytes(t, task);
    } else {
        store_sums(t, task);
    }
}

static void multiply_words(const gemm_task *task) {
    multiply_panel((tile_kind){.product = TILE_WORDS}, task);
}

#ifdef DOT_BYTES
static void multiply_widening(const gemm_task *task) {
    multiply_panel((tile_kind){.product = TILE_WIDENING}, task);
}
#endif

static void multiply_unscaled(const gemm_task *task) {
    multiply_panel((tile_kind){.product = INT8_KIND}, task);
}

static void multiply_single(const gemm_task *task) {
    multiply_panel((tile_kind){INT8_KIND, true, RESCALE_SINGLE}, task);
}

static void multiply_double_floored(const gemm_task *task) {
    multiply_panel((tile_kind){INT8_KIND, true, RESCALE_DOUBLE_FLOORED}, task);
}

static void multiply_double(const gemm_task *task) {
    multiply_panel((tile_kind){INT8_KIND, true, RESCALE_DOUBLE}, task);
}

static void multiply_bytes(const gemm_task *task) {
    static void (*const by_form[])(const gemm_task *) = {
        [RESCALE_SINGLE] = multiply_single,
        [RESCALE_DOUBLE_FLOORED] = multiply_double_floored,
        [RESCALE_DOUBLE] = multiply_double,
    };
    (task->rescale ? by_form[task->rescale->form] : multiply_unscaled)(task);
}

ALWAYS_INLINE vi32 stage_vector(int from_size, int to_size, const uint8_t *from, int32_t zero_point) {
    if (from_size < to_size)
        return (vi32)(dot_load_words(from) - (int16_t)zero_point);
    return (vi32)(vec_load_bytes(from) ^ vec_splat_i8(to_size == 1 ? BYTES_FLIP : 0));
}

ALWAYS_INLINE void stage_element(int from_size, int to_size, const uint8_t *from, int32_t zero_point, uint8_t *to) {
    if (from_size < to_size)
        *(int16_t *)to = (int16_t)((int8_t)*from - zero_point);
    else if (to_size == 1)
        *to = (uint8_t)(*from ^ BYTES_FLIP);
    else
        memcpy(to, from, (size_t)to_size);
}

static void stage_bytes(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                        uint8_t *to) {
    stage_pixels(1, INT8_KIND == TILE_BYTES ? 1 : 2, staging, from, pixel_stride, pixels, to);
}

static void stage_words(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                        uint8_t *to) {
    stage_pixels(2, 2, staging, from, pixel_stride, pixels, to);
}

#ifdef VECTOR_NEON
enum { WORD_PRODUCTS = 2 * LANES };
#else
enum { WORD_PRODUCTS = 4 * LANES };
#endif

#define TILE_SHAPE LANES, PANEL_VECTORS, TILE_ROWS, GRANULE
#define WIDENING_KERNEL(multiply, rescales) \
    { "i16_i8", multiply, TOSART_INT16, TOSART_INT8, 2, TILE_SHAPE, rescales, WORD_PRODUCTS }

const gemm_integers FOR_ISA(gemm_integers) = {
    .words = {"i16", multiply_words, TOSART_INT16, TOSART_INT16, 2, TILE_SHAPE, false, WORD_PRODUCTS},
#ifdef DOT_BYTES
    .widening = WIDENING_KERNEL(multiply_widening, false),
    .bytes = {"i8", multiply_bytes, DOT_BYTES_UNSIGNED ? TOSART_UINT8 : TOSART_INT8, TOSART_INT8, BYTES_DEPTH,
              TILE_SHAPE, true, 2 * BYTES_DEPTH *LANES},
#else
    .widening = WIDENING_KERNEL(multiply_bytes, true),
    .bytes = WIDENING_KERNEL(multiply_bytes, true),
#endif
    .stage_bytes = stage_bytes,
    .stage_words = stage_words,
};
