/* The three ways in which `inspect` shows a model. None reads a weight. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "common/graph.h"

#define TYPE_SLOTS (TOSART_FP64 + 1)

typedef struct weight_count {
    size_t tensors, elements, bytes;
} weight_count;

typedef struct inspection {
    const char *path;
    const tosart_model *model;
    const tosart_graph *graph;
    const tosart_block **blocks; /* of every region */
    size_t block_count;
    size_t operators, uses[TOSART_OP_COUNT]; /* `operators` leaves constants out */
    weight_count weights, weights_by_type[TYPE_SLOTS];
} inspection;

void inspect_as_text(const inspection *model, bool list_operators);
void inspect_as_json(const inspection *model);
void inspect_as_dot(const inspection *model);

/* The caller frees the text. */
char *hex_text(const uint8_t *bytes, size_t count);

#endif
