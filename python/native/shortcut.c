/* The usual call of Model.run, which repeats the last one's types and shapes. In Python, each line of this would cost
 * as much as a layer of a small model. */
#include "context.h"
#include "ndarray.h"

static PyObject *acquire_name, *release_name;

bool set_up_shortcut(void) {
    acquire_name = PyUnicode_InternFromString("acquire");
    release_name = PyUnicode_InternFromString("release");
    return acquire_name && release_name;
}

/* The inputs in the order of `names`, or None unless the arguments give each once. */
static PyObject *arrange(PyObject *names, PyObject *arrays, PyObject *named) {
    Py_ssize_t by_position = PyTuple_Size(arrays), count = PyTuple_Size(names);
    if (by_position == 1 && PyDict_CheckExact(PyTuple_GetItem(arrays, 0)) && !PyDict_Size(named)) {
        named = PyTuple_GetItem(arrays, 0);
        by_position = 0;
    } else if (!PyDict_Size(named)) {
        return Py_NewRef(arrays);
    }
    if (by_position + PyDict_Size(named) != count)
        return Py_NewRef(Py_None);
    OWNED PyObject *inputs = PyTuple_New(count);
    for (Py_ssize_t i = 0; inputs && i < count; i++) {
        PyObject *input =
            i < by_position ? PyTuple_GetItem(arrays, i) : PyDict_GetItem(named, PyTuple_GetItem(names, i));
        if (!input)
            return Py_NewRef(Py_None);
        PyTuple_SetItem(inputs, i, Py_NewRef(input));
    }
    return Py_XNewRef(inputs);
}

/* Each concurrent caller takes a context of its own from the list. One whose run fails is not put back. */
static PyObject *run_idle(PyObject *contexts, PyObject *inputs, PyObject *out) {
    Py_ssize_t count = PyList_Size(contexts);
    if (count <= 0)
        return Py_NewRef(Py_None);
    OWNED PyObject *context = Py_NewRef(PyList_GetItem(contexts, count - 1));
    if (PyList_SetSlice(contexts, count - 1, count, NULL) < 0)
        return NULL;
    OWNED PyObject *outputs = context_run_arrays(context, inputs, out);
    return outputs && PyList_Append(contexts, context) == 0 ? Py_NewRef(outputs) : NULL;
}

/* The list has the one context that holds the variables, if any does. */
static PyObject *run_in_turn(PyObject *contexts, PyObject *lock, PyObject *inputs, PyObject *out) {
    OWNED PyObject *acquired = PyObject_CallMethodObjArgs(lock, acquire_name, NULL);
    if (!acquired)
        return NULL;
    OWNED PyObject *context = PyList_Size(contexts) > 0 ? Py_NewRef(PyList_GetItem(contexts, 0)) : NULL;
    PyObject *outputs = context ? context_run_arrays(context, inputs, out) : Py_NewRef(Py_None);
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    Py_XDECREF(PyObject_CallMethodObjArgs(lock, release_name, NULL));
    PyErr_Restore(type, exception, traceback);
    return outputs;
}

static PyObject *try_run(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    if (count != 6)
        return PyErr_Format(PyExc_TypeError, "try_run takes 6 arguments");
    PyObject *contexts = arguments[0], *lock = arguments[1], *given_out = arguments[5];
    OWNED PyObject *inputs = arrange(arguments[2], arguments[3], arguments[4]);
    if (!inputs || inputs == Py_None)
        return Py_XNewRef(inputs);
    OWNED PyObject *out = as_ndarray(given_out, 0) ? PyTuple_Pack(1, given_out) : Py_NewRef(given_out);
    if (!out)
        return NULL;
    if (out != Py_None && !PyList_Check(out) && !PyTuple_Check(out))
        return Py_NewRef(Py_None);
    return lock == Py_None ? run_idle(contexts, inputs, out) : run_in_turn(contexts, lock, inputs, out);
}

/* Copies an array over one of `size` bytes, if the two have the same type, shape and layout. */
static PyObject *try_copy(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    if (count != 3)
        return PyErr_Format(PyExc_TypeError, "try_copy takes 3 arguments");
    const ndarray *target = as_ndarray(arguments[0], NDARRAY_ROW_MAJOR | NDARRAY_WRITABLE);
    const ndarray *source = as_ndarray(arguments[1], NDARRAY_ROW_MAJOR);
    bool are_alike = target && source && target->dtype == source->dtype && target->rank == source->rank;
    for (int axis = 0; are_alike && axis < target->rank; axis++)
        are_alike = target->dims[axis] == source->dims[axis];
    if (are_alike)
        memmove(target->data, source->data, PyLong_AsSize_t(arguments[2]));
    return PyBool_FromLong(are_alike);
}

PyMethodDef shortcut_functions[] = {FAST_FUNCTION(try_run), FAST_FUNCTION(try_copy), {0}};
