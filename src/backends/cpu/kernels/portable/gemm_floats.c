/* Matrix products in fp32. */
#include "backends/cpu/kernels/gemm_float_tiles.h"
#include "backends/cpu/kernels/gemm_pack.h"

ALWAYS_INLINE const uint8_t *tile_slice(tile_kind kind, tile *t, int64_t offset, const uint8_t *weights) {
    (void)kind;
    vf32 columns[PANEL_VECTORS];
    UNROLL
    for (int v = 0; v < t->vectors; v++)
        columns[v] = vec_load_f32(weights + v * VECTOR_BYTES);
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        float value;
        memcpy(&value, t->input[r] + offset, sizeof value);
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[r][v] = vec_accumulate(t->sums[r][v], vec_splat_f32(value), columns[v]);
    }
    return weights + t->vectors * VECTOR_BYTES;
}

static void multiply(const gemm_task *task) {
    multiply_panel(
        (tile_kind){.input_bytes = sizeof(float), .column_bytes = sizeof(float), .unrolls = VECTOR_BYTES == 32}, task);
}

static void stage(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    stage_floats(sizeof(float), staging, from, pixel_stride, pixels, to);
}

static uint8_t *pack(const gemm_run *run, uint8_t *to) {
    return pack_as(sizeof(float), 1, run, to);
}

const gemm_kernel FOR_ISA(gemm_floats) = {
    .name = "f32",
    .input = TOSART_FP32,
    .weights = TOSART_FP32,
    .sums = TOSART_FP32,
    .staged = TOSART_FP32,
    TILE_SHAPE,
    .kr = 1,
    .column_bytes = sizeof(float),
    .stage = stage,
    .pack = pack,
    .multiply = multiply,
    .products = 2 * LANES,
};
