/* A file that is being written: what the writer's parts share. */
#pragma once

#include <tosart/graph.h>

#include "base/names.h"
#include "flatbuffer/builder.h"
#include "formats/tosa/schema.h"

typedef struct tosa_writer {
    arena *memory;
    fb_builder builder;
    bool is_1_0, needs_1_1;
    uint64_t features;
    /* Where the data after the FlatBuffer ends so far, or 0 to keep all data within it. */
    uint64_t tail_end;
    byte_spans tail;
    name_map stored; /* large data, by its address and size */
    tosart_error *error;
} tosa_writer;

/* Whether a user's list can be walked. */
static inline bool is_list(const void *elements, size_t count) {
    return (elements || !count) && count < INT32_MAX / 4;
}

/* Notes that the graph uses `what`, which 1.0 lacks. */
static inline tosart_status writer_need_1_1(tosa_writer *writer, const char *what) {
    writer->needs_1_1 = true;
    return writer->is_1_0 ? fail(writer->error, TOSART_UNSUPPORTED, "TOSA 1.0 has no %s; 1.1 does", what) : TOSART_OK;
}

/* write_tensors.c */
/* Whether it goes among a block's shapes, not its tensors. */
bool tosa_is_listed_shape(const tosart_tensor *tensor);
tosart_status tosa_write_tensor(tosa_writer *writer, const tosart_tensor *tensor, fb_ref *table);

/* write_attributes.c: `type` is that of the operator's first output. */
tosart_status tosa_write_attributes(tosa_writer *writer, const tosart_operator *op, tosart_type type, fb_ref *table);
