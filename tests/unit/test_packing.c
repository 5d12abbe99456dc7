/* Whatever is made from a model's constants is made once, whatever the shapes of its programs' inputs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "api/program.h"
#include "ir/constants.h"
#include "support/graph.h"

#include <cmocka.h>

enum { ANY = -1, SIDE = 12, SHAPES = 6 };

static random_source randomness = {1};

/* The model's store is too small for two copies of what a program packs, and no program may hold much itself. */
static void assert_packed_once(test_graph *g, const char *kernel, size_t packed_bytes) {
    uint64_t limit = g->graph->memory.limit;
    g->graph->memory.limit = packed_bytes * 19 / 10;
    ir_settle(g->graph, NULL);
    g->graph->memory.limit = limit;
    const ir_tensor *declared = g->graph->main->inputs.at[0];
    for (int batch = 1; batch <= SHAPES; batch++) {
        test_shape shape = shape_of(declared);
        shape.dims[0] = 8 + batch;
        tosart_input input = {.rank = shape.rank, .dims = shape.dims};
        tosart_program *program;
        tosart_error error;
        if (tosart_program_create(g->model, &(tosart_program_options){.inputs = &input, .input_count = 1}, &program,
                                  &error) != TOSART_OK)
            fail_msg("%s", error.message);
        assert_non_null(strstr(tosart_program_step(program, 0).kernel, kernel));
        assert_in_range(tosart_program_describe(program).weight_bytes, packed_bytes, packed_bytes * 11 / 10);
        assert_in_range(program->graph.memory.bytes, 1, packed_bytes / 4);
        tosart_program_release(program);
    }
    tosart_model_release(g->model);
}

static ir_tensor *batch_of(test_graph *g, test_shape shape) {
    ir_tensor *input = ir_add_tensor(g->graph, g->block, "x", TOSART_FP32, shape.rank, shape.dims);
    PUSH(&g->graph->memory, g->block->inputs, input);
    return input;
}

static void convolve(test_graph *g, tosart_op op, int channels, test_shape weights, int kernel) {
    ir_tensor *x = batch_of(g, SHAPE(ANY, SIDE + kernel - 1, SIDE + kernel - 1, channels));
    ir_tensor *zero = graph_scalar(g, TOSART_FP32, 0);
    ir_tensor *operands[] = {x, graph_constant(g, TOSART_FP32, weights, -1, 1),
                             graph_constant(g, TOSART_FP32, SHAPE(channels), -1, 1), zero, zero};
    ir_node *node = graph_op(g, op, TOSART_FP32, SHAPE(ANY, SIDE, SIDE, channels), 5, operands);
    node->attrs.pad = INTS(g, 0, 0, 0, 0);
    node->attrs.stride = node->attrs.dilation = INTS(g, 1, 1);
    node->attrs.acc_type = TOSART_FP32;
    graph_output(g, RESULT(node));
}

static void panels(void **state) {
    (void)state;
    test_graph g = graph_begin(&randomness);
    convolve(&g, TOSART_OP_CONV2D, 1024, SHAPE(1024, 1, 1, 1024), 1);
    assert_packed_once(&g, "gemm", sizeof(float[1024][1024]));
}

static void winograd_terms(void **state) {
    (void)state;
    test_graph g = graph_begin(&randomness);
    convolve(&g, TOSART_OP_CONV2D, 192, SHAPE(192, 3, 3, 192), 3);
    assert_packed_once(&g, "winograd4", sizeof(float[36][192][192]));
}

static void depthwise_taps(void **state) {
    (void)state;
    test_graph g = graph_begin(&randomness);
    convolve(&g, TOSART_OP_DEPTHWISE_CONV2D, 8192, SHAPE(11, 11, 8192, 1), 11);
    assert_packed_once(&g, "depthwise", sizeof(float[11][11][8192]));
}

static void copies_of_constants(void **state) {
    (void)state;
    test_graph g = graph_begin(&randomness);
    ir_tensor *x = batch_of(&g, SHAPE(ANY, 1 << 20));
    ir_tensor *constant = graph_constant(&g, TOSART_FP32, SHAPE(1, 1 << 20), -1, 1);
    graph_output(&g, RESULT(OP(&g, ADD, TOSART_FP32, shape_of(x), x, constant)));
    assert_packed_once(&g, "map", sizeof(float[1 << 20]));
}

/* As position embeddings are. Twenty lengths would need many times the store's limit. */
static void what_follows_the_length_is_not_kept(void **state) {
    (void)state;
    enum { ROWS = 1000, WIDTH = 16, LENGTHS = 20 };
    test_graph graph = graph_begin(&randomness), *g = &graph;
    ir_tensor *x = batch_of(g, SHAPE(ANY, WIDTH)), *length = RESULT(OP(g, DIM, TOSART_SHAPE, SHAPE(1), x));
    ir_tensor *size = RESULT(OP(g, CONCAT_SHAPE, TOSART_SHAPE, SHAPE(2), length, graph_shape(g, SHAPE(WIDTH))));
    ir_tensor *table = graph_constant(g, TOSART_FP32, SHAPE(ROWS, WIDTH), -1, 1), *start = graph_shape(g, SHAPE(0, 0));
    ir_tensor *rows = RESULT(OP(g, SLICE, TOSART_FP32, shape_of(x), table, start, size));
    rows = RESULT(OP(g, ADD, TOSART_FP32, shape_of(x), rows, graph_constant(g, TOSART_FP32, SHAPE(1, WIDTH), -1, 1)));
    graph_output(g, RESULT(OP(g, ADD, TOSART_FP32, shape_of(x), x, rows)));
    uint64_t limit = g->graph->memory.limit;
    g->graph->memory.limit = 6 * (uint64_t)ir_bytes(table);
    ir_settle(g->graph, NULL);
    g->graph->memory.limit = limit;
    for (int64_t dims[] = {ROWS - LENGTHS, WIDTH}; dims[0] < ROWS; dims[0]++) {
        tosart_program_options options = {.inputs = &(tosart_input){.rank = 2, .dims = dims}, .input_count = 1};
        tosart_program *program;
        tosart_error error;
        if (tosart_program_create(g->model, &options, &program, &error) != TOSART_OK)
            fail_msg("%s", error.message);
        tosart_program_release(program);
    }
    tosart_model_release(g->model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(panels),
        cmocka_unit_test(winograd_terms),
        cmocka_unit_test(depthwise_taps),
        cmocka_unit_test(copies_of_constants),
        cmocka_unit_test(what_follows_the_length_is_not_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
