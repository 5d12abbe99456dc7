#include <stdlib.h>

#include "api/program.h"
#include "os/float_mode.h"

static tosart_status named(const tosart_context *context, tosart_status status, tosart_error *error) {
    return within(error, status, "%s", context->program->model->graph.name);
}

static tosart_status check_context(const tosart_context *context, tosart_error *error) {
    return context ? TOSART_OK : fail(error, TOSART_INVALID_ARGUMENT, "the context is NULL");
}

static tosart_status reset_variables(tosart_context *context, tosart_error *error) {
    const tosart_program *program = context->program;
    for (int i = 0; i < program->original->variables.count; i++)
        TRY(program->device->write_variable(context->state, i, program->original->variables.at[i]->data, error));
    return file_check_unchanged(program->graph.file, error);
}

typedef struct creation {
    tosart_context *context;
    int threads;
} creation;

static tosart_status create(void *argument, tosart_error *error) {
    const creation *request = argument;
    tosart_context *context = request->context;
    const tosart_program *program = context->program;
    TRY(program->device->create_context(program->prepared.state, request->threads, &context->memory, &context->state,
                                        error));
    return reset_variables(context, error);
}

tosart_status tosart_context_create(tosart_program *program, int threads, tosart_context **context,
                                    tosart_error *error) {
    if (!program || !context || threads < 0)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "tosart_context_create needs a program, 0 or more threads, and a place for the context");
    *context = NULL;
    tosart_context *created = malloc(sizeof *created);
    if (!created)
        return fail(error, TOSART_NO_MEMORY, "%s: out of memory", program->model->graph.name);
    *created = (tosart_context){.program = program, .memory.limit = program->graph.limits.max_memory_bytes};
    atomic_fetch_add(&program->references, 1);
    tosart_status status = named(created, arena_guard(create, &(creation){created, threads}, error), error);
    if (status == TOSART_OK)
        *context = created;
    else
        tosart_context_release(created);
    return status;
}

void tosart_context_release(tosart_context *context) {
    if (!context)
        return;
    arena_release(&context->memory);
    tosart_program_release(context->program);
    free(context);
}

static tosart_status check_buffers(const ir_block *main, const backend_run *run, tosart_error *error) {
    if ((main->inputs.count && !run->inputs) || (main->outputs.count && !run->outputs))
        return fail(error, TOSART_INVALID_ARGUMENT, "the list of inputs or of outputs is NULL");
    for (int i = 0; i < main->inputs.count; i++) {
        const ir_tensor *input = main->inputs.at[i];
        if (!run->inputs[i] && !ir_is_constant(input) && ir_bytes(input))
            return fail(error, TOSART_INVALID_ARGUMENT, "input %d ('%s') is NULL", i, input->name);
    }
    for (int i = 0; i < main->outputs.count; i++)
        if (!run->outputs[i] && ir_bytes(main->outputs.at[i]))
            return fail(error, TOSART_INVALID_ARGUMENT, "output %d ('%s') is NULL", i, main->outputs.at[i]->name);
    return TOSART_OK;
}

tosart_status context_run(tosart_context *context, const backend_run *run, tosart_error *error) {
    return context->program->device->run(context->state, run, error);
}

/* A run may read weights from the model's file, and whatever it found after they changed means nothing. */
static tosart_status run_in_isolation(tosart_context *context, context_runner *runner, const backend_run *run,
                                      tosart_error *error) {
    os_float_mode callers_mode = os_use_standard_float_mode();
    tosart_status status = runner(context, run, error);
    os_restore_float_mode(callers_mode);
    TRY(file_check_unchanged(context->program->graph.file, error));
    return status;
}

tosart_status context_execute(tosart_context *context, context_runner *runner, backend_run run, tosart_error *error) {
    TRY(check_context(context, error));
    run.cancelled = &context->cancelled;
    tosart_status status = check_buffers(context->program->original->main, &run, error);
    /* Back ends look before each step, and a program may have none. */
    if (status == TOSART_OK && atomic_load_explicit(&context->cancelled, memory_order_relaxed))
        status = fail(error, TOSART_CANCELLED, "the run was cancelled");
    if (status == TOSART_OK)
        status = run_in_isolation(context, runner, &run, error);
    if (status == TOSART_CANCELLED)
        atomic_store(&context->cancelled, false);
    return named(context, status, error);
}

tosart_status tosart_context_run(tosart_context *context, const void *const *inputs, void *const *outputs,
                                 tosart_error *error) {
    return context_execute(context, context_run, (backend_run){.inputs = inputs, .outputs = outputs}, error);
}

tosart_status tosart_context_profile(tosart_context *context, const void *const *inputs, void *const *outputs,
                                     double *seconds, tosart_error *error) {
    return context_execute(context, context_run,
                           (backend_run){.inputs = inputs, .outputs = outputs, .seconds = seconds}, error);
}

void tosart_context_cancel(tosart_context *context) {
    if (context)
        atomic_store(&context->cancelled, true);
}

static tosart_status check_variable(const tosart_context *context, size_t index, const void *data,
                                    tosart_error *error) {
    size_t count = tosart_program_variable_count(context->program);
    if (index >= count)
        return fail(error, TOSART_INVALID_ARGUMENT, "there is no variable %zu: the model has %zu", index, count);
    return data ? TOSART_OK : fail(error, TOSART_INVALID_ARGUMENT, "the data for variable %zu is NULL", index);
}

tosart_status tosart_context_read_variable(tosart_context *context, size_t index, void *data, tosart_error *error) {
    TRY(check_context(context, error));
    TRY(named(context, check_variable(context, index, data, error), error));
    return named(context, context->program->device->read_variable(context->state, (int)index, data, error), error);
}

tosart_status tosart_context_write_variable(tosart_context *context, size_t index, const void *data,
                                            tosart_error *error) {
    TRY(check_context(context, error));
    TRY(named(context, check_variable(context, index, data, error), error));
    return named(context, context->program->device->write_variable(context->state, (int)index, data, error), error);
}

tosart_status tosart_context_reset_variables(tosart_context *context, tosart_error *error) {
    TRY(check_context(context, error));
    return named(context, reset_variables(context, error), error);
}
