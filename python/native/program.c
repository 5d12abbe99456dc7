/* tosart/program.h: preparing a model for given inputs. */
#include "custom.h"
#include "records.h"

static const char program_kind[] = "tosart.program";

ENUMERATION(precision_names, "precision", [TOSART_PRECISION_NATIVE] = "native", [TOSART_PRECISION_FP64] = "fp64",
            [TOSART_PRECISION_FP64_BOUNDS] = "fp64-bounds");
ENUMERATION(tune_names, "tune", [TOSART_TUNE_FAST] = "fast", [TOSART_TUNE_OFF] = "off", [TOSART_TUNE_FULL] = "full");

#define RECORD tosart_program_options
static const layout options_layout = LAYOUT(
    FIELD(device), FIELD(threads), RECORDS_FIELD(inputs, input_count, input_layout), LIST_FIELD(tensors, tensor_count),
    FIELD(only_tensors), FIELD(strict), FIELD(unchecked), FIELD(arm_verdicts), NAMED_FIELD(level, level_names),
    NAMED_FIELD(precision, precision_names), NAMED_FIELD(tune, tune_names), FIELD(tune_seconds), FIELD(cache));
#undef RECORD

#define RECORD tosart_step_info
static const layout step_layout =
    LAYOUT(FIELD(operators), FIELD(kernel), RECORD_FIELD(output, tensor_info_layout), FIELD(operations));
#undef RECORD

static void release_program(void *program) {
    tosart_program_release(program);
}

int program_argument(PyObject *handle, void *program) {
    return (*(void **)program = PyCapsule_GetPointer(handle, program_kind)) != NULL;
}

/* Ctrl-C ends the search for the best kernels, which keeps what it has found. */
static bool carry_on(void *Py_UNUSED(user), size_t Py_UNUSED(done), size_t Py_UNUSED(total)) {
    return !is_interrupted();
}

static PyObject *create_program(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle, *given, *adapters, *plugins, *warn;
    tosart_model *model;
    if (!PyArg_ParseTuple(arguments, "OOO!O!O", &handle, &given, &PyList_Type, &adapters, &PyList_Type, &plugins,
                          &warn) ||
        !model_argument(handle, &model))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    tosart_program_options *options = record_from_python(kept, &options_layout, given);
    if (!options || !add_custom_ops(kept, adapters, plugins, options))
        return NULL;
    options->progress = carry_on;
    options->warn = pass_message;
    options->user = warn;

    tosart_program *program;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_program_create(model, options, &program, &error));
    if (!status && !PyErr_Occurred())
        return new_handle(program, program_kind, release_program, handle);
    tosart_program_release(program);
    return raise_error(&error);
}

static PyObject *describe_program(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_program *program;
    PyObject *inputs, *outputs, *variables;
    if (!PyArg_ParseTuple(arguments, "O&", program_argument, &program))
        return NULL;
    COLLECT(inputs, tosart_program_input_count(program), tensor_info_to_python(tosart_program_input(program, index)));
    COLLECT(outputs, tosart_program_output_count(program),
            tensor_info_to_python(tosart_program_output(program, index)));
    COLLECT(variables, tosart_program_variable_count(program),
            tensor_info_to_python(tosart_program_variable(program, index)));
    return Py_BuildValue("{sN sN sN sn}", "inputs", inputs, "outputs", outputs, "variables", variables, "batch_size",
                         (Py_ssize_t)tosart_program_batch_size(program));
}

static PyObject *step_to_python(tosart_step_info step) {
    return record_to_python(&step_layout, &step);
}

static PyObject *program_steps(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_program *program;
    PyObject *steps;
    if (!PyArg_ParseTuple(arguments, "O&", program_argument, &program))
        return NULL;
    COLLECT(steps, tosart_program_describe(program).step_count, step_to_python(tosart_program_step(program, index)));
    return steps;
}

PyMethodDef program_functions[] = {
    FUNCTION(load_plugin), FUNCTION(create_program), FUNCTION(describe_program), FUNCTION(program_steps), {0},
};
