/* From an optimised graph to a cpu_program. */
#include "backends/cpu/bands/bands.h"
#include "backends/cpu/fft/fft.h"
#include "backends/cpu/gemm/few_rows.h"
#include "backends/cpu/movement/wide_cast.h"
#include "backends/cpu/runtime/program.h"
#include "backends/cpu/runtime/threads.h"
#include "backends/cpu/steps.h"
#include "base/file.h"
#include "base/numbers.h"

static void build_call(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (cpu_build_block_cast(builder, step) || cpu_build_wide_rescale(builder, step) ||
        cpu_build_wide_cast(builder, step) || cpu_build_wide_map(builder, step) || cpu_build_fft(builder, step))
        return;
    cpu_reserve_shared(builder, plan_call_scratch_bytes(step));
    /* A CUSTOM operator is promised aligned operands. */
    for (int i = 0; i < node->inputs.count && node->custom; i++)
        cpu_locate(builder, &step->call.inputs[i]);
    builder->step->kernel = backend_host_kernel(step);
}

static void build_step(cpu_builder *builder, const plan_step *step) {
    switch (step->kind) {
    case STEP_MAP:
        cpu_build_map(builder, step);
        break;
    case STEP_COPY:
        cpu_build_copy(builder, step);
        break;
    case STEP_CONVOLUTION:
        if (!cpu_build_winograd(builder, step))
            cpu_build_gemm(builder, step);
        break;
    case STEP_MATMUL:
        if (!cpu_build_few_rows(builder, step))
            cpu_build_gemm(builder, step);
        break;
    case STEP_DEPTHWISE:
        cpu_build_depthwise(builder, step);
        break;
    case STEP_POOL:
        cpu_build_pool(builder, step);
        break;
    case STEP_REDUCE:
        cpu_build_reduce(builder, step);
        break;
    case STEP_RESIZE:
        cpu_build_resize(builder, step);
        break;
    case STEP_GATHER:
    case STEP_SCATTER:
        cpu_build_indexed(builder, step);
        break;
    case STEP_REFERENCE:
    case STEP_GUARD:
        build_call(builder, step);
        break;
    case STEP_JUMP:
        builder->step->kernel = backend_host_kernel(step);
        break;
    }
}

static void build_steps(cpu_builder *builder) {
    cpu_program *program = builder->program;
    for (int s = 0; s < builder->plan->steps.count; s++) {
        const plan_step *step = &builder->plan->steps.at[s];
        builder->step = &program->steps[s];
        builder->step->first_job = program->jobs.count;
        build_step(builder, step);
        builder->step->end_job = program->jobs.count;
        if (step->result.rank)
            builder->step->result_bytes = view_count(&step->result) * (int64_t)tosart_type_size(step->result.type);
    }
}

static const char *unit_note(unit_state state) {
    switch (state) {
    case UNIT_REFUSED:
        return "; vectors only: the system refused the matrix unit";
    case UNIT_FAULTY:
        return "; vectors only: the matrix unit failed its check";
    case UNIT_UNTRIED:
    case UNIT_READY:
        break;
    }
    return "";
}

static void describe(const cpu_builder *builder, backend_program *prepared) {
    cpu_program *program = builder->program;
    int count = program->plan->steps.count;
    tosart_step_info *steps = NEW_ARRAY(builder->memory, tosart_step_info, count);
    for (int s = 0; s < count; s++)
        steps[s] = backend_describe_step(&program->plan->steps.at[s], program->steps[s].kernel);
    size_t each_thread = program->scratch_bytes + program->expression_bytes + program->band_bytes;
    tosart_program_info info = {
        .device =
            arena_printf(builder->memory, "cpu (%s%s)", cpu_target_name(builder->target), unit_note(builder->unit)),
        .threads = program->threads,
        .step_count = (size_t)count,
        .weight_bytes = program->weight_bytes,
        .arena_bytes = program->plan->arena_bytes + program->shared_bytes + each_thread * (size_t)program->threads,
    };
    *prepared = (backend_program){program, info, steps};
}

static tosart_status build(void *argument, tosart_error *error) {
    (void)error;
    cpu_builder *builder = argument;
    cpu_program *program = builder->program;
    program->steps = NEW_ARRAY(builder->memory, cpu_step, builder->plan->steps.count);
    program->constants = NEW_ARRAY(builder->memory, const void *, builder->plan->buffers.count);
    build_steps(builder);
    program->sharing = cpu_choose_sharing(program);
    builder->threads = cpu_useful_threads(program, program->threads);
    cpu_form_bands(builder);
    cpu_build_transfers(builder);
    /* A thread that keeps its part of each buffer then never writes where another has. */
    size_t spare_bytes = builder->threads > 1 ? program->plan->arena_bytes + SPARE_ARENA_BYTES : 0;
    plan_assign_offsets(program->plan, spare_bytes, builder->scratch);
    return TOSART_OK;
}

tosart_status cpu_prepare(ir_graph *graph, const tosart_program_options *options, backend_device *device,
                          backend_program *prepared, tosart_error *error) {
    cpu_program *program = NEW(&graph->memory, cpu_program);
    program->threads = options->threads > 0 ? (int)min64(options->threads, MAX_THREADS) : available_cpus();
    TRY(plan_create(graph, &(plan_options){.accepts = cpu_accepts, .device = &device->abilities}, &program->plan,
                    error));
    arena scratch = {.limit = graph->memory.limit};
    cpu_builder builder = {.memory = &graph->memory,
                           .scratch = &scratch,
                           .plan = program->plan,
                           .target = device->abilities.target,
                           .threads = program->threads,
                           .program = program};
    tosart_status status = arena_guard(build, &builder, error);
    arena_release(&scratch);
    TRY(status);
    file_evict_all(graph->file);
    describe(&builder, prepared);
    return TOSART_OK;
}
