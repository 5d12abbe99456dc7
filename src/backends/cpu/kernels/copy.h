/* Copies of a plane of elements of 1, 2, 4 or 8 bytes. */
#pragma once

#include "backends/cpu/kernels/isa.h"

enum { MAX_WOVEN = 4, WOVEN_BYTES = 16 };

/* Strides are in bytes. */
typedef struct copy_plane {
    int64_t size;
    int64_t from_row, from_column, to_row, to_column;
    /* For weaving: the byte of each source group that each byte of each target group gets, or 255. */
    uint8_t picks[MAX_WOVEN][MAX_WOVEN][WOVEN_BYTES];
    /* For `pack`, which has one target group: how many rows fill it, and the source groups that hold those. */
    int packed_rows, source_groups;
    int64_t source_start; /* of those groups, from the first row's first element */
} copy_plane;

typedef void copy_kernel(const copy_plane *plane, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns);

/* All but `strided` write adjacent columns. Those that transpose read adjacent rows, and a vector past their end. */
typedef struct copy_kernels {
    copy_kernel *strided, *rows;
    copy_kernel *fill; /* every column of a row is the same element */
    copy_kernel *transpose;
    copy_kernel *weave;   /* a transposition to rows of 2 to MAX_WOVEN columns that adjoin */
    copy_kernel *unweave; /* and from columns of so many rows */
    copy_kernel *pack;    /* short rows that adjoin in the target, from elements that lie close together in any order */
} copy_kernels;
