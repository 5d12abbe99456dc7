/* Options that several commands share. Add the group to your argp's children, and point state->child_inputs[N] at
 * its settings on ARGP_KEY_INIT. The groups' keys start at 0x1000. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <argp.h>
#include <tosart/tosart.h>

/* --tosa-version, --signature and the limits, into a zeroed tosart_load_options. */
extern const struct argp model_argp;
/* Exits on failure. */
tosart_model *load_model(const char *path, const tosart_load_options *options);

/* --device, --threads, --strict, --unchecked, --plugin and those for OpenCL, into a zeroed tosart_program_options.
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

#endif
