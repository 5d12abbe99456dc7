/* One sweep over every node in running order, which most passes are. */
#pragma once

#include "passes/passes.h"

typedef struct rewriter {
    const pass_context *context;
    ir_graph *graph;
    void *user;
    ir_block *block;
    int known_tensors; /* those that were there when the sweep began */
    int *uses;
    ir_tensor **replacements; /* NULL until there is one */
    const ir_node *current;
} rewriter;

/* Sees a node whose inputs are up to date. Returns false to keep it, or true after putting something in its place. */
typedef bool rewrite_rule(rewriter *sweep, ir_node *node);

void rewrite(const pass_context *context, rewrite_rule *rule, void *user);
/* For a rule that calls has_one_use. Counting takes as long as a sweep. */
void rewrite_with_uses(const pass_context *context, rewrite_rule *rule, void *user);

/* Makes later nodes use `value` instead of the current node's output. Returns true. */
bool replace_output(rewriter *sweep, ir_tensor *value);
/* Tensors made in this sweep count as used once. */
bool has_one_use(const rewriter *sweep, const ir_tensor *tensor);

/* Each of these adds before the current node. New tensors are named after its output. */
ir_tensor *emit_tensor(rewriter *sweep, tosart_type type, int rank, const int64_t *dims);
ir_tensor *emit_constant(rewriter *sweep, tosart_type type, int rank, const int64_t *dims, const void *data);
ir_tensor *emit_shape(rewriter *sweep, int count, const int64_t *values);
ir_node *emit_node(rewriter *sweep, tosart_op op, int input_count, ir_tensor *const *inputs, ir_tensor *output);
/* The current node again, with its own list of inputs, writing `output`. */
ir_node *emit_copy(rewriter *sweep, ir_tensor *output);
/* Writes `output`, which has as many elements as `input`. Returns true. */
bool emit_reshape_to(rewriter *sweep, ir_tensor *input, ir_tensor *output);
/* These two return `input` itself where they would change nothing. */
ir_tensor *emit_reshape(rewriter *sweep, ir_tensor *input, int rank, const int64_t *dims);
ir_tensor *emit_transpose(rewriter *sweep, ir_tensor *input, const int32_t *perms);

/* A constant shape as an attribute. */
ir_ints shape_as_ints(rewriter *sweep, const ir_tensor *shape);

/* The node that writes `tensor`, if it is an `op`. */
static inline ir_node *produced_by(const ir_tensor *tensor, tosart_op op) {
    return tensor->producer && tensor->producer->op == op ? tensor->producer : NULL;
}
