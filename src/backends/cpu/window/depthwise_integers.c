/* Integer depthwise convolution: stages the input rows under a tile, then sums. See kernels/window.h.
 *
 * Rows are staged in stacks that fill a lane. Where the stacks hold more rows than the kernel, one staging serves
 * several output rows, its phases, each with the weights moved further down. */
#include <string.h>

#include "backends/cpu/expression/wide_rescale.h"
#include "backends/cpu/runtime/wide_sums.h"
#include "backends/cpu/window/depthwise.h"
#include "base/numbers.h"

/* An input of a row's only pixel: its row and its byte, from the window's top row. */
typedef struct lone_pixel {
    int64_t row, offset;
} lone_pixel;

typedef struct integer_job {
    depthwise_job job;
    const depthwise_method *method;
    rescale_parameters rescale;
    bool wide; /* the bias and the RESCALE need 64 bits, so the kernel gives raw sums */

    /* Set if rows have one pixel, as where a signal runs down the height. Then nothing is staged. */
    const lone_pixel *lone_pixels;
    int64_t lone_pixel_count;

    int64_t stacks, phases;
    /* A strip is the input pixels under a tile. Taps far apart, or a long stride, take a strip for each column. */
    int64_t strips, strip_pixels, strip_stride, strip_lanes;
    const int64_t *taps, *last_taps; /* for whole blocks of channels, and for a narrower last one */
    const uint8_t *padding_row;
    int32_t padding_lane;
    int64_t sums_at; /* in scratch memory, after the strips */
} integer_job;

/* Packs the weights that start at element `first`, for every phase, and returns their sum. */
static int64_t pack_turn(const integer_job *state, const void *weights, int64_t first, int32_t *packed) {
    const plan_contraction *c = state->job.contraction;
    int depth = state->method->depth, bits = 32 / depth;
    int64_t total = 0, columns = c->width.kernel, lanes = state->job.lanes,
            phase_taps = state->job.taps / state->phases;
    for (int64_t phase = 0; phase < state->phases; phase++)
        for (int64_t tap = 0; tap < state->stacks * columns; tap++)
            packed[(phase * phase_taps + tap) * lanes] = 0;
    for (int64_t y = 0; y < c->height.kernel; y++) {
        for (int64_t x = 0; x < columns; x++) {
            int64_t at = first + y * c->weights.strides[0] + x * c->weights.strides[1];
            int64_t weight = load_int(c->weights.type, weights, at) - c->weight_zero_point;
            total += weight;
            for (int64_t phase = 0, row = y; phase < state->phases; phase++, row += c->height.stride)
                packed[(phase * phase_taps + row / depth * columns + x) * lanes] |=
                    (int32_t)(((uint32_t)weight & ((1U << bits) - 1)) << bits * (row % depth));
        }
    }
    return total;
}

static void pack_channel(const depthwise_job *job, const void *weights, const void *bias, int64_t place,
                         int32_t *packed) {
    const integer_job *state = (const integer_job *)job;
    const plan_contraction *c = job->contraction;
    int64_t total = 0;
    for (int64_t turn = 0; turn < depthwise_turns(c); turn++) {
        int64_t visited = place_at_turn(place, turn);
        total += pack_turn(state, weights, visited * c->weights.strides[3],
                           packed + (1 + turn * state->stacks * c->width.kernel) * job->lanes + visited - place);
    }
    /* Padding is staged as the zero point, so every output is too large by the same amount. */
    int64_t excess = total * (c->input_zero_point + state->method->input_lift);
    *packed = state->wide ? 0 : (int32_t)(load_int(c->bias.type, bias, 0) - excess);
}

