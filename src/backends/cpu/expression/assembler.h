/* Builds an expression's instructions. Lowering makes a graph of terms; scheduling strings those into chains. */
#pragma once

#include "backends/cpu/expression/expression_code.h"

enum { TERM_INPUTS = 3 };

typedef struct term {
    tosart_type type;
    bool per_row, is_constant;
    int32_t bits;      /* of a constant's lane */
    int64_t low, high; /* no integer lies outside them */

    const instruction_variant *variant; /* that computes it; NULL if it is in memory, or is its input retyped */
    struct term *inputs[TERM_INPUTS];
    instruction_parameters parameters;
    int uses;

    /* The slots that hold it so far, or 0: in 32 bits, in the type's own format, and as a vector for each row. */
    int lanes, packed, spread;
} term;

typedef struct assembler {
    cpu_builder *builder;
    cpu_expression *code;
    const term *held; /* what the latest link leaves */
    bool in_chain;
    const term *result; /* set if it can be written straight to `output` */
    int output;
} assembler;

/* terms.c */

assembler assembler_begin(cpu_builder *builder, const plan_view *domain);
/* NULL if the level has none. */
const instruction_variant *find_variant(const assembler *a, opcode code, element_format format);
int add_slot(assembler *a, slot added);
int add_view(assembler *a, const plan_view *view);
/* Whether it has one element for each row. */
bool is_per_row(const plan_view *view);
/* Whether vectors can be loaded from the view and stored to it. */
bool has_adjacent_elements(const plan_view *view);
const instruction_variant *move_variant(const assembler *a, tosart_type type);

term *integer_term(assembler *a, int32_t value);
term *float_term(assembler *a, float value);
term *source_term(assembler *a, tosart_type type);
term *view_term(assembler *a, const plan_view *view);
/* Loads `elements`, from arena_buffer, with the shape and strides of `layout`. */
term *derived_constant_term(assembler *a, const plan_view *layout, int32_t *elements);
/* The same lanes under another type, which must be able to hold them. */
term *retyped_term(assembler *a, term *value, tosart_type type);
/* Saturated or rounded to a type of the same kind. */
term *narrowed_term(assembler *a, term *value, tosart_type type);

typedef struct operation {
    opcode code;
    tosart_type type; /* a narrow float is rounded to it */
    term *inputs[TERM_INPUTS];
    instruction_parameters parameters;
    bool saturates; /* to a narrow integer type */
} operation;

/* The result's range is that of its type. */
term *assemble(assembler *a, operation what);

static inline bool is_result_of(const term *value, opcode code) {
    return value->variant && value->variant->code == code;
}

static inline bool is_reduction(opcode code) {
    return code >= DO_REDUCE_SUM;
}

/* schedule.c: emits the instructions that store `result` to the domain's view. */
void schedule_terms(assembler *a, term *result);
/* registers.c: gives the registers their places, and chooses the size of a block. */
void assign_registers(assembler *a, bool whole_rows);
