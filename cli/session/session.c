#include "session/session.h"

#include "common/report.h"

#include <stdlib.h>

enum { KEY_BATCH = 0x2000, KEY_STREAM, KEY_SHAPE, KEY_TENSORS };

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

static void choose_sampling(session *job, sampling chosen) {
    if (job->sampling != ONE_RUN && job->sampling != chosen)
        die("choose one of --batch and --stream");
    job->sampling = chosen;
}

static error_t parse_sample_option(int key, char *text, struct argp_state *state) {
    session *job = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = job;
        return 0;
    case KEY_BATCH:
        choose_sampling(job, BATCH);
        return 0;
    case KEY_STREAM:
        choose_sampling(job, STREAM);
        return 0;
    case KEY_SHAPE:
        text_list_add(&job->shapes, text);
        return 0;
    case KEY_TENSORS:
        text_list_add(&job->tensor_patterns, text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option sample_options[] = {
    {0, 0, 0, 0, "Samples and tensors:", 5},
    {"batch", KEY_BATCH, 0, 0, "Treat each input's extra leading axis as samples, and spread them over the cores", 0},
    {"stream", KEY_STREAM, 0, 0, "Treat it as frames: run them in order, and carry the variables on", 0},
    {"shape", KEY_SHAPE, "NAME=1,224,224,3", 0, "Shape of one sample, where its file leaves that open; may be repeated",
     0},
    {"tensors", KEY_TENSORS, "GLOB", 0, "Take the inner tensors whose names match; may be repeated", 0},
    {0},
};
static const struct argp_child sample_children[] = {{.argp = &session_argp}, {0}};
const struct argp sampled_session_argp = {sample_options, parse_sample_option, .children = sample_children};

void session_load(session *job) {
    job->model = load_model(job->model_path, &job->load);
    job->input_count = tosart_model_input_count(job->model);
    tosart_tensor_info *inputs = allocate(job->input_count, sizeof *inputs);
    for (size_t i = 0; i < job->input_count; i++)
        inputs[i] = tosart_model_input(job->model, i);
    job->input_encodings = find_encodings(job->model, inputs, job->input_count);
    free(inputs);
}

/* `cause` says why the whole model cannot run. */
static bool create_for_tensors_alone(session *job, tosart_program_options options, const char *cause) {
    if (!job->tensors_suffice || job->tensors.count == 0 || !session_keep_tensors_before_custom(job))
        return false;
    options.only_tensors = true;
    options.tensor_count = job->tensors.count;
    tosart_error error;
    if (create_program(job->model, &options, &job->program, &error) != TOSART_OK)
        return false;
    warn_user("warning: %s; only the tensors before it are computed", cause);
    return true;
}

static void create_session_program(session *job) {
    tosart_input *inputs = session_program_inputs(job);
    tosart_program_options options = job->options;
    options.inputs = inputs;
    options.input_count = job->input_count;
    options.tensors = job->tensors.items;
    options.tensor_count = job->tensors.count;
    tosart_error error;
    tosart_status status = create_program(job->model, &options, &job->program, &error);
    if (status == TOSART_UNSUPPORTED && create_for_tensors_alone(job, options, error.message))
        status = TOSART_OK;
    release_program_inputs(inputs, job->input_count);
    or_exit(status, &error);
}

void session_prepare(session *job) {
    create_session_program(job);
    job->output_count = tosart_program_output_count(job->program);
    tosart_tensor_info *outputs = allocate(job->output_count, sizeof *outputs);
    for (size_t i = 0; i < job->output_count; i++)
        outputs[i] = tosart_program_output(job->program, i);
    job->output_encodings = find_encodings(job->model, outputs, job->output_count);
    free(outputs);
}

void session_close(session *job) {
    tosart_program_release(job->program);
    tosart_model_release(job->model);
    for (size_t i = 0; i < job->file_count; i++)
        array_file_close(job->files[i]);
    free(job->files);
    free(job->sources);
    free(job->input_encodings);
    free(job->output_encodings);
    free(job->arguments.items);
    free(job->shapes.items);
    free(job->tensor_patterns.items);
    free(job->tensors.items);
    free(job->producers);
    tosart_graph_release(job->graph);
}
