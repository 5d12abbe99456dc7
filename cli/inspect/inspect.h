/* The three ways in which `inspect` shows a model. None reads a weight. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "common/graph.h"
#include "common/names.h"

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
    name_index entry_names;                  /* of the entry block's tensors */
    tosart_encoding *encodings;              /* one for each of those */
    size_t operators, uses[TOSART_OP_COUNT]; /* `operators` leaves constants out */
    weight_count weights, weights_by_type[TYPE_SLOTS];
} inspection;

void inspect_as_text(const inspection *model, bool list_operators);
void inspect_as_json(const inspection *model);
void inspect_as_dot(const inspection *model);

/* That of a tensor outside the entry block has only its type. */
tosart_encoding encoding_of(const inspection *model, const tosart_tensor_info *tensor);
/* The caller frees the text. */
char *hex_text(const uint8_t *bytes, size_t count);

#endif
