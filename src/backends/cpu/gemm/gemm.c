/* Convolution and MATMUL as matrix products. Pixels are cut into shares, so that a thread keeps the same part of every
 * tensor. An item is a piece of a share's pixels, by a set of panels. */
#include "backends/cpu/gemm/choice.h"
#include "backends/cpu/gemm/output.h"
#include "backends/cpu/gemm/plain_sum.h"
#include "backends/cpu/gemm/weights.h"
#include "backends/cpu/steps.h"
#include "base/numbers.h"

/* So many products fit 32 bits: of an int16 and a byte, and of two bytes. */
enum { WIDE_CHUNK_PRODUCTS = 256, PLANE_CHUNK_PRODUCTS = 32768 };
/* Narrow weights are decoded in registers for so many rows. For more they are widened first, once for each piece. */
enum { MAX_DECODING_ROWS = 2, WIDENING_PIECE_PIXELS = 256 };

typedef struct gemm_job {
    gemm_shape shape;
    gemm_window window;
    gemm_weights weights;
    gemm_output output;
    const gemm_kernel *kernel;
    gemm_task task; /* copying it is quicker than clearing a new one */
    cpu_address input;
    float_dot_function *plain_dot;
    bool widens;         /* the weights are packed for a narrower kernel than `kernel` */
    bool streams;        /* a set of panels overflows the second-level cache */
    int64_t panel_bytes; /* as `kernel` reads one */
    int64_t chunk_slices;
    int64_t span_panels, set_panels, sets, shares, share_unit, piece_pixels, pieces;
    int64_t row_pixels;                                                            /* for run_rows */
    int64_t sums_stride;                                                           /* of 32-bit sums */
    size_t staged, surveyed, row_corrections, sums, totals, span, panels, widened; /* offsets in scratch memory */
} gemm_job;

/* Moves the task on to the chunk of slices that starts at `first`. */
static void start_chunk(const gemm_job *job, gemm_task *task, int64_t first, int64_t slice_bytes) {
    if (first)
        task->weights += task->slices * slice_bytes;
    task->slice_offsets = job->window.slice_offsets + first;
    task->slices = min64(job->chunk_slices, job->window.slices - first);
}

static void make_row_corrections(const gemm_job *job, gemm_task task, int64_t first, int64_t slices,
                                 uint8_t *corrections) {
    const gemm_kernel *kernel = job->kernel;
    task.slice_offsets = job->window.slice_offsets + first;
    task.slices = slices;
    task.weights = job->weights.zero_point_panel.packed + first * gemm_slice_bytes(kernel, kernel->lanes);
    task.bias = job->weights.zero_point_panel.bias;
    task.row_corrections = NULL;
    task.prefetches = false;
    task.result = corrections;
    task.columns = kernel->lanes;
    task.result_stride = task.columns * (int64_t)sizeof(int32_t);
    kernel->multiply(&task);
}

static void multiply_panel(const gemm_job *job, gemm_task *task, const gemm_tail *tail, uint8_t *scratch) {
    const gemm_kernel *kernel = job->kernel;
    int64_t slice_bytes = gemm_slice_bytes(kernel, task->columns);
    task->bias_stride = 0;
    task->row_corrections = job->weights.zero_point_panel.packed ? scratch + job->row_corrections : NULL;
    start_chunk(job, task, 0, slice_bytes);
    for (int64_t next = task->slices; next < job->window.slices; next += task->slices) {
        gemm_task summing = *task;
        summing.tail = NULL;
        summing.rescale = NULL;
        summing.columns = (int)round_up(task->columns, kernel->lanes);
        task->bias = summing.result = scratch + job->sums;
        task->bias_stride = summing.result_stride = summing.columns * (int64_t)sizeof(int32_t);
        task->row_corrections = NULL;
        kernel->multiply(&summing);
        start_chunk(job, task, next, slice_bytes);
    }
    gemm_output_finish(&job->output, kernel, task, tail, scratch + job->sums);
}

