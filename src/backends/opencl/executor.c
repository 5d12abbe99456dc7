/* OpenCL contexts, and the loop that queues a program's steps. */
#include <string.h>

#include "backends/opencl/backend.h"
#include "backends/opencl/program.h"
#include "os/process.h"

typedef struct opencl_context {
    const opencl_program *program;
    arena *memory;
    command_queue *queue;
    cl_kernel *kernels; /* by step: a kernel holds its arguments, so contexts cannot share one */
    launch_memory on_device;
    size_t room;       /* samples that `on_device` holds */
    uint8_t **on_host; /* by buffer; touched only by the steps on the host, and by checks */
    void *call_scratch;
    plan_fault *fault; /* as it was last read */
} opencl_context;

/* A CUSTOM operator is promised aligned operands, which a constant in the model's file may not be. */
static void align_constants(const plan *planned, const plan_call *call, uint8_t **on_host, arena *memory) {
    for (int i = 0; i < call->node->inputs.count && call->node->custom; i++) {
        int b = call->inputs[i].buffer;
        if (planned->buffers.at[b].kind == BUFFER_CONSTANT)
            on_host[b] = arena_copy(memory, on_host[b], planned->buffers.at[b].bytes);
    }
}

/* Gives the context new buffers on the device, and kernels for them. After a failure it keeps those that it had. */
static tosart_status make_room(opencl_context *context, size_t samples, tosart_error *error) {
    const opencl_program *program = context->program;
    const plan *planned = program->plan;
    arena *memory = context->memory;
    launch_memory on_device = {.buffers = NEW_ARRAY(memory, cl_mem, planned->buffers.count)};
    TRY(device_buffer(program->device, memory, CL_MEM_READ_WRITE, NULL,
                      sizeof(plan_fault) + program->mark_bytes * samples, &on_device.fault, error));
    cl_mem *slots = NEW_ARRAY(memory, cl_mem, program->slots.bytes.count);
    for (int s = 0; s < program->slots.bytes.count; s++)
        TRY(device_buffer(program->device, memory, CL_MEM_READ_WRITE, NULL, program->slots.bytes.at[s] * samples,
                          &slots[s], error));
    for (int b = 0; b < planned->buffers.count; b++)
        if (program->slots.of_buffer[b] >= 0)
            on_device.buffers[b] = slots[program->slots.of_buffer[b]];
    cl_kernel *kernels = NEW_ARRAY(memory, cl_kernel, planned->steps.count);
    for (int s = 0; s < planned->steps.count; s++)
        if (program->launches[s].program)
            TRY(launch_bind(&program->launches[s], &on_device, memory, &kernels[s], error));
    context->kernels = kernels;
    context->on_device = on_device;
    context->room = samples;
    return TOSART_OK;
}

static tosart_status create_context(const void *state, int threads, arena *memory, void **created,
                                    tosart_error *error) {
    (void)threads;
    const opencl_program *program = state;
    const plan *planned = program->plan;
    TRY(driver_usable(error));
    opencl_context *context = *created = NEW(memory, opencl_context);
    *context = (opencl_context){.program = program,
                                .memory = memory,
                                .on_host = plan_place_buffers(planned, memory),
                                .call_scratch = arena_buffer(memory, program->call_bytes),
                                .fault = NEW(memory, plan_fault)};
    TRY(queue_create(program->device, memory, &context->queue, error));
    for (int s = 0; s < planned->steps.count; s++)
        if (planned->steps.at[s].kind == STEP_REFERENCE)
            align_constants(planned, &planned->steps.at[s].call, context->on_host, memory);
    return make_room(context, 1, error);
}

static size_t start_of(const plan_view *view) {
    return (size_t)view->offset * tosart_type_size(view->type);
}

static size_t bytes_of(const plan_view *view) {
    return (size_t)view_count(view) * tosart_type_size(view->type);
}

/* A dense view of so many samples, as runs of bytes on the device. The host has them one after another. */
typedef struct byte_runs {
    cl_mem buffer; /* NULL if the device does not hold the view */
    size_t start, bytes, stride, count;
} byte_runs;

