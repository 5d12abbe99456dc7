/* Building, describing, saving and loading, through tosart/graph.h. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/tosart.h>

#include "base/numbers.h"
#include "support/random_description.h"

#include <cmocka.h>

static tosart_error error;

static void must(tosart_status status) {
    if (status != TOSART_OK)
        fail_msg("%s", error.message);
}

static void assert_same_text(const char *a, const char *b) {
    assert_string_equal(a ? a : "(none)", b ? b : "(none)");
}

static void assert_same_bytes(const void *a, const void *b, size_t size) {
    assert_true(!size || !memcmp(a, b, size));
}

static void assert_same_names(const char *const *a, size_t a_count, const char *const *b, size_t b_count) {
    assert_int_equal(a_count, b_count);
    for (size_t i = 0; i < a_count; i++)
        assert_string_equal(a[i], b[i]);
}

static void assert_same_tensor(const tosart_tensor *a, const tosart_tensor *b) {
    assert_non_null(b);
    assert_int_equal(a->info.type, b->info.type);
    assert_int_equal(a->info.rank, b->info.rank);
    assert_same_bytes(a->info.dims, b->info.dims, (size_t)max64(a->info.rank, 0) * sizeof(int64_t));
    assert_int_equal(a->info.bytes, b->info.bytes);
    assert_int_equal(a->info.scale_type, b->info.scale_type);
    assert_int_equal(a->info.block_size, b->info.block_size);
    assert_int_equal(a->is_variable, b->is_variable);
    assert_same_text(a->variable_name, b->variable_name);
    assert_int_equal(!a->data, !b->data);
    assert_same_bytes(a->data, b->data, a->data ? a->info.bytes : 0);
}

static void assert_same_attribute(const tosart_attribute *a, const tosart_attribute *b) {
    assert_non_null(b);
    assert_int_equal(a->kind, b->kind);
    assert_int_equal(a->integer, b->integer);
    assert_true(a->real == b->real);
    assert_same_text(a->text, b->text);
    assert_int_equal(a->count, b->count);
    assert_same_bytes(a->ints, b->ints, a->ints ? a->count * sizeof *a->ints : 0);
    assert_same_bytes(a->bytes, b->bytes, a->bytes ? a->count : 0);
    if (a->kind == TOSART_ATTRIBUTE_BLOCK)
        assert_string_equal(b->block->name, a->text);
}

static void assert_same_operator(const tosart_operator *a, const tosart_operator *b) {
    assert_int_equal(a->op, b->op);
    assert_same_names(a->inputs, a->input_count, b->inputs, b->input_count);
    assert_same_names(a->outputs, a->output_count, b->outputs, b->output_count);
    assert_same_text(a->location, b->location);
    assert_int_equal(a->attribute_count, b->attribute_count);
    for (size_t i = 0; i < a->attribute_count; i++)
        assert_same_attribute(&a->attributes[i], tosart_find_attribute(b, a->attributes[i].name));
    for (size_t i = 0; i < a->input_count; i++)
        assert_string_equal(b->input_tensors[i]->info.name, a->inputs[i]);
}

static const tosart_tensor *find_tensor(const tosart_block *block, const char *name) {
    for (size_t i = 0; i < block->tensor_count; i++)
        if (!strcmp(block->tensors[i].info.name, name))
            return &block->tensors[i];
    return NULL;
}

static void assert_same_block(const tosart_block *a, const tosart_block *b) {
    assert_string_equal(a->name, b->name);
    assert_same_names(a->inputs, a->input_count, b->inputs, b->input_count);
    assert_same_names(a->outputs, a->output_count, b->outputs, b->output_count);
    assert_int_equal(a->tensor_count, b->tensor_count);
    for (size_t i = 0; i < a->tensor_count; i++)
        assert_same_tensor(&a->tensors[i], find_tensor(b, a->tensors[i].info.name));
    assert_int_equal(a->operator_count, b->operator_count);
    for (size_t i = 0; i < a->operator_count; i++)
        assert_same_operator(&a->operators[i], &b->operators[i]);
}

/* Releases the model first, which the description must survive. */
static void assert_holds(tosart_model *model, const tosart_graph *expected) {
    const tosart_graph *graph;
    must(tosart_model_describe(model, &graph, &error));
    tosart_model_release(model);
    assert_string_equal(graph->version, expected->version);
    assert_int_equal(graph->region_count, expected->region_count);
    for (size_t r = 0; r < graph->region_count; r++) {
        assert_string_equal(graph->regions[r].name, expected->regions[r].name);
        assert_int_equal(graph->regions[r].block_count, expected->regions[r].block_count);
        for (size_t b = 0; b < graph->regions[r].block_count; b++)
            assert_same_block(&expected->regions[r].blocks[b], &graph->regions[r].blocks[b]);
    }
    tosart_graph_release(graph);
}

