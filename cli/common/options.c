#include "common/options.h"

#include "common/output.h"
#include "common/progress.h"
#include "common/report.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_TOSA_VERSION = 0x1000,
    KEY_SIGNATURE,
    KEY_MAX_RANK,
    KEY_MAX_NESTING,
    KEY_MAX_OPERATORS,
    KEY_MAX_TENSOR_BYTES,
    KEY_MAX_MEMORY,
    KEY_MAX_LOOP_TURNS,
    KEY_DEVICE,
    KEY_THREADS,
    KEY_STRICT,
    KEY_UNCHECKED,
    KEY_PLUGIN,
    KEY_TUNE,
    KEY_TUNE_SECONDS,
    KEY_CACHE,
};

#define MAX_NESTING 256
#define MAX_THREADS 1024

int64_t parse_integer(const char *option, const char *text, int64_t least, int64_t most) {
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < least || value > most)
        die("%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option, least, most, text);
    return value;
}

double parse_real(const char *option, const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        die("%s takes a number that is 0 or more, not '%s'", option, text);
    return value;
}

int parse_choice(const char *option, const char *text, const char *const *choices) {
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0)
            return i;
    }
    char *list = NULL;
    for (int i = 0; choices[i]; i++)
        list = extend_list(list, choices[i]);
    die("%s takes one of %s, not '%s'", option, list, text);
}

static uint64_t parse_bytes(const char *option, const char *text) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double value = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - units + 1));
        end++;
    }
    if (*end || !(value >= 1 && value < 0x1p63))
        die("%s takes a size such as 4096, 512M or 2G, not '%s'", option, text);
    return (uint64_t)value;
}

