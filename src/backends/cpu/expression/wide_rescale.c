/* A RESCALE from int48 that no product has taken. Expressions have no lanes for it, so plans leave it as a call. */
#include "backends/cpu/gemm/output.h"
#include "backends/cpu/gemm/window.h"
#include "backends/cpu/movement/wide_cast.h"
#include "ir/queries.h"

enum { TILE_ROWS = 32, WIDE_SIZE = sizeof(int64_t) };

typedef struct rescale_job {
    gemm_output output;
    cpu_address input;
    int64_t rows, columns;
} rescale_job;

static void run_tiles(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const rescale_job *job = state;
    const uint8_t *input = cpu_resolve(thread, job->input);
    uint8_t *output = cpu_resolve(thread, job->output.address);
    gemm_tile tile = {.sums_stride = job->columns * WIDE_SIZE, .result_stride = job->columns * job->output.size};
    for (int64_t row = begin * TILE_ROWS; row < min64(end * TILE_ROWS, job->rows); row += TILE_ROWS)
        for (tile.column = 0; tile.column < job->columns; tile.column += MAX_PANEL_COLUMNS) {
            tile.rows = min64(TILE_ROWS, job->rows - row);
            tile.columns = (int)min64(MAX_PANEL_COLUMNS, job->columns - tile.column);
            tile.sums = input + row * tile.sums_stride + tile.column * WIDE_SIZE;
            tile.result = output + row * tile.result_stride + tile.column * job->output.size;
            gemm_output_finish_wide(&job->output, &tile, thread->scratch);
        }
}

bool cpu_build_wide_rescale(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (cpu_build_wide_cast(builder, step))
        return true;
    if ((builder->plan->graph->checks && !node->is_proved) || node->op != TOSART_OP_RESCALE ||
        node->inputs.at[0]->type != TOSART_INT48 || !ir_has_constant_parameters(node) || !plan_can_finish_with(node))
        return false;
    const ir_tensor *result = node->outputs.at[0];
    rescale_job *job = NEW(builder->memory, rescale_job);
    job->columns = result->rank ? result->dims[result->rank - 1] : 1;
    job->rows = ir_count(result) / job->columns;
    plan_step product = {.contraction.input.type = TOSART_INT16, .output = step->call.outputs[0]};
    product.output.rank = 1;
    product.output.dims[0] = job->columns;
    product.contraction.finish = plan_read_finish(builder->memory, result->type, job->columns, node, NULL);
    gemm_output_create(builder, &job->output, arena_copy(builder->memory, &product, sizeof product), NULL);
    job->input = cpu_locate(builder, &step->call.inputs[0]);
    cpu_reserve_scratch(builder, sizeof(int32_t[TILE_ROWS][MAX_PANEL_COLUMNS]));
    cpu_name_kernel(builder, "rescale_int48");
    cpu_add_job(builder, (cpu_job){run_tiles, job, ceil_div(job->rows, TILE_ROWS), (double)ir_count(result), NULL});
    return true;
}
