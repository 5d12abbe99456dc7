/* Int8 depthwise convolution of 3x3, the commonest by far, which needs no staging. */
#include <string.h>

#include "backends/cpu/window/depthwise.h"
#include "base/numbers.h"

enum { MAX_FOLD = 16 };

typedef struct walk_job {
    depthwise_job job;
    depthwise_3x3 filter;
    depthwise_3x3_function *kernel;
    int32_t input_lift;
    int64_t walk_rows;
} walk_job;

static void pack_bytes(const depthwise_job *job, const void *weights, const void *bias, int64_t place,
                       int32_t *packed) {
    (void)place;
    const plan_contraction *c = job->contraction;
    int64_t total = 0;
    for (int64_t y = 0; y < 3; y++) {
        int8_t lane[4] = {0};
        for (int64_t x = 0; x < 3; x++) {
            lane[x] = ((const int8_t *)weights)[y * c->weights.strides[0] + x * c->weights.strides[1]];
            total += lane[x];
        }
        memcpy(packed + (1 + y) * job->lanes, lane, sizeof lane);
    }
    /* Padding is read as the zero point, so every output is too large by the same amount. */
    *packed = (int32_t)(load_int(c->bias.type, bias, 0) -
                        total * (c->input_zero_point + ((const walk_job *)job)->input_lift));
}

/* Rows are counted through all images. */
static void run_rows(const void *argument, const cpu_thread *thread, int64_t begin, int64_t end) {
    const walk_job *state = argument;
    const window_job *job = &state->job.window;
    while (begin < end) {
        int64_t image = begin / job->rows, y = begin % job->rows, left = min64(end - begin, job->rows - y);
        depthwise_descent descent = {
            .image = (const uint8_t *)cpu_resolve(thread, job->input) + image * job->input_image_stride,
            .top = y * job->height.stride - job->height.pad,
            .rows = ceil_div(left, ceil_div(left, state->walk_rows)),
            .weights = state->job.packed ? state->job.packed : thread->shared,
            .output = job->epilogue ? thread->scratch
                                    : (uint8_t *)cpu_resolve(thread, job->output) + image * job->output_strides[0] +
                                          y * job->output_strides[1],
        };
        state->kernel(&state->filter, &descent);
        if (job->epilogue)
            cpu_expression_run(job->epilogue, thread,
                               &(cpu_tile){begin * job->pixels, descent.rows * job->pixels, 0, job->channels,
                                           descent.output, job->channels});
        begin += descent.rows;
    }
}

static void run_items(const void *argument, const cpu_thread *thread, int64_t begin, int64_t end) {
    const window_job *job = argument;
    run_rows(job, thread, begin * job->item_rows, min64(end * job->item_rows, job->images * job->rows));
}

static int64_t vectors_in_row(const depthwise_3x3 *filter, int64_t fold, int64_t vector_bytes) {
    return filter->pixels / fold * ceil_div(fold * filter->channels, vector_bytes) +
           ceil_div(filter->pixels % fold * filter->channels, vector_bytes);
}

/* Folding multiplies the packed weights, so it has to save a tenth of the work. */
static int64_t choose_fold(const depthwise_3x3 *filter, int64_t vector_bytes) {
    int64_t best = 1;
    if (vector_bytes < 64 || filter->vertical_stride != 1 || filter->columns.stride != 1 ||
        filter->columns.pixel_stride != filter->channels || filter->output_pixel_stride != filter->channels)
        return best;
    for (int64_t fold = 2; fold <= min64(MAX_FOLD, filter->pixels); fold++)
        if (10 * vectors_in_row(filter, fold, vector_bytes) < 9 * vectors_in_row(filter, best, vector_bytes))
            best = fold;
    return best;
}

