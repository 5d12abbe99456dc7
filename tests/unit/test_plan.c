/* What the passes and the planner make of common patterns. Each plan is also run beside the reference interpreter. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/context.h>

#include "support/groups.h"

#include <cmocka.h>

static random_source source;
static test_graph graph, *const g = &graph;
static tosart_program *program;

static int begin(void **state) {
    (void)state;
    source = (random_source){1};
    graph = graph_begin(&source);
    graph.graph->name = "test";
    return setenv("TOSART_L2_BYTES", "1048576", 1);
}

static int end(void **state) {
    (void)state;
    tosart_program_release(program);
    program = NULL;
    tosart_model_release(g->model);
    return 0;
}

static void must(tosart_status status, const tosart_error *error) {
    if (status != TOSART_OK)
        fail_msg("%s", error->message);
}

/* The operators of each step, such as "CONV2D+RESCALE ADD". */
static const char *plan_for(ir_tensor *result) {
    tosart_error error;
    tosart_context *context;
    graph_output(g, result);
    must(tosart_program_create(g->model, &(tosart_program_options){.threads = 1}, &program, &error), &error);
    must(tosart_context_create(program, 0, &context, &error), &error);
    void *output = arena_buffer(&g->graph->memory, (size_t)ir_bytes(result));
    must(tosart_context_check(context, (const void *const *)g->inputs.at, &output, &error), &error);
    tosart_context_release(context);
    const char *steps = "";
    for (size_t s = 0; s < tosart_program_describe(program).step_count; s++) {
        tosart_step_info step = tosart_program_step(program, s);
        assert_string_not_equal(step.kernel, "reference");
        steps = arena_printf(&g->graph->memory, "%s%s%s", steps, s ? " " : "", step.operators);
    }
    return steps;
}

static ir_tensor *floats(test_shape shape) {
    return graph_input(g, TOSART_FP32, shape, -1, 1);
}

/* Without padding, so that each side shrinks by `kernel - 1`. */
static ir_tensor *convolve(ir_tensor *input, int kernel, int channels) {
    tosart_type type = input->type, sums = type == TOSART_FP32 ? type : TOSART_INT32;
    const int64_t *x = input->dims;
    ir_tensor *weights = graph_constant(g, type, SHAPE(channels, kernel, kernel, x[3]), -3, 3);
    ir_tensor *bias = graph_constant(g, sums, SHAPE(channels), -3, 3), *zero = graph_scalar(g, type, 0);
    ir_node *node = OP(g, CONV2D, sums, SHAPE(x[0], x[1] - kernel + 1, x[2] - kernel + 1, channels), input, weights,
                       bias, zero, zero);
    node->attrs =
        (ir_attrs){.pad = INTS(g, 0, 0, 0, 0), .stride = INTS(g, 1, 1), .dilation = INTS(g, 1, 1), .acc_type = sums};
    return RESULT(node);
}

static ir_tensor *binary(tosart_op op, ir_tensor *a, ir_tensor *b) {
    return RESULT(graph_op(g, op, a->type, shape_of(a), 2, (ir_tensor *[]){a, b}));
}

static ir_tensor *reduce_rows(tosart_op op, ir_tensor *input) {
    ir_node *node = graph_op(g, op, input->type, SHAPE(input->dims[0], 1), 1, &input);
    node->attrs.axis = 1;
    return RESULT(node);
}

static void a_residual_block_is_one_step(void **state) {
    (void)state;
    ir_tensor *input = graph_input(g, TOSART_INT8, SHAPE(1, 6, 6, 32), -128, 127);
    ir_tensor *branch = graph_clamp(g, graph_rescale(g, convolve(input, 1, 32), TOSART_INT8, 0.02, true), -20, 90);
    ir_tensor *a = graph_rescale(g, branch, TOSART_INT32, 900, false);
    ir_tensor *b = graph_rescale(g, input, TOSART_INT32, 700, false);
    assert_string_equal(plan_for(graph_rescale(g, binary(TOSART_OP_ADD, a, b), TOSART_INT8, 1e-3, false)),
                        "CONV2D+RESCALE+CLAMP+RESCALE+RESCALE+ADD+RESCALE");
}

static void few_output_channels_share_a_vector(void **state) {
    (void)state;
    ir_tensor *input_zero = graph_scalar(g, TOSART_INT8, -7), *weight_zero = graph_scalar(g, TOSART_INT8, 2);
    ir_tensor *sums = convolve(graph_input(g, TOSART_INT8, SHAPE(2, 9, 25, 5), -128, 127), 5, 3);
    ir_node *node = sums->producer;
    node->attrs.stride = INTS(g, 1, 2);
    node->attrs.pad = INTS(g, 0, 0, 2, 0);
    node->inputs.at[3] = input_zero;
    node->inputs.at[4] = weight_zero;
    sums->dims[2] = 12;
    assert_string_equal(plan_for(graph_clamp(g, graph_rescale(g, sums, TOSART_INT8, 0.01, true), -100, 120)),
                        "CONV2D+RESCALE+CLAMP");
    assert_int_equal(tosart_program_step(program, 0).output.dims[3], 4 * 3);
}

