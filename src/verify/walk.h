/* Copies a model's graph node by node, and checks each copy. Both specialising and verifying are this walk. */
#pragma once

#include "verify/checker.h"

typedef struct walker {
    checker checks;
    tosart_level level;
    const ir_graph *model;
    ir_tensor **copies;   /* by the model's tensor id; the latest, where a block is copied more than once */
    ir_block *block;      /* being filled */
    tosart_error refusal; /* the first reason, other than a problem, that the copy cannot run */
} walker;

/* `copy` is fresh from ir_init. */
walker walk_begin(const ir_graph *model, ir_graph *copy, tosart_level level);
/* Fills the copy. Returns the verdict, or else why the copy cannot be made or run. `inputs` may be NULL. */
tosart_status walk_model(walker *w, const tosart_input *inputs, size_t input_count, tosart_error *error);
/* The copy's value of one of the model's tensors at this point of the block, or NULL if it has none. */
ir_tensor *walk_value(walker *w, const ir_tensor *tensor);
