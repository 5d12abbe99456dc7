/* Products of fp32 by weights that stay in a narrower type. `multiply` decodes them in registers, for one row at a
 * time; for more rows, `widen` makes a panel for the fp32 kernel. Either way each weight is first scaled and rounded.
 */
#include "backends/cpu/kernels/gemm_pack.h"
#include "backends/cpu/kernels/gemm_tile_shape.h"
#include "backends/cpu/kernels/narrow_codes.h"
#include "backends/cpu/kernels/table.h"
#include "base/arena.h"

/* Constants, so that each has a body of its own. */
typedef struct coding {
    tosart_type type;
    tosart_type rounding; /* of a code times its scale; TOSART_TYPE_UNKNOWN without scales */
} coding;

/* Some vectors of a panel's columns, on the way along their dot products. */
typedef struct panel_walk {
    const uint8_t *codes, *scales;
    int64_t columns; /* of the whole panel, in whole vectors */
    int64_t block_slices;
} panel_walk;

ALWAYS_INLINE int64_t scale_size(tosart_type type) {
    return type == TOSART_FP32 ? 4 : type == TOSART_FP8UE8M0 ? 1 : 2;
}

ALWAYS_INLINE panel_walk start_walk(coding c, const gemm_task *task, int64_t column) {
    int64_t columns = round_up(task->columns, LANES);
    const uint8_t *scales = task->weights + task->slices * columns * COLUMN_BYTES(c.type);
    return (panel_walk){task->weights + column * COLUMN_BYTES(c.type), scales + column * scale_size(task->scaling.type),
                        columns, c.rounding ? task->scaling.block_slices : task->slices};
}

ALWAYS_INLINE void next_scales(coding c, const gemm_task *task, panel_walk *walk, int vectors, vf32 *scales) {
    const int64_t size = scale_size(task->scaling.type);
    UNROLL
    for (int v = 0; v < vectors; v++) {
        const uint8_t *from = walk->scales + v * LANES * size;
        if (!c.rounding)
            scales[v] = vec_splat_f32(1);
        else if (c.rounding != TOSART_FP32)
            scales[v] = (vf32)load_lanes(c.rounding == TOSART_FP16 ? FORMAT_FP16 : FORMAT_BF16, from);
        else
            scales[v] = size == 1 ? decode_scales(vec_load_u8(from)) : vec_load_f32(from);
        if (c.type == TOSART_MXINT8)
            scales[v] *= 1.0F / MXINT8_ONE;
    }
    walk->scales += walk->columns * size;
}

ALWAYS_INLINE void read_weights(coding c, vu32 word, float factor, vf32 scale, vf32 weights[MAX_CODES_IN_WORD]) {
    decode_word(c.type, word, weights);
    UNROLL
    for (int k = 0; k < codes_in_word(c.type); k++) {
        weights[k] = weights[k] * factor * scale;
        if (c.rounding == TOSART_FP16 || c.rounding == TOSART_BF16)
            weights[k] = (vf32)narrow_lanes(c.rounding == TOSART_FP16 ? FORMAT_FP16 : FORMAT_BF16, (vi32)weights[k]);
    }
}

/* Summing a word apart keeps one row's few sums from waiting on each other. */
ALWAYS_INLINE vf32 add_word(coding c, vf32 total, const uint8_t *input, vu32 word, vf32 scale) {
    /* Floats of 6 or 4 bits are exact without their factor, even under the least scale, so it can wait for the sum. */
    const bool defers = is_part_of_fp16(c.type) && small_float_of_type(c.type).bits < 8;
    vf32 weights[MAX_CODES_IN_WORD], sum = {0};
    read_weights(c, word, defers ? 1 : decoding_factor(c.type), scale, weights);
    UNROLL
    for (int k = 0; k < codes_in_word(c.type); k++) {
        float value;
        memcpy(&value, input + k * sizeof value, sizeof value);
        sum = k ? vec_fma(vec_splat_f32(value), weights[k], sum) : value * weights[k];
    }
    return defers ? vec_fma(sum, vec_splat_f32(decoding_factor(c.type)), total) : total + sum;
}

