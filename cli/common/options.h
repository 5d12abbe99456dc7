/* Options that several commands share. Add the group to your argp's children, and point state->child_inputs[N] at
 * its settings on ARGP_KEY_INIT. The groups' keys start at 0x1000. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <argp.h>
#include <tosart/tosart.h>

/* --tosa-version and the limits, into a zeroed tosart_load_options. */
extern const struct argp model_argp;
/* Exits on failure. */
tosart_model *load_model(const char *path, const tosart_load_options *options);

/* --device, --threads, --strict, --plugin, --tune, --tune-seconds and --cache, into a zeroed tosart_program_options.
 * It also sets `warn` and `progress`. */
extern const struct argp program_argp;
/* tosart_program_create for those options. After a Ctrl-C during tuning it does not return. */
tosart_status create_program(tosart_model *model, const tosart_program_options *options, tosart_program **program,
                             tosart_error *error);

/* Each exits with a message that names `option` unless the text is a number within the bounds. */
int64_t parse_integer(const char *option, const char *text, int64_t least, int64_t most);
double parse_real(const char *option, const char *text);
/* The position of `text` among the NULL-terminated choices. */
int parse_choice(const char *option, const char *text, const char *const *choices);

/* Where `text` is NAME=VALUE for an input of the model, gives the input's index and the value. Names may hold '='. */
bool split_input_name(const tosart_model *model, const char *text, size_t *index, const char **value);
/* The model's inputs, as a list for a message. The caller frees it. */
char *describe_inputs(const tosart_model *model);

typedef struct input_shape {
    int rank;
    int64_t dims[TOSART_MAX_RANK];
} input_shape;
/* Reads the value of --shape, NAME=1,224,224,3, and returns the input's index. A model's only input needs no NAME=. */
size_t parse_shape(const tosart_model *model, const char *text, input_shape *shape);

#endif
