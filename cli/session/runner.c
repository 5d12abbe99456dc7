#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>

/* A data set's pages are given back whenever this much more of it has been read. */
#define RESIDENT_INPUT_BYTES ((size_t)8 << 20)

/* Narrow integers cover their range. Wide ones are often indices, so they stay 0 or 1. Parameters stay 0. */
static void fill_random(const tosart_tensor_info *tensor, uint8_t *data, unsigned short seed[3]) {
    size_t size = tosart_type_size(tensor->type), count = element_count(tensor->rank, tensor->dims);
    int64_t least = 0, most = 1;
    if (is_integer_type(tensor->type) && size <= 2)
        integer_bounds(tensor->type, &least, &most);
    for (size_t i = 0; i < count && !tensor->is_parameter; i++) {
        double value = is_integer_type(tensor->type) ? (double)(least + nrand48(seed) % (most - least + 1))
                                                     : erand48(seed) * 2 - 1;
        tosart_from_doubles(tensor->type, &value, 1, data + i * size);
    }
    for (size_t at = count * size; at < tensor->bytes; at += tosart_type_size(tensor->scale_type))
        tosart_from_doubles(tensor->scale_type, &(double){1}, 1, data + at);
}

runner runner_create(const session *job, int threads) {
    runner self = {job, NULL, allocate(job->input_count, sizeof(void *)), allocate(job->output_count, sizeof(void *))};
    tosart_error error;
    or_exit(tosart_context_create(job->program, threads, &self.context, &error), &error);
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < job->input_count; i++) {
        tosart_tensor_info input = tosart_program_input(job->program, i);
        const input_source *source = &job->sources[i];
        self.inputs[i] = allocate(input.bytes, 1);
        if (!source->array)
            fill_random(&input, self.inputs[i], seed);
        else if (!source->has_samples)
            read_tensor(source->array, source->path, &input, self.inputs[i]);
        else if (input.block_size)
            fail("%s: '%s' is block-scaled, and --batch takes only plain tensors", job->model_path, input.name);
    }
    for (size_t i = 0; i < job->output_count; i++)
        self.outputs[i] = allocate(tosart_program_output(job->program, i).bytes, 1);
    return self;
}

tosart_status runner_load_sample(runner *self, size_t sample, tosart_error *error) {
    for (size_t i = 0; i < self->job->input_count; i++) {
        const input_source *source = &self->job->sources[i];
        if (!source->has_samples)
            continue;
        tosart_tensor_info input = tosart_program_input(self->job->program, i);
        size_t count = element_count(input.rank, input.dims), bytes = count * source->array->item_size;
        tosart_status status = npy_read(source->array, &input, sample * count, count, self->inputs[i], error);
        if (status != TOSART_OK)
            return status;
        /* In Fortran order every sample touches every page. */
        if (!source->array->fortran && sample * bytes % RESIDENT_INPUT_BYTES < bytes)
            file_forget_pages(&source->file->bytes);
    }
    return TOSART_OK;
}

tosart_status runner_run(runner *self, bool check, tosart_error *error) {
    const void *const *inputs = (const void *const *)self->inputs;
    return (check ? tosart_context_check : tosart_context_run)(self->context, inputs, self->outputs, error);
}

void runner_release(runner *self) {
    tosart_context_release(self->context);
    for (size_t i = 0; i < self->job->input_count; i++)
        free(self->inputs[i]);
    for (size_t i = 0; i < self->job->output_count; i++)
        free(self->outputs[i]);
    free(self->inputs);
    free(self->outputs);
}
