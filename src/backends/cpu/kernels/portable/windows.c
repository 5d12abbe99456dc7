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

/* Units are at most 2^11, so one interpolation of int16 fits 32 bits. */
ALWAYS_INLINE vi32 interpolate_down(int size, const resize_row *row, int64_t offset) {
    vi32 (*const load)(const void *) = size == 1 ? vec_load_i8 : vec_load_i16;
    const uint8_t *column = row->image + offset;
    return load(column + row->y.low) * (row->y_unit - row->y.weight) + load(column + row->y.high) * row->y.weight;
}

/* Each half of the lanes, in 64 bits. */
ALWAYS_INLINE vi64 widened_half(vi32 value, int half) {
    typedef int32_t half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));
    half_vector lanes;
    vec_store_half(&lanes, (vi8)value, half);
    return __builtin_convertvector(lanes, vi64);
}

ALWAYS_INLINE void store_bytes(uint8_t *output, vi32 value, int64_t room) {
    if (room >= VECTOR_BYTES)
        vec_store_i32(output, value);
    else if (room > 0)
        vec_store_part(output, (vi8)value, (int)room);
}

/* One vector of channels along the run. Outputs between the same two input columns share their interpolation down. */
ALWAYS_INLINE void bilinear_channels(int size, int output_size, const resize_row *row, const window_run *run,
                                     int64_t channel) {
    const resize_tap *taps = row->x + run->x;
    const int64_t pixel_bytes = run->channels * output_size;
    /* Where pixels adjoin, a vector may spill into the next ones, whose first channels are stored later. */
    const bool spills = run->output_stride == pixel_bytes;
    const vi32 unit = vec_splat_i32(row->x_unit);
    for (int64_t x = 0; x < run->pixels;) {
        const int64_t low = taps[x].low, high = taps[x].high;
        const vi32 left = interpolate_down(size, row, low + channel * size);
        const vi32 rise = interpolate_down(size, row, high + channel * size) - left;
        do {
            uint8_t *output = run->output + x * run->output_stride + channel * output_size;
            const int64_t room = (spills ? run->pixels - x : 1) * pixel_bytes - channel * output_size;
            const vi32 weight = vec_splat_i32(taps[x].weight);
            if (output_size == sizeof(int32_t))
                store_bytes(output, vec_add_i32(vec_mul_i32(left, unit), vec_mul_i32(rise, weight)), room);
            UNROLL
            for (int half = 0; half < 2 && output_size == sizeof(int64_t); half++) {
                vi64 sum = vec_multiply_even((vi32)widened_half(left, half), unit) +
                           vec_multiply_even((vi32)widened_half(rise, half), weight);
                store_bytes(output + half * VECTOR_BYTES, (vi32)sum, room - half * VECTOR_BYTES);
            }
        } while (++x < run->pixels && taps[x].low == low && taps[x].high == high);
    }
}

ALWAYS_INLINE void bilinear_integers(int size, int output_size, const resize_row *shared, const window_run *whole) {
    const resize_row row = *shared;
    const window_run run = *whole;
    for (int64_t channel = (run.channels - 1) & -LANES; channel >= 0; channel -= LANES)
        bilinear_channels(size, output_size, &row, &run, channel);
}

static void bilinear_i8(const resize_row *row, const window_run *run) {
    bilinear_integers(sizeof(int8_t), sizeof(int32_t), row, run);
}

static void bilinear_i16(const resize_row *row, const window_run *run) {
    bilinear_integers(sizeof(int16_t), sizeof(int32_t), row, run);
}

static void bilinear_i16_wide(const resize_row *row, const window_run *run) {
    bilinear_integers(sizeof(int16_t), sizeof(int64_t), row, run);
}

static resize_kernel *choose_bilinear(tosart_type input, tosart_type output) {
    if (input == TOSART_INT16)
        return output == TOSART_INT48 ? bilinear_i16_wide : bilinear_i16;
    return input == TOSART_INT8 ? bilinear_i8 : bilinear_f32;
}

const window_kernels FOR_ISA(window_kernels) = {LANES, FOR_ISA(choose_depthwise), FOR_ISA(choose_pool),
                                                FOR_ISA(choose_split_average), choose_bilinear};
