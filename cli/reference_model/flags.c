/* The flags of Arm's tosa_reference_model. */
#include "common/options.h"
#include "common/report.h"
#include "reference_model/request.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEY_TEST_DESC = 0x100,
    KEY_FLATBUFFER_DIR,
    KEY_OUTPUT_DIR,
    KEY_OPERATOR_FBS,
    KEY_TOSA_FILE,
    KEY_IFM_NAME,
    KEY_IFM_FILE,
    KEY_OFM_NAME,
    KEY_OFM_FILE,
    KEY_VARIABLE_NAME,
    KEY_VARIABLE_FILE,
    KEY_READ_VARIABLES,
    KEY_LEVEL,
    KEY_VALIDATE_ONLY,
    KEY_EVAL,
    KEY_OUTPUT_TENSORS,
    KEY_TERMINATE_EARLY,
    KEY_DUMP,
    KEY_FP_FORMAT,
    KEY_CUSTOM_LIBRARY,
};

#define MAX_FLOAT_DIGITS 99

static const struct argp_option options[] = {
    {0, 0, 0, 0, "Files; the lists are separated by commas and replace the description's:", 1},
    {"test_desc", KEY_TEST_DESC, "FILE", 0, "Test description (desc.json)", 0},
    {"flatbuffer_dir", KEY_FLATBUFFER_DIR, "FOLDER", 0, "Holds the graph, inputs and variables (the description's)", 0},
    {"output_dir", KEY_OUTPUT_DIR, "FOLDER", 0, "Receives the outputs (the description's)", 0},
    {"tosa_file", KEY_TOSA_FILE, "FILE", 0, "The graph: .tosa, or .json for flatc", 0},
    {"operator_fbs", KEY_OPERATOR_FBS, "FILE", 0, "Schema for a .json graph (tosa.fbs)", 0},
    {"ifm_name", KEY_IFM_NAME, "LIST", 0, "Input tensors", 0},
    {"ifm_file", KEY_IFM_FILE, "LIST", 0, "Their .npy files", 0},
    {"ofm_name", KEY_OFM_NAME, "LIST", 0, "Output tensors", 0},
    {"ofm_file", KEY_OFM_FILE, "LIST", 0, "Their .npy files", 0},
    {"variable_name", KEY_VARIABLE_NAME, "LIST", 0, "Variables", 0},
    {"variable_file", KEY_VARIABLE_FILE, "LIST", 0, "Their .npy files, which the run updates", 0},
    {0, 0, 0, 0, "Evaluation:", 2},
    {"tosa_level", KEY_LEVEL, "LEVEL", 0, "EIGHTK (the default) or NONE", 0},
    {"validate_only", KEY_VALIDATE_ONLY, "0|1", 0, "Check the graph, and read no inputs (0)", 0},
    {"eval", KEY_EVAL, "0|1", 0, "Run the graph (1)", 0},
    {"output_tensors", KEY_OUTPUT_TENSORS, "0|1", 0, "Write outputs and variables (1)", 0},
    {"precise_mode", 'p', "0|1", 0, "Compute in FP64, and write bounds if the description asks for them (0)", 0},
    {"initialize_variable_tensor_from_numpy", KEY_READ_VARIABLES, "0|1", 0, "Read the variables' files first (0)", 0},
    {"terminate_early", KEY_TERMINATE_EARLY, "BOOL", OPTION_ARG_OPTIONAL, "A failed REQUIRE always ends the run", 0},
    {0, 0, 0, 0, "Logging:", 3},
    {"loglevel", 'l', "LEVEL", 0, "NONE, or with -d to log each step: INFO, IFACE, LOW, MED or HIGH", 0},
    {"debugmask", 'd', "LIST", 0, "CONFIG, GT, OP or ALL", 0},
    {"logfile", 'o', "FILE", 0, "Receives the log (standard error)", 0},
    {"dump_intermediates", KEY_DUMP, "0|1", 0, "Log every tensor that the entry block computes (0)", 0},
    {"fp_format", KEY_FP_FORMAT, "FORMAT", 0, "WIDTH.PRECISION of the floats logged (0.5)", 0},
    {"version", 'v', 0, 0, "Print the version", -1},
    {"help", 'h', 0, 0, "Give this help list", -1},
    {"custom_op_lib_path", KEY_CUSTOM_LIBRARY, "FILE", OPTION_HIDDEN, 0, 0},
    {"input_tensor_file", 'i', "FILE", OPTION_HIDDEN, 0, 0},
    {0},
};

static const char *option_name(int key) {
    const struct argp_option *option = options;
    while (option->key != key)
        option++;
    return option->name;
}

static bool parse_switch(int key, const char *text) {
    char flag[64];
    snprintf(flag, sizeof flag, "--%s", option_name(key));
    return parse_integer(flag, text, 0, UINT32_MAX) != 0;
}

/* Names and paths are bytes, which need not be UTF-8. */
static json_t *split_list(const char *text) {
    json_t *list = json_array();
    for (const char *end = NULL; !end || *end; text = end + 1) {
        end = strchrnul(text, ',');
        json_array_append_new(list, json_stringn_nocheck(text, (size_t)(end - text)));
    }
    return list;
}

