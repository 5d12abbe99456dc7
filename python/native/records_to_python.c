#include "records.h"

static PyObject *address_to_python(const void *address) {
    return address ? PyLong_FromVoidPtr((void *)address) : Py_NewRef(Py_None);
}

static PyObject *name_to_python(const char *name) {
    return name ? PyUnicode_FromString(name) : Py_NewRef(Py_None);
}

PyObject *text_to_python(const char *text) {
    return PyUnicode_DecodeUTF8(text, text ? (Py_ssize_t)strlen(text) : 0, "surrogateescape");
}

static PyObject *value_to_python(const field *member, const void *value) {
    switch (member->kind) {
    case VALUE_BOOL:
        return PyBool_FromLong(*(const bool *)value);
    case VALUE_INT32:
        return PyLong_FromLong(*(const int32_t *)value);
    case VALUE_UINT32:
        return PyLong_FromUnsignedLong(*(const uint32_t *)value);
    case VALUE_INT64:
        return PyLong_FromLongLong(*(const int64_t *)value);
    case VALUE_UINT64:
        return PyLong_FromUnsignedLongLong(*(const uint64_t *)value);
    case VALUE_FLOAT:
        return PyFloat_FromDouble(*(const float *)value);
    case VALUE_DOUBLE:
        return PyFloat_FromDouble(*(const double *)value);
    case VALUE_CHARACTER:
    case VALUE_BYTE:
        return PyUnicode_FromOrdinal(*(const uint8_t *)value);
    case VALUE_TEXT:
        return text_to_python(*(const char *const *)value);
    case VALUE_ADDRESS:
        return address_to_python(*(const void *const *)value);
    case VALUE_NAMED:
        return name_to_python(member->members->name_of(*(const int *)value));
    case VALUE_RECORD:
        break;
    }
    return record_to_python(member->layout, value);
}

static PyObject *list_to_python(const field *member, const char *record) {
    const char *items = *(const char *const *)(record + member->offset);
    const void *stored_count = record + member->count_offset;
    int64_t count = member->count_kind == VALUE_INT32 ? *(const int32_t *)stored_count : *(const int64_t *)stored_count;
    if (count < 0)
        return Py_NewRef(Py_None);
    size_t length = items ? (size_t)count : 0;
    if (member->kind == VALUE_BYTE)
        return PyBytes_FromStringAndSize(items, (Py_ssize_t)length);
    PyObject *list;
    COLLECT(list, length, value_to_python(member, items + index * member->item_size));
    return list;
}

static PyObject *member_to_python(const layout *shape, const field *member, const char *record) {
    const void *value = record + member->offset;
    bool is_pointer = member->is_list || member->kind == VALUE_TEXT;
    if (shape->has_absences && is_pointer && !*(const void *const *)value)
        return Py_NewRef(Py_None);
    return member->is_list ? list_to_python(member, record) : value_to_python(member, value);
}

PyObject *record_to_python(const layout *shape, const void *record) {
    OWNED PyObject *members = PyDict_New();
    for (const field *member = shape->fields; members && member->name; member++) {
        OWNED PyObject *value = member_to_python(shape, member, record);
        if (!value || PyDict_SetItemString(members, member->name, value) < 0)
            return NULL;
    }
    return Py_XNewRef(members);
}
