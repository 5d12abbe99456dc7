/* The fields of operators' attributes: the one table behind reading, describing and writing them. */
#pragma once

#include <tosart/graph.h>

#include "ir/graph.h"

typedef enum tosa_field_kind {
    FIELD_INT,
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_TYPE,
    FIELD_BOUND, /* one element of the type of the operator's output */
    FIELD_INTS,
    FIELD_TEXT,
    FIELD_BYTES,
    FIELD_BLOCK,
} tosa_field_kind;

typedef struct tosa_field {
    const char *name;
    tosa_field_kind kind;
    size_t offset;             /* in ir_attrs */
    unsigned attributes;       /* an operator has the field if it has all of these ATTR_ bits... */
    tosart_op only;            /* ...and is this one, if that is set */
    const char *const *values; /* an enumeration's names, by value, ending with NULL */
} tosa_field;

enum { MAX_FIELDS = 5 };

/* Indexed by slot, in the schemas from 1.0 on. */
typedef struct tosa_fields {
    const tosa_field *at[MAX_FIELDS];
    int count;
} tosa_fields;

tosa_fields tosa_fields_of(tosart_op op);
/* For FIELD_ENUM and FIELD_TYPE. NULL for a value that has no name. */
const char *tosa_value_name(const tosa_field *field, int64_t value);
/* A FIELD_BOUND is TOSART_ATTRIBUTE_REAL instead if its operator works on floats. */
tosart_attribute_kind tosa_attribute_kind(const tosa_field *field);
