/* Matrix products of integers, into 32-bit sums. */
#define TILE_VECTOR vi32

#include "backends/cpu/kernels/dot/gemm_bytes.h"
#include "backends/cpu/kernels/gemm_pack.h"
#include "backends/cpu/kernels/gemm_stage.h"
#include "backends/cpu/kernels/gemm_tiles.h"
#include "backends/cpu/kernels/rescale.h"

enum { TILE_WORDS, TILE_WIDENING, TILE_BYTES };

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

ALWAYS_INLINE const uint8_t *slice_by_pairs(tile *t, int64_t offset, const uint8_t *weights) {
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
#endif

ALWAYS_INLINE void tile_begin(tile_kind kind, tile *t, const gemm_task *task) {
    if (kind.product != TILE_WORDS && task->row_corrections) {
        UNROLL
        for (int r = 0; r < t->rows; r++) {
            vi32 correction = vec_load_i32(task->row_corrections + (t->first + tile_row(t, r)) * VECTOR_BYTES);
            UNROLL
            for (int v = 0; v < t->vectors; v++)
                t->sums[r][v] = vec_sub_i32(t->sums[r][v], correction);
        }
    }
#ifdef KERNEL_NEONI8MM
    if (kind.product == TILE_BYTES)
        pair_rows(t);
#endif
}

ALWAYS_INLINE vi32 load_slice(tile_kind kind, const uint8_t *from) {
#ifdef DOT_BYTES
    if (kind.product == TILE_BYTES)
        return dot_load_slice(from);
#endif
    (void)kind;
    int32_t bits;
    memcpy(&bits, from, sizeof bits);
    return vec_splat_i32(bits);
}

ALWAYS_INLINE vi32 add_products(tile_kind kind, vi32 sum, vi32 row, vi32 columns) {
#ifdef DOT_BYTES
    if (kind.product == TILE_BYTES)
        return dot_slice(sum, (vi8)row, (vi8)columns);
#endif
    (void)kind;
    return dot_words(sum, (vi16)row, (vi16)columns);
}

ALWAYS_INLINE const uint8_t *tile_slice(tile_kind kind, tile *t, int64_t offset, const uint8_t *weights) {
#ifdef KERNEL_NEONI8MM
    if (kind.product == TILE_BYTES)
        return slice_by_pairs(t, offset, weights);
#endif
    vi32 columns[PANEL_VECTORS];
    UNROLL
    for (int v = 0; v < t->vectors; v++) {
        columns[v] = kind.product == TILE_WIDENING ? (vi32)dot_load_words(weights) : vec_load_i32(weights);
        weights += kind.product == TILE_WIDENING ? VECTOR_BYTES / 2 : VECTOR_BYTES;
    }
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        vi32 row = load_slice(kind, t->input[r] + offset);
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[r][v] = add_products(kind, t->sums[r][v], row, columns[v]);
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
    multiply_panel((tile_kind){.product = TILE_WORDS, .input_bytes = 4, .column_bytes = 4}, task);
}

#ifdef DOT_BYTES
static void multiply_widening(const gemm_task *task) {
    multiply_panel((tile_kind){.product = TILE_WIDENING, .input_bytes = 4, .column_bytes = 2}, task);
}
#endif

ALWAYS_INLINE tile_kind int8_kind(bool rescales, rescale_form form) {
    int input_bytes = INT8_KIND == TILE_BYTES ? BYTES_KR : 2 * BYTES_KR;
    return (tile_kind){INT8_KIND, input_bytes, BYTES_KR, .rescales = rescales, .form = form};
}

static void multiply_unscaled(const gemm_task *task) {
    multiply_panel(int8_kind(false, RESCALE_SINGLE), task);
}

static void multiply_single(const gemm_task *task) {
    multiply_panel(int8_kind(true, RESCALE_SINGLE), task);
}

static void multiply_double_floored(const gemm_task *task) {
    multiply_panel(int8_kind(true, RESCALE_DOUBLE_FLOORED), task);
}

static void multiply_double(const gemm_task *task) {
    multiply_panel(int8_kind(true, RESCALE_DOUBLE), task);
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

static uint8_t *pack_byte_pairs(const gemm_run *run, uint8_t *to) {
    return pack_as(1, 2, run, to);
}

static uint8_t *pack_word_pairs(const gemm_run *run, uint8_t *to) {
    return pack_as(2, 2, run, to);
}

#ifdef DOT_BYTES
static uint8_t *pack_bytes(const gemm_run *run, uint8_t *to) {
    return pack_as(1, BYTES_KR, run, to);
}
#endif

static void split(uint8_t *packed, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += VECTOR_BYTES) {
        vi16 words = (vi16)vec_load_i32(packed + i);
        vec_store_i32(packed + i, (vi32)(words & UINT8_MAX));
        vec_store_i32(packed + bytes + i, (vi32)(words >> 8));
    }
}

#ifdef VECTOR_NEON
enum { WORD_PRODUCTS = 2 * LANES };
#else
enum { WORD_PRODUCTS = 4 * LANES };
#endif

const gemm_kernel FOR_ISA(gemm_bytes) = {
    .input = TOSART_INT8,
    .weights = TOSART_INT8,
    .sums = TOSART_INT32,
    .staged = BYTES_STAGED,
    TILE_SHAPE,
    .kr = BYTES_KR,
    .column_bytes = BYTES_KR,
    .stage = stage_bytes,
    .multiply = multiply_bytes,
    .rescales = true,
#ifdef DOT_BYTES
    .name = "i8",
    .pack = pack_bytes,
    .products = 2 * BYTES_KR * LANES,
#else
    .name = "i8_widened",
    .pack = pack_byte_pairs,
    .products = WORD_PRODUCTS,
#endif
};

const gemm_kernel FOR_ISA(gemm_words_by_bytes) = {
    .name = "i16_i8",
    .input = TOSART_INT16,
    .weights = TOSART_INT8,
    .sums = TOSART_INT48,
    .staged = TOSART_INT16,
    TILE_SHAPE,
    .kr = 2,
    .column_bytes = 2,
    .stage = stage_words,
    .pack = pack_byte_pairs,
#ifdef DOT_BYTES
    .multiply = multiply_widening,
#else
    .multiply = multiply_unscaled,
#endif
    .products = WORD_PRODUCTS,
};

const gemm_kernel FOR_ISA(gemm_words) = {
    .name = "i16",
    .input = TOSART_INT16,
    .weights = TOSART_INT16,
    .sums = TOSART_INT48,
    .staged = TOSART_INT16,
    TILE_SHAPE,
    .kr = 2,
    .column_bytes = 4,
    .stage = stage_words,
    .pack = pack_word_pairs,
    .split = split,
    .multiply = multiply_words,
    .products = WORD_PRODUCTS,
};
