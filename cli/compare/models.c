/* Runs two models on the same inputs, and compares their outputs and the tensors that they have in common. */
#include "compare/models.h"

#include "common/progress.h"
#include "common/report.h"

#include <stdlib.h>
#include <zlib.h>

#define CHECKSUM_BLOCK 1024

typedef tosart_tensor_info end_getter(const tosart_model *model, size_t index);

/* For each of one model's inputs or outputs, the other's: by name if all have a namesake, or else by position. */
static size_t *match_ends(const tosart_model *model, const tosart_model *other, end_getter *get) {
    name_index names = {0};
    size_t count = 0, other_count = 0;
    for (; get(other, other_count).name; other_count++)
        name_index_add(&names, get(other, other_count).name, other_count);
    bool by_name = true;
    for (; get(model, count).name; count++)
        by_name &= name_index_find(&names, get(model, count).name, NULL);
    size_t *matches = allocate(count, sizeof *matches);
    for (size_t i = 0; i < count; i++) {
        matches[i] = i < other_count ? i : NO_PARTNER;
        if (by_name)
            name_index_find(&names, get(model, i).name, &matches[i]);
    }
    name_index_release(&names);
    return matches;
}

/* A conversion to TOSA loses the scale and the unsigned type, which the other model may still know. */
static void borrow_meaning(tosart_encoding *encoding, const tosart_encoding *other) {
    tosart_type_info own = tosart_type_describe(encoding->type), others = tosart_type_describe(other->type);
    if (encoding->quantization.count || !own.is_integer || !others.is_integer || own.bits != others.bits)
        return;
    encoding->is_unsigned |= own.least < 0 && tosart_type_describe(tosart_value_type(other)).least == 0;
    if (tosart_value_type(encoding) == tosart_value_type(other)) {
        encoding->quantization = other->quantization;
        encoding->channel_stride = other->channel_stride;
    }
}

static void bind_both(session *a, session *b) {
    if (a->input_count != b->input_count)
        die("%s and %s take different inputs: %s against %s", a->model_path, b->model_path, describe_inputs(a->model),
            describe_inputs(b->model));
    size_t *matches = match_ends(b->model, a->model, tosart_model_input);
    for (size_t i = 0; i < b->input_count; i++) {
        borrow_meaning(&a->input_encodings[matches[i]], &b->input_encodings[i]);
        borrow_meaning(&b->input_encodings[i], &a->input_encodings[matches[i]]);
    }
    session_bind_inputs(a);
    b->sources = allocate(b->input_count, sizeof *b->sources);
    b->sample_count = a->sample_count;
    for (size_t i = 0; i < b->input_count; i++) {
        const input_source *source = &a->sources[matches[i]];
        tosart_tensor_info input = tosart_model_input(b->model, i);
        tosart_error error;
        tosart_status status = tosart_check_shape(&input, source->shape.rank, source->shape.dims, &error);
        if (status == TOSART_OK)
            status = npy_read(&source->array, &b->input_encodings[i], 0, 0, NULL, &error);
        or_exit(within(&error, status, "%s", b->model_path), &error);
        b->sources[i] = *source;
    }
    free(matches);
}

/* Real values are what a quantized tensor has in common with floats, or with integers of another scale. */
static bool needs_real_values(const tosart_encoding *encoding, const tosart_encoding *other) {
    const tosart_quantization *own = &encoding->quantization, *others = &other->quantization;
    if (own->count == 0 || others->count == 0)
        return own->count > 0 && !tosart_type_describe(other->type).is_integer;
    return own->scales[0] != others->scales[0] || own->zero_points[0] != others->zero_points[0];
}

/* A block-scaled tensor is compared byte by byte, scales and all. */
static tosart_tensor_info as_compared(const session *job, size_t index, const tosart_encoding *other, int64_t *dims) {
    tosart_tensor_info tensor = tosart_program_output(job->program, index);
    const tosart_encoding *encoding = &job->output_encodings[index];
    tosart_tensor_info compared = {.dims = dims, .type = tosart_value_type(encoding)};
    if (job->sampling != ONE_RUN)
        dims[compared.rank++] = (int64_t)job->sample_count;
    if (tensor.block_size) {
        compared.type = TOSART_UINT8;
        dims[compared.rank++] = (int64_t)tensor.bytes;
        return compared;
    }
    for (int axis = 0; axis < tensor.rank; axis++)
        dims[compared.rank++] = tensor.dims[axis];
    if (needs_real_values(encoding, other))
        compared.type = TOSART_FP32;
    return compared;
}

static void start_partnership(model_pair *models, size_t index, size_t partner) {
    session *a = models->a, *b = models->b;
    partnership *entry = &models->partnerships[index];
    tosart_tensor_info tensor = tosart_program_output(a->program, index);
    entry->partner = partner;
    entry->pair.name = entry->pair.tensor = tensor.name;
    entry->pair.location = tensor.location;
    if (partner == NO_PARTNER)
        return;
    tosart_encoding *encoding_a = &a->output_encodings[index], *encoding_b = &b->output_encodings[partner];
    borrow_meaning(encoding_a, encoding_b);
    borrow_meaning(encoding_b, encoding_a);
    entry->pair.a = as_compared(a, index, encoding_b, entry->dims_a);
    entry->pair.b = as_compared(b, partner, encoding_a, entry->dims_b);
}

