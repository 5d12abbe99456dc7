/* The loops of a matrix product on AMX. Two groups of rows by two strips of columns keep their sums in four tiles.
 * Those are then stored, and the vector units finish them between the multiplications of the next pair of groups. */
#pragma once

#include "backends/cpu/kernels/gemm_floats.h"
#include "backends/cpu/kernels/rescale.h"
#include "backends/cpu/kernels/x86/amx_split.h"
#include "base/arena.h"
#include "base/numbers.h"

enum {
    STRIP_COLUMNS = AMX_ROW_BYTES / 4,
    STRIP_BYTES = AMX_ROWS * AMX_ROW_BYTES, /* of weights, in one slice and plane */
    PANEL_COLUMNS = 2 * STRIP_COLUMNS,
    PAIR_ROWS = 2 * AMX_ROWS,
    SUMS_STRIDE = 2 * AMX_ROW_BYTES,
};
_Static_assert((int)GEMM_GROUP_ROWS == (int)AMX_ROWS, "a group of rows is one tile");

/* The tiles' jobs. */
enum { UPPER_LEFT, UPPER_RIGHT, LOWER_LEFT, LOWER_RIGHT, UPPER_INPUT, LOWER_INPUT, LEFT_WEIGHTS, RIGHT_WEIGHTS };

/* The input's, then the weights'. */
typedef enum amx_types {
    SIGNED_SIGNED,
    SIGNED_UNSIGNED,
    UNSIGNED_SIGNED,
    UNSIGNED_UNSIGNED,
    BF16_BF16,
    SPLIT_FP32
} amx_types;

/* Constants, so that each kind has a body of its own. */
typedef struct amx_kind {
    amx_types types;
    bool rescales;
    rescale_form form;
    int strips;
} amx_kind;

#define ADD_PRODUCTS(types, sums, input, weights)      \
    switch (types) {                                   \
    case SIGNED_SIGNED:                                \
        AMX_MULTIPLY(tdpbssd, sums, input, weights);   \
        break;                                         \
    case SIGNED_UNSIGNED:                              \
        AMX_MULTIPLY(tdpbsud, sums, input, weights);   \
        break;                                         \
    case UNSIGNED_SIGNED:                              \
        AMX_MULTIPLY(tdpbusd, sums, input, weights);   \
        break;                                         \
    case UNSIGNED_UNSIGNED:                            \
        AMX_MULTIPLY(tdpbuud, sums, input, weights);   \
        break;                                         \
    case SPLIT_FP32:                                   \
    case BF16_BF16:                                    \
        AMX_MULTIPLY(tdpbf16ps, sums, input, weights); \
        break;                                         \
    }

/* With a stride of 0, every row starts from the bias. */
ALWAYS_INLINE void start_sums(amx_kind kind, bool has_lower, const uint8_t *bias) {
    AMX_LOAD(UPPER_LEFT, bias, 0);
    if (kind.strips == 2)
        AMX_LOAD(UPPER_RIGHT, bias + AMX_ROW_BYTES, 0);
    if (has_lower)
        AMX_LOAD(LOWER_LEFT, bias, 0);
    if (has_lower && kind.strips == 2)
        AMX_LOAD(LOWER_RIGHT, bias + AMX_ROW_BYTES, 0);
}

typedef struct tile_operands {
    const uint8_t *upper, *lower, *weights;
    int64_t spacing;
    bool has_lower;
} tile_operands;

/* Each load comes just before its first use, so that it waits the least for the tile's last reader. */
ALWAYS_INLINE void multiply_tiles(amx_kind kind, tile_operands o, bool loads_input, bool loads_weights) {
    if (loads_input)
        AMX_LOAD(UPPER_INPUT, o.upper, o.spacing);
    if (loads_weights)
        AMX_LOAD(LEFT_WEIGHTS, o.weights, kind.strips * AMX_ROW_BYTES);
    ADD_PRODUCTS(kind.types, UPPER_LEFT, UPPER_INPUT, LEFT_WEIGHTS)
    if (kind.strips == 2) {
        if (loads_weights)
            AMX_LOAD(RIGHT_WEIGHTS, o.weights + AMX_ROW_BYTES, kind.strips * AMX_ROW_BYTES);
        ADD_PRODUCTS(kind.types, UPPER_RIGHT, UPPER_INPUT, RIGHT_WEIGHTS)
    }
    if (!o.has_lower)
        return;
    if (loads_input)
        AMX_LOAD(LOWER_INPUT, o.lower, o.spacing);
    ADD_PRODUCTS(kind.types, LOWER_LEFT, LOWER_INPUT, LEFT_WEIGHTS)
    if (kind.strips == 2) {
        ADD_PRODUCTS(kind.types, LOWER_RIGHT, LOWER_INPUT, RIGHT_WEIGHTS)
    }
}

