/* A MATMUL of a few rows by a matrix that is no constant, as a token's attention to its cache is. Each element of the
 * matrix is used so seldom that packing it would take longer than the product. */
#include "backends/cpu/gemm/few_rows.h"

#include <math.h>

#include "backends/cpu/expression/expression.h"
#include "base/numbers.h"

/* An item is so many columns of one batch. */
enum { MAX_ROWS = 8, ITEM_COLUMNS = 256, RESULT_SIZE = sizeof(float) };

typedef struct few_rows_job {
    few_rows_kernel *kernel;
    few_rows_task task; /* of a whole batch, without its addresses */
    cpu_address input, matrix, output;
    int64_t input_batch, matrix_batch, output_batch; /* strides, in bytes */
    int64_t pieces;                                  /* of each batch */
    const cpu_expression *epilogue;
} few_rows_job;

static void run_items(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const few_rows_job *job = state;
    few_rows_task task = job->task;
    for (int64_t item = begin; item < end; item++) {
        int64_t batch = item / job->pieces, column = item % job->pieces * ITEM_COLUMNS;
        task.columns = min64(ITEM_COLUMNS, job->task.columns - column);
        task.input = (const uint8_t *)cpu_resolve(thread, job->input) + batch * job->input_batch;
        task.matrix =
            (const uint8_t *)cpu_resolve(thread, job->matrix) + batch * job->matrix_batch + column * task.column_stride;
        if (!job->epilogue) {
            task.result =
                (uint8_t *)cpu_resolve(thread, job->output) + batch * job->output_batch + column * RESULT_SIZE;
            job->kernel(&task);
            continue;
        }
        task.result = thread->scratch;
        task.result_stride = task.columns * RESULT_SIZE;
        job->kernel(&task);
        cpu_expression_run(job->epilogue, thread,
                           &(cpu_tile){batch * task.rows, task.rows, column, task.columns, task.result, task.columns});
    }
}

static bool suits(const cpu_builder *builder, const plan_contraction *c) {
    const plan_view *input = &c->input, *matrix = &c->weights;
    if (input->type != TOSART_FP32 || input->dims[1] > MAX_ROWS || input->strides[2] != 1 ||
        plan_constant(builder->plan, matrix))
        return false;
    if (c->finish.low != -INFINITY || c->finish.high != INFINITY)
        return false;
    if (matrix->type != TOSART_FP32 && matrix->type != TOSART_FP16 && matrix->type != TOSART_BF16)
        return false;
    int adjoining = matrix->strides[2] == 1 ? 2 : 1;
    return matrix->strides[adjoining] == 1 && matrix->dims[adjoining] % builder->target->kernels.lanes == 0;
}

bool cpu_build_few_rows(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    if (!suits(builder, c))
        return false;
    const plan_view *input = &c->input, *matrix = &c->weights;
    const int64_t size = (int64_t)tosart_type_size(matrix->type);
    few_rows_job *job = NEW(builder->memory, few_rows_job);
    *job = (few_rows_job){
        .kernel = builder->target->kernels.multiply_few_rows,
        .task = {.type = matrix->type,
                 .rows = input->dims[1],
                 .depth = matrix->dims[1],
                 .columns = matrix->dims[2],
                 .input_stride = input->strides[1] * RESULT_SIZE,
                 .result_stride = step->output.strides[1] * RESULT_SIZE,
                 .depth_stride = matrix->strides[1] * size,
                 .column_stride = matrix->strides[2] * size},
        .input = cpu_locate(builder, input),
        .matrix = cpu_locate_exactly(builder, matrix),
        .input_batch = input->strides[0] * RESULT_SIZE,
        .matrix_batch = matrix->strides[0] * size,
        .output_batch = step->output.strides[0] * RESULT_SIZE,
        .pieces = ceil_div(matrix->dims[2], ITEM_COLUMNS),
    };
    if (step->expression) {
        job->epilogue = cpu_expression_compile(builder, step->expression);
        cpu_reserve_scratch(builder, sizeof(float[MAX_ROWS][ITEM_COLUMNS]));
    } else {
        job->output = cpu_locate(builder, &step->output);
    }
    cpu_name_kernel(builder, "few_rows_%s", tosart_type_name(matrix->type));
    double cycles = (double)view_count(matrix) * (double)(job->task.rows + 1) / builder->target->kernels.lanes;
    cpu_add_job(builder, (cpu_job){run_items, job, input->dims[0] * job->pieces, .cycles = cycles});
    return true;
}
