/* The shape that each input gets from its array, and which arrays hold samples. */
#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>
#include <string.h>

/* Each costs a walk of the graph. */
#define MAX_TIED_INPUTS 256

static input_shape make_shape(int rank, const int64_t *dims) {
    input_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = dims[axis];
    return shape;
}

static input_shape smallest_shape(const tosart_tensor_info *input) {
    input_shape shape = {.rank = input->rank};
    for (int axis = 0; axis < input->rank; axis++)
        shape.dims[axis] = input->dims[axis] < 0 ? 1 : input->dims[axis];
    return shape;
}

static bool is_shape(const input_shape *shape, int rank, const int64_t *dims) {
    return rank == shape->rank && memcmp(dims, shape->dims, (size_t)rank * sizeof *dims) == 0;
}

/* A .tflite file declares a size for each dynamic dimension. */
static void shape_random_input(const session *job, const tosart_tensor_info *input, input_source *source) {
    if (is_tflite(job->model))
        source->shape.rank = -1;
    else if (input->rank >= 0)
        source->shape = smallest_shape(input);
    else
        die("%s: '%s' has no rank; give it an array or --shape", job->model_path, input->name);
}

/* Samples of a dynamic leading axis have size 1 there. A single run's bytes can settle any one dynamic axis. */
static input_shape guess_raw_shape(const session *job, const tosart_tensor_info *input, const npy_array *bytes) {
    input_shape shape = smallest_shape(input);
    int dynamic_axes = 0, last_dynamic = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        if (input->dims[axis] < 0) {
            dynamic_axes++;
            last_dynamic = axis;
        }
    }
    if (input->rank < 0 || dynamic_axes > 1 || (job->sampling != ONE_RUN && last_dynamic > 0))
        die("%s: a raw file has no shape, and '%s' is %s; give --shape", bytes->origin, input->name,
            tensor_text(input).text);
    size_t row_bytes = element_count(shape.rank, shape.dims) * tosart_type_size(input->type);
    if (dynamic_axes && job->sampling == ONE_RUN && row_bytes && bytes->stored.count > row_bytes)
        shape.dims[last_dynamic] = (int64_t)(bytes->stored.count / row_bytes);
    return shape;
}

/* Makes the file's bytes an array of the input's own type. */
static void shape_raw_input(const session *job, const tosart_tensor_info *input, bool is_given, input_source *source) {
    npy_array *array = &source->array;
    if (input->block_size)
        die("%s: '%s' is block-scaled, and needs .npy files", array->origin, input->name);
    if (!is_given)
        source->shape = guess_raw_shape(job, input, array);
    size_t size = tosart_type_size(input->type), file_size = array->stored.count, bytes = size;
    for (int axis = 0; axis < source->shape.rank; axis++) {
        if (__builtin_mul_overflow(bytes, (size_t)source->shape.dims[axis], &bytes))
            bytes = SIZE_MAX;
    }
    bool is_multiple = bytes && file_size > bytes && file_size % bytes == 0;
    if (file_size != bytes && !(is_multiple && job->sampling != ONE_RUN))
        die("%s: '%s' is %s %s, which takes %zu bytes, but the file has %zu%s", array->origin, input->name,
            tosart_type_name(input->type), shape_text(source->shape.rank, source->shape.dims).text, bytes, file_size,
            is_multiple ? "; for several samples or frames, use --batch or --stream" : "");
    array->stored.kind = npy_kind_of(input->type);
    array->stored.item_size = size;
    array->stored.count = size ? file_size / size : 0;
    source->has_samples = is_multiple;
    array->rank = 0;
    if (is_multiple)
        array->dims[array->rank++] = (int64_t)(file_size / bytes);
    for (int axis = 0; axis < source->shape.rank; axis++)
        array->dims[array->rank++] = source->shape.dims[axis];
}

