#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>
#include <string.h>

/* A data set's pages are given back whenever this much more of it has been read. */
#define RESIDENT_INPUT_BYTES ((size_t)8 << 20)

/* Narrow integers cover their range. Wide ones are often indices, so they stay 0 or 1. Parameters stay 0. */
static void fill_random(const tosart_tensor_info *tensor, uint8_t *data, unsigned short seed[3]) {
    size_t size = tosart_type_size(tensor->type), count = element_count(tensor->rank, tensor->dims);
    tosart_type_info type = tosart_type_describe(tensor->type);
    int64_t least = size <= 2 ? type.least : 0, most = size <= 2 ? type.most : 1;
    for (size_t i = 0; i < count && !tensor->is_parameter; i++) {
        double value = type.is_integer ? (double)(least + nrand48(seed) % (most - least + 1)) : erand48(seed) * 2 - 1;
        tosart_from_doubles(tensor->type, &value, 1, data + i * size);
    }
    for (size_t at = count * size; at < tensor->bytes; at += tosart_type_size(tensor->scale_type))
        tosart_from_doubles(tensor->scale_type, &(double){1}, 1, data + at);
}

runner runner_create_with_room(const session *job, int threads, size_t room) {
    runner self = {job,
                   .room = room,
                   .input_stacks = allocate(job->input_count, sizeof(void *)),
                   .output_stacks = allocate(job->output_count, sizeof(void *)),
                   .inputs = allocate(job->input_count, sizeof(void *)),
                   .outputs = allocate(job->output_count, sizeof(void *))};
    tosart_error error;
    or_exit(tosart_context_create(job->program, threads, &self.context, &error), &error);
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < job->input_count; i++) {
        tosart_tensor_info input = tosart_program_input(job->program, i);
        const input_source *source = &job->sources[i];
        self.inputs[i] = self.input_stacks[i] = allocate(room, input.bytes);
        if (!source->file)
            fill_random(&input, self.inputs[i], seed);
        else if (!source->has_samples)
            read_tensor(&source->array, source->file->path, &input, &job->input_encodings[i], self.inputs[i]);
        else if (input.block_size)
            die("%s: '%s' is block-scaled, so it cannot differ from sample to sample", job->model_path, input.name);
        for (size_t place = 1; place < room && !source->has_samples; place++)
            memcpy((char *)self.input_stacks[i] + place * input.bytes, self.inputs[i], input.bytes);
    }
    for (size_t i = 0; i < job->output_count; i++)
        self.outputs[i] = self.output_stacks[i] = allocate(room, tosart_program_output(job->program, i).bytes);
    return self;
}

runner runner_create(const session *job, int threads) {
    return runner_create_with_room(job, threads, 1);
}

void runner_select(runner *self, size_t place) {
    const session *job = self->job;
    for (size_t i = 0; i < job->input_count && self->room > 1; i++)
        self->inputs[i] = (char *)self->input_stacks[i] + place * tosart_program_input(job->program, i).bytes;
    for (size_t i = 0; i < job->output_count && self->room > 1; i++)
        self->outputs[i] = (char *)self->output_stacks[i] + place * tosart_program_output(job->program, i).bytes;
}

tosart_status session_read_sample(const session *job, size_t sample, void *const *inputs, tosart_error *error) {
    for (size_t i = 0; i < job->input_count; i++) {
        const input_source *source = &job->sources[i];
        if (!source->has_samples)
            continue;
        const npy_array *array = &source->array;
        size_t count = element_count(source->shape.rank, source->shape.dims), bytes = count * array->stored.item_size;
        TRY(npy_read(array, &job->input_encodings[i], sample * count, count, inputs[i], error));
        /* In Fortran order every sample touches every page. */
        if (!array->fortran && sample * bytes % RESIDENT_INPUT_BYTES < bytes)
            file_evict_all(array->mapping);
    }
    return TOSART_OK;
}

tosart_status runner_run(runner *self, bool check, tosart_error *error) {
    const void *const *inputs = (const void *const *)self->inputs;
    if (check)
        return tosart_context_check(self->context, inputs, self->outputs, error);
    return tosart_context_run(self->context, inputs, self->outputs, error);
}

static tosart_status run_sample(runner *self, size_t sample, bool check, tosart_error *error) {
    if (self->job->sampling == BATCH)
        TRY(tosart_context_reset_variables(self->context, error));
    TRY(session_read_sample(self->job, sample, self->inputs, error));
    return runner_run(self, check, error);
}

static tosart_status within_sample(const runner *self, size_t sample, tosart_status status, tosart_error *error) {
    if (self->job->sampling == ONE_RUN)
        return status;
    return within(error, status, "%s %zu", self->job->sampling == STREAM ? "frame" : "sample", sample);
}

tosart_status runner_run_sample(runner *self, size_t sample, bool check, tosart_error *error) {
    return within_sample(self, sample, run_sample(self, sample, check, error), error);
}

/* The samples before one that cannot be read still run, since one of them may fail first. */
static tosart_status run_together(runner *self, size_t first, size_t count, size_t *finished, tosart_error *error) {
    size_t loaded = 0;
    tosart_error unread = {0};
    for (; loaded < count; loaded++) {
        runner_select(self, loaded);
        if (session_read_sample(self->job, first + loaded, self->inputs, &unread) != TOSART_OK)
            break;
    }
    TRY(tosart_context_run_batch(self->context, loaded, (const void *const *)self->input_stacks, self->output_stacks,
                                 finished, error));
    *error = unread;
    return unread.status;
}

tosart_status runner_run_samples(runner *self, size_t first, size_t count, bool check, size_t *finished,
                                 tosart_error *error) {
    tosart_status status;
    if (self->room > 1) {
        status = run_together(self, first, count, finished, error);
    } else {
        status = run_sample(self, first, check, error);
        *finished = status == TOSART_OK ? 1 : 0;
    }
    return within_sample(self, first + *finished, status, error);
}

void runner_release(runner *self) {
    tosart_context_release(self->context);
    for (size_t i = 0; i < self->job->input_count; i++)
        free(self->input_stacks[i]);
    for (size_t i = 0; i < self->job->output_count; i++)
        free(self->output_stacks[i]);
    free(self->input_stacks);
    free(self->output_stacks);
    free(self->inputs);
    free(self->outputs);
}