static void narrow_groups_are_one_step(void **state) {
    (void)state;
    ir_tensor *first = graph_first_group(g, graph_input(g, TOSART_INT8, SHAPE(1, 7, 12, 28), -128, 127), 4);
    ir_tensor *part = graph_rescale(g, convolve(first, 3, 4), TOSART_INT8, 0.05, false);
    assert_string_equal(plan_for(graph_clamp(g, graph_repeat_group(g, first, part, 7, false), -100, 120)),
                        "CONV2D+RESCALE+CLAMP");
    assert_non_null(strstr(tosart_program_step(program, 0).kernel, "grouped"));
}

static void softmax_is_one_step(void **state) {
    (void)state;
    ir_tensor *input = floats(SHAPE(9, 50));
    ir_tensor *shifted = binary(TOSART_OP_SUB, input, reduce_rows(TOSART_OP_REDUCE_MAX, input));
    ir_tensor *powers = RESULT(OP(g, EXP, TOSART_FP32, SHAPE(9, 50), shifted));
    ir_tensor *scale = RESULT(OP(g, RECIPROCAL, TOSART_FP32, SHAPE(9, 1), reduce_rows(TOSART_OP_REDUCE_SUM, powers)));
    assert_string_equal(
        plan_for(RESULT(OP(g, MUL, TOSART_FP32, SHAPE(9, 50), powers, scale, graph_scalar(g, TOSART_INT8, 0)))),
        "REDUCE_MAX+SUB+EXP+REDUCE_SUM+RECIPROCAL+MUL");
}

static void transposes_round_elementwise_work_vanish(void **state) {
    (void)state;
    ir_tensor *planar = graph_transpose(g, convolve(floats(SHAPE(1, 5, 5, 16)), 1, 16), INTS(g, 0, 3, 1, 2));
    ir_tensor *shifted = binary(TOSART_OP_SUB, planar, graph_constant(g, TOSART_FP32, SHAPE(1, 16, 1, 1), -1, 1));
    assert_string_equal(plan_for(convolve(graph_transpose(g, shifted, INTS(g, 0, 2, 3, 1)), 1, 16)),
                        "CONV2D+SUB CONV2D");
}

static void padding_and_concatenation_copy_nothing(void **state) {
    (void)state;
    ir_tensor *input = floats(SHAPE(1, 5, 5, 8)), *amounts = graph_shape(g, SHAPE(0, 0, 1, 1, 1, 1, 0, 0));
    ir_tensor *padded =
        RESULT(OP(g, PAD, TOSART_FP32, SHAPE(1, 7, 7, 8), input, amounts, graph_scalar(g, TOSART_FP32, 0)));
    ir_tensor *wide = convolve(padded, 3, 16), *narrow = convolve(input, 1, 8);
    ir_node *concat = OP(g, CONCAT, TOSART_FP32, SHAPE(1, 5, 5, 24), wide, narrow);
    concat->attrs.axis = 3;
    assert_string_equal(plan_for(RESULT(concat)), "CONV2D CONV2D");
}

static ir_tensor *concatenate(int axis, int count, ir_tensor *const *parts) {
    test_shape shape = shape_of(parts[0]);
    for (int i = 1; i < count; i++)
        shape.dims[axis] += parts[i]->dims[axis];
    ir_node *node = graph_op(g, TOSART_OP_CONCAT, parts[0]->type, shape, count, parts);
    node->attrs.axis = axis;
    return RESULT(node);
}

static void a_growing_concatenation_copies_nothing(void **state) {
    (void)state;
    ir_tensor *layers[4] = {convolve(floats(SHAPE(1, 5, 5, 3)), 1, 16)};
    for (int i = 1; i < 4; i++)
        layers[i] = convolve(concatenate(3, i, layers), 1, 8);
    assert_string_equal(plan_for(convolve(concatenate(3, 4, layers), 1, 8)), "CONV2D CONV2D CONV2D CONV2D CONV2D");
}

static void a_channel_shuffle_stays_in_the_convolutions_layout(void **state) {
    (void)state;
    ir_tensor *input = floats(SHAPE(1, 5, 6, 3)), *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = graph_clamp(g, graph_transpose(g, convolve(input, 1, 12), INTS(g, 0, 3, 1, 2)), 0, 6);
    ir_tensor *parts = graph_reshape(g, concatenate(1, 2, halves), SHAPE(2, 12, 5, 6));
    ir_tensor *shuffled = graph_reshape(g, graph_transpose(g, parts, INTS(g, 2, 3, 1, 0)), SHAPE(1, 5, 6, 24));
    assert_string_equal(plan_for(convolve(shuffled, 1, 8)), "CONV2D+CLAMP CONV2D+CLAMP TRANSPOSE CONV2D");
    assert_string_equal(tosart_program_step(program, 2).kernel, "weave");
}

