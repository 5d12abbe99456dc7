#include "backends/cpu/gemm/window.h"

#include <string.h>

#include "base/numbers.h"

static void choose_blocks(gemm_window *window, int64_t pixels, int tile_rows) {
    const window_axis *axes = window->shape->axes;
    int axis = WINDOW_WIDTH;
    int64_t inner = 1;
    window->output_stride = axes[axis].output_stride;
    while (axis > 0 && inner * axes[axis].plan.output * 2 <= pixels) {
        int64_t whole = inner * axes[axis].plan.output;
        if (whole == 1)
            window->output_stride = axes[axis - 1].output_stride;
        else if (axes[axis - 1].plan.output > 1 && axes[axis - 1].output_stride != whole * window->output_stride)
            break;
        inner = whole;
        axis--;
    }
    int64_t length = axes[axis].plan.output;
    int64_t extent = cut_evenly(length, pixels / inner);
    window->block_axis = axis;
    window->block_extent = inner == 1 ? min64(length, round_up(extent, tile_rows)) : extent;
    window->block_pixels = window->block_extent * inner;
}

static int64_t block_extent(const gemm_window *window, int axis) {
    if (axis == window->block_axis)
        return window->block_extent;
    return axis < window->block_axis ? 1 : window->shape->axes[axis].plan.output;
}

static int64_t staged_length(const plan_axis *axis, bool by_window, int64_t outputs) {
    if (by_window)
        return outputs * axis->kernel;
    return (outputs - 1) * axis->stride + (int64_t)(axis->kernel - 1) * axis->dilation + 1;
}

/* Whatever lies after a run meets weights of zero. For integers that is enough, but a float there might be a NaN. */
static int64_t zero_channels(const gemm_shape *shape, const gemm_kernel *kernel) {
    return kernel->sums == TOSART_FP32 ? round_up(shape->channels, kernel->kr) - shape->channels : 0;
}

static void lay_out_staging(gemm_window *window, const gemm_kernel *kernel) {
    tosart_type type = kernel->staged;
    const gemm_shape *shape = window->shape;
    int64_t zeros = zero_channels(shape, kernel);
    int64_t bytes = (shape->channels + zeros) * gemm_staged_size(kernel);
    for (int a = WINDOW_WIDTH; a >= 0; a--) {
        const plan_axis *axis = &shape->axes[a].plan;
        int64_t outputs = block_extent(window, a);
        bool by_window = staged_length(axis, true, outputs) < staged_length(axis, false, outputs);
        if (a == WINDOW_WIDTH || axis->output > 1 || axis->kernel > 1 || axis->pad)
            window->first_axis = a;
        window->staged[a] = (staged_axis){by_window, bytes};
        bytes = saturating_mul(bytes, staged_length(axis, by_window, outputs));
    }
    window->plane_bytes = round_up(min64(bytes, INT64_MAX / 8) + BUFFER_SLACK, CACHE_LINE);
    window->planes = gemm_input_planes(kernel);
    window->staged_bytes = window->planes * window->plane_bytes;
    window->staging = (gemm_staging){shape->channels, shape->channel_stride, zeros, shape->zero_point};
    if (tosart_type_size(type) == 1)
        window->padding = (uint8_t)(shape->zero_point + (type == TOSART_UINT8 ? 128 : 0));
}

static bool reads_in_place(const gemm_shape *shape, const gemm_kernel *kernel) {
    /* Its last group of rows may reach far beyond the input. */
    if (gemm_is_on_unit(kernel))
        return false;
    return !gemm_shape_has_padding(shape) && !zero_channels(shape, kernel) && shape->type == kernel->staged &&
           shape->channel_stride == (int64_t)tosart_type_size(shape->type);
}

/* In bytes, as the kernel sees them. */
typedef struct axis_strides {
    int64_t output, tap;
} axis_strides;

static axis_strides strides_along(const gemm_window *window, int a) {
    const window_axis *axis = &window->shape->axes[a];
    int64_t stride = window->stage ? window->staged[a].stride : axis->input_stride;
    if (window->stage && window->staged[a].by_window)
        return (axis_strides){axis->plan.kernel * stride, stride};
    return (axis_strides){axis->plan.stride * stride, axis->plan.dilation * stride};
}

