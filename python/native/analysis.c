/* tosart/analysis.h: statistics and comparison. */
#include "ndarray.h"
#include "records.h"

static const char stats_kind[] = "tosart.stats";

#define RECORD tosart_summary
static const layout summary_layout =
    LAYOUT(FIELD(finite), FIELD(nans), FIELD(infinities), FIELD(least), FIELD(most), FIELD(sum));
#undef RECORD

#define RECORD tosart_tensor_stats
static const layout tensor_stats_layout =
    LAYOUT(FIELD(name), NAMED_FIELD(type, type_names), NAMED_FIELD(producer, op_names), FIELD(count),
           RECORD_FIELD(values, summary_layout), FIELD(saturated_low), FIELD(saturated_high), FIELD(headroom_bits));
#undef RECORD

typedef struct stats_request {
    const char *const *tensors;
    size_t count;
    bool histograms;
} stats_request;

#define RECORD stats_request
static const layout stats_request_layout = LAYOUT(LIST_FIELD(tensors, count), FIELD(histograms));
#undef RECORD

#define RECORD tosart_compare_options
static const layout compare_options_layout = LAYOUT(FIELD(tolerance), FIELD(scale), FIELD(zero_point));
#undef RECORD

#define RECORD tosart_compared_value
static const layout compared_value_layout = LAYOUT(FIELD(is_integer), FIELD(integer), FIELD(real));
#undef RECORD

#define RECORD tosart_difference
static const layout difference_layout =
    LAYOUT(FIELD(differing), FIELD(first_at), RECORD_FIELD(first_a, compared_value_layout),
           RECORD_FIELD(first_b, compared_value_layout), FIELD(largest_error), FIELD(largest_at), FIELD(sqnr));
#undef RECORD

static void release_stats(void *stats) {
    tosart_stats_release(stats);
}

static int stats_argument(PyObject *handle, void *stats) {
    return (*(void **)stats = PyCapsule_GetPointer(handle, stats_kind)) != NULL;
}

static PyObject *create_stats(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle, *given;
    tosart_model *model;
    if (!PyArg_ParseTuple(arguments, "OO", &handle, &given) || !model_argument(handle, &model))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const stats_request *request = record_from_python(kept, &stats_request_layout, given);
    tosart_stats *stats;
    tosart_error error;
    if (!request || tosart_stats_create(model, request->tensors, request->count, request->histograms, &stats, &error))
        return raise_error(&error);
    return new_handle(stats, stats_kind, release_stats, handle);
}

static PyObject *add_to_stats(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_stats *stats;
    tosart_program *program;
    PyObject *arrays;
    if (!PyArg_ParseTuple(arguments, "O&O&O", stats_argument, &stats, program_argument, &program, &arrays))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    size_t count = tosart_program_output_count(program);
    void **outputs = keep_zeros(kept, count * sizeof *outputs);
    if (!outputs || !find_elements(arrays, count, outputs))
        return NULL;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_stats_add(stats, program, outputs, &error));
    return none_or_raise(status, &error);
}

static PyObject *histogram_to_python(const tosart_histogram *histogram) {
    if (!histogram)
        return Py_NewRef(Py_None);
    PyObject *counts;
    COLLECT(counts, TOSART_HISTOGRAM_BINS, PyLong_FromSize_t(histogram->counts[index]));
    return Py_BuildValue("iN", histogram->exponent, counts);
}

static PyObject *tensor_stats(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tosart_stats *stats;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(arguments, "O&n", stats_argument, &stats, &index))
        return NULL;
    tosart_tensor_stats tensor = tosart_stats_tensor(stats, (size_t)index);
    PyObject *members = record_to_python(&tensor_stats_layout, &tensor);
    return members ? Py_BuildValue("NN", members, histogram_to_python(tensor.histogram)) : NULL;
}

static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_a, *given_b, *given_options;
    if (!PyArg_ParseTuple(arguments, "OOO", &given_a, &given_b, &given_options))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_array *a = record_from_python(kept, &array_layout, given_a);
    const tosart_array *b = a ? record_from_python(kept, &array_layout, given_b) : NULL;
    const tosart_compare_options *options = b ? record_from_python(kept, &compare_options_layout, given_options) : NULL;
    if (!options)
        return NULL;
    tosart_difference difference;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_compare(a, b, options, &difference, &error));
    return status ? raise_error(&error) : record_to_python(&difference_layout, &difference);
}

static PyObject *location_origin(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O", &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const char *location = text_from_python(kept, given);
    return location ? text_to_python(tosart_location_origin(location).text) : NULL;
}

PyMethodDef analysis_functions[] = {
    FUNCTION(create_stats), FUNCTION(add_to_stats),    FUNCTION(tensor_stats),
    FUNCTION(compare),      FUNCTION(location_origin), {0},
};