static void a_function_of_one_byte_is_a_table(void **state) {
    (void)state;
    ir_tensor *input = graph_input(g, TOSART_INT8, SHAPE(1000), -128, 127);
    ir_tensor *bent =
        RESULT(OP(g, TANH, TOSART_FP32, SHAPE(1000), RESULT(OP(g, CAST, TOSART_FP32, SHAPE(1000), input))));
    ir_tensor *scaled = RESULT(OP(g, MUL, TOSART_FP32, SHAPE(1000), bent, graph_scalar(g, TOSART_FP32, -100),
                                  graph_scalar(g, TOSART_INT8, 0)));
    assert_string_equal(plan_for(RESULT(OP(g, CAST, TOSART_INT8, SHAPE(1000), scaled))), "TABLE");
}

static void a_map_leaves_a_transposition_to_its_reader(void **state) {
    (void)state;
    ir_tensor *keys = graph_clamp(g, graph_transpose(g, floats(SHAPE(2, 40, 24)), INTS(g, 0, 2, 1)), 0, 0.5);
    ir_tensor *zero = graph_scalar(g, TOSART_FP32, 0);
    assert_string_equal(
        plan_for(RESULT(OP(g, MATMUL, TOSART_FP32, SHAPE(2, 9, 40), floats(SHAPE(2, 9, 24)), keys, zero, zero))),
        "CLAMP MATMUL");
}

static void a_map_overwrites_an_operand_that_nothing_else_needs(void **state) {
    (void)state;
    ir_tensor *input = floats(SHAPE(1000, 64));
    plan_for(binary(TOSART_OP_SUB, input, reduce_rows(TOSART_OP_REDUCE_MAX, input)));
    assert_in_range(tosart_program_describe(program).arena_bytes, ir_bytes(input), 2 * ir_bytes(input) - 1);
}

static void a_masked_row_is_found_from_its_maximum(void **state) {
    (void)state;
    ir_tensor *input = floats(SHAPE(4, 20)), *lowest = graph_constant(g, TOSART_FP32, SHAPE(1, 1), 0, 0);
    float *elements = g->inputs.at[0];
    for (int i = 0; i < 60; i++)
        elements[i] = i == 25 ? NAN : i == 59 ? 0 : -INFINITY;
    lowest->data = elements;
    ir_tensor *masked = RESULT(OP(g, EQUAL, TOSART_BOOL, SHAPE(4, 20), input, lowest));
    assert_string_equal(
        plan_for(reduce_rows(TOSART_OP_REDUCE_ANY, RESULT(OP(g, LOGICAL_NOT, TOSART_BOOL, SHAPE(4, 20), masked)))),
        "REDUCE_MAX+EQUAL+LOGICAL_NOT");
}

static void constants_are_folded(void **state) {
    (void)state;
    ir_tensor *constant = graph_constant(g, TOSART_FP32, SHAPE(4, 30), -1, 1);
    ir_tensor *folded = graph_transpose(g, RESULT(OP(g, EXP, TOSART_FP32, SHAPE(4, 30), constant)), INTS(g, 1, 0));
    assert_string_equal(plan_for(binary(TOSART_OP_ADD, floats(SHAPE(30, 4)), folded)), "ADD");
}

static void a_long_chain_reuses_its_memory(void **state) {
    (void)state;
    ir_tensor *tensor = floats(SHAPE(1, 30, 30, 16));
    size_t bytes = (size_t)ir_bytes(tensor);
    for (int layer = 0; layer < 12; layer++)
        tensor = graph_clamp(g, convolve(tensor, 1, 16), 0, 1e30);
    plan_for(tensor);
    assert_in_range(tosart_program_describe(program).arena_bytes, 2 * bytes, 5 * bytes);
}

static void a_tensor_larger_than_the_cache_is_never_stored(void **state) {
    (void)state;
    ir_tensor *wide = convolve(floats(SHAPE(1, 128, 64, 4)), 1, 96);
    ir_node *pool = OP(g, MAX_POOL2D, TOSART_FP32, SHAPE(1, 63, 31, 96), wide);
    pool->attrs.kernel = INTS(g, 4, 4);
    pool->attrs.stride = INTS(g, 2, 2);
    pool->attrs.pad = INTS(g, 0, 0, 0, 0);
    plan_for(convolve(RESULT(pool), 1, 4));
    assert_non_null(strstr(tosart_program_step(program, 0).kernel, "in bands"));
    assert_in_range(tosart_program_describe(program).arena_bytes, 1, ir_bytes(wide) / 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_residual_block_is_one_step),
        TEST(few_output_channels_share_a_vector),
        TEST(narrow_groups_are_one_step),
        TEST(softmax_is_one_step),
        TEST(transposes_round_elementwise_work_vanish),
        TEST(padding_and_concatenation_copy_nothing),
        TEST(a_growing_concatenation_copies_nothing),
        TEST(a_channel_shuffle_stays_in_the_convolutions_layout),
        TEST(a_function_of_one_byte_is_a_table),
        TEST(a_map_leaves_a_transposition_to_its_reader),
        TEST(a_map_overwrites_an_operand_that_nothing_else_needs),
        TEST(a_masked_row_is_found_from_its_maximum),
        TEST(constants_are_folded),
        TEST(a_long_chain_reuses_its_memory),
        TEST(a_tensor_larger_than_the_cache_is_never_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