static tosart_status round_trip(void *memory, tosart_error *unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 500; seed++) {
        tosart_graph graph = random_description(memory, &(random_source){seed});
        tosart_model *built, *loaded;
        void *first, *second;
        size_t size, second_size, skew = seed % 16;
        must(tosart_model_build(&graph, NULL, &built, &error));
        must(tosart_model_save_memory(built, NULL, &first, &size, &error));
        assert_holds(built, &graph);

        char *skewed = memcpy((char *)arena_alloc(memory, 1, skew + size) + skew, first, size);
        must(tosart_model_load_memory(skewed, size, &(tosart_load_options){.borrow = true}, &loaded, &error));
        must(tosart_model_save_memory(loaded, NULL, &second, &second_size, &error));
        assert_holds(loaded, &graph);
        assert_int_equal(size, second_size);
        assert_same_bytes(first, second, size);
        free(first);
        free(second);
        arena_release(memory);
    }
    return TOSART_OK;
}

static void test_save_then_load_is_the_identity(void **state) {
    (void)state;
    must(arena_guard(round_trip, &(arena){0}, &error));
}

/* y = CLAMP(x @ w), for any number of rows. */
enum { MAX_ROWS = 40, DEPTH = 24, COLUMNS = 20 };
typedef struct sample {
    float weights[DEPTH * COLUMNS];
    tosart_tensor tensors[5];
    tosart_attribute bounds[2];
    tosart_operator operators[2];
    tosart_block block;
    tosart_region region;
    tosart_graph graph;
} sample;

static sample s;

static int make_sample(void **state) {
    (void)state;
    static const int64_t x[] = {1, -1, DEPTH}, w[] = {1, DEPTH, COLUMNS}, y[] = {1, -1, COLUMNS};
    static const char *const names[] = {"x", "w", "zero", "zero", "product", "y"};
    static const float zero = 0;
    s = (sample){
        .tensors = {{.info = {.name = "x", .type = TOSART_FP32, .rank = 3, .dims = x}},
                    {.info = {.name = "w", .type = TOSART_FP32, .rank = 3, .dims = w}, .data = s.weights},
                    {.info = {.name = "zero", .type = TOSART_FP32, .rank = 1, .dims = w}, .data = &zero},
                    {.info = {.name = "product", .type = TOSART_FP32, .rank = 3, .dims = y}},
                    {.info = {.name = "y", .type = TOSART_FP32, .rank = 3, .dims = y}}},
        .bounds = {{.name = "min_val", .integer = -1}, {.name = "max_val", .real = 400.5}},
        .operators = {{TOSART_OP_CLAMP, names + 4, names + 5, 1, 1, .attributes = s.bounds, .attribute_count = 2},
                      {TOSART_OP_MATMUL, names, names + 4, 4, 1, .location = "net.py:1"}},
        .block = {"main", s.tensors, 5, s.operators, 2, names, names + 5, 1, .output_count = 1},
        .region = {"main", &s.block, 1},
        .graph = {.regions = &s.region, .region_count = 1},
    };
    for (int i = 0; i < COUNT_OF(s.weights); i++)
        s.weights[i] = (float)(i % COLUMNS);
    return 0;
}

static void assert_computes(tosart_model *model, int64_t rows) {
    float x[MAX_ROWS][DEPTH], y[MAX_ROWS][COLUMNS];
    for (int i = 0; i < rows * DEPTH; i++)
        x[i / DEPTH][i % DEPTH] = 1;
    tosart_program_options options = {.inputs = &(tosart_input){3, .dims = (int64_t[]){1, rows, DEPTH}},
                                      .input_count = 1};
    tosart_program *program;
    tosart_context *context;
    must(tosart_program_create(model, &options, &program, &error));
    must(tosart_context_create(program, 1, &context, &error));
    must(tosart_context_run(context, (const void *[]){x}, (void *[]){y}, &error));
    for (int column = 0; column < COLUMNS; column++)
        assert_true(y[rows - 1][column] == (column * DEPTH > 400 ? 400.5F : (float)(column * DEPTH)));
    tosart_context_release(context);
    tosart_program_release(program);
}

static void test_a_buffer_may_have_any_alignment_and_a_size_prefix(void **state) {
    (void)state;
    tosart_model *model;
    void *data;
    size_t size;
    must(tosart_model_build(&s.graph, NULL, &model, &error));
    assert_string_equal(tosart_model_version(model), "1.0.0");
    must(tosart_model_save_memory(model, NULL, &data, &size, &error));
    tosart_model_release(model);
    for (size_t skew = 0; skew < 16; skew++) {
        size_t prefix = skew / 8 * sizeof(uint32_t);
        char *buffer = malloc(skew + prefix + size), *start = buffer + skew;
        memcpy(start, &(uint32_t){(uint32_t)size}, prefix);
        memcpy(start + prefix, data, size);
        assert_true(tosart_has_identifier(start, prefix + size, prefix));
        assert_false(tosart_has_identifier(start, prefix + size, !prefix));
        assert_false(tosart_has_identifier(start, prefix + 7, prefix));
        must(tosart_model_load_memory(start, prefix + size, &(tosart_load_options){.borrow = true}, &model, &error));
        assert_computes(model, (int64_t)skew + 1);
        tosart_model_release(model);
        free(buffer);
    }
    free(data);
}