static error_t parse_model_option(int key, char *text, struct argp_state *state) {
    tosart_load_options *options = state->input;
    switch (key) {
    case KEY_TOSA_VERSION:
        options->tosa_version = text;
        return 0;
    case KEY_SIGNATURE:
        options->signature = text;
        return 0;
    case KEY_MAX_RANK:
        options->limits.max_rank = (int)parse_integer("--max-rank", text, 1, TOSART_MAX_RANK);
        return 0;
    case KEY_MAX_NESTING:
        options->limits.max_nesting = (int)parse_integer("--max-nesting", text, 1, MAX_NESTING);
        return 0;
    case KEY_MAX_OPERATORS:
        options->limits.max_operators = parse_integer("--max-operators", text, 1, INT64_MAX);
        return 0;
    case KEY_MAX_TENSOR_BYTES:
        options->limits.max_tensor_bytes = parse_bytes("--max-tensor-bytes", text);
        return 0;
    case KEY_MAX_MEMORY:
        options->limits.max_memory_bytes = parse_bytes("--max-memory", text);
        return 0;
    case KEY_MAX_LOOP_TURNS:
        options->limits.max_loop_turns =
            strcmp(text, "none") == 0 ? -1 : parse_integer("--max-loop-turns", text, 1, INT64_MAX);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option model_options[] = {
    {0, 0, 0, 0, "Loading, and limits:", 20},
    {"tosa-version", KEY_TOSA_VERSION, "VERSION", 0, "Version of an old file that carries none, such as 0.50", 0},
    {"signature", KEY_SIGNATURE, "NAME", 0, "Which .tflite signature or .pte method to load (the first)", 0},
    {"max-rank", KEY_MAX_RANK, "N", 0, "Largest rank of a tensor (32)", 0},
    {"max-nesting", KEY_MAX_NESTING, "N", 0, "Deepest nesting of COND_IF and WHILE_LOOP (64)", 0},
    {"max-operators", KEY_MAX_OPERATORS, "N", 0, "Most operators in a model (4000000)", 0},
    {"max-tensor-bytes", KEY_MAX_TENSOR_BYTES, "SIZE", 0, "Largest tensor (16G)", 0},
    {"max-memory", KEY_MAX_MEMORY, "SIZE", 0, "Most memory for a model, a program or a context (64G)", 0},
    {"max-loop-turns", KEY_MAX_LOOP_TURNS, "N", 0, "Most loop turns in one run, or none (100000000)", 0},
    {0},
};
const struct argp model_argp = {.options = model_options, .parser = parse_model_option};

tosart_model *load_model(const char *path, const tosart_load_options *options) {
    output_protect(path);
    tosart_model *model = NULL;
    tosart_error error;
    or_exit(tosart_model_load_file(path, options, &model, &error), &error);
    return model;
}

static void add_plugin(tosart_program_options *options, const char *path) {
    static tosart_custom_op *ops; /* lasts as long as the libraries do */
    output_protect(path);
    const tosart_plugin *plugin = NULL;
    tosart_error error;
    or_exit(tosart_plugin_load(path, &plugin, &error), &error);
    ops = reallocate(ops, options->custom_op_count + plugin->op_count, sizeof *ops);
    for (size_t i = 0; i < plugin->op_count; i++)
        ops[options->custom_op_count++] = plugin->ops[i];
    options->custom_ops = ops;
}

static volatile sig_atomic_t interrupted;
static struct sigaction usual_action; /* from before the driver was loaded, which may set its own */

static void note_interrupt(int number) {
    interrupted = true;
    sigaction(number, &usual_action, NULL);
}

/* Ctrl-C ends the search, so that what it found is saved. A second one ends the command at once. */
static bool show_tuning(void *user, size_t done, size_t total) {
    (void)user;
    if (!interrupted && usual_action.sa_handler != SIG_IGN)
        signal(SIGINT, note_interrupt);
    progress_show("tuning", interrupted ? total : done, total);
    if (interrupted)
        warn_user("saving what the tuner found");
    return !interrupted;
}

tosart_status create_program(tosart_model *model, const tosart_program_options *options, tosart_program **program,
                             tosart_error *error) {
    sigaction(SIGINT, NULL, &usual_action);
    tosart_status status = tosart_program_create(model, options, program, error);
    sigaction(SIGINT, &usual_action, NULL);
    if (interrupted)
        raise(SIGINT);
    return status;
}

static void show_warning(void *user, const char *message) {
    (void)user;
    warn_user("warning: %s", message);
}

static error_t parse_program_option(int key, char *text, struct argp_state *state) {
    static const char *const tunes[] = {
        [TOSART_TUNE_FAST] = "fast", [TOSART_TUNE_OFF] = "off", [TOSART_TUNE_FULL] = "full", NULL};
    tosart_program_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        options->progress = show_tuning;
        options->warn = show_warning;
        return 0;
    case KEY_DEVICE:
        options->device = text;
        return 0;
    case KEY_THREADS:
        options->threads = (int)parse_integer("--threads", text, 0, MAX_THREADS);
        return 0;
    case KEY_STRICT:
        options->strict = true;
        return 0;
    case KEY_UNCHECKED:
        options->unchecked = true;
        return 0;
    case KEY_PLUGIN:
        add_plugin(options, text);
        return 0;
    case KEY_TUNE:
        options->tune = (tosart_tune)parse_choice("--tune", text, tunes);
        return 0;
    case KEY_TUNE_SECONDS:
        options->tune_seconds = parse_real("--tune-seconds", text);
        return 0;
    case KEY_CACHE:
        options->cache = text;
        output_protect(text);
        return 0;
    case ARGP_KEY_END:
        if (options->strict && options->unchecked)
            argp_error(state, "choose one of --strict and --unchecked");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option program_options[] = {
    {0, 0, 0, 0, "Running:", 10},
    {"device", KEY_DEVICE, "DEVICE", 0, "cpu (the default), reference, opencl or opencl:N", 0},
    {"threads", KEY_THREADS, "N", 0, "Threads to use (one for each available CPU)", 0},
    {"strict", KEY_STRICT, 0, 0, "Also exit 1 for a broken REQUIRE that leaves the values true", 0},
    {"unchecked", KEY_UNCHECKED, 0, 0, "Check no REQUIRE: an overflow or a bad index then gives some value", 0},
    {"plugin", KEY_PLUGIN, "LIB.so", 0, "Load CUSTOM operators from a library; may be repeated", 0},
    {0, 0, 0, 0, "OpenCL:", 11},
    {"tune", KEY_TUNE, "MODE", 0, "off, fast (the default) or full", 0},
    {"tune-seconds", KEY_TUNE_SECONDS, "SECONDS", 0, "Time budget for tuning", 0},
    {"cache", KEY_CACHE, "FILE", 0, "Cache of programs and tunings (under $XDG_CACHE_HOME/tosart); '' for none", 0},
    {0},
};
const struct argp program_argp = {.options = program_options, .parser = parse_program_option};
