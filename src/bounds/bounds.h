/* The values that the specification allows a tensor to have. An operator's bounds are its fp64 results for all the
 * inputs that are allowed, widened by its own precision requirement. */
#pragma once

#include "ir/graph.h"

/* Both ends are the same NaN or infinity where that is the one result. From -inf to inf is anything, NaN included. */
typedef struct interval {
    double low, high;
} interval;

/* At most one is set. With neither, the tensor may hold anything. */
typedef struct tensor_bounds {
    const void *exact;         /* the one result, in the tensor's type */
    const interval *intervals; /* one for each element */
} tensor_bounds;

interval bounds_at(const ir_tensor *tensor, tensor_bounds bounds, int64_t element);
tensor_bounds bounds_copy(arena *memory, const ir_tensor *tensor, tensor_bounds bounds);
/* TOSART_MISMATCH names the first element for which the two have no value in common. */
tosart_status bounds_compare(const ir_tensor *tensor, tensor_bounds actual, tensor_bounds allowed, tosart_error *error);

/* Bounds the outputs of a node other than COND_IF and WHILE_LOOP. They live in `scratch`. Only a node whose one
 * result is certain has its REQUIREs checked. */
tosart_status bounds_evaluate(const ir_node *node, const tensor_bounds *inputs, tensor_bounds *outputs,
                              ir_checks checks, arena *scratch, tosart_error *error);
