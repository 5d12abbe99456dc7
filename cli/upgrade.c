/* tosart upgrade */
#include "commands.h"
#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>
#include <sys/stat.h>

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
            argp_error(state, "one model OLD and -o NEW are needed");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void save(const tosart_model *model, const settings *chosen) {
    size_t count = tosart_model_input_count(model);
    input_shape *shapes = allocate(count, sizeof *shapes);
    tosart_input *inputs = allocate(count, sizeof *inputs);
    for (size_t i = 0; i < chosen->shapes.count; i++) {
        input_shape shape;
        size_t index = parse_shape(model, chosen->shapes.items[i], &shape);
        if (inputs[index].dims)
            fail("--shape is given twice for '%s'", tosart_model_input(model, index).name);
        shapes[index] = shape;
        inputs[index] = (tosart_input){.rank = shape.rank, .dims = shapes[index].dims};
    }
    tosart_save_options options = {.version = chosen->version,
                                   .upgrade = true,
                                   .inputs = chosen->shapes.count ? inputs : NULL,
                                   .input_count = count};
    tosart_error error;
    or_exit(tosart_model_save_file(model, chosen->new_path, &options, &error), &error);
    free(inputs);
    free(shapes);
}

int upgrade_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "NEW", 0, "The file to write", 0},
        {"to", KEY_TO, "VERSION", 0,
         "1.0 or 1.1. By default a file of either keeps its version, and an older one gets the first that will do", 0},
        {"shape", KEY_SHAPE, "NAME=1,224,224,3", 0, "Fix an input's shape, and with it every tensor's", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &model_argp}, {0}};
    static const struct argp parser = {
        options, parse_option, "OLD -o NEW",
        "Write a model of any version as a file that Arm's current tools accept, with the same input and output names.",
        .children = children};
    settings chosen = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &chosen);
    if (is_same_file(chosen.old_path, chosen.new_path))
        fail("%s: -o names the model itself, which upgrade never replaces", chosen.old_path);

    tosart_model *model = load_model(chosen.old_path, &chosen.load);
    save(model, &chosen);
    for (size_t i = 0; !chosen.shapes.count && i < tosart_model_input_count(model); i++) {
        tosart_tensor_info input = tosart_model_input(model, i);
        if (!input.bytes && input.type != TOSART_SHAPE)
            warn_user("%s: input '%s' stays %s; Arm's reference model needs it fixed with --shape", chosen.new_path,
                      input.name, tensor_text(&input).text);
    }
    free(chosen.shapes.items);
    tosart_model_release(model);
    return 0;
}
