/* Integer depthwise convolution: a ring of staged input rows slides down each tile. See kernels/window.h. */
#include "base/numbers.h"
#include "cpu/depthwise.h"

enum { BLOCK_CHANNELS = 64, RING_BYTES = 18 << 10 };

typedef struct integer_job {
    depthwise_job job;
    const depthwise_method *method;
    rescale_parameters rescale;
    bool wide; /* the bias and the RESCALE need 64 bits, so the kernel gives raw sums */

    /* A kernel row is `groups` dot products. Group g of pixel x is at position x + g * group_step of its tile. */
    int64_t groups, group_step, positions;
    const int64_t *pixels; /* [tile][position][depth] */
    int64_t slots, vector_stride, slot_bytes;
    const uint8_t *padding, *padding_slot;
    int64_t tags_at, taps_at, sums_at; /* in scratch memory, after the slots */
} integer_job;

static int64_t weight_at(const plan_contraction *c, const void *weights, int64_t y, int64_t x) {
    return load_int(c->weights.type, weights, y * c->weights.strides[0] + x * c->weights.strides[1]) -
           c->weight_zero_point;
}

static void pack_channel(const depthwise_job *job, const void *weights, const void *bias, int32_t *packed) {
    const integer_job *state = (const integer_job *)job;
    const plan_contraction *c = job->contraction;
    int depth = state->method->depth, bits = 32 / depth;
    int64_t total = 0;
    int32_t *lane = packed;
    for (int64_t y = 0; y < c->height.kernel; y++) {
        for (int64_t first = 0; first < c->width.kernel; first += depth) {
            uint32_t group = 0;
            for (int j = 0; j < depth && first + j < c->width.kernel; j++) {
                int64_t weight = weight_at(c, weights, y, first + j);
                group |= ((uint32_t)weight & ((1U << bits) - 1)) << bits * j;
                total += weight;
            }
            *(lane += job->lanes) = (int32_t)group;
        }
    }
    /* Padding is staged as the zero point, so every output is too large by the same amount. */
    *packed =
        state->wide
            ? 0
            : (int32_t)(load_int(c->bias.type, bias, 0) - total * (c->input_zero_point + state->method->input_lift));
}

