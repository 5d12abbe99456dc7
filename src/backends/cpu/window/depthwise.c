/* Packing for depthwise convolution, and its float form. */
#include "backends/cpu/window/depthwise.h"

#include <string.h>

#include "backends/cpu/runtime/packing.h"
#include "backends/cpu/steps.h"
#include "base/numbers.h"

static int64_t count_lanes(const depthwise_job *job) {
    return job->lane_channels ? job->packed_lanes : job->window.channels;
}

static int64_t channel_of(const depthwise_job *job, int64_t lane) {
    return job->lane_channels ? job->lane_channels[lane] : lane;
}

static void pack_channels(const depthwise_job *job, const char *weights, const char *bias, int32_t *packed,
                          int64_t begin, int64_t end) {
    const plan_contraction *c = job->contraction;
    int64_t weight_stride = c->weights.strides[2] * (int64_t)tosart_type_size(c->weights.type);
    int64_t bias_stride = c->bias.strides[0] * (int64_t)tosart_type_size(c->bias.type);
    for (int64_t i = begin; i < end; i++) {
        int64_t channel = channel_of(job, i), lane = i % job->lanes;
        job->pack_channel(job, weights + channel * weight_stride, bias + channel * bias_stride,
                          channel % depthwise_turns(c), packed + (i - lane) * (1 + job->taps) + lane);
    }
}

static void pack_for_run(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const depthwise_job *job = state;
    pack_channels(job, cpu_resolve(thread, job->weights), cpu_resolve(thread, job->bias), thread->shared, begin, end);
}

typedef struct constants {
    const depthwise_job *job;
    const void *weights, *bias;
} constants;

static bool pack_once(const void *argument, void *packed) {
    const constants *given = argument;
    pack_channels(given->job, given->weights, given->bias, packed, 0, count_lanes(given->job));
    return true;
}

void depthwise_pack(cpu_builder *builder, depthwise_job *job, depthwise_layout layout) {
    const plan_contraction *c = job->contraction;
    int64_t channels = count_lanes(job);
    size_t bytes = (size_t)(round_up(channels, job->lanes) * (1 + job->taps)) * sizeof(int32_t);
    constants given = {job, plan_constant(builder->plan, &c->weights), plan_constant(builder->plan, &c->bias)};
    if (given.weights && given.bias) {
        cpu_packing packing = cpu_packing_of(builder, &c->weights);
        cpu_packing_add_constant(&packing, &c->bias);
        cpu_packing_add_numbers(&packing, c->weights.dims, c->weights.rank);
        CPU_PACKING_ADD(&packing, (intptr_t)job->pack_channel, c->input_zero_point, c->weight_zero_point,
                        c->height.stride, (intptr_t)layout.method, layout.fold, layout.phases, layout.is_wide);
        job->packed = cpu_pack_weights(&packing, bytes, pack_once, &given);
        return;
    }
    job->weights = cpu_locate_exactly(builder, &c->weights);
    job->bias = cpu_locate_exactly(builder, &c->bias);
    cpu_reserve_shared(builder, bytes);
    cpu_add_job(builder, (cpu_job){.run = pack_for_run,
                                   .state = job,
                                   .items = channels,
                                   .cycles = DEPTHWISE_PACKING_CYCLES * (double)(channels * job->taps)});
}

rescale_parameters depthwise_pack_rescale(cpu_builder *builder, const depthwise_job *job) {
    const plan_finish *f = &job->contraction->finish;
    if (!f->multiplier)
        return (rescale_parameters){0};
    int64_t lanes = count_lanes(job);
    int32_t *multipliers = NEW_ARRAY(builder->memory, int32_t, lanes);
    int8_t *shifts = NEW_ARRAY(builder->memory, int8_t, lanes);
    for (int64_t lane = 0; lane < lanes; lane++) {
        multipliers[lane] = f->multiplier[channel_of(job, lane)];
        shifts[lane] = f->shift[channel_of(job, lane)];
    }
    rescale_description scales = {lanes, multipliers, shifts, false, f->double_round, f->zero_point, f->min, f->max};
    return rescale_pack(&scales, arena_buffer(builder->memory, rescale_packed_bytes(lanes)));
}

typedef struct float_job {
    depthwise_job job;
    depthwise_floats filter;
    depthwise_float_function *kernel;
} float_job;

static void pack_floats(const depthwise_job *job, const void *weights, const void *bias, int64_t place,
                        int32_t *packed) {
    const int64_t *dims = job->contraction->weights.dims, *strides = job->contraction->weights.strides;
    memcpy(packed, bias, sizeof(float));
    for (int64_t turn = 0; turn < dims[3]; turn++) {
        int64_t visited = place_at_turn(place, turn);
        for (int64_t tap = 0; tap < dims[0] * dims[1]; tap++) {
            int64_t at = tap / dims[1] * strides[0] + tap % dims[1] * strides[1] + visited * strides[3];
            packed += job->lanes;
            memcpy(packed + visited - place, (const char *)weights + 4 * at, sizeof(float));
        }
    }
}

static void compute_floats(const window_job *window, const window_place *place, const window_run *run) {
    const float_job *state = (const float_job *)window;
    int64_t first_row;
    window_rows rows = window_rows_at(window, place, &first_row);
    state->kernel(&state->filter, (const float *)depthwise_weights(&state->job, place, run),
                  first_row * window->columns.kernel, &rows, run);
}

static void build_float_depthwise(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const window_kernels *kernels = builder->target->kernels.windows;
    float_job *state = NEW(builder->memory, float_job);
    depthwise_job *job = &state->job;
    *job = (depthwise_job){.contraction = c,
                           .lanes = kernels->lanes,
                           .taps = depthwise_turns(c) * c->height.kernel * c->width.kernel,
                           .pack_channel = pack_floats};
    window_job_init(builder, &job->window, step, &c->input, c->height, c->width);
    job->window.compute = compute_floats;
    if (depthwise_turns(c) > 1) {
        int64_t fitting = ceil_div(l1_eighths(builder->target, GROUPED_WEIGHT_EIGHTHS), 4 * job->taps);
        job->window.block_channels = min64(job->window.block_channels, round_up(fitting, job->lanes));
    }
    state->filter = (depthwise_floats){job->window.columns, job->taps / depthwise_turns(c), depthwise_turns(c),
                                       c->finish.low, c->finish.high};
    state->kernel = kernels->choose_depthwise(&state->filter);
    depthwise_pack(builder, job, (depthwise_layout){0});
    cpu_name_kernel(builder, "%s_f32", depthwise_turns(c) > 1 ? "grouped" : "depthwise");
    window_job_add(builder, &job->window, (DEPTHWISE_CYCLES_PER_TAP * (double)job->taps + 2) / kernels->lanes, 0);
}

void cpu_build_depthwise(cpu_builder *builder, const plan_step *step) {
    if (step->contraction.input.type == TOSART_FP32)
        build_float_depthwise(builder, step);
    else if (!build_3x3_depthwise(builder, step))
        build_integer_depthwise(builder, step);
}
