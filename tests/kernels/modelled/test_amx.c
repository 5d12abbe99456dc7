/* The model of AMX against real hardware, and when programs use the unit. kernel_harness checks their results. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "kernels/modelled/amx.h"
#include "kernels/modelled/rows.h"
#include "os/file.h"
#include "support/graph.h"

#include <cmocka.h>
#include <tosart/context.h>

typedef struct record {
    int32_t instruction, rows, columns, depth; /* depth counts bytes */
    uint8_t a[AMX_ROWS][AMX_ROW_BYTES], b[AMX_ROWS][AMX_ROW_BYTES];
    uint8_t before[AMX_ROWS][AMX_ROW_BYTES], after[AMX_ROWS][AMX_ROW_BYTES];
} record;

static void replay(const record *r) {
    uint8_t after[AMX_ROWS][AMX_ROW_BYTES] = {0};
    amx_model_configure(&(amx_configuration){
        .palette = 1,
        .row_bytes = {(uint16_t)(4 * r->columns), (uint16_t)r->depth, (uint16_t)(4 * r->columns)},
        .rows = {(uint8_t)r->rows, (uint8_t)r->rows, (uint8_t)(r->depth / 4)},
    });
    amx_model_load(0, r->before, AMX_ROW_BYTES);
    amx_model_load(1, r->a, AMX_ROW_BYTES);
    amx_model_load(2, r->b, AMX_ROW_BYTES);
    amx_model_multiply((amx_instruction)r->instruction, 0, 1, 2);
    amx_model_store(0, after, AMX_ROW_BYTES);
    amx_model_release();
    /* Which NaN comes out is not modelled. */
    for (int i = 0; i < AMX_ROWS * AMX_ROW_BYTES && r->instruction == AMX_tdpbf16ps; i += 4) {
        float modelled, real;
        memcpy(&modelled, (const uint8_t *)after + i, 4);
        memcpy(&real, (const uint8_t *)r->after + i, 4);
        if (__builtin_isnan(modelled) && __builtin_isnan(real))
            memcpy((uint8_t *)after + i, &real, 4);
    }
    assert_memory_equal(after, r->after, sizeof after);
}

static void the_model_gives_the_hardware_s_bits(void **state) {
    (void)state;
    os_file_facts shared;
    if (os_facts_at("../shared/data", &shared)) {
        print_message("needs the outside test files in ../shared/data\n");
        skip();
    }
    arena memory = {0};
    byte_span bytes;
    assert_int_equal(file_read(&memory, "../shared/data/amx/vectors.bin", &bytes, NULL), TOSART_OK);
    assert_int_equal(bytes.size, 30 * sizeof(record));
    assert_true(amx_model_request());
    for (size_t offset = 0; offset < bytes.size; offset += sizeof(record)) {
        record r;
        memcpy(&r, (const uint8_t *)bytes.data + offset, sizeof r);
        replay(&r);
    }
    arena_release(&memory);
}

static random_source randomness = {1};

typedef struct product {
    tosart_type type;
    int rows, length, columns;
    double value; /* of every element */
} product;

static test_graph matmul(product p) {
    test_graph g = graph_begin(&randomness);
    ir_tensor *a = graph_input(&g, p.type, SHAPE(1, p.rows, p.length), p.value, p.value);
    ir_tensor *b = graph_constant(&g, p.type, SHAPE(1, p.length, p.columns), p.value, p.value);
    ir_tensor *zero = graph_scalar(&g, p.type, 0);
    tosart_type sums = p.type == TOSART_INT8 ? TOSART_INT32 : p.type == TOSART_INT16 ? TOSART_INT48 : p.type;
    graph_output(&g, RESULT(OP(&g, MATMUL, sums, SHAPE(1, p.rows, p.columns), a, b, zero, zero)));
    return g;
}

/* Checks the kernel, the device's description, and the results against the reference interpreter's. Returns those. */
static const void *run(test_graph g, const char *kernel, const char *device) {
    tosart_program *program;
    tosart_context *context;
    use_level("modelled-amx");
    assert_int_equal(tosart_program_create(g.model, NULL, &program, NULL), TOSART_OK);
    assert_non_null(strstr(tosart_program_describe(program).device, device));
    size_t last = tosart_program_describe(program).step_count - 1;
    assert_non_null(strstr(tosart_program_step(program, last).kernel, kernel));
    void *results = arena_buffer(&g.graph->memory, (size_t)ir_bytes(g.graph->main->outputs.at[0]));
    assert_int_equal(tosart_context_create(program, 1, &context, NULL), TOSART_OK);
    assert_int_equal(tosart_context_check(context, (const void *const *)g.inputs.at, &results, NULL), TOSART_OK);
    assert_false(amx_model_is_configured());
    tosart_context_release(context);
    tosart_program_release(program);
    return results;
}

static void expect(test_graph g, const char *kernel, const char *device) {
    run(g, kernel, device);
    tosart_model_release(g.model);
}

static const product large = {TOSART_INT8, 64, 128, 64, 3};

static void small_products_stay_on_vectors_and_ask_nothing(void **state) {
    (void)state;
    expect(matmul((product){TOSART_INT8, 4, 256, 256, 3}), "gemm_i8_widened", "cpu (generic)");
    expect(matmul((product){TOSART_INT8, 256, 2, 64, 3}), "gemm_i8_widened", "cpu (generic)");
    assert_false(amx_model.is_permitted);
    expect(matmul(large), "gemm_i8_amx", "cpu (generic)");
}