/* Samples lie along an extra leading axis, or along the model's own if that is 1 or dynamic. */
static void shape_from_array(const session *job, const tosart_tensor_info *input, input_source *source) {
    const npy_array *array = &source->array;
    bool may_split = job->sampling != ONE_RUN && array->rank > 0;
    bool has_extra_axis = may_split && (input->rank < 0 || array->rank == input->rank + 1);
    bool has_own_axis = may_split && array->rank == input->rank && input->type != TOSART_SHAPE &&
                        (input->dims[0] == 1 || input->dims[0] < 0) && array->dims[0] != 1;
    int first_axis = has_extra_axis ? 1 : 0, rank = array->rank - first_axis;
    if (rank > TOSART_MAX_RANK)
        die("%s: the array has rank %d, and a tensor at most %d", array->origin, array->rank, TOSART_MAX_RANK);
    source->has_samples = has_extra_axis || has_own_axis;
    source->shape = make_shape(rank, array->dims + first_axis);
    if (has_own_axis)
        source->shape.dims[0] = 1;
    if (array->rank == 0 && input->rank > 0 && input->bytes == tosart_type_size(input->type))
        source->shape = smallest_shape(input); /* a scalar serves for [1] */

    tosart_error error;
    if (tosart_check_shape(input, source->shape.rank, source->shape.dims, &error) == TOSART_OK)
        return;
    const char *advice = source->has_samples ? " in each sample" : "";
    if (job->sampling == ONE_RUN && input->rank >= 0 && array->rank == input->rank + 1)
        advice = "; for a stack of samples, use `run --batch'";
    die("%s: %s%s", array->origin, error.message, advice);
}

/* With an array, --shape tells one sample from a stack of them. */
static void match_given_shape(const session *job, const tosart_tensor_info *input, input_source *source) {
    input_shape given = source->shape;
    if (job->sampling == ONE_RUN)
        die("--shape: '%s' takes its shape from %s", input->name, source->array.origin);
    if (is_shape(&given, source->array.rank, source->array.dims))
        return;
    shape_from_array(job, input, source);
    if (!is_shape(&given, source->shape.rank, source->shape.dims))
        die("%s: --shape gives '%s' the shape %s, but the array has shape %s", source->array.origin, input->name,
            shape_text(given.rank, given.dims).text, shape_text(source->array.rank, source->array.dims).text);
}

/* Returns whether an array that was taken for samples could as well be one tensor that all samples share. */
static bool shape_input(session *job, size_t index, const tosart_input *given) {
    tosart_tensor_info input = tosart_model_input(job->model, index);
    input_source *source = &job->sources[index];
    if (given->dims) {
        source->shape = make_shape(given->rank, given->dims);
        if (tosart_check_shape(&input, given->rank, given->dims, NULL) != TOSART_OK)
            die("--shape %s: '%s' expects shape %s", shape_text(given->rank, given->dims).text, input.name,
                shape_text(input.rank, input.dims).text);
    }
    if (!source->file && !given->dims)
        shape_random_input(job, &input, source);
    if (!source->file)
        return false;
    if (source->file->is_raw)
        shape_raw_input(job, &input, given->dims != NULL, source);
    else if (given->dims)
        match_given_shape(job, &input, source);
    else
        shape_from_array(job, &input, source);

    /* The types are checked before the program is prepared, which may take long. */
    tosart_error error;
    or_exit(npy_read(&source->array, &job->input_encodings[index], 0, 0, NULL, &error), &error);
    if (!source->has_samples || given->dims)
        return false;
    if (source->file->is_raw)
        return input.rank > 0 && input.dims[0] < 0;
    return tosart_check_shape(&input, source->array.rank, source->array.dims, NULL) == TOSART_OK;
}

/* The shape of the whole array, as one tensor. */
static input_shape whole_shape(const input_source *source) {
    if (!source->file->is_raw)
        return make_shape(source->array.rank, source->array.dims);
    input_shape shape = source->shape;
    shape.dims[0] = source->array.dims[0];
    return shape;
}

static _Noreturn void refuse_ambiguous(const session *job, size_t index) {
    const input_source *source = &job->sources[index];
    const char *name = tosart_model_input(job->model, index).name;
    input_shape whole = whole_shape(source);
    die("%s is ambiguous: it may hold %zu samples of '%s', or one tensor that all samples share. For samples add "
        "--shape '%s=%s', and to share it --shape '%s=%s'",
        source->array.origin, (size_t)source->array.dims[0], name, name,
        shape_text(source->shape.rank, source->shape.dims).text, name, shape_text(whole.rank, whole.dims).text);
}

static bool verifies(const session *job, const input_shape *shapes) {
    tosart_input *inputs = allocate(job->input_count, sizeof *inputs);
    for (size_t i = 0; i < job->input_count; i++)
        inputs[i] = (tosart_input){.rank = shapes[i].rank, .dims = shapes[i].dims};
    tosart_verify_options options = {.inputs = inputs, .input_count = job->input_count};
    bool is_valid = tosart_model_verify(job->model, &options, NULL, NULL) == TOSART_OK;
    free(inputs);
    return is_valid;
}

