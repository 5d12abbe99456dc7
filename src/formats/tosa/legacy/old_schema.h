/* The operator numbers and attribute tables of the schemas from 0.30 to 0.90. */
#pragma once

#include <tosart/operators.h>

#include "flatbuffer/reader.h"

/* The tags of the attribute union. */
typedef enum old_tag {
    OLD_NONE,
    OLD_POOL,
    OLD_CONV,
    OLD_TRANSPOSE_CONV,
    OLD_PAD,
    OLD_AXIS,
    OLD_RESHAPE,
    OLD_SLICE,
    OLD_TILE,
    OLD_RESIZE,
    OLD_CLAMP,
    OLD_RESCALE,
    OLD_MUL,
    OLD_ARITHMETIC_RIGHT_SHIFT,
    OLD_COND_IF,
    OLD_WHILE_LOOP,
    OLD_TRANSPOSE,
    OLD_TABLE,
    OLD_MATMUL,
    OLD_FULLY_CONNECTED,
    OLD_NEGATE,
    OLD_CUSTOM,
    OLD_FFT,
    OLD_RFFT,
} old_tag;

/* Before 0.30, an operator's two zero points had a table of their own. Arm's examples kept it up to 0.40. */
enum { OLD_OPERATOR_QUANT_INFO = 6 };

/* What the operator is called today; FULLY_CONNECTED is CONV2D. TOSART_OP_UNKNOWN for a number that is none. */
tosart_op old_op(uint32_t number);
/* The table that the operator's attributes come in. */
old_tag old_op_tag(uint32_t number);

typedef struct old_attribute {
    old_tag tag;
    fb_table table;
    const char *const *fields; /* by slot, ending with NULL */
} old_attribute;

old_attribute old_attribute_of(fb_table op, int release);
/* -1 if the table has no such field, which fb_ functions read as absent. */
int old_slot(old_attribute attribute, const char *field);

static inline bool old_has(old_attribute attribute, const char *field) {
    return fb_has(attribute.table, old_slot(attribute, field));
}

static inline int32_t old_int(old_attribute attribute, const char *field) {
    return fb_int32(attribute.table, old_slot(attribute, field), 0);
}

static inline fb_vector old_vector(old_attribute attribute, const char *field, size_t element_bytes) {
    return fb_vector_of(attribute.table, old_slot(attribute, field), element_bytes);
}
