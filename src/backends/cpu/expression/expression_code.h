/* A compiled expression: instructions over numbered slots. */
#pragma once

#include "backends/cpu/expression/expression.h"
#include "backends/cpu/kernels/instructions.h"

typedef enum slot_kind {
    SLOT_FAULT,    /* the first, for FAULT_OPERAND */
    SLOT_CONSTANT, /* a vector of equal lanes */
    SLOT_SOURCE,
    SLOT_VIEW,
    SLOT_ROW_VIEW, /* a view with one element for each row */
    /* Registers, in scratch memory. */
    SLOT_BLOCK,
    SLOT_ROWS,   /* one element for each row */
    SLOT_SPREAD, /* one vector for each row */
} slot_kind;

typedef struct slot {
    slot_kind kind;
    int size;       /* of an element */
    void *constant; /* its elements, unless they are at `address` */
    const plan_view *view;
    int64_t row_stride, column_stride; /* of a view, as its block_operand has them */
    cpu_address address;               /* of a view; a register has only an offset */
} slot;

struct cpu_expression {
    LIST(instruction) instructions;
    LIST(chain_link) links; /* of all its chains */
    LIST(slot) slots;
    const plan_view *domain;
    int lanes, source_size;
    int64_t block_elements; /* that a register holds */
    size_t operands_offset; /* in scratch memory, after the registers */
    double cycles;
    bool has_scalar_moves;
    bool pads_rows; /* in registers, to whole vectors */
};

element_format format_of(tosart_type type);
/* The DO_REDUCE_* opcode for one of the REDUCE_* operators. */
opcode reduction_opcode(tosart_op op, tosart_type type, tosart_nan_mode nan_mode);
