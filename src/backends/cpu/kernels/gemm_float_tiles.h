/* What all matrix kernels with fp32 sums share: they supply only tile_slice. */
#pragma once

#define TILE_VECTOR vf32

#include "backends/cpu/kernels/gemm_floats.h"
#include "backends/cpu/kernels/gemm_tiles.h"

ALWAYS_INLINE void tile_begin(tile_kind kind, tile *t, const gemm_task *task) {
    (void)kind, (void)t, (void)task;
}

ALWAYS_INLINE void apply_action(tail_kind kind, tile *t, const tail_action *action, int64_t column) {
    vf32 low = vec_splat_f32(action->low), high = vec_splat_f32(action->high);
    UNROLL
    for (int r = 0; r < t->rows; r++) {
        int64_t offset = (t->first + tile_row(t, r)) * action->row_stride + column * (int64_t)sizeof(float);
        UNROLL
        for (int v = 0; v < t->vectors; v++)
            t->sums[r][v] = apply_to_vector(kind, action, low, high, t->sums[r][v], offset + v * VECTOR_BYTES);
    }
}

ALWAYS_INLINE void tile_end(tile_kind kind, tile *t, const gemm_task *task) {
    (void)kind;
    for (int i = 0; task->tail && i < task->tail->count; i++) {
        const tail_action *action = &task->tail->actions[i];
        if (action->kind == TAIL_CLAMP)
            apply_action(TAIL_CLAMP, t, action, task->column);
        else if (action->kind == TAIL_ADD)
            apply_action(TAIL_ADD, t, action, task->column);
        else if (action->kind == TAIL_LEAK)
            apply_action(TAIL_LEAK, t, action, task->column);
        else if (action->kind == TAIL_GATE)
            apply_action(TAIL_GATE, t, action, task->column);
        else if (action->kind == TAIL_MULTIPLY)
            apply_action(TAIL_MULTIPLY, t, action, task->column);
    }
    store_sums(t, task);
}
