/* tosart compare */
#include "compare/compare.h"

#include "commands.h"
#include "common/model_kind.h"
#include "common/report.h"

#include <stdlib.h>
#include <string.h>

typedef struct settings {
    comparison found;
    session job; /* A is its model, and B its first argument */
} settings;

enum { KEY_JSON = 256, KEY_TOLERANCE, KEY_SCALE, KEY_ZERO_POINT, KEY_TYPE };

static error_t parse_option(int key, char *text, struct argp_state *state) {
    settings *chosen = state->input;
    comparison *self = &chosen->found;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &chosen->job;
        return 0;
    case KEY_JSON:
        self->arrays = self->arrays ? self->arrays : json_array();
        return 0;
    case KEY_TOLERANCE:
        self->options.tolerance = parse_real("--tolerance", text);
        return 0;
    case KEY_SCALE:
        self->options.scale = parse_real("--scale", text);
        if (self->options.scale == 0)
            die("--scale takes a number above 0, not '%s'", text);
        return 0;
    case KEY_ZERO_POINT:
        self->options.zero_point = (double)parse_integer("--zero-point", text, INT32_MIN, INT32_MAX);
        return 0;
    case KEY_TYPE:
        self->opaque_type = tosart_type_named(text);
        if (self->opaque_type == TOSART_TYPE_UNKNOWN)
            die("--type takes a type such as bf16 or fp8e5m2, not '%s'", text);
        return 0;
    case ARGP_KEY_NO_ARGS:
        if (chosen->job.arguments.count == 0)
            argp_error(state, "two files or two folders are needed, or two models and their inputs");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool wants_models(const session *job) {
    bool has_run_options = job->sampling != ONE_RUN || job->shapes.count || job->tensor_patterns.count;
    return job->arguments.count > 1 || has_run_options || is_model_file(job->model_path);
}

/* B has the options of A. */
static void compare_two_models(comparison *found, session *a, json_t *report) {
    session b = {.model_path = a->arguments.items[0], .load = a->load, .options = a->options, .sampling = a->sampling};
    a->arguments.count--;
    memmove(a->arguments.items, a->arguments.items + 1, a->arguments.count * sizeof *a->arguments.items);
    share_signature(a->model_path, &a->load, b.model_path, &b.load);
    compare_models(found, a, &b, report);
    session_close(&b);
}

int compare_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"tolerance", KEY_TOLERANCE, "SHARE", 0,
         "Allow errors up to this share of A's largest value (for two models, in each sample), such as 1e-4", 0},
        {"scale", KEY_SCALE, "S", 0, "Read integers that are compared with floats as (value - Z) * S", 0},
        {"zero-point", KEY_ZERO_POINT, "Z", 0, "See --scale", 0},
        {"type", KEY_TYPE, "TYPE", 0, "What opaque, unsigned or raw items are, such as fp8e5m2", 0},
        {"json", KEY_JSON, 0, 0, "Print JSON", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &sampled_session_argp}, {0}};
    static const struct argp parser = {
        options, parse_option, "A B\nMODEL_A MODEL_B [INPUT...]",
        "Compare two .npy, .npz or .bin files, or the .npy files of two folders, with A as the reference. Or run two "
        "models on the same inputs, compare their outputs, and say where they part.\v"
        "Exits with 0 if they match, 1 if they differ and 2 on an error.",
        .children = children};
    settings chosen = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &chosen);

    comparison *found = &chosen.found;
    json_t *details = json_object();
    if (wants_models(&chosen.job))
        compare_two_models(found, &chosen.job, details);
    else
        compare_arrays(found, chosen.job.model_path, chosen.job.arguments.items[0]);
    bool equal = found->differing + found->unpaired == 0;
    if (found->arrays) {
        json_t *report = json_pack("{sb so? so}", "equal", equal, "first",
                                   found->first ? json_text(found->first) : NULL, "arrays", found->arrays);
        json_object_update(report, details);
        print_json(report);
    }
    json_decref(details);
    free(found->first);
    session_close(&chosen.job);
    return equal ? 0 : EXIT_DIFFERENT;
}
