/* A RESCALE from int48 that no product has taken. Expressions have no lanes for it, so plans leave it as a call. */
#include "backends/cpu/gemm/output.h"
#include "backends/cpu/gemm/window.h"
#include "backends/cpu/steps.h"
#include "ir/queries.h"
#include "plan/tuned.h"

enum { TILE_ROWS = 32, WIDE_SIZE = sizeof(int64_t) };

typedef struct rescale_job {
    plan_finish finish;
    gemm_output output;
    cpu_address input, result;
    int64_t rows, columns;
} rescale_job;

static void run_tiles(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const rescale_job *job = state;
    const uint8_t *input = cpu_resolve(thread, job->input);
    uint8_t *output = cpu_resolve(thread, job->result);
    gemm_tile tile = {.sums_stride = job->columns * WIDE_SIZE, .result_stride = job->columns * job->output.size};
    for (int64_t row = begin * TILE_ROWS; row < min64(end * TILE_ROWS, job->rows); row += TILE_ROWS)
        for (tile.column = 0; tile.column < job->columns; tile.column += MAX_PANEL_COLUMNS) {
            tile.rows = min64(TILE_ROWS, job->rows - row);
            tile.columns = (int)min64(MAX_PANEL_COLUMNS, job->columns - tile.column);
            tile.sums = input + row * tile.sums_stride + tile.column * WIDE_SIZE;
            tile.result = output + row * tile.result_stride + tile.column * job->output.size;
            gemm_output_finish_int48(&job->output, thread, &tile, thread->scratch);
        }
}

bool cpu_build_wide_rescale(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (node->op != TOSART_OP_RESCALE || node->inputs.at[0]->type != TOSART_INT48 ||
        !ir_has_constant_parameters(node) || !plan_can_finish_with(node))
        return false;
    if (plan_call_lacks_check(builder->plan, step))
        return false;
    const ir_tensor *result = node->outputs.at[0];
    rescale_job *job = NEW(builder->memory, rescale_job);
    job->columns = result->rank ? result->dims[result->rank - 1] : 1;
    job->rows = ir_count(result) / job->columns;
    job->finish = plan_read_finish(builder->memory, result->type, job->columns, node, NULL);
    job->finish.check = step->call.check;
    job->output = gemm_wide_output(builder, &job->finish, job->columns);
    job->result = cpu_locate(builder, &step->call.outputs[0]);
    job->input = cpu_locate(builder, &step->call.inputs[0]);
    cpu_reserve_scratch(builder, sizeof(int32_t[TILE_ROWS][MAX_PANEL_COLUMNS]));
    cpu_name_kernel(builder, "rescale_int48");
    cpu_add_job(builder, (cpu_job){run_tiles, job, ceil_div(job->rows, TILE_ROWS), (double)ir_count(result), NULL});
    return true;
}
