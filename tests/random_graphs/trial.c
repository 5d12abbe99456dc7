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

enum { MOST_THREADS = 4, MOST_TURNS = 200 };

typedef struct run {
    trial *t;
    random_source random;
    tosart_model *model;
    tosart_program_options options;
    tosart_program *program;
} run;

static void **allocate_like(run *r, const ir_tensors *tensors) {
    arena *memory = &r->t->g.graph->memory;
    void **buffers = NEW_ARRAY(memory, void *, tensors->count);
    for (int i = 0; i < tensors->count; i++)
        buffers[i] = arena_alloc(memory, 1, (size_t)ir_bytes(tensors->at[i]));
    return buffers;
}

/* Any bits at all: the run must stay in bounds, and it leaves the context's memory dirty for the next. */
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

static tosart_status run_once(run *r, int threads, void **wild, void **outputs, tosart_error *error) {
    tosart_context *context;
    TRY(tosart_context_create(r->program, threads, &context, error));
    if (wild)
        tosart_context_run(context, (const void *const *)wild, outputs, NULL);
    tosart_status status = tosart_context_reset_variables(context, error);
    if (status == TOSART_OK)
        status = tosart_context_run(context, (const void *const *)r->t->g.inputs.at, outputs, error);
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

static tosart_status compare(run *r, void *const *outputs, tosart_error *error) {
    const ir_tensors *tensors = &r->t->g.graph->main->outputs;
    for (int i = 0; i < tensors->count; i++) {
        const ir_tensor *output = tensors->at[i];
        const known_value *expected = oracle_value(&r->t->expected, output);
        int64_t index = find_difference(output, outputs[i], expected);
        if (index >= 0)
            return fail(error, TOSART_MISMATCH, "element %lld of %s %s is %.12g, not within %g of %.12g",
                        (long long)index, output->name, ir_spell(output).text, element_at(output, outputs[i], index),
                        expected->error, element_at(output, expected->data, index));
    }
    return TOSART_OK;
}

static tosart_status compare_threads(run *r, void *const *alone, tosart_error *error) {
    const ir_tensors *tensors = &r->t->g.graph->main->outputs;
    void **shared = allocate_like(r, tensors);
    share_every_job(r->program);
    TRY(run_once(r, r->options.threads, NULL, shared, error));
    for (int i = 0; i < tensors->count; i++)
        if (find_difference(tensors->at[i], shared[i], &(known_value){.data = alone[i]}) >= 0)
            return fail(error, TOSART_MISMATCH, "%s depends on the number of threads", tensors->at[i]->name);
    return TOSART_OK;
}

static tosart_status check_program(run *r, void **wild, tosart_error *error) {
    void **outputs = allocate_like(r, &r->t->g.graph->main->outputs);
    tosart_status status = tosart_program_create(r->model, &r->options, &r->program, error);
    if (status == TOSART_OK)
        status = run_once(r, 1, wild, outputs, error);
    if (r->t->verdict == UNPREDICTABLE) {
        if (status == TOSART_OK && r->options.strict)
            return fail(error, TOSART_MISMATCH, "a broken REQUIRE went unnoticed");
        return status == TOSART_UNPREDICTABLE ? TOSART_OK : status;
    }
    TRY(status);
    TRY(compare(r, outputs, error));
    return r->program->device == &cpu_backend && r->options.threads > 1 ? compare_threads(r, outputs, error)
                                                                        : TOSART_OK;
}

/* `turn` chooses the settings, so that each graph meets several, and each level meets all in time. */
static tosart_status check_device(run *r, const char *device, long turn, void **wild, tosart_error *error) {
    r->options = (tosart_program_options){.device = device,
                                          .threads = 1 + (int)(turn % MOST_THREADS),
                                          .strict = (turn + r->t->seed / MOST_THREADS) % 2,
                                          .tune = TOSART_TUNE_OFF,
                                          .cache = ""};
    tosart_status status = check_program(r, wild, error);
    tosart_program_release(r->program);
    return within(error, status, "--device %s --threads %d%s", device, r->options.threads,
                  r->options.strict ? " --strict" : "");
}

static tosart_status check_levels(run *r, void **wild, tosart_error *error) {
    /* With a small cache, small tensors are cut up as large ones would be. */
    const char *cache = arena_printf(&r->t->g.graph->memory, "%d", 2048 << random_between(&r->random, 0, 9));
    setenv("TOSART_L2_BYTES", cache, 1);
    for (isa_level level = 0; level < ISA_COUNT; level++) {
        if (!isa_available(level))
            continue;
        setenv("TOSART_ISA", isa_name(level), 1);
        TRY(within(error, check_device(r, "cpu", r->t->seed + level, wild, error), "TOSART_ISA=%s TOSART_L2_BYTES=%s",
                   isa_name(level), cache));
    }
    return TOSART_OK;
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
    void **wild = wild_inputs(r);
    return strcmp(r->t->device, "cpu") ? check_device(r, r->t->device, r->t->seed, wild, error)
                                       : check_levels(r, wild, error);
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