static byte_runs runs_of(const opencl_context *context, const plan_view *view, size_t samples) {
    cl_mem buffer = context->on_device.buffers[view->buffer];
    size_t stride = context->program->plan->buffers.at[view->buffer].bytes;
    if (buffer && bytes_of(view) == stride)
        return (byte_runs){buffer, .bytes = stride * samples, .count = 1};
    return (byte_runs){buffer, start_of(view), bytes_of(view), stride, samples};
}

/* These two only queue the copy. */
static tosart_status download(const opencl_context *context, const plan_view *view, size_t samples, uint8_t *data,
                              tosart_error *error) {
    const void *constant = plan_constant(context->program->plan, view);
    byte_runs runs = runs_of(context, view, samples);
    for (size_t i = 0; i < runs.count && runs.bytes; i++) {
        uint8_t *to = data + i * runs.bytes;
        if (constant)
            memcpy(to, constant, runs.bytes);
        else if (runs.buffer)
            TRY(queue_read(context->queue, runs.buffer, runs.start + i * runs.stride, runs.bytes, to, error));
    }
    return TOSART_OK;
}

static tosart_status upload(const opencl_context *context, const plan_view *view, size_t samples, const uint8_t *data,
                            tosart_error *error) {
    byte_runs runs = runs_of(context, view, samples);
    for (size_t i = 0; i < runs.count && runs.bytes && runs.buffer; i++)
        TRY(queue_write(context->queue, runs.buffer, runs.start + i * runs.stride, runs.bytes, data + i * runs.bytes,
                        error));
    return TOSART_OK;
}

static uint8_t *host_address(const opencl_context *context, const plan_view *view) {
    return context->on_host[view->buffer] + start_of(view);
}

/* Waits for all that is queued, and fails if a kernel's check did. Until then the host need not know. */
static tosart_status catch_up(const opencl_context *context, tosart_status so_far, tosart_error *error) {
    const plan *planned = context->program->plan;
    if (so_far == TOSART_OK && planned->checks.count)
        so_far = queue_read(context->queue, context->on_device.fault, 0, sizeof(plan_fault), context->fault, error);
    TRY(queue_wait(context->queue, so_far, error));
    return context->fault->check ? plan_report_fault(planned, context->fault, error) : TOSART_OK;
}

/* Waits until the views are on the host. */
static tosart_status fetch(const opencl_context *context, const plan_view *views, int count, tosart_error *error) {
    for (int i = 0; i < count; i++)
        if (context->on_device.buffers[views[i].buffer])
            TRY(download(context, &views[i], 1, host_address(context, &views[i]), error));
    return catch_up(context, TOSART_OK, error);
}

static tosart_status run_call(const opencl_context *context, const plan_step *step, tosart_error *error) {
    const plan_call *call = &step->call;
    TRY(fetch(context, call->inputs, call->node->inputs.count, error));
    TRY(plan_run_call(context->program->plan, step, context->on_host, context->call_scratch, error));
    for (int i = 0; i < call->node->outputs.count && step->kind == STEP_REFERENCE; i++)
        TRY(upload(context, &call->outputs[i], 1, host_address(context, &call->outputs[i]), error));
    return TOSART_OK;
}

/* Runs or queues one step, and says which comes next. `seconds` may be NULL. */
static tosart_status run_step(const opencl_context *context, size_t samples, int *index, int64_t *turns,
                              double *seconds, tosart_error *error) {
    const opencl_program *program = context->program;
    int s = (*index)++;
    const plan_step *step = &program->plan->steps.at[s];
    if (context->kernels[s])
        return launch_run(&program->launches[s], context->kernels[s], &context->on_device, samples, context->queue,
                          seconds, error);
    double start = os_seconds();
    if (step->kind == STEP_JUMP) {
        if (step->jump.condition.rank)
            TRY(fetch(context, &step->jump.condition, 1, error));
        TRY(plan_run_jump(program->plan, step, context->on_host, index, turns, error));
    } else {
        TRY(run_call(context, step, error));
    }
    if (seconds)
        *seconds = os_seconds() - start;
    return TOSART_OK;
}

