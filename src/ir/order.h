/* Puts a block's nodes in an order in which they can run. */
#pragma once

#include "ir/graph.h"

/* The node at index `node` of its block also needs these tensors, which its own blocks use. */
typedef struct hidden_inputs {
    int node;
    ir_tensors tensors;
} hidden_inputs;

typedef LIST(hidden_inputs) hidden_input_list;

/* Start from (node_order){.memory = ...}, and use it for all the blocks of one graph. */
typedef struct node_order {
    arena *memory;
    LIST(struct order_item *) writers; /* by tensor id */
} node_order;

/* A node moves only if an earlier one needs it, so reads and writes of variables keep the file's order. */
tosart_status order_nodes(node_order *order, const ir_graph *graph, ir_block *block, hidden_input_list hidden,
                          tosart_error *error);
