/* Builds y = Scale(x + bias), with Scale a CUSTOM operator. Verifies, runs and saves it, then reads the file back:
 * build_model model.tosa */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/tosart.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static tosart_error error;

static void check(tosart_status status) {
    if (status != TOSART_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static tosart_model *build(void) {
    const int64_t dims[] = {3};
    const tosart_tensor tensors[] = {
        {.info = {.name = "x", .type = TOSART_INT32, .rank = 1, .dims = dims}},
        {.info = {.name = "bias", .type = TOSART_INT32, .rank = 1, .dims = dims}, .data = (int32_t[]){10, 20, 30}},
        {.info = {.name = "sum", .type = TOSART_INT32, .rank = 1, .dims = dims}},
        {.info = {.name = "y", .type = TOSART_INT32, .rank = 1, .dims = dims}},
    };
    const tosart_attribute attributes[] = {
        {.name = "operator_name", .text = "Scale"},
        {.name = "domain_name", .text = "example"},
        {.name = "implementation_attrs", .bytes = (uint8_t[]){2, 0, 255}, .count = 3},
    };
    const tosart_operator operators[] = {
        {.op = TOSART_OP_ADD,
         .inputs = (const char *[]){"x", "bias"},
         .input_count = 2,
         .outputs = (const char *[]){"sum"},
         .output_count = 1},
        {.op = TOSART_OP_CUSTOM,
         .inputs = (const char *[]){"sum"},
         .input_count = 1,
         .outputs = (const char *[]){"y"},
         .output_count = 1,
         .attributes = attributes,
         .attribute_count = COUNT(attributes)},
    };
    const tosart_block block = {.name = "main",
                                .tensors = tensors,
                                .tensor_count = COUNT(tensors),
                                .operators = operators,
                                .operator_count = COUNT(operators),
                                .inputs = (const char *[]){"x"},
                                .input_count = 1,
                                .outputs = (const char *[]){"y"},
                                .output_count = 1};
    const tosart_region region = {.name = "main", .blocks = &block, .block_count = 1};
    tosart_model *model;
    check(tosart_model_build(&(tosart_graph){.regions = &region, .region_count = 1}, NULL, &model, &error));
    return model;
}

/* Only this program's model uses it, so it checks nothing; leaky_relu_plugin.c shows how to. */
static tosart_status scale(void *user, void *state, const tosart_custom_node *node, const void *const *inputs,
                           void *const *outputs, tosart_error *failure) {
    (void)user, (void)state, (void)failure;
    int32_t values[3];
    memcpy(values, inputs[0], sizeof values);
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] *= node->attributes[i];
    memcpy(outputs[0], values, sizeof values);
    return TOSART_OK;
}

static void run(tosart_model *model) {
    const tosart_custom_op op = {.domain_name = "example", .operator_name = "Scale", .run = scale};
    tosart_program *program;
    tosart_context *context;
    int32_t x[] = {1, 2, 3}, y[3];
    check(tosart_program_create(model, &(tosart_program_options){.custom_ops = &op, .custom_op_count = 1}, &program,
                                &error));
    check(tosart_context_create(program, 1, &context, &error));
    check(tosart_context_run(context, (const void *[]){x}, (void *[]){y}, &error));
    printf("y = %d %d %d\n", y[0], y[1], y[2]);
    tosart_context_release(context);
    tosart_program_release(program);
}

static void list_operators(const char *path) {
    tosart_model *model;
    const tosart_graph *graph;
    check(tosart_model_load_file(path, NULL, &model, &error));
    check(tosart_model_describe(model, &graph, &error));
    const tosart_block *block = &graph->regions[0].blocks[0];
    for (size_t i = 0; i < block->operator_count; i++) {
        const tosart_operator *op = &block->operators[i];
        const tosart_attribute *name = tosart_find_attribute(op, "operator_name");
        printf("%s = %s\n", op->outputs[0], name ? name->text : tosart_op_name(op->op));
    }
    tosart_graph_release(graph);
    tosart_model_release(model);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: build_model FILE\n", stderr);
        return 1;
    }
    tosart_model *model = build();
    check(tosart_model_verify(model, NULL, NULL, &error));
    run(model);
    check(tosart_model_save_file(model, argv[1], NULL, &error));
    tosart_model_release(model);
    list_operators(argv[1]);
    return 0;
}
