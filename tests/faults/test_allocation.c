/* Each allocation of each public function fails in turn. The call must say so or do without, leak nothing, and leave
 * its arguments fit for another try. Under AddressSanitizer arenas do not pool, so every small allocation has a turn.
 */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/clcache.h>
#include <tosart/graph.h>
#include <tosart/verify.h>
#include <unistd.h>

#include "base/numbers.h"
#include "faults/allocator.h"
#include "faults/sample.h"
#include "support/random_cache.h"

static char path[] = "/tmp/tosart-allocation-XXXXXX";
static long refusals;

static bool succeeded(tosart_status status) {
    allocator_switch(false);
    if (status == TOSART_OK)
        return true;
    if (status != TOSART_NO_MEMORY || last_error.status != status || !allocator_has_refused() ||
        !strstr(last_error.message, "memory"))
        fail_msg("status %d: %s", status, last_error.message);
    return false;
}

/* If the call fails for want of memory, it is made again with enough. */
#define SURVIVE(call) (last_error = (tosart_error){0}, allocator_switch(true), succeeded(call) ? (void)0 : must(call))

static void fail_in_turn(void (*attempt)(const sample *), const sample *given) {
    for (long turn = 0; turn == 0 || allocator_has_refused(); turn++) {
        long before = resources_held();
        allocator_plan(turn);
        attempt(given);
        refusals += allocator_has_refused();
        if (resources_held() != before)
            fail_msg("%s: %ld leaks when allocation %ld fails", given->name, resources_held() - before, turn);
    }
}

static void assert_saves_as(const sample *given, tosart_model *model) {
    void *file;
    size_t bytes;
    must(tosart_model_save_memory(model, NULL, &file, &bytes, &last_error));
    assert_int_equal(bytes, given->file_bytes);
    assert_memory_equal(file, given->file, bytes);
    free(file);
    tosart_model_release(model);
}

static void load_from_memory(const sample *given) {
    tosart_model *model;
    SURVIVE(tosart_model_load_memory(given->file, given->file_bytes, NULL, &model, &last_error));
    assert_saves_as(given, model);
}

static void save_and_load(const sample *given) {
    tosart_model *model = sample_model(given);
    SURVIVE(tosart_model_save_file(model, path, NULL, &last_error));
    tosart_model_release(model);
    SURVIVE(tosart_model_load_file(path, NULL, &model, &last_error));
    assert_saves_as(given, model);
}

static void describe_and_build(const sample *given) {
    tosart_model *model = sample_model(given), *built;
    const tosart_graph *graph;
    SURVIVE(tosart_model_describe(model, &graph, &last_error));
    tosart_model_release(model);
    SURVIVE(tosart_model_build(graph, NULL, &built, &last_error));
    tosart_graph_release(graph);
    assert_saves_as(given, built);
}

static void verify_and_upgrade(const sample *given) {
    tosart_model *model = sample_model(given);
    tosart_report *report;
    SURVIVE(tosart_model_verify(model, NULL, &report, &last_error));
    assert_int_equal(report->problem_count, 0);
    tosart_report_release(report);
    void *file;
    size_t bytes;
    SURVIVE(tosart_model_save_memory(model, &(tosart_save_options){.upgrade = true}, &file, &bytes, &last_error));
    assert_true(tosart_has_identifier(file, bytes, false));
    free(file);
    tosart_model_release(model);
}

static void prepare_and_run(const sample *given) {
    arena memory = {0};
    void **outputs = sample_outputs(given, &memory);
    tosart_model *model = sample_model(given);
    tosart_program *program;
    tosart_context *context;
    SURVIVE(tosart_program_create(model, &given->options, &program, &last_error));
    SURVIVE(tosart_context_create(program, 3, &context, &last_error));
    tosart_model_release(model);
    tosart_program_release(program);
    assert_true(sample_runs_right(given, context, outputs));
    tosart_context_release(context);
    arena_release(&memory);
}

static tosart_status check_afresh(const sample *given, tosart_context *context, void *const *outputs) {
    TRY(tosart_context_reset_variables(context, &last_error));
    return tosart_context_check(context, given->inputs, outputs, &last_error);
}

static void check_outputs(const sample *given) {
    arena memory = {0};
    void **outputs = sample_outputs(given, &memory);
    tosart_program *program = sample_program(given, 1);
    tosart_context *context;
    must(tosart_context_create(program, 1, &context, &last_error));
    SURVIVE(check_afresh(given, context, outputs));
    assert_true(sample_matches(given, outputs));
    tosart_context_release(context);
    tosart_program_release(program);
    arena_release(&memory);
}

