/* tosart_context_check. Two trackers follow the run, and each takes over whatever it has judged, so no error builds up:
 * one over the optimised graph judges each step's result, and one over the original graph judges each tensor that
 * the passes kept. */
#include <string.h>

#include "api/program.h"
#include "bounds/tracker.h"

typedef struct checker {
    tosart_context *context;
    const tosart_program *program;
    backend_run run;
    arena memory, scratch;
    bounds_tracker *optimised, *original;
    uint8_t **lent; /* by tensor id */
} checker;

static void *scratch_for(checker *check, const ir_tensor *tensor) {
    arena_release(&check->scratch);
    return arena_alloc(&check->scratch, 1, (size_t)ir_bytes(tensor));
}

static bool computes(const ir_node *node, const ir_tensor *tensor) {
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.at[i] == tensor)
            return true;
    return false;
}

static tosart_status never_reached(tosart_error *error) {
    return fail(error, TOSART_MISMATCH, "it was computed, but the graph takes another path");
}

static tosart_status judge_kept_tensor(checker *check, const ir_tensor *tensor, const ir_node **latest,
                                       tosart_error *error) {
    const ir_tensor *original = check->program->original->tensors.at[tensor->id];
    while (!*latest || !computes(*latest, original)) {
        TRY(tracker_next(check->original, latest, error));
        if (!*latest)
            return never_reached(error);
    }
    tensor_bounds bounds = tracker_get(check->optimised, tensor);
    TRY(bounds_compare(original, bounds, tracker_get(check->original, original), error));
    tracker_set(check->original, original, bounds);
    return TOSART_OK;
}

/* Other failures, such as a broken REQUIRE, already say where they are. */
static tosart_status locate(tosart_status status, const char *place, const ir_tensor *tensor, tosart_error *error) {
    if (status != TOSART_MISMATCH)
        return status;
    return within(error, status, "%.130s, tensor '%s' %s", place, tensor->name, ir_spell(tensor).text);
}

static tosart_status judge_passes(checker *check, const ir_node *node, tosart_error *error) {
    const ir_node *latest = NULL;
    for (int i = 0; i < node->outputs.count; i++) {
        const ir_tensor *tensor = node->outputs.at[i];
        if (tensor->id < check->program->original->tensors.count)
            TRY(locate(judge_kept_tensor(check, tensor, &latest, error), "after optimisation", tensor, error));
    }
    return TOSART_OK;
}

/* Stops at the node that computes `tensor`, before its passes are judged; or with NULL, at the end of the graph. */
static tosart_status advance_to(checker *check, const ir_tensor *tensor, const ir_node **node, tosart_error *error) {
    for (;;) {
        TRY(tracker_next(check->optimised, node, error));
        if (!*node || computes(*node, tensor))
            return TOSART_OK;
        TRY(judge_passes(check, *node, error));
    }
}

static void gather(const plan_view *view, const uint8_t *buffer, uint8_t *dense) {
    int64_t size = (int64_t)tosart_type_size(view->type);
    for (int64_t i = 0, count = view_count(view); i < count; i++)
        memcpy(dense + i * size, buffer + (view->offset + view_distance_to(view, i)) * size, (size_t)size);
}

static tosart_status judge_step(void *user, const plan_step *step, const void *buffer, tosart_error *error) {
    checker *check = user;
    const ir_tensor *tensor = step->tensor;
    const ir_node *node;
    TRY(advance_to(check, tensor, &node, error));
    void *dense = scratch_for(check, tensor);
    gather(&step->result, buffer, dense);
    tensor_bounds actual = {.exact = dense};
    const char *place = arena_printf(&check->scratch, "step %s", step->operators);
    if (!node)
        return locate(never_reached(error), place, tensor, error);
    TRY(locate(bounds_compare(tensor, actual, tracker_get(check->optimised, tensor), error), place, tensor, error));
    tracker_set(check->optimised, tensor, actual);
    return judge_passes(check, node, error);
}

