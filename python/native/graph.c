/* tosart/graph.h: describing, building and saving models. */
#include "records.h"

ENUMERATION(attribute_kinds, "kind of attribute", [TOSART_ATTRIBUTE_INT] = "int", [TOSART_ATTRIBUTE_BOOL] = "bool",
            [TOSART_ATTRIBUTE_ENUM] = "enum", [TOSART_ATTRIBUTE_REAL] = "real", [TOSART_ATTRIBUTE_INTS] = "ints",
            [TOSART_ATTRIBUTE_TEXT] = "text", [TOSART_ATTRIBUTE_BYTES] = "bytes", [TOSART_ATTRIBUTE_BLOCK] = "block");

#define RECORD tosart_tensor
static const layout tensor_layout =
    LAYOUT(RECORD_FIELD(info, tensor_info_layout), FIELD(data), FIELD(is_variable), FIELD(variable_name));
#undef RECORD

#define RECORD tosart_attribute
static const layout attribute_layout =
    LAYOUT(FIELD(name), NAMED_FIELD(kind, attribute_kinds), FIELD(integer), FIELD(real), FIELD(text),
           LIST_FIELD(ints, count), LIST_FIELD(bytes, count));
#undef RECORD

#define RECORD tosart_operator
static const layout operator_layout =
    LAYOUT(NAMED_FIELD(op, op_names), LIST_FIELD(inputs, input_count), LIST_FIELD(outputs, output_count),
           RECORDS_FIELD(attributes, attribute_count, attribute_layout), FIELD(location));
#undef RECORD

#define RECORD tosart_block
static const layout block_layout = LAYOUT(FIELD(name), RECORDS_FIELD(tensors, tensor_count, tensor_layout),
                                          RECORDS_FIELD(operators, operator_count, operator_layout),
                                          LIST_FIELD(inputs, input_count), LIST_FIELD(outputs, output_count));
#undef RECORD

#define RECORD tosart_region
static const layout region_layout = LAYOUT(FIELD(name), RECORDS_FIELD(blocks, block_count, block_layout));
#undef RECORD

#define RECORD tosart_graph
static const layout graph_layout = LAYOUT(FIELD(version), RECORDS_FIELD(regions, region_count, region_layout));
#undef RECORD

#define RECORD tosart_save_options
static const layout save_options_layout =
    LAYOUT(FIELD(version), FIELD(upgrade), RECORDS_FIELD(inputs, input_count, input_layout));
#undef RECORD

static void release_graph(void *graph) {
    tosart_graph_release(graph);
}

/* Gives the description, and the handle that keeps its constants' addresses valid. */
static PyObject *describe_graph(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle;
    tosart_model *model;
    if (!PyArg_ParseTuple(arguments, "O", &handle) || !model_argument(handle, &model))
        return NULL;
    const tosart_graph *graph;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_model_describe(model, &graph, &error));
    PyObject *owner = status ? raise_error(&error) : new_handle(graph, "tosart.graph", release_graph, handle);
    return owner ? Py_BuildValue("NN", record_to_python(&graph_layout, graph), owner) : NULL;
}

static PyObject *saved_bytes(const tosart_model *model, const tosart_save_options *options) {
    void *data;
    size_t size;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_model_save_memory(model, options, &data, &size, &error));
    if (status)
        return raise_error(&error);
    PyObject *bytes = PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
    free(data);
    return bytes;
}

/* Gives the bytes of the graph's file. */
static PyObject *build(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_graph, *given_options;
    if (!PyArg_ParseTuple(arguments, "OO", &given_graph, &given_options))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_graph *graph = record_from_python(kept, &graph_layout, given_graph);
    const tosart_load_options *options = graph ? record_from_python(kept, &load_options_layout, given_options) : NULL;
    if (!options)
        return NULL;
    tosart_model *model;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_model_build(graph, options, &model, &error));
    if (status)
        return raise_error(&error);
    PyObject *bytes = saved_bytes(model, NULL);
    tosart_model_release(model);
    return bytes;
}

/* Without a path it gives the bytes. */
static PyObject *save(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_model *model;
    PyObject *given_options, *given_path = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O|O", model_argument, &model, &given_options, &given_path))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_save_options *options = record_from_python(kept, &save_options_layout, given_options);
    if (options && !given_path)
        return saved_bytes(model, options);
    const char *path = options ? text_from_python(kept, given_path) : NULL;
    if (!path)
        return NULL;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_model_save_file(model, path, options, &error));
    return none_or_raise(status, &error);
}

PyMethodDef graph_functions[] = {FUNCTION(describe_graph), FUNCTION(build), FUNCTION(save), {0}};
