#include "session/session.h"

#include "common/report.h"

#include <stdlib.h>

void text_list_add(text_list *list, const char *item) {
    if ((list->count & (list->count - 1)) == 0)
        list->items = reallocate(list->items, list->count * 2, sizeof *list->items);
    list->items[list->count++] = item;
}

static error_t parse_argument(int key, char *text, struct argp_state *state) {
    session *job = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &job->options;
        state->child_inputs[1] = &job->load;
        return 0;
    case ARGP_KEY_ARG:
        if (job->model_path)
            text_list_add(&job->arguments, text);
        else
            job->model_path = text;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "a MODEL is needed");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {{.argp = &program_argp}, {.argp = &model_argp}, {0}};
const struct argp session_argp = {.parser = parse_argument, .children = children};

void session_load(session *job) {
    job->model = load_model(job->model_path, &job->load);
    job->input_count = tosart_model_input_count(job->model);
}

/* The value of an input that the program can treat as a constant, or NULL. */
static void *fixed_value(const session *job, size_t index) {
    const input_source *source = &job->sources[index];
    tosart_tensor_info input = tosart_model_input(job->model, index);
    if (input.type == TOSART_SHAPE && (!source->array || source->has_samples))
        fail("%s: '%s' is a shape, so it needs an array, and the same one for every sample", job->model_path,
             input.name);
    if (!source->array || source->has_samples || !(input.is_parameter || input.type == TOSART_SHAPE))
        return NULL;
    input.rank = source->shape.rank;
    input.dims = source->shape.dims;
    void *value = allocate(source->array->count, tosart_type_size(input.type) + tosart_type_size(input.scale_type));
    read_tensor(source->array, source->path, &input, value);
    return value;
}

void session_prepare(session *job) {
    tosart_input *inputs = allocate(job->input_count, sizeof *inputs);
    for (size_t i = 0; i < job->input_count; i++)
        inputs[i] = (tosart_input){job->sources[i].shape.rank, job->sources[i].shape.dims, fixed_value(job, i)};
    tosart_program_options options = job->options;
    options.inputs = inputs;
    options.input_count = job->input_count;
    options.tensors = job->tensors.items;
    options.tensor_count = job->tensors.count;
    tosart_error error;
    tosart_status status = create_program(job->model, &options, &job->program, &error);
    for (size_t i = 0; i < job->input_count; i++)
        free((void *)inputs[i].value);
    free(inputs);
    or_exit(status, &error);
    job->output_count = tosart_program_output_count(job->program);
}

void session_close(session *job) {
    tosart_program_release(job->program);
    tosart_model_release(job->model);
    for (size_t i = 0; i < job->arguments.count; i++)
        array_file_close(&job->files[i]);
    free(job->files);
    free(job->sources);
    free(job->arguments.items);
    free(job->shapes.items);
    free(job->tensor_patterns.items);
    free(job->tensors.items);
    free(job->producers);
    tosart_graph_release(job->graph);
}
