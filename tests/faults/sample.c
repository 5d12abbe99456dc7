#include "faults/sample.h"

#include <stdlib.h>
#include <string.h>
#include <tosart/graph.h>

#include "kernels/cases.h"

tosart_error last_error;

void must(tosart_status status) {
    if (status != TOSART_OK)
        fail_msg("%s", last_error.message);
}

tosart_model *sample_model(const sample *given) {
    tosart_model *model;
    tosart_load_options options = {.name = given->name};
    must(tosart_model_load_memory(given->file, given->file_bytes, &options, &model, &last_error));
    return model;
}

tosart_program *sample_program(const sample *given, int threads) {
    tosart_model *model = sample_model(given);
    tosart_program_options options = given->options;
    options.threads = threads;
    tosart_program *program;
    must(tosart_program_create(model, &options, &program, &last_error));
    tosart_model_release(model);
    return program;
}

void **sample_outputs(const sample *given, arena *memory) {
    void **outputs = NEW_ARRAY(memory, void *, given->output_count);
    for (size_t i = 0; i < given->output_count; i++)
        outputs[i] = arena_alloc(memory, 1, given->output_bytes[i]);
    return outputs;
}

bool sample_matches(const sample *given, void *const *outputs) {
    bool same = true;
    for (size_t i = 0; i < given->output_count; i++) {
        same &= memcmp(outputs[i], given->expected[i], given->output_bytes[i]) == 0;
        memset(outputs[i], 0x5A, given->output_bytes[i]);
    }
    return same;
}

bool sample_runs_right(const sample *given, tosart_context *context, void *const *outputs) {
    return tosart_context_reset_variables(context, NULL) == TOSART_OK &&
           tosart_context_run(context, given->inputs, outputs, NULL) == TOSART_OK && sample_matches(given, outputs);
}

/* A CUSTOM operator that copies, and holds memory from `prepare` to `release`. */
static tosart_status prepare_copy(void *user, const tosart_custom_node *node, void **state, tosart_error *error) {
    (void)user, (void)node;
    *state = malloc(1);
    strcpy(error->message, "out of memory");
    return *state ? TOSART_OK : TOSART_NO_MEMORY;
}

static tosart_status run_copy(void *user, void *state, const tosart_custom_node *node, const void *const *inputs,
                              void *const *outputs, tosart_error *error) {
    (void)user, (void)state, (void)error;
    memcpy(outputs[0], inputs[0], node->outputs[0].bytes);
    return TOSART_OK;
}

static void release_copy(void *user, void *state) {
    (void)user;
    free(state);
}

static const tosart_custom_op copy_op = {"test", "copy", NULL, prepare_copy, run_copy, release_copy};

static void variable_and_custom(test_graph *g, bool large) {
    test_shape shape = SHAPE(large ? 100000 : 5);
    ir_tensor *total = ir_add_tensor(g->graph, g->block, "total", TOSART_FP32, shape.rank, shape.dims);
    total->is_variable = true;
    total->variable_name = total->name;
    total->data = graph_constant(g, TOSART_FP32, shape, -1, 1)->data;
    ir_node *copy = OP(g, CUSTOM, TOSART_FP32, shape, graph_input(g, TOSART_FP32, shape, -1, 1));
    copy->attrs.domain_name = copy_op.domain_name;
    copy->attrs.operator_name = copy_op.operator_name;
    ir_tensor *before = RESULT(OP(g, IDENTITY, TOSART_FP32, shape, total));
    ir_tensor *sum = RESULT(OP(g, ADD, TOSART_FP32, shape, before, RESULT(copy)));
    ir_add_node(g->graph, g->block, TOSART_OP_IDENTITY, 1, &sum, total);
    graph_output(g, sum);
}

/* Gives the status of the run. */
static tosart_status record_outputs(sample *made, arena *memory) {
    tosart_program *program = sample_program(made, 1);
    made->output_count = tosart_program_output_count(program);
    made->output_bytes = NEW_ARRAY(memory, size_t, made->output_count);
    for (size_t i = 0; i < made->output_count; i++)
        made->output_bytes[i] = tosart_program_output(program, i).bytes;
    made->expected = sample_outputs(made, memory);
    tosart_context *context;
    must(tosart_context_create(program, 1, &context, &last_error));
    tosart_status status = tosart_context_run(context, made->inputs, made->expected, &last_error);
    tosart_context_release(context);
    tosart_program_release(program);
    return status;
}

static void save_as_sample(sample *made, const tosart_model *model) {
    tosart_save_options options = {.version = "1.1"};
    must(tosart_model_save_memory(model, &options, &made->file, &made->file_bytes, &last_error));
}

/* Failing each allocation in turn costs the square of a graph's size, so a long graph is drawn again. */
static test_graph draw_graph(const kernel_case *source, random_source *random, bool large) {
    enum { MAX_OPERATORS = 64, MAX_DRAWS = 100 };
    for (int draw = 0;; draw++) {
        assert_true(draw < MAX_DRAWS);
        test_graph g = graph_begin(random);
        source->build(&g, large);
        if (large || g.block->nodes.count <= MAX_OPERATORS)
            return g;
        tosart_model_release(g.model);
    }
}

static void visit_case(const kernel_case *source, uint64_t seed, bool large, void (*visit)(const sample *)) {
    random_source random = {seed};
    test_graph g = draw_graph(source, &random, large);
    sample made = {.name = source->name,
                   .options = {.custom_ops = &copy_op, .custom_op_count = 1},
                   .inputs = (const void *const *)g.inputs.at};
    save_as_sample(&made, g.model);
    /* The tests expect the bytes that a loaded model saves as. */
    tosart_model *loaded = sample_model(&made);
    free(made.file);
    save_as_sample(&made, loaded);
    tosart_model_release(loaded);
    /* Random data may break a REQUIRE. */
    made.options.unchecked = record_outputs(&made, &g.graph->memory) == TOSART_UNPREDICTABLE;
    must(record_outputs(&made, &g.graph->memory));
    visit(&made);
    free(made.file);
    tosart_model_release(g.model);
}

void each_sample(bool large, void (*visit)(const sample *)) {
    visit_case(&(kernel_case){"variable and custom", variable_and_custom}, 1, large, visit);
    for (int i = 0; kernel_case_at(i); i++)
        visit_case(kernel_case_at(i), (uint64_t)i, large, visit);
}
