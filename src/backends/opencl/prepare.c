/* Plans a graph, and builds a kernel for each step. */
#include "backends/opencl/family.h"
#include "backends/opencl/program.h"
#include "backends/opencl/tuner.h"
#include "base/numbers.h"
#include "clcache/checksum.h"
#include "os/process.h"

/* Kernels count elements in an int, with room for what their tiles round up. */
enum { MAX_ELEMENTS = 1 << 30 };

/* A batch's tensors stay within a CPU's last cache, and within a share of another device's memory. */
enum { MAX_BATCH = 64, CPU_BATCH_BYTES = 8 << 20, BATCH_MEMORY_SHARE = 16 };

typedef struct preparation {
    ir_graph *graph;
    const tosart_program_options *options;
    opencl_program *program;
    backend_program *prepared;
    arena scratch;
    kernel_cache cache;
    workbench bench;
    size_t packed_bytes;
} preparation;

typedef LIST(tosart_clcache_tensor) shape_list;

typedef struct view_census {
    arena *memory;
    shape_list read, written;
    int64_t largest;
    const plan *plan;
} view_census;

static void count_view(void *user, const plan_view *view, bool written) {
    view_census *census = user;
    int32_t *dims = NEW_ARRAY(census->memory, int32_t, view->rank);
    for (int axis = 0; axis < view->rank; axis++)
        dims[axis] = (int32_t)view->dims[axis];
    shape_list *shapes = written ? &census->written : &census->read;
    PUSH(census->memory, *shapes, (tosart_clcache_tensor){{dims, (size_t)view->rank}});
    size_t stored = census->plan->buffers.at[view->buffer].bytes / tosart_type_size(view->type);
    census->largest = max64(census->largest, max64(view_count(view), (int64_t)stored));
}

/* Checks the step's size, and notes its shapes for the cache's list of operators. */
static tosart_status admit(preparation *p, const plan_step *step, tosart_error *error) {
    view_census census = {&p->scratch, .plan = p->program->plan};
    plan_visit_views(step, count_view, &census);
    if (census.largest > MAX_ELEMENTS)
        return fail(error, TOSART_LIMIT, "a tensor has %lld elements, and the limit on OpenCL devices is %d",
                    (long long)census.largest, MAX_ELEMENTS);
    PUSH(&p->scratch, p->cache.new_ops,
         (tosart_clcache_op){.name = arena_printf(&p->scratch, OWN_PREFIX "%s", step->operators),
                             .type = -1,
                             .inputs = {census.read.at, (size_t)census.read.count},
                             .outputs = {census.written.at, (size_t)census.written.count}});
    return TOSART_OK;
}

/* A device may have too few registers for a tiling, which shows only when the kernel is built or launched. */
static tosart_status try_out(preparation *p, trial *first_run, tiling *tiles, tosart_error *error) {
    entrant accepted;
    tosart_error refusal = {0};
    TRY(trial_enter_within(first_run, *tiles, &accepted, &refusal, error));
    if (!tiling_equal(tiles, &accepted.tiles)) {
        tuner_remember(&p->bench, first_run->task, accepted.tiles);
        warn_caller(p->options, "%.120s: using smaller tiles, because %s", first_run->task->step.operators,
                    refusal.message);
    }
    *tiles = accepted.tiles;
    return TOSART_OK;
}

static tosart_status build_step(preparation *p, const kernel_task *task, tiling *tiles, kernel_launch *launch,
                                tosart_error *error) {
    compiler *builder = &p->bench.compiler;
    trial first_run = trial_begin(&p->bench, task);
    const kernel_source *source = task_write(first_run.memory, task, tiles);
    compiled_kernel *built;
    if (compiler_build(builder, source, &built, NULL) || !built->has_run) {
        TRY(try_out(p, &first_run, tiles, error));
        source = task_write(first_run.memory, task, tiles);
        TRY(compiler_build(builder, source, &built, error));
    }
    compiler_keep(builder, built);
    TRY(launch_create(source, built->program, &p->bench.constants, &p->graph->memory, launch, error));
    for (int i = 0; i < source->operands.count; i++)
        p->packed_bytes += source->operands.at[i].bytes;
    p->program->mark_bytes = (size_t)max64((int64_t)p->program->mark_bytes, (int64_t)launch->mark_bytes);
    arena_release(first_run.memory);
    return TOSART_OK;
}

static tosart_status choose_tilings(preparation *p, const kernel_task *tasks, int count, tiling *chosen,
                                    tosart_error *error) {
    const char *seed = os_setting("TOSART_OPENCL_SEED");
    if (!seed || !*seed)
        return tuner_choose(&p->bench, tasks, count, chosen, error);
    uint64_t hash = hash_text(HASH_START, seed);
    for (int s = 0; s < count; s++)
        if (family_of(&tasks[s].step))
            chosen[s] = task_random_tiling(&tasks[s], hash_bytes(hash, &s, sizeof s));
    return TOSART_OK;
}

