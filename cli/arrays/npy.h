/* NumPy's .npy format. These functions never exit. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "base/file.h"

#include <stdio.h>
#include <tosart/arrays.h>

#define NPY_MAX_RANK 64

/* A view of a file's bytes. */
typedef struct npy_array {
    const char *origin;          /* what messages call it */
    const file_mapping *mapping; /* or NULL */
    tosart_array stored;         /* the items as they lie there: see `swapped` and `fortran` */
    bool swapped, fortran;
    int rank;
    int64_t dims[NPY_MAX_RANK];
} npy_array;

/* Formats 1 to 3. */
tosart_status npy_parse(const void *bytes, size_t size, const char *origin, npy_array *array, tosart_error *error);

/* Copies `count` items, from the row-major position `first`, in the machine's byte order. */
void npy_gather(const npy_array *array, size_t first, size_t count, void *items);
/* The same, converted by tosart_encode. It does not look at the shape. */
tosart_status npy_read(const npy_array *array, const tosart_encoding *encoding, size_t first, size_t count,
                       void *elements, tosart_error *error);

/* NumPy's kind of item for a type, as Arm's tools choose it. */
char npy_kind_of(tosart_type type);
/* Format 1.0, with the 128-byte header of Arm's tools. The elements follow it as they are in memory. */
void npy_write_header(FILE *stream, tosart_type type, int rank, const int64_t *dims);

size_t element_count(int rank, const int64_t *dims);

#endif