/* Moves a task that has the first planes of its input and weights on to those of `pass`. */
static gemm_task start_pass(const gemm_job *job, gemm_task task, int pass, int64_t slice_bytes) {
    int input_planes = gemm_input_planes(job->kernel);
    task.input_plane = pass % input_planes;
    task.weight_plane = pass / input_planes;
    task.input += task.input_plane * job->window.plane_bytes;
    if (job->kernel->split)
        task.weights += task.weight_plane * job->window.slices * slice_bytes;
    return task;
}

/* Each chunk's 32-bit sums start from zero, and are added to 64-bit totals. */
static void multiply_wide_panel(const gemm_job *job, const cpu_thread *thread, gemm_task task) {
    uint8_t *scratch = thread->scratch;
    gemm_tile tile = {.sums = task.bias,
                      .result = task.result,
                      .result_stride = task.result_stride,
                      .rows = task.rows,
                      .column = task.column,
                      .columns = task.columns};
    int64_t slice_bytes = gemm_slice_bytes(job->kernel, task.columns);
    task.bias = gemm_zeros;
    task.result = scratch + job->sums;
    task.result_stride = job->sums_stride;
    task.columns = (int)round_up(task.columns, job->kernel->lanes);
    gemm_tile adding = {.sums = task.result,
                        .result = scratch + job->totals,
                        .sums_stride = job->sums_stride,
                        .result_stride = 2 * job->sums_stride,
                        .rows = task.rows,
                        .columns = task.columns};
    const gemm_task whole = task;
    for (int pass = 0; pass < gemm_passes(job->kernel); pass++) {
        task = start_pass(job, whole, pass, slice_bytes);
        for (int64_t first = 0; first < job->window.slices; first += job->chunk_slices) {
            start_chunk(job, &task, first, slice_bytes);
            if (job->weights.zero_point_panel.packed) {
                make_row_corrections(job, task, first, task.slices, scratch + job->row_corrections);
                task.row_corrections = scratch + job->row_corrections;
            }
            job->kernel->multiply(&task);
            job->output.finishes->add_wide(&adding, tile.sums, tile.sums_stride,
                                           8 * (task.input_plane + task.weight_plane));
            tile.sums = adding.result;
            tile.sums_stride = adding.result_stride;
        }
    }
    gemm_output_finish_int48(&job->output, thread, &tile, task.result);
}

typedef struct panel_set {
    int64_t batch, column, end_column;
    gemm_panels panels;
    bool cold; /* until a block has passed over it */
} panel_set;

typedef struct block_origin {
    const gemm_job *job;
    const cpu_thread *thread;
    const uint8_t *input;
    int64_t batch, pixel;
} block_origin;

static float repair_sum(const void *state, int64_t row, int64_t column) {
    const block_origin *origin = state;
    const gemm_job *job = origin->job;
    const uint8_t *weights = cpu_resolve(origin->thread, job->weights.source);
    plain_operands operands = {&job->shape, job->plain_dot, origin->input,
                               weights + origin->batch * job->shape.batch.weight_stride};
    return gemm_plain_sum(&operands, origin->pixel + row, column);
}

