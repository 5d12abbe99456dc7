/* tosart/blame.h */
#include <string.h>

#include "ndarray.h"
#include "records.h"

static const char *cause_name(int number) {
    return tosart_cause_name((tosart_cause)number);
}

static const enumeration cause_names = {"cause", cause_name};

#define RECORD tosart_blame_options
static const layout options_layout =
    LAYOUT(RECORDS_FIELD(inputs, input_count, input_layout), FIELD(input_scale), FIELD(threads));
#undef RECORD

#define RECORD tosart_layer
static const layout layer_layout =
    LAYOUT(FIELD(name), FIELD(source), FIELD(tensor), FIELD(float_tensor), NAMED_FIELD(op, op_names), FIELD(position),
           NAMED_FIELD(type, type_names), FIELD(scale), FIELD(zero_point), FIELD(is_scale_fitted), FIELD(output_sqnr),
           FIELD(harm), FIELD(charged_to), FIELD(own_sqnr), FIELD(accumulated_sqnr), FIELD(clipped),
           LIST_FIELD(levels, channel_count), FIELD(median_levels), NAMED_FIELD(cause, cause_names), FIELD(advice));
#undef RECORD

#define RECORD tosart_blame_report
static const layout report_layout =
    LAYOUT(FIELD(sample_count), FIELD(output_sqnr), RECORDS_FIELD(layers, layer_count, layer_layout),
           LIST_FIELD(unpaired, unpaired_count));
#undef RECORD

/* The caller vouches for each array's type and shape. */
static bool copy_sample(PyObject *arrays, void *const *inputs) {
    for (Py_ssize_t i = 0; i < PyList_Size(arrays); i++) {
        PyObject *array = PyList_GetItem(arrays, i);
        OWNED PyObject *bytes = PyObject_GetAttrString(array, "nbytes");
        void *elements;
        if (!bytes || !elements_argument(array, &elements))
            return false;
        memcpy(inputs[i], elements, PyLong_AsSize_t(bytes));
    }
    return true;
}

static tosart_status read_sample(void *iterator, void *const *inputs, bool *is_done, tosart_error *Py_UNUSED(error)) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *arrays = PyIter_Next(iterator);
    *is_done = !arrays;
    bool has_failed = (arrays && !copy_sample(arrays, inputs)) || PyErr_Occurred();
    Py_XDECREF(arrays);
    PyGILState_Release(gil);
    return has_failed ? TOSART_CANCELLED : TOSART_OK;
}

static bool is_cancelled(void *Py_UNUSED(user)) {
    return is_interrupted();
}

static PyObject *blame(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_model *floats, *quantized;
    PyObject *given, *samples;
    if (!PyArg_ParseTuple(arguments, "O&O&OO", model_argument, &floats, model_argument, &quantized, &given, &samples))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    tosart_blame_options *options = record_from_python(kept, &options_layout, given);
    OWNED PyObject *iterator = options ? PyObject_GetIter(samples) : NULL;
    if (!iterator)
        return NULL;
    options->read_sample = read_sample;
    options->is_cancelled = is_cancelled;
    options->user = iterator;
    const tosart_blame_report *report;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_blame(floats, quantized, options, &report, &error));
    if (status != TOSART_OK)
        return raise_error(&error);
    PyObject *members = record_to_python(&report_layout, report);
    tosart_blame_release(report);
    return members;
}

PyMethodDef blame_functions[] = {FUNCTION(blame), {0}};
