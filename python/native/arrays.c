/* tosart/arrays.h: facts about types, and the rule for inputs. */
#include "ndarray.h"
#include "records.h"

#define RECORD tosart_encoding
static const layout encoding_layout = LAYOUT(FIELD(name), NAMED_FIELD(type, type_names), FIELD(is_unsigned),
                                             RECORD_FIELD(quantization, quantization_layout), FIELD(channel_stride));
#undef RECORD

static PyObject *is_integer_type(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name))
        return NULL;
    return PyBool_FromLong(tosart_type_describe(tosart_type_named(name)).is_integer);
}

static PyObject *have_forms(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given, *forms;
    if (!PyArg_ParseTuple(arguments, "OO!", &given, &PyList_Type, &forms))
        return NULL;
    OWNED PyObject *arrays = PySequence_Tuple(given);
    if (!arrays)
        return NULL;
    bool all_have = PyTuple_Size(arrays) == PyList_Size(forms);
    for (Py_ssize_t i = 0; all_have && i < PyList_Size(forms); i++) {
        const ndarray *array = as_ndarray(PyTuple_GetItem(arrays, i), NDARRAY_ROW_MAJOR);
        all_have = array && has_form(array, PyList_GetItem(forms, i));
    }
    return PyBool_FromLong(all_have);
}

static PyObject *encodings(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_model *model;
    PyObject *given, *list;
    if (!PyArg_ParseTuple(arguments, "O&O", model_argument, &model, &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    size_t count;
    const tosart_tensor_info *tensors = records_from_python(kept, &tensor_info_layout, given, &count);
    tosart_encoding *found = tensors ? keep_zeros(kept, count * sizeof *found) : NULL;
    tosart_error error;
    if (!found || tosart_model_encodings(model, tensors, count, found, &error))
        return raise_error(&error);
    COLLECT(list, count, record_to_python(&encoding_layout, &found[index]));
    return list;
}

static PyObject *check_shape(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_tensor, *given_input;
    if (!PyArg_ParseTuple(arguments, "OO", &given_tensor, &given_input))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_tensor_info *tensor = record_from_python(kept, &tensor_info_layout, given_tensor);
    const tosart_input *input = tensor ? record_from_python(kept, &input_layout, given_input) : NULL;
    tosart_error error;
    return input ? none_or_raise(tosart_check_shape(tensor, input->rank, input->dims, &error), &error) : NULL;
}

/* Gives None where the array's items already are the tensor's elements. */
static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_encoding, *given_array, *form;
    if (!PyArg_ParseTuple(arguments, "OOO!", &given_encoding, &given_array, &PyTuple_Type, &form))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_encoding *encoding = record_from_python(kept, &encoding_layout, given_encoding);
    const tosart_array *array = encoding ? record_from_python(kept, &array_layout, given_array) : NULL;
    if (!array)
        return NULL;
    if (tosart_is_encoded(encoding, array))
        return Py_NewRef(Py_None);
    OWNED PyObject *elements = new_ndarray(form);
    if (!elements)
        return NULL;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_encode(encoding, array, ((ndarray *)elements)->data, &error));
    return status ? raise_error(&error) : Py_NewRef(elements);
}

static PyObject *dequantize(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    void *elements, *values;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "OO&nO&", &given, elements_argument, &elements, &count, elements_argument,
                          &values))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_encoding *encoding = record_from_python(kept, &encoding_layout, given);
    if (!encoding)
        return NULL;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_dequantize(encoding, elements, (size_t)count, values, &error));
    return none_or_raise(status, &error);
}

PyMethodDef array_functions[] = {
    FUNCTION(is_integer_type),
    FUNCTION(have_forms),
    FUNCTION(encodings),
    FUNCTION(check_shape),
    FUNCTION(encode),
    FUNCTION(dequantize),
    {0},
};
