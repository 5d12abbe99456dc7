/* Products of int8 by weights that stay in four bits. A slice is two of the int8 kernel's: the first in the low halves
 * of its bytes, the second in the high ones. `multiply` decodes them in registers, for one row at a time; for more
 * rows, `widen` makes a panel for the int8 kernel. */
#include "backends/cpu/kernels/dot/gemm_bytes.h"
#include "backends/cpu/kernels/gemm_tile_shape.h"
#include "base/arena.h"
#include "base/numbers.h"

enum { KR = 2 * BYTES_KR };
/* Of a vector of columns, in one slice. */
enum { GROUP_BYTES = LANES * BYTES_KR };

/* x86 cannot shift bytes, so the sign is extended by arithmetic. */
ALWAYS_INLINE vi8 low_nibbles(vi8 bytes) {
    return ((bytes & 15) ^ 8) - 8;
}

ALWAYS_INLINE vi8 high_nibbles(vi8 bytes) {
    return low_nibbles((vi8)((vu16)bytes >> 4));
}

/* A group has so many vectors of sums, which `total` makes into one. More than one keep a row's few sums from waiting
 * on each other. */
enum { PARTS = 2 };

#ifdef KERNEL_NEONI8MM
/* A part has two columns, with two lanes for each. */
ALWAYS_INLINE void add_group(vi32 parts[PARTS], const uint8_t *input, const uint8_t *weights) {
    int8x8_t first = vld1_s8((const int8_t *)input), second = vld1_s8((const int8_t *)input + BYTES_KR);
    UNROLL
    for (int p = 0; p < PARTS; p++) {
        vi8 bytes = vec_load_bytes(weights + p * VECTOR_BYTES);
        parts[p] = dot_bytes(parts[p], (vi8)vcombine_s8(first, first), low_nibbles(bytes));
        parts[p] = dot_bytes(parts[p], (vi8)vcombine_s8(second, second), high_nibbles(bytes));
    }
}
#elif defined(DOT_BYTES)
ALWAYS_INLINE void add_group(vi32 parts[PARTS], const uint8_t *input, const uint8_t *weights) {
    vi8 bytes = vec_load_bytes(weights);
    parts[0] = dot_slice(parts[0], (vi8)dot_load_slice(input), low_nibbles(bytes));
    parts[1] = dot_slice(parts[1], (vi8)dot_load_slice(input + BYTES_KR), high_nibbles(bytes));
}
#else
ALWAYS_INLINE void add_group(vi32 parts[PARTS], const uint8_t *input, const uint8_t *weights) {
    int32_t first, second;
    memcpy(&first, input, sizeof first);
    memcpy(&second, input + sizeof first, sizeof second);
    vi16 words = dot_load_words(weights);
    parts[0] = dot_words(parts[0], (vi16)vec_splat_i32(first), (vi16)((vu16)words << 12) >> 12);
    parts[1] = dot_words(parts[1], (vi16)vec_splat_i32(second), words >> 4);
}
#endif

ALWAYS_INLINE vi32 total(const vi32 parts[PARTS]) {
#ifdef KERNEL_NEONI8MM
    return vpaddq_s32(parts[0], parts[1]);
#else
    return vec_add_i32(parts[0], parts[1]);
#endif
}

ALWAYS_INLINE void fetch_ahead(const uint8_t *weights) {
    enum { DISTANCE = 32 * CACHE_LINE };
    __builtin_prefetch((const void *)((uintptr_t)weights + DISTANCE)); // NOLINT(performance-no-int-to-ptr)
}

