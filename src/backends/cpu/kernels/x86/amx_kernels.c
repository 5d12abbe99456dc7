/* Matrix products on AMX: of int8, of int16 as two planes of bytes, of bf16, whose subnormals count as zeros, and of
 * fp32 as three parts in bf16. */
#include "backends/cpu/kernels/gemm_pack.h"
#include "backends/cpu/kernels/table.h"
#include "backends/cpu/kernels/x86/amx_multiply.h"

#ifndef KERNEL_MODELLED
#define AMX_REQUEST os_request_amx
#endif

/* Other libraries on the thread load configurations of their own, so none outlasts a job. */
static void enter(void) {
    enum { R = AMX_ROWS, B = AMX_ROW_BYTES };
    static const amx_configuration whole_tiles = {
        .palette = 1,
        .row_bytes = {B, B, B, B, B, B, B, B},
        .rows = {R, R, R, R, R, R, R, R},
    };
    AMX_CONFIGURE(&whole_tiles);
}

/* The system then has no tiles to save for the thread, and the core may sleep deeply. */
static void leave(void) {
    AMX_RELEASE();
}

static void multiply_single(const gemm_task *task) {
    multiply_panel(SIGNED_SIGNED, true, RESCALE_SINGLE, task, 1);
}

static void multiply_double_floored(const gemm_task *task) {
    multiply_panel(SIGNED_SIGNED, true, RESCALE_DOUBLE_FLOORED, task, 1);
}

static void multiply_double(const gemm_task *task) {
    multiply_panel(SIGNED_SIGNED, true, RESCALE_DOUBLE, task, 1);
}

/* A low plane is unsigned, and the highest signed. */
static void multiply_planes(const gemm_task *task, int input_planes, int weight_planes) {
    bool signed_input = task->input_plane == input_planes - 1, signed_weights = task->weight_plane == weight_planes - 1;
    if (signed_input && signed_weights)
        multiply_panel(SIGNED_SIGNED, false, RESCALE_SINGLE, task, weight_planes);
    else if (signed_input)
        multiply_panel(SIGNED_UNSIGNED, false, RESCALE_SINGLE, task, weight_planes);
    else if (signed_weights)
        multiply_panel(UNSIGNED_SIGNED, false, RESCALE_SINGLE, task, weight_planes);
    else
        multiply_panel(UNSIGNED_UNSIGNED, false, RESCALE_SINGLE, task, weight_planes);
}

static void multiply_bytes(const gemm_task *task) {
    static void (*const by_form[])(const gemm_task *) = {
        [RESCALE_SINGLE] = multiply_single,
        [RESCALE_DOUBLE_FLOORED] = multiply_double_floored,
        [RESCALE_DOUBLE] = multiply_double,
    };
    if (task->rescale)
        by_form[task->rescale->form](task);
    else
        multiply_planes(task, 1, 1);
}

static void multiply_words_by_bytes(const gemm_task *task) {
    multiply_planes(task, 2, 1);
}

static void multiply_words(const gemm_task *task) {
    multiply_planes(task, 2, 2);
}

static void multiply_bf16(const gemm_task *task) {
    multiply_panel(BF16_BF16, false, RESCALE_SINGLE, task, 1);
}

static void multiply_split(const gemm_task *task) {
    multiply_panel(SPLIT_FP32, false, RESCALE_SINGLE, task, SPLIT_PARTS);
}

/* Copies every second byte, in whole vectors. */
static void take_plane(const uint8_t *from, int64_t count, uint8_t *to) {
    typedef uint8_t half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));
    for (int64_t i = 0; i < count; i += VECTOR_BYTES / 2) {
        half_vector bytes = __builtin_convertvector((vu16)vec_load_i32(from + 2 * i), half_vector);
        memcpy(to + i, &bytes, sizeof bytes);
    }
}

static void stage_bytes(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                        uint8_t *to) {
    stage_pixels(1, 1, staging, from, pixel_stride, pixels, to);
}

static void stage_plane(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                        uint8_t *to) {
    if (staging->channel_stride != 2)
        stage_pixels(2, 1, staging, from, pixel_stride, pixels, to);
    else
        for (int64_t p = 0; p < pixels; p++)
            take_plane(from + p * pixel_stride, staging->channels, to + p * staging->channels);
}

static void stage_bf16(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                       uint8_t *to) {
    stage_floats(2, staging, from, pixel_stride, pixels, to);
}

static void stage_split(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                        uint8_t *to) {
    const int64_t channels = staging->channels, stride = staging->channel_stride;
    for (int64_t p = 0; p < pixels; p++, from += pixel_stride)
        for (int64_t c = 0; c < channels; c += SPLIT_SLICE, to += SPLIT_PARTS * AMX_ROW_BYTES)
            split_values(from + c * stride, stride, channels - c, to);
}

/* A row of a tile of weights has `kr` elements of each column, as a slice of a vector kernel's panel does. */
ALWAYS_INLINE uint8_t *pack_tiles(int size, int kr, const gemm_run *run, uint8_t *to) {
    int64_t row_bytes = round_up(run->columns, STRIP_COLUMNS) * kr * size;
    uint8_t *end = to + round_up(ceil_div(run->length, kr), AMX_ROWS) * row_bytes;
    uint8_t *unused = pack_spaced(size, kr, run, to, row_bytes);
    memset(unused, 0, (size_t)(end - unused));
    return end;
}

