/* Bilinear resizing, and the table of this level's window kernels. */
#include "backends/cpu/kernels/portable/windows.h"

#include "backends/cpu/kernels/vector.h"

typedef struct corners {
    const uint8_t *top_left, *top_right, *bottom_left, *bottom_right;
} corners;

ALWAYS_INLINE corners corners_of(const resize_row *row, const resize_tap *x) {
    const uint8_t *top = row->image + row->y.low, *bottom = row->image + row->y.high;
    return (corners){top + x->low, top + x->high, bottom + x->low, bottom + x->high};
}

ALWAYS_INLINE void store_lanes(uint8_t *output, vi32 value, int64_t lanes) {
    if (lanes >= LANES)
        vec_store_i32(output, value);
    else
        vec_store_part_i32(output, value, (int)lanes);
}

static void bilinear_f32(const resize_row *shared, const window_run *whole) {
    const resize_row row = *shared;
    const window_run run = *whole;
    float down = row.y.to_high, up = row.y.to_low;
    for (int64_t x = 0; x < run.pixels; x++) {
        const resize_tap *tap = &row.x[run.x + x];
        corners at = corners_of(&row, tap);
        float right = tap->to_high, left = tap->to_low;
        for (int64_t c = 0; c < run.channels; c += LANES) {
            vf32 sum = vec_load_f32(at.top_left + 4 * c) * (up * left);
            sum = vec_fma(vec_load_f32(at.top_right + 4 * c), vec_splat_f32(up * right), sum);
            sum = vec_fma(vec_load_f32(at.bottom_left + 4 * c), vec_splat_f32(down * left), sum);
            sum = vec_fma(vec_load_f32(at.bottom_right + 4 * c), vec_splat_f32(down * right), sum);
            store_lanes(run.output + x * run.output_stride + 4 * c, (vi32)sum, run.channels - c);
        }
    }
}

/* Units are at most 2^11, so one interpolation of int16, or two of int8, fit 32 bits. */
ALWAYS_INLINE vi32 interpolate(vi32 low, vi32 high, int32_t weight, int32_t unit) {
    return low * (unit - weight) + high * weight;
}

ALWAYS_INLINE void bilinear_integers(int size, const resize_row *shared, const window_run *whole) {
    const resize_row row = *shared;
    const window_run run = *whole;
    vi32 (*const load)(const void *) = size == 1 ? vec_load_i8 : vec_load_i16;
    for (int64_t x = 0; x < run.pixels; x++) {
        const resize_tap *tap = &row.x[run.x + x];
        corners at = corners_of(&row, tap);
        uint8_t *output = run.output + x * run.output_stride;
        for (int64_t c = 0; c < run.channels; c += LANES) {
            vi32 top =
                interpolate(load(at.top_left + size * c), load(at.top_right + size * c), tap->weight, row.x_unit);
            vi32 bottom =
                interpolate(load(at.bottom_left + size * c), load(at.bottom_right + size * c), tap->weight, row.x_unit);
            if (size == 1) {
                store_lanes(output + 4 * c, interpolate(top, bottom, row.y.weight, row.y_unit), run.channels - c);
                continue;
            }
            for (int lane = 0; lane < LANES && c + lane < run.channels; lane++)
                ((int64_t *)output)[c + lane] =
                    (int64_t)top[lane] * (row.y_unit - row.y.weight) + (int64_t)bottom[lane] * row.y.weight;
        }
    }
}

static void bilinear_i8(const resize_row *row, const window_run *run) {
    bilinear_integers(1, row, run);
}

static void bilinear_i16(const resize_row *row, const window_run *run) {
    bilinear_integers(2, row, run);
}

static resize_kernel *choose_bilinear(tosart_type type) {
    return type == TOSART_INT8 ? bilinear_i8 : type == TOSART_INT16 ? bilinear_i16 : bilinear_f32;
}

const window_kernels FOR_ISA(window_kernels) = {LANES, FOR_ISA(choose_depthwise), FOR_ISA(choose_pool),
                                                FOR_ISA(choose_split_average), choose_bilinear};
