/* tosart/clcache.h. */
#include <tosart/clcache.h>

#include "records.h"

/* In a cache, a list is a struct of its own, and NULL is a field that the file lacks. */
/* clang-format off */
#define CACHE_LAYOUT(...) {.size = sizeof(RECORD), .fields = (const field[]){__VA_ARGS__, {0}}, .has_absences = true}
#define VALUES(list) {.name = #list, ITEMS(list.at, list.count), .kind = KIND_OF(*MEMBER(list.at))}
#define TABLES(list, inner) {.name = #list, ITEMS(list.at, list.count), .kind = VALUE_RECORD, .layout = &(inner)}
/* clang-format on */

#define RECORD tosart_clcache_program
static const layout program_layout =
    CACHE_LAYOUT(VALUES(buffer), FIELD(program), FIELD(kernel), FIELD(build_info), FIELD(md5));
#undef RECORD

#define RECORD tosart_clcache_tuning
static const layout tuning_layout =
    CACHE_LAYOUT(FIELD(key), VALUES(global_size), VALUES(local_size), FIELD(time_cost), FIELD(name), FIELD(md5));
#undef RECORD

#define RECORD tosart_clcache_gemm
static const layout gemm_layout = CACHE_LAYOUT(VALUES(gemm_size), VALUES(param_info), FIELD(md5));
#undef RECORD

#define RECORD tosart_clcache_pre_param
static const layout pre_param_layout = CACHE_LAYOUT(FIELD(name), FIELD(data));
#undef RECORD

#define RECORD tosart_clcache_backend
static const layout backend_layout =
    CACHE_LAYOUT(FIELD(device_name), FIELD(driver_version), FIELD(mnn_version), TABLES(programs, program_layout),
                 TABLES(tunings, tuning_layout), TABLES(gemm, gemm_layout), TABLES(pre_params, pre_param_layout));
#undef RECORD

#define RECORD tosart_clcache_tensor
static const layout tensor_layout = CACHE_LAYOUT(VALUES(shape));
#undef RECORD

#define RECORD tosart_clcache_op
static const layout op_layout =
    CACHE_LAYOUT(FIELD(name), FIELD(type), TABLES(inputs, tensor_layout), TABLES(outputs, tensor_layout));
#undef RECORD

#define RECORD tosart_clcache
static const layout cache_layout =
    CACHE_LAYOUT(FIELD(layout), VALUES(prefix), TABLES(backends, backend_layout), TABLES(tuned, op_layout));
#undef RECORD

#define RECORD tosart_clcache_prune_options
static const layout prune_layout =
    LAYOUT(FIELD(device_name), FIELD(driver_version), FIELD(invert), FIELD(keep_tunings));
#undef RECORD

#define RECORD tosart_clcache_convert_options
static const layout convert_layout = LAYOUT(FIELD(layout), FIELD(device_name), FIELD(driver_version), VALUES(prefix));
#undef RECORD

/* Releases the cache. */
static PyObject *cache_or_raise(tosart_status status, const tosart_clcache *cache, const tosart_error *error) {
    PyObject *result = status || PyErr_Occurred() ? raise_error(error) : record_to_python(&cache_layout, cache);
    if (!status)
        tosart_clcache_release(cache);
    return result;
}

/* Takes bytes or a path. */
static PyObject *load_cache(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *source;
    if (!PyArg_ParseTuple(arguments, "O", &source))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_clcache *cache;
    tosart_error error;
    tosart_status status;
    if (PyBytes_Check(source)) {
        status = tosart_clcache_load_memory(PyBytes_AsString(source), (size_t)PyBytes_Size(source), &cache, &error);
    } else {
        const char *path = text_from_python(kept, source);
        if (!path)
            return NULL;
        WITHOUT_GIL(status = tosart_clcache_load_file(path, &cache, &error));
    }
    return cache_or_raise(status, cache, &error);
}

