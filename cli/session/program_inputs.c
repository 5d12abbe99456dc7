#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>

/* The value of an input that the program can treat as a constant, or NULL. */
static void *fixed_value(const session *job, size_t index) {
    const input_source *source = &job->sources[index];
    tosart_tensor_info input = tosart_model_input(job->model, index);
    bool is_constant = source->file && !source->has_samples;
    if (input.type == TOSART_SHAPE && !is_constant)
        die("%s: '%s' is a shape, so it needs an array, and the same one for every sample", job->model_path,
            input.name);
    if (!is_constant || !input.is_parameter)
        return NULL;
    input.rank = source->shape.rank;
    input.dims = source->shape.dims;
    size_t element_bytes = tosart_type_size(input.type) + tosart_type_size(input.scale_type);
    void *value = allocate(source->array.stored.count, element_bytes);
    read_tensor(&source->array, source->file->path, &input, &job->input_encodings[index], value);
    return value;
}

tosart_input *session_program_inputs(const session *job) {
    tosart_input *inputs = allocate(job->input_count, sizeof *inputs);
    for (size_t i = 0; i < job->input_count; i++) {
        const input_shape *shape = &job->sources[i].shape;
        inputs[i].value = fixed_value(job, i);
        if (shape->rank >= 0) {
            inputs[i].rank = shape->rank;
            inputs[i].dims = shape->dims;
        }
    }
    return inputs;
}

void release_program_inputs(tosart_input *inputs, size_t count) {
    for (size_t i = 0; i < count; i++)
        free((void *)inputs[i].value);
    free(inputs);
}
