/* The files of a run's folder. */
#include "common/json.h"
#include "common/output.h"
#include "common/report.h"
#include "run/result.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_FILE_STEM 200
#define TENSOR_PREFIX "tensor-"

static const char *const role_names[] = {[ROLE_OUTPUT] = "output", [ROLE_TENSOR] = "tensor", [ROLE_INPUT] = "input"};

/* Other bytes than these become %XX, so that no two names share a file and none leaves the folder. */
static char *tensor_path(const result_set *results, const result *output) {
    char stem[MAX_FILE_STEM + 32] = "", *end = stem;
    const char *name = output->tensor.name;
    for (; *name && end < stem + MAX_FILE_STEM; name++) {
        unsigned char byte = (unsigned char)*name;
        end += sprintf(end, isalnum(byte) || strchr("._-", byte) ? "%c" : "%%%02X", byte);
    }
    if (*name)
        sprintf(end, "~%zu", (size_t)(output - results->items));
    return format_text("%s/" TENSOR_PREFIX "%s%s", results->folder, stem, results->format->extension);
}

static char *numbered_path(const char *folder, result_role role, size_t number, const file_format *format) {
    return format_text("%s/%s-%zu%s", folder, role_names[role], number, format->extension);
}

static char *list_path(const result_set *results) {
    return format_text("%s/tensors.json", results->folder);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static void remove_unless_planned(const name_index *planned, const char *path) {
    if (exists(path) && !name_index_find(planned, path, NULL))
        output_remove(path);
}

/* Frees the path. Returns whether the file is there. */
static bool remove_earlier_result(const name_index *planned, char *path) {
    char *scales = scale_path(path);
    bool found = exists(path);
    remove_unless_planned(planned, path);
    if (found)
        remove_unless_planned(planned, scales);
    free(scales);
    free(path);
    return found;
}

/* The rest of the series that this run replaces. A run leaves no gap, so a file past one is the user's. */
static void remove_earlier_outputs(const result_set *results, const name_index *planned) {
    size_t number = 0;
    while (remove_earlier_result(planned, numbered_path(results->folder, ROLE_OUTPUT, number, results->format)))
        number++;
}

/* Nothing shows that a run wrote another series, so it stays. But it may be taken to belong with the new files. */
static void warn_of_other_series(const result_set *results, const name_index *planned, result_role role,
                                 const file_format *format) {
    char *first = numbered_path(results->folder, role, 0, format);
    if (exists(first) && !name_index_find(planned, first, NULL) && !output_is_protected(first))
        warn_user("%s stays, though it is not from this run", first);
    free(first);
}

static const char *listed_tensor_file(const json_t *list, size_t index) {
    const char *file = json_string_value(json_object_get(json_array_get(list, index), "file"));
    return file && strncmp(file, TENSOR_PREFIX, strlen(TENSOR_PREFIX)) == 0 && !strchr(file, '/') ? file : NULL;
}

/* A tensors.json of another form is the user's, and stays. */
static void remove_earlier_tensors(const result_set *results, const name_index *planned) {
    char *path = list_path(results);
    json_t *list = peek_at_json(path);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *file = listed_tensor_file(list, i);
        if (file)
            remove_earlier_result(planned, format_text("%s/%s", results->folder, file));
    }
    if (listed_tensor_file(list, 0))
        remove_unless_planned(planned, path);
    json_decref(list);
    free(path);
}

/* Frees the path. */
static void plan_path(name_index *planned, char *path) {
    output_check(path);
    name_index_add(planned, path, 0);
    free(path);
}

/* Samples keep a file open for each result. */
static void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

void plan_files(result_set *results) {
    const session *job = results->job;
    name_index planned = {0};
    for (result *output = results->items; output < results->items + results->count; output++) {
        if (output->tensor.block_size && (job->sampling != ONE_RUN || results->format != &npy_format))
            die("%s: '%s' is block-scaled, so it is written only as .npy files, and for one sample", job->model_path,
                output->tensor.name);
        output->path = output->role == ROLE_TENSOR
                           ? tensor_path(results, output)
                           : numbered_path(results->folder, output->role, output->number, results->format);
        plan_path(&planned, format_text("%s", output->path));
        if (output->tensor.block_size)
            plan_path(&planned, scale_path(output->path));
    }
    if (job->tensors.count)
        plan_path(&planned, list_path(results));

    remove_earlier_outputs(results, &planned);
    warn_of_other_series(results, &planned, ROLE_INPUT, results->format);
    warn_of_other_series(results, &planned, ROLE_OUTPUT, &npy_format); /* which `compare` would read */
    remove_earlier_tensors(results, &planned);
    name_index_release(&planned);
    allow_many_files();
}

static void begin_file(const file_format *format, result *output) {
    output->stream = output_open(output->path);
    char *identifier = format_text("%s_%zu", role_names[output->role], output->number);
    if (format->begin)
        format->begin(output->stream, identifier, &output->heading);
    free(identifier);
    output->data_start = ftello(output->stream);
}

/* Samples that come in order need no seek, so they can go to a pipe. */
static void move_to_sample(const file_format *format, result *output, size_t sample) {
    size_t sample_bytes = output->count * format->element_bytes(output->heading.encoding.type);
    if (sample != output->next_sample &&
        fseeko(output->stream, output->data_start + (off_t)(sample * sample_bytes), SEEK_SET) != 0)
        die("%s: cannot write: %s", output->path, strerror(errno));
    output->next_sample = sample + 1;
}

void write_sample(const result_set *results, result *output, size_t sample, const void *elements) {
    const file_format *format = results->format;
    size_t samples = output->heading.samples;
    if (output->samples_written == 0)
        begin_file(format, output);
    move_to_sample(format, output, sample);
    format->write(output->stream, output->heading.encoding.type, elements, sample * output->count, output->count);
    if (ferror(output->stream))
        die("%s: cannot write: %s", output->path, strerror(errno));
    if (++output->samples_written < samples)
        return;
    move_to_sample(format, output, samples);
    fputs(format->ending, output->stream);
    if (samples == 1)
        output_close(output->stream);
    write_scales(output->path, &output->tensor, elements);
}

void write_tensor_list(const result_set *results) {
    if (results->job->tensors.count == 0)
        return;
    json_t *list = json_array();
    for (const result *output = results->items; output < results->items + results->count; output++) {
        if (output->role != ROLE_TENSOR)
            continue;
        json_t *entry = json_encoded_tensor(&output->tensor, &output->heading.encoding);
        json_object_set_new(entry, "operator", json_string(session_producer_name(results->job, output->number)));
        json_object_set_new(entry, "file", json_string(basename(output->path)));
        json_array_append_new(list, entry);
    }
    char *path = list_path(results);
    write_json(list, output_open(path));
    free(path);
}
