/* Which of the user's arrays goes to which input, and what shape that gives it. */
#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct source_list {
    input_source *items;
    size_t count;
} source_list;

static void assign(session *job, size_t index, input_source source) {
    if (job->sources[index].array)
        fail("%s: input '%s' is given twice: by %s and by %s", job->model_path,
             tosart_model_input(job->model, index).name, job->sources[index].array->origin, source.array->origin);
    job->sources[index] = source;
}

static bool find_input(const session *job, const char *name, size_t *index) {
    for (*index = 0; name && *index < job->input_count; ++*index) {
        if (strcmp(tosart_model_input(job->model, *index).name, name) == 0)
            return true;
    }
    return false;
}

/* numpy.savez calls the arrays that it gets without names arr_0, arr_1 and so on. */
static void bind_members(session *job, const array_file *file, const char *path, source_list *unnamed) {
    unnamed->items = reallocate(unnamed->items, unnamed->count + file->count, sizeof *unnamed->items);
    for (size_t i = 0; i < file->count; i++) {
        const array_member *member = &file->members[i];
        input_source source = {.array = &member->array, .path = path, .file = file};
        size_t index = 0;
        if (find_input(job, member->name, &index))
            assign(job, index, source);
        else if (file->count == 1 || strncmp(member->name, "arr_", 4) == 0)
            unnamed->items[unnamed->count++] = source;
        else
            warn_user("warning: %s is left out: the model has no input of that name", member->origin);
    }
}

static void bind_argument(session *job, const char *argument, array_file *file, source_list *unnamed) {
    size_t index = 0;
    const char *path = NULL;
    bool named = split_input_name(job->model, argument, &index, &path);
    if (!named && strchr(argument, '=') && access(argument, F_OK) != 0)
        fail("%s is no file, and %s has no input of that name; its inputs are: %s", argument, job->model_path,
             describe_inputs(job->model));
    *file = array_file_open(path);
    if (named) {
        const npy_array *array = array_file_pick(file, path, tosart_model_input(job->model, index).name);
        assign(job, index, (input_source){.array = array, .path = path, .file = file});
    } else {
        bind_members(job, file, path, unnamed);
    }
}

static void bind_arrays(session *job) {
    source_list unnamed = {0};
    for (size_t i = 0; i < job->arguments.count; i++)
        bind_argument(job, job->arguments.items[i], &job->files[i], &unnamed);
    size_t given = unnamed.count, next = 0;
    for (size_t i = 0; i < job->input_count; i++) {
        if (job->sources[i].array)
            given++;
        else if (next < unnamed.count)
            job->sources[i] = unnamed.items[next++];
    }
    free(unnamed.items);
    if (given > job->input_count || (given < job->input_count && !job->random_inputs))
        fail("%s: the model expects %zu input%s, but %zu %s given; its inputs are: %s", job->model_path,
             job->input_count, job->input_count == 1 ? "" : "s", given, given == 1 ? "was" : "were",
             describe_inputs(job->model));
}

static bool fits(const tosart_tensor_info *input, const input_shape *shape) {
    if (input->rank >= 0 && input->rank != shape->rank)
        return false;
    for (int axis = 0; axis < input->rank; axis++) {
        if (input->dims[axis] >= 0 && input->dims[axis] != shape->dims[axis])
            return false;
    }
    return true;
}

static input_shape smallest_shape(const tosart_tensor_info *input) {
    input_shape shape = {.rank = input->rank};
    for (int axis = 0; axis < input->rank; axis++)
        shape.dims[axis] = input->dims[axis] < 0 ? 1 : input->dims[axis];
    return shape;
}

/* Samples lie along an extra leading axis, or along the model's own if that is 1 or dynamic. */
static void shape_from_array(const session *job, const tosart_tensor_info *input, input_source *source) {
    const npy_array *array = source->array;
    bool extra_axis = job->batch && array->rank > 0 && (input->rank < 0 || array->rank == input->rank + 1);
    bool own_axis = job->batch && input->rank > 0 && array->rank == input->rank && input->type != TOSART_SHAPE &&
                    (input->dims[0] == 1 || input->dims[0] < 0) && array->dims[0] != 1;
    source->has_samples = extra_axis || own_axis;
    source->shape.rank = array->rank - extra_axis;
    if (source->shape.rank > TOSART_MAX_RANK)
        fail("%s: the array has rank %d, and a tensor at most %d", array->origin, array->rank, TOSART_MAX_RANK);
    memcpy(source->shape.dims, array->dims + extra_axis, (size_t)source->shape.rank * sizeof *array->dims);
    if (own_axis)
        source->shape.dims[0] = 1;
    if (array->rank == 0 && input->rank > 0 && input->bytes == tosart_type_size(input->type))
        source->shape = smallest_shape(input); /* a scalar serves for [1] */
    if (fits(input, &source->shape))
        return;
    bool stacked = !job->batch && array->rank == input->rank + 1;
    fail("%s: '%s' expects shape %s%s, but the array has shape %s%s", array->origin, input->name,
         shape_text(input->rank, input->dims).text, job->batch ? " for each sample" : "",
         shape_text(array->rank, array->dims).text, stacked ? "; for a stack of samples, use `run --batch'" : "");
}

static void apply_shape_option(session *job, const char *text) {
    input_shape shape;
    size_t index = parse_shape(job->model, text, &shape);
    tosart_tensor_info input = tosart_model_input(job->model, index);
    if (job->sources[index].array)
        fail("--shape %s: '%s' takes its shape from %s", text, input.name, job->sources[index].array->origin);
    if (!fits(&input, &shape))
        fail("--shape %s: '%s' expects shape %s", text, input.name, shape_text(input.rank, input.dims).text);
    job->sources[index].shape = shape;
    job->sources[index].has_shape = true;
}

static void count_samples(session *job) {
    const npy_array *first = NULL;
    for (size_t i = 0; i < job->input_count; i++) {
        const npy_array *array = job->sources[i].array;
        if (!job->sources[i].has_samples)
            continue;
        if (first && array->dims[0] != first->dims[0])
            fail("%s holds %zu samples, but %s holds %zu", first->origin, (size_t)first->dims[0], array->origin,
                 (size_t)array->dims[0]);
        first = array;
    }
    job->sample_count = first ? (size_t)first->dims[0] : 1;
    if (first && job->sample_count == 0)
        fail("%s: the array holds no samples", first->origin);
}

/* Before the program is prepared, which may take long. */
static void check_type(const tosart_tensor_info *input, const npy_array *array) {
    tosart_error error;
    or_exit(npy_read(array, input, 0, 0, &(char){0}, &error), &error);
}

void session_bind_inputs(session *job) {
    job->sources = allocate(job->input_count, sizeof *job->sources);
    job->files = allocate(job->arguments.count, sizeof *job->files);
    bind_arrays(job);
    for (size_t i = 0; i < job->shapes.count; i++)
        apply_shape_option(job, job->shapes.items[i]);
    for (size_t i = 0; i < job->input_count; i++) {
        tosart_tensor_info input = tosart_model_input(job->model, i);
        input_source *source = &job->sources[i];
        if (source->array) {
            shape_from_array(job, &input, source);
            check_type(&input, source->array);
        } else if (!source->has_shape) {
            if (input.rank < 0)
                fail("%s: '%s' has no rank; give it an array or --shape", job->model_path, input.name);
            source->shape = smallest_shape(&input);
        }
    }
    count_samples(job);
}
