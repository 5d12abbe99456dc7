/* Expressions on the CPU. */
#pragma once

#include "backends/cpu/runtime/builder.h"

typedef struct cpu_expression cpu_expression;

/* A rectangle of an expression's domain, seen as rows by columns (its last axis). */
typedef struct cpu_tile {
    int64_t row, rows, column, columns; /* whole rows, if the expression has reductions */
    const void *source;    /* for an epilogue: the tile's first VALUE_SOURCE, with BUFFER_SLACK after the last */
    int64_t source_stride; /* in elements, from row to row */
} cpu_tile;

/* Reserves the scratch memory that it needs. */
const cpu_expression *cpu_expression_compile(cpu_builder *builder, const plan_expression *expression);
/* Computes and stores a tile of any size. A call has a fixed cost, so tiles should hold a thousand elements or more. */
void cpu_expression_run(const cpu_expression *expression, const cpu_thread *thread, const cpu_tile *tile);
/* A rough cost of one element. */
double cpu_expression_cycles(const cpu_expression *expression);
