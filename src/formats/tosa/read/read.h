/* Reading a .tosa file of any version into the one IR. */
#pragma once

#include "ir/graph.h"

/* Fills `graph`, fresh from ir_init, from `data`, which must outlive it. `version` is the user's choice or NULL.
 *
 * On success every name is resolved, every constant has ir_bytes() of data, and each block lists its nodes (CONST
 * and CONST_SHAPE too) in an order in which they can run. A node may use an enclosing block's tensors. A variable
 * is read by being an input of a node, and written by being an output. Nothing else is checked. */
tosart_status tosa_read(ir_graph *graph, const void *data, size_t size, const char *version, tosart_error *error);

bool tosa_has_identifier(const void *data, size_t size, bool size_prefixed);