/* Inner tensors pair up by name, unless their shapes show that the names met by chance. */
static void find_partners(model_pair *models) {
    const session *a = models->a, *b = models->b;
    size_t outputs_a = tosart_model_output_count(a->model), outputs_b = tosart_model_output_count(b->model);
    size_t *matches = match_ends(a->model, b->model, tosart_model_output);
    name_index outputs = {0}, tensors_b = {0};
    for (size_t i = 0; i < outputs_a; i++) {
        start_partnership(models, i, matches[i]);
        name_index_add(&outputs, tosart_model_output(a->model, i).name, i);
    }
    for (size_t i = 0; i < b->tensors.count; i++)
        name_index_add(&tensors_b, b->tensors.items[i], outputs_b + i);
    for (size_t i = 0; i < a->tensors.count; i++) {
        size_t partner = NO_PARTNER, index = outputs_a + i;
        bool is_output = name_index_find(&outputs, a->tensors.items[i], &index);
        if (a->producers[i] && !is_output)
            name_index_find(&tensors_b, a->tensors.items[i], &partner);
        partnership *entry = &models->partnerships[outputs_a + i];
        start_partnership(models, outputs_a + i, partner);
        if (partner != NO_PARTNER && !pair_has_one_shape(&entry->pair))
            entry->partner = NO_PARTNER;
        models->partnerships[index].pair.producer = session_producer_name(a, i);
    }
    name_index_release(&outputs);
    name_index_release(&tensors_b);
    free(matches);
}

/* `*values` is what the caller frees. */
static tosart_array sample_array(const runner *done, size_t index, const tosart_tensor_info *compared, float **values) {
    const tosart_encoding *encoding = &done->job->output_encodings[index];
    tosart_array array = {.kind = npy_kind_of(compared->type),
                          .item_size = tosart_type_size(compared->type),
                          .type = compared->type,
                          .items = done->outputs[index],
                          .count = element_count(compared->rank, compared->dims) / done->job->sample_count};
    if (compared->type == TOSART_FP32 && encoding->quantization.count)
        array.items = *values = dequantize(encoding, array.items, array.count);
    return array;
}

static void compare_sample(const comparison *self, const runner *a, const runner *b, size_t sample, size_t index,
                           partnership *entry) {
    float *values_a = NULL, *values_b = NULL;
    tosart_array array_a = sample_array(a, index, &entry->pair.a, &values_a);
    tosart_array array_b = sample_array(b, entry->partner, &entry->pair.b, &values_b);
    array_a.first = sample * array_a.count;
    tosart_difference part;
    tosart_error error;
    or_exit(tosart_compare(&array_a, &array_b, &self->options, &part, &error), &error);
    tosart_difference_merge(&entry->pair.difference, &part);
    free(values_a);
    free(values_b);
}

/* Converters hold a uint8 tensor as int8 with a zero point that is 128 less, so it counts as that. */
static void add_to_checksums(const runner *done, uint32_t *checksums) {
    const session *job = done->job;
    for (size_t index = 0; index < job->output_count; index++) {
        tosart_tensor_info tensor = tosart_program_output(job->program, index);
        tosart_type type = tosart_value_type(&job->output_encodings[index]);
        size_t count = element_count(tensor.rank, tensor.dims), size = tosart_type_size(type);
        for (size_t first = 0; first < count; first += CHECKSUM_BLOCK) {
            double values[CHECKSUM_BLOCK];
            size_t length = count - first < CHECKSUM_BLOCK ? count - first : CHECKSUM_BLOCK;
            tosart_to_doubles(type, (const uint8_t *)done->outputs[index] + first * size, length, values);
            for (size_t i = 0; type == TOSART_UINT8 && i < length; i++)
                values[i] -= 128;
            checksums[index] =
                (uint32_t)crc32(checksums[index], (const Bytef *)values, (uInt)(length * sizeof *values));
        }
    }
}

/* Exit status 1 means that the models differ, so a run that fails must not give it. */
static void run_sample(runner *model, size_t sample, uint32_t *checksums) {
    tosart_error error;
    if (runner_run_sample(model, sample, false, &error) != TOSART_OK)
        die("%s", error.message);
    add_to_checksums(model, checksums);
}

static void run_both(const comparison *self, model_pair *models) {
    runner a = runner_create(models->a, 0), b = runner_create(models->b, 0);
    for (size_t sample = 0; sample < models->a->sample_count; sample++) {
        if (models->a->sampling != ONE_RUN)
            progress_show("samples", sample, models->a->sample_count);
        run_sample(&a, sample, models->checksums_a);
        run_sample(&b, sample, models->checksums_b);
        for (size_t i = 0; i < models->a->output_count; i++) {
            partnership *entry = &models->partnerships[i];
            if (entry->partner != NO_PARTNER && pair_has_one_shape(&entry->pair))
                compare_sample(self, &a, &b, sample, i, entry);
        }
    }
    progress_clear();
    runner_release(&a);
    runner_release(&b);
}

void compare_models(comparison *self, session *a, session *b, json_t *report) {
    if (a->tensor_patterns.count == 0)
        text_list_add(&a->tensor_patterns, "*");
    text_list_add(&b->tensor_patterns, "*");
    session_load(a);
    session_load(b);
    bind_both(a, b);
    session_select_tensors(a);
    session_select_tensors(b);
    session_prepare(a);
    session_prepare(b);

    model_pair models = {a, b, allocate(a->output_count, sizeof(partnership)),
                         allocate(a->output_count, sizeof(uint32_t)), allocate(b->output_count, sizeof(uint32_t))};
    find_partners(&models);
    run_both(self, &models);
    report_models(self, &models, report);
    free(models.partnerships);
    free(models.checksums_a);
    free(models.checksums_b);
}
