/* tosart/model.h and tosart/verify.h: loading a model, and what can be asked of it. */
#include "records.h"

static const char model_kind[] = "tosart.model";

#define RECORD tosart_signature_tensor
static const layout signature_tensor_layout = LAYOUT(FIELD(name), FIELD(index));
#undef RECORD

#define RECORD tosart_signature
static const layout signature_layout =
    LAYOUT(FIELD(name), FIELD(subgraph), RECORDS_FIELD(inputs, input_count, signature_tensor_layout),
           RECORDS_FIELD(outputs, output_count, signature_tensor_layout));
#undef RECORD

#define RECORD tosart_file_tensor
static const layout file_tensor_layout =
    LAYOUT(RECORD_FIELD(info, tensor_info_layout), FIELD(file_name), FIELD(file_type),
           LIST_FIELD(signature_dims, info.rank), RECORD_FIELD(quantization, quantization_layout), FIELD(data),
           FIELD(is_constant), FIELD(is_variable), FIELD(has_value));
#undef RECORD

ENUMERATION(
    verdict_names,
    "verdict", [TOSART_OK] = "valid", [TOSART_UNPREDICTABLE] = "unpredictable", [TOSART_INVALID_GRAPH] = "error");

#define RECORD tosart_verify_options
static const layout verify_options_layout =
    LAYOUT(NAMED_FIELD(level, level_names), RECORDS_FIELD(inputs, input_count, input_layout));
#undef RECORD

#define RECORD tosart_problem
static const layout problem_layout =
    LAYOUT(NAMED_FIELD(status, verdict_names), NAMED_FIELD(op, op_names), FIELD(block), FIELD(index), FIELD(location),
           FIELD(tensor), FIELD(rule), FIELD(value), FIELD(message));
#undef RECORD

#define RECORD tosart_report
static const layout report_layout =
    LAYOUT(NAMED_FIELD(verdict, verdict_names), RECORDS_FIELD(problems, problem_count, problem_layout),
           LIST_FIELD(profiles, profile_count), LIST_FIELD(extensions, extension_count), FIELD(is_dynamic));
#undef RECORD

static void release_model(void *model) {
    tosart_model_release(model);
}

int model_argument(PyObject *handle, void *model) {
    return (*(void **)model = PyCapsule_GetPointer(handle, model_kind)) != NULL;
}

/* Bytes are used in place. Anything else is a path. */
static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *source, *given;
    if (!PyArg_ParseTuple(arguments, "OO", &source, &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    tosart_load_options *options = record_from_python(kept, &load_options_layout, given);
    if (!options)
        return NULL;
    tosart_model *model;
    tosart_error error;
    tosart_status status;
    if (PyBytes_Check(source)) {
        const char *data = PyBytes_AsString(source);
        size_t size = (size_t)PyBytes_Size(source);
        options->borrow = true;
        WITHOUT_GIL(status = tosart_model_load_memory(data, size, options, &model, &error));
    } else {
        const char *path = text_from_python(kept, source);
        if (!path)
            return NULL;
        WITHOUT_GIL(status = tosart_model_load_file(path, options, &model, &error));
    }
    return status ? raise_error(&error) : new_handle(model, model_kind, release_model, source);
}

static PyObject *describe_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_model *model;
    PyObject *inputs, *outputs, *signatures;
    if (!PyArg_ParseTuple(arguments, "O&", model_argument, &model))
        return NULL;
    COLLECT(inputs, tosart_model_input_count(model), tensor_info_to_python(tosart_model_input(model, index)));
    COLLECT(outputs, tosart_model_output_count(model), tensor_info_to_python(tosart_model_output(model, index)));
    COLLECT(signatures, tosart_model_signature_count(model),
            record_to_python(&signature_layout, tosart_model_signature(model, index)));
    return Py_BuildValue("{ss ss sN sN sN}", "format", tosart_model_format(model), "version",
                         tosart_model_version(model), "inputs", inputs, "outputs", outputs, "signatures", signatures);
}

static PyObject *file_tensors(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_model *model;
    PyObject *tensors;
    if (!PyArg_ParseTuple(arguments, "O&", model_argument, &model))
        return NULL;
    COLLECT(tensors, tosart_model_file_tensor_count(model),
            record_to_python(&file_tensor_layout, tosart_model_file_tensor(model, index)));
    return tensors;
}

static PyObject *verify(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_model *model;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O&O", model_argument, &model, &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_verify_options *options = record_from_python(kept, &verify_options_layout, given);
    if (!options)
        return NULL;
    tosart_report *report;
    tosart_error error;
    WITHOUT_GIL(tosart_model_verify(model, options, &report, &error));
    PyObject *result = report ? record_to_python(&report_layout, report) : raise_error(&error);
    tosart_report_release(report);
    return result;
}

PyMethodDef model_functions[] = {
    FUNCTION(load), FUNCTION(describe_model), FUNCTION(file_tensors), FUNCTION(verify), {0},
};
