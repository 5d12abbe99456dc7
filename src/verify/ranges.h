/* Range analysis: shows from bounds on a node's inputs that its data-dependent REQUIREs hold. */
#pragma once

#include "ir/graph.h"

/* Bounds on every element of an integer or bool tensor. Float tensors get NaN-free bounds, or `known` false. */
typedef struct value_range {
    int64_t min, max;
    double low, high;
    bool known;
} value_range;

/* All that the tensor's type can hold. */
value_range range_of_type(const ir_tensor *tensor);
/* The smallest range that holds `data`, the tensor's elements. One pass, which compilers vectorise. */
value_range range_of_data(const ir_tensor *tensor, const void *data);

/* Whether any REQUIRE of this node depends on the values of its inputs. */
bool range_has_requirements(const ir_node *node);

/* Whether all REQUIREs of a node of a program's graph hold for any inputs within `inputs`, one range for each of the
 * node's first RANGE_INPUTS inputs. It may look at the data of constant inputs. `output` gets bounds on the first
 * output that are true of every run in which the REQUIREs hold. Allocates nothing. */
enum { RANGE_INPUTS = 8 };
bool range_proves(const ir_node *node, const value_range *inputs, value_range *output);
