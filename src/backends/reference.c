#include <string.h>

#include "backends/registry.h"
#include "ir/queries.h"
#include "os/process.h"
#include "reference/reference.h"

typedef struct reference_program {
    const ir_graph *graph;
    reference_options options;
} reference_program;

typedef struct reference_context {
    const reference_program *program;
    reference_interpreter *interpreter;
} reference_context;

static tosart_status prepare(ir_graph *graph, const tosart_program_options *options, backend_device *device,
                             backend_program *prepared, tosart_error *error) {
    (void)device, (void)error;
    reference_program *program = NEW(&graph->memory, reference_program);
    *program = (reference_program){graph, {.precision = options->precision}};
    const ir_nodes *nodes = &graph->main->nodes;
    tosart_step_info *steps = NEW_ARRAY(&graph->memory, tosart_step_info, nodes->count);
    for (int n = 0; n < nodes->count; n++) {
        const ir_node *node = nodes->at[n];
        plan_step step = {.operators = tosart_op_name(node->op), .operations = ir_operations(node)};
        step.tensor = node->outputs.count ? node->outputs.at[0] : NULL;
        steps[n] = backend_describe_step(&step, "reference");
    }
    *prepared =
        (backend_program){program, {.device = "reference", .threads = 1, .step_count = (size_t)nodes->count}, steps};
    for (int id = 0; id < graph->tensors.count; id++)
        if (!ir_is_constant(graph->tensors.at[id]))
            prepared->info.arena_bytes += (size_t)ir_bytes(graph->tensors.at[id]);
    return TOSART_OK;
}

static tosart_status create_context(const void *state, int threads, arena *memory, void **created,
                                    tosart_error *error) {
    (void)threads, (void)error;
    reference_context *context = *created = NEW(memory, reference_context);
    context->program = state;
    context->interpreter = reference_create(memory, context->program->graph);
    return TOSART_OK;
}

typedef struct stopwatch {
    const ir_nodes *steps;
    double *seconds, start;
    int next;
} stopwatch;

/* The nodes of inner blocks count towards the node that runs them. */
static tosart_status time_node(void *user, const ir_node *node, void *const *outputs, tosart_error *error) {
    (void)outputs, (void)error;
    stopwatch *watch = user;
    if (watch->next < watch->steps->count && node == watch->steps->at[watch->next]) {
        double now = os_seconds();
        watch->seconds[watch->next++] += now - watch->start;
        watch->start = now;
    }
    return TOSART_OK;
}

static tosart_status run_program(void *state, const backend_run *run, tosart_error *error) {
    const reference_context *context = state;
    stopwatch watch = {&context->program->graph->main->nodes, run->seconds, os_seconds(), 0};
    reference_options options = context->program->options;
    options.cancelled = run->cancelled;
    options.observe = run->seconds ? time_node : NULL;
    options.user = &watch;
    return reference_run(context->interpreter, &options, run->inputs, run->outputs, error);
}

static tosart_status read_variable(void *state, int index, void *data, tosart_error *error) {
    (void)error;
    const reference_context *context = state;
    const ir_tensor *variable = context->program->graph->variables.at[index];
    memcpy(data, reference_storage(context->interpreter, variable), (size_t)ir_bytes(variable));
    return TOSART_OK;
}

static tosart_status write_variable(void *state, int index, const void *data, tosart_error *error) {
    (void)error;
    const reference_context *context = state;
    const ir_tensor *variable = context->program->graph->variables.at[index];
    void *storage = reference_storage(context->interpreter, variable);
    if (data)
        memcpy(storage, data, (size_t)ir_bytes(variable));
    else
        memset(storage, 0, (size_t)ir_bytes(variable));
    return TOSART_OK;
}

const backend reference_backend = {.prepare = prepare,
                                   .create_context = create_context,
                                   .run = run_program,
                                   .read_variable = read_variable,
                                   .write_variable = write_variable};
