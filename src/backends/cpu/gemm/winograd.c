/* 3x3 and 1x3 convolution by Winograd's algorithm. An item is a block of tiles, by a set of panels. */
#include "backends/cpu/gemm/winograd.h"

#include <string.h>

#include "backends/cpu/gemm/choice.h"
#include "backends/cpu/steps.h"
#include "base/numbers.h"

static tile_place place_tile(const winograd_job *job, int64_t tile) {
    int64_t row = tile / job->tiles_across;
    return (tile_place){
        .image = row / job->tiles_down,
        .y = tile_start(row % job->tiles_down, job->tile_height, job->dilation_down),
        .x = tile_start(tile % job->tiles_across, job->tile_width, job->dilation_across),
    };
}

/* An odd number of cache lines, so that the rows of a product do not compete for one set of the cache. */
static int64_t tile_stride(const winograd_job *job, int64_t point_stride) {
    return round_up(job->points * point_stride, CACHE_LINE) | CACHE_LINE;
}

static void transform_tile(const winograd_job *job, const uint8_t *input, tile_place place, uint8_t *terms) {
    const plan_contraction *c = &job->step->contraction;
    const int64_t *strides = c->input.strides;
    const uint8_t *pixels[WINOGRAD_MAX_POINTS], **next = pixels;
    const int64_t left = place.x - c->width.pad, spacing = job->dilation_across;
    const int64_t right = left + (job->tile_width + 2) * spacing, pixel_bytes = strides[3] * job->size;
    int64_t y = place.y - c->height.pad;
    for (int row = 0; row < winograd_point_rows(job->form); row++, y += job->dilation_down) {
        uint64_t width = y >= 0 && y < c->height.input ? (uint64_t)c->width.input : 0;
        int64_t offset = (place.image * strides[0] + y * strides[2]) * job->size + left * pixel_bytes;
        for (int64_t x = left; x < right; x += spacing, offset += spacing * pixel_bytes)
            *next++ = (uint64_t)x < width ? input + offset : job->padding;
    }
    job->kernels.transforms->inputs(job->form, pixels, job->channels, terms, job->terms_stride);
}

static void multiply_points(const winograd_job *job, int64_t tiles, int64_t column, int columns, bool cold,
                            uint8_t *scratch) {
    gemm_task task = {.input = scratch,
                      .row_offsets = job->row_offsets,
                      .slice_offsets = job->slice_offsets,
                      .rows = tiles,
                      .slices = job->slices,
                      .weights = job->weights + panel_offset(job, column),
                      .bias = gemm_zeros,
                      .result = scratch + job->sums,
                      .result_stride = tile_stride(job, job->sums_stride),
                      .columns = (int)round_up(columns, job->kernels.terms->lanes),
                      .in_fours = job->slices % 4 == 0,
                      .prefetches = cold};
    for (int point = 0; point < job->points; point++) {
        job->kernels.terms->multiply(&task);
        task.weights += point_bytes(job, columns);
        task.input += job->terms_stride;
        task.result += job->sums_stride;
    }
}

/* A task without slices finishes its bias, which here is a line of sums. */
static void finish_strip(const winograd_job *job, const cpu_thread *thread, const winograd_sums *strip,
                         tile_place place, int64_t column) {
    const gemm_output *output = &job->output;
    const int64_t *dims = output->view.dims, *strides = output->view.strides;
    uint8_t *scratch = thread->scratch;
    if (!job->kernels.transforms->outputs(job->form, strip))
        winograd_repair(job, thread, strip, place, column);
    gemm_task line = {.input = scratch,
                      .row_offsets = job->slice_offsets,
                      .slice_offsets = job->slice_offsets,
                      .rows = min64(strip->tiles * job->tile_width, dims[3] - place.x),
                      .bias = strip->result,
                      .bias_stride = strip->pixel_stride,
                      .result = scratch + job->span,
                      .result_stride = (output->epilogue ? strip->columns : strides[3]) * output->size,
                      .columns = (int)strip->columns,
                      .column = column};
    int64_t end = min64(place.y + job->tile_height * job->dilation_down, dims[2]);
    for (int64_t y = place.y; y < end; y += job->dilation_down, line.bias += strip->row_stride) {
        int64_t row = (place.image * dims[2] + y) * dims[3] + place.x;
        if (!output->epilogue)
            line.result = (uint8_t *)cpu_resolve(thread, output->address) +
                          (place.image * strides[0] + y * strides[2] + place.x * strides[3] + column) * output->size;
        gemm_tail tail;
        gemm_tail_at(&output->tail, thread, row, &tail);
        gemm_output_finish(output, job->kernels.finish, &line, &tail, scratch + job->spare);
        if (output->epilogue)
            cpu_expression_run(output->epilogue, thread,
                               &(cpu_tile){row, line.rows, column, line.columns, line.result, line.columns});
    }
}

