/* tosart_context_check passes what the specification allows, and fails the step that is wrong. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "api/program.h"
#include "bounds/bounds.h"
#include "support/graph.h"

#include <cmocka.h>

static random_source source;
static test_graph graph, *const g = &graph;
static tosart_program *program;
static tosart_context *context;
static tosart_error error;

/* The real device, but for one step's result, which is scaled on its way to the check and to the next step. */
static struct {
    const backend *device;
    const backend_run *run;
    const ir_tensor *tensor;
    double factor; /* 0 cancels instead */
    int steps_seen;
} spoiler;

static int begin(void **state) {
    (void)state;
    source = (random_source){1};
    graph = graph_begin(&source);
    graph.graph->name = "test";
    return setenv("TOSART_L2_BYTES", "16384", 1);
}

static int end(void **state) {
    (void)state;
    tosart_context_release(context);
    tosart_program_release(program);
    tosart_model_release(g->model);
    context = NULL;
    program = NULL;
    return 0;
}

static tosart_status spoil_step(void *user, const plan_step *step, const void *buffer, tosart_error *failure) {
    spoiler.steps_seen++;
    if (spoiler.tensor && !strcmp(step->tensor->name, spoiler.tensor->name)) {
        tosart_type type = step->result.type;
        int64_t first = step->result.offset, end = first + view_count(&step->result);
        for (int64_t i = first; i < end && spoiler.factor; i++)
            store_float(type, (void *)buffer, i, load_float(type, buffer, i) * spoiler.factor);
        if (!spoiler.factor)
            tosart_context_cancel(context);
    }
    return spoiler.run->observe(user, step, buffer, failure);
}

static tosart_status run_spoiled(void *state, const backend_run *run, tosart_error *failure) {
    backend_run spoiled = *run;
    spoiled.observe = spoil_step;
    spoiler.run = run;
    return spoiler.device->run(state, &spoiled, failure);
}

static void prepare(ir_tensor *result) {
    static backend spoiling;
    graph_output(g, result);
    if (tosart_program_create(g->model, &(tosart_program_options){.threads = 1}, &program, &error) ||
        tosart_context_create(program, 0, &context, &error))
        fail_msg("%s", error.message);
    spoiler.device = program->device;
    spoiling = *program->device;
    spoiling.run = run_spoiled;
    program->device = &spoiling;
}

static tosart_status check(const ir_tensor *spoiled, double factor) {
    void *output = arena_buffer(&g->graph->memory, (size_t)ir_bytes(g->graph->main->outputs.at[0]));
    spoiler.tensor = spoiled;
    spoiler.factor = factor;
    spoiler.steps_seen = 0;
    return tosart_context_check(context, (const void *const *)g->inputs.at, &output, &error);
}

static void assert_judged(const ir_tensor *spoiled, double factor) {
    if (check(NULL, 1))
        fail_msg("%s", error.message);
    assert_int_equal(check(spoiled, factor), TOSART_MISMATCH);
    assert_non_null(strstr(error.message, "step "));
    assert_non_null(strstr(error.message, arena_printf(&g->graph->memory, "tensor '%s'", spoiled->name)));
}

static ir_tensor *convolve(ir_tensor *input) {
    tosart_type type = input->type;
    int64_t channels = input->dims[3];
    ir_node *node =
        OP(g, CONV2D, type, shape_of(input), input, graph_constant(g, type, SHAPE(channels, 1, 1, channels), -1, 1),
           graph_constant(g, type, SHAPE(channels), -1, 1), graph_scalar(g, type, 0), graph_scalar(g, type, 0));
    node->attrs.pad = INTS(g, 0, 0, 0, 0);
    node->attrs.stride = node->attrs.dilation = INTS(g, 1, 1);
    node->attrs.acc_type = TOSART_FP32;
    return RESULT(node);
}

static void bf16_may_not_be_a_tenth_off(void **state) {
    (void)state;
    ir_tensor *sums = convolve(graph_input(g, TOSART_BF16, SHAPE(1, 4, 4, 64), -1, 1));
    ir_tensor *result = RESULT(OP(g, SIGMOID, TOSART_BF16, shape_of(sums), sums));
    prepare(result);
    assert_judged(result, 0.9);
}

static void fp8_may_not_be_a_third_off(void **state) {
    (void)state;
    ir_tensor *result = RESULT(OP(g, CAST, TOSART_FP8E5M2, SHAPE(64), graph_input(g, TOSART_FP32, SHAPE(64), -9, 9)));
    prepare(result);
    assert_judged(result, 0.7);
}

/* The difference is nothing but the first step's error, which a check of the whole graph would take for a fault. */
static void a_step_is_judged_on_the_inputs_that_it_had(void **state) {
    (void)state;
    ir_tensor *input = graph_input(g, TOSART_FP32, SHAPE(1, 4, 4, 16), -1, 1), *first = convolve(input);
    ir_node *twin = OP(g, CONV2D, TOSART_FP32, shape_of(input), input);
    twin->inputs = first->producer->inputs;
    twin->attrs = first->producer->attrs;
    prepare(RESULT(OP(g, SUB, TOSART_FP32, shape_of(input), first, RESULT(twin))));
    assert_int_equal(check(first, 1 + 1e-6), TOSART_OK);
    assert_judged(first, 1 + 1e-3);
}

static void steps_in_bands_are_judged(void **state) {
    (void)state;
    ir_tensor *inner = convolve(graph_input(g, TOSART_FP32, SHAPE(1, 64, 16, 8), -1, 1));
    prepare(convolve(convolve(inner)));
    assert_non_null(strstr(tosart_program_step(program, 0).kernel, "in bands"));
    assert_judged(inner, 1.001);
}

