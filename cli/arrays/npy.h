/* NumPy's .npy format. The functions that take an error never exit. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include <stdio.h>
#include <tosart/types.h>

#define NPY_MAX_RANK 64

/* A view of a file's bytes. */
typedef struct npy_array {
    const char *origin; /* what messages call it */
    char kind;          /* 'b' bool, 'i' signed, 'u' unsigned, 'f' float or 'V' opaque */
    size_t item_size;
    bool swapped, fortran;
    int rank;
    int64_t dims[NPY_MAX_RANK];
    size_t count;
    const uint8_t *data;
} npy_array;

/* Formats 1 to 3. */
tosart_status npy_parse(const void *bytes, size_t size, const char *origin, npy_array *array, tosart_error *error);

/* NumPy's name for the array's type, such as "float64". */
const char *npy_type_name(const npy_array *array);
/* The type that holds the array's values: opaque items count as bf16 and fp8e4m3, as in Arm's files. */
tosart_type npy_natural_type(const npy_array *array);

/* Copies `count` elements, from the row-major position `first`, as the tensor's type, and does not look at its shape.
 * Integers of any width are taken if they fit. The float types that NumPy lacks come as opaque or unsigned items,
 * or as float32 values that they hold exactly. TOSART_FP64 takes any of NumPy's floats. */
tosart_status npy_read(const npy_array *array, const tosart_tensor_info *tensor, size_t first, size_t count,
                       void *elements, tosart_error *error);

/* Format 1.0, with the types and the 128-byte header of Arm's tools. The elements follow it as they are in memory. */
void npy_write_header(FILE *stream, tosart_type type, int rank, const int64_t *dims);

size_t element_count(int rank, const int64_t *dims);
/* Integers, bool and shapes: what must match bit for bit. */
bool is_integer_type(tosart_type type);
/* The least and greatest values of such a type. */
void integer_bounds(tosart_type type, int64_t *least, int64_t *most);

#endif
