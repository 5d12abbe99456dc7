/* Matrix products in fp32. */
#define TILE_VECTOR vf32

#include "backends/cpu/kernels/gemm_stage.h"
#include "backends/cpu/kernels/gemm_tiles.h"

ALWAYS_INLINE void tile_begin(tile_kind kind, tile *t, const gemm_task *task) {
    (void)kind, (void)t, (void)task;
}

ALWAYS_INLINE vf32 add_product(vf32 sum, vf32 a, vf32 b) {
#if VECTOR_BYTES == 32
    /* Left to choose among the instruction's three forms, gcc moves the sums about and spills them. */
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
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
            t->sums[r][v] = add_product(t->sums[r][v], vec_splat_f32(value), columns[v]);
    }
    return weights + t->vectors * VECTOR_BYTES;
}

ALWAYS_INLINE vf32 leak(vf32 x, vf32 slope) {
#if VECTOR_BYTES == 64
    return _mm512_mask_mul_ps(x, _mm512_cmp_ps_mask(x, (vf32){0}, _CMP_NGE_UQ), x, slope);
#else
    return vec_select_f32(x >= 0, x, x * slope);
#endif
}

ALWAYS_INLINE void apply_stage(tail_kind kind, tile *t, const tail_stage *stage, int64_t column) {
    vf32 low = vec_splat_f32(stage->low), high = vec_splat_f32(stage->high);
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        int64_t offset = (t->first + tile_row(t, r)) * stage->row_stride + column * (int64_t)sizeof(float);
        UNROLL
        for (int v = 0; v < t->vectors; v++) {
            vf32 x = t->sums[r][v],
                 operand = kind < TAIL_ADD ? x : vec_load_f32(stage->operand + offset + v * VECTOR_BYTES);
            t->sums[r][v] = kind == TAIL_CLAMP      ? vec_clamp_f32(x, low, high)
                            : kind == TAIL_GATE     ? x * (vec_clamp_f32(x + stage->offset, low, high) * stage->factor)
                            : kind == TAIL_ADD      ? x + operand
                            : kind == TAIL_MULTIPLY ? x * operand
                                                    : leak(x, operand);
        }
    }
}

ALWAYS_INLINE void tile_end(tile_kind kind, tile *t, const gemm_task *task) {
    (void)kind;
    for (int i = 0; task->tail && i < task->tail->count; i++) {
        const tail_stage *stage = &task->tail->stages[i];
        if (stage->kind == TAIL_CLAMP)
            apply_stage(TAIL_CLAMP, t, stage, task->column);
        else if (stage->kind == TAIL_ADD)
            apply_stage(TAIL_ADD, t, stage, task->column);
        else if (stage->kind == TAIL_LEAK)
            apply_stage(TAIL_LEAK, t, stage, task->column);
        else if (stage->kind == TAIL_GATE)
            apply_stage(TAIL_GATE, t, stage, task->column);
        else
            apply_stage(TAIL_MULTIPLY, t, stage, task->column);
    }
    store_sums(t, task);
}

static void multiply(const gemm_task *task) {
    multiply_panel((tile_kind){.product = TILE_FLOATS}, task);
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
