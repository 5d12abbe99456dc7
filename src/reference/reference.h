/* The plain interpreter: oracle, constant folder, table builder and fallback. It takes graphs from specialize(). */
#pragma once

#include <stdatomic.h>
#include <tosart/program.h>

#include "ir/graph.h"

/* The working memory that reference_evaluate needs for this node; 0 for most. */
size_t reference_scratch_bytes(const ir_node *node);

/* Computes one node other than COND_IF and WHILE_LOOP, from and to dense buffers, one for each input and output.
 * A failed REQUIRE among `checks` gives TOSART_UNPREDICTABLE; after any other, the result is some value and stays in
 * bounds. Allocates nothing. */
tosart_status reference_evaluate(const ir_node *node, const void *const *inputs, void *const *outputs, void *scratch,
                                 ir_checks checks, tosart_error *error);

/* Words the failure that a kernel found in one element of `node`, from the operands that a plan_fault holds. */
tosart_status reference_explain(const ir_node *node, const int64_t *operands, tosart_error *error);

typedef struct reference_interpreter reference_interpreter;

typedef struct reference_options {
    tosart_precision precision; /* other than native needs a graph from reference_widen */
    atomic_bool *cancelled;     /* optional: tested before each node */
    /* Optional: called after each node, in loop bodies too, with its outputs. A failure ends the run. */
    tosart_status (*observe)(void *user, const ir_node *node, void *const *outputs, tosart_error *error);
    void *user;
} reference_options;

/* Makes every float tensor TOSART_FP64, for precise mode. */
void reference_widen(ir_graph *graph);

/* The interpreter lives in `memory`. Every tensor has storage of its own, and variables start as zeros. */
reference_interpreter *reference_create(arena *memory, const ir_graph *graph);
/* Where a tensor that is not a constant is stored: variables persist there, and the rest stay until the next run. */
void *reference_storage(reference_interpreter *interpreter, const ir_tensor *tensor);
/* Runs the entry block, within the graph's max_loop_turns. Inputs that are constants are ignored. */
tosart_status reference_run(reference_interpreter *interpreter, const reference_options *options,
                            const void *const *inputs, void *const *outputs, tosart_error *error);
