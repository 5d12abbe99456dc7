/* Builds an expression's instructions. It picks each one's variant, converts formats and assigns registers. */
#pragma once

#include "cpu/expression_code.h"

/* A value, in the slots that hold it so far. Slot 0 stands for none. */
typedef struct term {
    tosart_type type;
    bool per_row, is_constant;
    int32_t bits;      /* of a constant's lane */
    int64_t low, high; /* no integer lies outside them */
    int lanes, packed; /* in 32 bits, and in the type's own format */
    int spread;
} term;

typedef struct assembler {
    cpu_builder *builder;
    cpu_expression *code;
} assembler;

assembler assembler_begin(cpu_builder *builder, const plan_view *domain);
/* Stores `result` to the domain's view. */
void assembler_finish(assembler *a, term *result, bool whole_rows);

term *integer_term(assembler *a, int32_t value);
term *float_term(assembler *a, float value);
term *source_term(assembler *a, tosart_type type);
term *view_term(assembler *a, const plan_view *view);
/* The same lanes under another type, which must be able to hold them. */
term *retyped_term(assembler *a, term *value, tosart_type type);

typedef struct operation {
    opcode code;
    tosart_type type; /* a narrow float is rounded to it */
    term *inputs[INSTRUCTION_INPUTS];
    instruction_parameters parameters;
    bool saturates; /* to a narrow integer type, which then is the result's format */
} operation;

/* The result's range is that of its type. */
term *assemble(assembler *a, operation what);
