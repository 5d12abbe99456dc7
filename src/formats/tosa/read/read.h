/* Reading a .tosa file of any version into the one IR. */
#pragma once

#include "formats/readers.h"

bool tosa_recognises(byte_span file);

/* As read_model_file, for a file that is recognised.
 *
 * On success every name is resolved, every constant has ir_bytes() of data, and each block lists its nodes (CONST
 * and CONST_SHAPE too) in an order in which they can run. A node may use an enclosing block's tensors. A variable
 * is read by being an input of a node, and written by being an output. Nothing else is checked. */
tosart_status tosa_read(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                        tosart_error *error);

bool tosa_has_identifier(const void *data, size_t size, bool size_prefixed);
