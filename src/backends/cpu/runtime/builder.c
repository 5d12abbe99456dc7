#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/cpu/bands/bands.h"
#include "backends/cpu/runtime/program.h"
#include "backends/cpu/runtime/threads.h"
#include "base/numbers.h"

enum { SPARE_ARENA_BYTES = 4 << 20 };

void cpu_add_job(cpu_builder *builder, cpu_job job) {
    if (job.items > 0)
        PUSH(builder->memory, builder->program->jobs, job);
}

void cpu_name_kernel(cpu_builder *builder, const char *format, ...) {
    char name[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    builder->program->current->kernel = arena_printf(builder->memory, "%s", name);
}

static void reserve(size_t *reserved, size_t bytes) {
    if (bytes > *reserved)
        *reserved = bytes;
}

void cpu_reserve_shared(cpu_builder *builder, size_t bytes) {
    reserve(&builder->program->shared_bytes, bytes);
}

void cpu_reserve_scratch(cpu_builder *builder, size_t bytes) {
    reserve(&builder->program->scratch_bytes, bytes);
}

void cpu_reserve_expression_scratch(cpu_builder *builder, size_t bytes) {
    reserve(&builder->program->expression_bytes, bytes);
}

cpu_address cpu_locate_exactly(cpu_builder *builder, const plan_view *view) {
    (void)builder;
    return (cpu_address){view->buffer, view->offset * (int64_t)tosart_type_size(view->type)};
}

cpu_address cpu_locate(cpu_builder *builder, const plan_view *view) {
    const plan_buffer *buffer = &builder->plan->buffers.at[view->buffer];
    const void **copy = &builder->program->constants[view->buffer];
    if (buffer->kind == BUFFER_CONSTANT && !*copy) {
        *copy = memcpy(arena_buffer(builder->memory, buffer->bytes), buffer->tensor->data, buffer->bytes);
        builder->program->weight_bytes += buffer->bytes;
    }
    return cpu_locate_exactly(builder, view);
}

static const char *weight_key(cpu_builder *builder, const plan_view *view, int origin, const char *layout,
                              size_t bytes) {
    char axes[VIEW_MAX_RANK * sizeof " -9223372036854775807*-9223372036854775807"] = "";
    for (int axis = 0, used = 0; axis < view->rank; axis++)
        used += snprintf(axes + used, sizeof axes - (size_t)used, " %lld*%lld", (long long)view->dims[axis],
                         view->dims[axis] == 1 ? 0 : (long long)view->strides[axis]);
    return arena_printf(builder->memory, "%d %d %d %lld%s %zu %s", origin, builder->isa, view->type,
                        (long long)view->offset, axes, bytes, layout);
}

const void *cpu_pack_weights(cpu_builder *builder, const plan_view *weights, const char *layout, size_t bytes,
                             void (*pack)(const void *, void *), const void *argument) {
    cpu_program *program = builder->program;
    const plan_buffer *source = &builder->plan->buffers.at[weights->buffer];
    const void *packed;
    if (layout && source->tensor->origin) {
        tosart_error error;
        const char *key = weight_key(builder, weights, source->tensor->origin, layout, bytes);
        packed = weight_store_get(program->weights, key, bytes, pack, argument, &error);
        if (!packed)
            arena_pass_on(&error);
    } else {
        void *own = arena_buffer(builder->memory, bytes);
        pack(argument, own);
        packed = own;
    }
    program->weight_bytes += bytes;
    weight_store_evict(program->weights, source->tensor->data, source->bytes);
    return packed;
}

static void build_call(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (cpu_build_wide_rescale(builder, step))
        return;
    cpu_reserve_shared(builder, plan_call_scratch_bytes(step));
    /* A CUSTOM operator is promised aligned operands. */
    for (int i = 0; i < node->inputs.count && node->custom; i++)
        cpu_locate(builder, &step->call.inputs[i]);
    builder->program->current->kernel = backend_host_kernel(step);
}

static void build_jump(cpu_builder *builder, const plan_step *step) {
    builder->program->current->kernel = backend_host_kernel(step);
}

/* The depthwise kernels add int16 by int8 products in 32 bits. */
static bool accepts(const void *user, const ir_node *node) {
    (void)user;
    if (node->op != TOSART_OP_DEPTHWISE_CONV2D || node->inputs.at[0]->type != TOSART_INT16)
        return true;
    const ir_tensor *weights = node->inputs.at[1];
    return type_bits(weights->type) <= 8 &&
           weights->dims[0] * weights->dims[1] <= INT32_MAX / (2 * INT8_MIN * INT16_MIN);
}

static void build_steps(cpu_builder *builder) {
    static void (*const build[])(cpu_builder *, const plan_step *) = {
        [STEP_MAP] = cpu_build_map,
        [STEP_COPY] = cpu_build_copy,
        [STEP_CONVOLUTION] = cpu_build_convolution,
        [STEP_DEPTHWISE] = cpu_build_depthwise,
        [STEP_MATMUL] = cpu_build_matmul,
        [STEP_POOL] = cpu_build_pool,
        [STEP_REDUCE] = cpu_build_reduce,
        [STEP_RESIZE] = cpu_build_resize,
        [STEP_GATHER] = cpu_build_indexed,
        [STEP_SCATTER] = cpu_build_indexed,
        [STEP_REFERENCE] = build_call,
        [STEP_GUARD] = build_call,
        [STEP_JUMP] = build_jump,
    };
    cpu_program *program = builder->program;
    for (int s = 0; s < builder->plan->steps.count; s++) {
        const plan_step *step = &builder->plan->steps.at[s];
        program->current = &program->steps[s];
        program->current->first_job = program->jobs.count;
        build[step->kind](builder, step);
        program->current->end_job = program->jobs.count;
    }
}

static void describe(const cpu_builder *builder, backend_program *prepared) {
    cpu_program *program = builder->program;
    int count = program->plan->steps.count;
    tosart_step_info *steps = NEW_ARRAY(builder->memory, tosart_step_info, count);
    for (int s = 0; s < count; s++)
        steps[s] = backend_describe_step(&program->plan->steps.at[s], program->steps[s].kernel);
    size_t each_thread = program->scratch_bytes + program->expression_bytes + program->band_bytes;
    tosart_program_info info = {
        .device = arena_printf(builder->memory, "cpu (%s)", isa_name(builder->isa)),
        .threads = program->threads,
        .step_count = (size_t)count,
        .weight_bytes = program->weight_bytes,
        .arena_bytes = program->plan->arena_bytes + program->shared_bytes + each_thread * (size_t)program->threads,
    };
    *prepared = (backend_program){program, info, steps};
}

/* Arm systems seldom report it. */
static int64_t second_level_cache_bytes(void) {
    enum { TYPICAL = 512 << 10, LARGEST = 64 << 20 };
    const char *given = getenv("TOSART_L2_BYTES");
    long bytes = given ? strtol(given, NULL, 10) : sysconf(_SC_LEVEL2_CACHE_SIZE);
    return bytes > 0 ? min64(bytes, LARGEST) : TYPICAL;
}

/* Whether a third of the work is in jobs of that size or more. Threads would slow the others down. */
static bool has_jobs_of(const cpu_program *program, double cycles) {
    double shared = 0, alone = 4 * MIN_SHARED_CYCLES;
    for (int s = 0; s < program->plan->steps.count; s++)
        for (int j = program->steps[s].first_job; j < program->steps[s].end_job; j++) {
            const cpu_job *job = &program->jobs.at[j];
            *(job->items > 1 && job->cycles >= cycles ? &shared : &alone) += job->cycles;
        }
    return shared > alone / 2;
}

static cpu_sharing choose_sharing(const cpu_program *program) {
    if (has_jobs_of(program, 16 * MIN_SHARED_CYCLES))
        return SHARING_ALWAYS;
    return has_jobs_of(program, MIN_SHARED_CYCLES / 4.0) ? SHARING_ON_TRIAL : SHARING_NEVER;
}

int cpu_useful_threads(const cpu_program *program, int threads) {
    static const int most[] = {[SHARING_NEVER] = 1, [SHARING_ON_TRIAL] = 8, [SHARING_ALWAYS] = MAX_THREADS};
    return (int)min64(threads, most[program->sharing]);
}

/* A job that one thread does alone draws the others' parts of its tensors into its cache, at about a cycle a byte. */
static void share_wide_jobs(cpu_program *program) {
    for (int s = 0; s < program->plan->steps.count; s++) {
        const plan_view *result = &program->plan->steps.at[s].result;
        if (!result->rank || program->steps[s].first_job == program->steps[s].end_job)
            continue;
        cpu_job *job = &program->jobs.at[program->steps[s].end_job - 1];
        if (job->cycles < MIN_SHARED_CYCLES && view_count(result) * tosart_type_size(result->type) >= MIN_SHARED_CYCLES)
            job->cycles = MIN_SHARED_CYCLES;
    }
}

tosart_status cpu_prepare(ir_graph *graph, const tosart_program_options *options, weight_store *weights,
                          backend_program *prepared, tosart_error *error) {
    cpu_program *program = NEW(&graph->memory, cpu_program);
    program->threads = options->threads > 0 ? (int)min64(options->threads, MAX_THREADS) : available_cpus();
    program->weights = weights;
    cpu_builder builder = {.memory = &graph->memory,
                           .threads = program->threads,
                           .cache_bytes = second_level_cache_bytes(),
                           .program = program};
    TRY(isa_choose(&builder.isa, error));
    TRY(plan_create(graph, &(plan_options){.accepts = accepts}, &program->plan, error));
    builder.plan = program->plan;
    program->steps = NEW_ARRAY(builder.memory, cpu_step, builder.plan->steps.count);
    program->constants = NEW_ARRAY(builder.memory, const void *, builder.plan->buffers.count);
    build_steps(&builder);
    program->sharing = choose_sharing(program);
    builder.threads = cpu_useful_threads(program, program->threads);
    share_wide_jobs(program);
    cpu_form_bands(&builder);
    cpu_build_transfers(&builder);
    /* A thread that keeps its part of each buffer then never writes where another has. */
    size_t spare_bytes = builder.threads > 1 ? program->plan->arena_bytes + SPARE_ARENA_BYTES : 0;
    plan_assign_offsets(program->plan, spare_bytes, builder.memory);
    weight_store_evict_all(weights);
    describe(&builder, prepared);
    return TOSART_OK;
}