static ir_tensor *like(const ir_tensor *model) {
    const char *name = arena_printf(&g->graph->memory, "like%d", g->graph->tensors.count);
    return ir_add_tensor(g->graph, g->block, name, model->type, model->rank, model->dims);
}

static ir_tensor *enter_block(const char *name, const ir_tensor *state) {
    g->block = ir_add_block(g->graph, name, name);
    PUSH(&g->graph->memory, g->block->inputs, like(state));
    return g->block->inputs.at[0];
}

static void steps_in_loops_are_judged(void **state) {
    (void)state;
    ir_tensor *start = graph_input(g, TOSART_FP32, SHAPE(1), 0.5, 0.6), *result = like(start);
    ir_node *loop = ir_add_node(g->graph, g->block, TOSART_OP_WHILE_LOOP, 1, &start, result);
    ir_tensor *value = enter_block("condition", start);
    graph_output(g, RESULT(OP(g, GREATER, TOSART_BOOL, SHAPE(1), graph_scalar(g, TOSART_FP32, 100), value)));
    loop->attrs.blocks[0] = g->block;
    value = enter_block("body", start);
    ir_tensor *grown = RESULT(OP(g, EXP, TOSART_FP32, SHAPE(1), value));
    graph_output(g, grown);
    loop->attrs.blocks[1] = g->block;
    g->block = g->graph->main;
    prepare(result);
    assert_judged(grown, 1.00001);
}

static void a_pass_that_changes_a_value_is_found(void **state) {
    (void)state;
    ir_tensor *x = graph_input(g, TOSART_FP32, SHAPE(8), 1, 2);
    prepare(RESULT(OP(g, FLOOR, TOSART_FP32, SHAPE(8), x)));
    program->original->main->outputs.at[0]->producer->op = TOSART_OP_CEIL;
    assert_int_equal(check(NULL, 1), TOSART_MISMATCH);
    assert_non_null(strstr(error.message, "after optimisation"));
}

static void a_broken_requirement_that_changes_no_value_passes(void **state) {
    (void)state;
    ir_tensor *x = graph_input(g, TOSART_INT32, SHAPE(1), 1, 9);
    OP(g, INTDIV, TOSART_INT32, SHAPE(1), x, graph_input(g, TOSART_INT32, SHAPE(1), 0, 0));
    prepare(RESULT(OP(g, BITWISE_NOT, TOSART_INT32, SHAPE(1), x)));
    assert_int_equal(check(NULL, 1), TOSART_OK);
}

static void a_check_can_be_cancelled(void **state) {
    (void)state;
    ir_tensor *first = convolve(graph_input(g, TOSART_FP32, SHAPE(1, 2, 2, 8), -1, 1));
    prepare(convolve(first));
    assert_int_equal(check(first, 0), TOSART_CANCELLED);
    assert_int_equal(spoiler.steps_seen, 1);
    assert_int_equal(check(NULL, 1), TOSART_OK);
}

static interval bound_of(tosart_op op, tosart_type type, tensor_bounds input) {
    ir_tensor *x = graph_input(g, type, SHAPE(1), 0, 1);
    ir_node *node = graph_op(g, op, type, SHAPE(1), 1, &x);
    tensor_bounds output;
    assert_int_equal(bounds_evaluate(node, &input, &output, CHECK_NONE, &g->graph->memory, NULL), TOSART_OK);
    return bounds_at(RESULT(node), output, 0);
}

/* Worked out from each operator's precision requirements, for an fp32 operand of 3. */
static void bounds_are_the_specifications(void **state) {
    (void)state;
    const double epsilon = 0x1p-23;
    const struct {
        tosart_op op;
        double result, error;
    } cases[] = {
        {TOSART_OP_RECIPROCAL, 1 / 3.0, 0.25 * epsilon},
        {TOSART_OP_RSQRT, 1 / sqrt(3), 2 * 0.5 * epsilon},
        {TOSART_OP_ERF, erf(3), 5 * 0.5 * epsilon},
        {TOSART_OP_EXP, exp(3), exp(3) * 9 * epsilon},
        {TOSART_OP_LOG, log(3), log(3) * 5 * epsilon},
        {TOSART_OP_TANH, tanh(3), tanh(3) * 36 * epsilon},
        {TOSART_OP_SIGMOID, 1 / (1 + exp(-3)), 8 * epsilon / (1 + exp(-3))},
        {TOSART_OP_SIN, sin(3), 6 * sqrt(epsilon)},
        {TOSART_OP_COS, cos(3), 4 * sqrt(epsilon)},
        {TOSART_OP_NEGATE, -3, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        interval got = bound_of(cases[i].op, TOSART_FP32, (tensor_bounds){.exact = &(float){3}});
        assert_true(fabs(got.low - (cases[i].result - cases[i].error)) < 1e-13);
        assert_true(fabs(got.high - (cases[i].result + cases[i].error)) < 1e-13);
    }
    tensor_bounds round_zero = {.intervals = &(interval){-1, 2}};
    assert_true(bound_of(TOSART_OP_ABS, TOSART_FP32, round_zero).low == 0);
    assert_true(bound_of(TOSART_OP_COS, TOSART_FP32, round_zero).high >= 1);
    assert_true(bound_of(TOSART_OP_RECIPROCAL, TOSART_FP32, round_zero).high == INFINITY);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(bf16_may_not_be_a_tenth_off),
        TEST(fp8_may_not_be_a_third_off),
        TEST(a_step_is_judged_on_the_inputs_that_it_had),
        TEST(steps_in_bands_are_judged),
        TEST(steps_in_loops_are_judged),
        TEST(a_pass_that_changes_a_value_is_found),
        TEST(a_broken_requirement_that_changes_no_value_passes),
        TEST(a_check_can_be_cancelled),
        TEST(bounds_are_the_specifications),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