ALWAYS_INLINE void multiply_slice(amx_kind kind, tile_operands slice) {
    if (kind.types != SPLIT_FP32) {
        multiply_tiles(kind, slice, true, true);
        return;
    }
    /* Each product keeps one operand of the last. */
    static const struct {
        int input, weights;
    } order[SPLIT_PRODUCTS] = {{HIGH_PART, LOW_PART},      {HIGH_PART, HIGH_PART},   {HIGH_PART, MIDDLE_PART},
                               {MIDDLE_PART, MIDDLE_PART}, {MIDDLE_PART, HIGH_PART}, {LOW_PART, HIGH_PART}};
    UNROLL
    for (int i = 0; i < SPLIT_PRODUCTS; i++) {
        tile_operands parts = slice;
        parts.upper += order[i].input * AMX_ROW_BYTES;
        parts.lower += order[i].input * AMX_ROW_BYTES;
        parts.weights += order[i].weights * kind.strips * STRIP_BYTES;
        multiply_tiles(kind, parts, !i || order[i].input != order[i - 1].input,
                       !i || order[i].weights != order[i - 1].weights);
    }
}

ALWAYS_INLINE void store_sums(amx_kind kind, bool has_lower, uint8_t sums[PAIR_ROWS][SUMS_STRIDE]) {
    AMX_STORE(UPPER_LEFT, &sums[0][0], SUMS_STRIDE);
    if (kind.strips == 2)
        AMX_STORE(UPPER_RIGHT, &sums[0][AMX_ROW_BYTES], SUMS_STRIDE);
    if (has_lower)
        AMX_STORE(LOWER_LEFT, &sums[AMX_ROWS][0], SUMS_STRIDE);
    if (has_lower && kind.strips == 2)
        AMX_STORE(LOWER_RIGHT, &sums[AMX_ROWS][AMX_ROW_BYTES], SUMS_STRIDE);
}

/* The stored sums of a pair of groups. All here are copies, which the assembly does not force back to memory. */
typedef struct waiting_sums {
    int64_t row, end; /* those of the task that are still to finish */
    uint8_t (*sums)[SUMS_STRIDE];
    const uint8_t *places;
    gemm_task task;
    const gemm_task *shared; /* the original */
    rescale_parameters rescale;
    const rescale_lanes *scales; /* for each vector of columns */
} waiting_sums;

ALWAYS_INLINE vi32 load_sums(const waiting_sums *waiting, int64_t row, int column) {
    vi32 sums = vec_load_i32(&waiting->sums[waiting->places[row]][column * 4]);
    if (waiting->task.row_corrections)
        return vec_sub_i32(sums, vec_load_i32(waiting->task.row_corrections + row * AMX_ROW_BYTES));
    return sums;
}

ALWAYS_INLINE vf32 apply_tail(const gemm_task *task, int64_t row, int column, vf32 x) {
    for (int i = 0; task->tail && i < task->tail->count; i++) {
        const tail_action *action = &task->tail->actions[i];
        int64_t offset = row * action->row_stride + (task->column + column) * (int64_t)sizeof(float);
        x = apply_to_vector(action->kind, action, vec_splat_f32(action->low), vec_splat_f32(action->high), x, offset);
    }
    return x;
}

/* To int32 or fp32. */
ALWAYS_INLINE void finish_row(amx_kind kind, waiting_sums *waiting) {
    const gemm_task *task = &waiting->task;
    int64_t row = waiting->row++;
    for (int column = 0; column < task->columns; column += LANES) {
        vi32 sums = load_sums(waiting, row, column);
        if (kind.types == SPLIT_FP32)
            sums =
                (vi32)(unscale_sums(waiting->shared, row, column, (vf32)sums) + vec_load_f32(task->bias + column * 4));
        if (kind.types == BF16_BF16 || kind.types == SPLIT_FP32)
            sums = (vi32)apply_tail(task, row, column, (vf32)sums);
        uint8_t *result = task->result + row * task->result_stride + column * 4;
        if (column + LANES <= task->columns)
            vec_store_i32(result, sums);
        else
            vec_store_part_i32(result, sums, task->columns - column);
    }
}

/* Stores at most `count` bytes of the `quarters` of a vector that start at quarter `first`. */
ALWAYS_INLINE void store_quarters(uint8_t *to, vi8 bytes, int first, int quarters, int count) {
    if (count >= quarters * LANES) {
        memcpy(to, (const char *)&bytes + first * LANES, (size_t)quarters * LANES);
        return;
    }
    vi32 moved = (vi32)bytes;
    if (first & 2)
        moved = vec_lanes_from(moved, LANES / 2);
    if (first & 1)
        moved = vec_lanes_from(moved, LANES / 4);
    vec_store_part(to, (vi8)moved, count);
}

/* Four vectors of sums make one of bytes, so several rows go at a time. The last may be repeated to make up the four.
 */
