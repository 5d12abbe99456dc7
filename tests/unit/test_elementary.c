/* The CPU's elementary functions against the C library's in double, within the bounds of specification 1.0.2. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/context.h>

#include "backends/cpu/kernels/isa.h"
#include "base/numbers.h"
#include "support/graph.h"

#include <cmocka.h>

enum { SAMPLES = 1 << 17 };

static double reciprocal(double x) {
    return 1 / x;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

typedef struct function {
    tosart_op op;
    double (*exact)(double);
} function;

static double allowed_error(tosart_op op, double x, double exact) {
    double size = fmax(fabs(exact), FLT_MIN), ulp = exact ? ldexp(FLT_EPSILON, ilogb(size)) : 0;
    switch (op) {
    case TOSART_OP_RECIPROCAL:
        return ulp;
    case TOSART_OP_RSQRT:
        return 2 * ulp;
    case TOSART_OP_ERF:
        return 5 * ulp;
    case TOSART_OP_EXP:
        return FLT_EPSILON * size * (3 + 2 * fabs(x));
    case TOSART_OP_SIGMOID:
        return FLT_EPSILON * size * (2 + 2 * fabs(x));
    case TOSART_OP_TANH:
        return FLT_EPSILON * fmax(0.5, size * (12 + 8 * fabs(x)));
    case TOSART_OP_LOG:
        return FLT_EPSILON * fmax(0.5, size * 5);
    case TOSART_OP_SIN:
        return fmax(sqrt((double)FLT_EPSILON) * 2 * fabs(x), M_PI * FLT_MIN);
    default:
        return sqrt((double)FLT_EPSILON) * (1 + fabs(x));
    }
}

/* The limits at zeros and infinities must be met exactly. A result may overflow, or be flushed to zero. */
static bool is_acceptable(const function *f, float x, float result) {
    double exact = f->exact(x);
    if (isnan(exact) || isnan(result))
        return isnan(exact) && isnan(result);
    if (x == 0 || isinf(x) || isinf(exact))
        return result == (float)exact && !signbit(result) == !signbit(exact);
    double error = allowed_error(f->op, x, exact);
    return fabs(result - exact) <= error || (result == 0 && fabs(exact) - error < FLT_MIN) ||
           (result == copysign(INFINITY, exact) && fabs(exact) + error > FLT_MAX);
}

/* Half are spread over all bit patterns, and the others from -12 to 12. */
static void choose_arguments(test_graph *g, float *arguments) {
    static const float special[] = {0, -0.0f, INFINITY, -INFINITY, NAN, 1, -1, FLT_MIN, FLT_MAX, -FLT_MAX};
    for (int i = 0; i < SAMPLES / 2; i++) {
        uint32_t bits = (uint32_t)random_bits(g->random);
        memcpy(&arguments[i], &bits, sizeof bits);
    }
    memcpy(arguments, special, sizeof special);
}

static void check_level(const test_graph *g, const function *f, isa_level level) {
    static float results[SAMPLES];
    const float *arguments = g->inputs.at[0];
    tosart_program *program;
    tosart_context *context;
    setenv("TOSART_ISA", isa_name(level), 1);
    assert_int_equal(tosart_program_create(g->model, NULL, &program, NULL), TOSART_OK);
    assert_string_equal(tosart_program_step(program, 0).kernel, "map");
    assert_int_equal(tosart_context_create(program, 1, &context, NULL), TOSART_OK);
    assert_int_equal(tosart_context_run(context, (const void *[]){arguments}, (void *[]){results}, NULL), TOSART_OK);
    tosart_context_release(context);
    tosart_program_release(program);
    for (int i = 0; i < SAMPLES; i++)
        if (!is_acceptable(f, arguments[i], results[i]))
            fail_msg("%s(%.9g) is %.9g on %s, not %.9g", tosart_op_name(f->op), arguments[i], results[i],
                     isa_name(level), f->exact(arguments[i]));
}

static void functions_meet_their_bounds(void **state) {
    static const function functions[] = {
        {TOSART_OP_RECIPROCAL, reciprocal},
        {TOSART_OP_RSQRT, reciprocal_root},
        {TOSART_OP_ERF, erf},
        {TOSART_OP_EXP, exp},
        {TOSART_OP_SIGMOID, sigmoid},
        {TOSART_OP_TANH, tanh},
        {TOSART_OP_LOG, log},
        {TOSART_OP_SIN, sin},
        {TOSART_OP_COS, cos},
    };
    (void)state;
    random_source source = {1};
    for (const function *f = functions; f != functions + COUNT_OF(functions); f++) {
        test_graph g = graph_begin(&source);
        g.graph->name = "test";
        ir_tensor *x = graph_input(&g, TOSART_FP32, SHAPE(SAMPLES), -12, 12);
        choose_arguments(&g, g.inputs.at[0]);
        graph_output(&g, RESULT(graph_op(&g, f->op, TOSART_FP32, SHAPE(SAMPLES), 1, &x)));
        for (isa_level level = 0; level < ISA_COUNT; level++)
            if (isa_available(level))
                check_level(&g, f, level);
        tosart_model_release(g.model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(functions_meet_their_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
