/* The casts to and from blocks: those whose scales are a tensor of their own, and CAST of a block-scaled tensor. */
#include "backends/cpu/expression/expression_code.h"
#include "backends/cpu/steps.h"

enum { CYCLES_PER_VECTOR = 12 };

typedef struct cast_job {
    block_cast_kernel *kernel;
    block_cast cast;
    cpu_address floats, elements, scales;
} cast_job;

/* Its items are blocks. */
static void run_cast(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const cast_job *job = state;
    block_cast cast = job->cast;
    cast.blocks = end - begin;
    cast.floats = (uint8_t *)cpu_resolve(thread, job->floats) + begin * cast.block_size * format_size(cast.format);
    cast.elements = (uint8_t *)cpu_resolve(thread, job->elements) + begin * cast.block_size;
    cast.scales = (uint8_t *)cpu_resolve(thread, job->scales) + begin;
    job->kernel(&cast);
}

bool cpu_build_block_cast(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    bool has_scale_tensor = node->op == TOSART_OP_CAST_TO_BLOCK_SCALED || node->op == TOSART_OP_CAST_FROM_BLOCK_SCALED;
    if (step->kind != STEP_REFERENCE || (!has_scale_tensor && node->op != TOSART_OP_CAST))
        return false;
    bool makes_blocks = node->op == TOSART_OP_CAST_TO_BLOCK_SCALED || node->outputs.at[0]->block_size;
    ir_tensor *const *blocks = makes_blocks ? node->outputs.at : node->inputs.at;
    const ir_tensor *floats = makes_blocks ? node->inputs.at[0] : node->outputs.at[0];
    int64_t block_size = has_scale_tensor ? node->attrs.block_size : blocks[0]->block_size, count = ir_count(floats);
    tosart_type scale_type = has_scale_tensor ? blocks[1]->type : blocks[0]->scale_type;
    if (!count || !block_size || block_size % BLOCK_CAST_UNIT || scale_type != TOSART_FP8UE8M0)
        return false;

    const plan_view *block_views = makes_blocks ? step->call.outputs : step->call.inputs;
    const block_cast_kernels *kernels = builder->target->kernels.block_casts;
    cast_job *job = NEW(builder->memory, cast_job);
    *job = (cast_job){
        .kernel = makes_blocks ? kernels->to_blocks : kernels->from_blocks,
        .cast = {format_of(floats->type), blocks[0]->type, .block_size = block_size},
        .floats = cpu_locate(builder, makes_blocks ? step->call.inputs : step->call.outputs),
        .elements = cpu_locate(builder, &block_views[0]),
    };
    job->scales = has_scale_tensor ? cpu_locate(builder, &block_views[1])
                                   : (cpu_address){job->elements.buffer, job->elements.offset + count};
    cpu_name_kernel(builder, makes_blocks ? "to_blocks" : "from_blocks");
    double cycles = (double)count * CYCLES_PER_VECTOR / builder->target->kernels.lanes;
    cpu_add_job(builder, (cpu_job){run_cast, job, count / block_size, .cycles = cycles});
    return true;
}
