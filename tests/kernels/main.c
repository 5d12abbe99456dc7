/* Checks every kernel against the reference interpreter, at every level that this processor has, or times it. */
#include <argp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/compare.h"
#include "backends/cpu/backend.h"
#include "backends/cpu/kernels/isa.h"
#include "base/names.h"
#include "base/numbers.h"
#include "kernels/cases.h"
#include "kernels/guarded_run.h"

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
static void run_program(test_graph *g, tosart_program *program, int runs, void *const *outputs, double *seconds) {
    tosart_error error;
    tosart_context *context;
    must(tosart_context_create(program, 1, &context, &error), &error);
    size_t steps = tosart_program_describe(program).step_count;
    for (int run = 0; run < runs; run++) {
        double *times = NEW_ARRAY(&g->graph->memory, double, steps);
        must(tosart_context_profile(context, (const void *const *)g->inputs.at, outputs, times, &error), &error);
        for (size_t s = 0; s < steps && seconds; s++)
            seconds[s] = run ? fmin(seconds[s], times[s]) : times[s];
    }
    tosart_context_release(context);
}

static void record_kernels(harness *h, const tosart_program *program, const char *level, const double *seconds) {
    for (size_t s = 0; s < tosart_program_describe(program).step_count; s++) {
        tosart_step_info step = tosart_program_step(program, s);
        const char *name = arena_printf(&h->memory, "%-9s %s", level, step.kernel);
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

static const char *check_program(test_graph *g, tosart_program *program, void *const *expected, tosart_error *error) {
    void **outputs = allocate_outputs(g);
    const char *problem = NULL;
    if (program->device == &cpu_backend)
        problem = guarded_run(program, g->random, g->inputs.at, outputs);
    else
        run_program(g, program, 1, outputs, NULL);
    for (int i = 0; i < g->graph->main->outputs.count && !problem; i++)
        if (compare_tensors(program->original->main->outputs.at[i], outputs[i], expected[i],
                            float_tolerance(program->original), error))
            problem = error->message;
    return problem;
}

static void run_variant(harness *h, test_graph *g, const tosart_program_options *options, const char *level,
                        void *const *expected) {
    tosart_error error;
    tosart_program *program;
    must(tosart_program_create(g->model, options, &program, &error), &error);
    size_t steps = tosart_program_describe(program).step_count;
    double *seconds = NEW_ARRAY(&g->graph->memory, double, steps);
    const char *problem = NULL;
    if (h->time)
        run_program(g, program, 5, expected, seconds);
    else
        problem = check_program(g, program, expected, &error);
    if (problem)
        printf("FAILED %s --isa %s: %s\n", g->graph->name, level, problem);
    for (size_t s = 0; s < steps && problem; s++)
        printf("    %s: %s\n", tosart_program_step(program, s).kernel, tosart_program_step(program, s).operators);
    *(problem ? &h->failed : &h->passed) += 1;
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
    tosart_error error;
    tosart_program *program;
    void **expected = allocate_outputs(&g);
    if (!h->time) {
        /* With a small cache, small tensors are cut up as large ones would be. */
        setenv("TOSART_L2_BYTES", arena_printf(&g.graph->memory, "%d", 4096 << seed / 3 % 6 * 3 / 2), 1);
        must(tosart_program_create(g.model, &(tosart_program_options){.device = "reference"}, &program, &error),
             &error);
        run_program(&g, program, 1, expected, NULL);
        tosart_program_release(program);
    }
    for (isa_level level = 0; level < ISA_COUNT; level++) {
        if (!isa_available(level) || (h->level && strcmp(h->level, isa_name(level)) != 0))
            continue;
        setenv("TOSART_ISA", isa_name(level), 1);
        run_variant(h, &g, &(tosart_program_options){.threads = h->time ? 1 : 1 + (int)(seed % 3)}, isa_name(level),
                    expected);
    }
    if (h->level && !strncmp(h->level, "opencl", strlen("opencl"))) {
        /* Three graphs of four get random tilings, and the rest the untuned ones. */
        setenv("TOSART_OPENCL_SEED", h->time || seed % 4 == 0 ? "" : g.graph->name, 1);
        tosart_program_options options = {h->level, .tune = TOSART_TUNE_OFF, .cache = "", .warn = fail_on_warning,
                                          .user = h};
        run_variant(h, &g, &options, h->level, expected);
    }
    tosart_model_release(g.model);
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

static error_t parse(int key, char *text, struct argp_state *state) {
    harness *h = state->input;
    if (key == 's' || key == 'n')
        *(key == 's' ? &h->seed : &h->seeds) = strtol(text, NULL, 10);
    else if (key == 't')
        h->time = true;
    else if (key == 'i' || key == ARGP_KEY_ARG)
        *(key == 'i' ? &h->level : &h->only) = text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"seed", 's', "N", 0, "The first seed", 0},
        {"seeds", 'n', "N", 0, "How many graphs to build for each case", 0},
        {"isa", 'i', "LEVEL", 0, "Only this instruction-set level; or opencl, for that device instead", 0},
        {"time", 't', 0, 0, "Time the kernels instead of checking them", 0},
        {0},
    };
    harness h = {.seed = 1};
    argp_parse(&(struct argp){.options = options, .parser = parse, .args_doc = "[CASE]"}, argc, argv, 0, NULL, &h);
    setvbuf(stdout, NULL, _IOLBF, 0);
    long seeds = h.seeds ? h.seeds : h.time ? 20 : 200;
    const kernel_case *test;
    for (int index = 0; (test = kernel_case_at(index)); index++)
        for (long i = 0; i < seeds && (!h.only || strstr(test->name, h.only)); i++)
            run_case(&h, test, h.seed + i);
    report(&h);
    arena_release(&h.memory);
    return h.failed || !h.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
