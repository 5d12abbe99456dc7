#include "backends/cpu/window/window_job.h"

#include "base/numbers.h"

void window_job_init(cpu_builder *builder, window_job *job, const plan_step *step, const plan_view *input,
                     plan_axis height, plan_axis width) {
    const plan_view *output = &step->output;
    int64_t input_size = (int64_t)tosart_type_size(input->type), output_size = (int64_t)tosart_type_size(output->type);
    *job = (window_job){
        .height = height,
        .columns = {width.input, input->strides[2] * input_size, width.kernel, width.stride, width.dilation, width.pad},
        .input_row_stride = input->strides[1] * input_size,
        .input = cpu_locate(builder, input),
        .input_image_stride = input->strides[0] * input_size,
        .input_size = input_size,
        .images = output->dims[0],
        .rows = output->dims[1],
        .pixels = output->dims[2],
        .channels = output->dims[3],
        .output_size = output_size,
        .block_channels = min64(WINDOW_BLOCK_BYTES / input_size, output->dims[3]),
        .tile_pixels = output->dims[2],
    };
    if (step->expression) {
        job->epilogue = cpu_expression_compile(builder, step->expression);
        job->tile_pixels =
            min64(job->pixels, round_up(ceil_div(WINDOW_EPILOGUE_ELEMENTS, job->block_channels), DEPTHWISE_PIXELS));
        return;
    }
    job->output = cpu_locate(builder, output);
    for (int axis = 0; axis < 3; axis++)
        job->output_strides[axis] = output->strides[axis] * output_size;
}

window_rows window_rows_at(const window_job *job, const window_place *place, int64_t *first_tap) {
    const plan_axis *axis = &job->height;
    int64_t top = place->y * axis->stride - axis->pad, first = 0, end = axis->kernel;
    if (top < 0)
        first = min64(axis->dilation == 1 ? -top : ceil_div(-top, axis->dilation), end);
    if (top + (end - 1) * axis->dilation >= axis->input)
        end = axis->dilation == 1 ? axis->input - top : ceil_div(axis->input - top, axis->dilation);
    *first_tap = first;
    return (window_rows){place->image + (top + first * axis->dilation) * job->input_row_stride, max64(end - first, 0),
                         axis->dilation * job->input_row_stride};
}

/* Rows are counted through all images. */
static void compute_tile(const window_job *job, const cpu_thread *thread, window_run run, int64_t begin, int64_t end) {
    const uint8_t *input = (const uint8_t *)cpu_resolve(thread, job->input) + run.channel * job->input_size;
    int64_t image = begin / job->rows;
    window_place place = {
        .y = begin % job->rows, .scratch = (uint8_t *)thread->scratch + job->tile_bytes, .thread = thread};
    for (int64_t row = begin; row < end; row++) {
        place.image = input + image * job->input_image_stride;
        place.rows_left = min64(end - row, job->rows - place.y);
        if (job->epilogue) {
            run.output = thread->scratch;
            run.output_stride = run.channels * job->output_size;
            job->compute(job, &place, &run);
            cpu_expression_run(job->epilogue, thread,
                               &(cpu_tile){row * job->pixels + run.x, run.pixels, run.channel, run.channels, run.output,
                                           run.channels});
        } else {
            run.output_stride = job->output_strides[2];
            run.output = (uint8_t *)cpu_resolve(thread, job->output) + image * job->output_strides[0] +
                         place.y * job->output_strides[1] + run.x * run.output_stride + run.channel * job->output_size;
            job->compute(job, &place, &run);
        }
        place.rows_done++;
        if (++place.y == job->rows) {
            place.y = place.rows_done = 0;
            image++;
        }
    }
}

static void compute_block(const window_job *job, const cpu_thread *thread, int64_t block, int64_t begin, int64_t end) {
    window_run run = {.channel = block * job->block_channels};
    run.channels = min64(job->block_channels, job->channels - run.channel);
    for (; run.x < job->pixels; run.x += job->tile_pixels) {
        run.pixels = min64(job->tile_pixels, job->pixels - run.x);
        compute_tile(job, thread, run, begin, end);
    }
}

static void run_rows(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const window_job *job = state;
    for (int64_t block = 0; block < job->blocks; block++)
        compute_block(job, thread, block, begin, end);
}

static void run_items(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const window_job *job = state;
    for (int64_t item = begin; item < end; item++) {
        int64_t first = item / job->blocks * job->item_rows;
        compute_block(job, thread, item % job->blocks, first, min64(first + job->item_rows, job->images * job->rows));
    }
}

void window_job_add(cpu_builder *builder, window_job *job, double cycles, size_t scratch_bytes) {
    int64_t rows = job->images * job->rows;
    job->item_rows = ceil_div(rows, round_up(ceil_div(rows, WINDOW_ITEM_ROWS), builder->threads));
    job->blocks = ceil_div(job->channels, job->block_channels);
    if (job->epilogue) {
        job->tile_bytes =
            round_up(job->tile_pixels * job->block_channels * job->output_size + BUFFER_SLACK, CACHE_LINE);
        cycles += cpu_expression_cycles(job->epilogue);
    }
    cpu_reserve_scratch(builder, (size_t)job->tile_bytes + scratch_bytes);
    cpu_add_job(builder, (cpu_job){
                             .run = run_items,
                             .state = job,
                             .items = ceil_div(rows, job->item_rows) * job->blocks,
                             .cycles = cycles * (double)(rows * job->pixels * job->channels),
                             .run_rows = run_rows,
                         });
}