static bool parse_debug_mask(const char *text) {
    static const char *const masks[] = {"NONE", "CONFIG", "GT", "OP", "ALL", NULL};
    json_t *list = split_list(text);
    bool any = false;
    for (size_t i = 0; i < json_array_size(list); i++)
        any |= parse_choice("--debugmask", json_string_value(json_array_get(list, i)), masks) > 0;
    json_decref(list);
    return any;
}

static void parse_float_format(request *job, const char *text) {
    char *end = NULL;
    unsigned long width = strtoul(text, &end, 10), precision = (unsigned long)job->float_precision;
    if (*end == '.')
        precision = strtoul(end + 1, &end, 10);
    if (*end || width > MAX_FLOAT_DIGITS || precision > MAX_FLOAT_DIGITS)
        die("--fp_format takes a width and a precision up to %d, such as 0.5, not '%s'", MAX_FLOAT_DIGITS, text);
    job->float_width = (int)width;
    job->float_precision = (int)precision;
}

static bool *switch_of(request *job, int key) {
    switch (key) {
    case KEY_READ_VARIABLES:
        return &job->read_variables;
    case KEY_VALIDATE_ONLY:
        return &job->validate_only;
    case KEY_EVAL:
        return &job->evaluate;
    case KEY_OUTPUT_TENSORS:
        return &job->write_outputs;
    case KEY_DUMP:
        return &job->dump_tensors;
    case 'p':
        return &job->precise;
    default:
        return NULL;
    }
}

static const char **path_of(request *job, int key) {
    switch (key) {
    case KEY_TEST_DESC:
        return &job->description_path;
    case KEY_FLATBUFFER_DIR:
        return &job->input_folder;
    case KEY_OUTPUT_DIR:
        return &job->output_folder;
    case KEY_OPERATOR_FBS:
        return &job->schema_path;
    case 'o':
        return &job->log_path;
    default:
        return NULL;
    }
}

/* As in Arm's model, an empty path or list is the same as none. */
static error_t parse_flag(int key, char *text, struct argp_state *state) {
    static const char *const levels[] = {[TOSART_LEVEL_NONE] = "NONE", [TOSART_LEVEL_8K] = "EIGHTK", NULL};
    static const char *const log_levels[] = {"NONE", "INFO", "IFACE", "LOW", "MED", "HIGH", NULL};
    static const char *const truths[] = {"true", "false", "1", "0", NULL};
    request *job = state->input;
    if (switch_of(job, key)) {
        *switch_of(job, key) = parse_switch(key, text);
    } else if (path_of(job, key)) {
        *path_of(job, key) = *text ? text : NULL;
    } else if (key >= KEY_TOSA_FILE && key <= KEY_VARIABLE_FILE) {
        if (*text)
            json_object_set_new(job->overrides, option_name(key),
                                key == KEY_TOSA_FILE ? json_string_nocheck(text) : split_list(text));
    } else {
        switch (key) {
        case ARGP_KEY_INIT:
            state->child_inputs[0] = &job->options;
            state->child_inputs[1] = &job->load;
            break;
        case KEY_LEVEL:
            job->options.level = (tosart_level)parse_choice("--tosa_level", text, levels);
            break;
        case KEY_TERMINATE_EARLY:
            parse_choice("--terminate_early", text ? text : "true", truths);
            break;
        case KEY_FP_FORMAT:
            parse_float_format(job, text);
            break;
        case 'l':
            job->has_log_level = parse_choice("--loglevel", text, log_levels) > 0;
            break;
        case 'd':
            job->has_debug_mask |= parse_debug_mask(text);
            break;
        case 'v':
            say("Model version 1.1.0d (tosart %s)", tosart_version());
            if (state->argc == 2)
                exit(0);
            break;
        case 'h':
            argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
            break;
        case KEY_CUSTOM_LIBRARY:
            if (*text)
                die("--custom_op_lib_path is not supported: it loads Arm's C++ plug-ins; --plugin loads tosart's");
            break;
        case 'i':
            die("-i, --input_tensor_file is not supported: use --ifm_name and --ifm_file");
        default:
            return ARGP_ERR_UNKNOWN;
        }
    }
    return 0;
}

void parse_request(request *job, int argc, char **argv) {
    static const struct argp_child children[] = {{.argp = &program_argp}, {.argp = &model_argp}, {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_flag,
        .doc = "Stand in for Arm's tosa_reference_model, with its flags, files and verdicts.\v"
               "Exits 0 for a valid run, 1 for an unpredictable one and 2 for an error. A link to tosart that is "
               "named tosa_reference_model does the same.",
        .children = children,
    };
    *job = (request){.overrides = json_object(),
                     .evaluate = true,
                     .write_outputs = true,
                     .float_precision = 5,
                     .options = {.level = TOSART_LEVEL_8K}};
    argp_parse(&parser, argc, argv, ARGP_NO_HELP, NULL, job);
    job->options.arm_verdicts = !job->options.unchecked;
}
