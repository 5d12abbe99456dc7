/* Each call of a block keeps PIXELS sums in registers, and loads each input vector once for all the taps that use it.
 */
#define TURN_VECTOR vf32

#include "backends/cpu/kernels/portable/windows.h"
#include "backends/cpu/kernels/turns.h"
#include "base/numbers.h"

enum { PIXELS = 8, MAX_KERNEL = 7, MAX_GATHERED_ROWS = 3 };
/* Up to this many pixels are quicker one by one than as a block. */
enum { MAX_LONE_PIXELS = 2 };

typedef struct block {
    const uint8_t *input; /* the first tap of the first pixel, even if that is padding */
    int64_t first, end;   /* the input pixels, counted from there, that are not padding */
    int64_t pixels;
} block;

/* `kernel` of 0 stands for any kernel, stride and dilation. */
ALWAYS_INLINE void add_row(int kernel, int stride, bool edge, const window_columns *columns, const block *b,
                           const uint8_t *input, const float *weights, vf32 *sums) {
    if (!kernel) {
        const int64_t spacing = columns->stride * columns->pixel_stride;
        for (int64_t k = 0; k < columns->kernel; k++) {
            vf32 weight = vec_load_f32(weights + k * LANES);
            int64_t pixel = k * columns->dilation, last = pixel + (PIXELS - 1) * columns->stride;
            const uint8_t *tap = input + pixel * columns->pixel_stride;
            if (!edge || (pixel >= b->first && last < b->end)) {
                UNROLL
                for (int i = 0; i < PIXELS; i++, tap += spacing) {
                    __asm__("" : "+r"(tap)); /* as below */
                    sums[i] = vec_fma(vec_load_f32(tap), weight, sums[i]);
                }
                continue;
            }
            UNROLL
            for (int i = 0; i < PIXELS; i++, pixel += columns->stride, tap += spacing)
                if (pixel >= b->first && pixel < b->end)
                    sums[i] = vec_fma(vec_load_f32(tap), weight, sums[i]);
        }
        return;
    }
    vf32 taps[MAX_KERNEL];
    UNROLL
    for (int k = 0; k < kernel; k++)
        taps[k] = vec_load_f32(weights + (int64_t)k * LANES);
    UNROLL
    for (int pixel = 0; pixel < (PIXELS - 1) * stride + kernel; pixel++, input += columns->pixel_stride) {
        /* Keeps the compiler from holding every pixel's address, which would spill. */
        __asm__("" : "+r"(input));
        if (edge && (pixel < b->first || pixel >= b->end))
            continue;
        vf32 value = vec_load_f32(input);
        UNROLL
        for (int k = 0; k < kernel; k++)
            if (pixel >= k && (pixel - k) % stride == 0 && (pixel - k) / stride < PIXELS)
                sums[(pixel - k) / stride] = vec_fma(value, taps[k], sums[(pixel - k) / stride]);
    }
}

/* Each turn reads the same inputs, and pixels a power of two apart would drive each other out of the cache. */
ALWAYS_INLINE void gather_inputs(int span, bool edge, const window_columns *columns, const block *b,
                                 const uint8_t *input, vf32 *to) {
    UNROLL
    for (int pixel = 0; pixel < span; pixel++, input += columns->pixel_stride)
        to[pixel] = edge && (pixel < b->first || pixel >= b->end) ? (vf32){0} : vec_load_f32(input);
}

static void store_part(const vf32 *values, uint8_t *output, int64_t stride, int64_t pixels, int lanes) {
    for (int64_t i = 0; i < pixels; i++)
        vec_store_part_f32(output + i * stride, values[i], lanes);
}