static void run_panel(const winograd_job *job, const cpu_thread *thread, int64_t first, int64_t tiles, int64_t column,
                      bool cold) {
    uint8_t *scratch = thread->scratch;
    winograd_sums strip = {.point_stride = job->sums_stride,
                           .tile_stride = tile_stride(job, job->sums_stride),
                           .columns = min64(job->panel_columns, job->columns - column),
                           .dilation = job->dilation_across,
                           .bias = job->bias + column * 4,
                           .result = scratch + job->strip,
                           .pixel_stride = job->sums_stride,
                           .row_stride = job->strip_tiles * job->tile_width * job->sums_stride};
    multiply_points(job, tiles, column, (int)strip.columns, cold, scratch);
    for (int64_t done = 0; done < tiles; done += strip.tiles) {
        tile_place place = place_tile(job, first + done);
        strip.tiles =
            min64(min64(tiles - done, job->strip_tiles), job->tiles_across - (first + done) % job->tiles_across);
        strip.sums = scratch + job->sums + done * strip.tile_stride;
        finish_strip(job, thread, &strip, place, column);
    }
}

static void run_items(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const winograd_job *job = state;
    for (int64_t item = begin, sets; item < end; item += sets) {
        int64_t first = item / job->sets * job->block_tiles, tiles = min64(job->block_tiles, job->tiles - first);
        int64_t set = item % job->sets;
        sets = min64(job->sets - set, end - item);
        for (int64_t t = 0; t < tiles; t++)
            transform_tile(job, cpu_resolve(thread, job->input), place_tile(job, first + t),
                           (uint8_t *)thread->scratch + job->row_offsets[t]);
        int64_t end_column = min64((set + sets) * job->set_columns, job->columns);
        for (int64_t column = set * job->set_columns; column < end_column; column += job->panel_columns)
            run_panel(job, thread, first, tiles, column, item == begin || job->streams);
    }
}

static bool has_taps(const plan_axis *axis, int taps) {
    return axis->kernel == taps && axis->stride == 1;
}

static bool has_window_of_padding(const plan_axis *axis) {
    for (int64_t output = 0; output < axis->output; output++) {
        int64_t start = output - axis->pad;
        int64_t first_tap = max64(ceil_div(-start, axis->dilation), 0);
        if (first_tap >= axis->kernel || start + first_tap * axis->dilation >= axis->input)
            return true;
    }
    return false;
}

static bool is_allowed(const plan *planned, const plan_contraction *c) {
    bool flat = c->depth.input == 1 && c->depth.output == 1 && c->depth.kernel == 1 && c->depth.pad == 0;
    bool has_form = flat && has_taps(&c->width, 3) && (has_taps(&c->height, 3) || has_taps(&c->height, 1));
    /* A block holds every tile that interleaves with its own. */
    if (!has_form || c->width.dilation > WINOGRAD_MAX_BLOCK_TILES)
        return false;
    if (c->input.dims[4] < WINOGRAD_MIN_CHANNELS || c->input.strides[4] != 1)
        return false;
    if (!plan_constant(planned, &c->weights) || !plan_constant(planned, &c->bias))
        return false;
    if (c->input.type == TOSART_INT8)
        return !c->weight_zero_point;
    /* A window with no input is bounded by its bias alone, so it may not share a tile's rounding either. */
    return c->input.type == TOSART_FP32 && c->weights.type == TOSART_FP32 && !c->local_bound &&
           !has_window_of_padding(&c->height) && !has_window_of_padding(&c->width);
}

static void set_form(winograd_job *job, winograd_form form) {
    const int64_t *dims = job->step->output.dims, down = job->dilation_down, across = job->dilation_across;
    job->form = form;
    job->tile_height = winograd_height(form);
    job->tile_width = winograd_width(form);
    job->taps = 3 * winograd_tap_rows(form);
    job->points = winograd_point_rows(form) * (job->tile_width + 2);
    int64_t stretch = job->tile_height * down;
    job->tiles_down = dims[2] / stretch * down + min64(dims[2] % stretch, down);
    job->tiles_across = ceil_div(dims[3], job->tile_width * across) * across;
    job->tiles = dims[0] * job->tiles_down * job->tiles_across;
}

static double product_cycles(const winograd_job *job, const gemm_kernel *kernel, int64_t rows, int products) {
    int64_t weights = products * job->channels * round_up(job->columns, kernel->lanes);
    int64_t waiting =
        weights * (int64_t)tosart_type_size(kernel->weights) > WINOGRAD_COLD_BYTES ? WINOGRAD_COLD_ROWS : 1;
    return (double)(rows + waiting) * (double)weights / kernel->products;
}

static double estimate_cycles(const winograd_job *job) {
    int64_t vectors =
        ceil_div(job->slices, job->kernels.terms->lanes) + ceil_div(job->columns, job->kernels.terms->lanes);
    return product_cycles(job, job->kernels.terms, job->tiles, job->points) +
           (double)(job->points * job->tiles * vectors) * WINOGRAD_CYCLES_PER_VECTOR;
}