/* Equal sizes are no accident where the graph allows none of them to differ, as for tokens and their mask. */
static void require_tied_axes(const session *job, const bool *is_doubtful) {
    input_shape *shapes = allocate(job->input_count, sizeof *shapes);
    for (size_t i = 0; i < job->input_count; i++)
        shapes[i] = is_doubtful[i] ? whole_shape(&job->sources[i]) : job->sources[i].shape;
    /* A graph that takes only single samples would refuse every probe for that reason. */
    if (!verifies(job, shapes))
        for (size_t i = 0; i < job->input_count; i++)
            shapes[i] = job->sources[i].shape;
    /* From the last, since the data usually comes before the tables that it is looked up in. */
    for (size_t i = job->input_count, tried = 0; i-- > 0;) {
        if (!is_doubtful[i])
            continue;
        shapes[i].dims[0]++;
        if (tried++ == MAX_TIED_INPUTS || verifies(job, shapes))
            refuse_ambiguous(job, i);
        shapes[i].dims[0]--;
    }
    free(shapes);
}

static bool has_dynamic_output(const tosart_model *model) {
    for (size_t i = 0; i < tosart_model_output_count(model); i++) {
        tosart_tensor_info output = tosart_model_output(model, i);
        for (int axis = 0; axis < output.rank; axis++)
            if (output.dims[axis] < 0)
                return true;
        if (output.rank < 0)
            return true;
    }
    return false;
}

/* Where another array surely holds the samples, one of another length is shared. Unless its length could reach an
 * output: then it more likely lacks some samples, which count_samples reports. */
static void share_by_length(session *job, const bool *is_doubtful, int64_t samples) {
    for (size_t i = 0; i < job->input_count; i++) {
        input_source *source = &job->sources[i];
        if (!is_doubtful[i])
            continue;
        if (source->array.dims[0] == samples)
            refuse_ambiguous(job, i);
        if (has_dynamic_output(job->model))
            continue;
        source->shape = whole_shape(source);
        source->has_samples = false;
    }
}

/* An earlier input whose leading axis is 1 may be a data set of one sample, as the last shard of a larger one is. */
static void require_no_lone_sample(const session *job, const bool *is_doubtful, const tosart_input *given) {
    bool follows_lone_sample = false;
    for (size_t i = 0; i < job->input_count; i++) {
        const input_source *source = &job->sources[i];
        if (is_doubtful[i] && follows_lone_sample)
            refuse_ambiguous(job, i);
        if (source->has_samples)
            return;
        follows_lone_sample |= source->file && !given[i].dims && source->shape.rank > 0 && source->shape.dims[0] == 1 &&
                               !tosart_model_input(job->model, i).is_parameter;
    }
}

static void count_samples(session *job, const bool *is_doubtful) {
    const npy_array *first = NULL;
    for (size_t i = 0; i < job->input_count; i++) {
        const npy_array *array = &job->sources[i].array;
        if (!job->sources[i].has_samples)
            continue;
        if (first && array->dims[0] != first->dims[0])
            die("%s holds %zu samples, but %s holds %zu%s", first->origin, (size_t)first->dims[0], array->origin,
                (size_t)array->dims[0], is_doubtful[i] ? "; if all samples share one of them, give it --shape" : "");
        first = array;
    }
    job->sample_count = first ? (size_t)first->dims[0] : 1;
    if (first && job->sample_count == 0)
        die("%s: the array holds no samples", first->origin);
}

void session_find_shapes(session *job) {
    given_shapes given = parse_shapes(job->model, &job->shapes);
    bool *is_doubtful = allocate(job->input_count, sizeof *is_doubtful);
    size_t doubtful = 0;
    const input_source *sure = NULL;
    for (size_t i = 0; i < job->input_count; i++) {
        is_doubtful[i] = shape_input(job, i, &given.inputs[i]);
        doubtful += is_doubtful[i];
        if (job->sources[i].has_samples && !is_doubtful[i])
            sure = &job->sources[i];
    }
    if (sure)
        share_by_length(job, is_doubtful, sure->array.dims[0]);
    else
        require_no_lone_sample(job, is_doubtful, given.inputs);
    count_samples(job, is_doubtful);
    if (!sure && doubtful > 1)
        require_tied_axes(job, is_doubtful);
    free(is_doubtful);
    release_shapes(&given);
}
