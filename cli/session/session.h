/* What run, bench and stats share: a model, the arrays that the user gave for it, and a program for their shapes.
 * These functions exit on failure unless they take an error. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "arrays/array_file.h"
#include "common/graph.h"
#include "common/options.h"

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

void text_list_add(text_list *list, const char *item);

typedef struct input_source {
    const npy_array *array; /* NULL: the input gets random values */
    const char *path;
    const array_file *file;
    bool has_shape, has_samples;
    input_shape shape; /* of one sample */
} input_source;

typedef struct session {
    /* From the command line. */
    const char *model_path;
    text_list arguments, shapes, tensor_patterns;
    tosart_load_options load;
    tosart_program_options options;
    bool batch, random_inputs;

    /* From session_load. */
    tosart_model *model;
    size_t input_count, sample_count;
    input_source *sources;
    array_file *files; /* one for each argument */

    /* From session_select_tensors. */
    const tosart_graph *graph;
    text_list tensors;
    const tosart_operator **producers; /* one for each of `tensors`; NULL for an input */

    /* From session_prepare. The outputs are the model's, then `tensors`. */
    tosart_program *program;
    size_t output_count;
} session;

/* MODEL [INPUT...], with the model and program options, into a zeroed session. */
extern const struct argp session_argp;

void session_load(session *job);
/* Gives each input its array and its shape. */
void session_bind_inputs(session *job);
/* Finds the entry block's tensors that match a pattern, in the order in which they are computed. */
void session_select_tensors(session *job);
/* The name of the operator that produces one of `tensors`, or "input". */
const char *session_producer_name(const session *job, size_t index);
void session_prepare(session *job);
void session_close(session *job);

/* A context with its buffers. */
typedef struct runner {
    const session *job;
    tosart_context *context;
    void **inputs, **outputs;
} runner;

/* Fills the inputs that are the same for every sample. */
runner runner_create(const session *job, int threads);
tosart_status runner_load_sample(runner *self, size_t sample, tosart_error *error);
tosart_status runner_run(runner *self, bool check, tosart_error *error);
void runner_release(runner *self);

/* Runs every sample, several at a time if there are threads for it, each from the model's initial variables.
 * `receive` is called in no set order and from several threads at once. */
typedef void sample_receiver(void *user, size_t sample, void *const *outputs);
void session_run_samples(const session *job, bool check, sample_receiver *receive, void *user);

#endif