ALWAYS_INLINE void rescale_rows(amx_kind kind, waiting_sums *waiting) {
    const gemm_task *task = &waiting->task;
    const int vectors = kind.strips, together = 4 / vectors;
    int64_t rows[4];
    UNROLL
    for (int r = 0; r < together; r++)
        rows[r] = r ? min64(waiting->row + r, waiting->end - 1) : waiting->row;
    waiting->row += together;
    UNROLL
    for (int column = 0; column < kind.strips * STRIP_COLUMNS; column += vectors * LANES) {
        if (column && column >= task->columns)
            continue;
        vi32 four[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            int vector = column / LANES + i % vectors;
            vi32 sums = load_sums(waiting, rows[i / vectors], vector * LANES);
            four[i] = rescale_apply(kind.form, &waiting->scales[vector], sums);
        }
        vi8 bytes = rescale_finish_i8(&waiting->rescale, four[0], four[1], four[2], four[3]);
        UNROLL
        for (int r = 0; r < together; r++)
            store_quarters(task->result + rows[r] * task->result_stride + column, bytes, r * vectors, vectors,
                           task->columns - column);
    }
}

/* Finishes the waiting rows that come before `until`, and perhaps a few more. */
ALWAYS_INLINE void finish_until(amx_kind kind, waiting_sums *waiting, int64_t until) {
    while (waiting->row < min64(until, waiting->end))
        if (kind.rescales)
            rescale_rows(kind, waiting);
        else
            finish_row(kind, waiting);
}

/* Into the second-level cache. Returns the end of what it asked for. */
ALWAYS_INLINE uintptr_t prefetch_lines(uintptr_t next, int64_t lines) {
    for (int64_t line = 0; line < lines; line++, next += CACHE_LINE)
        __builtin_prefetch((const void *)next, 0, 2); // NOLINT(performance-no-int-to-ptr)
    return next;
}

ALWAYS_INLINE void multiply_strips(amx_kind kind, const gemm_task *shared, int weight_planes) {
    const gemm_task task = *shared;
    static const _Alignas(CACHE_LINE) uint8_t no_bias[SUMS_STRIDE];
    const gemm_row_groups groups = *task.groups;
    _Alignas(CACHE_LINE) uint8_t sums[PAIR_ROWS][SUMS_STRIDE];
    rescale_lanes scales[PANEL_COLUMNS / LANES];
    waiting_sums waiting = {.sums = sums, .places = groups.places, .task = task, .shared = shared, .scales = scales};
    if (kind.rescales) {
        waiting.rescale = *task.rescale;
        UNROLL
        for (int column = 0; column < kind.strips * STRIP_COLUMNS; column += LANES)
            scales[column / LANES] = rescale_load(kind.form, &waiting.rescale, task.column + column);
    }
    const int64_t plane_bytes = kind.strips * STRIP_BYTES, slice_bytes = weight_planes * plane_bytes;
    const int64_t rows_per_slice = ceil_div(PAIR_ROWS, task.slices);
    const int64_t lines_per_slice =
        task.prefetches ? ceil_div(slice_bytes / CACHE_LINE, ceil_div(task.rows, PAIR_ROWS)) : 0;
    uintptr_t ahead = (uintptr_t)task.weights + (uintptr_t)(task.slices * slice_bytes);

    for (const int64_t *starts = groups.starts; starts[0] < task.rows; starts += 2) {
        const bool has_lower = starts[1] < task.rows;
        const uint8_t *upper = task.input + task.row_offsets[starts[0]];
        const uint8_t *lower = has_lower ? task.input + task.row_offsets[starts[1]] : upper;
        const uint8_t *weights = task.weights + task.weight_plane * plane_bytes;
        int64_t finished = waiting.row;
        start_sums(kind, has_lower, kind.types == SPLIT_FP32 ? no_bias : task.bias);
        for (int64_t slice = 0; slice < task.slices; slice++) {
            int64_t offset = task.slice_offsets[slice];
            multiply_slice(kind, (tile_operands){upper + offset, lower + offset, weights + slice * slice_bytes,
                                                 groups.spacing, has_lower});
            ahead = prefetch_lines(ahead, lines_per_slice);
            finished += rows_per_slice;
            finish_until(kind, &waiting, finished);
        }
        store_sums(kind, has_lower, sums);
        waiting.row = starts[0];
        waiting.end = min64(starts[2], task.rows);
    }
    finish_until(kind, &waiting, task.rows);
}

/* Each slice of the weights has `weight_planes` planes, of which the task names one. */
ALWAYS_INLINE void multiply_panel(amx_types types, bool rescales, rescale_form form, const gemm_task *task,
                                  int weight_planes) {
    if (task->columns > STRIP_COLUMNS)
        multiply_strips((amx_kind){types, rescales, form, .strips = 2}, task, weight_planes);
    else
        multiply_strips((amx_kind){types, rescales, form, .strips = 1}, task, weight_planes);
}