static void describe_filter(walk_job *state, int64_t vector_bytes) {
    const window_job *window = &state->job.window;
    state->filter = (depthwise_3x3){
        .columns = window->columns,
        .height = window->height.input,
        .row_stride = window->input_row_stride,
        .vertical_stride = window->height.stride,
        .pixels = window->pixels,
        .channels = window->channels,
        .output_pixel_stride = window->epilogue ? window->channels : window->output_strides[2],
        .output_row_stride = window->epilogue ? window->pixels * window->channels : window->output_strides[1],
    };
    state->filter.fold = choose_fold(&state->filter, vector_bytes);
    memset(state->filter.padding, state->job.contraction->input_zero_point, sizeof state->filter.padding);
}

/* Which channel each packed lane belongs to. Zipping gives lane j of a group of vector i that group's byte 4i + j. */
static void order_channels(arena *memory, walk_job *state) {
    depthwise_job *job = &state->job;
    job->packed_lanes = round_up(state->filter.fold * job->window.channels, 4 * job->lanes);
    int64_t *channels = NEW_ARRAY(memory, int64_t, job->packed_lanes);
    for (int64_t i = 0; i < job->packed_lanes; i++) {
        int64_t lane = i % job->lanes, vector = i / job->lanes % 4;
        int64_t element = i - i % (4 * job->lanes) + lane / 4 * 16 + vector * 4 + lane % 4;
        channels[i] = element % job->window.channels;
    }
    job->lane_channels = channels;
}

static void add_job(cpu_builder *builder, walk_job *state) {
    window_job *window = &state->job.window;
    const depthwise_3x3 *filter = &state->filter;
    int64_t rows = window->images * window->rows;
    double row_cycles = DEPTHWISE_WALK_CYCLES * (double)vectors_in_row(filter, filter->fold, 4 * state->job.lanes);
    window->item_rows = ceil_div(rows, round_up(ceil_div(rows, DEPTHWISE_MAX_WALK_ROWS), builder->threads));
    state->walk_rows = min64(DEPTHWISE_MAX_WALK_ROWS, window->rows);
    if (window->epilogue) {
        int64_t fitting = l1_eighths(builder->target, DEPTHWISE_RESULT_EIGHTHS) / filter->output_row_stride;
        state->walk_rows = min64(max64(fitting, DEPTHWISE_MIN_WALK_ROWS), state->walk_rows);
        cpu_reserve_scratch(builder, (size_t)(state->walk_rows * filter->output_row_stride));
        row_cycles += cpu_expression_cycles(window->epilogue) * (double)(window->pixels * window->channels);
    }
    cpu_add_job(builder,
                (cpu_job){run_items, state, ceil_div(rows, window->item_rows), row_cycles * (double)rows, run_rows});
}

static bool suits(const plan_contraction *c, const depthwise_integers *integers) {
    if (c->height.kernel != 3 || c->width.kernel != 3 || c->height.dilation != 1 || c->height.stride > 2 ||
        depthwise_turns(c) > 1)
        return false;
    /* Pixels that are narrow and cannot be folded would leave most lanes idle. */
    bool folds = c->height.stride == 1 && c->width.stride == 1;
    return c->input.type == TOSART_INT8 && c->finish.type == TOSART_INT8 && integers->walk && !c->weight_zero_point &&
           (folds || c->input.dims[3] > 2 * (int64_t)integers->lanes);
}

bool build_3x3_depthwise(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const depthwise_integers *integers = builder->target->kernels.depthwise_integers;
    if (!suits(c, integers))
        return false;
    walk_job *state = NEW(builder->memory, walk_job);
    depthwise_job *job = &state->job;
    *job = (depthwise_job){.contraction = c, .lanes = integers->lanes, .taps = 3, .pack_channel = pack_bytes};
    state->kernel = integers->walk;
    state->input_lift = integers->bytes.input_lift;
    window_job_init(builder, &job->window, step, &c->input, c->height, c->width);
    describe_filter(state, 4 * job->lanes);
    order_channels(builder->memory, state);
    depthwise_pack(builder, job, (depthwise_layout){.fold = state->filter.fold});
    state->filter.rescale = depthwise_pack_rescale(builder, job);
    cpu_name_kernel(builder, "depthwise_i8_3x3");
    add_job(builder, state);
    return true;
}
