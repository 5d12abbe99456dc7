/* Reads a FlatBuffer at any alignment, knowing no schema. Fields are named by slot: their order in the schema, in
 * which a union takes two, its tag and then its table.
 *
 * No call fails. What is absent or out of bounds reads as empty, and the first damage is kept for fb_status(). A
 * reader is a plain value: copy it to try a guess at the layout without marking the original as damaged. */
#pragma once

#include "base/error.h"

typedef struct fb_reader {
    const uint8_t *data;
    size_t size;
    /* Work left, in bytes visited. It stops a small file that points many times at one table or string. */
    uint64_t budget;
    const char *damage; /* or NULL */
    size_t damage_at;
} fb_reader;

/* An absent table has position 0, and all of its fields are absent. */
typedef struct fb_table {
    fb_reader *reader;
    size_t position, vtable;
    int slots; /* how many its vtable lists */
} fb_table;

/* An absent vector has NULL data. */
typedef struct fb_vector {
    fb_reader *reader;
    const uint8_t *data;
    int count;
} fb_vector;

fb_reader fb_open(const void *data, size_t size);
/* TOSART_INVALID_FILE if damage was met, TOSART_LIMIT if the budget ran out. */
tosart_status fb_status(const fb_reader *reader, tosart_error *error);
/* Charges work that the caller does on the buffer's contents, such as a copy. False once the budget is spent. */
bool fb_spend(fb_reader *reader, uint64_t bytes);

/* `identifier` has four characters. */
bool fb_has_identifier(const void *data, size_t size, const char *identifier);
fb_table fb_root(fb_reader *reader);

bool fb_has(fb_table table, int slot);
/* A scalar of 1, 2, 4 or 8 bytes, zero-extended. */
uint64_t fb_scalar(fb_table table, int slot, size_t bytes, uint64_t absent);
fb_table fb_child(fb_table table, int slot);
/* NULL if absent. The text points into the buffer and ends with a NUL. */
const char *fb_string(fb_table table, int slot);
/* Elements of one byte are not charged to the budget, as they are used in place. Tables and strings take 4 bytes. */
fb_vector fb_vector_of(fb_table table, int slot, size_t element_bytes);

/* The index is below vector.count. A damaged string reads as "". */
fb_table fb_table_at(fb_vector vector, int index);
const char *fb_string_at(fb_vector vector, int index);
int32_t fb_int32_at(fb_vector vector, int index);

static inline bool fb_bool(fb_table table, int slot, bool absent) {
    return fb_scalar(table, slot, 1, absent) != 0;
}

static inline int32_t fb_int32(fb_table table, int slot, int32_t absent) {
    return (int32_t)(uint32_t)fb_scalar(table, slot, 4, (uint32_t)absent);
}
