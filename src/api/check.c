/* tosart_context_check: a run beside the reference interpreter. */
#include <string.h>

#include "api/compare.h"
#include "api/program.h"
#include "reference/reference.h"

typedef struct checker {
    tosart_context *context;
    backend_run run;
    arena memory;
    void **variables; /* as they were before the run */
    /* The second runs the optimised graph, and only if a step computes a tensor that a pass made. */
    reference_interpreter *original, *optimised;
    void **expected_outputs;
    double tolerance;
} checker;

static void **allocate_like(checker *check, const ir_tensors *tensors) {
    void **buffers = NEW_ARRAY(&check->memory, void *, tensors->count);
    for (int i = 0; i < tensors->count; i++)
        buffers[i] = arena_buffer(&check->memory, (size_t)ir_bytes(tensors->at[i]));
    return buffers;
}

static tosart_status interpret(checker *check, const ir_graph *graph, void *const *outputs,
                               reference_interpreter **interpreter, tosart_error *error) {
    *interpreter = reference_create(&check->memory, graph);
    for (int i = 0; i < graph->variables.count; i++)
        memcpy(reference_storage(*interpreter, graph->variables.at[i]), check->variables[i],
               (size_t)ir_bytes(graph->variables.at[i]));
    reference_options options = {.cancelled = &check->context->cancelled};
    return reference_run(*interpreter, &options, check->run.inputs, outputs, error);
}

static tosart_status check_step(void *user, const plan_step *step, const void *buffer, tosart_error *error) {
    checker *check = user;
    const tosart_program *program = check->context->program;
    int id = step->tensor->id;
    const void *expected;
    if (id < program->original->tensors.count) {
        expected = reference_storage(check->original, program->original->tensors.at[id]);
    } else {
        if (!check->optimised)
            TRY(interpret(check, &program->graph, allocate_like(check, &program->graph.main->outputs),
                          &check->optimised, error));
        expected = reference_storage(check->optimised, step->tensor);
    }
    return within(error, compare_view(&step->result, buffer, expected, check->tolerance, error),
                  "step %.120s, tensor '%s' %s", step->operators, step->tensor->name, ir_spell(step->tensor).text);
}

static tosart_status check_output(const checker *check, int index, tosart_error *error) {
    const ir_tensor *output = check->context->program->original->main->outputs.at[index];
    return within(
        error,
        compare_tensors(output, check->run.outputs[index], check->expected_outputs[index], check->tolerance, error),
        "output %d, tensor '%s' %s", index, output->name, ir_spell(output).text);
}

static tosart_status check_run(void *argument, tosart_error *error) {
    checker *check = argument;
    const tosart_program *program = check->context->program;
    const ir_graph *original = program->original;
    check->tolerance = float_tolerance(original);
    check->variables = allocate_like(check, &original->variables);
    for (int i = 0; i < original->variables.count; i++)
        TRY(program->device->read_variable(check->context->state, i, check->variables[i], error));
    check->expected_outputs = allocate_like(check, &original->main->outputs);
    TRY(interpret(check, original, check->expected_outputs, &check->original, error));
    TRY(program->device->run(check->context->state, &check->run, error));
    for (int i = 0; i < original->main->outputs.count; i++)
        TRY(check_output(check, i, error));
    return TOSART_OK;
}

static tosart_status run_checked(tosart_context *context, const backend_run *run, tosart_error *error) {
    checker check = {.context = context, .run = *run, .memory.limit = context->memory.limit};
    check.run.observe = check_step;
    check.run.user = &check;
    tosart_status status = arena_guard(check_run, &check, error);
    arena_release(&check.memory);
    return status;
}

tosart_status tosart_context_check(tosart_context *context, const void *const *inputs, void *const *outputs,
                                   tosart_error *error) {
    backend_run run = {.inputs = inputs, .outputs = outputs};
    /* The interpreter has nothing to differ from. */
    bool is_reference = context && context->program->device == &reference_backend;
    return context_execute(context, is_reference ? context_run : run_checked, run, error);
}