/* Were the weights packed again, the later programs would find them gone. */
static void test_a_new_shape_reuses_packed_weights(void **state) {
    (void)state;
    tosart_model *model;
    const tosart_graph *graph;
    must(tosart_model_build(&s.graph, NULL, &model, &error));
    assert_computes(model, MAX_ROWS);
    must(tosart_model_describe(model, &graph, &error));
    memset((void *)find_tensor(graph->regions->blocks, "w")->data, 0, sizeof s.weights);
    for (int rows = 1; rows < MAX_ROWS; rows++)
        assert_computes(model, rows);
    tosart_graph_release(graph);
    tosart_model_release(model);
}

static void assert_refused(tosart_status status, const char *message) {
    tosart_model *model;
    assert_int_equal(tosart_model_build(&s.graph, NULL, &model, &error), status);
    assert_null(model);
    if (!strstr(error.message, message))
        fail_msg("'%s' lacks '%s'", error.message, message);
    make_sample(NULL);
}

static void test_mistakes_are_named(void **state) {
    (void)state;
    s.bounds[0].name = "min";
    assert_refused(TOSART_INVALID_ARGUMENT, "CLAMP 'y': has no attribute 'min': it has min_val, max_val, nan_mode");
    s.bounds[0].name = "max_val";
    assert_refused(TOSART_INVALID_ARGUMENT, "has the attribute 'max_val' twice");
    s.bounds[0] = (tosart_attribute){"nan_mode", .text = "SKIP"};
    assert_refused(TOSART_INVALID_ARGUMENT, "'nan_mode': cannot be 'SKIP': choose from PROPAGATE, IGNORE");
    s.bounds[0] = (tosart_attribute){"min_val", .text = "0"};
    assert_refused(TOSART_INVALID_ARGUMENT, "'min_val': must be a number");
    s.bounds[0] = (tosart_attribute){"nan_mode", .real = 2};
    assert_refused(TOSART_INVALID_ARGUMENT, "'nan_mode': must be a name or its number");
    s.tensors[4].info.type = TOSART_INT16;
    assert_refused(TOSART_INVALID_ARGUMENT, "'max_val': is 400.5, which does not fit int16");
    s.tensors[1].info.bytes = 4;
    assert_refused(TOSART_INVALID_ARGUMENT, "tensor 'w': is fp32[1,24,20], which takes 1920 bytes, but its data has 4");
    s.tensors[0].data = s.weights;
    assert_refused(TOSART_INVALID_ARGUMENT, "tensor 'x': has data, so it cannot be fp32[1,?,24]");
    s.tensors[0].info.dims = NULL;
    assert_refused(TOSART_INVALID_ARGUMENT, "tensor 'x': needs a rank");
    s.tensors[1].data = NULL;
    assert_refused(TOSART_INVALID_GRAPH, "MATMUL 'product': its input 'w' has no value");
    s.tensors[2].info.name = "w";
    assert_refused(TOSART_INVALID_GRAPH, "tensor 'w' is declared twice");
    s.operators[0].inputs = s.operators[0].outputs;
    assert_refused(TOSART_INVALID_GRAPH, "CLAMP 'y'");
    s.operators[1].op = TOSART_OP_COUNT;
    assert_refused(TOSART_INVALID_ARGUMENT, "is no operator's number");
    s.operators[1].op = TOSART_OP_MATMUL_T;
    s.graph.version = "1.0";
    assert_refused(TOSART_UNSUPPORTED, "MATMUL_T 'product': TOSA 1.0 has no such operator");
    s.graph.version = "2";
    assert_refused(TOSART_INVALID_ARGUMENT, "choose 1.0 or 1.1");
    s.block.operators = NULL;
    assert_refused(TOSART_INVALID_ARGUMENT, "has no list of 2 operators");
    s.block.name = "entry";
    assert_refused(TOSART_INVALID_GRAPH, "no block named 'main'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_save_then_load_is_the_identity),
        cmocka_unit_test_setup(test_a_buffer_may_have_any_alignment_and_a_size_prefix, make_sample),
        cmocka_unit_test_setup(test_a_new_shape_reuses_packed_weights, make_sample),
        cmocka_unit_test_setup(test_mistakes_are_named, make_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
