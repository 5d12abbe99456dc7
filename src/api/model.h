/* What a tosart_model holds. */
#pragma once

#include <stdatomic.h>
#include <tosart/program.h>

#include "base/file.h"
#include "base/names.h"
#include "formats/readers.h"

struct tosart_model {
    atomic_int references;
    ir_graph graph; /* its arena also holds the model and its file's mapping */
    model_source source;
    name_map quantizations; /* by tensor name */
    bool *parameters;       /* by tensor id: see tosart_tensor_info.is_parameter */
};

/* Takes a reference, for tosart_model_release to drop. */
static inline tosart_model *model_retain(const tosart_model *model) {
    tosart_model *shared = (tosart_model *)model;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

/* The graph from which to make a program, or a file. It lives as long as the model and `memory` both do. */
tosart_status model_graph(const tosart_model *model, const graph_request *request, arena *memory,
                          const ir_graph **graph, tosart_error *error);

/* Loads the concatenation of `pieces`. `options` is not NULL. */
tosart_status model_load_pieces(const byte_span *pieces, int count, const tosart_load_options *options,
                                tosart_model **model, tosart_error *error);
