/* Expected values: the reference interpreter's, with the specification's bounds carried through the whole graph.
 * A node is unstable if those leave an integer in doubt, or a float too free for a comparison to mean much. */
#pragma once

#include "bounds/bounds.h"

typedef enum verdict { STABLE, UNPREDICTABLE, UNSTABLE } verdict;

typedef struct known_value {
    void *data;
    tensor_bounds bounds;
    double error;   /* the furthest that any element may be from `data` */
    double largest; /* finite magnitude */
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