ALWAYS_INLINE void add_row(int vectors, const gemm_task *task, int64_t row, int64_t column, vi32 *sums) {
    const uint8_t *input = task->input + task->row_offsets[row], *weights = task->weights + column * BYTES_KR;
    const int64_t slice_bytes = round_up(task->columns, LANES) * BYTES_KR;
    vi32 parts[PANEL_VECTORS][PARTS] = {0};
    for (int64_t slice = 0; slice < task->slices; slice++, weights += slice_bytes) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const uint8_t *group = weights + v * GROUP_BYTES;
            if (v * GROUP_BYTES % CACHE_LINE == 0)
                fetch_ahead(group);
            add_group(parts[v], input + task->slice_offsets[slice], group);
        }
    }
    const uint8_t *bias = task->bias + row * task->bias_stride + column * 4;
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_add_i32(vec_load_i32(bias + v * VECTOR_BYTES), total(parts[v]));
}

static void multiply(const gemm_task *task) {
    vi32 sums[PANEL_VECTORS];
    /* With no slices, the int8 kernel only rescales its bias and stores that. */
    gemm_task finishing = *task;
    finishing.rows = 1;
    finishing.slices = 0;
    finishing.bias = (const uint8_t *)sums;
    for (int64_t row = 0; row < task->rows; row++) {
        if (task->columns > (PANEL_VECTORS - 1) * LANES)
            add_row(PANEL_VECTORS, task, row, 0, sums);
        else
            for (int column = 0; column < task->columns; column += LANES)
                add_row(1, task, row, column, &sums[column / LANES]);
        finishing.result = task->result + row * task->result_stride;
        FOR_ISA(gemm_bytes).multiply(&finishing);
    }
}

/* Takes `step` bytes at a time: at most a vector. */
ALWAYS_INLINE void widen_slices(int64_t slice_bytes, size_t step, const gemm_task *task) {
    const uint8_t *from = task->weights, *end = from + task->slices * slice_bytes;
    for (uint8_t *to = task->result; from < end; from += slice_bytes, to += 2 * slice_bytes)
        for (int64_t i = 0; i < slice_bytes; i += (int64_t)step) {
            fetch_ahead(from + i);
            vi8 bytes = {0};
            memcpy(&bytes, from + i, step);
            vi8 low = low_nibbles(bytes), high = high_nibbles(bytes);
            memcpy(to + i, &low, step);
            memcpy(to + slice_bytes + i, &high, step);
        }
}

static void widen(const gemm_task *task) {
    if (task->columns > (PANEL_VECTORS - 1) * LANES)
        widen_slices(PANEL_VECTORS * GROUP_BYTES, VECTOR_BYTES, task);
    else
        widen_slices(ceil_div(task->columns, LANES) * GROUP_BYTES, VECTOR_BYTES / 2, task);
}

static uint8_t *pack(const gemm_run *run, uint8_t *to) {
    const int64_t slice_bytes = ceil_div(run->columns, LANES) * GROUP_BYTES;
    gemm_run piece = *run;
    for (int64_t k = 0; k < run->length; k += VECTOR_BYTES) {
        uint8_t bytes[VECTOR_BYTES * PANEL_VECTORS * LANES];
        piece.first = run->first + k * run->stride;
        piece.length = min64(VECTOR_BYTES, run->length - k);
        const uint8_t *end = FOR_ISA(gemm_bytes).pack(&piece, bytes);
        for (const uint8_t *low = bytes; low < end; low += 2 * slice_bytes, to += slice_bytes)
            for (int64_t i = 0; i < slice_bytes; i++)
                to[i] = (uint8_t)((low[i] & 15) | low[slice_bytes + i] << 4);
    }
    return to;
}

static void stage(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    FOR_ISA(gemm_bytes).stage(staging, from, pixel_stride, pixels, to);
}

const gemm_kernel FOR_ISA(gemm_nibbles) = {
    .name = "i8_i4",
    .input = TOSART_INT8,
    .weights = TOSART_INT4,
    .sums = TOSART_INT32,
    .staged = BYTES_STAGED,
    TILE_SHAPE,
    .kr = KR,
    .column_bytes = BYTES_KR,
    .stage = stage,
    .pack = pack,
    .multiply = multiply,
    .widen = widen,
    .rescales = true,
    .products = KR * LANES / 2.0,
};