ALWAYS_INLINE void add_row(coding c, int vectors, const gemm_task *task, int64_t row, int64_t column, vf32 *results) {
    enum { PREFETCH_DISTANCE = 32 * CACHE_LINE };
    const int column_bytes = COLUMN_BYTES(c.type);
    const uint8_t *input = task->input + task->row_offsets[row];
    panel_walk walk = start_walk(c, task, column);
    vf32 sums[PANEL_VECTORS], scales[PANEL_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_load_f32(task->bias + row * task->bias_stride + column * 4 + v * VECTOR_BYTES);
    for (int64_t slice = 0; slice < task->slices;) {
        next_scales(c, task, &walk, vectors, scales);
        for (int64_t end = slice + walk.block_slices; slice < end; slice++, walk.codes += walk.columns * column_bytes) {
            const uint8_t *values = input + task->slice_offsets[slice];
            UNROLL
            for (int at = 0; at < vectors * LANES * column_bytes; at += CACHE_LINE)
                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                __builtin_prefetch((const void *)((uintptr_t)walk.codes + PREFETCH_DISTANCE + (uintptr_t)at));
            UNROLL
            for (int k = 0; k < codes_in_slice(c.type); k += codes_in_word(c.type)) {
                UNROLL
                for (int v = 0; v < vectors; v++) {
                    vu32 word = load_word(c.type, walk.codes + v * LANES * column_bytes, k);
                    sums[v] = add_word(c, sums[v], values + k * sizeof(float), word, scales[v]);
                }
            }
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        results[v] = sums[v];
}

/* With no slices, the fp32 kernel only applies the tail to its bias and stores that. */
extern const gemm_kernel FOR_ISA(gemm_floats);

static void finish_row(const gemm_task *task, int64_t row, const vf32 *sums) {
    gemm_task finishing = *task;
    gemm_tail tail;
    if (task->tail && row) {
        tail = *task->tail;
        for (int i = 0; i < tail.count; i++)
            if (tail.actions[i].row_stride)
                tail.actions[i].operand += row * tail.actions[i].row_stride;
        finishing.tail = &tail;
    }
    finishing.rows = 1;
    finishing.slices = 0;
    finishing.bias = (const uint8_t *)sums;
    finishing.result += row * task->result_stride;
    FOR_ISA(gemm_floats).multiply(&finishing);
}

ALWAYS_INLINE void multiply_coded(coding c, const gemm_task *task) {
    for (int64_t row = 0; row < task->rows; row++) {
        vf32 sums[PANEL_VECTORS];
        if (task->columns > (PANEL_VECTORS - 1) * LANES)
            add_row(c, PANEL_VECTORS, task, row, 0, sums);
        else
            for (int column = 0; column < task->columns; column += LANES)
                add_row(c, 1, task, row, column, &sums[column / LANES]);
        finish_row(task, row, sums);
    }
}

ALWAYS_INLINE void widen_columns(coding c, int vectors, const gemm_task *task, int64_t column) {
    panel_walk walk = start_walk(c, task, column);
    const int64_t stride = walk.columns * 4, slices = task->slices, column_bytes = COLUMN_BYTES(c.type);
    uint8_t *to = task->result + column * 4;
    for (int64_t first = 0; first < slices; first += walk.block_slices) {
        vf32 scales[PANEL_VECTORS], weights[MAX_CODES_IN_WORD];
        next_scales(c, task, &walk, vectors, scales);
        for (int64_t slice = 0; slice < walk.block_slices; slice++, walk.codes += walk.columns * column_bytes) {
            UNROLL
            for (int code = 0; code < codes_in_slice(c.type); code += codes_in_word(c.type)) {
                UNROLL
                for (int v = 0; v < vectors; v++) {
                    vu32 word = load_word(c.type, walk.codes + v * LANES * column_bytes, code);
                    read_weights(c, word, decoding_factor(c.type), scales[v], weights);
                    UNROLL
                    for (int k = 0; k < codes_in_word(c.type); k++)
                        vec_store_f32(to + k * stride + v * VECTOR_BYTES, weights[k]);
                }
                to += codes_in_word(c.type) * stride;
            }
        }
    }
}

ALWAYS_INLINE void run_coded(coding c, bool widens, const gemm_task *task) {
    if (!widens)
        multiply_coded(c, task);
    else if (task->columns > (PANEL_VECTORS - 1) * LANES)
        widen_columns(c, PANEL_VECTORS, task, 0);
    else
        for (int column = 0; column < task->columns; column += LANES)
            widen_columns(c, 1, task, column);
}

/* Makes bodies only for the scalings that gemm.h allows the type. */
ALWAYS_INLINE void run(tosart_type type, bool widens, const gemm_task *task) {
    const bool is_fp8 = type == TOSART_FP8E4M3 || type == TOSART_FP8E5M2;
    const bool may_round = is_fp8 || type == TOSART_INT8;
    tosart_type scales = task->scaling.type;
    if (codes_in_slice(type) == 2 || (is_fp8 && !scales))
        run_coded((coding){type, TOSART_TYPE_UNKNOWN}, widens, task);
    else if (may_round && scales == TOSART_FP16)
        run_coded((coding){type, TOSART_FP16}, widens, task);
    else if (may_round && scales == TOSART_BF16)
        run_coded((coding){type, TOSART_BF16}, widens, task);
    else
        run_coded((coding){type, TOSART_FP32}, widens, task);
}

static uint8_t *pack_pairs(const gemm_run *run, uint8_t *to) {
    return pack_as(2, 2, run, to);
}

__attribute__((noinline)) static uint8_t *pack_bytes(const gemm_run *run, uint8_t *to) {
    return pack_as(1, 4, run, to);
}

/* From slices of bytes, which lie `step` apart: two of them, or four for 6 bits. */
ALWAYS_INLINE void join_slices(tosart_type type, const vu32 *bytes, int64_t step, uint8_t *to) {
    if (!IS_FP6(type)) {
        vec_store_i32(to, (vi32)((bytes[0] & 0x0f0f0f0f) | (bytes[step] & 0x0f0f0f0f) << 4));
        return;
    }
    for (int part = 0; part < 3; part++) {
        vu32 top_bits = bytes[3 * step] << (6 - 2 * part) & 0xc0c0c0c0;
        vec_store_i32(to + part * VECTOR_BYTES, (vi32)((bytes[part * step] & 0x3f3f3f3f) | top_bits));
    }
}

ALWAYS_INLINE uint8_t *pack_bits(tosart_type type, const gemm_run *run, uint8_t *to) {
    const int64_t vectors = ceil_div(run->columns, LANES), joined = codes_in_slice(type) / 4;
    gemm_run piece = *run;
    for (int64_t k = 0; k < run->length; k += VECTOR_BYTES) {
        vu32 bytes[LANES * PANEL_VECTORS];
        piece.first = run->first + k * run->stride;
        piece.length = min64(VECTOR_BYTES, run->length - k);
        pack_bytes(&piece, (uint8_t *)bytes);
        for (const vu32 *first = bytes; first < bytes + piece.length / 4 * vectors; first += joined * vectors)
            for (int64_t v = 0; v < vectors; v++, to += LANES * COLUMN_BYTES(type))
                join_slices(type, first + v, vectors, to);
    }
    return to;
}

ALWAYS_INLINE uint8_t *pack_codes(tosart_type type, const gemm_run *run, uint8_t *to) {
    const int codes = codes_in_slice(type);
    uint8_t *end = codes == 2 ? pack_pairs(run, to) : codes == 4 ? pack_bytes(run, to) : pack_bits(type, run, to);
    for (; is_part_of_fp16(type) && to < end; to += VECTOR_BYTES)
        vec_store_i32(to, separate_halves(vec_load_i32(to)));
    return end;
}

static void stage(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    FOR_ISA(gemm_floats).stage(staging, from, pixel_stride, pixels, to);
}

#define EACH_TYPE(X) \
    X(bf16, BF16)    \
    X(f16, FP16)     \
    X(e4m3, FP8E4M3) X(e5m2, FP8E5M2) X(e2m3, FP6E2M3) X(e3m2, FP6E3M2) X(e2m1, FP4E2M1) X(mxi8, MXINT8) X(i8, INT8)

#define DEFINE_FUNCTIONS(label, type)                                \
    static void multiply_##label(const gemm_task *task) {            \
        run(TOSART_##type, false, task);                             \
    }                                                                \
    static void widen_##label(const gemm_task *task) {               \
        run(TOSART_##type, true, task);                              \
    }                                                                \
    static uint8_t *pack_##label(const gemm_run *run, uint8_t *to) { \
        return pack_codes(TOSART_##type, run, to);                   \
    }
EACH_TYPE(DEFINE_FUNCTIONS)

#define KERNEL(label, type)                       \
    {.name = "f32_" #label,                       \
     .input = TOSART_FP32,                        \
     .weights = TOSART_##type,                    \
     .sums = TOSART_FP32,                         \
     .staged = TOSART_FP32,                       \
     TILE_SHAPE,                                  \
     .kr = CODES_IN_SLICE(TOSART_##type),         \
     .column_bytes = COLUMN_BYTES(TOSART_##type), \
     .stage = stage,                              \
     .pack = pack_##label,                        \
     .multiply = multiply_##label,                \
     .widen = widen_##label,                      \
     .products = 2 * LANES},

kernel_installer FOR_ISA(install_gemm_narrow);

void FOR_ISA(install_gemm_narrow)(kernel_table *table) {
    static const gemm_kernel kernels[] = {EACH_TYPE(KERNEL)};
    for (int i = 0; i < COUNT_OF(kernels); i++)
        kernel_table_put_gemm(table, &kernels[i]);
}
