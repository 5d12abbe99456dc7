#include "random_graphs/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/graph.h>
#include <tosart/verify.h>

#include "api/program.h"
#include "backends/cpu/backend.h"
#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/runtime/program.h"
#include "base/numbers.h"
#include "kernels/modelled/rows.h"

enum { MOST_THREADS = 4, MOST_TURNS = 200 };

/* What a run on some inputs must give, under one level of checks. */
typedef struct expectation {
    const void *const *inputs;
    oracle values;
    verdict verdict;
} expectation;

typedef struct run {
    trial *t;
    random_source random;
    tosart_model *model;
    tosart_program_options options;
    tosart_program *program;
    expectation given[CHECK_LIKE_ARM + 1], wild; /* the second is under the default checks */
} run;

static void **allocate_like(run *r, const ir_tensors *tensors) {
    arena *memory = &r->t->g.graph->memory;
    void **buffers = NEW_ARRAY(memory, void *, tensors->count);
    for (int i = 0; i < tensors->count; i++)
        buffers[i] = arena_alloc(memory, 1, (size_t)ir_bytes(tensors->at[i]));
    return buffers;
}

/* Any bits at all, which often break a REQUIRE. The run leaves the context dirty for the next, and may have failed. */
static void **wild_inputs(run *r) {
    const ir_tensors *inputs = &r->t->g.graph->main->inputs;
    void **buffers = allocate_like(r, inputs);
    for (int i = 0; i < inputs->count; i++) {
        const ir_tensor *input = inputs->at[i];
        tosart_type bits = !type_is_float(input->type)   ? input->type
                           : input->type == TOSART_FP32  ? TOSART_INT32
                           : type_bits(input->type) == 8 ? TOSART_INT8
                                                         : TOSART_INT16;
        for (int64_t e = 0, count = ir_count(input); e < count; e++)
            store_int(bits, buffers[i], e, random_between(&r->random, type_min(bits), type_max(bits)));
    }
    return buffers;
}

static expectation expect(run *r, const void *const *inputs, ir_checks checks) {
    ir_graph *graph = r->t->g.graph;
    expectation e = {inputs, .values = {&graph->memory, .checks = checks}};
    for (int i = 0; i < graph->main->inputs.count; i++)
        oracle_set(&e.values, graph->main->inputs.at[i], inputs[i]);
    e.verdict = oracle_run(&e.values, graph->main);
    return e;
}

/* The generator has judged the given inputs as Arm's model would. */
static expectation *expect_given(run *r, ir_checks checks) {
    expectation *e = &r->given[checks];
    const void *const *inputs = (const void *const *)r->t->g.inputs.at;
    if (!e->values.memory)
        *e =
            checks == CHECK_LIKE_ARM ? (expectation){inputs, r->t->expected, r->t->verdict} : expect(r, inputs, checks);
    return e;
}

/* Whether a node of the entry block leads to an output. */
static bool is_needed(const run *r, const ir_node *node) {
    ir_graph *graph = r->t->g.graph;
    bool *needed = NEW_ARRAY(&graph->memory, bool, graph->tensors.count);
    for (int i = 0; i < graph->main->outputs.count; i++)
        needed[graph->main->outputs.at[i]->id] = true;
    for (int n = graph->main->nodes.count - 1; n >= 0; n--) {
        const ir_node *each = graph->main->nodes.at[n];
        if (!each->outputs.count || each->outputs.at[0]->is_variable || !needed[each->outputs.at[0]->id])
            continue;
        if (each == node)
            return true;
        for (int i = 0; i < each->inputs.count; i++)
            needed[each->inputs.at[i]->id] = true;
    }
    return false;
}

static tosart_status compare(run *r, expectation *e, void *const *outputs, tosart_error *error) {
    const ir_tensors *tensors = &r->t->g.graph->main->outputs;
    for (int i = 0; i < tensors->count; i++) {
        const ir_tensor *output = tensors->at[i];
        tensor_bounds actual = {.exact = outputs[i]}, allowed = oracle_value(&e->values, output)->bounds;
        TRY(within(error, bounds_compare(output, actual, allowed, error), "%s %s", output->name,
                   ir_spell(output).text));
    }
    return TOSART_OK;
}