static tosart_status build_steps(preparation *p, tosart_step_info *described, tosart_error *error) {
    opencl_program *program = p->program;
    int count = program->plan->steps.count;
    kernel_task *tasks = NEW_ARRAY(&p->scratch, kernel_task, count);
    tiling *tilings = NEW_ARRAY(&p->scratch, tiling, count);
    for (int s = 0; s < count; s++) {
        const plan_step *step = &program->plan->steps.at[s];
        if (family_of(step))
            TRY(within_step(step, admit(p, step, error), error));
        tasks[s] = task_create(program->device, program->plan, step);
    }
    TRY(choose_tilings(p, tasks, count, tilings, error));
    for (int s = 0; s < count; s++) {
        const plan_step *step = &program->plan->steps.at[s];
        const kernel_family *family = family_of(step);
        if (family)
            TRY(within_step(step, build_step(p, &tasks[s], &tilings[s], &program->launches[s], error), error));
        else if (step->kind != STEP_JUMP)
            program->call_bytes = (size_t)max64((int64_t)program->call_bytes, (int64_t)plan_call_scratch_bytes(step));
        described[s] = backend_describe_step(step, family ? tiling_text(&p->graph->memory, family->name, &tilings[s])
                                                          : backend_host_kernel(step));
    }
    return TOSART_OK;
}

/* Samples go one by one where each needs the host, or the variables that the one before it left. */
static size_t choose_batch_size(const opencl_program *program, size_t sample_bytes) {
    const opencl_device *device = program->device;
    if (program->plan->graph->variables.count)
        return 1;
    for (int s = 0; s < program->plan->steps.count; s++)
        if (!program->launches[s].program)
            return 1;
    int64_t room = device->is_cpu ? CPU_BATCH_BYTES : (int64_t)(device->info.memory_bytes / BATCH_MEMORY_SHARE);
    room = min64(room, (int64_t)(device->max_buffer_bytes - sizeof(plan_fault)));
    return (size_t)clamp64(room / max64((int64_t)(sample_bytes + program->mark_bytes), 1), 1, MAX_BATCH);
}

static tosart_status prepare(void *argument, tosart_error *error) {
    preparation *p = argument;
    opencl_program *program = p->program;
    arena *memory = &p->graph->memory;
    int steps = program->plan->steps.count, buffers = program->plan->buffers.count;
    program->launches = NEW_ARRAY(memory, kernel_launch, steps);
    program->slots = slots_assign(program->plan, memory, &p->scratch);
    p->cache = cache_open(&p->scratch, program->device, p->options);
    p->bench = (workbench){.scratch = &p->scratch,
                           .compiler = {.memory = &p->scratch, .cache = &p->cache},
                           .constants = {.owner = memory, .of_buffer = NEW_ARRAY(&p->scratch, cl_mem, buffers)},
                           .on_device.buffers = NEW_ARRAY(&p->scratch, cl_mem, buffers)};
    TRY(queue_create(program->device, &p->scratch, &p->bench.queue, error));
    tosart_step_info *described = NEW_ARRAY(memory, tosart_step_info, steps);
    TRY(build_steps(p, described, error));
    cache_save(&p->cache);

    tosart_program_info info = {
        .device = arena_printf(memory, "%s (%s)", program->device->info.id, program->device->info.name),
        .threads = 1,
        .step_count = (size_t)steps,
        .weight_bytes = p->packed_bytes + p->bench.constants.bytes,
    };
    for (int s = 0; s < program->slots.bytes.count; s++)
        info.arena_bytes += program->slots.bytes.at[s];
    program->batch_size = choose_batch_size(program, info.arena_bytes);
    *p->prepared = (backend_program){program, info, described};
    return TOSART_OK;
}

/* Each value of an expression may need one of the kernel's arguments. */
static int most_values(const opencl_device *device) {
    enum { OTHER_ARGUMENTS = 10 }; /* a contraction's, with its output, scalars and fault */
    return (int)clamp64(device->max_arguments - OTHER_ARGUMENTS, 1, EXPRESSION_MAX_VALUES);
}

tosart_status opencl_prepare(ir_graph *graph, const tosart_program_options *options, backend_device *device,
                             backend_program *prepared, tosart_error *error) {
    if ((unsigned)options->tune > TOSART_TUNE_FULL || !(options->tune_seconds >= 0))
        return fail(error, TOSART_INVALID_ARGUMENT, "tune must be off, fast or full, and tune_seconds 0 or more");
    preparation p = {graph, options, NEW(&graph->memory, opencl_program), prepared,
                     .scratch.limit = graph->memory.limit};
    TRY(device_open(device->index, &p.program->device, error));
    TRY(plan_create(graph, &(plan_options){.max_values = most_values(p.program->device)}, &p.program->plan, error));
    tosart_status status = arena_guard(prepare, &p, error);
    arena_release(&p.scratch);
    return status;
}
