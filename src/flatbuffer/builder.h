/* Builds a FlatBuffer, knowing no schema. Children are added before the tables and vectors that refer to them. */
#pragma once

#include "base/file.h"

/* Something already added; 0 is nothing, and leaves a field absent. */
typedef uint64_t fb_ref;

enum { FB_MAX_SLOTS = 16, FB_SHARED_VTABLES = 64 };

typedef struct fb_vtable {
    uint16_t words[2 + FB_MAX_SLOTS];
    fb_ref ref;
} fb_vtable;

/* Start from (fb_builder){.memory = ...}. The buffer grows from its end towards its start. */
typedef struct fb_builder {
    arena *memory;
    uint64_t size;
    byte_spans pieces; /* the finished ones, last first */
    uint8_t *low, *front, *piece_end;
    LIST(fb_vtable) vtables;
} fb_builder;

/* All zeros is an absent field. */
typedef struct fb_field {
    uint64_t value;
    uint8_t bytes;
    bool is_ref;
} fb_field;

static inline fb_field fb_scalar_field(uint64_t value, uint8_t bytes) {
    return (fb_field){.value = value, .bytes = bytes};
}

static inline fb_field fb_ref_field(fb_ref ref) {
    return (fb_field){.value = ref, .bytes = ref ? 4 : 0, .is_ref = true};
}

/* NULL gives 0. */
fb_ref fb_add_string(fb_builder *builder, const char *text);
/* A vector of scalars, aligned to 16 bytes if they are bytes. A large one is not copied: `elements` must last until
 * the finished pieces have been used. */
fb_ref fb_add_vector(fb_builder *builder, const void *elements, size_t count, size_t element_bytes);
/* A vector of tables or strings. */
fb_ref fb_add_refs(fb_builder *builder, const fb_ref *refs, int count);
/* fields[i] is slot i, for at most FB_MAX_SLOTS. */
fb_ref fb_add_table(fb_builder *builder, const fb_field *fields, int count);

/* The buffer is the pieces one after another, for file_replace or spans_join. `identifier` may be NULL. Gives
 * TOSART_LIMIT past the format's 2 GB. */
tosart_status fb_finish(fb_builder *builder, fb_ref root, const char *identifier, byte_spans *pieces,
                        tosart_error *error);
