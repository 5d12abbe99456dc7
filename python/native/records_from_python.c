#include "ndarray.h"
#include "records.h"

enum { MOST_MEMBERS = 256 }; /* past the numbers of every enumeration */

static bool fill_record(PyObject *kept, const layout *shape, PyObject *object, char *record);

static bool keep(PyObject *kept, PyObject *object) {
    return kept && object && PyList_Append(kept, object) == 0;
}

/* Never NULL for a size of 0, so that an empty list is not an absent one. */
void *keep_zeros(PyObject *kept, size_t bytes) {
    void *memory = PyMem_Calloc(1, bytes);
    OWNED PyObject *handle = memory ? new_handle(memory, "tosart.memory", PyMem_Free, NULL) : PyErr_NoMemory();
    return keep(kept, handle) ? memory : NULL;
}

const char *text_from_python(PyObject *kept, PyObject *text) {
    OWNED PyObject *plain = PyOS_FSPath(text);
    OWNED PyObject *encoded = plain ? PyUnicode_AsEncodedString(plain, "utf-8", "surrogateescape") : NULL;
    if (!keep(kept, encoded))
        return NULL;
    const char *bytes = PyBytes_AsString(encoded);
    if ((Py_ssize_t)strlen(bytes) == PyBytes_Size(encoded))
        return bytes;
    refuse("%R holds a null character", text);
    return NULL;
}

static bool fill_integer(const field *member, PyObject *object, int64_t least, int64_t most, void *value) {
    int overflow = 0;
    long long number = PyIndex_Check(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
    if (PyErr_Occurred())
        return false;
    if (!PyIndex_Check(object) || overflow || number < least || number > most)
        return refuse("%R does not fit in '%s', which takes integers from %lld to %lld", object, member->name,
                      (long long)least, (long long)most);
    if (most <= UINT32_MAX)
        *(uint32_t *)value = (uint32_t)number;
    else
        *(int64_t *)value = number;
    return true;
}

static bool refuse_name(const enumeration *members, PyObject *name) {
    OWNED PyObject *known = PyUnicode_FromString("");
    for (int number = 0; known && number < MOST_MEMBERS; number++) {
        if (!members->name_of(number))
            continue;
        const char *comma = PyUnicode_GetLength(known) ? ", " : "";
        PyUnicode_AppendAndDel(&known, PyUnicode_FromFormat("%s%s", comma, members->name_of(number)));
    }
    return known && refuse("unknown %s %R: choose from %U", members->what, name, known);
}

static bool fill_named(const enumeration *members, PyObject *name, int *value) {
    for (int number = 0; PyUnicode_Check(name) && number < MOST_MEMBERS; number++) {
        const char *candidate = members->name_of(number);
        if (candidate && PyUnicode_CompareWithASCIIString(name, candidate) == 0) {
            *value = number;
            return true;
        }
    }
    return refuse_name(members, name);
}

static bool fill_value(PyObject *kept, const field *member, PyObject *object, void *value) {
    switch (member->kind) {
    case VALUE_BOOL:
        *(bool *)value = PyObject_IsTrue(object) == 1;
        return !PyErr_Occurred();
    case VALUE_INT32:
        return fill_integer(member, object, INT32_MIN, INT32_MAX, value);
    case VALUE_UINT32:
        return fill_integer(member, object, 0, UINT32_MAX, value);
    case VALUE_INT64:
        return fill_integer(member, object, INT64_MIN, INT64_MAX, value);
    case VALUE_UINT64:
        return fill_integer(member, object, 0, INT64_MAX, value);
    case VALUE_FLOAT:
        *(float *)value = (float)PyFloat_AsDouble(object);
        return !PyErr_Occurred();
    case VALUE_DOUBLE:
        *(double *)value = PyFloat_AsDouble(object);
        return !PyErr_Occurred();
    case VALUE_CHARACTER:
    case VALUE_BYTE:
        *(char *)value = (char)PyUnicode_ReadChar(object, 0);
        return !PyErr_Occurred();
    case VALUE_TEXT:
        return (*(const char **)value = text_from_python(kept, object));
    case VALUE_ADDRESS:
        return keep(kept, object) && elements_argument(object, value);
    case VALUE_NAMED:
        return fill_named(member->members, object, value);
    case VALUE_RECORD:
        break;
    }
    return fill_record(kept, member->layout, object, value);
}

static void *bytes_from_python(PyObject *kept, PyObject *object, size_t *count) {
    OWNED PyObject *bytes = PyBytes_FromObject(object);
    if (!keep(kept, bytes))
        return NULL;
    *count = (size_t)PyBytes_Size(bytes);
    return PyBytes_AsString(bytes);
}

static void *items_from_python(PyObject *kept, const field *member, PyObject *objects, size_t *count) {
    if (member->kind == VALUE_BYTE)
        return bytes_from_python(kept, objects, count);
    OWNED PyObject *tuple = PySequence_Tuple(objects);
    if (!tuple)
        return NULL;
    *count = (size_t)PyTuple_Size(tuple);
    char *items = keep_zeros(kept, *count * member->item_size);
    for (size_t i = 0; items && i < *count; i++)
        if (!fill_value(kept, member, PyTuple_GetItem(tuple, (Py_ssize_t)i), items + i * member->item_size))
            return NULL;
    return items;
}

static bool fill_list(PyObject *kept, const field *member, PyObject *objects, char *record) {
    size_t count = 0;
    void *items = items_from_python(kept, member, objects, &count);
    *(void **)(record + member->offset) = items;
    if (member->count_kind == VALUE_INT32)
        *(int32_t *)(record + member->count_offset) = count < INT32_MAX ? (int32_t)count : INT32_MAX;
    else
        *(size_t *)(record + member->count_offset) = count;
    return items;
}

static bool fill_record(PyObject *kept, const layout *shape, PyObject *object, char *record) {
    OWNED PyObject *members = PyDict_Check(object) ? Py_NewRef(object) : PyObject_GetAttrString(object, "__dict__");
    for (const field *member = shape->fields; members && member->name; member++) {
        OWNED PyObject *value = Py_XNewRef(PyDict_GetItemString(members, member->name));
        if (!value || value == Py_None)
            continue;
        if (member->is_list ? !fill_list(kept, member, value, record)
                            : !fill_value(kept, member, value, record + member->offset))
            return false;
    }
    return members;
}

void *record_from_python(PyObject *kept, const layout *shape, PyObject *object) {
    void *record = keep_zeros(kept, shape->size);
    return record && fill_record(kept, shape, object, record) ? record : NULL;
}

void *records_from_python(PyObject *kept, const layout *shape, PyObject *objects, size_t *count) {
    return items_from_python(kept, &(field){.kind = VALUE_RECORD, .layout = shape, .item_size = shape->size}, objects,
                             count);
}
