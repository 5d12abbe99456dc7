/* A .tflite file, read and checked once. It never changes, and every lowering of the model starts from it. */
#pragma once

#include <tosart/model.h>

#include "base/names.h"
#include "formats/tflite/lowering.h"

/* A tensor as the file declares it. */
typedef struct tfl_declared {
    tfl_tensor held;          /* without a value */
    tosart_file_tensor shown; /* what users see */
    const void *data;         /* a constant's elements, as the graph holds them */
    int subgraph, index;
    const char *refusal; /* why no operator can use it, or NULL */
} tfl_declared;

/* Indices of a subgraph's tensors, each in range or -1 for an absent operand. */
typedef struct tfl_indices {
    const int32_t *at;
    int count;
} tfl_indices;

/* One use of an operator. */
typedef struct tfl_call {
    const tfl_operator *row;
    const char *name;
    int version;
    tfl_indices inputs, outputs, intermediates;
    fb_table options;
    byte_span custom_options;
} tfl_call;

typedef struct tfl_subgraph {
    bool is_needed; /* by the entry subgraph; only these are read */
    tfl_declared *tensors;
    tfl_call *calls;
    int tensor_count, call_count;
    tfl_indices inputs, outputs;
} tfl_subgraph;

typedef struct tfl_file {
    byte_span bytes;
    fb_reader reader;
    tfl_subgraph *subgraphs;
    const tfl_subgraph *entry;
    tosart_signature *signatures;
    int subgraph_count, signature_count;
    name_map names;      /* the entry subgraph's tensors, by their unique names */
    bool has_custom_ops; /* built in or not; a registration can replace either */
} tfl_file;

/* The result lives in the graph's memory, and refers to `bytes`. */
tosart_status tfl_read_file(ir_graph *graph, byte_span bytes, const tosart_load_options *options, tfl_file **file,
                            tosart_error *error);

/* What the parts of tfl_read_file share. */
typedef struct tfl_source {
    tfl_file *file;
    arena *memory;
    const tosart_limits *limits;
    fb_vector buffers;
    tosart_error *error;
} tfl_source;

/* A copy, as the file may change under a mapping; "" if it is absent. */
const char *tfl_read_text(const tfl_source *source, fb_table table, int slot);
/* Bytes that follow the FlatBuffer, as in a file past 2 GB; `*bytes` stays as it is if the slots name none. */
tosart_status tfl_read_appended(const tfl_source *source, fb_table table, int offset_slot, int size_slot,
                                byte_span *bytes);
/* tensors.c */
tosart_status tfl_read_tensor(const tfl_source *source, fb_table table, tfl_declared *tensor);
/* sparse.c: fills `dense`, which is zeroed, from the stored `values`. */
tosart_status tfl_densify(const tfl_source *source, fb_table sparsity, const tfl_tensor *tensor, byte_span values,
                          void *dense);
/* signatures.c: lists them, and gives the one of this name, or NULL for a NULL name. */
tosart_status tfl_read_signatures(const tfl_source *source, fb_vector tables, const char *name,
                                  const tosart_signature **chosen);
/* Gives each tensor of the entry subgraph a name of its own. `signature` may be NULL. */
tosart_status tfl_name_tensors(const tfl_source *source, const tosart_signature *signature);

/* operators.c: the row of a builtin operator or of a CUSTOM one that is built in; or NULL. */
const tfl_operator *tfl_find_operator(const char *name, bool is_custom);
/* NULL past the last row. */
const tfl_operator *tfl_operator_at(int index);
/* The row for any other CUSTOM operator. */
extern const tfl_operator tfl_plugin_operator;
