/* Builds models for tests straight in the IR, with random contents. */
#pragma once

#include "api/model.h"
#include "support/random.h"

typedef struct test_shape {
    int rank;
    int64_t dims[16];
} test_shape;

#define SHAPE(...) ((test_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define INTS(g, ...) \
    ir_copy_ints((g)->graph, sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t), (int32_t[]){__VA_ARGS__})
/* Adds a node and returns it; its output is RESULT(node). */
#define OP(g, name, type, shape, ...)                                                                      \
    graph_op(g, TOSART_OP_##name, type, shape, sizeof((ir_tensor *[]){__VA_ARGS__}) / sizeof(ir_tensor *), \
             (ir_tensor *[]){__VA_ARGS__})
#define RESULT(node) ((node)->outputs.at[0])

typedef struct test_graph {
    tosart_model *model; /* release it with tosart_model_release */
    ir_graph *graph;
    ir_block *block; /* where nodes go */
    random_source *random;
    LIST(void *) inputs; /* data for each of the model's inputs */
} test_graph;

test_graph graph_begin(random_source *random);
test_shape shape_of(const ir_tensor *tensor);
int graph_pick(test_graph *g, int low, int high);

/* Elements are spread from `low` to `high`, within what the type holds. */
ir_tensor *graph_input(test_graph *g, tosart_type type, test_shape shape, double low, double high);
ir_tensor *graph_constant(test_graph *g, tosart_type type, test_shape shape, double low, double high);
/* Of shape [1], as zero points and shifts are. */
ir_tensor *graph_scalar(test_graph *g, tosart_type type, double value);
ir_tensor *graph_shape(test_graph *g, test_shape values);
/* Random for int8, where one is allowed, and 0 otherwise. */
ir_tensor *graph_zero_point(test_graph *g, tosart_type type);

/* nan_mode starts as PROPAGATE. */
ir_node *graph_op(test_graph *g, tosart_op op, tosart_type type, test_shape shape, int input_count,
                  ir_tensor *const *inputs);
/* A RESCALE by about `scale`, with random multipliers, zero points and rounding. */
ir_tensor *graph_rescale(test_graph *g, ir_tensor *input, tosart_type type, double scale, bool per_channel);
ir_tensor *graph_clamp(test_graph *g, ir_tensor *input, double low, double high);
ir_tensor *graph_reshape(test_graph *g, ir_tensor *input, test_shape shape);
ir_tensor *graph_transpose(test_graph *g, ir_tensor *input, ir_ints perms);
void graph_output(test_graph *g, ir_tensor *tensor);
