#include "backends/cpu/steps.h"
#include "backends/cpu/window/window_job.h"
#include "base/numbers.h"

enum { MAX_PARTS = 16 };

typedef struct pool_job {
    window_job job;
    pool_window window;
    pool_kernel *kernel;
    split_average split;
    int64_t parts;
} pool_job;

static void compute(const window_job *job, const window_place *place, const window_run *run) {
    const pool_job *pool = (const pool_job *)job;
    int64_t first_tap;
    window_rows rows = window_rows_at(job, place, &first_tap);
    pool->kernel(&pool->window, &rows, run);
}

static void sum_parts(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const pool_job *pool = state;
    const window_job *job = &pool->job;
    for (int64_t part = begin; part < end; part++) {
        int64_t top = ceil_div(job->height.input * part, pool->parts);
        window_rows rows = {(const uint8_t *)cpu_resolve(thread, job->input) + top * job->input_row_stride,
                            ceil_div(job->height.input * (part + 1), pool->parts) - top, job->input_row_stride};
        uint8_t *sums = (uint8_t *)thread->shared + part * round_up(4 * job->channels, CACHE_LINE);
        pool->split.sum(&pool->window, &rows, &(window_run){sums, .pixels = 1, .channels = job->channels});
    }
}

static void finish_parts(const window_job *job, const window_place *place, const window_run *run) {
    const pool_job *pool = (const pool_job *)job;
    pool_window window = pool->window;
    window.columns = (window_columns){.width = 1, .kernel = 1};
    window.summed = job->height.input * job->columns.width;
    window_rows rows = {(const uint8_t *)place->thread->shared + 4 * run->channel, pool->parts,
                        round_up(4 * job->channels, CACHE_LINE)};
    pool->split.finish(&window, &rows, run);
}

static bool covers(const plan_axis *axis) {
    return axis->output == 1 && !axis->pad && axis->kernel == axis->input;
}

/* The average of a whole image is summed in parts, so that each thread reads only its own rows. Their number follows
 * from the shape alone, since it decides how floats round. */
static int64_t choose_parts(const plan_pool *p, const window_job *job) {
    if (!p->average || p->input.type == TOSART_INT16 || job->images != 1 || !covers(&p->height) || !covers(&p->width))
        return 1;
    int64_t parts = 1, bytes = view_count(&p->input) * job->input_size;
    while (parts < MAX_PARTS && 2 * parts * POOL_PART_BYTES <= bytes && 6 * parts <= p->height.input)
        parts *= 2;
    return parts;
}

void cpu_build_pool(cpu_builder *builder, const plan_step *step) {
    const plan_pool *p = &step->pool;
    const window_kernels *kernels = builder->target->kernels.windows;
    pool_job *pool = NEW(builder->memory, pool_job);
    window_job_init(builder, &pool->job, step, &p->input, p->height, p->width);
    pool->job.compute = compute;
    pool->window = (pool_window){pool->job.columns, p->input_zero_point, p->output_zero_point, 0};
    pool->kernel = kernels->choose_pool(p->input.type, p->average, p->nan_mode == TOSART_NAN_IGNORE);
    cpu_name_kernel(builder, "%s_pool_%s", p->average ? "average" : "max", tosart_type_name(p->input.type));
    double taps = (double)min64(p->height.kernel, p->height.input) * (double)min64(p->width.kernel, p->width.input);
    double each_vector = p->average ? kernels->lanes : 4.0 * kernels->lanes / (double)pool->job.input_size;
    pool->parts = choose_parts(p, &pool->job);
    if (pool->parts > 1) {
        pool->split = kernels->choose_split_average(p->input.type);
        pool->job.compute = finish_parts;
        cpu_reserve_shared(builder, (size_t)(pool->parts * round_up(4 * pool->job.channels, CACHE_LINE)));
        cpu_add_job(builder, (cpu_job){sum_parts, pool, pool->parts,
                                       (double)(view_count(&p->input) * pool->job.input_size) / 4, NULL});
        taps = (double)pool->parts;
    }
    window_job_add(builder, &pool->job, (taps + 4) / each_vector, 0);
}
