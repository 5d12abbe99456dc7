#include "ndarray.h"

static PyObject *ndarray_type, *empty_function;

bool import_numpy(void) {
    OWNED PyObject *numpy = PyImport_ImportModule("numpy");
    ndarray_type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    empty_function = ndarray_type ? PyObject_GetAttrString(numpy, "empty") : NULL;
    return empty_function;
}

const ndarray *as_ndarray(PyObject *object, int flags) {
    const ndarray *array = (const ndarray *)object;
    return (PyObject *)Py_TYPE(object) == ndarray_type && (array->flags & flags) == flags ? array : NULL;
}

int elements_argument(PyObject *object, void *elements) {
    const ndarray *array = as_ndarray(object, NDARRAY_ROW_MAJOR);
    char *address = array ? array->data : PyBytes_AsString(object);
    *(void **)elements = address;
    return address != NULL;
}

bool find_elements(PyObject *list, size_t count, void **elements) {
    for (size_t i = 0; i < count; i++) {
        PyObject *array = PyList_GetItem(list, (Py_ssize_t)i);
        if (!array || !elements_argument(array, &elements[i]))
            return false;
    }
    return true;
}

PyObject *new_ndarray(PyObject *form) {
    return PyObject_Call(empty_function, form, NULL);
}

bool has_form(const ndarray *array, PyObject *form) {
    PyObject *shape = PyTuple_GetItem(form, 0), *dtype = PyTuple_GetItem(form, 1);
    if (array->rank != PyTuple_Size(shape))
        return false;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->dims[axis] != PyLong_AsSsize_t(PyTuple_GetItem(shape, axis)))
            return false;
    return PyObject_RichCompareBool(array->dtype, dtype, Py_EQ) == 1;
}
