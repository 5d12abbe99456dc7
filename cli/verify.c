/* tosart verify: every problem of a model, and the profiles and extensions that it needs. */
#include "commands.h"
#include "common/inputs.h"
#include "common/json.h"
#include "common/options.h"
#include "common/report.h"

#include <stdlib.h>
#include <tosart/verify.h>

enum { KEY_LEVEL = 256, KEY_JSON, KEY_SHAPE };

static const char *const levels[] = {[TOSART_LEVEL_NONE] = "none", [TOSART_LEVEL_8K] = "8k", NULL};

typedef struct settings {
    const char *path;
    tosart_level level;
    bool json;
    text_list shapes;
    tosart_load_options load;
} settings;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    settings *chosen = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &chosen->load;
        return 0;
    case KEY_LEVEL:
        chosen->level = (tosart_level)parse_choice("--level", text, levels);
        return 0;
    case KEY_JSON:
        chosen->json = true;
        return 0;
    case KEY_SHAPE:
        text_list_add(&chosen->shapes, text);
        return 0;
    case ARGP_KEY_ARG:
        chosen->path = text;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 1)
            argp_error(state, "one MODEL is needed");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const char *verdict_name(tosart_status status) {
    if (status == TOSART_OK)
        return "valid";
    return status == TOSART_UNPREDICTABLE ? "unpredictable" : "error";
}

static void say_names(const char *heading, const char *const *names, size_t count, const char *otherwise) {
    printf("%s: %s", heading, count ? "" : otherwise);
    for (size_t i = 0; i < count; i++)
        printf("%s%s", i ? ", " : "", names[i]);
    putchar('\n');
}

static void report_as_text(const settings *chosen, const tosart_report *report) {
    for (size_t i = 0; i < report->problem_count; i++) {
        const tosart_problem *problem = &report->problems[i];
        say("%s: %s%s", verdict_name(problem->status), problem->message,
            origin_text("; from ", problem->location).text);
    }
    say("%s: %s at level %s", chosen->path, verdict_name(report->verdict), levels[chosen->level]);
    say_names("profiles", report->profiles, report->profile_count, "either");
    say_names("extensions", report->extensions, report->extension_count, "none");
    if (report->is_dynamic && !report->problem_count)
        say("Some shapes are dynamic; give --shape to check the rules that need them.");
}

static json_t *json_problem(const tosart_problem *problem) {
    bool has_operator = problem->index >= 0;
    json_t *entry = json_object();
    json_object_set_new(entry, "kind", json_string(verdict_name(problem->status)));
    json_object_set_new(entry, "operator", has_operator ? json_string(tosart_op_name(problem->op)) : json_null());
    json_object_set_new(entry, "block", json_text(problem->block));
    json_object_set_new(entry, "index", has_operator ? json_integer(problem->index) : json_null());
    json_object_set_new(entry, "location", json_text(problem->location));
    json_object_set_new(entry, "tensor", json_text(problem->tensor));
    json_object_set_new(entry, "rule", json_text(problem->rule));
    json_object_set_new(entry, "value", json_text(problem->value));
    json_object_set_new(entry, "message", json_text(problem->message));
    return entry;
}

static void report_as_json(const settings *chosen, const tosart_report *report) {
    json_t *problems = json_array();
    for (size_t i = 0; i < report->problem_count; i++)
        json_array_append_new(problems, json_problem(&report->problems[i]));
    json_t *root = json_object();
    json_object_set_new(root, "model", json_text(chosen->path));
    json_object_set_new(root, "level", json_string(levels[chosen->level]));
    json_object_set_new(root, "verdict", json_string(verdict_name(report->verdict)));
    json_object_set_new(root, "profiles", json_texts(report->profiles, report->profile_count));
    json_object_set_new(root, "extensions", json_texts(report->extensions, report->extension_count));
    json_object_set_new(root, "dynamic", json_boolean(report->is_dynamic));
    json_object_set_new(root, "problems", problems);
    print_json(root);
}

static tosart_report *verify_model(const settings *chosen, const tosart_model *model) {
    given_shapes shapes = parse_shapes(model, &chosen->shapes);
    tosart_report *report = NULL;
    tosart_error error;
    tosart_verify_options options = {
        .level = chosen->level, .inputs = shapes.inputs, .input_count = tosart_model_input_count(model)};
    tosart_status status = tosart_model_verify(model, &options, &report, &error);
    release_shapes(&shapes);
    if (!report)
        or_exit(status, &error);
    return report;
}

int verify_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"level", KEY_LEVEL, "LEVEL", 0, "none (the default) or 8k", 0},
        {"shape", KEY_SHAPE, "NAME=1,224,224,3", 0, "Shape of a dynamic input; may be repeated", 0},
        {"json", KEY_JSON, 0, 0, "Print the report as JSON", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &model_argp}, {0}};
    static const struct argp parser = {options, parse_option, "MODEL",
                                       "Check a model against the specification, and list the profiles and extensions "
                                       "that it needs.\vExits with 0 if it is valid, 1 if its result is unpredictable, "
                                       "and 2 on an error.",
                                       .children = children};
    settings chosen = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &chosen);

    tosart_model *model = load_model(chosen.path, &chosen.load);
    tosart_report *report = verify_model(&chosen, model);
    if (chosen.json)
        report_as_json(&chosen, report);
    else
        report_as_text(&chosen, report);
    int code = exit_code(report->verdict);
    tosart_report_release(report);
    tosart_model_release(model);
    free(chosen.shapes.items);
    return code;
}
