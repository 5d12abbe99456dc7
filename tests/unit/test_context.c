/* What a caller controls through a context: variables, endless loops and the life of CUSTOM operators. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#include <tosart/context.h>
#include <tosart/graph.h>
#include <tosart/verify.h>

#include "support/description.h"

#define CUSTOM(name) .op = TOSART_OP_CUSTOM, ATTRIBUTES(TEXT("domain_name", "test"), TEXT("operator_name", name))

static const float one = 1, ten = 10;

/* total += x, from 10. */
static const tosart_block accumulator[] = {{
    "main",
    TENSORS({SCALAR("x", FP32)}, {SCALAR("old", FP32)}, {SCALAR("y", FP32)},
            {SCALAR("total", FP32), .data = &ten, .is_variable = true, .variable_name = "total"}),
    OPERATORS({TOSART_OP_VARIABLE_READ, INPUTS("total"), OUTPUTS("old")},
              {TOSART_OP_ADD, INPUTS("old", "x"), OUTPUTS("y")},
              {TOSART_OP_VARIABLE_WRITE, INPUTS("y"), OUTPUTS("total")}),
    INPUTS("x"),
    OUTPUTS("y"),
}};

/* while (x > 1) x = step(x); which never ends for infinity. */
static const tosart_block loop[] = {
    {"main", TENSORS({SCALAR("x", FP32)}, {SCALAR("y", FP32)}),
     OPERATORS({TOSART_OP_WHILE_LOOP, INPUTS("x"), OUTPUTS("y"),
                ATTRIBUTES(TEXT("cond_graph", "test"), TEXT("body_graph", "body"))}),
     INPUTS("x"), OUTPUTS("y")},
    {"test", TENSORS({SCALAR("a", FP32)}, {SCALAR("one", FP32), .data = &one}, {SCALAR("more", BOOL)}),
     OPERATORS({TOSART_OP_GREATER, INPUTS("a", "one"), OUTPUTS("more")}), INPUTS("a"), OUTPUTS("more")},
    {"body", TENSORS({SCALAR("b", FP32)}, {SCALAR("next", FP32)}),
     OPERATORS({CUSTOM("step"), INPUTS("b"), OUTPUTS("next")}), INPUTS("b"), OUTPUTS("next")},
};

static const tosart_block two_customs[] = {{
    "main",
    TENSORS({SCALAR("x", FP32)}, {SCALAR("between", FP32)}, {SCALAR("y", FP32)}),
    OPERATORS({CUSTOM("step"), INPUTS("x"), OUTPUTS("between")}, {CUSTOM("step"), INPUTS("between"), OUTPUTS("y")}),
    INPUTS("x"),
    OUTPUTS("y"),
}};

/* The CUSTOM operator "step" subtracts 1 from anything but a negative value, and counts its calls. */
typedef struct calls {
    int prepared, released, most_prepared;
    atomic_long runs;
} calls;

static tosart_status prepare_step(void *user, const tosart_custom_node *node, void **state, tosart_error *error) {
    calls *seen = user;
    if (seen->most_prepared && seen->prepared == seen->most_prepared) {
        snprintf(error->message, sizeof error->message, "no room for '%s'", node->outputs[0].name);
        return TOSART_NO_MEMORY;
    }
    seen->prepared++;
    *state = &seen->released;
    return TOSART_OK;
}

static tosart_status run_step(void *user, void *state, const tosart_custom_node *node, const void *const *inputs,
                              void *const *outputs, tosart_error *error) {
    (void)state, (void)node;
    ((calls *)user)->runs++;
    float value;
    memcpy(&value, inputs[0], sizeof value);
    if (value < 0) {
        snprintf(error->message, sizeof error->message, "%g is negative", value);
        return TOSART_UNPREDICTABLE;
    }
    memcpy(outputs[0], &(float){value - 1}, sizeof value);
    return TOSART_OK;
}

static void release_step(void *user, void *state) {
    (void)user;
    ++*(int *)state;
}

