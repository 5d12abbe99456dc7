/* How two arrays differ, and which arrays of two files or folders belong together. */
#ifndef CLI_COMPARE_H
#define CLI_COMPARE_H

#include "arrays/npy.h"
#include "common/json.h"
#include "common/report.h"

typedef struct compare_rules {
    double tolerance;         /* as a share of the first array's largest magnitude */
    double scale, zero_point; /* for an integer array that is compared with a float one */
    tosart_type opaque_type;  /* what opaque or unsigned items of this type's size are; or unknown */
} compare_rules;

typedef struct difference {
    bool same_shape;
    short_text kinds[2]; /* each array's type and shape */
    size_t count, differing;
    short_text first_index, first_values[2];
    double largest_error; /* infinite where just one side is finite */
    short_text largest_index;
    double sqnr; /* in dB, with the first array as the signal */
} difference;

difference compare_arrays(const npy_array *first, const npy_array *second, const compare_rules *rules);

/* `arrays[N]` is NULL where side N has none of this name. `tensor` is its entry in tensors.json, or NULL. */
typedef void pair_receiver(void *user, const char *name, const npy_array *const arrays[2], const json_t *tensor);
/* Two files, or two folders: in the order of their tensors.json if they have one, then by name. */
void pair_arrays(const char *const paths[2], pair_receiver *receive, void *user);

#endif
