/* Copying a box of elements between two strided layouts. */
#pragma once

#include <tosart/types.h>

/* Strides are in bytes, and may be zero or negative. */
typedef struct strided_axis {
    int64_t length, from, to;
} strided_axis;

/* TILE splits each axis in two. */
typedef struct strided_box {
    int64_t element_size;
    int rank;
    strided_axis axes[2 * TOSART_MAX_RANK];
} strided_box;

void copy_strided(strided_box box, const char *from, char *to);