static void make_bytes(void *bytes, const void *data, size_t size) {
    *(PyObject **)bytes = PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
}

static PyObject *cache_to_bytes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given, *bytes = NULL;
    if (!PyArg_ParseTuple(arguments, "O", &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_clcache *cache = record_from_python(kept, &cache_layout, given);
    tosart_error error;
    return !cache || tosart_clcache_save_memory(cache, make_bytes, &bytes, &error) ? raise_error(&error) : bytes;
}

static bool keep_waiting(void *warn, const char *notice) {
    if (notice)
        pass_message(warn, notice);
    return !is_interrupted();
}

static PyObject *write_cache(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_cache, *given_path, *warn;
    int merges;
    if (!PyArg_ParseTuple(arguments, "OOpO", &given_cache, &given_path, &merges, &warn))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_clcache *cache = record_from_python(kept, &cache_layout, given_cache);
    const char *path = cache ? text_from_python(kept, given_path) : NULL;
    if (!path)
        return NULL;
    tosart_error error;
    tosart_status status;
    if (merges)
        WITHOUT_GIL(status = tosart_clcache_update_file_waiting(cache, path, keep_waiting, warn, &error));
    else
        WITHOUT_GIL(status = tosart_clcache_save_file_waiting(cache, path, keep_waiting, warn, &error));
    return none_or_raise(status, &error);
}

static PyObject *check_cache(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given, *report;
    int is_for_mnn;
    if (!PyArg_ParseTuple(arguments, "OpO", &given, &is_for_mnn, &report))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_clcache *cache = record_from_python(kept, &cache_layout, given);
    tosart_error error;
    if (!cache)
        return NULL;
    return none_or_raise(
        (is_for_mnn ? tosart_clcache_check_for_mnn : tosart_clcache_check)(cache, pass_message, report, &error),
        &error);
}

static PyObject *merge_caches(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O", &given))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    size_t count;
    const tosart_clcache *caches = records_from_python(kept, &cache_layout, given, &count);
    const tosart_clcache **pointers = caches ? keep_zeros(kept, count * sizeof *pointers) : NULL;
    if (!pointers)
        return NULL;
    for (size_t i = 0; i < count; i++)
        pointers[i] = &caches[i];
    const tosart_clcache *merged;
    tosart_error error;
    tosart_status status = tosart_clcache_merge(pointers, count, &merged, &error);
    return cache_or_raise(status, merged, &error);
}

static PyObject *prune_cache(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_cache, *given_options;
    if (!PyArg_ParseTuple(arguments, "OO", &given_cache, &given_options))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_clcache *cache = record_from_python(kept, &cache_layout, given_cache), *pruned;
    const tosart_clcache_prune_options *options = cache ? record_from_python(kept, &prune_layout, given_options) : NULL;
    if (!options)
        return NULL;
    tosart_error error;
    tosart_status status = tosart_clcache_prune(cache, options, &pruned, &error);
    return cache_or_raise(status, pruned, &error);
}

static PyObject *convert_cache(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_cache, *given_options, *warn;
    if (!PyArg_ParseTuple(arguments, "OOO", &given_cache, &given_options, &warn))
        return NULL;
    OWNED PyObject *kept = PyList_New(0);
    const tosart_clcache *cache = record_from_python(kept, &cache_layout, given_cache), *converted;
    tosart_clcache_convert_options *options = cache ? record_from_python(kept, &convert_layout, given_options) : NULL;
    if (!options)
        return NULL;
    options->warn = pass_message;
    options->user = warn;
    tosart_error error;
    tosart_status status = tosart_clcache_convert(cache, options, &converted, &error);
    return cache_or_raise(status, converted, &error);
}

PyMethodDef clcache_functions[] = {
    FUNCTION(load_cache),   FUNCTION(cache_to_bytes), FUNCTION(write_cache),   FUNCTION(check_cache),
    FUNCTION(merge_caches), FUNCTION(prune_cache),    FUNCTION(convert_cache), {0},
};