static void prepare_other_modes(const sample *given) {
    tosart_program_options modes[] = {given->options, given->options};
    modes[0].strict = true;
    modes[0].unchecked = false;
    modes[1].precision = TOSART_PRECISION_FP64;
    tosart_model *model = sample_model(given);
    /* A registered CUSTOM operator has no precise mode. */
    for (int i = 0; i < COUNT_OF(modes) - (strstr(given->name, "custom") != NULL); i++) {
        tosart_program *program;
        tosart_context *context;
        SURVIVE(tosart_program_create(model, &modes[i], &program, &last_error));
        SURVIVE(tosart_context_create(program, 1, &context, &last_error));
        assert_int_equal(tosart_program_output_count(program), given->output_count);
        tosart_context_release(context);
        tosart_program_release(program);
    }
    tosart_model_release(model);
}

static void fail_every_call(const sample *given) {
    static void (*const attempts[])(const sample *) = {load_from_memory,   save_and_load,   describe_and_build,
                                                       verify_and_upgrade, prepare_and_run, check_outputs,
                                                       prepare_other_modes};
    for (int i = 0; i < COUNT_OF(attempts); i++)
        fail_in_turn(attempts[i], given);
}

static void models(void **state) {
    (void)state;
    each_sample(false, fail_every_call);
    assert_true(refusals > 100);
}

static void load_and_upgrade(const sample *given) {
    tosart_model *model;
    SURVIVE(tosart_model_load_file(given->name, NULL, &model, &last_error));
    SURVIVE(tosart_model_save_file(model, path, &(tosart_save_options){.upgrade = true}, &last_error));
    tosart_model_release(model);
}

static void older_versions(void **state) {
    (void)state;
    glob_t found;
    if (glob("../shared/data/tosa-versions/0.[5-9]*/*/model.tosa", 0, NULL, &found)) {
        print_message("needs the outside test files in ../shared/data\n");
        skip();
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        fail_in_turn(load_and_upgrade, &(sample){.name = found.gl_pathv[i]});
    globfree(&found);
}

static void work_on_a_cache(const sample *given) {
    (void)given;
    arena memory = {0};
    tosart_clcache cache = random_cache(&memory, &(random_source){3});
    const tosart_clcache *loaded, *merged, *pruned, *converted;
    unlink(path);
    SURVIVE(tosart_clcache_save_file(&cache, path, &last_error));
    SURVIVE(tosart_clcache_load_file(path, &loaded, &last_error));
    assert_string_equal(spell_cache(&memory, loaded), spell_cache(&memory, &cache));
    SURVIVE(tosart_clcache_update_file(loaded, path, &last_error));
    SURVIVE(tosart_clcache_merge((const tosart_clcache *[]){loaded, &cache}, 2, &merged, &last_error));
    SURVIVE(tosart_clcache_prune(merged, &(tosart_clcache_prune_options){.keep_tunings = true}, &pruned, &last_error));
    SURVIVE(
        tosart_clcache_convert(pruned, &(tosart_clcache_convert_options){.layout = "3.2.0"}, &converted, &last_error));
    const tosart_clcache *results[] = {loaded, merged, pruned, converted};
    for (int i = 0; i < COUNT_OF(results); i++)
        tosart_clcache_release(results[i]);
    arena_release(&memory);
}

static void caches(void **state) {
    (void)state;
    long before = refusals;
    fail_in_turn(work_on_a_cache, &(sample){.name = "cache"});
    assert_true(refusals > before + 5);
}

static void run_and_count(const sample *given, const char *device) {
    arena memory = {0};
    void **outputs = sample_outputs(given, &memory);
    sample on_device = *given;
    on_device.options.device = device;
    tosart_program *program = sample_program(&on_device, 2);
    double *seconds = NEW_ARRAY(&memory, double, tosart_program_describe(program).step_count);
    tosart_context *context;
    must(tosart_context_create(program, 0, &context, &last_error));
    allocator_plan(-1);
    allocator_switch(true);
    must(tosart_context_run(context, given->inputs, outputs, &last_error));
    must(tosart_context_reset_variables(context, &last_error));
    must(tosart_context_profile(context, given->inputs, outputs, seconds, &last_error));
    allocator_switch(false);
    assert_int_equal(allocator_count(), 0);
    tosart_context_release(context);
    tosart_program_release(program);
    arena_release(&memory);
}

static void run_on_the_cpu(const sample *given) {
    run_and_count(given, "cpu");
}

static void run_on_the_interpreter(const sample *given) {
    run_and_count(given, "reference");
}

static void a_run_allocates_nothing(void **state) {
    (void)state;
    each_sample(true, run_on_the_cpu);
    each_sample(false, run_on_the_interpreter);
}

int main(void) {
    static const struct CMUnitTest tests[] = {cmocka_unit_test(models), cmocka_unit_test(older_versions),
                                              cmocka_unit_test(caches), cmocka_unit_test(a_run_allocates_nothing)};
    close(mkstemp(path));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
