/* A snapshot of a program's graph that passes on the original leave alone. */
#pragma once

#include "ir/graph.h"

/* The copy lives in the graph's arena, shares its strings and constant data, and numbers tensors the same. */
const ir_graph *ir_clone(ir_graph *graph);
