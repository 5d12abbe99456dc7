/* Encodes a graph's description as a .tosa file of version 1.0 or 1.1. */
#pragma once

#include <tosart/graph.h>

#include "base/file.h"

/* The file is the pieces, one after another; they point into `memory` and at the graph's constants. Any description is
 * safe to pass, but only loading the file checks its names. A version of NULL, or from before 1.0, gives the earliest
 * that has the graph's operators, types and attributes. */
tosart_status tosa_write(arena *memory, const tosart_graph *graph, byte_spans *pieces, tosart_error *error);