static void multiply_block(const gemm_job *job, const cpu_thread *thread, const panel_set *set,
                           const gemm_block *block) {
    const gemm_output *output = &job->output;
    uint8_t *scratch = thread->scratch;
    const uint8_t *input = (const uint8_t *)cpu_resolve(thread, job->input);
    input += set->batch * job->shape.batch.input_stride;
    gemm_task task = job->task;
    task.input = gemm_window_fetch(&job->window, block, input, scratch + job->staged);
    task.rows = block->pixels;
    task.prefetches = set->cold;
    task.repair = &(gemm_repair){repair_sum, &(block_origin){job, thread, input, set->batch, block->pixel}};
    if (job->kernel->survey) {
        uint8_t *surveyed = scratch + job->surveyed;
        job->kernel->survey->input(&task, job->weights.centre, job->weights.limits, surveyed);
        task.input = surveyed;
    }
    if (job->weights.zero_point_panel.packed && !job->output.is_wide)
        make_row_corrections(job, task, 0, job->window.slices, scratch + job->row_corrections);
    int64_t row = set->batch * job->shape.pixels + block->pixel, panel_columns = job->weights.panel_columns;
    gemm_tail tail;
    gemm_tail_at(&output->tail, thread, row, &tail);
    gemm_panels panels = set->panels;
    for (int64_t first = set->column, end; first < set->end_column; first = end) {
        end = min64(first + job->span_panels * panel_columns, set->end_column);
        if (output->epilogue) {
            task.result = scratch + job->span;
            task.result_stride = (end - first) * output->size;
        } else {
            task.result = (uint8_t *)cpu_resolve(thread, output->address) +
                          set->batch * job->shape.batch.output_stride + block->output_offset + first * output->size;
            task.result_stride = job->window.output_stride;
        }
        for (task.column = first; task.column < end; task.column += panel_columns) {
            task.columns = (int)min64(panel_columns, end - task.column);
            task.weights = panels.packed;
            task.bias = panels.bias;
            if (job->output.is_wide)
                multiply_wide_panel(job, thread, task);
            else
                multiply_panel(job, &task, &tail, scratch);
            task.result += panel_columns * output->size;
            panels.packed += job->panel_bytes;
            panels.bias += panel_columns * job->weights.bias_size;
        }
        if (output->epilogue)
            cpu_expression_run(output->epilogue, thread,
                               &(cpu_tile){row, block->pixels, first, end - first, scratch + job->span, end - first});
    }
}

static void multiply_set(const gemm_job *job, const cpu_thread *thread, int64_t batch, int64_t index, int64_t pixel,
                         int64_t end_pixel) {
    const gemm_weights *weights = &job->weights;
    int64_t first = index * job->set_panels, end = min64(first + job->set_panels, weights->panel_count);
    panel_set set = {
        .batch = batch,
        .column = first * weights->panel_columns,
        .end_column = min64(end * weights->panel_columns, job->shape.columns),
        .panels = gemm_weights_fetch(weights, thread, batch, first, end, (uint8_t *)thread->scratch + job->panels),
        .cold = weights->constant.packed && !job->widens,
    };
    if (job->widens) {
        uint8_t *widened = (uint8_t *)thread->scratch + job->widened;
        gemm_weights_widen(weights, set.panels.packed, first, end, widened);
        set.panels.packed = widened;
    }
    if (end_pixel - pixel == job->window.first_block.pixels && !pixel) {
        multiply_block(job, thread, &set, &job->window.first_block);
        return;
    }
    while (pixel < end_pixel) {
        gemm_block block = gemm_window_block(&job->window, pixel, end_pixel);
        multiply_block(job, thread, &set, &block);
        pixel += block.pixels;
        set.cold = set.cold && job->streams;
    }
}

static int64_t share_start(const gemm_job *job, int64_t share) {
    return ceil_div(job->shape.pixels / job->share_unit * share, job->shares) * job->share_unit;
}

static void run_items(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const gemm_job *job = state;
    gemm_enter(job->kernel);
    for (int64_t item = begin, pieces; item < end; item += pieces) {
        /* Items are numbered as [batch][share][set][piece]. */
        int64_t piece = item % job->pieces;
        int64_t set = item / job->pieces % job->sets;
        int64_t share = item / job->pieces / job->sets % job->shares;
        int64_t batch = item / job->pieces / job->sets / job->shares;
        pieces = min64(job->pieces - piece, end - item);
        int64_t first = share_start(job, share) + piece * job->piece_pixels;
        int64_t last = min64(first + pieces * job->piece_pixels, share_start(job, share + 1));
        if (first < last)
            multiply_set(job, thread, batch, set, first, last);
    }
    gemm_leave(job->kernel);
}

