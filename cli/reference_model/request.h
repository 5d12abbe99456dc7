/* What Arm's flags and test description ask for. These functions exit on failure. */
#ifndef CLI_REFERENCE_MODEL_REQUEST_H
#define CLI_REFERENCE_MODEL_REQUEST_H

#include "common/json.h"

#include <stdio.h>
#include <tosart/tosart.h>

/* The two lists of one kind of tensor, such as ifm_name and ifm_file, have the same length. */
typedef struct tensor_files {
    const char *names_key;
    json_t *names, *files;
    size_t count;
} tensor_files;

typedef struct request {
    /* From the command line. */
    const char *description_path, *input_folder, *output_folder, *schema_path, *log_path;
    json_t *overrides; /* the flags that replace keys of the description */
    bool evaluate, validate_only, write_outputs, precise, read_variables, dump_tensors, has_log_level, has_debug_mask;
    int float_width, float_precision;
    tosart_load_options load;
    tosart_program_options options;

    /* From read_description. */
    json_t *description;
    char *description_folder, *model_path;
    tensor_files inputs, outputs, variables;
    bool needs_bounds;
} request;

void parse_request(request *job, int argc, char **argv);
void read_description(request *job);
void release_description(request *job);

/* Keeps the outputs, the log and the variables from replacing a file that the test reads. */
void protect_inputs(const request *job);

/* `file` is under `folder` unless it is absolute. The caller frees the path. */
char *join_path(const char *folder, const char *file);
const char *listed_name(const tensor_files *list, size_t index);
const char *listed_file(const tensor_files *list, size_t index);

#endif
