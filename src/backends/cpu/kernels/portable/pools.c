#include <math.h>

#include "backends/cpu/kernels/portable/windows.h"
#include "backends/cpu/kernels/rescale.h"
#include "base/numbers.h"

typedef enum pool_kind {
    MAX_I8,
    MAX_I16,
    MAX_F32,
    MAX_NUMBER_F32,
    SUM_I8,
    SUM_F32,
    AVERAGE_I8,
    AVERAGE_I16,
    AVERAGE_F32,
    AVERAGE_SUMS_I8,
} pool_kind;

enum { VECTORS = 4 };

ALWAYS_INLINE int64_t input_bytes(pool_kind kind) {
    if (kind == MAX_I8 || kind == SUM_I8 || kind == AVERAGE_I8)
        return 1;
    return kind == MAX_I16 || kind == AVERAGE_I16 ? 2 : 4;
}

ALWAYS_INLINE int64_t output_bytes(pool_kind kind) {
    return kind == SUM_I8 ? 4 : kind == AVERAGE_SUMS_I8 ? 1 : input_bytes(kind);
}

/* The channels that one vector covers: sums widen to 32 bits. */
ALWAYS_INLINE int64_t vector_span(pool_kind kind) {
    return kind >= SUM_I8 ? LANES : VECTOR_BYTES / input_bytes(kind);
}

ALWAYS_INLINE vi32 starting_value(pool_kind kind) {
    switch (kind) {
    case MAX_I8:
        return (vi32)vec_splat_i8(INT8_MIN);
    case MAX_I16:
        return (vi32)vec_splat_i16(INT16_MIN);
    case MAX_F32:
        return (vi32)vec_splat_f32(-INFINITY);
    case MAX_NUMBER_F32:
        return (vi32)vec_splat_f32(NAN);
    case SUM_I8:
    case SUM_F32:
    case AVERAGE_I8:
    case AVERAGE_I16:
    case AVERAGE_F32:
    case AVERAGE_SUMS_I8:
        break;
    }
    return (vi32){0};
}

ALWAYS_INLINE vi32 include(pool_kind kind, vi32 so_far, const uint8_t *input) {
    vf32 best = (vf32)so_far;
    switch (kind) {
    case MAX_I8:
        return (vi32)vec_max_i8((vi8)so_far, vec_load_bytes(input));
    case MAX_I16:
        return (vi32)vec_max_i16((vi16)so_far, (vi16)vec_load_i32(input));
    case MAX_F32:
        /* All ones is a NaN too, so a NaN once seen stays. */
        return (vi32)vec_max_f32(vec_load_f32(input), best) | (vec_load_f32(input) != vec_load_f32(input));
    case MAX_NUMBER_F32:
        return vec_select_i32((vec_load_f32(input) > best) | (best != best), vec_load_i32(input), so_far);
    case AVERAGE_SUMS_I8:
        return vec_add_i32(so_far, vec_load_i32(input));
    case SUM_I8:
    case AVERAGE_I8:
        return vec_add_i32(so_far, vec_load_i8(input));
    case AVERAGE_I16:
        return vec_add_i32(so_far, vec_load_i16(input));
    case SUM_F32:
    case AVERAGE_F32:
        break;
    }
    return (vi32)(best + vec_load_f32(input));
}

/* Division by the number of taps that are not padding. */
typedef struct divisor {
    int64_t count;
    rescale_lanes scale;
} divisor;

/* The specification's reciprocal_scale. */
ALWAYS_INLINE divisor divide_by(int64_t count) {
    int bits = count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
    bits = bits < 32 ? bits : 32;
    int64_t multiplier = (((INT64_C(1) << 30) + 1) << bits) / max64(count, 1);
    return (divisor){count,
                     rescale_prepare_any(vec_splat_i32((int32_t)multiplier), vec_splat_i32(30 + bits), (vi32){0})};
}

