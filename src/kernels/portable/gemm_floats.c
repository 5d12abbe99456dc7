/* Matrix products in fp32. */
#define TILE_VECTOR vf32

#include "kernels/gemm_stage.h"
#include "kernels/gemm_tiles.h"

ALWAYS_INLINE void tile_begin(tile_kind kind, tile *t, const gemm_task *task) {
    (void)kind, (void)t, (void)task;
}

ALWAYS_INLINE const uint8_t *tile_step(tile_kind kind, tile *t, int64_t offset, const uint8_t *weights) {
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
            t->sums[r][v] = vec_fma(vec_splat_f32(value), columns[v], t->sums[r][v]);
    }
    return weights + t->vectors * VECTOR_BYTES;
}

ALWAYS_INLINE void tile_end(tile_kind kind, tile *t, const gemm_task *task) {
    (void)kind;
    if (task->low != -__builtin_inff() || task->high != __builtin_inff()) {
        vf32 low = vec_splat_f32(task->low), high = vec_splat_f32(task->high);
        UNROLL
        for (int r = 0; r < t->rows; r++) {
            UNROLL
            for (int v = 0; v < t->vectors; v++)
                t->sums[r][v] = vec_clamp_f32(t->sums[r][v], low, high);
        }
    }
    store_sums(t, task);
}

static void multiply(const gemm_task *task) {
    multiply_panel(TILE_FLOATS, task);
}

ALWAYS_INLINE vi32 stage_vector(int from_size, int to_size, const uint8_t *from, int32_t zero_point) {
    (void)from_size, (void)to_size, (void)zero_point;
    return vec_load_i32(from);
}

ALWAYS_INLINE void stage_element(int from_size, int to_size, const uint8_t *from, int32_t zero_point, uint8_t *to) {
    (void)from_size, (void)zero_point;
    memcpy(to, from, (size_t)to_size);
}

static void stage(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels, uint8_t *to) {
    stage_pixels(sizeof(float), sizeof(float), staging, from, pixel_stride, pixels, to);
}

const gemm_floats FOR_ISA(gemm_floats) = {
    .kernel = {"f32", multiply, TOSART_FP32, TOSART_FP32, 1, LANES, PANEL_VECTORS, TILE_ROWS, GRANULE, false,
               2 * LANES},
    .stage = stage,
};
