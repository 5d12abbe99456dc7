/* Reads a model's file, of whichever format, into the one IR. */
#pragma once

#include <tosart/program.h>

#include "base/file.h"
#include "ir/graph.h"

/* What a graph is wanted for. */
typedef struct graph_request {
    const tosart_program_options *options; /* its inputs, custom_ops and only_tensors matter */
    bool is_for_saving;                    /* no tensor is kept only so that it can be traced */
} graph_request;

/* What a file holds besides its graph. Only `format` is set for a file that is a TOSA graph itself. */
typedef struct model_source {
    const char *format;
    const tosart_file_tensor *tensors;
    const tosart_signature *signatures;
    size_t tensor_count, signature_count;
    /* A graph that is lowered from another format has static shapes. These have -1 where the file allows any size. */
    const tosart_tensor_info *inputs, *outputs;
    /* Fills `graph`, fresh from ir_init, unless the graph that was read suits the request: then it has no blocks. */
    tosart_status (*lower_again)(const void *state, const graph_request *request, ir_graph *graph, tosart_error *error);
    const void *state;
} model_source;

/* Fills `graph`, fresh from ir_init, and `source`, which starts as zeros. `file` must outlive them. */
tosart_status read_model_file(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                              tosart_error *error);