/* It does not depend on the number of threads, so the results do not. */
static bool choose_form(winograd_job *job, const gemm_kernel *plain) {
    if (job->step->contraction.height.kernel == 1) {
        set_form(job, WINOGRAD_1X4);
    } else {
        set_form(job, WINOGRAD_2X2);
        double cycles = estimate_cycles(job);
        set_form(job, WINOGRAD_4X4);
        if (cycles < estimate_cycles(job))
            set_form(job, WINOGRAD_2X2);
    }
    int64_t pixels = view_count(&job->step->output) / job->columns;
    return estimate_cycles(job) < product_cycles(job, plain, pixels, job->taps);
}

/* Threads that share a block each transform its inputs, so blocks are shared only if there are too few. */
static void cut_work(const cpu_builder *builder, winograd_job *job) {
    int64_t tile_bytes = job->points * (job->terms_stride + job->sums_stride), threads = builder->threads;
    int64_t fitting_tiles = l2_eighths(builder->target, WINOGRAD_BLOCK_EIGHTHS) / tile_bytes;
    int64_t blocks = ceil_div(job->tiles, clamp64(fitting_tiles, WINOGRAD_MIN_BLOCK_TILES, WINOGRAD_MAX_BLOCK_TILES));
    int64_t panels = ceil_div(job->columns, job->panel_columns), sets = min64(ceil_div(threads, blocks), panels);
    job->set_columns = ceil_div(panels, sets) * job->panel_columns;
    job->sets = ceil_div(job->columns, job->set_columns);
    blocks = round_up(blocks, ceil_div(threads, job->sets));
    job->block_tiles = round_up(ceil_div(job->tiles, blocks), job->dilation_across);
    job->blocks = ceil_div(job->tiles, job->block_tiles);
    job->streams = panel_offset(job, job->columns) > l2_eighths(builder->target, WINOGRAD_WEIGHTS_EIGHTHS);
    int64_t strip_bytes = l1_eighths(builder->target, WINOGRAD_STRIP_EIGHTHS);
    int64_t strip_tiles =
        cut_evenly(job->tiles_across, strip_bytes / (job->sums_stride * job->tile_height * job->tile_width));
    job->strip_tiles = round_up(strip_tiles, job->dilation_across);
}

static const int64_t *multiples(arena *memory, int64_t count, int64_t stride) {
    int64_t *list = NEW_ARRAY(memory, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        list[i] = i * stride;
    return list;
}

static void lay_out_scratch(cpu_builder *builder, winograd_job *job) {
    job->row_offsets = multiples(builder->memory, job->block_tiles, tile_stride(job, job->terms_stride));
    job->slice_offsets = multiples(builder->memory, max64(job->slices, job->strip_tiles * job->tile_width), 4);
    int64_t line_bytes = job->strip_tiles * job->tile_width * job->sums_stride;
    size_t used = (size_t)(job->block_tiles * tile_stride(job, job->terms_stride));
    job->sums = take_scratch(&used, job->block_tiles * tile_stride(job, job->sums_stride));
    job->strip = take_scratch(&used, job->tile_height * line_bytes);
    job->span = take_scratch(&used, line_bytes);
    job->spare = take_scratch(&used, line_bytes);
    cpu_reserve_scratch(builder, used);
}

bool cpu_build_winograd(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    if (!is_allowed(builder->plan, c))
        return false;
    bool floats = c->input.type == TOSART_FP32;
    const kernel_table *table = &builder->target->kernels;
    winograd_job *job = NEW(builder->memory, winograd_job);
    *job = (winograd_job){
        .step = step,
        .kernels = floats ? table->winograd_floats : table->winograd_integers,
        .size = (int64_t)tosart_type_size(c->input.type),
        .channels = c->input.dims[4],
        .columns = step->output.dims[4],
        .dilation_down = c->height.kernel == 1 ? 1 : c->height.dilation,
        .dilation_across = c->width.dilation,
    };
    int64_t lanes = job->kernels.terms->lanes, padded_columns = round_up(job->columns, lanes);
    job->slices = ceil_div(job->channels, job->kernels.terms->kr);
    job->panel_columns = job->kernels.terms->nr;
    job->terms_stride = round_up(job->slices, lanes) * 4;
    job->sums_stride = min64(padded_columns, job->panel_columns) * 4;
    if (!choose_form(job, gemm_vector_kernel(builder, step)))
        return false;
    if (gemm_unit_beats(builder, step, estimate_cycles(job)) || !winograd_pack(builder, job))
        return false;

    size_t pixel_bytes = (size_t)(job->channels * job->size);
    job->padding = memset(arena_buffer(builder->memory, pixel_bytes), c->input_zero_point, pixel_bytes);
    job->input = cpu_locate(builder, &c->input);
    job->plain_weights = cpu_locate_exactly(builder, &c->weights);
    gemm_output_create(builder, &job->output, step, job->kernels.finish);
    cut_work(builder, job);
    lay_out_scratch(builder, job);
    cpu_name_kernel(builder, "winograd%d%s_%s", job->tile_width, job->form == WINOGRAD_1X4 ? "_1d" : "",
                    floats ? "f32" : "i8");
    cpu_add_job(builder, (cpu_job){run_items, job, job->blocks * job->sets, estimate_cycles(job), NULL});
    return true;
}
