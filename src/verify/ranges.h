/* Range analysis: shows from bounds on a node's inputs that its data-dependent REQUIREs hold. */
#pragma once

#include "ir/graph.h"

/* Bounds on every element of an integer or bool tensor. Float tensors get NaN-free bounds, or `known` false. */
typedef struct value_range {
    int64_t min, max;
    double low, high;
    bool known;
    const struct value_range *channels; /* optional: tighter bounds, for each position along the last axis */
} value_range;

/* All that the tensor's type can hold. */
value_range range_of_type(const ir_tensor *tensor);
/* The smallest range that holds `data`, the tensor's elements. One pass, which compilers vectorise. */
value_range range_of_data(const ir_tensor *tensor, const void *data);

/* Whether a run has to check the node: one of `checks` depends on its inputs' values, and has not been proved. */
bool range_needs_check(const ir_node *node, ir_checks checks);

/* A node that needs a check has no more inputs than this. */
enum { RANGE_INPUTS = 8 };

/* Whether `checks` hold for a node of a program's graph with any inputs within `inputs`, which has a range for each.
 * It may look at the data of constant inputs, and the ranges of constant parameters must be their own. `output` gets
 * bounds on the first output that are true of every run that passes the checks. Allocates nothing. */
bool range_proves(const ir_node *node, ir_checks checks, const value_range *inputs, value_range *output);

/* The same for a contraction, from each channel's own weights. The bounds are far tighter, but it reads every weight.
 */
bool range_can_weigh(const ir_node *node);
bool range_proves_by_weights(const ir_node *node, ir_checks checks, const value_range *inputs, arena *memory,
                             value_range *output);
