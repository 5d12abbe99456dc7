/* tosart convert and tosart upgrade: both write whatever they load as a current .tosa file. */
#include "commands.h"
#include "common/graph.h"
#include "common/inputs.h"
#include "common/options.h"
#include "common/output.h"
#include "common/report.h"

#include <stdlib.h>

enum { KEY_TO = 256, KEY_SHAPE };

typedef struct settings {
    const char *old_path, *new_path, *version;
    text_list shapes;
    tosart_load_options load;
} settings;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    static const char *const versions[] = {"1.0", "1.1", NULL};
    settings *chosen = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &chosen->load;
        return 0;
    case 'o':
        chosen->new_path = text;
        return 0;
    case KEY_TO:
        chosen->version = versions[parse_choice("--to", text, versions)];
        return 0;
    case KEY_SHAPE:
        text_list_add(&chosen->shapes, text);
        return 0;
    case ARGP_KEY_ARG:
        chosen->old_path = text;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 1 || !chosen->new_path)
            argp_error(state, "one model and -o FILE are needed");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void mention_dynamic_inputs(const tosart_model *model, const char *new_path) {
    for (size_t i = 0; i < tosart_model_input_count(model); i++) {
        tosart_tensor_info input = tosart_model_input(model, i);
        if (!input.bytes && input.type != TOSART_SHAPE)
            warn_user("%s: input '%s' stays %s; Arm's reference model needs it fixed with --shape", new_path,
                      input.name, tensor_text(&input).text);
    }
}

static int rewrite(int argc, char **argv, const char *arguments, const char *purpose) {
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0, "The file to write", 0},
        {"to", KEY_TO, "VERSION", 0,
         "1.0 or 1.1. By default a file of either keeps its version, and any other gets the first that will do", 0},
        {"shape", KEY_SHAPE, "NAME=1,224,224,3", 0, "Fix an input's shape, and with it every tensor's", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &model_argp}, {0}};
    settings chosen = {0};
    argp_parse(&(struct argp){options, parse_option, arguments, purpose, .children = children}, argc, argv, 0, NULL,
               &chosen);

    tosart_model *model = load_model(chosen.old_path, &chosen.load);
    output_check(chosen.new_path);
    given_shapes shapes = parse_shapes(model, &chosen.shapes);
    tosart_save_options save = {.version = chosen.version,
                                .upgrade = true,
                                .inputs = chosen.shapes.count ? shapes.inputs : NULL,
                                .input_count = tosart_model_input_count(model)};
    tosart_error error;
    or_exit(tosart_model_save_file(model, chosen.new_path, &save, &error), &error);
    if (chosen.shapes.count == 0 && !is_tflite(model))
        mention_dynamic_inputs(model, chosen.new_path);
    release_shapes(&shapes);
    free(chosen.shapes.items);
    tosart_model_release(model);
    return 0;
}

int convert_command(int argc, char **argv) {
    return rewrite(
        argc, argv, "MODEL.tflite -o MODEL.tosa",
        "Write a .tflite or .pte model as standard TOSA that gives the same integers, in Arm's tools too. TOSA has "
        "no place for scales and zero points: `tosart inspect MODEL.tflite' shows them.");
}

int upgrade_command(int argc, char **argv) {
    return rewrite(argc, argv, "OLD -o NEW",
                   "Write a model of any version as a file that Arm's current tools accept, with the same input and "
                   "output names.");
}