typedef struct subject {
    const char *device;
    int64_t max_loop_turns;
    calls seen;
    tosart_program *program;
    tosart_error error;
} subject;

static tosart_status prepare(subject *s, const tosart_block *blocks, size_t count) {
    tosart_graph graph = {.regions = &(tosart_region){"main", blocks, count}, .region_count = 1};
    tosart_load_options load = {.limits.max_loop_turns = s->max_loop_turns};
    tosart_model *model = NULL;
    if (tosart_model_build(&graph, &load, &model, &s->error) != TOSART_OK)
        fail_msg("%s", s->error.message);
    tosart_custom_op step = {"test", "step", &s->seen, prepare_step, run_step, release_step};
    tosart_program_options options = {.device = s->device, .custom_ops = &step, .custom_op_count = 1};
    tosart_status status = tosart_program_create(model, &options, &s->program, &s->error);
    tosart_model_release(model);
    return status;
}

static tosart_context *open_context(subject *s) {
    tosart_context *context = NULL;
    if (tosart_context_create(s->program, 0, &context, &s->error) != TOSART_OK)
        fail_msg("%s", s->error.message);
    return context;
}

/* The context is left as the program's only owner. */
static tosart_context *start(subject *s, const tosart_block *blocks, size_t count) {
    if (prepare(s, blocks, count) != TOSART_OK)
        fail_msg("%s", s->error.message);
    tosart_context *context = open_context(s);
    tosart_program_release(s->program);
    return context;
}

static tosart_status run(subject *s, tosart_context *context, float x, float *y) {
    return tosart_context_run(context, (const void *[]){&x}, (void *[]){y}, &s->error);
}

static void assert_gives(subject *s, tosart_context *context, float x, float expected) {
    float y = 0;
    assert_int_equal(run(s, context, x, &y), TOSART_OK);
    assert_float_equal(y, expected, 0);
}

static void assert_fails(subject *s, tosart_context *context, float x, tosart_status status, const char *cause) {
    assert_int_equal(run(s, context, x, &(float){0}), status);
    if (!strstr(s->error.message, cause))
        fail_msg("'%s' lacks '%s'", s->error.message, cause);
}

static void variables_belong_to_their_context(void **state) {
    subject s = {.device = *state};
    tosart_context *first = start(&s, accumulator, COUNT(accumulator)), *second = open_context(&s);
    assert_gives(&s, first, 1, 11);
    assert_gives(&s, first, 2, 13);
    assert_gives(&s, second, 5, 15);
    float total = 0;
    assert_int_equal(tosart_context_read_variable(first, 0, &total, NULL), TOSART_OK);
    assert_float_equal(total, 13, 0);
    assert_int_equal(tosart_context_write_variable(first, 0, &(float){100}, NULL), TOSART_OK);
    assert_int_equal(tosart_context_reset_variables(second, NULL), TOSART_OK);
    assert_gives(&s, first, 1, 101);
    assert_gives(&s, second, 1, 11);
    assert_int_equal(tosart_context_read_variable(first, 1, &total, NULL), TOSART_INVALID_ARGUMENT);
    tosart_context_release(first);
    tosart_context_release(second);
}

static void each_run_gets_the_whole_bound(void **state) {
    subject s = {.device = *state, .max_loop_turns = 20};
    tosart_context *context = start(&s, loop, COUNT(loop));
    assert_gives(&s, context, 21, 1);
    assert_fails(&s, context, 22, TOSART_LIMIT, "WHILE_LOOP");
    assert_gives(&s, context, 21, 1);
    tosart_context_release(context);
}

typedef struct watcher {
    calls *seen;
    tosart_context *context;
} watcher;

static void *cancel_once_running(void *argument) {
    watcher *watch = argument;
    while (watch->seen->runs < 100)
        sched_yield();
    tosart_context_cancel(watch->context);
    return NULL;
}