/* Repeats the first `filled` offsets `count` times, each `spacing` further on. Returns how many there are then. */
static int64_t repeat_offsets(int64_t *offsets, int64_t filled, int64_t count, int64_t spacing) {
    for (int64_t i = filled; i < filled * count; i++)
        offsets[i] = offsets[i - filled] + spacing;
    return filled * count;
}

static void list_offsets(arena *memory, gemm_window *window, const gemm_kernel *kernel) {
    const gemm_shape *shape = window->shape;
    const window_axis *width = &shape->axes[WINDOW_WIDTH];
    int64_t size = gemm_staged_size(kernel);
    bool adjacent_taps = !zero_channels(shape, kernel) &&
                         strides_along(window, WINDOW_WIDTH).tap == shape->channels * size &&
                         width->weight_stride == shape->channels * shape->weight_channel_stride;
    int64_t taps_in_run = adjacent_taps ? width->plan.kernel : 1;
    window->run = taps_in_run * shape->channels;
    int64_t run_slices = ceil_div(window->run, kernel->kr);
    window->runs = shape->taps / taps_in_run;
    window->slices = window->runs * run_slices;

    int64_t *rows = NEW_ARRAY(memory, int64_t, window->block_pixels);
    int64_t *slices = NEW_ARRAY(memory, int64_t, window->slices);
    int64_t *runs = NEW_ARRAY(memory, int64_t, window->runs);
    int64_t row_count = 1, run_count = 1, slice_count = repeat_offsets(slices, 1, run_slices, kernel->kr * size);
    for (int a = WINDOW_WIDTH; a >= 0; a--) {
        axis_strides along = strides_along(window, a);
        row_count = repeat_offsets(rows, row_count, block_extent(window, a), along.output);
        if (a == WINDOW_WIDTH && adjacent_taps)
            continue;
        slice_count = repeat_offsets(slices, slice_count, shape->axes[a].plan.kernel, along.tap);
        run_count = repeat_offsets(runs, run_count, shape->axes[a].plan.kernel, shape->axes[a].weight_stride);
    }
    window->row_offsets = rows;
    window->slice_offsets = slices;
    window->weight_offsets = runs;
}

/* Groups run on from one line of the image to the next, over the places of its padding. */
static void group_rows(arena *memory, gemm_window *window) {
    const int64_t rows = window->block_pixels, *offsets = window->row_offsets;
    int64_t *starts = NEW_ARRAY(memory, int64_t, rows + 2), count = 0;
    uint8_t *places = NEW_ARRAY(memory, uint8_t, rows);
    int64_t spacing = rows > 1 ? offsets[1] - offsets[0] : 0;
    for (int64_t row = 0; row < rows; count++) {
        starts[count] = row;
        for (int place = 0; place < GEMM_GROUP_ROWS && row < rows; place++)
            if (offsets[row] == offsets[starts[count]] + place * spacing)
                places[row++] = (uint8_t)(count % 2 * GEMM_GROUP_ROWS + place);
    }
    starts[count] = starts[count + 1] = rows;
    gemm_row_groups *groups = NEW(memory, gemm_row_groups);
    *groups = (gemm_row_groups){spacing, count, starts, places};
    window->groups = groups;
    window->staged_bytes += min64(saturating_mul(GEMM_GROUP_ROWS - 1, spacing), INT64_MAX / 8);
}

gemm_window gemm_window_create(arena *memory, const gemm_shape *shape, const gemm_kernel *kernel, int64_t pixels) {
    gemm_window window = {.shape = shape, .stage = reads_in_place(shape, kernel) ? NULL : kernel->stage};
    choose_blocks(&window, pixels, kernel->mr);
    if (window.stage)
        lay_out_staging(&window, kernel);
    list_offsets(memory, &window, kernel);
    if (gemm_is_on_unit(kernel))
        group_rows(memory, &window);
    window.first_block = gemm_window_block(&window, 0, shape->pixels);
    return window;
}