/* For a job of one item, where the divisions above would show. */
static void run_whole(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    const gemm_job *job = state;
    gemm_enter(job->kernel);
    multiply_set(job, thread, 0, 0, 0, job->shape.pixels);
    gemm_leave(job->kernel);
}

static void run_rows(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const gemm_job *job = state;
    gemm_enter(job->kernel);
    for (int64_t set = 0; set < job->sets; set++)
        multiply_set(job, thread, 0, set, begin * job->row_pixels, end * job->row_pixels);
    gemm_leave(job->kernel);
}

/* A fully connected layer for one sample, which the kernel finishes by itself. */
static bool is_plain_row(const gemm_job *job) {
    const gemm_shape *shape = &job->shape;
    return shape->batches * shape->pixels * shape->taps == 1 && !gemm_shape_has_padding(shape) &&
           job->weights.constant.bias && !job->weights.zero_point_panel.packed && job->output.in_registers &&
           !job->output.epilogue && !job->kernel->survey && !gemm_splits_floats(job->kernel) &&
           shape->columns % job->kernel->granule == 0;
}

/* Its items are panels. One takes some 100 ns, so the way through sets and blocks would show. */
static void run_plain_row(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const gemm_job *job = state;
    const gemm_weights *weights = &job->weights;
    gemm_task task = job->task;
    task.input = (const uint8_t *)cpu_resolve(thread, job->input) + job->shape.input_offset;
    if (job->window.stage) {
        uint8_t *staged = (uint8_t *)thread->scratch + job->staged;
        job->window.stage(&job->window.staging, task.input, 0, 1, staged);
        task.input = staged;
    }
    gemm_tail tail;
    gemm_tail_at(&job->output.tail, thread, 0, &tail);
    task.tail = &tail;
    task.rescale = job->output.finish->multiplier ? &job->output.rescale : NULL;
    task.rows = 1;
    uint8_t *result = cpu_resolve(thread, job->output.address);
    gemm_enter(job->kernel);
    for (int64_t panel = begin; panel < end; panel++) {
        task.column = panel * weights->panel_columns;
        task.columns = (int)min64(weights->panel_columns, job->shape.columns - task.column);
        task.weights = weights->constant.packed + panel * weights->panel_bytes;
        task.bias = weights->constant.bias + task.column * weights->bias_size;
        task.result = result + task.column * job->output.size;
        job->kernel->multiply(&task);
    }
    gemm_leave(job->kernel);
}

static int64_t choose_block_pixels(const gemm_job *job, const cpu_target *target) {
    const gemm_shape *shape = &job->shape;
    int64_t input_bytes = shape->channels * gemm_staged_size(job->kernel);
    for (const window_axis *axis = shape->axes; axis < shape->axes + WINDOW_AXES; axis++)
        input_bytes *= axis->plan.output == 1 ? axis->plan.kernel : min64(axis->plan.kernel, axis->plan.stride);
    int64_t sums_bytes = job->output.in_registers ? 0 : min64(shape->columns, MAX_PANEL_COLUMNS) * 4;
    int64_t pixel_bytes = input_bytes + sums_bytes + shape->columns * job->output.size;
    if (gemm_splits_floats(job->kernel))
        return SPLIT_BLOCK_PIXELS;
    return max64(l1_eighths(target, GEMM_BLOCK_EIGHTHS) / pixel_bytes,
                 job->output.in_registers ? GEMM_MIN_BLOCK_PIXELS : GEMM_MIN_SUMS_PIXELS);
}

