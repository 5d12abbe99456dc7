/* Grows a valid graph move by move. The oracle computes each node as it is added, so a move can suit its constants to
 * the data, and a move that breaks a REQUIRE or is unstable can be taken back. */
#pragma once

#include "random_graphs/oracle.h"
#include "support/graph.h"

typedef struct generator {
    test_graph *g;
    oracle oracle;
    ir_tensors pool;   /* the values that the current block can use */
    int evaluated;     /* nodes of the current block */
    verdict verdict;   /* of the move so far */
    tosart_type theme; /* the type that most values have */
    bool has_specials; /* float inputs hold NaN and infinity */
    int64_t size;      /* about the most elements that a tensor should have */
    int depth;
} generator;

/* The same seed gives the same graph and inputs. Returns the verdict of the first run, which is never UNSTABLE. */
verdict generate_graph(test_graph *g, oracle *values);

/* A move adds nodes that read `x`, and returns its result, or NULL if it does not apply. */
typedef ir_tensor *move(generator *gen, ir_tensor *x);
move move_unary, move_binary, move_select, move_cast, move_rescale, move_quantized_binary, move_reduce, move_normalize;
move move_reshape, move_transpose, move_sandwich, move_slice, move_pad, move_concat, move_repeat, move_index;
move move_convolution, move_layer, move_groups, move_linear, move_bottleneck, move_matmul, move_pool, move_resize;
move move_branch, move_loop, move_variable;

/* Makes so many moves that hold, and returns the last result. */
ir_tensor *make_moves(generator *gen, ir_tensor *x, int count);
/* Computes the nodes added since the last call. */
void catch_up(generator *gen);

/* operands.c */

bool one_in(generator *gen, int chances);
int pick(generator *gen, int low, int high);
#define PICK_FROM(gen, array) ((array)[pick(gen, 0, (int)(sizeof(array) / sizeof *(array)) - 1)])
int64_t pick_channels(generator *gen);
ir_tensor *pick_value(generator *gen);
/* The greatest finite magnitude, or 1 if that is 0. */
double largest(generator *gen, const ir_tensor *x);
/* Whether TOSA 1.0 has the operator for this type of input. */
bool allows(tosart_op op, tosart_type type);

/* Of magnitude up to `bound`. The first is an input of the model, where one can be added. */
ir_tensor *new_input(generator *gen, tosart_type type, test_shape shape, double bound);
ir_tensor *new_constant(generator *gen, tosart_type type, test_shape shape, double bound);
test_shape factorize(generator *gen, int64_t count, int rank);

/* These return `x` itself where it is already as asked. */
ir_tensor *to_type(generator *gen, ir_tensor *x, tosart_type type);
ir_tensor *to_rank(generator *gen, ir_tensor *x, int rank);
ir_tensor *to_shape(generator *gen, ir_tensor *x, test_shape shape);
/* A RESCALE that about fills `type`, or a part of int32. */
ir_tensor *requantize(generator *gen, ir_tensor *x, tosart_type type, bool per_channel);
/* A value of the type and shape from anywhere: an earlier one, an input or a constant. */
ir_tensor *any_operand(generator *gen, tosart_type type, test_shape shape, double bound);
/* The same, of the type of `x`, and of a shape that broadcasts to that of `x`. */
ir_tensor *companion(generator *gen, ir_tensor *x);

/* Nodes that several moves add. */
ir_tensor *add_binary(generator *gen, tosart_op op, ir_tensor *a, ir_tensor *b);
ir_tensor *add_activation(generator *gen, ir_tensor *x);
ir_tensor *add_clamp(generator *gen, ir_tensor *x);
ir_tensor *add_condition(generator *gen, ir_tensor *x);
ir_tensor *add_slice(generator *gen, ir_tensor *x, test_shape start, test_shape size);
ir_tensor *add_scatter(generator *gen, ir_tensor *x);
ir_tensor *add_residual(generator *gen, ir_tensor *a, ir_tensor *b);
tosart_nan_mode pick_nan_mode(generator *gen);