static void finish_wide(const integer_job *state, const cpu_thread *thread, const int32_t *sums,
                        const window_run *run) {
    const plan_contraction *c = state->job.contraction;
    const plan_finish *finish = &c->finish;
    const void *bias = cpu_resolve(thread, state->job.bias);
    for (int64_t x = 0; x < run->pixels; x++) {
        for (int64_t i = 0; i < run->channels; i++) {
            int64_t channel = run->channel + i;
            uint64_t sum = (uint64_t)load_int(c->bias.type, bias, channel * c->bias.strides[0]) + (uint64_t)*sums++;
            int64_t value = clamp64((int64_t)sum, type_min(TOSART_INT48), type_max(TOSART_INT48));
            if (finish->check)
                cpu_check_wide_sum(thread, finish, channel, value);
            if (finish->multiplier) {
                int shift = (uint8_t)finish->shift[channel];
                value =
                    (int64_t)((uint64_t)(value * finish->multiplier[channel]) + (UINT64_C(1) << (shift - 1))) >> shift;
                value = clamp64(value + finish->zero_point, finish->min, finish->max);
            }
            store_int(finish->type, run->output + x * run->output_stride, i, value);
        }
    }
}

/* Lays out the strip whose first pixel is `start`, and returns its first pixel that is not padding. */
static int64_t clip_strip(const integer_job *state, const window_run *run, int64_t start, depthwise_staging *strip) {
    const window_job *window = &state->job.window;
    int64_t stride = state->strip_stride, width = window->columns.width;
    int64_t pixels =
        state->strip_pixels - (window->tile_pixels - run->pixels) * (stride == 1 ? window->columns.stride : 1);
    int64_t first = clamp64(stride == 1 ? -start : ceil_div(-start, stride), 0, pixels);
    int64_t end = clamp64(stride == 1 ? width - start : ceil_div(width - start, stride), first, pixels);
    bool flat = stride * window->columns.pixel_stride == run->channels * window->input_size;
    strip->before = first * run->channels;
    strip->runs = flat ? 1 : end - first;
    strip->run_length = flat ? (end - first) * run->channels : run->channels;
    strip->after = (pixels - end) * run->channels;
    return start + first * stride;
}

static void stage_rows(const integer_job *state, const window_place *place, const window_run *run) {
    const window_job *window = &state->job.window;
    const window_columns *columns = &window->columns;
    const plan_axis *axis = &window->height;
    int64_t top = place->y * axis->stride - axis->pad, last_y = place->y + min64(place->rows_left, state->phases) - 1;
    int64_t end =
        min64(last_y * axis->stride - axis->pad + (int64_t)(axis->kernel - 1) * axis->dilation + 1, axis->input);
    depthwise_staging strip = {.padding = state->padding_lane, .staged = (int32_t *)place->scratch};
    for (int64_t column = 0; column < state->strips; column++) {
        int64_t x =
            clip_strip(state, run, run->x * columns->stride - columns->pad + column * columns->dilation, &strip);
        for (int64_t stack = 0, y = top; stack < state->stacks; stack++, strip.staged += state->strip_lanes) {
            for (int j = 0; j < state->method->depth; j++, y += axis->dilation) {
                bool inside = y >= 0 && y < end;
                strip.rows[j] = inside ? place->image + y * window->input_row_stride + x * columns->pixel_stride
                                       : state->padding_row;
                strip.run_strides[j] = inside ? state->strip_stride * columns->pixel_stride : 0;
            }
            state->method->stage(&strip);
        }
    }
}

static void list_pixels(const integer_job *state, const window_place *place) {
    const plan_axis *axis = &state->job.window.height;
    const int64_t top = place->y * axis->stride - axis->pad, count = state->lone_pixel_count;
    const uint64_t height = (uint64_t)axis->input;
    const uint8_t *first = place->image + top * state->job.window.input_row_stride, *padding = state->padding_row;
    const lone_pixel *wanted = state->lone_pixels;
    const uint8_t **pixels = (const uint8_t **)place->scratch;
    for (int64_t i = 0; i < count; i++)
        pixels[i] = (uint64_t)(top + wanted[i].row) < height ? first + wanted[i].offset : padding;
}

