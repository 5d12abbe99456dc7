/* An expression computes one tensor, element by element, from views and constants, without storing anything between.
 * The CPU interprets it in blocks that fit the first-level cache; OpenCL prints it as source. */
#pragma once

#include "ir/graph.h"
#include "plan/view.h"

enum { EXPRESSION_MAX_VALUES = 192 };
/* The longest row whose REDUCE_SUM can have a check: the sum of its elements' halves fits 32 bits. */
enum { EXPRESSION_MAX_CHECKED_ROW = 1 << 16 };

typedef enum value_kind {
    VALUE_LOAD,   /* the element of `view` */
    VALUE_SCALAR, /* `scalar` */
    VALUE_SOURCE, /* in an epilogue: the element that the step's kernel just finished */
    VALUE_APPLY,  /* `op` on earlier values */
} value_kind;

/* A value is held in a 32-bit lane, as an int32 (bool as 0 or 1) or an fp32, and is always representable in `type`:
 * bool, int8, int16, int32, fp32, fp16, bf16 or one of the two fp8 types. Integer arithmetic wraps.
 *
 * `op` is of the elementwise family, with these arguments:
 *   RESCALE   value, multiplier, shift; the last two are scalars or loads; zero points are below
 *   MUL       two; its shift is below
 *   NEGATE    one; zero points are below
 *   TABLE     one; `table` has 256 int8 entries, or 513 int16 entries
 *   the rest  as in the specification
 * or it is one of REDUCE_*, of one argument that is not per_row, along the domain's last axis.
 *
 * A value with a `check` is also tested, and an element that fails raises a plan_fault with the value's arguments as
 * its operands. With arguments a, b and c, in exact arithmetic, it fails if:
 *   ADD, SUB, ABS, NEGATE  the result does not fit int32 (the type is int32)
 *   MUL                    (a * b + (1 << (shift - 1))) >> shift does not fit int32 (the shift is not 0)
 *   INTDIV                 b is 0, or the quotient does not fit int32
 *   the three shifts       b is negative, or not less than the type's bits
 *   RESCALE                the scaled value plus the output's zero point does not fit int32
 *   CAST                   a is a NaN (the cast is from a float to an integer); the operand is a's bits as an fp32
 *   REDUCE_SUM             the sum does not fit int32; the one operand is that sum */
typedef struct plan_value {
    value_kind kind;
    tosart_type type;
    bool per_row; /* in an expression with reductions: the same all along the last axis */

    const plan_view *view; /* has the domain's shape */
    ir_scalar scalar;

    tosart_op op;
    int argument_count, arguments[3];
    const ir_attrs *attrs;
    int32_t input_zero_point, output_zero_point; /* already zero-extended where RESCALE's side is unsigned */
    int shift;
    const void *table; /* aligned, with BUFFER_SLACK after it */
    int check;         /* its number, or 0 if it needs none */
} plan_value;

typedef struct plan_expression {
    /* Its shape is the domain, of rank 1 or more, with axes joined where every view allows. The last axis is a row.
     * If the result is per_row its last stride is 0, and one element is stored for each row.
     * It is in no buffer that the expression loads, but see plan_buffer.overwrites. */
    plan_view output;
    LIST(plan_value) values; /* the last is the result */
    bool has_reductions;
} plan_expression;
