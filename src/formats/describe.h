/* From the IR to the structs of tosart/graph.h. */
#pragma once

#include <tosart/graph.h>

#include "ir/graph.h"

/* The description lives in `memory`, and points into `graph`, which lists the blocks of each region together. */
tosart_graph describe_graph(arena *memory, const ir_graph *graph);