ALWAYS_INLINE void compute_block(int kernel, int stride, bool grouped, bool edge, const depthwise_floats *filter,
                                 const float *weights, int64_t first_tap, const window_rows *rows,
                                 const window_run *run, block b, uint8_t *output) {
    const window_columns columns = filter->columns;
    const vf32 low = vec_splat_f32(filter->low), high = vec_splat_f32(filter->high);
    const int64_t row_count = rows->count, row_stride = rows->stride, channels = run->channels;
    const int64_t turns = grouped ? filter->turns : 1, turn_taps = filter->taps;
    const int64_t output_stride = run->output_stride, weight_stride = (1 + turns * turn_taps) * LANES;
    const bool gathers = grouped && kernel;
    const int span = (PIXELS - 1) * stride + kernel;
    const window_columns dense = {.pixel_stride = VECTOR_BYTES};
    const int64_t input_row_stride = gathers ? span * VECTOR_BYTES : row_stride;
    vf32 gathered[MAX_GATHERED_ROWS * (2 * PIXELS + 1)];
    for (int64_t c = 0; c < channels; c += LANES, weights += weight_stride) {
        vf32 sums[PIXELS];
        UNROLL
        for (int i = 0; i < PIXELS; i++)
            sums[i] = vec_load_f32(weights);
        for (int64_t r = 0; r < row_count && gathers; r++)
            gather_inputs(span, edge, &columns, &b, b.input + 4 * c + r * row_stride, gathered + r * span);
        for (int64_t turn = 0; turn < turns; turn++) {
            const uint8_t *input = gathers ? (const uint8_t *)gathered : b.input + 4 * c;
            const float *taps = weights + (1 + turn * turn_taps + first_tap) * LANES;
            for (int64_t r = 0; r < row_count; r++, input += input_row_stride, taps += columns.kernel * LANES)
                add_row(kernel, stride, edge && !gathers, gathers ? &dense : &columns, &b, input, taps, sums);
            if (grouped)
                end_turn(sums, PIXELS, turn, turns);
        }
        uint8_t *to = output + 4 * c;
        if (c + LANES > channels) {
            vf32 values[PIXELS];
            UNROLL
            for (int i = 0; i < PIXELS; i++)
                values[i] = vec_clamp_f32(sums[i], low, high);
            store_part(values, to, output_stride, b.pixels, (int)(channels - c));
            break;
        }
        UNROLL
        for (int i = 0; i < PIXELS; i++, to += output_stride)
            if (!edge || i < b.pixels)
                vec_store_f32(to, vec_clamp_f32(sums[i], low, high));
    }
}

/* `vectors` of channels of one pixel, whose taps from `first` to `end` are not padding. They are added in a block's
 * order. */
ALWAYS_INLINE void sum_lone_vectors(int vectors, const depthwise_floats *filter, const float *weights,
                                    int64_t first_tap, window_rows rows, int64_t first, int64_t end, vf32 *sums) {
    const window_columns *columns = &filter->columns;
    const int64_t weight_stride = (1 + filter->taps) * LANES, tap_stride = columns->dilation * columns->pixel_stride;
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_load_f32(weights + v * weight_stride);
    weights += (1 + first_tap) * LANES;
    for (int64_t r = 0; r < rows.count; r++, rows.first += rows.stride, weights += columns->kernel * LANES)
        for (int64_t k = first; k < end; k++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[v] = vec_fma(vec_load_f32(rows.first + k * tap_stride + v * VECTOR_BYTES),
                                  vec_load_f32(weights + v * weight_stride + k * LANES), sums[v]);
        }
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_clamp_f32(sums[v], vec_splat_f32(filter->low), vec_splat_f32(filter->high));
}

