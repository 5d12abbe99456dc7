#include "custom.h"

#include "records.h"

#define RECORD tosart_custom_op
static const layout custom_op_layout = LAYOUT(FIELD(domain_name), FIELD(operator_name));
#undef RECORD

#define RECORD tosart_custom_node
static const layout node_layout =
    LAYOUT(LIST_FIELD(attributes, attribute_bytes), RECORDS_FIELD(inputs, input_count, tensor_info_layout),
           RECORDS_FIELD(outputs, output_count, tensor_info_layout));
#undef RECORD

static bool state_shapes(PyObject *adapter, const tosart_custom_node *node) {
    OWNED PyObject *stated = PyObject_CallMethod(adapter, "shapes", "N", record_to_python(&node_layout, node));
    OWNED PyObject *kept = PyList_New(0);
    size_t count;
    const tosart_input *shapes = stated ? records_from_python(kept, &input_layout, stated, &count) : NULL;
    for (size_t i = 0; shapes && i < count && i < node->output_count; i++)
        tosart_custom_set_shape(node, i, shapes[i].rank, shapes[i].dims);
    return shapes;
}

static bool compute(PyObject *adapter, const tosart_custom_node *node, const void *const *inputs,
                    void *const *outputs) {
    PyObject *sources, *targets;
    COLLECT(sources, node->input_count, PyLong_FromVoidPtr((void *)inputs[index]));
    COLLECT(targets, node->output_count, PyLong_FromVoidPtr(outputs[index]));
    OWNED PyObject *result =
        PyObject_CallMethod(adapter, "run", "NNN", record_to_python(&node_layout, node), sources, targets);
    return result;
}

/* The exception stays set in the thread, and is raised once the library has returned. */
static tosart_status raised(tosart_error *error) {
    *error = (tosart_error){TOSART_INVALID_ARGUMENT, "its Python function raised an exception"};
    return error->status;
}

static tosart_status prepare_node(void *adapter, const tosart_custom_node *node, void **state, tosart_error *error) {
    *state = NULL;
    PyGILState_STATE gil = PyGILState_Ensure();
    bool succeeded = !PyErr_Occurred() && state_shapes(adapter, node);
    PyGILState_Release(gil);
    return succeeded ? TOSART_OK : raised(error);
}

static tosart_status run_node(void *adapter, void *Py_UNUSED(state), const tosart_custom_node *node,
                              const void *const *inputs, void *const *outputs, tosart_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    bool succeeded = !PyErr_Occurred() && compute(adapter, node, inputs, outputs);
    PyGILState_Release(gil);
    return succeeded ? TOSART_OK : raised(error);
}

static const char plugin_kind[] = "tosart.plugin";

PyObject *load_plugin(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O", &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const char *path = text_from_python(kept, given);
    const tosart_plugin *plugin;
    tosart_error error;
    if (!path || tosart_plugin_load(path, &plugin, &error))
        return raise_error(&error);
    return PyCapsule_New((void *)plugin, plugin_kind, NULL);
}

static const tosart_plugin *plugin_at(PyObject *plugins, Py_ssize_t index) {
    return PyCapsule_GetPointer(PyList_GetItem(plugins, index), plugin_kind);
}

bool add_custom_ops(PyObject *kept, PyObject *adapters, PyObject *plugins, tosart_program_options *options) {
    size_t count;
    const tosart_custom_op *named = records_from_python(kept, &custom_op_layout, adapters, &count);
    if (!named)
        return false;
    size_t total = count;
    for (Py_ssize_t i = 0; i < PyList_Size(plugins); i++)
        total += plugin_at(plugins, i)->op_count;
    tosart_custom_op *ops = keep_zeros(kept, total * sizeof *ops);
    if (!ops)
        return false;

    for (size_t i = 0; i < count; i++) {
        ops[i] = named[i];
        ops[i].user = PyList_GetItem(adapters, (Py_ssize_t)i);
        ops[i].prepare = prepare_node;
        ops[i].run = run_node;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(plugins); i++) {
        const tosart_plugin *plugin = plugin_at(plugins, i);
        for (size_t j = 0; j < plugin->op_count; j++)
            ops[count++] = plugin->ops[j];
    }
    options->custom_ops = ops;
    options->custom_op_count = total;
    return true;
}
