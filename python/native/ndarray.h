/* NumPy's arrays. The stable ABI has no buffer protocol before Python 3.11, and that protocol has no bf16 or fp8. */
#pragma once

#include "binding.h"

/* How an array begins in NumPy 1 and 2. Their own macros compile to this layout, so it cannot change under us. */
typedef struct ndarray {
    PyObject head;
    char *data;
    int rank;
    const Py_ssize_t *dims, *strides;
    PyObject *base, *dtype;
    int flags;
} ndarray;

enum { NDARRAY_ROW_MAJOR = 0x1, NDARRAY_WRITABLE = 0x400 };

bool import_numpy(void);
/* NULL, with no exception, unless the object is exactly a numpy.ndarray with all these flags. */
const ndarray *as_ndarray(PyObject *object, int flags);
/* A converter for "O&" that gives the address of the elements of a row-major array, or of a bytes object's. */
int elements_argument(PyObject *object, void *elements);
/* The same for the first `count` of a list of arrays. */
bool find_elements(PyObject *list, size_t count, void **elements);

/* A form is a tuple of a shape and a dtype. */
PyObject *new_ndarray(PyObject *form);
bool has_form(const ndarray *array, PyObject *form);
