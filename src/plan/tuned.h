/* Which operators and types the planner gives to kernels. The rest go to the reference interpreter. */
#pragma once

#include "ir/abilities.h"
#include "plan/plan.h"

/* `input` is the type of the first input, but of the second for SELECT. It supposes what real models have: constant
 * zero points, shifts and tables, ranks up to VIEW_MAX_RANK, and no block-scaled operand. */
bool plan_is_tuned(tosart_op op, tosart_type input, tosart_type output);

/* The same for a node of an optimised graph, with those conditions checked. */
bool plan_node_is_tuned(const ir_node *node, const device_abilities *device);

/* The same two questions for the elementwise operators on int64 that stay calls, but have a kernel on the CPU. */
bool plan_is_wide_map(tosart_op op, tosart_type input);
bool plan_node_is_wide_map(const ir_node *node);

/* Whether a call's node must be checked and has no check for a kernel to make, which leaves it to the interpreter. */
bool plan_call_lacks_check(const plan *planned, const plan_step *step);