gemm_block gemm_window_block(const gemm_window *window, int64_t pixel, int64_t end) {
    gemm_block block = {.pixel = pixel, .pixels = 1};
    bool growing = true;
    int64_t rest = pixel;
    for (int a = WINDOW_WIDTH; a >= 0; a--) {
        const window_axis *axis = &window->shape->axes[a];
        int64_t length = axis->plan.output, first = rest, count = 1;
        if (rest >= length) {
            first = rest % length;
            rest /= length;
        } else {
            rest = 0;
        }
        if (growing) {
            count = min64(block_extent(window, a), length - first);
            if (count * block.pixels > end - pixel)
                count = (end - pixel) / block.pixels;
            growing = count == length;
        }
        block.first[a] = first;
        block.count[a] = count;
        block.pixels *= count;
        block.output_offset += first * axis->output_stride;
    }
    return block;
}

/* Stages `count` pixels of a line of the input, `spacing` apart, with padding for those outside it. */
static void stage_line(const gemm_window *window, const uint8_t *line, int64_t first, int64_t spacing, int64_t count,
                       uint8_t *to) {
    const window_axis *axis = &window->shape->axes[WINDOW_WIDTH];
    int64_t bytes = window->staged[WINDOW_WIDTH].stride, begin = -first, end = axis->plan.input - first;
    if (spacing > 1) {
        begin = ceil_div(begin, spacing);
        end = ceil_div(end, spacing);
    }
    begin = clamp64(begin, 0, count);
    end = clamp64(end, begin, count);
    if (begin > 0)
        memset(to, window->padding, (size_t)(begin * bytes));
    if (end > begin)
        window->stage(&window->staging, line + (first + begin * spacing) * axis->input_stride,
                      spacing * axis->input_stride, end - begin, to + begin * bytes);
    if (end < count)
        memset(to + end * bytes, window->padding, (size_t)((count - end) * bytes));
}

static void stage_width(const gemm_window *window, const gemm_block *block, const uint8_t *from, uint8_t *to) {
    const plan_axis *axis = &window->shape->axes[WINDOW_WIDTH].plan;
    int64_t first = block->first[WINDOW_WIDTH] * axis->stride - axis->pad, count = block->count[WINDOW_WIDTH];
    if (!window->staged[WINDOW_WIDTH].by_window)
        stage_line(window, from, first, 1, staged_length(axis, false, count), to);
    else if (axis->kernel == 1)
        stage_line(window, from, first, axis->stride, count, to);
    else
        for (int64_t w = 0; w < count; w++, to += axis->kernel * window->staged[WINDOW_WIDTH].stride)
            stage_line(window, from, first + w * axis->stride, axis->dilation, axis->kernel, to);
}

/* Goes in order of address, because each line may spill into the next. */
static void stage_axis(const gemm_window *window, const gemm_block *block, int a, const uint8_t *from, uint8_t *to) {
    const window_axis *axis = &window->shape->axes[a];
    staged_axis staged = window->staged[a];
    int64_t windows = staged.by_window ? block->count[a] : 1, spacing = staged.by_window ? axis->plan.dilation : 1;
    int64_t length = staged.by_window ? axis->plan.kernel : staged_length(&axis->plan, false, block->count[a]);
    for (int64_t w = 0; w < windows; w++) {
        int64_t position = (block->first[a] + w) * axis->plan.stride - axis->plan.pad;
        for (int64_t i = 0; i < length; i++, position += spacing, to += staged.stride)
            if (position < 0 || position >= axis->plan.input)
                memset(to, window->padding, (size_t)staged.stride);
            else if (a == WINDOW_HEIGHT)
                stage_width(window, block, from + position * axis->input_stride, to);
            else
                stage_axis(window, block, a + 1, from + position * axis->input_stride, to);
    }
}

const uint8_t *gemm_window_fetch(const gemm_window *window, const gemm_block *block, const uint8_t *input,
                                 uint8_t *scratch) {
    input += window->shape->input_offset;
    if (window->stage) {
        for (int plane = 0; plane < window->planes; plane++) {
            uint8_t *to = scratch + plane * window->plane_bytes;
            if (window->first_axis == WINDOW_WIDTH)
                stage_width(window, block, input + plane, to);
            else
                stage_axis(window, block, window->first_axis, input + plane, to);
        }
        return scratch;
    }
    for (int a = 0; a < WINDOW_AXES; a++) {
        const window_axis *axis = &window->shape->axes[a];
        input += (block->first[a] * axis->plan.stride - axis->plan.pad) * axis->input_stride;
    }
    return input;
}
