/* Checks every kernel as --check does, at every level that this processor has, or times it. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/backend.h"
#include "backends/cpu/kernels/isa.h"
#include "base/elements.h"
#include "base/names.h"
#include "base/numbers.h"
#include "kernels/cases.h"
#include "kernels/coverage.h"
#include "kernels/guarded_run.h"
#include "kernels/modelled/rows.h"

typedef struct kernel_record {
    const char *name;
    int runs;
    double operations, seconds;
} kernel_record;

typedef struct harness {
    long seed, seeds;
    bool time;
    const char *only, *level;
    arena memory;
    LIST(const char *) levels; /* of the CPU, to be run */
    name_map by_name;
    LIST(kernel_record *) records;
    int passed, failed;
} harness;

static void must(tosart_status status, const tosart_error *error) {
    if (status != TOSART_OK) {
        printf("%s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

static void **allocate_outputs(test_graph *g) {
    const ir_tensors *outputs = &g->graph->main->outputs;
    void **buffers = NEW_ARRAY(&g->graph->memory, void *, outputs->count);
    for (int i = 0; i < outputs->count; i++)
        buffers[i] = arena_buffer(&g->graph->memory, (size_t)ir_bytes(outputs->at[i]));
    return buffers;
}

/* `seconds` gets each step's best time. */
static void time_program(test_graph *g, tosart_program *program, double *seconds) {
    enum { RUNS = 5 };
    tosart_error error;
    tosart_context *context;
    must(tosart_context_create(program, 1, &context, &error), &error);
    void **outputs = allocate_outputs(g);
    size_t steps = tosart_program_describe(program).step_count;
    for (int run = 0; run < RUNS; run++) {
        double *times = NEW_ARRAY(&g->graph->memory, double, steps);
        must(tosart_context_profile(context, (const void *const *)g->inputs.at, outputs, times, &error), &error);
        for (size_t s = 0; s < steps; s++)
            seconds[s] = run ? fmin(seconds[s], times[s]) : times[s];
    }
    tosart_context_release(context);
}

typedef tosart_status runner(tosart_context *, const void *const *, void *const *, tosart_error *);

static tosart_status run_once(runner *run, test_graph *g, tosart_program *program, void *const *outputs,
                              tosart_error *error) {
    tosart_context *context;
    must(tosart_context_create(program, 1, &context, error), error);
    tosart_status status = run(context, (const void *const *)g->inputs.at, outputs, error);
    tosart_context_release(context);
    return status;
}

static void record_kernels(harness *h, const tosart_program *program, const char *level, const double *seconds) {
    for (size_t s = 0; s < tosart_program_describe(program).step_count; s++) {
        tosart_step_info step = tosart_program_step(program, s);
        const char *name = arena_printf(&h->memory, "%-12s %s", level, step.kernel);
        kernel_record *record = names_find(&h->by_name, name);
        if (!record) {
            record = NEW(&h->memory, kernel_record);
            record->name = name;
            names_put(&h->memory, &h->by_name, name, record);
            PUSH(&h->memory, h->records, record);
        }
        record->runs++;
        record->operations += step.operations ? step.operations : (double)step.output.bytes;
        record->seconds += seconds[s];
    }
}

/* Any NaN is as good as another. */
static bool same_outputs(const test_graph *g, void *const *a, void *const *b) {
    for (int i = 0; i < g->graph->main->outputs.count; i++) {
        const ir_tensor *output = g->graph->main->outputs.at[i];
        size_t size = tosart_type_size(output->type);
        for (int64_t k = 0, count = ir_count(output); k < count; k++) {
            if (!memcmp((char *)a[i] + (size_t)k * size, (char *)b[i] + (size_t)k * size, size))
                continue;
            if (!type_is_float(output->type) || !isnan(load_float(output->type, a[i], k)) ||
                !isnan(load_float(output->type, b[i], k)))
                return false;
        }
    }
    return true;
}

/* `*approved` is NULL, or outputs that have passed on another level. The same ones need no second verdict. */
static const char *check_program(test_graph *g, tosart_program *program, void ***approved, tosart_error *error) {
    void **guarded = NULL, **outputs = allocate_outputs(g);
    if (program->device == &cpu_backend) {
        guarded = allocate_outputs(g);
        const char *problem = guarded_run(program, g->random, g->inputs.at, guarded);
        if (problem || (*approved && same_outputs(g, guarded, *approved)))
            return problem;
    }
    if (run_once(tosart_context_check, g, program, outputs, error) != TOSART_OK)
        return error->message;
    if (guarded && !same_outputs(g, guarded, outputs))
        return "the results depend on how jobs are cut, or on memory outside the tensors";
    *approved = outputs;
    return NULL;
}

static bool kernels_make_all_checks(test_graph *g) {
    tosart_error error;
    tosart_program *program;
    must(tosart_program_create(g->model, &(tosart_program_options){.threads = 1}, &program, &error), &error);
    bool only_kernels = true;
    for (size_t s = 0; s < tosart_program_describe(program).step_count; s++) {
        const char *kernel = tosart_program_step(program, s).kernel;
        only_kernels &= strcmp(kernel, "guard") != 0 && strcmp(kernel, "reference") != 0;
    }
    tosart_program_release(program);
    return only_kernels;
}

static bool data_pass_checks(test_graph *g) {
    tosart_error error;
    tosart_program *program;
    must(tosart_program_create(g->model, &(tosart_program_options){.device = "reference"}, &program, &error), &error);
    bool passes = run_once(tosart_context_run, g, program, allocate_outputs(g), &error) == TOSART_OK;
    tosart_program_release(program);
    return passes;
}

static void run_variant(harness *h, test_graph *g, const tosart_program_options *options, const char *level,
                        void ***approved) {
    tosart_error error;
    tosart_program *program;
    coverage_begin_program();
    must(tosart_program_create(g->model, options, &program, &error), &error);
    size_t steps = tosart_program_describe(program).step_count;
    double *seconds = NEW_ARRAY(&g->graph->memory, double, steps);
    const char *problem = NULL;
    if (h->time)
        time_program(g, program, seconds);
    else
        problem = check_program(g, program, approved, &error);
    if (problem)
        printf("FAILED %s --isa %s: %s\n", g->graph->name, level, problem);
    for (size_t s = 0; s < steps && problem; s++)
        printf("    %s: %s\n", tosart_program_step(program, s).kernel, tosart_program_step(program, s).operators);
    if (problem)
        h->failed++;
    else
        h->passed++;
    coverage_end_program(level, program);
    record_kernels(h, program, level, seconds);
    tosart_program_release(program);
}

/* A warning would mean that the driver refused a kernel, and a plain one ran in its place. */
static void fail_on_warning(void *user, const char *message) {
    printf("FAILED: %s\n", message);
    ((harness *)user)->failed++;
}

static void run_case(harness *h, const kernel_case *test, long seed) {
    random_source random = {(uint64_t)seed};
    test_graph g = graph_begin(&random);
    g.graph->name = arena_printf(&g.graph->memory, "%s --seed %ld", test->name, seed);
    test->build(&g, h->time);
    tosart_program_options options = {.threads = 1};
    if (!h->time) {
        /* With a small cache, small tensors are cut up as large ones would be. */
        long doublings = seed / 3 % 6 * 3 / 2;
        setenv("TOSART_L2_BYTES", arena_printf(&g.graph->memory, "%dK", 4 << doublings), 1);
        options.threads += (int)(seed % 3);
        options.unchecked = !kernels_make_all_checks(&g) || !data_pass_checks(&g);
    }
    void **approved = NULL;
    for (int i = 0; i < h->levels.count; i++) {
        use_level(h->levels.at[i]);
        run_variant(h, &g, &options, h->levels.at[i], &approved);
    }
    if (h->level && !strncmp(h->level, "opencl", strlen("opencl"))) {
        /* Three graphs of four get random tilings, and the rest the untuned ones. */
        setenv("TOSART_OPENCL_SEED", h->time || seed % 4 == 0 ? "" : g.graph->name, 1);
        options =
            (tosart_program_options){h->level,  .tune = TOSART_TUNE_OFF,       .cache = "", .warn = fail_on_warning,
                                     .user = h, .unchecked = options.unchecked};
        run_variant(h, &g, &options, h->level, &approved);
    }
    tosart_model_release(g.model);
}

static void offer_level(harness *h, const char *level) {
    if (h->level && strcmp(h->level, level) != 0)
        return;
    PUSH(&h->memory, h->levels, level);
    use_level(level);
    coverage_expect_level(level);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(kernel_record *const *)a)->name, (*(kernel_record *const *)b)->name);
}

static void report(const harness *h) {
    if (h->records.count)
        qsort(h->records.at, (size_t)h->records.count, sizeof(kernel_record *), by_name);
    for (int i = 0; i < h->records.count; i++) {
        const kernel_record *record = h->records.at[i];
        if (h->time)
            printf("%-56s %9.2f GOP/s (GB/s for copies)\n", record->name, record->operations / record->seconds / 1e9);
        else
            printf("%-56s %6d steps\n", record->name, record->runs);
    }
    if (!h->time)
        printf("%d passed, %d failed\n", h->passed, h->failed);
}

static const char usage[] =
    "Usage: kernel_harness [OPTION...] [CASE]\n"
    "  --seed=N           The first seed\n"
    "  --seeds=N          How many graphs to build for each case\n"
    "  --isa=LEVEL        Only this instruction-set level, modelled or modelled-amx; or opencl, for that device\n"
    "  --time             Time the kernels instead of checking them\n";

static void read_options(int argc, char **argv, harness *h) {
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'}, {"seeds", required_argument, NULL, 'n'},
        {"isa", required_argument, NULL, 'i'},  {"time", no_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},       {0},
    };
    for (int key; (key = getopt_long(argc, argv, "s:n:i:th", options, NULL)) != -1;) {
        switch (key) {
        case 's':
            h->seed = strtol(optarg, NULL, 10);
            break;
        case 'n':
            h->seeds = strtol(optarg, NULL, 10);
            break;
        case 't':
            h->time = true;
            break;
        case 'i':
            h->level = optarg;
            break;
        default:
            fputs(usage, stdout);
            exit(key != 'h');
        }
    }
    h->only = argv[optind];
}

int main(int argc, char **argv) {
    harness h = {.seed = 1};
    read_options(argc, argv, &h);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (isa_level level = 0; level < ISA_COUNT; level++)
        if (isa_available(level))
            offer_level(&h, isa_name(level));
    if (!h.time) {
        offer_level(&h, "modelled");
        offer_level(&h, "modelled-amx");
    }
    long seeds = h.seeds ? h.seeds : h.time ? 20 : 200;
    const kernel_case *test;
    for (int index = 0; (test = kernel_case_at(index)); index++)
        for (long i = 0; i < seeds && (!h.only || strstr(test->name, h.only)); i++)
            run_case(&h, test, h.seed + i);
    bool is_whole_run = !h.time && !h.only && !h.level && !h.seeds;
    if (is_whole_run)
        h.failed += coverage_report();
    report(&h);
    arena_release(&h.memory);
    return h.failed || !h.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