/* For the end of a row, and for rows as short as those of a signal that runs down the height. */
__attribute__((noinline)) static void compute_lone_pixel(const depthwise_floats *filter, const float *weights,
                                                         int64_t first_tap, window_rows rows, const window_run *run,
                                                         int64_t x) {
    enum { VECTORS = 4 };
    const window_columns *columns = &filter->columns;
    const int64_t start = (run->x + x) * columns->stride - columns->pad;
    int64_t first = 0, end = columns->kernel;
    while (first < end && start + first * columns->dilation < 0)
        first++;
    while (first < end && start + (end - 1) * columns->dilation >= columns->width)
        end--;
    const uint8_t *input = rows.first + start * columns->pixel_stride;
    uint8_t *output = run->output + x * run->output_stride;
    vf32 sums[VECTORS];
    int64_t c = 0;
    for (; c + VECTORS * LANES <= run->channels; c += VECTORS * LANES) {
        rows.first = input + 4 * c;
        sum_lone_vectors(VECTORS, filter, weights + c * (1 + filter->taps), first_tap, rows, first, end, sums);
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            vec_store_f32(output + 4 * c + v * VECTOR_BYTES, sums[v]);
    }
    for (; c < run->channels; c += LANES) {
        rows.first = input + 4 * c;
        sum_lone_vectors(1, filter, weights + c * (1 + filter->taps), first_tap, rows, first, end, sums);
        vec_store_part_f32(output + 4 * c, sums[0], (int)min64(run->channels - c, LANES));
    }
}

ALWAYS_INLINE void compute_run(int kernel, int stride, bool grouped, const depthwise_floats *filter,
                               const float *weights, int64_t first_tap, const window_rows *rows,
                               const window_run *run) {
    const window_columns *columns = &filter->columns;
    int64_t span = (PIXELS - 1) * columns->stride + (columns->kernel - 1) * columns->dilation + 1;
    int64_t lone = !grouped && run->pixels % PIXELS <= MAX_LONE_PIXELS ? run->pixels % PIXELS : 0;
    for (int64_t x = run->pixels - lone; x < run->pixels; x++)
        compute_lone_pixel(filter, weights, first_tap, *rows, run, x);
    for (int64_t x = 0; x < run->pixels - lone; x += PIXELS) {
        int64_t start = (run->x + x) * columns->stride - columns->pad, left = run->pixels - x;
        block b = {rows->first + start * columns->pixel_stride, -start, columns->width - start,
                   left < PIXELS ? left : PIXELS};
        uint8_t *output = run->output + x * run->output_stride;
        if (b.first > 0 || b.end < span || b.pixels < PIXELS)
            compute_block(kernel, stride, grouped, true, filter, weights, first_tap, rows, run, b, output);
        else
            compute_block(kernel, stride, grouped, false, filter, weights, first_tap, rows, run, b, output);
    }
}

#define DEPTHWISE(name, kernel, stride, grouped)                                                                       \
    static void name(const depthwise_floats *filter, const float *weights, int64_t first_tap, const window_rows *rows, \
                     const window_run *run) {                                                                          \
        compute_run(kernel, stride, grouped, filter, weights, first_tap, rows, run);                                   \
    }

DEPTHWISE(three, 3, 1, false)
DEPTHWISE(three_by_two, 3, 2, false)
DEPTHWISE(five, 5, 1, false)
DEPTHWISE(five_by_two, 5, 2, false)
DEPTHWISE(seven, 7, 1, false)
DEPTHWISE(any, 0, 0, false)
DEPTHWISE(grouped_three, 3, 1, true)
DEPTHWISE(grouped_three_by_two, 3, 2, true)
DEPTHWISE(grouped_any, 0, 0, true)

depthwise_float_function *FOR_ISA(choose_depthwise)(const depthwise_floats *filter) {
    const window_columns *columns = &filter->columns;
    bool grouped = filter->turns > 1;
    if (grouped && filter->taps > MAX_GATHERED_ROWS * columns->kernel)
        return grouped_any;
    if (columns->dilation == 1 && columns->stride == 2 && columns->kernel == 3)
        return grouped ? grouped_three_by_two : three_by_two;
    if (columns->dilation == 1 && columns->stride == 2 && columns->kernel == 5 && !grouped)
        return five_by_two;
    int64_t kernel = columns->dilation == 1 && columns->stride == 1 ? columns->kernel : 0;
    if (grouped)
        return kernel == 3 ? grouped_three : grouped_any;
    if (kernel == 3)
        return three;
    if (kernel == 5)
        return five;
    return kernel == 7 ? seven : any;
}