static void compute(const window_job *window, const window_place *place, const window_run *run) {
    const integer_job *state = (const integer_job *)window;
    const plan_finish *finish = &state->job.contraction->finish;
    int64_t phase = (uint32_t)place->rows_done % (uint32_t)state->phases, taps = state->stacks * window->columns.kernel;
    int64_t turns = depthwise_turns(state->job.contraction);
    depthwise_sum_function *sum = state->lone_pixels ? state->method->sum_lone : state->method->sum;
    if (state->lone_pixels)
        list_pixels(state, place);
    else if (!phase)
        stage_rows(state, place, run);
    const int32_t *packed = depthwise_weights(&state->job, place, run);
    depthwise_sums sums = {
        .pixels = (const uint8_t *const *)place->scratch,
        .staged = (const int32_t *)place->scratch,
        .taps = run->channels == window->block_channels ? state->taps : state->last_taps,
        .tap_count = taps,
        .turns = turns,
        .pixel_lanes = run->channels * (state->strip_stride == 1 ? window->columns.stride : 1),
        .bias = packed,
        .weights = packed + (1 + phase * turns * taps) * state->job.lanes,
        .weight_lanes = (1 + state->job.taps) * state->job.lanes,
        .type = TOSART_INT32,
    };
    if (state->wide) {
        window_run raw = *run;
        raw.output = place->scratch + state->sums_at;
        raw.output_stride = run->channels * (int64_t)sizeof(int32_t);
        sum(&sums, &raw);
        finish_wide(state, place->thread, (const int32_t *)raw.output, run);
        return;
    }
    sums.rescale = finish->multiplier ? &state->rescale : NULL;
    sums.type = finish->type;
    sum(&sums, run);
}

static void choose_tiles(integer_job *state, const cpu_target *target) {
    window_job *window = &state->job.window;
    const window_columns *columns = &window->columns;
    window->block_channels = min64(window->channels, DEPTHWISE_BLOCK_CHANNELS);
    int64_t fitting = l1_eighths(target, DEPTHWISE_STAGED_EIGHTHS) /
                      (4 * state->stacks * window->block_channels * min64(columns->stride, columns->kernel));
    int64_t tiles = ceil_div(window->pixels, round_up(fitting + 1, DEPTHWISE_PIXELS));
    int64_t pixels = window->tile_pixels = round_up(ceil_div(window->pixels, tiles), DEPTHWISE_PIXELS);
    int64_t span = (pixels - 1) * columns->stride + (columns->kernel - 1) * columns->dilation + 1;
    bool shared = span <= pixels * columns->kernel;
    state->strips = shared ? 1 : columns->kernel;
    state->strip_pixels = shared ? span : pixels;
    state->strip_stride = shared ? 1 : columns->stride;
    state->strip_lanes = round_up(state->strip_pixels * window->block_channels, state->job.lanes);
    state->sums_at = state->strips * state->stacks * state->strip_lanes * 4 + DEPTHWISE_OVERRUN;
}

static const int64_t *find_taps(arena *memory, const integer_job *state, int64_t channels) {
    const window_columns *columns = &state->job.window.columns;
    int64_t *taps = NEW_ARRAY(memory, int64_t, state->stacks * columns->kernel);
    int64_t column_stride = state->strips == 1 ? columns->dilation * channels : state->stacks * state->strip_lanes;
    for (int64_t stack = 0; stack < state->stacks; stack++)
        for (int64_t column = 0; column < columns->kernel; column++)
            taps[stack * columns->kernel + column] = stack * state->strip_lanes + column * column_stride;
    return taps;
}

