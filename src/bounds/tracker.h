/* Bounds a graph's tensors one node at a time, through its branches and loops. Between nodes the caller can put what
 * really came out in place of a tensor's bounds, so that later nodes are judged on the inputs that they really had. */
#pragma once

#include <stdatomic.h>

#include "bounds/bounds.h"

typedef struct bounds_tracker bounds_tracker;

typedef struct tracker_options {
    const atomic_bool *cancelled; /* tested before each node */
    ir_checks checks;
    bool skips_custom; /* a CUSTOM operator is not run, and may give anything */
} tracker_options;

/* The tracker lives in `memory`. Set the graph's inputs and variables before the first tracker_next. */
bounds_tracker *tracker_begin(arena *memory, const ir_graph *graph, tracker_options options);
/* Goes on until another node has its outputs, and gives that node; or NULL at the end of the graph. */
tosart_status tracker_next(bounds_tracker *tracker, const ir_node **finished, tosart_error *error);

/* For the outputs of the latest node, and for the graph's outputs and variables. The rest may have been dropped. */
tensor_bounds tracker_get(const bounds_tracker *tracker, const ir_tensor *tensor);
/* Keeps a copy. */
void tracker_set(bounds_tracker *tracker, const ir_tensor *tensor, tensor_bounds bounds);
