/* Leaves out of a model's graph what is not needed. */
#pragma once

#include "ir/graph.h"

/* A copy of `block` with only the nodes that change variables, or that its outputs or `kept` need. It shares the
 * tensors, and the nodes that have no blocks of their own. */
ir_block *prune_block(arena *memory, const ir_graph *graph, const ir_block *block, ir_tensors kept);

/* A view of `graph` that has no outputs, and computes only the entry block's tensors of these names. */
const ir_graph *prune_to_tensors(arena *memory, const ir_graph *graph, const char *const *names, size_t count);
