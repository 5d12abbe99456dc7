/* desc.json, with the flags that replace its keys. */
#include "arrays/array_file.h"
#include "common/output.h"
#include "common/report.h"
#include "reference_model/request.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_DESCRIPTION "desc.json"

char *join_path(const char *folder, const char *file) {
    return *file == '/' || strcmp(folder, ".") == 0 ? format_text("%s", file) : format_text("%s/%s", folder, file);
}

const char *listed_name(const tensor_files *list, size_t index) {
    return json_string_value(json_array_get(list->names, index));
}

const char *listed_file(const tensor_files *list, size_t index) {
    return json_string_value(json_array_get(list->files, index));
}

/* NULL, which counts as empty, if there is none. */
static json_t *text_list_at(const request *job, const char *key) {
    json_t *list = json_object_get(job->description, key);
    bool fits = !list || json_is_null(list) || json_is_array(list);
    for (size_t i = 0; i < json_array_size(list); i++)
        fits &= json_is_string(json_array_get(list, i));
    if (!fits)
        die("%s: \"%s\" must be a list of strings", job->description_path, key);
    return list;
}

static tensor_files tensor_files_at(const request *job, const char *names_key, const char *files_key) {
    json_t *names = text_list_at(job, names_key), *files = text_list_at(job, files_key);
    if (json_array_size(names) != json_array_size(files))
        die("%s and %s must be equally long, but have %zu and %zu entries", names_key, files_key,
            json_array_size(names), json_array_size(files));
    return (tensor_files){names_key, names, files, json_array_size(names)};
}

void read_description(request *job) {
    /* As in Arm's model, flags that name the graph make up for a missing description. */
    const char *path = job->description_path = job->description_path ? job->description_path : DEFAULT_DESCRIPTION;
    bool absent = json_object_get(job->overrides, "tosa_file") && access(path, F_OK) != 0;
    job->description = absent ? json_object() : read_json(path);
    if (json_object_update(job->description, job->overrides) != 0)
        die("%s: a test description is a JSON object, with keys such as \"tosa_file\"", path);

    const char *slash = strrchr(path, '/');
    job->description_folder = slash ? format_text("%.*s", (int)(slash - path), path) : format_text(".");
    job->input_folder = job->input_folder ? job->input_folder : job->description_folder;
    job->output_folder = job->output_folder ? job->output_folder : job->description_folder;

    const char *model = json_string_value(json_object_get(job->description, "tosa_file"));
    if (!model || !*model)
        die("%s: \"tosa_file\" must name the graph", path);
    job->model_path = join_path(job->input_folder, model);
    job->inputs = tensor_files_at(job, "ifm_name", "ifm_file");
    job->outputs = tensor_files_at(job, "ofm_name", "ofm_file");
    job->variables = tensor_files_at(job, "variable_name", "variable_file");
    job->needs_bounds =
        json_is_true(json_object_get(json_object_get(job->description, "test_requirements"), "bounds_file_required"));
}

/* With its scales, if it has any. */
static void protect_array(const char *path) {
    char *scales = scale_path(path);
    output_protect(path);
    output_protect(scales);
    free(scales);
}

void protect_inputs(const request *job) {
    output_protect(job->model_path);
    if (job->schema_path)
        output_protect(job->schema_path);
    for (size_t i = 0; i < job->inputs.count; i++) {
        char *path = join_path(job->input_folder, listed_file(&job->inputs, i));
        protect_array(path);
        free(path);
    }
    for (size_t i = 0; i < job->variables.count; i++) {
        char *path = join_path(job->input_folder, listed_file(&job->variables, i));
        if (job->write_outputs)
            output_check(path);
        if (job->read_variables)
            protect_array(path);
        free(path);
    }
}

void release_description(request *job) {
    json_decref(job->description);
    json_decref(job->overrides);
    free(job->description_folder);
    free(job->model_path);
}
