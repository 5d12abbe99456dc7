#include "api/program.h"

#include <stdlib.h>
#include <string.h>

#include "api/custom.h"
#include "backends/cpu/backend.h"
#include "backends/cpu/runtime/weight_store.h"
#include "backends/opencl/backend.h"
#include "ir/clone.h"
#include "passes/passes.h"
#include "reference/reference.h"
#include "verify/specialize.h"

static tosart_status choose_device(const tosart_program_options *options, const backend **device, tosart_error *error) {
    const char *name = options->device ? options->device : "cpu";
    if (!strcmp(name, "cpu"))
        *device = &cpu_backend;
    else if (!strcmp(name, "reference"))
        *device = &reference_backend;
    else if (!strcmp(name, "opencl") || !strncmp(name, "opencl:", strlen("opencl:")))
        *device = &opencl_backend;
    else
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "no device is called '%s': choose cpu, reference, opencl or opencl:N", name);
    if (options->precision != TOSART_PRECISION_NATIVE)
        *device = &reference_backend;
    return TOSART_OK;
}

/* The first program to get here gives the model its store. */
static weight_store *shared_weights(tosart_model *model) {
    weight_store *existing = atomic_load(&model->weights);
    if (existing)
        return existing;
    weight_store *created = weight_store_create(NULL, 0, model->graph.limits.max_memory_bytes);
    if (!created || atomic_compare_exchange_strong(&model->weights, &existing, created))
        return created;
    weight_store_release(created);
    return existing;
}

typedef struct preparation {
    tosart_program *program;
    const tosart_program_options *options;
} preparation;

static tosart_status prepare(void *argument, tosart_error *error) {
    tosart_program *program = ((preparation *)argument)->program;
    const tosart_program_options *options = ((preparation *)argument)->options;
    ir_graph *graph = &program->graph;
    if (options->threads < 0)
        return fail(error, TOSART_INVALID_ARGUMENT, "threads is %d: it must be 0 or more", options->threads);
    if ((unsigned)options->precision > TOSART_PRECISION_FP64_BOUNDS)
        return fail(error, TOSART_INVALID_ARGUMENT, "precision is %d, which is no tosart_precision",
                    (int)options->precision);
    TRY(choose_device(options, &program->device, error));
    weight_store *weights = shared_weights(program->model);
    if (!weights)
        return fail(error, TOSART_NO_MEMORY, "out of memory");
    const ir_graph *source;
    TRY(model_graph_for(program->model, options->inputs, options->input_count, &graph->memory, &source, error));
    TRY(specialize(source, options, graph, error));
    TRY(bind_custom_ops(graph, options, error));
    if (options->precision != TOSART_PRECISION_NATIVE)
        reference_widen(graph);
    program->original = graph;
    if (program->device != &reference_backend) {
        program->original = ir_clone(graph);
        const backend *device = program->device;
        TRY(optimize(graph, &(device_abilities){device->group_lanes ? device->group_lanes() : 0}, error));
    }
    return program->device->prepare(graph, options, weights, &program->prepared, error);
}

tosart_status tosart_program_create(tosart_model *model, const tosart_program_options *options,
                                    tosart_program **program, tosart_error *error) {
    static const tosart_program_options defaults;
    if (!model || !program)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_program_create needs a model and a place for the program");
    *program = NULL;
    options = options ? options : &defaults;
    tosart_program *created = malloc(sizeof *created);
    if (!created)
        return fail(error, TOSART_NO_MEMORY, "%s: out of memory", model->graph.name);
    *created = (tosart_program){.references = 1, .model = model};
    atomic_fetch_add(&model->references, 1);
    ir_init(&created->graph, &model->graph.limits);
    tosart_status status = arena_guard(prepare, &(preparation){created, options}, error);
    if (status == TOSART_OK)
        *program = created;
    else
        tosart_program_release(created);
    return within(error, status, "%s", model->graph.name);
}

void tosart_program_release(tosart_program *program) {
    if (!program || atomic_fetch_sub(&program->references, 1) != 1)
        return;
    arena_release(&program->graph.memory);
    tosart_model_release(program->model);
    free(program);
}

static tosart_tensor_info describe_at(const ir_tensors *tensors, size_t index) {
    return index < (size_t)tensors->count ? ir_describe(tensors->at[index]) : (tosart_tensor_info){0};
}

size_t tosart_program_input_count(const tosart_program *program) {
    return (size_t)program->original->main->inputs.count;
}

size_t tosart_program_output_count(const tosart_program *program) {
    return (size_t)program->original->main->outputs.count;
}

size_t tosart_program_variable_count(const tosart_program *program) {
    return (size_t)program->original->variables.count;
}

tosart_tensor_info tosart_program_input(const tosart_program *program, size_t index) {
    tosart_tensor_info info = describe_at(&program->original->main->inputs, index);
    info.is_parameter = tosart_model_input(program->model, index).is_parameter;
    return info;
}

tosart_tensor_info tosart_program_output(const tosart_program *program, size_t index) {
    return describe_at(&program->original->main->outputs, index);
}

tosart_tensor_info tosart_program_variable(const tosart_program *program, size_t index) {
    tosart_tensor_info info = describe_at(&program->original->variables, index);
    const char *name = info.name ? program->original->variables.at[index]->variable_name : NULL;
    if (name && *name)
        info.name = name;
    return info;
}

tosart_program_info tosart_program_describe(const tosart_program *program) {
    return program->prepared.info;
}

tosart_step_info tosart_program_step(const tosart_program *program, size_t index) {
    return index < program->prepared.info.step_count ? program->prepared.steps[index] : (tosart_step_info){0};
}