static uint8_t *lend(void *user, const plan_step *step) {
    checker *check = user;
    uint8_t **room = &check->lent[step->tensor->id];
    if (!*room)
        *room = arena_buffer(&check->memory, (size_t)ir_bytes(step->tensor));
    return *room;
}

static tosart_status read_variable(checker *check, int index, tensor_bounds *value, tosart_error *error) {
    void *data = scratch_for(check, check->program->original->variables.at[index]);
    *value = (tensor_bounds){.exact = data};
    return check->program->device->read_variable(check->context->state, index, data, error);
}

static tosart_status begin_tracker(checker *check, const ir_graph *graph, tracker_options options,
                                   bounds_tracker **tracker, tosart_error *error) {
    *tracker = tracker_begin(&check->memory, graph, options);
    for (int i = 0; i < graph->main->inputs.count; i++)
        tracker_set(*tracker, graph->main->inputs.at[i], (tensor_bounds){.exact = check->run.inputs[i]});
    for (int i = 0; i < graph->variables.count; i++) {
        tensor_bounds value;
        TRY(read_variable(check, i, &value, error));
        tracker_set(*tracker, graph->variables.at[i], value);
    }
    return TOSART_OK;
}

/* The outputs and variables, as the run left them. */
static tosart_status judge_ending(checker *check, const ir_graph *graph, const bounds_tracker *tracker,
                                  tosart_error *error) {
    for (int i = 0; i < graph->main->outputs.count; i++) {
        const ir_tensor *output = graph->main->outputs.at[i];
        tensor_bounds actual = {.exact = check->run.outputs[i]};
        const char *place = arena_printf(&check->scratch, "output %d", i);
        TRY(locate(bounds_compare(output, actual, tracker_get(tracker, output), error), place, output, error));
    }
    for (int i = 0; i < graph->variables.count; i++) {
        const ir_tensor *variable = graph->variables.at[i];
        tensor_bounds actual;
        TRY(read_variable(check, i, &actual, error));
        const char *place = arena_printf(&check->scratch, "variable %d", i);
        TRY(locate(bounds_compare(variable, actual, tracker_get(tracker, variable), error), place, variable, error));
    }
    return TOSART_OK;
}

static tosart_status check_run(void *argument, tosart_error *error) {
    checker *check = argument;
    const tosart_program *program = check->program;
    const atomic_bool *cancelled = check->run.cancelled;
    check->lent = NEW_ARRAY(&check->memory, uint8_t *, program->graph.tensors.count);
    tracker_options as_run = {cancelled, .checks = program->graph.checks};
    /* No pass looks inside a CUSTOM operator. And one may drop a REQUIRE that nothing depends on, except with
     * Arm's verdicts, which decide some values too. */
    ir_checks deciding = program->graph.checks == CHECK_LIKE_ARM ? CHECK_LIKE_ARM : CHECK_NONE;
    tracker_options values_only = {cancelled, deciding, .skips_custom = true};
    TRY(begin_tracker(check, &program->graph, as_run, &check->optimised, error));
    TRY(begin_tracker(check, program->original, values_only, &check->original, error));
    TRY(program->device->run(check->context->state, &check->run, error));

    const ir_node *node;
    TRY(advance_to(check, NULL, &node, error));
    do
        TRY(tracker_next(check->original, &node, error));
    while (node);
    TRY(judge_ending(check, &program->graph, check->optimised, error));
    return judge_ending(check, program->original, check->original, error);
}

static tosart_status run_checked(tosart_context *context, const backend_run *run, tosart_error *error) {
    checker check = {context, context->program, *run, .memory.limit = context->memory.limit};
    check.run.observe = judge_step;
    check.run.lend = lend;
    check.run.user = &check;
    tosart_status status = arena_guard(check_run, &check, error);
    arena_release(&check.scratch);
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
