/* tosart/device.h, and the processors that the library may use. */
#include "records.h"

#include "os/processor.h"

#define RECORD tosart_device_info
static const layout device_layout =
    LAYOUT(FIELD(id), FIELD(kind), FIELD(name), FIELD(vendor), FIELD(version), FIELD(driver_version),
           FIELD(memory_bytes), FIELD(compute_units), FIELD(has_fp16), FIELD(has_integer_dot));
#undef RECORD

static PyObject *device_to_python(tosart_device_info device) {
    return record_to_python(&device_layout, &device);
}

static PyObject *opencl_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    size_t count;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_opencl_device_count(&count, &error));
    if (status)
        return raise_error(&error);
    PyObject *devices;
    COLLECT(devices, count, device_to_python(tosart_opencl_device(index)));
    return devices;
}

static PyObject *parse_device(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O", &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const char *name = text_from_python(kept, given), *kind;
    size_t index;
    tosart_error error;
    if (!name || tosart_device_parse(name, &kind, &index, &error))
        return raise_error(&error);
    return Py_BuildValue("sN", kind, PyLong_FromSize_t(index));
}

static PyObject *available_cpus(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return PyLong_FromLong(os_available_cpus());
}

PyMethodDef device_functions[] = {FUNCTION(opencl_devices), FUNCTION(parse_device), FUNCTION(available_cpus), {0}};