/* Where one panel is too long for the second-level cache, that holds a chunk of it for every row. */
static void cut_dot_products(gemm_job *job, const cpu_target *target) {
    const gemm_kernel *kernel = job->kernel;
    int64_t widest = min64(kernel->nr, job->shape.columns), most_slices = job->window.slices;
    if (job->output.is_wide)
        most_slices = (gemm_input_planes(kernel) > 1 ? PLANE_CHUNK_PRODUCTS : WIDE_CHUNK_PRODUCTS) / kernel->kr;
    else if (job->window.block_pixels > kernel->mr && !gemm_is_on_unit(kernel) && !kernel->survey)
        most_slices = l2_eighths(target, GEMM_CHUNK_EIGHTHS) / gemm_slice_bytes(kernel, widest);
    job->chunk_slices = round_up(cut_evenly(job->window.slices, most_slices), 4);
}

/* `parts` is how many threads each batch has. */
static int64_t count_shares(const gemm_job *job, int threads, int64_t parts) {
    int64_t pixels = job->shape.pixels, batches = job->shape.batches;
    bool weights_outweigh_results = job->window.slices * job->kernel->kr > GEMM_WEIGHTS_PER_RESULT * pixels;
    if (weights_outweigh_results && job->weights.panel_count >= 2 * parts)
        return 1;
    /* A few batches that the threads cannot share evenly are each cut for all of them. */
    bool uneven = batches % threads && threads % batches && batches < 8 * (int64_t)threads;
    return clamp64(pixels / GEMM_MIN_SHARE_PIXELS, 1, uneven ? threads : parts);
}

/* Shares are whole rows of the image where that leaves them about even. */
static int64_t choose_share_unit(const gemm_job *job) {
    if (job->row_pixels <= 0 || job->shape.pixels % job->row_pixels)
        return 1;
    int64_t rows = job->shape.pixels / job->row_pixels;
    return rows % job->shares == 0 || rows >= 8 * job->shares ? job->row_pixels : 1;
}

/* The second-level cache holds a set of panels for every block to pass over. */
static void cut_work(gemm_job *job, const cpu_target *target, int threads) {
    const gemm_weights *weights = &job->weights;
    const gemm_window *window = &job->window;
    int64_t parts = ceil_div(threads, job->shape.batches);
    job->shares = count_shares(job, threads, parts);
    job->share_unit = choose_share_unit(job);

    int64_t fitting_panels = max64(l2_eighths(target, GEMM_PANELS_EIGHTHS) / job->panel_bytes, 1);
    bool has_dear_input = job->kernel->survey || gemm_splits_floats(job->kernel);
    int64_t most_panels = has_dear_input ? max64(fitting_panels, GEMM_MIN_REPAYING_PANELS) : fitting_panels;
    int64_t sets = ceil_div(weights->panel_count, most_panels);
    if (job->shares < parts)
        sets = max64(sets, ceil_div(2 * parts, job->shares));
    job->set_panels = ceil_div(weights->panel_count, sets);
    job->sets = ceil_div(weights->panel_count, job->set_panels);
    job->streams = job->set_panels > fitting_panels;
    /* Each piece packs its weights anew if they are no constants. */
    job->piece_pixels = weights->constant.packed ? window->block_pixels : share_start(job, 1);
    if (job->widens)
        job->piece_pixels = round_up(WIDENING_PIECE_PIXELS, job->piece_pixels);
    job->pieces = ceil_div(share_start(job, 1), job->piece_pixels);

    int64_t panel_results = window->block_pixels * weights->panel_columns * job->output.size;
    int64_t span_panels = l1_eighths(target, GEMM_SPAN_EIGHTHS) / panel_results;
    /* An epilogue that stores less of each row waits for every cache line. */
    span_panels = max64(span_panels, MAX_PANEL_COLUMNS / weights->panel_columns);
    job->span_panels = job->output.epilogue ? cut_evenly(job->set_panels, span_panels) : job->set_panels;
}

