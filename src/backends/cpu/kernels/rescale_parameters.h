/* The parameters of a RESCALE, packed for the vector code of kernels/rescale.h. One layout serves every level. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the cheapest to the dearest. All but the last need every shift to be 33 or more. */
typedef enum rescale_form {
    RESCALE_SINGLE,
    RESCALE_DOUBLE_FLOORED, /* exact only from zero up, so the clamp's floor is at least the zero point */
    RESCALE_DOUBLE,
    RESCALE_ANY,
} rescale_form;

enum { RESCALE_GROUP = 16 };

typedef struct rescale_group {
    int32_t multiplier[RESCALE_GROUP];
    int32_t shift[RESCALE_GROUP]; /* less 32 */
    /* Half of 1 << shift. In RESCALE_ANY: all ones where the channel rounds twice, else zero. */
    int32_t rounding[RESCALE_GROUP];
} rescale_group;

typedef struct rescale_parameters {
    rescale_form form;
    int32_t zero_point, min, max;
    const rescale_group *groups; /* channel c is in group c / RESCALE_GROUP */
} rescale_parameters;

typedef struct rescale_description {
    int64_t channels;
    const int32_t *multiplier;
    const int8_t *shift;
    bool per_tensor; /* one multiplier and one shift serve every channel */
    bool double_round;
    int32_t zero_point, min, max;
} rescale_description;

/* `channels` may be rounded up, to whole tiles for instance: zeroed groups are valid, and give zeros. */
size_t rescale_packed_bytes(int64_t channels);
/* Fills `packed`, which the result points to. */
rescale_parameters rescale_pack(const rescale_description *description, void *packed);
