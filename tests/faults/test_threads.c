/* Many callers on one model and one program. `make test-threads` runs this under ThreadSanitizer. */
#include <pthread.h>
#include <tosart/graph.h>
#include <tosart/verify.h>

#include "faults/sample.h"

enum { CALLERS = 4 };

typedef struct caller {
    const sample *given;
    tosart_model *model;
    tosart_program *program;
    tosart_context *context;
    int threads;
    void **outputs;
    pthread_t thread;
    bool right;
} caller;

static void *use_program(void *argument) {
    caller *self = argument;
    self->right = tosart_context_create(self->program, self->threads, &self->context, NULL) == TOSART_OK &&
                  sample_runs_right(self->given, self->context, self->outputs) &&
                  sample_runs_right(self->given, self->context, self->outputs);
    tosart_context_release(self->context);
    return NULL;
}

static void *use_model(void *argument) {
    caller *self = argument;
    const tosart_graph *graph = NULL;
    if (tosart_model_verify(self->model, NULL, NULL, NULL) == TOSART_OK &&
        tosart_model_describe(self->model, &graph, NULL) == TOSART_OK &&
        tosart_program_create(self->model, &self->given->options, &self->program, NULL) == TOSART_OK)
        use_program(self);
    tosart_program_release(self->program);
    tosart_graph_release(graph);
    return NULL;
}

static void call_at_once(caller pattern, void *(*body)(void *)) {
    arena memory = {0};
    caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = pattern;
        callers[i].threads = 1 + i % 3;
        callers[i].outputs = sample_outputs(pattern.given, &memory);
        assert_int_equal(pthread_create(&callers[i].thread, NULL, body, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i].thread, NULL);
    for (int i = 0; i < CALLERS; i++)
        if (!callers[i].right)
            fail_msg("%s: wrong with %d threads", pattern.given->name, callers[i].threads);
    arena_release(&memory);
}

static void share_program(const sample *given) {
    tosart_program *program = sample_program(given, 3);
    call_at_once((caller){given, .program = program}, use_program);
    tosart_program_release(program);
}

static void contexts_share_a_program(void **state) {
    (void)state;
    each_sample(true, share_program);
}

static void share_model(const sample *given) {
    tosart_model *model = sample_model(given);
    call_at_once((caller){given, .model = model}, use_model);
    tosart_model_release(model);
}

static void programs_share_a_model(void **state) {
    (void)state;
    each_sample(false, share_model);
}

static void *cancel(void *context) {
    tosart_context_cancel(context);
    return NULL;
}

static void cancel_from_another_thread(const sample *given) {
    arena memory = {0};
    void **outputs = sample_outputs(given, &memory);
    tosart_program *program = sample_program(given, 2);
    tosart_context *context;
    must(tosart_context_create(program, 0, &context, &last_error));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel, context), 0);
    tosart_status status = tosart_context_run(context, given->inputs, outputs, NULL);
    pthread_join(thread, NULL);
    if (status == TOSART_OK)
        status = tosart_context_run(context, given->inputs, outputs, NULL);
    assert_int_equal(status, TOSART_CANCELLED);
    assert_true(sample_runs_right(given, context, outputs));
    tosart_context_release(context);
    tosart_program_release(program);
    arena_release(&memory);
}

static void cancelling_ends_one_run(void **state) {
    (void)state;
    each_sample(false, cancel_from_another_thread);
}

int main(void) {
    static const struct CMUnitTest tests[] = {cmocka_unit_test(contexts_share_a_program),
                                              cmocka_unit_test(programs_share_a_model),
                                              cmocka_unit_test(cancelling_ends_one_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
