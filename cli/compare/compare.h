/* What `compare` finds, and how it tells. These functions exit on failure. */
#ifndef CLI_COMPARE_H
#define CLI_COMPARE_H

#include "common/json.h"
#include "session/session.h"

/* Two arrays that belong together. */
typedef struct array_pair {
    const char *name;
    const char *tensor, *producer, *location; /* each may be NULL */
    tosart_tensor_info a, b;                  /* their types and shapes */
    tosart_difference difference;             /* if the shapes are the same */
} array_pair;

bool pair_has_one_shape(const array_pair *pair);
bool pair_is_equal(const array_pair *pair);
void print_pair(const array_pair *pair);
json_t *pair_json(const array_pair *pair);

typedef struct comparison {
    tosart_compare_options options;
    tosart_type opaque_type; /* what opaque or unsigned items of this type's size are; or unknown */
    json_t *arrays;          /* NULL unless JSON is wanted */
    size_t pairs, differing, unpaired;
    char *first; /* the name of the first pair that differs */
} comparison;

/* These count and report one finding. */
void add_pair(comparison *self, const array_pair *pair);
void add_unpaired(comparison *self, const char *name, const char *path);

/* Two files, or two folders: in the order of their tensors.json if they have one, then by name. */
void compare_arrays(comparison *self, const char *path_a, const char *path_b);
/* Runs both sessions, which have their command lines, on the arrays of `a`. Where JSON is wanted, `report` gains what
 * is known of their inner tensors. */
void compare_models(comparison *self, session *a, session *b, json_t *report);

#endif