static uint8_t *pack_bytes(const gemm_run *run, uint8_t *to) {
    return pack_tiles(1, 4, run, to);
}

static uint8_t *pack_bf16(const gemm_run *run, uint8_t *to) {
    return pack_tiles(2, 2, run, to);
}

/* Each slice has its low bytes, and then its high ones. */
static uint8_t *pack_planes(const gemm_run *run, uint8_t *to) {
    _Alignas(CACHE_LINE) uint8_t words[2 * 2 * STRIP_BYTES + VECTOR_BYTES] = {0};
    gemm_run slice = *run;
    for (int64_t k = 0; k < run->length; k += AMX_ROW_BYTES) {
        slice.first = run->first + k * run->stride;
        slice.length = min64(AMX_ROW_BYTES, run->length - k);
        int64_t count = (pack_tiles(2, 4, &slice, words) - words) / 2;
        for (int plane = 0; plane < 2; plane++, to += count)
            take_plane(words + plane, count, to);
    }
    return to;
}

static uint8_t *pack_split(const gemm_run *run, uint8_t *to) {
    uint8_t parts[PANEL_COLUMNS][SPLIT_PARTS][AMX_ROW_BYTES];
    for (int64_t k = 0; k < run->length; k += SPLIT_SLICE) {
        for (int c = 0; c < run->columns; c++)
            split_values(run->first + c * run->column_stride + k * run->stride, run->stride, run->length - k,
                         (uint8_t *)parts[c]);
        for (int part = HIGH_PART; part <= LOW_PART; part++)
            to = pack_bf16(&(gemm_run){parts[0][part], sizeof *parts, 2, SPLIT_SLICE, run->columns}, to);
    }
    return to;
}

/* The peak is 1024. This was measured on Emerald Rapids, for such a loop over two tiles by two. */
enum { BYTE_PRODUCTS = 720 };

#define ON_AMX                                                                                               \
    .mr = PAIR_ROWS, .nr = PANEL_COLUMNS, .lanes = STRIP_COLUMNS, .granule = 1, .request_unit = AMX_REQUEST, \
    .enter = enter, .leave = leave

static const gemm_kernel kernels[] = {
    {
        .name = "i8_amx",
        .input = TOSART_INT8,
        .weights = TOSART_INT8,
        .sums = TOSART_INT32,
        .staged = TOSART_INT8,
        ON_AMX,
        .kr = AMX_ROW_BYTES,
        .column_bytes = AMX_ROW_BYTES,
        .stage = stage_bytes,
        .pack = pack_bytes,
        .multiply = multiply_bytes,
        .rescales = true,
        .products = BYTE_PRODUCTS,
    },
    {
        .name = "i16_i8_amx",
        .input = TOSART_INT16,
        .weights = TOSART_INT8,
        .sums = TOSART_INT48,
        .staged = TOSART_INT8,
        ON_AMX,
        .kr = AMX_ROW_BYTES,
        .column_bytes = AMX_ROW_BYTES,
        .stage = stage_plane,
        .pack = pack_bytes,
        .multiply = multiply_words_by_bytes,
        .products = BYTE_PRODUCTS,
    },
    {
        .name = "i16_amx",
        .input = TOSART_INT16,
        .weights = TOSART_INT16,
        .sums = TOSART_INT48,
        .staged = TOSART_INT8,
        ON_AMX,
        .kr = AMX_ROW_BYTES,
        .column_bytes = 2 * AMX_ROW_BYTES,
        .stage = stage_plane,
        .pack = pack_planes,
        .multiply = multiply_words,
        .products = BYTE_PRODUCTS,
    },
    {
        .name = "bf16_amx",
        .input = TOSART_BF16,
        .weights = TOSART_BF16,
        .sums = TOSART_FP32,
        .staged = TOSART_BF16,
        ON_AMX,
        .kr = AMX_ROW_BYTES / 2,
        .column_bytes = AMX_ROW_BYTES,
        .stage = stage_bf16,
        .pack = pack_bf16,
        .multiply = multiply_bf16,
        .products = BYTE_PRODUCTS / 2.0,
    },
    {
        .name = "f32_amx",
        .input = TOSART_FP32,
        .weights = TOSART_FP32,
        .sums = TOSART_FP32,
        .staged = TOSART_BF16,
        ON_AMX,
        .kr = SPLIT_SLICE,
        .column_bytes = SPLIT_PARTS * AMX_ROW_BYTES,
        .stage = stage_split,
        .pack = pack_split,
        .multiply = multiply_split,
        .products = BYTE_PRODUCTS / 2.0 / SPLIT_PRODUCTS,
    },
};

kernel_installer FOR_ISA(install_unit);

void FOR_ISA(install_unit)(kernel_table *table) {
    for (int i = 0; i < COUNT_OF(kernels); i++)
        kernel_table_put_gemm(table, &kernels[i]);
}
