#include "commands.h"
#include "common/output.h"
#include "common/report.h"

#include <argp.h>
#include <errno.h>
#include <jansson.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct command {
    int (*function)(int argc, char **argv);
    const char *name, *summary;
} command;

#define COMMAND_ROW(function, name, summary) {function, name, summary},
static const command commands[] = {COMMANDS(COMMAND_ROW)};

static void print_version(FILE *stream, struct argp_state *state) {
    (void)state;
    fprintf(stream, "tosart %s\n", tosart_version());
}

static void print_usage(FILE *stream) {
    fputs("Usage: tosart COMMAND [ARGUMENT...]\nLoad, verify and run TOSA, TensorFlow Lite and ExecuTorch models.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < LENGTH(commands); i++)
        fprintf(stream, "  %-17s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`tosart COMMAND --help' describes a command; `tosart --version' gives the release.\n", stream);
}

/* A result that did not reach standard output is a failure. */
static void check_standard_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    warn_user("cannot write to standard output: %s", strerror(errno));
    _exit(EXIT_ERROR);
}

/* jansson would leave out what it cannot allocate. */
static void *allocate_for_json(size_t bytes) {
    return reallocate(NULL, bytes, 1);
}

static int dispatch(const char *name, int argc, char **argv) {
    static char title[64];
    for (size_t i = 0; i < LENGTH(commands); i++) {
        if (strcmp(name, commands[i].name) != 0)
            continue;
        snprintf(title, sizeof title, "tosart %s", name);
        argv[0] = title;
        return commands[i].function(argc, argv);
    }
    die("there is no command '%s'; `tosart --help' lists them", name);
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* names in models are UTF-8 whatever the user's locale */
    argp_err_exit_status = EXIT_ERROR;
    argp_program_version_hook = print_version;
    json_set_alloc_funcs(allocate_for_json, free);
    atexit(check_standard_output);
    output_guard_process();

    if (argc > 0 && strcmp(basename(argv[0]), "tosa_reference_model") == 0)
        return dispatch("reference-model", argc, argv);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0)
        return dispatch(argv[2], 2, (char *[]){NULL, "--help", NULL});
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        print_version(stdout, NULL);
        return 0;
    }
    return dispatch(argv[1], argc - 1, argv + 1);
}
