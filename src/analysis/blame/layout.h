/* The same values with their axes in another order, as NCHW has against NHWC. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LAYOUT_RANK = 6, MAX_LAYOUTS = 8 };

/* The wanted axes, each with its stride in what is given. Rank 0 keeps the order. */
typedef struct layout {
    int rank;
    size_t dims[LAYOUT_RANK], strides[LAYOUT_RANK];
} layout;

typedef struct shape {
    int rank;
    const int64_t *dims;
} shape;

/* The ways to turn one shape into another of as many elements, and their number. The first keeps the order. */
int find_layouts(shape given, shape wanted, layout found[MAX_LAYOUTS]);
/* Returns `given` if the order is kept, and else `room`. */
const float *layout_apply(const layout *self, const float *given, float *room);
/* What becomes of the stride of a given axis. */
size_t layout_stride(const layout *self, size_t given_stride);
