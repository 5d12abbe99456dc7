/* A model's inputs as the command line names them. These functions exit on failure. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "common/names.h"

#include <tosart/tosart.h>

name_index index_inputs(const tosart_model *model);
/* Where `text` is NAME=VALUE for an input, gives the input's index and the value. Names may hold '='. */
bool split_input_name(const name_index *inputs, const char *text, size_t *index, const char **value);
/* The model's inputs, as a list for a message. The caller frees it. */
char *describe_inputs(const tosart_model *model);

typedef struct input_shape {
    int rank;
    int64_t dims[TOSART_MAX_RANK];
} input_shape;

typedef struct given_shapes {
    tosart_input *inputs; /* one for each of the model's; `dims` is NULL where no shape is given */
    input_shape *storage;
} given_shapes;

/* Reads the values of --shape, such as NAME=1,224,224,3. A model's only input needs no NAME=. */
given_shapes parse_shapes(const tosart_model *model, const text_list *texts);
void release_shapes(given_shapes *shapes);

#endif
