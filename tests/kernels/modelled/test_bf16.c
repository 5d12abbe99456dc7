/* The bf16 matrix kernels: over models of their instructions, and on this processor if it has the real ones. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "backends/cpu/kernels/isa.h"
#include "base/elements.h"
#include "kernels/modelled/rows.h"
#include "support/graph.h"

#include <cmocka.h>
#include <tosart/context.h>

/* K is odd, so the last slice of each row is half empty. */
enum { M = 7, K = 33, N = 64 };

static random_source randomness = {1};

static tosart_program *prepare(const test_graph *g, const char *level) {
    tosart_program *program;
    use_level(level);
    assert_int_equal(tosart_program_create(g->model, NULL, &program, NULL), TOSART_OK);
    return program;
}

static test_graph matmul(double input, double weight) {
    test_graph g = graph_begin(&randomness);
    ir_tensor *a = graph_input(&g, TOSART_BF16, SHAPE(1, M, K), input, input);
    ir_tensor *b = graph_constant(&g, TOSART_BF16, SHAPE(1, K, N), weight, weight);
    ir_tensor *zero = graph_scalar(&g, TOSART_BF16, 0);
    graph_output(&g, RESULT(OP(&g, MATMUL, TOSART_FP32, SHAPE(1, M, N), a, b, zero, zero)));
    return g;
}

static void run_and_release(test_graph *g, const char *level, float results[M][N]) {
    tosart_program *program = prepare(g, level);
    tosart_context *context;
    assert_int_equal(tosart_context_create(program, 1, &context, NULL), TOSART_OK);
    assert_int_equal(tosart_context_run(context, (const void *const *)g->inputs.at, (void *[]){results}, NULL),
                     TOSART_OK);
    tosart_context_release(context);
    tosart_program_release(program);
    tosart_model_release(g->model);
}

static bool uses_kernel(const tosart_program *program, const char *prefix) {
    for (size_t s = 0; s < tosart_program_describe(program).step_count; s++)
        if (!strncmp(tosart_program_step(program, s).kernel, prefix, strlen(prefix)))
            return true;
    return false;
}

static void nothing_is_widened(void **level) {
    test_graph g = matmul(1, 1);
    tosart_program *narrow = prepare(&g, *level), *widened = prepare(&g, "generic");
    assert_true(uses_kernel(narrow, "gemm_bf16"));
    assert_int_equal(tosart_program_describe(narrow).step_count, 1);
    assert_true(uses_kernel(widened, "gemm_f32"));
    assert_in_range(tosart_program_describe(narrow).weight_bytes, K * N * 2, K * N * 5 / 2);
    assert_true(tosart_program_describe(widened).weight_bytes >= (size_t)K * N * 4);
    tosart_program_release(narrow);
    tosart_program_release(widened);
    tosart_model_release(g.model);
}

static void winograd_keeps_what_it_does_faster(void **level) {
    for (int local_bound = 0; local_bound < 2; local_bound++) {
        test_graph g = graph_begin(&randomness);
        ir_tensor *x = graph_input(&g, TOSART_BF16, SHAPE(1, 18, 18, 32), -1, 1);
        ir_tensor *weights = graph_constant(&g, TOSART_BF16, SHAPE(N, 3, 3, 32), -1, 1);
        ir_tensor *zero = graph_scalar(&g, TOSART_BF16, 0);
        ir_node *node = OP(&g, CONV2D, TOSART_BF16, SHAPE(1, 16, 16, N), x, weights, zero, zero, zero);
        node->attrs.pad = INTS(&g, 0, 0, 0, 0);
        node->attrs.stride = node->attrs.dilation = INTS(&g, 1, 1);
        node->attrs.acc_type = TOSART_FP32;
        node->attrs.local_bound = local_bound;
        graph_output(&g, RESULT(node));
        tosart_program *program = prepare(&g, *level);
        assert_true(uses_kernel(program, local_bound ? "gemm_bf16" : "winograd"));
        tosart_program_release(program);
        tosart_model_release(g.model);
    }
}

static void a_nan_stays_in_its_row(void **level) {
    test_graph g = matmul(1, 2);
    store_float(TOSART_BF16, g.inputs.at[0], (int64_t)3 * K, NAN);
    float results[M][N];
    run_and_release(&g, *level, results);
    for (int m = 0; m < M; m++)
        for (int n = 0; n < N; n++)
            assert_true(m == 3 ? isnan(results[m][n]) : results[m][n] == 2 * K);
}

/* The specification lets an operator flush subnormal values to zero, if it flushes all of them. */
static void all_subnormals_are_flushed_and_nothing_else(void **level) {
    static const struct {
        double input, weight, result;
    } cases[] = {
        {FLT_MIN / 2, 0x1p100, 0},       {0x1p100, FLT_MIN / 2, 0},       {0x1p-70, 0x1p-70, 0},
        {FLT_MIN, 0x1p100, K * 0x1p-26}, {0x1p-63, 0x1p-63, K * FLT_MIN},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        test_graph g = matmul(cases[i].input, cases[i].weight);
        float results[M][N];
        run_and_release(&g, *level, results);
        for (int m = 0; m < M; m++)
            for (int n = 0; n < N; n++)
                assert_true(results[m][n] == cases[i].result);
    }
}

static int run_tests_at(char *level) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(nothing_is_widened, level),
        cmocka_unit_test_prestate(winograd_keeps_what_it_does_faster, level),
        cmocka_unit_test_prestate(a_nan_stays_in_its_row, level),
        cmocka_unit_test_prestate(all_subnormals_are_flushed_and_nothing_else, level),
    };
    return cmocka_run_group_tests_name(level, tests, NULL, NULL);
}

static int run_value_tests_at(char *level) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_nan_stays_in_its_row, level),
        cmocka_unit_test_prestate(all_subnormals_are_flushed_and_nothing_else, level),
    };
    return cmocka_run_group_tests_name(level, tests, NULL, NULL);
}

static bool has_level(const char *name) {
    isa_level level;
    return isa_find(name, &level, NULL) == TOSART_OK;
}

int main(void) {
    return run_tests_at("modelled") || (has_level("avx512bf16") && run_tests_at("avx512bf16")) ||
           run_value_tests_at("modelled-amx") || (has_level("amx") && run_value_tests_at("amx"));
}
