/* The kernel of short_sums.h. */
#include "backends/cpu/kernels/x86/short_sums.h"

#include "backends/cpu/kernels/dot/gemm_bytes.h"
#include "backends/cpu/kernels/gemm_pack.h"
#include "backends/cpu/kernels/gemm_stage.h"

/* As with dot_words, gcc would move the sums round an intrinsic. */
ALWAYS_INLINE vi32 add_short_products(vi32 sums, vi32 weights, vi32 inputs) {
    vi32 products, result;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %4, %0"
            : "=v"(result), "=&v"(products)
            : "v"(weights), "v"(inputs), "v"(sums));
    return result;
}

ALWAYS_INLINE vi32 add_both_lanes(vi32 sums, vi32 ones) {
    __asm__("vpmaddwd %1, %0, %0" : "+v"(sums) : "v"(ones));
    return sums;
}

typedef vi32 row_sums[PANEL_VECTORS];

ALWAYS_INLINE void add_short(int rows, int vectors, const short_slice *input, const uint8_t *weights,
                             const row_sums *from, row_sums *to) {
    row_sums sums[TILE_ROWS];
    UNROLL
    for (int q = 0; q < QUADS; q++) {
        vi32 columns[PANEL_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            columns[v] = vec_load_i32(weights + (q * vectors + v) * VECTOR_BYTES);
        UNROLL
        for (int r = 0; r < rows; r++) {
            vi32 row = vec_splat_i32(input->quads[q][r]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = add_short_products(q ? sums[r][v] : vec_splat_i32(input->starts[r]), columns[v], row);
        }
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            to[r][v] = vec_add_i32(add_both_lanes(sums[r][v], (vi32)vec_splat_i16(1)), from[r][v]);
    }
}

ALWAYS_INLINE void add_long(int rows, int vectors, const long_slice *input, const uint8_t *weights, row_sums *sums) {
    UNROLL
    for (int half = 0; half < 2 * QUADS; half++) {
        vu16 columns[PANEL_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++) {
            vu16 bytes = (vu16)vec_load_i32(weights + (half / 2 * vectors + v) * VECTOR_BYTES);
            columns[v] = half % 2 ? bytes >> 8 : bytes & UINT8_MAX;
        }
        UNROLL
        for (int r = 0; r < rows; r++) {
            vi16 row = (vi16)vec_splat_i32(input->words[half][r]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = dot_words(sums[r][v], row, (vi16)columns[v]);
        }
    }
}

typedef struct panel_walk {
    const uint8_t *weights;
    int64_t slices;
    uintptr_t ahead, ahead_stride; /* the next panel is fetched a little at each slice */
    row_sums bias[TILE_ROWS];
} panel_walk;

enum { PREFETCHES = VECTOR_BYTES / 32 };

ALWAYS_INLINE uintptr_t look_ahead(uintptr_t ahead, uintptr_t stride) {
    UNROLL
    for (int i = 0; i < PREFETCHES; i++, ahead += stride)
        __builtin_prefetch((const void *)ahead); // NOLINT(performance-no-int-to-ptr)
    return ahead;
}

ALWAYS_INLINE void sum_long_slices(int rows, int vectors, panel_walk *walk, const surveyed_tile *tile, row_sums *to) {
    row_sums sums[TILE_ROWS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = vec_add_i32(walk->bias[0][v], vec_splat_i32(tile->long_starts[r]));
    }
    const long_slice *first = (const long_slice *)(tile + 1) + walk->slices - 1;
    for (const long_slice *input = first, *end = first - (walk->slices - tile->short_count); input > end; input--) {
        walk->ahead = look_ahead(walk->ahead, walk->ahead_stride);
        add_long(rows, vectors, input, walk->weights + input->index * QUADS * vectors * VECTOR_BYTES, sums);
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            to[r][v] = sums[r][v];
    }
}

ALWAYS_INLINE void sum_tile(int rows, int vectors, panel_walk *walk, const surveyed_tile *tile, row_sums *sums) {
    const row_sums *from = walk->bias;
    if (tile->short_count < walk->slices) {
        sum_long_slices(rows, vectors, walk, tile, sums);
        from = sums;
    }
    const uint8_t *weights = walk->weights;
    uintptr_t ahead = walk->ahead, stride = walk->ahead_stride;
    const short_slice *input = (const short_slice *)(tile + 1);
    for (const short_slice *end = input + tile->short_count; input < end; input++, from = sums) {
        ahead = look_ahead(ahead, stride);
        add_short(rows, vectors, input, weights + input->index * QUADS * vectors * VECTOR_BYTES, from, sums);
    }
    walk->ahead = ahead;
}

ALWAYS_INLINE void sum_rows(int vectors, panel_walk *walk, const uint8_t *tiles, int64_t rows, row_sums *sums) {
    for (; rows > 4; rows -= TILE_ROWS, tiles += surveyed_tile_bytes(walk->slices), sums += TILE_ROWS)
        sum_tile(TILE_ROWS, vectors, walk, (const surveyed_tile *)tiles, sums);
    if (rows > 2)
        sum_tile(4, vectors, walk, (const surveyed_tile *)tiles, sums);
    else if (rows > 0)
        sum_tile(2, vectors, walk, (const surveyed_tile *)tiles, sums);
}

static void sum_strip(int vectors, panel_walk *walk, const uint8_t *tiles, int64_t rows, row_sums *sums) {
    if (vectors == 1)
        sum_rows(1, walk, tiles, rows, sums);
    else if (vectors == PANEL_VECTORS)
        sum_rows(PANEL_VECTORS, walk, tiles, rows, sums);
    else if (PANEL_VECTORS == 4 && vectors == 2)
        sum_rows(2, walk, tiles, rows, sums);
    else if (PANEL_VECTORS == 4)
        sum_rows(PANEL_VECTORS - 1, walk, tiles, rows, sums);
}

/* The plain kernel finishes the sums, as the bias of a product with no slices. */
static void multiply(const gemm_task *task) {
    enum { STRIP_TILES = 8, STRIP_ROWS = STRIP_TILES * TILE_ROWS };
    const int vectors = (int)ceil_div(task->columns, LANES);
    const int64_t slice_bytes = (int64_t)QUADS * vectors * VECTOR_BYTES;
    panel_walk walk;
    walk.weights = task->weights;
    walk.slices = task->slices;
    walk.ahead = (uintptr_t)task->weights;
    walk.ahead_stride = 0;
    if (task->prefetches) {
        walk.ahead += (uintptr_t)(task->slices * slice_bytes);
        walk.ahead_stride = (uintptr_t)(slice_bytes / PREFETCHES / ceil_div(task->rows, TILE_ROWS) + 1);
    }
    for (int v = 0; v < vectors; v++)
        for (int r = 0; r < TILE_ROWS; r++)
            walk.bias[r][v] = vec_load_i32(task->bias + v * VECTOR_BYTES);
    row_sums sums[STRIP_ROWS];
    gemm_task finish = *task;
    finish.slices = 0;
    finish.prefetches = false;
    finish.bias = (const uint8_t *)sums;
    finish.bias_stride = sizeof *sums;
    const uint8_t *tiles = task->input;
    for (int64_t first = 0; first < task->rows; first += STRIP_ROWS) {
        finish.rows = min64(STRIP_ROWS, task->rows - first);
        finish.result = task->result + first * task->result_stride;
        sum_strip(vectors, &walk, tiles + first / TILE_ROWS * surveyed_tile_bytes(task->slices), finish.rows, sums);
        FOR_ISA(gemm_bytes).multiply(&finish);
    }
}

ALWAYS_INLINE vi32 stage_vector(int from_size, int to_size, const uint8_t *from, int32_t zero_point) {
    (void)from_size, (void)to_size, (void)zero_point;
    return vec_load_i32(from);
}

ALWAYS_INLINE void stage_element(int from_size, int to_size, const uint8_t *from, int32_t zero_point, uint8_t *to) {
    (void)from_size, (void)to_size, (void)zero_point;
    *to = *from;
}

static void stage(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    stage_pixels(1, 1, staging, from, pixel_stride, pixels, to);
}

static uint8_t *pack(const gemm_run *run, uint8_t *to) {
    uint8_t *end = to + round_up(run->length, SLICE) * round_up(run->columns, LANES);
    to = pack_as(1, 4, run, to);
    memset(to, 0, (size_t)(end - to));
    return end;
}

const gemm_kernel FOR_ISA(gemm_short_sums) = {
    .name = "i8_short",
    .input = TOSART_INT8,
    .weights = TOSART_INT8,
    .sums = TOSART_INT32,
    .staged = TOSART_INT8,
    TILE_SHAPE,
    .kr = SLICE,
    .column_bytes = SLICE,
    .stage = stage,
    .pack = pack,
    .survey = &FOR_ISA(short_sums_survey),
    .multiply = multiply,
    .rescales = true,
    .products = 6 * LANES,
};
