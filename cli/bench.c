#include "commands.h"
#include "common/json.h"
#include "common/table.h"
#include "os/process.h"
#include "session/session.h"

#include <stdlib.h>
#include <string.h>

/* Without --runs, a model runs for about this long. */
#define DEFAULT_SECONDS 1.0
#define MIN_DEFAULT_RUNS 5
#define MAX_DEFAULT_RUNS 10000
#define MAX_PROFILE_RUNS 101
#define MAX_OPERATORS_WIDTH 52

typedef struct bench {
    session job;
    size_t runs;
    bool json, profile, check;

    tosart_program_info program;
    size_t reference_steps;
    double load, prepare, first, median, fastest; /* seconds */
    uint64_t peak_bytes;
    double *step_seconds;
} bench;

enum { KEY_RUNS = 256, KEY_JSON, KEY_PROFILE, KEY_CHECK, KEY_SHAPE };

static error_t parse_option(int key, char *text, struct argp_state *state) {
    bench *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->job;
        return 0;
    case KEY_RUNS:
        self->runs = (size_t)parse_integer("--runs", text, 1, 100000000);
        return 0;
    case KEY_JSON:
        self->json = true;
        return 0;
    case KEY_PROFILE:
        self->profile = true;
        return 0;
    case KEY_CHECK:
        self->check = true;
        return 0;
    case KEY_SHAPE:
        text_list_add(&self->job.shapes, text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Leaves the values sorted. */
static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* getrusage would count the process that started this one. */
static uint64_t peak_memory(void) {
    char line[256];
    uint64_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtoull(line + 6, NULL, 10);
    }
    if (status)
        fclose(status);
    return kibibytes * 1024;
}

static double timed_run(runner *model) {
    tosart_error error;
    double start = os_seconds();
    or_exit(runner_run(model, false, &error), &error);
    return os_seconds() - start;
}

static void time_runs(bench *self, runner *model) {
    size_t limit = self->runs ? self->runs : MAX_DEFAULT_RUNS, count = 0;
    double *times = allocate(limit, sizeof *times), total = 0;
    for (; count < limit && (self->runs || count < MIN_DEFAULT_RUNS || total < DEFAULT_SECONDS); count++) {
        times[count] = timed_run(model);
        total += times[count];
    }
    self->runs = count;
    self->first = times[0];
    self->median = median(times, count);
    self->fastest = times[0];
    free(times);
}

/* Runs of their own, since reading the clock at each step slows a small model. */
static void time_steps(bench *self, runner *model) {
    size_t steps = self->program.step_count, runs = self->runs < MAX_PROFILE_RUNS ? self->runs : MAX_PROFILE_RUNS;
    double *seconds = allocate(runs * steps, sizeof *seconds), column[MAX_PROFILE_RUNS];
    tosart_error error;
    for (size_t i = 0; i < runs; i++)
        or_exit(tosart_context_profile(model->context, (const void *const *)model->inputs, model->outputs,
                                       seconds + i * steps, &error),
                &error);
    self->step_seconds = allocate(steps, sizeof *self->step_seconds);
    for (size_t step = 0; step < steps; step++) {
        for (size_t i = 0; i < runs; i++)
            column[i] = seconds[i * steps + step];
        self->step_seconds[step] = median(column, runs);
    }
    free(seconds);
}

static void measure(bench *self) {
    double start = os_seconds();
    session_load(&self->job);
    self->load = os_seconds() - start;
    session_bind_inputs(&self->job);
    start = os_seconds();
    session_prepare(&self->job);
    self->prepare = os_seconds() - start;
    self->program = tosart_program_describe(self->job.program);
    for (size_t i = 0; i < self->program.step_count; i++)
        self->reference_steps += strcmp(tosart_program_step(self->job.program, i).kernel, "reference") == 0;

    runner model = runner_create(&self->job, 0);
    time_runs(self, &model);
    self->peak_bytes = peak_memory();
    if (self->profile)
        time_steps(self, &model);
    tosart_error error;
    if (self->check)
        or_exit(runner_run(&model, true, &error), &error);
    runner_release(&model);
}

static double billions_a_second(double operations, double seconds) {
    return seconds > 0 ? operations / seconds * 1e-9 : 0;
}

static json_t *profile_json(const bench *self) {
    json_t *steps = json_array();
    for (size_t i = 0; i < self->program.step_count; i++) {
        tosart_step_info step = tosart_program_step(self->job.program, i);
        double seconds = self->step_seconds[i];
        json_t *entry = json_object();
        json_object_set_new(entry, "operators", json_text(step.operators));
        json_object_set_new(entry, "kernel", json_text(step.kernel));
        json_object_set_new(entry, "output", json_tensor(&step.output));
        json_object_set_new(entry, "ms", json_real(seconds * 1e3));
        json_object_set_new(entry, "operations", json_real(step.operations));
        json_object_set_new(entry, "gops", json_real(billions_a_second(step.operations, seconds)));
        json_array_append_new(steps, entry);
    }
    return steps;
}

static void print_as_json(const bench *self) {
    const tosart_program_info *program = &self->program;
    json_t *report = json_object();
    json_object_set_new(report, "model", json_text(self->job.model_path));
    json_object_set_new(report, "device", json_text(program->device));
    json_object_set_new(report, "threads", json_integer(program->threads));
    json_object_set_new(report, "runs", json_count(self->runs));
    json_object_set_new(report, "load_ms", json_real(self->load * 1e3));
    json_object_set_new(report, "prepare_ms", json_real(self->prepare * 1e3));
    json_object_set_new(report, "first_ms", json_real(self->first * 1e3));
    json_object_set_new(report, "median_ms", json_real(self->median * 1e3));
    json_object_set_new(report, "min_ms", json_real(self->fastest * 1e3));
    json_object_set_new(report, "peak_memory_bytes", json_count(self->peak_bytes));
    json_object_set_new(report, "weight_bytes", json_count(program->weight_bytes));
    json_object_set_new(report, "arena_bytes", json_count(program->arena_bytes));
    json_object_set_new(report, "steps", json_count(program->step_count));
    json_object_set_new(report, "reference_steps", json_count(self->reference_steps));
    if (self->profile)
        json_object_set_new(report, "profile", profile_json(self));
    print_json(report);
}

/* A fused softmax may be 45 operators. --json has them all. */
static void add_operators(table *rows, const char *names) {
    const char *cut = strlen(names) > MAX_OPERATORS_WIDTH ? memrchr(names, '+', MAX_OPERATORS_WIDTH - 8) : NULL;
    size_t more = 0;
    for (const char *at = cut; at; at = strchr(at + 1, '+'))
        more++;
    if (cut)
        table_add(rows, "%.*s+%zu more", (int)(cut - names), names, more);
    else
        table_add(rows, "%s", names);
}

static void print_profile(const bench *self) {
    table rows = table_start(
        "rrrrllll", (const char *[]){"step", "ms", "share", "GOP/s", "kernel", "operators", "output", "tensor"});
    double total = 0;
    for (size_t i = 0; i < self->program.step_count; i++)
        total += self->step_seconds[i];
    for (size_t i = 0; i < self->program.step_count; i++) {
        tosart_step_info step = tosart_program_step(self->job.program, i);
        double seconds = self->step_seconds[i];
        table_add(&rows, "%zu", i);
        table_add(&rows, "%.4f", seconds * 1e3);
        table_add(&rows, "%.1f%%", total > 0 ? 100 * seconds / total : 0);
        table_add(&rows, "%.1f", billions_a_second(step.operations, seconds));
        table_add(&rows, "%s", step.kernel);
        add_operators(&rows, step.operators);
        table_add(&rows, "%s", tensor_text(&step.output).text);
        table_add_tensor(&rows, &step.output);
    }
    table_print(&rows);
    putchar('\n');
}

static void print_as_text(const bench *self) {
    const tosart_program_info *program = &self->program;
    if (self->profile)
        print_profile(self);
    say("model        %s", self->job.model_path);
    say("device       %s, %d thread%s", program->device, program->threads, program->threads == 1 ? "" : "s");
    say("steps        %zu, %zu of them on the reference interpreter", program->step_count, self->reference_steps);
    say("load         %.3f ms", self->load * 1e3);
    say("prepare      %.3f ms", self->prepare * 1e3);
    say("run          %.4f ms median of %zu (fastest %.4f, first %.4f)", self->median * 1e3, self->runs,
        self->fastest * 1e3, self->first * 1e3);
    say("peak memory  %s (packed weights %s, arena %s)", size_text(self->peak_bytes).text,
        size_text(program->weight_bytes).text, size_text(program->arena_bytes).text);
    if (self->check)
        say("check        every step matches the reference interpreter");
}

int bench_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"runs", KEY_RUNS, "N", 0, "Run N times (otherwise for about a second)", 0},
        {"profile", KEY_PROFILE, 0, 0, "List each step with its kernel, time and GOP/s", 0},
        {"json", KEY_JSON, 0, 0, "Print JSON", 0},
        {"check", KEY_CHECK, 0, 0, "After the timing, compare every step with the reference interpreter", 0},
        {"shape", KEY_SHAPE, "NAME=1,224,224,3", 0,
         "Shape of a random input; dynamic dimensions are otherwise 1, or a .tflite file's own", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &session_argp}, {0}};
    static const struct argp parser = {options, parse_option, SESSION_ARGUMENTS,
                                       "Time a model. Inputs without an array get random values.",
                                       .children = children};
    bench self = {.job.random_inputs = true};
    argp_parse(&parser, argc, argv, 0, NULL, &self);
    measure(&self);
    if (self.json)
        print_as_json(&self);
    else
        print_as_text(&self);
    free(self.step_seconds);
    session_close(&self.job);
    return 0;
}