/* Gives TOSART_OK if a run that ended with `status` and `error` did what it should. */
static tosart_status judge(run *r, expectation *e, tosart_status status, void *const *outputs, tosart_error *error) {
    if (e->verdict == UNSTABLE)
        return TOSART_OK;
    if (e->verdict == STABLE)
        return status == TOSART_OK ? compare(r, e, outputs, error) : status;
    /* A zero point that arrives with the run can be illegal, too. */
    if (status == TOSART_INVALID_GRAPH || (status == TOSART_UNPREDICTABLE && strstr(error->message, "must ")))
        return TOSART_OK;
    bool must_fail = !r->options.unchecked && (e->values.checks != CHECK_VALUES || is_needed(r, e->values.broken));
    if (!must_fail && status == TOSART_LIMIT) /* a loop went on with unspecified values */
        return TOSART_OK;
    if (status == TOSART_OK && must_fail)
        return ir_fail(error, TOSART_MISMATCH, e->values.broken, "its broken REQUIRE went unnoticed");
    return status;
}

static tosart_status run_on(run *r, tosart_context *context, expectation *e, void **outputs, tosart_error *error) {
    TRY(tosart_context_reset_variables(context, error));
    /* A check judges each step, which is stricter than bounds that have grown through the graph. It is slower, too. */
    bool checks_steps = r->options.threads == 1 && !r->options.unchecked;
    tosart_status status =
        (checks_steps ? tosart_context_check : tosart_context_run)(context, e->inputs, outputs, error);
    return status == TOSART_MISMATCH ? status : judge(r, e, status, outputs, error);
}

static tosart_status run_twice(run *r, int threads, expectation *given, void **outputs, tosart_error *error) {
    tosart_context *context;
    TRY(tosart_context_create(r->program, threads, &context, error));
    expectation wild = r->wild;
    if (given->values.checks != CHECK_VALUES)
        wild.verdict = UNSTABLE;
    tosart_status status = within(error, run_on(r, context, &wild, outputs, error), "on random bits");
    if (status == TOSART_OK)
        status = run_on(r, context, given, outputs, error);
    tosart_context_release(context);
    return status;
}

/* These graphs are too small to be worth threads, so the test says that they are large. */
static void share_every_job(tosart_program *program) {
    enum { MANY_CYCLES = 1 << 30 };
    cpu_program *prepared = program->prepared.state;
    prepared->sharing = SHARING_ALWAYS;
    for (int j = 0; j < prepared->jobs.count; j++)
        prepared->jobs.at[j].cycles = MANY_CYCLES;
}

static tosart_status compare_threads(run *r, expectation *given, void *const *alone, tosart_error *error) {
    const ir_tensors *tensors = &r->t->g.graph->main->outputs;
    void **shared = allocate_like(r, tensors);
    share_every_job(r->program);
    TRY(run_twice(r, r->options.threads, given, shared, error));
    for (int i = 0; i < tensors->count && given->verdict == STABLE; i++)
        if (bounds_compare(tensors->at[i], (tensor_bounds){.exact = shared[i]}, (tensor_bounds){.exact = alone[i]},
                           NULL))
            return fail(error, TOSART_MISMATCH, "%s depends on the number of threads", tensors->at[i]->name);
    return TOSART_OK;
}

static tosart_status check_program(run *r, expectation *given, tosart_error *error) {
    void **outputs = allocate_like(r, &r->t->g.graph->main->outputs);
    tosart_status status = tosart_program_create(r->model, &r->options, &r->program, error);
    if (status != TOSART_OK)
        return status == TOSART_UNPREDICTABLE && given->verdict == UNPREDICTABLE ? TOSART_OK : status;
    TRY(run_twice(r, 1, given, outputs, error));
    bool has_threads = r->program->device == &cpu_backend && r->options.threads > 1;
    return has_threads ? compare_threads(r, given, outputs, error) : TOSART_OK;
}