static void another_thread_cancels_an_endless_loop(void **state) {
    subject s = {.device = *state, .max_loop_turns = -1};
    watcher watch = {&s.seen, start(&s, loop, COUNT(loop))};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_once_running, &watch), 0);
    assert_fails(&s, watch.context, __builtin_inff(), TOSART_CANCELLED, "cancelled");
    pthread_join(thread, NULL);
    assert_gives(&s, watch.context, 3.5f, 0.5f);

    tosart_context_cancel(watch.context);
    assert_fails(&s, watch.context, 3.5f, TOSART_CANCELLED, "cancelled");
    assert_gives(&s, watch.context, 3.5f, 0.5f);
    tosart_context_release(watch.context);
}

static void a_custom_node_is_prepared_and_released_once(void **state) {
    subject s = {.device = *state};
    tosart_context *context = start(&s, two_customs, COUNT(two_customs));
    assert_int_equal(s.seen.runs, 0);
    assert_gives(&s, context, 5, 3);
    assert_fails(&s, context, 0.5f, TOSART_UNPREDICTABLE, "'step' of domain 'test' failed: -0.5 is negative");
    assert_int_equal(s.seen.prepared, 2);
    assert_int_equal(s.seen.released, 0);
    tosart_context_release(context);
    assert_int_equal(s.seen.released, 2);
}

static void a_failed_preparation_releases_the_earlier_ones(void **state) {
    subject s = {.device = *state, .seen.most_prepared = 1};
    assert_int_equal(prepare(&s, two_customs, COUNT(two_customs)), TOSART_NO_MEMORY);
    assert_non_null(strstr(s.error.message, "no room for 'y'"));
    assert_int_equal(s.seen.released, 1);
}

#define ON_EACH_DEVICE(test) cmocka_unit_test_prestate(test, "cpu"), cmocka_unit_test_prestate(test, "reference")

/* As after a failure that the caller did not look at. */
static void test_a_missing_context_is_an_error(void **state) {
    (void)state;
    int value = 0;
    tosart_context_cancel(NULL);
    assert_int_equal(tosart_context_run(NULL, NULL, NULL, NULL), TOSART_INVALID_ARGUMENT);
    assert_int_equal(tosart_context_check(NULL, NULL, NULL, NULL), TOSART_INVALID_ARGUMENT);
    assert_int_equal(tosart_context_read_variable(NULL, 0, &value, NULL), TOSART_INVALID_ARGUMENT);
    assert_int_equal(tosart_context_write_variable(NULL, 0, &value, NULL), TOSART_INVALID_ARGUMENT);
    assert_int_equal(tosart_context_reset_variables(NULL, NULL), TOSART_INVALID_ARGUMENT);
}

static void test_an_option_outside_its_enum_is_refused(void **state) {
    (void)state;
    tosart_graph graph = {.regions = &(tosart_region){"main", accumulator, 1}, .region_count = 1};
    tosart_model *model = NULL;
    tosart_program *program = NULL;
    assert_int_equal(tosart_model_build(&graph, NULL, &model, NULL), TOSART_OK);
    const tosart_program_options wrong[] = {{.level = 2}, {.level = -1}, {.precision = 3}, {.precision = -1}};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_int_equal(tosart_program_create(model, &wrong[i], &program, NULL), TOSART_INVALID_ARGUMENT);
    assert_int_equal(tosart_model_verify(model, &(tosart_verify_options){.level = 2}, NULL, NULL),
                     TOSART_INVALID_ARGUMENT);
    tosart_model_release(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(variables_belong_to_their_context),
        ON_EACH_DEVICE(each_run_gets_the_whole_bound),
        ON_EACH_DEVICE(another_thread_cancels_an_endless_loop),
        ON_EACH_DEVICE(a_custom_node_is_prepared_and_released_once),
        ON_EACH_DEVICE(a_failed_preparation_releases_the_earlier_ones),
        cmocka_unit_test(test_a_missing_context_is_an_error),
        cmocka_unit_test(test_an_option_outside_its_enum_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
