/* Expected values: the reference interpreter's operators, with a bound on how far each float tensor may stray.
 *
 * A node's bound is its own rounding error plus how far its result moves when its inputs move by their bounds. A
 * node whose result could jump, as FLOOR's does next to an integer, is unstable: it has no one right answer. */
#pragma once

#include "ir/graph.h"

typedef enum verdict { STABLE, UNPREDICTABLE, UNSTABLE } verdict;

typedef struct known_value {
    void *data;
    double error;   /* 0 if every element must be exact */
    double largest; /* finite magnitude */
    bool has_specials, has_zeros;
} known_value;

typedef struct oracle {
    arena *memory;
    ir_checks checks;
    const ir_node *broken;      /* the latest whose check failed */
    LIST(known_value *) values; /* by tensor id */
} oracle;

known_value *oracle_value(oracle *o, const ir_tensor *tensor);
/* Gives an input or a variable exact elements. */
void oracle_set(oracle *o, const ir_tensor *tensor, const void *data);
void oracle_copy(oracle *o, const ir_tensor *target, const ir_tensor *source);
verdict oracle_evaluate(oracle *o, const ir_node *node);
verdict oracle_run(oracle *o, const ir_block *block);

/* The first element of `actual` that is further from `expected` than it may be, or -1. */
int64_t find_difference(const ir_tensor *tensor, const void *actual, const known_value *expected);
double element_at(const ir_tensor *tensor, const void *data, int64_t index);
