/* Converts between the library's structs and Python's dictionaries, by tables whose offsets and types the compiler
 * takes from the headers. */
#pragma once

#include <stddef.h>

#include "binding.h"

typedef enum value_kind {
    VALUE_BOOL,
    VALUE_INT32,
    VALUE_UINT32,
    VALUE_INT64,
    VALUE_UINT64,
    VALUE_FLOAT,
    VALUE_DOUBLE,
    VALUE_CHARACTER,
    VALUE_BYTE,    /* only in lists, which are bytes objects */
    VALUE_TEXT,    /* names need not be UTF-8: stray bytes survive the round trip as surrogates */
    VALUE_ADDRESS, /* from an array or bytes; to a number */
    VALUE_NAMED,   /* an enumeration's member, by name; None for a number that has no name */
    VALUE_RECORD,
} value_kind;

typedef struct enumeration {
    const char *what;
    const char *(*name_of)(int number); /* gives NULL for no member */
} enumeration;

typedef struct field {
    const char *name;
    size_t offset;
    value_kind kind; /* of a list: its items' */
    const enumeration *members;
    const struct layout *layout;
    /* A list is a pointer, whose count is another member. With a negative count it is None. */
    bool is_list;
    size_t item_size, count_offset;
    value_kind count_kind;
} field;

typedef struct layout {
    size_t size;
    const field *fields; /* the last has no name */
    bool has_absences;   /* NULL is None, and not an empty text or list */
} layout;

/* clang-format off */
#define KIND_OF(value)                                                                                      \
    _Generic((value), bool: VALUE_BOOL, int32_t: VALUE_INT32, uint32_t: VALUE_UINT32, int64_t: VALUE_INT64, \
             uint64_t: VALUE_UINT64, float: VALUE_FLOAT, double: VALUE_DOUBLE, char: VALUE_CHARACTER,       \
             uint8_t: VALUE_BYTE, const char *: VALUE_TEXT, const void *: VALUE_ADDRESS)

/* A table's rows name members of the struct that the macro RECORD stands for. */
#define MEMBER(member) (((RECORD *)0)->member)
#define PLACE(member) .name = #member, .offset = offsetof(RECORD, member)
#define ITEMS(items, count)                                                                 \
    .offset = offsetof(RECORD, items), .is_list = true, .item_size = sizeof *MEMBER(items), \
    .count_offset = offsetof(RECORD, count), .count_kind = KIND_OF(MEMBER(count))

#define FIELD(member) {PLACE(member), .kind = KIND_OF(MEMBER(member))}
#define NAMED_FIELD(member, names) {PLACE(member), .kind = VALUE_NAMED, .members = &(names)}
#define RECORD_FIELD(member, inner) {PLACE(member), .kind = VALUE_RECORD, .layout = &(inner)}
#define LIST_FIELD(items, count) {.name = #items, ITEMS(items, count), .kind = KIND_OF(*MEMBER(items))}
#define RECORDS_FIELD(items, count, inner) \
    {.name = #items, ITEMS(items, count), .kind = VALUE_RECORD, .layout = &(inner)}
#define LAYOUT(...) {.size = sizeof(RECORD), .fields = (const field[]){__VA_ARGS__, {0}}}
/* clang-format on */

/* Defines an enumeration from an array's initialisers. */
#define ENUMERATION(variable, description, ...)                                      \
    static const char *variable##_name(int number) {                                 \
        static const char *const names[] = {__VA_ARGS__};                            \
        return (size_t)number < sizeof names / sizeof *names ? names[number] : NULL; \
    }                                                                                \
    const enumeration variable = {description, variable##_name}

/* NULL is an empty text. */
PyObject *text_to_python(const char *text);
PyObject *record_to_python(const layout *shape, const void *record);

/* What these return lives as long as `kept`, a list. */
void *keep_zeros(PyObject *kept, size_t bytes);
/* Takes a str or a path. */
const char *text_from_python(PyObject *kept, PyObject *text);
/* Takes a dictionary, or an object's attributes. A member that is missing or None is 0. */
void *record_from_python(PyObject *kept, const layout *shape, PyObject *object);
/* Takes an iterable of those. */
void *records_from_python(PyObject *kept, const layout *shape, PyObject *objects, size_t *count);

/* What several parts of the library have in common; in common_records.c. */
extern const enumeration type_names, op_names, level_names;
extern const layout tensor_info_layout, quantization_layout, input_layout, load_options_layout, array_layout;
PyObject *tensor_info_to_python(tosart_tensor_info info);