/* `turn` chooses the settings, so that each graph meets several, and each level meets all in time. */
static tosart_status check_device(run *r, const char *device, long turn, tosart_error *error) {
    static const struct {
        ir_checks checks;
        const char *flag;
    } modes[] = {{CHECK_VALUES, ""}, {CHECK_ALL, " --strict"},
                 {CHECK_VALUES, ""}, {CHECK_LIKE_ARM, " with Arm's verdicts"},
                 {CHECK_VALUES, ""}, {CHECK_NONE, " --unchecked"}};
    int mode = (int)((turn + r->t->seed / MOST_THREADS) % COUNT_OF(modes));
    ir_checks checks = modes[mode].checks;
    r->options = (tosart_program_options){.device = device,
                                          .threads = 1 + (int)(turn % MOST_THREADS),
                                          .strict = checks == CHECK_ALL,
                                          .arm_verdicts = checks == CHECK_LIKE_ARM,
                                          .unchecked = checks == CHECK_NONE,
                                          .tune = TOSART_TUNE_OFF,
                                          .cache = ""};
    /* Without checks, a run is still right wherever they would have passed. */
    tosart_status status = check_program(r, expect_given(r, checks == CHECK_NONE ? CHECK_VALUES : checks), error);
    tosart_program_release(r->program);
    return within(error, status, "--device %s --threads %d%s", device, r->options.threads, modes[mode].flag);
}

static tosart_status check_levels(run *r, tosart_error *error) {
    /* With a small cache, small tensors are cut up as large ones would be. */
    const char *cache = arena_printf(&r->t->g.graph->memory, "%d", 2048 << random_between(&r->random, 0, 9));
    setenv("TOSART_L2_BYTES", cache, 1);
    for (isa_level level = 0; level < ISA_COUNT; level++) {
        if (!isa_available(level))
            continue;
        use_level(isa_name(level));
        TRY(within(error, check_device(r, "cpu", r->t->seed + level, error), "TOSART_ISA=%s TOSART_L2_BYTES=%s",
                   isa_name(level), cache));
    }
    use_level("modelled-amx");
    tosart_status status = check_device(r, "cpu", r->t->seed + ISA_COUNT, error);
    use_level("");
    return within(error, status, "over the model of AMX, TOSART_L2_BYTES=%s", cache);
}

static bool has_floats(const ir_graph *graph) {
    for (int id = 0; id < graph->tensors.count; id++)
        if (type_is_float(graph->tensors.at[id]->type))
            return true;
    return false;
}

static tosart_status check_file(run *r, tosart_error *error) {
    void *file;
    size_t size;
    TRY(tosart_model_save_memory(r->t->g.model, NULL, &file, &size, error));
    arena_on_release(&r->t->g.graph->memory, free, file);
    tosart_load_options options = {.borrow = true, .limits.max_loop_turns = MOST_TURNS};
    TRY(tosart_model_load_memory(file, size, &options, &r->model, error));
    if (r->t->verdict == STABLE)
        TRY(tosart_model_verify(r->model, NULL, NULL, error));
    r->wild = expect(r, (const void *const *)wild_inputs(r), CHECK_VALUES);
    /* The oracle's bounds on floats are made for tame values. */
    if (r->wild.verdict == STABLE && has_floats(r->t->g.graph))
        r->wild.verdict = UNSTABLE;
    r->t->wild_verdict = r->wild.verdict;
    return strcmp(r->t->device, "cpu") ? check_device(r, r->t->device, r->t->seed, error) : check_levels(r, error);
}

bool trial_passes(trial *t) {
    run r = {.t = t, .random = {(uint64_t)t->seed}};
    tosart_error error;
    tosart_status status = check_file(&r, &error);
    if (status != TOSART_OK)
        printf("seed %ld: %s\n", t->seed, error.message);
    tosart_model_release(r.model);
    return status == TOSART_OK;
}
