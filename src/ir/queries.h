/* Questions about a program's graph that both the passes and the planner ask. */
#pragma once

#include "ir/graph.h"

/* How many of attrs.blocks the node has. */
static inline int ir_block_count(const ir_node *node) {
    return ir_op(node->op)->attributes & ATTR_BLOCKS ? 2 : 0;
}

/* By tensor id: how often it is a node's input or a block's output. */
int *ir_count_uses(arena *memory, const ir_graph *graph);

/* Whether the node's zero points, shifts, tables and the like are all constants. */
bool ir_has_constant_parameters(const ir_node *node);
/* Whether no operand is block-scaled, empty, or of a rank above `max_rank`. */
bool ir_has_plain_operands(const ir_node *node, int max_rank);

/* The arithmetic that the node takes, a multiply-add counting as two. */
double ir_operations(const ir_node *node);