static void find_lone_pixels(arena *memory, integer_job *state) {
    const window_job *window = &state->job.window;
    const window_columns *columns = &window->columns;
    const int depth = state->method->depth;
    lone_pixel *pixels = NEW_ARRAY(memory, lone_pixel, state->stacks * columns->kernel * depth);
    for (int64_t tap = 0; tap < state->stacks * columns->kernel; tap++) {
        int64_t x = tap % columns->kernel * columns->dilation - columns->pad;
        for (int j = 0; j < depth; j++) {
            /* A row past the kernel has no weights, but in bands it may not exist. */
            int64_t y = tap / columns->kernel * depth + j, row = y * window->height.dilation;
            bool is_read = y < window->height.kernel && x >= 0 && x < columns->width;
            pixels[state->lone_pixel_count++] =
                is_read ? (lone_pixel){row, row * window->input_row_stride + x * columns->pixel_stride}
                        : (lone_pixel){.row = INT64_MAX / 2};
        }
    }
    state->lone_pixels = pixels;
    state->sums_at = state->lone_pixel_count * (int64_t)sizeof(void *);
}

static void make_padding(arena *memory, integer_job *state) {
    const plan_contraction *c = state->job.contraction;
    uint32_t lifted = (uint32_t)(c->input_zero_point + state->method->input_lift);
    state->padding_lane =
        (int32_t)(state->method->depth == 4 ? (lifted & 0xff) * 0x01010101 : (lifted & 0xffff) * 0x10001);
    /* Only int8 has a zero point. */
    size_t bytes = (size_t)(state->strip_lanes * state->job.window.input_size);
    state->padding_row = memset(arena_buffer(memory, bytes), c->input_zero_point, bytes);
}

static const depthwise_method *choose_method(const depthwise_integers *kernels, const plan_contraction *c) {
    if (c->input.type == TOSART_INT16)
        return &kernels->words;
    /* Less their zero point, weights may not fit a byte. */
    return kernels->bytes.stage && !c->weight_zero_point ? &kernels->bytes : &kernels->widened;
}

void build_integer_depthwise(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const depthwise_integers *kernels = builder->target->kernels.depthwise_integers;
    integer_job *state = NEW(builder->memory, integer_job);
    state->method = choose_method(kernels, c);
    state->stacks = ceil_div(c->height.kernel, state->method->depth);
    int64_t spare_rows = state->stacks * state->method->depth - c->height.kernel;
    bool is_lone = c->width.output == 1 && depthwise_turns(c) == 1;
    state->phases = c->height.dilation == 1 && !is_lone ? spare_rows / c->height.stride + 1 : 1;
    state->wide = cpu_needs_wide_sums(builder->plan, c, depthwise_turns(c) * c->height.kernel * c->width.kernel);
    depthwise_job *job = &state->job;
    *job = (depthwise_job){.contraction = c,
                           .lanes = kernels->lanes,
                           .taps = state->phases * depthwise_turns(c) * state->stacks * c->width.kernel,
                           .pack_channel = pack_channel};
    window_job *window = &job->window;
    window_job_init(builder, window, step, &c->input, c->height, c->width);
    window->compute = compute;
    choose_tiles(state, builder->target);
    state->taps = find_taps(builder->memory, state, window->block_channels);
    state->last_taps = find_taps(builder->memory, state, window->channels % window->block_channels);
    if (is_lone)
        find_lone_pixels(builder->memory, state);
    make_padding(builder->memory, state);
    depthwise_pack(builder, job, (depthwise_layout){state->method, .phases = state->phases, .is_wide = state->wide});
    job->bias = cpu_locate_exactly(builder, &c->bias);
    state->rescale = depthwise_pack_rescale(builder, job);
    cpu_name_kernel(builder, "%s_%s%s", depthwise_turns(c) > 1 ? "grouped" : "depthwise", state->method->name,
                    state->wide ? "_scalar_finish" : "");
    int64_t sums_bytes = state->wide ? window->tile_pixels * window->block_channels * (int64_t)sizeof(int32_t) : 0;
    window_job_add(builder, window,
                   (DEPTHWISE_CYCLES_PER_TAP * (double)(depthwise_turns(c) * state->stacks * c->width.kernel) + 3) /
                       kernels->lanes,
                   (size_t)(state->sums_at + sums_bytes));
}
