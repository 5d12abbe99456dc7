#include "base/numbers.h"
#include "cpu/window_job.h"

typedef struct pool_job {
    window_job job;
    pool_window window;
    pool_kernel *kernel;
} pool_job;

static void compute(const window_job *job, const window_place *place, const window_run *run) {
    const pool_job *pool = (const pool_job *)job;
    int64_t first_tap;
    window_rows rows = window_rows_at(job, place, &first_tap);
    pool->kernel(&pool->window, &rows, run);
}

void cpu_build_pool(cpu_builder *builder, const plan_step *step) {
    const plan_pool *p = &step->pool;
    const window_kernels *kernels = PICK_PORTABLE(window_kernels, builder->isa);
    pool_job *pool = NEW(builder->memory, pool_job);
    window_job_init(builder, &pool->job, step, &p->input, p->height, p->width);
    pool->job.compute = compute;
    pool->window = (pool_window){pool->job.columns, p->input_zero_point, p->output_zero_point};
    pool->kernel = kernels->choose_pool(p->input.type, p->average, p->nan_mode == TOSART_NAN_IGNORE);
    cpu_name_kernel(builder, "%s_pool_%s", p->average ? "average" : "max", tosart_type_name(p->input.type));
    double taps = (double)min64(p->height.kernel, p->height.input) * (double)min64(p->width.kernel, p->width.input);
    double each_vector = p->average ? kernels->lanes : 4.0 * kernels->lanes / (double)pool->job.input_size;
    window_job_add(builder, &pool->job, (taps + 4) / each_vector, 0);
}