static void a_refusal_shows(void **state) {
    (void)state;
    amx_model.refuses = true;
    expect(matmul(large), "gemm_i8_widened", "the system refused the matrix unit");
}

static void a_wrong_product_shows(void **state) {
    (void)state;
    amx_model.miscalculates = true;
    expect(matmul(large), "gemm_i8_widened", "the matrix unit failed its check");
}

static test_graph convolution(void) {
    test_graph g = graph_begin(&randomness);
    ir_tensor *x = graph_input(&g, TOSART_INT8, SHAPE(1, 14, 14, 64), -128, 127);
    ir_tensor *weights = graph_constant(&g, TOSART_INT8, SHAPE(32, 3, 3, 64), -127, 127);
    ir_tensor *bias = graph_scalar(&g, TOSART_INT32, 5), *zero = graph_scalar(&g, TOSART_INT8, 0);
    ir_node *node = OP(&g, CONV2D, TOSART_INT32, SHAPE(1, 14, 14, 32), x, weights, bias, zero, zero);
    node->attrs.pad = INTS(&g, 1, 1, 1, 1);
    node->attrs.stride = node->attrs.dilation = INTS(&g, 1, 1);
    node->attrs.acc_type = TOSART_INT32;
    graph_output(&g, RESULT(node));
    return g;
}

static void winograd_serves_only_without_the_unit(void **state) {
    (void)state;
    expect(convolution(), "gemm_i8_amx", "cpu (generic)");
    amx_model.refuses = true;
    expect(convolution(), "winograd", "refused");
}

/* The low plane of 255 is the largest unsigned byte, and 33026 of its squares would overflow 32 bits. */
static void long_sums_of_planes_do_not_wrap(void **state) {
    (void)state;
    expect(matmul((product){TOSART_INT16, 5, 34000, 2, 255}), "gemm_i16_amx", "cpu (generic)");
}

static test_graph float_convolution(double input_scale, double weight_scale) {
    test_graph g = graph_begin(&randomness);
    ir_tensor *x = graph_input(&g, TOSART_FP32, SHAPE(2, 12, 13, 60), -input_scale, input_scale);
    ir_tensor *weights = graph_constant(&g, TOSART_FP32, SHAPE(47, 2, 3, 60), -weight_scale, weight_scale);
    ir_tensor *bias = graph_constant(&g, TOSART_FP32, SHAPE(47), 0, input_scale * weight_scale);
    ir_tensor *zero = graph_scalar(&g, TOSART_FP32, 0);
    ir_node *node = OP(&g, CONV2D, TOSART_FP32, SHAPE(2, 12, 6, 47), x, weights, bias, zero, zero);
    node->attrs = (ir_attrs){.pad = INTS(&g, 1, 0, 1, 1),
                             .stride = INTS(&g, 1, 2),
                             .dilation = INTS(&g, 1, 2),
                             .acc_type = TOSART_FP32,
                             .local_bound = true};
    graph_output(&g, RESULT(node));
    return g;
}

static void floats_of_any_size_keep_their_bound(void **state) {
    (void)state;
    const double scales[][2] = {{1, 1}, {1e-42, 1e30}, {1e30, 1e-42}, {1e-36, 1e10}, {1e35, 1e-3}, {1e15, 1e15}};
    for (int i = 0; i < COUNT_OF(scales); i++)
        expect(float_convolution(scales[i][0], scales[i][1]), "gemm_f32_amx", "cpu (generic)");
}

static void infinities_and_nans_are_the_plain_product_s(void **state) {
    (void)state;
    test_graph g = float_convolution(1, 1);
    float *x = g.inputs.at[0];
    const uint32_t widest_nan = INT32_MAX;
    x[41] = INFINITY;
    x[2441] = -INFINITY;
    x[9000] = NAN;
    memcpy(&x[7801], &widest_nan, sizeof widest_nan);
    expect(g, "gemm_f32_amx", "cpu (generic)");
}

/* The check's bound would let these be zeros. Each product is 2^-140. */
static void subnormal_results_are_kept(void **state) {
    (void)state;
    test_graph g = matmul((product){TOSART_FP32, 96, 64, 32, 0x1p-70});
    const float *results = run(g, "gemm_f32_amx", "cpu (generic)");
    for (int i = 0; i < 96 * 32; i++)
        assert_true(results[i] == 0x1p-134F);
    tosart_model_release(g.model);
}

static int start_afresh(void **state) {
    (void)state;
    amx_model = (amx_machine){0};
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_model_gives_the_hardware_s_bits, start_afresh),
        cmocka_unit_test_setup(small_products_stay_on_vectors_and_ask_nothing, start_afresh),
        cmocka_unit_test_setup(a_refusal_shows, start_afresh),
        cmocka_unit_test_setup(a_wrong_product_shows, start_afresh),
        cmocka_unit_test_setup(winograd_serves_only_without_the_unit, start_afresh),
        cmocka_unit_test_setup(long_sums_of_planes_do_not_wrap, start_afresh),
        cmocka_unit_test_setup(floats_of_any_size_keep_their_bound, start_afresh),
        cmocka_unit_test_setup(infinities_and_nans_are_the_plain_product_s, start_afresh),
        cmocka_unit_test_setup(subnormal_results_are_kept, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
