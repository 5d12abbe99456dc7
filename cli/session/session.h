/* What run, bench, stats and compare share: a model, the arrays that the user gave for it, and a program for their
 * shapes. These functions exit on failure unless they take an error. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "arrays/array_file.h"
#include "common/graph.h"
#include "common/inputs.h"
#include "common/options.h"

typedef enum sampling {
    ONE_RUN,
    BATCH,  /* samples, each from the model's initial variables */
    STREAM, /* frames in order, each from the variables that the last one left */
} sampling;

typedef struct input_source {
    const array_file *file; /* NULL: the input gets random values */
    npy_array array;
    bool has_samples;
    input_shape shape; /* of one sample; a rank of -1 leaves it to the model */
} input_source;

typedef struct session {
    /* From the command line. */
    const char *model_path;
    text_list arguments, shapes, tensor_patterns;
    tosart_load_options load;
    tosart_program_options options;
    sampling sampling;
    bool random_inputs;
    bool wants_sums;      /* wildcards also match the integer sums inside a .tflite file's layers */
    bool tensors_suffice; /* where an operator cannot run, the tensors before it will do without the outputs */

    /* From session_load. */
    tosart_model *model;
    size_t input_count;
    tosart_encoding *input_encodings;

    /* From session_bind_inputs. */
    input_source *sources;
    size_t sample_count;
    array_file **files;
    size_t file_count;

    /* From session_select_tensors. */
    const tosart_graph *graph;
    text_list tensors;
    const tosart_operator **producers; /* one for each of `tensors`; NULL for an input */

    /* From session_prepare. The outputs are the model's, if it can give them, and then `tensors`. */
    tosart_program *program;
    size_t output_count;
    tosart_encoding *output_encodings;
} session;

#define SESSION_ARGUMENTS "MODEL [INPUT.npy | INPUT.bin | NAME=INPUT.npy | INPUTS.npz]..."

/* MODEL [INPUT...], with the model and program options, into a zeroed session. */
extern const struct argp session_argp;
/* The same with --batch, --stream, --shape and --tensors. */
extern const struct argp sampled_session_argp;

void session_load(session *job);
/* Gives each input its array, and then its shape with session_find_shapes. */
void session_bind_inputs(session *job);
void session_find_shapes(session *job);
/* Finds the entry block's tensors that match a pattern, in the order in which they are computed. */
void session_select_tensors(session *job);
/* Drops those that come from a CUSTOM operator, or after one. Returns false if that leaves none, or drops one that was
 * asked for by name. */
bool session_keep_tensors_before_custom(session *job);
/* The name of the operator that produces one of `tensors`, or "input". */
const char *session_producer_name(const session *job, size_t index);
/* The inputs' shapes and fixed values, as the library takes them. */
tosart_input *session_program_inputs(const session *job);
void release_program_inputs(tosart_input *inputs, size_t count);
/* Fills the inputs that differ from sample to sample. */
tosart_status session_read_sample(const session *job, size_t sample, void *const *inputs, tosart_error *error);
void session_prepare(session *job);
void session_close(session *job);

/* A context with its buffers. */
typedef struct runner {
    const session *job;
    tosart_context *context;
    size_t room; /* the samples that each of the stacks holds */
    void **input_stacks, **output_stacks;
    void **inputs, **outputs; /* one sample of the stacks: the first, unless runner_select has chosen another */
} runner;

/* Fills the inputs that are the same for every sample. */
runner runner_create(const session *job, int threads);
runner runner_create_with_room(const session *job, int threads, size_t room);
tosart_status runner_run(runner *self, bool check, tosart_error *error);
/* Sets the variables and inputs for a sample, and runs it. A message starts with the sample's number. */
tosart_status runner_run_sample(runner *self, size_t sample, bool check, tosart_error *error);
/* The same for up to `room` samples at once. `*finished` is the number before the first that fails. */
tosart_status runner_run_samples(runner *self, size_t first, size_t count, bool check, size_t *finished,
                                 tosart_error *error);
void runner_select(runner *self, size_t place);
void runner_release(runner *self);

/* Runs every sample. For a batch, `receive` is called in no set order and from several threads at once. */
typedef void sample_receiver(void *user, size_t sample, const runner *done);
void session_run_samples(const session *job, bool check, sample_receiver *receive, void *user);

#endif
