/* What the files of the extension module share. As in CPython, NULL or false means that an exception is set. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <tosart/tosart.h>

static inline void drop_reference(PyObject **object) {
    Py_XDECREF(*object);
}

/* Marks a variable that holds a reference until its scope ends. */
#define OWNED __attribute__((cleanup(drop_reference)))

#define WITHOUT_GIL(statement)                       \
    do {                                             \
        PyThreadState *thread = PyEval_SaveThread(); \
        statement;                                   \
        PyEval_RestoreThread(thread);                \
    } while (0)

/* Sets `list` to a new list of `item`, an expression in `index` that gives a new reference. */
#define COLLECT(list, count, item)                                   \
    do {                                                             \
        (list) = PyList_New(0);                                      \
        for (size_t index = 0; (list) && index < (count); index++) { \
            OWNED PyObject *collected = (item);                      \
            if (!collected || PyList_Append((list), collected) < 0)  \
                Py_CLEAR(list);                                      \
        }                                                            \
    } while (0)

/* Raises the exception of tosart.errors for a status, unless a callback has raised its own. Returns NULL. */
PyObject *raise_error(const tosart_error *error);
/* Raises InvalidArgumentError, with the formats of PyErr_Format. Returns false. */
bool refuse(const char *format, ...);
PyObject *none_or_raise(tosart_status status, const tosart_error *error);

/* A capsule that calls `release` with its last reference, and keeps `needs`, which may be NULL, alive until then. */
PyObject *new_handle(const void *object, const char *kind, void (*release)(void *), PyObject *needs);
/* Converters for the "O&" of PyArg_ParseTuple. */
int model_argument(PyObject *handle, void *model);
int program_argument(PyObject *handle, void *program);

/* A callback of the library that calls `function`, a Python function, with the message. It takes the GIL. */
void pass_message(void *function, const char *message);
/* For a callback to ask whether Ctrl-C or another callback has raised an exception. It takes the GIL. */
bool is_interrupted(void);

#define FUNCTION(name) \
    { #name, name, METH_VARARGS, NULL }
#define FAST_FUNCTION(name) \
    { #name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL }

extern PyMethodDef analysis_functions[], array_functions[], blame_functions[], clcache_functions[], device_functions[],
    graph_functions[], model_functions[], program_functions[], shortcut_functions[];
bool set_up_shortcut(void);