/* Whether int16 inputs can give a sum that, with its bias, does not fit 32 bits. */
static bool needs_wide_sums(const plan *planned, const plan_contraction *c) {
    if (c->input.type != TOSART_INT16)
        return false;
    const void *bias = plan_constant(planned, &c->bias);
    if (!bias || !c->finish.multiplier)
        return true;
    int64_t largest = (int64_t)c->height.kernel * c->width.kernel * INT8_MIN * INT16_MIN;
    for (int64_t channel = 0; channel < c->bias.dims[0]; channel++) {
        int64_t value = load_int(c->bias.type, bias, channel * c->bias.strides[0]);
        if (value > INT32_MAX - largest || value < INT32_MIN + largest)
            return true;
    }
    return false;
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

static void stage_row(const integer_job *state, const uint8_t *row, const window_run *run, uint8_t *slot) {
    const window_job *window = &state->job.window;
    state->method->stage(&(depthwise_staging){
        .row = row,
        .padding = state->padding,
        .pixels = state->pixels + (run->x ? run->x / window->tile_pixels : 0) * state->positions * state->method->depth,
        .pixel_stride = window->columns.pixel_stride,
        .positions = run->pixels + (state->groups - 1) * state->group_step,
        .vectors = (run->channels + state->job.lanes - 1) >> __builtin_ctzll((uint64_t)state->job.lanes),
        .staged = slot,
        .vector_stride = state->vector_stride,
    });
}

static void compute(const window_job *window, const window_place *place, const window_run *run) {
    const integer_job *state = (const integer_job *)window;
    const plan_axis *axis = &window->height;
    int64_t *tags = (int64_t *)(place->scratch + state->tags_at); /* the input row that each slot holds */
    const uint8_t **taps = (const uint8_t **)(place->scratch + state->taps_at), **tap = taps;
    for (int64_t slot = 0; !place->continues && slot < state->slots; slot++)
        tags[slot] = -1;
    for (int64_t k = 0, y = place->y * axis->stride - axis->pad; k < axis->kernel; k++, y += axis->dilation) {
        const uint8_t *staged = state->padding_slot;
        if (y >= 0 && y < axis->input) {
            int64_t slot = y % state->slots;
            if (tags[slot] != y)
                stage_row(state, place->image + y * window->input_row_stride, run,
                          place->scratch + slot * state->slot_bytes);
            tags[slot] = y;
            staged = place->scratch + slot * state->slot_bytes;
        }
        for (int64_t g = 0; g < state->groups; g++)
            *tap++ = staged + g * state->group_step * 4 * state->job.lanes;
    }
    const plan_finish *finish = &state->job.contraction->finish;
    depthwise_sums sums = {taps, state->job.taps, state->vector_stride, depthwise_weights(&state->job, place, run),
                           NULL, TOSART_INT32};
    if (state->wide) {
        window_run raw = *run;
        raw.output = place->scratch + state->sums_at;
        raw.output_stride = run->channels * (int64_t)sizeof(int32_t);
        state->method->sum(&sums, &raw);
        finish_wide(state, place->thread, (const int32_t *)raw.output, run);
        return;
    }
    sums.rescale = finish->multiplier ? &state->rescale : NULL;
    sums.type = finish->type;
    state->method->sum(&sums, run);
}

/* Where one group of a pixel is the first group of a later pixel, they share positions. Else each has its own run. */
static void choose_tiles(integer_job *state) {
    window_job *window = &state->job.window;
    const window_columns *columns = &window->columns;
    int64_t group_span = state->method->depth * columns->dilation, vector_bytes = 4 * state->job.lanes;
    window->block_channels = min64(window->channels, BLOCK_CHANNELS);
    int64_t vectors = ceil_div(window->block_channels, state->job.lanes);
    int64_t fitting = RING_BYTES / (window->height.kernel * vectors * vector_bytes);
    int64_t tiles = ceil_div(window->pixels, round_up(max64(fitting, 1), DEPTHWISE_PIXELS) + DEPTHWISE_PIXELS);
    window->tile_pixels = round_up(ceil_div(window->pixels, tiles), DEPTHWISE_PIXELS);
    state->group_step =
        group_span % columns->stride ? window->tile_pixels : min64(group_span / columns->stride, window->tile_pixels);
    state->positions = window->tile_pixels + (state->groups - 1) * state->group_step;
    state->slots = min64((int64_t)(window->height.kernel - 1) * window->height.dilation + 1, window->height.input);
    state->vector_stride = state->positions * vector_bytes;
    state->slot_bytes = vectors * state->vector_stride;
    state->tags_at = state->slots * state->slot_bytes;
    state->taps_at = state->tags_at + state->slots * (int64_t)sizeof(int64_t);
    state->sums_at = state->taps_at + state->job.taps * (int64_t)sizeof(void *);
}

static void find_pixels(arena *memory, integer_job *state) {
    const window_job *window = &state->job.window;
    const window_columns *columns = &window->columns;
    int depth = state->method->depth;
    int64_t *pixel =
        NEW_ARRAY(memory, int64_t, ceil_div(window->pixels, window->tile_pixels) * state->positions * depth);
    state->pixels = pixel;
    for (int64_t x = 0; x < window->pixels; x += window->tile_pixels) {
        for (int64_t position = 0; position < state->positions; position++) {
            int64_t group = min64(position / state->group_step, state->groups - 1);
            int64_t start = (x + position - group * state->group_step) * columns->stride - columns->pad;
            for (int j = 0; j < depth; j++) {
                int64_t input = start + (group * depth + j) * columns->dilation;
                *pixel++ = input >= 0 && input < columns->width ? input : -1;
            }
        }
    }
}

static void make_padding(arena *memory, integer_job *state) {
    const plan_contraction *c = state->job.contraction;
    uint8_t *padding = arena_buffer(memory, BLOCK_CHANNELS * sizeof(int16_t));
    for (int channel = 0; channel < BLOCK_CHANNELS; channel++)
        store_int(c->input.type, padding, channel, c->input_zero_point);
    state->padding = padding;
    integer_job flat = *state;
    flat.job.window.columns.pixel_stride = 0;
    uint8_t *slot = arena_buffer(memory, (size_t)state->slot_bytes);
    stage_row(&flat, padding,
              &(window_run){.pixels = flat.job.window.tile_pixels, .channels = flat.job.window.block_channels}, slot);
    state->padding_slot = slot;
}

void build_integer_depthwise(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const depthwise_integers *kernels = PICK_DOT(depthwise_integers, builder->isa);
    integer_job *state = NEW(builder->memory, integer_job);
    bool bytes = kernels->bytes.stage && !c->weight_zero_point;
    state->method = c->input.type == TOSART_INT16 ? &kernels->words : bytes ? &kernels->bytes : &kernels->widened;
    state->groups = ceil_div(c->width.kernel, state->method->depth);
    state->wide = needs_wide_sums(builder->plan, c);
    depthwise_job *job = &state->job;
    *job = (depthwise_job){.contraction = c,
                           .lanes = kernels->lanes,
                           .taps = c->height.kernel * state->groups,
                           .pack_channel = pack_channel};
    window_job *window = &job->window;
    window_job_init(builder, window, step, &c->input, c->height, c->width);
    window->compute = compute;
    choose_tiles(state);
    find_pixels(builder->memory, state);
    make_padding(builder->memory, state);
    depthwise_pack(builder, job,
                   arena_printf(builder->memory, "%s %d %d %d", state->method->name, c->input_zero_point,
                                c->weight_zero_point, state->wide));
    job->bias = cpu_locate_exactly(builder, &c->bias);
    const plan_finish *f = &c->finish;
    if (f->multiplier) {
        rescale_description scales = {window->channels, f->multiplier, f->shift, false,
                                      f->double_round,  f->zero_point, f->min,   f->max};
        state->rescale = rescale_pack(&scales, arena_buffer(builder->memory, rescale_packed_bytes(window->channels)));
    }
    cpu_name_kernel(builder, "depthwise_%s%s", state->method->name, state->wide ? "_scalar_finish" : "");
    int64_t sums_bytes = state->wide ? window->tile_pixels * window->block_channels * (int64_t)sizeof(int32_t) : 0;
    window_job_add(builder, window, (0.6 * (double)job->taps + 4) / kernels->lanes,
                   (size_t)(state->sums_at + sums_bytes));
}
