#include "api/program.h"

#include <stdlib.h>

#include "api/custom.h"
#include "ir/clone.h"
#include "passes/passes.h"
#include "reference/reference.h"
#include "verify/specialize.h"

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
    backend_device device = {0};
    TRY(backend_find(options->device, &program->device, &device.index, error));
    if (options->precision != TOSART_PRECISION_NATIVE)
        program->device = &reference_backend;
    const ir_graph *source;
    TRY(model_graph(program->model, &(graph_request){.options = options}, &graph->memory, &source, error));
    TRY(specialize(source, options, graph, error));
    TRY(bind_custom_ops(graph, options, error));
    if (options->precision != TOSART_PRECISION_NATIVE)
        reference_widen(graph);
    program->original = graph;
    if (program->device != &reference_backend) {
        program->original = ir_clone(graph);
        if (program->device->find_abilities)
            TRY(program->device->find_abilities(&device, &graph->memory, error));
        TRY(optimize(graph, &device.abilities, error));
    }
    return program->device->prepare(graph, options, &device, &program->prepared, error);
}

/* A change to the model's file explains any other failure, so it is the one reported. */
static tosart_status prepare_from_file(tosart_program *program, const tosart_program_options *options,
                                       tosart_error *error) {
    const file_mapping *file = program->model->graph.file;
    TRY(file_check_unchanged(file, error));
    tosart_status status = arena_guard(prepare, &(preparation){program, options}, error);
    TRY(file_check_unchanged(file, error));
    return status;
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
    tosart_status status = prepare_from_file(created, options, error);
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
