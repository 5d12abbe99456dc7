/* What a tosart_model holds. */
#pragma once

#include <stdatomic.h>
#include <tosart/model.h>

#include "ir/graph.h"

struct tosart_model {
    atomic_int references;
    ir_graph graph;      /* its arena also holds the model and its file's mapping */
    const void *mapping; /* NULL unless the constants lie in a mapped file */
    size_t mapping_bytes;
    struct weight_store *_Atomic weights; /* shared by the model's programs; made by the first of them */
};