static size_t lay_out_scratch(gemm_job *job) {
    int64_t rows = job->window.block_pixels, panel_columns = job->weights.panel_columns;
    size_t used = 0;
    job->sums_stride = round_up(min64(panel_columns, job->shape.columns), job->kernel->lanes) * 4;
    job->staged = take_scratch(&used, job->window.staged_bytes);
    const gemm_survey *survey = job->kernel->survey;
    job->surveyed = take_scratch(&used, survey ? survey->input_bytes(rows, job->window.slices) : 0);
    job->row_corrections =
        take_scratch(&used, job->weights.zero_point_panel.packed ? rows * job->kernel->lanes * 4 : 0);
    job->span =
        take_scratch(&used, job->output.epilogue ? rows * job->span_panels * panel_columns * job->output.size : 0);
    job->sums = take_scratch(&used, rows * round_up(job->sums_stride, CACHE_LINE));
    job->totals = take_scratch(&used, job->output.is_wide ? 2 * rows * job->sums_stride : 0);
    job->panels = take_scratch(&used, (int64_t)gemm_weights_scratch_bytes(&job->weights, job->set_panels));
    job->widened = take_scratch(&used, job->widens ? job->set_panels * job->panel_bytes : 0);
    return used;
}

static double estimate_cycles(const gemm_job *job) {
    const gemm_kernel *kernel = job->kernel;
    double each =
        (double)(job->window.slices * kernel->kr * gemm_passes(kernel)) / kernel->products + GEMM_CYCLES_PER_RESULT;
    if (job->output.epilogue)
        each += cpu_expression_cycles(job->output.epilogue);
    return each * (double)(job->shape.batches * (job->shape.pixels + GEMM_ARRIVAL_ROWS)) *
           (double)round_up(job->shape.columns, kernel->lanes);
}

void cpu_build_gemm(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    gemm_job *job = NEW(builder->memory, gemm_job);
    const gemm_kernel *packer = gemm_choose_kernel(builder, step);
    job->kernel = packer;
    job->plain_dot = builder->target->kernels.winograd_floats.transforms->dot;
    job->input = cpu_locate(builder, &c->input);
    gemm_output_create(builder, &job->output, step, job->kernel);
    job->shape = gemm_shape_of(step, &job->output.view);
    job->widens = packer->widen && job->shape.pixels > MAX_DECODING_ROWS;
    if (job->widens)
        job->kernel = kernel_table_gemm(&builder->target->kernels, packer->input, packer->input);
    job->window =
        gemm_window_create(builder->memory, &job->shape, job->kernel, choose_block_pixels(job, builder->target));
    gemm_weights_create(builder, &job->weights, c, &job->window, packer, job->output.is_wide);
    job->panel_bytes = job->widens ? gemm_weights_widened_bytes(&job->weights) : job->weights.panel_bytes;
    job->task.scaling = job->weights.scaling;
    job->task.row_offsets = job->window.row_offsets;
    job->task.slice_offsets = job->window.slice_offsets;
    job->task.slices = job->window.slices;
    job->task.groups = job->window.groups;
    job->task.in_fours = job->window.run % (4 * (int64_t)job->kernel->kr) == 0;
    job->row_pixels = c->width.output;
    cut_dot_products(job, builder->target);
    cut_work(job, builder->target, builder->threads);
    cpu_reserve_scratch(builder, lay_out_scratch(job));
    bool has_rows = step->kind == STEP_CONVOLUTION && c->depth.output == 1 && c->depth.input == 1;
    cpu_name_kernel(builder, "gemm_%s_%dx%d", packer->name, job->kernel->mr, (int)job->weights.panel_columns);
    int64_t items = job->shape.batches * job->shares * job->sets * job->pieces;
    cpu_job work = {items == 1 ? run_whole : run_items, job, items, estimate_cycles(job), has_rows ? run_rows : NULL};
    if (is_plain_row(job)) {
        work.run = run_plain_row;
        work.items = job->weights.panel_count;
    }
    cpu_add_job(builder, work);
}
