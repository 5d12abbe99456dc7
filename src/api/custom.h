/* Giving CUSTOM nodes their implementations. */
#pragma once

#include <tosart/program.h>

#include "ir/graph.h"

/* For a graph fresh from specialize(). Each CUSTOM node gets node->custom from the options, and is prepared now and
 * released with the graph; failing that, a built-in one becomes a standard operator. */
tosart_status bind_custom_ops(ir_graph *graph, const tosart_program_options *options, tosart_error *error);

/* Turns MediaPipe's Convolution2DTransposeBias into TRANSPOSE_CONV2D. */
tosart_status lower_transpose_conv_bias(ir_graph *graph, ir_node *node, tosart_error *error);
