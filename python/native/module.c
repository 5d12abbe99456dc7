/* tosart._native: the library on CPython's stable ABI. _native.pyi lists what it holds. */
#include "context.h"
#include "interrupts.h"
#include "ndarray.h"
#include "records.h"

static const char *exception_name(tosart_status status) {
    switch (status) {
    case TOSART_UNPREDICTABLE:
        return "UnpredictableError";
    case TOSART_INVALID_GRAPH:
        return "InvalidGraphError";
    case TOSART_INVALID_FILE:
        return "InvalidFileError";
    case TOSART_INVALID_ARGUMENT:
        return "InvalidArgumentError";
    case TOSART_UNSUPPORTED:
        return "UnsupportedError";
    case TOSART_LIMIT:
        return "LimitError";
    case TOSART_NO_MEMORY:
        return "OutOfMemoryError";
    case TOSART_IO_ERROR:
        return "FileAccessError";
    case TOSART_DEVICE_ERROR:
        return "DeviceError";
    case TOSART_CANCELLED:
        return "CancelledError";
    case TOSART_MISMATCH:
        return "MismatchError";
    case TOSART_OK:
        break;
    }
    return "Error";
}

static void raise_message(tosart_status status, PyObject *message) {
    OWNED PyObject *errors = message ? PyImport_ImportModule("tosart.errors") : NULL;
    OWNED PyObject *exception = errors ? PyObject_GetAttrString(errors, exception_name(status)) : NULL;
    if (exception)
        PyErr_SetObject(exception, message);
}

PyObject *raise_error(const tosart_error *error) {
    if (PyErr_Occurred())
        return NULL;
    OWNED PyObject *message = PyUnicode_DecodeUTF8(error->message, (Py_ssize_t)strlen(error->message), "replace");
    raise_message(error->status, message);
    return NULL;
}

bool refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    OWNED PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    raise_message(TOSART_INVALID_ARGUMENT, message);
    return false;
}

PyObject *none_or_raise(tosart_status status, const tosart_error *error) {
    return status || PyErr_Occurred() ? raise_error(error) : Py_NewRef(Py_None);
}

typedef struct handle_owner {
    void (*release)(void *);
    PyObject *needs;
} handle_owner;

static void release_handle(PyObject *handle) {
    handle_owner *owner = PyCapsule_GetContext(handle);
    owner->release(PyCapsule_GetPointer(handle, PyCapsule_GetName(handle)));
    Py_XDECREF(owner->needs);
    PyMem_Free(owner);
}

PyObject *new_handle(const void *object, const char *kind, void (*release)(void *), PyObject *needs) {
    handle_owner *owner = PyMem_Malloc(sizeof *owner);
    PyObject *handle = owner ? PyCapsule_New((void *)object, kind, release_handle) : PyErr_NoMemory();
    if (!handle) {
        release((void *)object);
        PyMem_Free(owner);
        return NULL;
    }
    *owner = (handle_owner){release, Py_XNewRef(needs)};
    PyCapsule_SetContext(handle, owner);
    return handle;
}

void pass_message(void *function, const char *message) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(function, "N", text_to_python(message)));
    PyGILState_Release(gil);
}

bool is_interrupted(void) {
    PyGILState_STATE gil = PyGILState_Ensure();
    bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    return has_raised;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tosart._native", .m_size = -1};
    PyMethodDef *tables[] = {analysis_functions, array_functions,   blame_functions,
                             clcache_functions,  device_functions,  graph_functions,
                             model_functions,    program_functions, shortcut_functions};
    OWNED PyObject *module = PyModule_Create(&definition);
    if (!module || !import_numpy() || !set_up_interrupts() || !set_up_shortcut())
        return NULL;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return NULL;
    OWNED PyObject *context = PyType_FromSpec(&context_type);
    if (PyModule_AddObjectRef(module, "Context", context) < 0 ||
        PyModule_AddStringConstant(module, "VERSION", tosart_version()) < 0)
        return NULL;
    return Py_NewRef(module);
}
