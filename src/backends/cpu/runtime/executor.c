/* CPU contexts, and the loop that runs a program's steps. */
#include <string.h>

#include "backends/cpu/backend.h"
#include "backends/cpu/runtime/in_place.h"
#include "backends/cpu/runtime/program.h"
#include "backends/cpu/runtime/sharing.h"
#include "backends/cpu/runtime/threads.h"
#include "os/process.h"

_Static_assert(sizeof(cpu_thread) % CACHE_LINE == 0, "each thread writes to its own");

typedef struct cpu_context {
    const cpu_program *program;
    uint8_t **buffers;
    lendable_buffers lendable;
    uint8_t **own_buffers; /* where those are when they are not in the caller's memory */
    cpu_thread *threads;
    plan_fault *faults; /* by thread */
    int thread_count;
    thread_pool *pool; /* NULL with one thread */
    sharing_trial trial;
    bool shares; /* in this run */
    const cpu_job *job;
    uint64_t job_serial;
} cpu_context;

static uint8_t **place_buffers(const cpu_program *program, arena *memory) {
    uint8_t **addresses = plan_place_buffers(program->plan, memory);
    for (int b = 0; b < program->plan->buffers.count; b++)
        if (program->constants[b])
            addresses[b] = (uint8_t *)program->constants[b];
    return addresses;
}

static tosart_status create_context(const void *state, int threads, arena *memory, void **created,
                                    tosart_error *error) {
    (void)error;
    const cpu_program *program = state;
    cpu_context *context = *created = NEW(memory, cpu_context);
    context->program = program;
    context->buffers = place_buffers(program, memory);
    context->lendable = cpu_find_lendable_buffers(program->plan, memory);
    context->own_buffers = arena_copy(memory, context->buffers, (size_t)program->plan->buffers.count * sizeof(void *));
    context->thread_count = cpu_useful_threads(program, threads > 0 ? threads : program->threads);
    context->threads = arena_buffer(memory, (size_t)context->thread_count * sizeof(cpu_thread));
    context->faults = NEW_ARRAY(memory, plan_fault, context->thread_count);
    void *shared = arena_buffer(memory, program->shared_bytes);
    for (int t = 0; t < context->thread_count; t++) {
        context->threads[t] = (cpu_thread){.buffers = context->buffers, .shared = shared, .fault = &context->faults[t]};
        /* A thread points the buffers inside a chain at its own bands. */
        if (program->band_bytes)
            context->threads[t].buffers =
                arena_copy(memory, context->buffers, (size_t)program->plan->buffers.count * sizeof(void *));
        context->threads[t].bands = arena_buffer(memory, program->band_bytes);
        context->threads[t].scratch = arena_buffer(memory, program->scratch_bytes);
        context->threads[t].expression_scratch = arena_buffer(memory, program->expression_bytes);
    }
    if (context->thread_count > 1)
        context->pool = pool_create(memory, context->thread_count);
    return TOSART_OK;
}

static void run_range(const void *argument, int thread, int64_t begin, int64_t end) {
    const cpu_context *context = argument;
    cpu_thread *own = &context->threads[thread];
    own->job_serial = context->job_serial;
    context->job->run(context->job->state, own, begin, end);
}

static void run_job(cpu_context *context, const cpu_job *job, int64_t result_bytes) {
    context->job = job;
    context->job_serial++;
    int chunks = context->shares ? cpu_count_chunks(job, result_bytes, context->thread_count) : 1;
    if (chunks > 1)
        pool_run(context->pool, run_range, context, job->items, chunks);
    else
        run_range(context, 0, 0, job->items);
}

static uint8_t *address_of(const cpu_context *context, const plan_view *view) {
    return context->buffers[view->buffer] + view->offset * (int64_t)tosart_type_size(view->type);
}

static bool has_fault(const cpu_context *context) {
    for (int t = 0; t < context->thread_count; t++)
        if (context->faults[t].check)
            return true;
    return false;
}

/* Reports the earliest fault that a thread has raised, and leaves none for the next run. */
static tosart_status take_fault(cpu_context *context, tosart_error *error) {
    plan_fault earliest = {0};
    for (int t = 0; t < context->thread_count; t++) {
        cpu_raise(&earliest, context->faults[t]);
        context->faults[t].check = 0;
    }
    return plan_report_fault(context->program->plan, &earliest, error);
}

/* Runs one step, and says which comes next. */
static tosart_status run_step(cpu_context *context, int *index, int64_t *turns, tosart_error *error) {
    const cpu_program *program = context->program;
    const cpu_step *work = &program->steps[*index];
    const plan_step *step = &program->plan->steps.at[(*index)++];
    if (work->first_job < work->end_job) {
        for (int j = work->first_job; j < work->end_job; j++)
            run_job(context, &program->jobs.at[j], j == work->end_job - 1 ? work->result_bytes : 0);
        return has_fault(context) ? take_fault(context, error) : TOSART_OK;
    }
    if (step->kind == STEP_REFERENCE || step->kind == STEP_GUARD)
        return plan_run_call(program->plan, step, context->buffers, context->threads->shared, error);
    if (step->kind == STEP_JUMP)
        return plan_run_jump(program->plan, step, context->buffers, index, turns, error);
    return TOSART_OK;
}

