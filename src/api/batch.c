/* Runs of many samples, as many at once as the device takes. */
#include <stdlib.h>

#include "api/program.h"

size_t tosart_program_batch_size(const tosart_program *program) {
    return program->device->batch_size ? program->device->batch_size(program->prepared.state) : 1;
}

static tosart_status run_together(tosart_context *context, const backend_run *run, tosart_error *error) {
    if (run->samples == 1)
        return context_run(context, run, error);
    return context->program->device->run_batch(context->state, run, error);
}

/* A NULL list or buffer gives NULL, which context_execute judges. */
static void *sample_address(const void *const *stacks, int index, const ir_tensor *tensor, size_t sample) {
    return stacks && stacks[index] ? (char *)stacks[index] + sample * ir_bytes(tensor) : NULL;
}

/* `addresses` has room for the inputs and then the outputs. */
static tosart_status run_samples(tosart_context *context, const backend_run *all, void **addresses, size_t *finished,
                                 tosart_error *error) {
    const ir_block *main = context->program->original->main;
    void **outputs = addresses + main->inputs.count;
    size_t most = tosart_program_batch_size(context->program);
    while (*finished < all->samples) {
        for (int i = 0; i < main->inputs.count; i++)
            addresses[i] = sample_address(all->inputs, i, main->inputs.at[i], *finished);
        for (int i = 0; i < main->outputs.count; i++)
            outputs[i] = sample_address((const void *const *)all->outputs, i, main->outputs.at[i], *finished);
        size_t left = all->samples - *finished;
        backend_run part = {(const void *const *)addresses, outputs, .samples = left < most ? left : most};
        tosart_status status = context_execute(context, run_together, part, error);
        if (status == TOSART_OK)
            *finished += part.samples;
        else if (status == TOSART_UNPREDICTABLE && part.samples > 1)
            most = 1; /* the device tells only that some sample failed, and single runs find the first */
        else
            return status;
    }
    return TOSART_OK;
}

tosart_status tosart_context_run_batch(tosart_context *context, size_t count, const void *const *inputs,
                                       void *const *outputs, size_t *finished, tosart_error *error) {
    if (!context || !finished)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "tosart_context_run_batch needs a context, and a place for the number of finished samples");
    *finished = 0;
    const ir_block *main = context->program->original->main;
    void **addresses = calloc((size_t)main->inputs.count + (size_t)main->outputs.count + 1, sizeof *addresses);
    if (!addresses)
        return fail(error, TOSART_NO_MEMORY, "%s: out of memory", context->program->model->graph.name);
    tosart_status status =
        run_samples(context, &(backend_run){inputs, outputs, .samples = count}, addresses, finished, error);
    free(addresses);
    return status;
}
