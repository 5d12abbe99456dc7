#include "reference/strided.h"

#include <string.h>

#include "base/numbers.h"

/* A square this wide keeps the lines of both sides of a transpose in the cache. */
enum { TILE = 16 };

/* Drops axes of length 1, joins neighbours that are contiguous on both sides, and moves whole runs as one element. */
static void simplify(strided_box *box) {
    int rank = 0;
    for (int i = 0; i < box->rank; i++) {
        strided_axis axis = box->axes[i];
        if (axis.length == 1)
            continue;
        if (rank && box->axes[rank - 1].from == axis.length * axis.from &&
            box->axes[rank - 1].to == axis.length * axis.to)
            axis.length *= box->axes[--rank].length;
        box->axes[rank++] = axis;
    }
    if (rank && box->axes[rank - 1].from == box->element_size && box->axes[rank - 1].to == box->element_size)
        box->element_size *= box->axes[--rank].length;
    for (; rank < 2; rank++) {
        box->axes[1] = box->axes[0];
        box->axes[0] = (strided_axis){.length = 1};
    }
    box->rank = rank;
}

/* Brings the axis along which the source is contiguous next to the last one. */
static void pair_inner_axes(strided_box *box) {
    strided_axis *inner = &box->axes[box->rank - 2];
    for (strided_axis *axis = box->axes; axis < inner; axis++) {
        if (axis->from == box->element_size) {
            strided_axis kept = *inner;
            *inner = *axis;
            *axis = kept;
        }
    }
}

static inline __attribute__((always_inline)) void copy_tiles(strided_axis rows, strided_axis columns, size_t size,
                                                             const char *from, char *to) {
    for (int64_t top = 0; top < rows.length; top += TILE)
        for (int64_t left = 0; left < columns.length; left += TILE)
            for (int64_t y = top; y < min64(top + TILE, rows.length); y++)
                for (int64_t x = left, end = min64(left + TILE, columns.length); x < end; x++)
                    memcpy(to + y * rows.to + x * columns.to, from + y * rows.from + x * columns.from, size);
}

static void copy_axes(const strided_box *box, int first, const char *from, char *to) {
    const strided_axis *axis = &box->axes[first];
    if (first < box->rank - 2)
        for (int64_t i = 0; i < axis->length; i++)
            copy_axes(box, first + 1, from + i * axis->from, to + i * axis->to);
    else if (box->element_size == 1)
        copy_tiles(axis[0], axis[1], 1, from, to);
    else if (box->element_size == 2)
        copy_tiles(axis[0], axis[1], 2, from, to);
    else if (box->element_size == 4)
        copy_tiles(axis[0], axis[1], 4, from, to);
    else
        copy_tiles(axis[0], axis[1], (size_t)box->element_size, from, to);
}

void copy_strided(strided_box box, const char *from, char *to) {
    simplify(&box);
    pair_inner_axes(&box);
    copy_axes(&box, 0, from, to);
}
