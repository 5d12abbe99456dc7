/* Matrix products of bf16 into fp32 sums, with AVX-512 BF16. Subnormal operands and sums count as zeros. */
#include "backends/cpu/kernels/gemm_float_tiles.h"
#include "backends/cpu/kernels/gemm_pack.h"
#include "backends/cpu/kernels/table.h"

enum { BF16_BYTES = 2, KR = 2 };

#ifndef KERNEL_MODELLED
/* Adds to each lane the two products of its halves. It is assembly for the reason that dot.h gives. */
ALWAYS_INLINE vf32 vdpbf16ps(vf32 sums, vi32 a, vi32 b) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#endif

ALWAYS_INLINE const uint8_t *tile_slice(tile_kind kind, tile *t, int64_t offset, const uint8_t *weights) {
    (void)kind;
    vi32 columns[PANEL_VECTORS];
    UNROLL
    for (int v = 0; v < t->vectors; v++)
        columns[v] = vec_load_i32(weights + v * VECTOR_BYTES);
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        int32_t pair;
        memcpy(&pair, t->input[r] + offset, sizeof pair);
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[r][v] = vdpbf16ps(t->sums[r][v], vec_splat_i32(pair), columns[v]);
    }
    return weights + t->vectors * VECTOR_BYTES;
}

static void multiply(const gemm_task *task) {
    multiply_panel((tile_kind){.input_bytes = KR * BF16_BYTES, .column_bytes = KR * BF16_BYTES}, task);
}

static void stage(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    stage_floats(BF16_BYTES, staging, from, pixel_stride, pixels, to);
}

static uint8_t *pack(const gemm_run *run, uint8_t *to) {
    return pack_as(BF16_BYTES, KR, run, to);
}

static const gemm_kernel kernel = {
    .name = "bf16",
    .input = TOSART_BF16,
    .weights = TOSART_BF16,
    .sums = TOSART_FP32,
    .staged = TOSART_BF16,
    TILE_SHAPE,
    .kr = KR,
    .column_bytes = KR * BF16_BYTES,
    .stage = stage,
    .pack = pack,
    .multiply = multiply,
    .products = 2 * KR * LANES, /* Zen 4 issues it as often as an fp32 multiply-add */
};

kernel_installer FOR_ISA(install_gemm_bf16);

void FOR_ISA(install_gemm_bf16)(kernel_table *table) {
    kernel_table_put_gemm(table, &kernel);
}