static tosart_status observe(const opencl_context *context, const plan_step *step, const backend_run *run,
                             tosart_error *error) {
    int b = step->result.buffer;
    plan_view whole = view_dense(b, TOSART_INT8, 1, (int64_t[]){(int64_t)context->program->plan->buffers.at[b].bytes});
    TRY(fetch(context, &whole, 1, error));
    return run->observe(run->user, step, context->on_host[b], error);
}

static tosart_status enqueue_run(const opencl_context *context, const backend_run *run, size_t samples,
                                 tosart_error *error) {
    const plan *planned = context->program->plan;
    const ir_block *main = planned->graph->main;
    if (planned->checks.count)
        TRY(queue_clear(context->queue, context->on_device.fault, 0, sizeof(plan_fault), error));
    for (int i = 0; i < main->inputs.count; i++)
        TRY(upload(context, &planned->inputs[i], samples, run->inputs[i], error));
    int64_t turns = 0;
    for (int next = 0; next < planned->steps.count;) {
        if (atomic_load_explicit(run->cancelled, memory_order_relaxed))
            return fail(error, TOSART_CANCELLED, "the run was cancelled");
        int index = next;
        double seconds = 0;
        TRY(run_step(context, samples, &next, &turns, run->seconds ? &seconds : NULL, error));
        if (run->seconds)
            run->seconds[index] += seconds;
        if (run->observe && planned->steps.at[index].result.rank)
            TRY(observe(context, &planned->steps.at[index], run, error));
    }
    /* An output may be an input's buffer. A failed batch runs again from that, and a constant is copied at once. */
    bool must_wait = samples > 1 && planned->checks.count;
    for (int i = 0; i < main->outputs.count; i++)
        must_wait |= plan_constant(planned, &planned->outputs[i]) != NULL;
    if (must_wait)
        TRY(catch_up(context, TOSART_OK, error));
    for (int i = 0; i < main->outputs.count; i++)
        TRY(download(context, &planned->outputs[i], samples, run->outputs[i], error));
    return TOSART_OK;
}

static tosart_status run_program(void *state, const backend_run *run, tosart_error *error) {
    const opencl_context *context = state;
    TRY(driver_usable(error));
    return catch_up(context, enqueue_run(context, run, 1, error), error);
}

static size_t batch_size(const void *state) {
    const opencl_program *program = state;
    return program->batch_size;
}

static tosart_status make_room_for_batch(void *state, tosart_error *error) {
    opencl_context *context = state;
    return make_room(context, context->program->batch_size, error);
}

static tosart_status run_batch(void *state, const backend_run *run, tosart_error *error) {
    const opencl_context *context = state;
    TRY(driver_usable(error));
    if (context->room < run->samples)
        TRY(arena_guard(make_room_for_batch, state, error));
    return catch_up(context, enqueue_run(context, run, run->samples, error), error);
}

static tosart_status read_variable(void *state, int index, void *data, tosart_error *error) {
    const opencl_context *context = state;
    TRY(driver_usable(error));
    return queue_wait(context->queue, download(context, &context->program->plan->variables[index], 1, data, error),
                      error);
}

static tosart_status write_variable(void *state, int index, const void *data, tosart_error *error) {
    const opencl_context *context = state;
    const plan_view *view = &context->program->plan->variables[index];
    TRY(driver_usable(error));
    if (!data)
        data = memset(host_address(context, view), 0, bytes_of(view));
    return queue_wait(context->queue, upload(context, view, 1, data, error), error);
}

const backend opencl_backend = {.prepare = opencl_prepare,
                                .create_context = create_context,
                                .run = run_program,
                                .read_variable = read_variable,
                                .write_variable = write_variable,
                                .batch_size = batch_size,
                                .run_batch = run_batch};
