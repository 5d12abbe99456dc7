/* Reductions that expressions do not cover. */
#include "backends/cpu/expression/expression_code.h"
#include "backends/cpu/kernels/reduction.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/tuning.h"
#include "base/numbers.h"

typedef struct reduce_job {
    column_reduction reduction;
    column_kernel *kernel;
    cpu_address input, output;
    int64_t columns, pieces;
    int64_t input_row, input_column, output_row, output_size; /* in bytes */
    const cpu_expression *epilogue;
} reduce_job;

static void run_reduce(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const reduce_job *job = state;
    while (begin < end) {
        int64_t row = begin / job->pieces, first = begin % job->pieces, column = first * REDUCE_ITEM_COLUMNS;
        int64_t count = min64(min64(job->pieces - first, end - begin), REDUCE_TILE_COLUMNS / REDUCE_ITEM_COLUMNS);
        int64_t columns = min64(count * REDUCE_ITEM_COLUMNS, job->columns - column);
        const uint8_t *from =
            (uint8_t *)cpu_resolve(thread, job->input) + row * job->input_row + column * job->input_column;
        uint8_t *to = job->epilogue ? thread->scratch
                                    : (uint8_t *)cpu_resolve(thread, job->output) + row * job->output_row +
                                          column * job->output_size;
        job->kernel(&job->reduction, from, to, columns);
        if (job->epilogue)
            cpu_expression_run(job->epilogue, thread, &(cpu_tile){row, 1, column, columns, to, columns});
        begin += count;
    }
}

void cpu_build_reduce(cpu_builder *builder, const plan_step *step) {
    const reduction_kernels *kernels = builder->target->kernels.reductions;
    const plan_reduce *r = &step->reduce;
    tosart_type type = r->input.type;
    int64_t rows = r->input.dims[0], length = r->input.dims[1], inner = r->input.dims[2];
    int64_t size = (int64_t)tosart_type_size(type), output_size = (int64_t)tosart_type_size(step->output.type);
    bool searches = ir_has_trait(r->op, TRAIT_GIVES_INDEX);
    reduce_job *job = NEW(builder->memory, reduce_job);
    *job = (reduce_job){
        .reduction = {format_of(type), length, inner * size, type_is_float(type), r->op == TOSART_OP_ARGMIN,
                      r->nan_mode == TOSART_NAN_IGNORE, format_of(step->output.type)},
        .kernel = searches ? kernels->search_columns : kernels->choose(reduction_opcode(r->op, type, r->nan_mode)),
        .input = cpu_locate(builder, &r->input),
        .columns = inner,
        .input_row = length * inner * size,
        .input_column = size,
        .output_row = step->output.strides[0] * output_size,
        .output_size = output_size,
    };
    if (step->expression) {
        job->epilogue = cpu_expression_compile(builder, step->expression);
        cpu_reserve_scratch(builder, (size_t)(REDUCE_TILE_COLUMNS * output_size));
    } else {
        job->output = cpu_locate(builder, &step->output);
    }
    bool along_rows = searches && inner == 1;
    if (along_rows)
        job->kernel = kernels->search_rows;
    if (along_rows && !step->expression && job->output_row == output_size) {
        job->columns = rows;
        job->input_column = length * size;
        rows = 1;
    }
    job->pieces = ceil_div(job->columns, REDUCE_ITEM_COLUMNS);
    cpu_name_kernel(builder, "%s_%s", searches ? "search" : "reduce", along_rows ? "rows" : "columns");
    cpu_add_job(builder, (cpu_job){run_reduce, job, rows * job->pieces, .cycles = (double)view_count(&r->input) / 8});
}