ALWAYS_INLINE vi8 finish(pool_kind kind, const pool_window *window, const divisor *by, vi32 value) {
    if (kind < AVERAGE_I8)
        return (vi8)value;
    if (kind == AVERAGE_F32)
        return (vi8)((vf32)value / (float)by->count);
    value = vec_sub_i32(value, vec_splat_i32((int32_t)(by->count * window->input_zero_point)));
    value = vec_add_i32(rescale_apply(RESCALE_ANY, &by->scale, value), vec_splat_i32(window->output_zero_point));
    return output_bytes(kind) == 1 ? vec_narrow_i8(value, value, value, value) : (vi8)vec_narrow_i16(value, value);
}

ALWAYS_INLINE void pool_vectors(pool_kind kind, int vectors, const pool_window *window, const divisor *by,
                                window_rows taps, int64_t columns, uint8_t *output, int64_t channels) {
    const int64_t span = vector_span(kind);
    const int64_t pixel_stride = window->columns.pixel_stride;
    vi32 values[VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        values[v] = starting_value(kind);
    for (int64_t r = 0; r < taps.count; r++, taps.first += taps.stride) {
        for (int64_t k = 0; k < columns; k++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                values[v] = include(kind, values[v], taps.first + k * pixel_stride + v * span * input_bytes(kind));
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        vi8 result = finish(kind, window, by, values[v]);
        if (vectors > 1 || channels >= span)
            vec_store_part(output + v * span * output_bytes(kind), result, (int)(span * output_bytes(kind)));
        else
            vec_store_part(output, result, (int)(channels * output_bytes(kind)));
    }
}

ALWAYS_INLINE void pool(pool_kind kind, const pool_window *shared, const window_rows *rows, const window_run *whole) {
    const pool_window window = *shared;
    const window_run run = *whole;
    const int64_t span = vector_span(kind), span_bytes = span * input_bytes(kind), channels = run.channels;
    divisor by = {.count = -1};
    for (int64_t x = 0; x < run.pixels; x++) {
        int64_t start = (run.x + x) * window.columns.stride - window.columns.pad, first = max64(start, 0);
        int64_t columns = min64(start + window.columns.kernel, window.columns.width) - first, done = 0;
        window_rows taps = {rows->first + first * window.columns.pixel_stride, rows->count, rows->stride};
        int64_t count = window.summed ? window.summed : columns * taps.count;
        if (kind >= AVERAGE_I8 && by.count != count)
            by = divide_by(count);
        uint8_t *output = run.output + x * run.output_stride;
        for (; done + VECTORS * span <= channels; done += VECTORS * span, taps.first += VECTORS * span_bytes)
            pool_vectors(kind, VECTORS, &window, &by, taps, columns, output + done * output_bytes(kind),
                         channels - done);
        for (; done + 2 * span <= channels; done += 2 * span, taps.first += 2 * span_bytes)
            pool_vectors(kind, 2, &window, &by, taps, columns, output + done * output_bytes(kind), channels - done);
        for (; done < channels; done += span, taps.first += span_bytes)
            pool_vectors(kind, 1, &window, &by, taps, columns, output + done * output_bytes(kind), channels - done);
    }
}

#define POOL(name, kind)                                                                          \
    static void name(const pool_window *window, const window_rows *rows, const window_run *run) { \
        pool(kind, window, rows, run);                                                            \
    }

POOL(max_i8, MAX_I8)
POOL(max_i16, MAX_I16)
POOL(max_f32, MAX_F32)
POOL(max_number_f32, MAX_NUMBER_F32)
POOL(sum_i8, SUM_I8)
POOL(sum_f32, SUM_F32)
POOL(average_sums_i8, AVERAGE_SUMS_I8)
POOL(average_i8, AVERAGE_I8)
POOL(average_i16, AVERAGE_I16)
POOL(average_f32, AVERAGE_F32)

pool_kernel *FOR_ISA(choose_pool)(tosart_type type, bool average, bool ignore_nan) {
    if (type == TOSART_INT8)
        return average ? average_i8 : max_i8;
    if (type == TOSART_INT16)
        return average ? average_i16 : max_i16;
    if (average)
        return average_f32;
    return ignore_nan ? max_number_f32 : max_f32;
}

split_average FOR_ISA(choose_split_average)(tosart_type type) {
    return type == TOSART_INT8 ? (split_average){sum_i8, average_sums_i8} : (split_average){sum_f32, average_f32};
}