/* A result that is only ever held a band at a time is computed once more, whole, for the observer. */
static tosart_status observe(cpu_context *context, const backend_run *run, int index, tosart_error *error) {
    const cpu_step *work = &context->program->steps[index];
    const plan_step *step = &context->program->plan->steps.at[index];
    if (!work->is_in_bands)
        return run->observe(run->user, step, context->buffers[step->result.buffer], error);
    uint8_t *whole = run->lend(run->user, step);
    for (int t = 0; t < context->thread_count; t++)
        context->threads[t].buffers[step->result.buffer] = whole;
    run_job(context, &work->unbanded, 0);
    return has_fault(context) ? take_fault(context, error) : run->observe(run->user, step, whole, error);
}

static tosart_status run_steps(cpu_context *context, const backend_run *run, tosart_error *error) {
    const plan *planned = context->program->plan;
    int64_t turns = 0;
    context->threads->seconds = run->seconds;
    for (int next = 0; next < planned->steps.count;) {
        if (atomic_load_explicit(run->cancelled, memory_order_relaxed))
            return fail(error, TOSART_CANCELLED, "the run was cancelled");
        int index = next;
        double start = run->seconds ? os_seconds() : 0;
        TRY(run_step(context, &next, &turns, error));
        if (run->seconds)
            run->seconds[index] += os_seconds() - start;
        if (run->observe && planned->steps.at[index].result.rank)
            TRY(observe(context, run, index, error));
    }
    return TOSART_OK;
}

static void transfer(cpu_context *context, const cpu_transfer *layout, const void *from, void *to) {
    cpu_copying copying = {layout, from, to};
    cpu_job job = cpu_transfer_job(&copying);
    if (job.items && from != to)
        run_job(context, &job, 0);
}

static void copy_variable(const cpu_context *context, const plan_view *view, const void *from, void *to) {
    size_t bytes = context->program->plan->buffers.at[view->buffer].bytes;
    if (bytes)
        memcpy(to, from, bytes);
}

static void borrow_buffers(cpu_context *context, const backend_run *run) {
    for (int i = 0; i < context->lendable.count; i++) {
        int b = context->lendable.at[i].buffer;
        uint8_t *lent = cpu_lent_address(context->program->plan, &context->lendable.at[i], run);
        context->buffers[b] = lent ? lent : context->own_buffers[b];
        for (int t = 0; t < context->thread_count; t++)
            context->threads[t].buffers[b] = context->buffers[b];
    }
}

static tosart_status run_once(cpu_context *context, const backend_run *run, tosart_error *error) {
    const plan *planned = context->program->plan;
    const ir_block *main = planned->graph->main;
    if (context->shares)
        pool_begin(context->pool);
    borrow_buffers(context, run);
    for (int i = 0; i < main->inputs.count; i++)
        transfer(context, &context->program->inputs[i], run->inputs[i], context->buffers[planned->inputs[i].buffer]);
    TRY(run_steps(context, run, error));
    for (int i = 0; i < main->outputs.count; i++)
        transfer(context, &context->program->outputs[i], address_of(context, &planned->outputs[i]), run->outputs[i]);
    return TOSART_OK;
}

static tosart_status run_program(void *state, const backend_run *run, tosart_error *error) {
    cpu_context *context = state;
    if (!context->pool || context->program->sharing == SHARING_ALWAYS) {
        context->shares = context->pool != NULL;
        return run_once(context, run, error);
    }
    context->shares = sharing_is_on(&context->trial);
    double start = os_seconds();
    TRY(run_once(context, run, error));
    sharing_record(&context->trial, os_seconds() - start);
    return TOSART_OK;
}

static tosart_status read_variable(void *state, int index, void *data, tosart_error *error) {
    (void)error;
    const cpu_context *context = state;
    const plan_view *view = &context->program->plan->variables[index];
    copy_variable(context, view, context->buffers[view->buffer], data);
    return TOSART_OK;
}

static tosart_status write_variable(void *state, int index, const void *data, tosart_error *error) {
    (void)error;
    const cpu_context *context = state;
    const plan *planned = context->program->plan;
    const plan_view *view = &planned->variables[index];
    if (data)
        copy_variable(context, view, data, context->buffers[view->buffer]);
    else
        memset(context->buffers[view->buffer], 0, planned->buffers.at[view->buffer].bytes);
    return TOSART_OK;
}

const backend cpu_backend = {.prepare = cpu_prepare,
                             .create_context = create_context,
                             .run = run_program,
                             .read_variable = read_variable,
                             .write_variable = write_variable,
                             .find_abilities = cpu_find_abilities};
