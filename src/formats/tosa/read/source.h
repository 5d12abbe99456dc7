/* A file that is being read: what the reader's parts share. */
#pragma once

#include "base/file.h"
#include "base/names.h"
#include "flatbuffer/reader.h"
#include "formats/tosa/schema.h"
#include "ir/graph.h"

typedef struct tosa_source {
    ir_graph *graph;
    arena scratch; /* released when reading ends */
    byte_span file;
    fb_reader reader;
    fb_table root;
    int release;
    bool is_draft;
    name_map tensor_names; /* of an old file, so that the tensors that lifting adds get names of their own */
    tosart_error *error;
} tosa_source;

static inline const char *tosa_text(fb_table table, int slot) {
    const char *text = fb_string(table, slot);
    return text ? text : "";
}

/* frame.c: finds the FlatBuffer within the file. */
tosart_status tosa_open(byte_span file, fb_reader *reader, tosart_error *error);

/* version.c: sets the release and the graph's version. `chosen` is the user's choice or NULL. */
tosart_status tosa_identify(tosa_source *source, const char *chosen);

/* guess.c: the releases from `*first` to `*last` could have written this file, which has blocks at its root and no
 * version number. Returns whether they all give it the same meaning. */
bool tosa_guess_release(tosa_source *source, int *first, int *last);

/* tensors.c */
/* TOSART_TYPE_UNKNOWN for a number that the release does not have. */
tosart_type tosa_type(int release, uint32_t number);
/* `table` is one of the block's shapes if `is_shape`, else one of its tensors. */
tosart_status tosa_declare_tensor(tosa_source *source, fb_table table, bool is_shape, ir_tensor **tensor);
bool tosa_has_data(fb_table table, bool is_shape);
tosart_status tosa_read_data(tosa_source *source, fb_table table, bool is_shape, ir_tensor *tensor);

/* read_attributes.c */
typedef struct tosa_field tosa_field;
/* For a field of any kind but FIELD_BLOCK. */
tosart_status tosa_read_field(tosa_source *source, const tosa_field *field, fb_table table, int slot, ir_node *node);
/* Of an operator of 1.0 or later, without its blocks. */
tosart_status tosa_read_attributes(tosa_source *source, fb_table op, ir_node *node);
