/* Rewrites a graph into the form that Arm's tools accept. */
#pragma once

#include "ir/graph.h"

/* Fills `copy`, fresh from ir_init, from a verified graph: a model's or a program's. In the copy, each block has a
 * region to itself, serves one operator, and uses only tensors of its own and variables. No two tensors share a name,
 * and those of the entry block keep theirs. It shares the source's strings and data. */
tosart_status make_blocks_standalone(const ir_graph *source, ir_graph *copy, tosart_error *error);
