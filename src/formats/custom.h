/* CUSTOM nodes and the operators that a caller registers for them. */
#pragma once

#include <tosart/program.h>

#include "ir/graph.h"

bool is_custom_named(const ir_attrs *attrs, const char *domain_name, const char *operator_name);
/* NULL if none is registered. A later registration replaces an earlier one. */
const tosart_custom_op *find_custom_op(const tosart_program_options *options, const ir_attrs *attrs);

/* Prepares `op` for the node, until the graph is released. The node's shapes are final. */
tosart_status prepare_custom(ir_graph *graph, ir_node *node, const tosart_custom_op *op, tosart_error *error);
/* Prepares it only to hear what shapes it states, and gives them to the node's outputs. */
tosart_status ask_custom_shapes(ir_graph *graph, ir_node *node, const tosart_custom_op *op, tosart_error *error);

/* A failure that names the node's operator and domain. */
tosart_status refuse_custom(tosart_error *error, tosart_status status, const ir_node *node, const char *cause);
