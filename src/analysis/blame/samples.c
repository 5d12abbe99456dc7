/* Reads samples, and runs the quantized model on them. */
#include <math.h>

#include "analysis/blame/study.h"
#include "analysis/summary.h"
#include "base/numbers.h"

/* Small models keep more samples, which their small tensors need. */
enum { KEPT_ELEMENTS = 12 << 20, LEAST_KEPT = 2, MOST_KEPT = 32 };

tosart_status check_cancelled(const study *self, tosart_error *error) {
    const tosart_blame_options *options = self->options;
    if (options->is_cancelled && options->is_cancelled(options->user))
        return fail(error, TOSART_CANCELLED, "the search for the layer to blame was cancelled");
    return TOSART_OK;
}

static void release_context(void *context) {
    tosart_context_release(context);
}

tosart_status prepare_quantized(study *self, tosart_error *error) {
    const subject *model = &self->quantized;
    ir_block block = *model->block;
    block.outputs = (ir_tensors){0};
    for (int i = block.inputs.count; i < self->points.count; i++)
        PUSH(self->memory, block.outputs, (ir_tensor *)self->points.at[i].tensor);
    tosart_program_options options = {
        .threads = self->options->threads, .inputs = model->inputs, .input_count = (size_t)block.inputs.count};
    tosart_program *program;
    TRY(subject_prepare(self->memory, model, &block, &options, &program, error));
    TRY(tosart_context_create(program, 0, &self->context, error));
    arena_on_release(self->memory, release_context, self->context);
    return TOSART_OK;
}

static void *new_elements(arena *memory, const subject *model, const ir_tensor *tensor) {
    return arena_alloc(memory, 1, (size_t)ir_bytes(model->shaped[tensor->id]));
}

static sample new_sample(study *self) {
    const ir_tensors *inputs = &self->floats.block->inputs;
    sample made = {NEW_ARRAY(self->memory, void *, inputs->count), NEW_ARRAY(self->memory, void *, self->points.count)};
    for (int i = 0; i < inputs->count; i++)
        made.float_inputs[i] = new_elements(self->memory, &self->floats, inputs->at[i]);
    for (int i = 0; i < self->points.count; i++)
        made.elements[i] = new_elements(self->memory, &self->quantized, self->points.at[i].tensor);
    return made;
}

tosart_status read_sample(study *self, const sample *into, tosart_error *error) {
    TRY(self->options->read_sample(self->options->user, into->float_inputs, &self->is_done, error));
    if (self->is_done)
        return TOSART_OK;
    for (int i = 0; i < self->floats.block->inputs.count; i++) {
        const ir_tensor *input = self->floats.block->inputs.at[i];
        if (tosart_summarize(input->type, into->float_inputs[i], subject_count(&self->floats, input), 0).nans)
            return fail(error, TOSART_INVALID_ARGUMENT, "sample %zu: input '%s' holds NaN", self->sample_count,
                        input->name);
    }
    self->sample_count++;
    return TOSART_OK;
}

tosart_status keep_first_samples(study *self, tosart_error *error) {
    int64_t elements = 1;
    for (int i = 0; i < self->points.count; i++)
        elements += (int64_t)self->points.at[i].count;
    while (!self->is_done && self->kept.count < clamp64(KEPT_ELEMENTS / elements, LEAST_KEPT, MOST_KEPT)) {
        sample next = new_sample(self);
        TRY(read_sample(self, &next, error));
        if (!self->is_done)
            PUSH(self->memory, self->kept, next);
    }
    return self->kept.count ? TOSART_OK : fail(error, TOSART_INVALID_ARGUMENT, "there are no samples");
}

/* An input that is not fp32 in the float model, such as a list of tokens, keeps its values. */
static void quantize_input(const study *self, int index, const sample *given) {
    const point *input = &self->points.at[index];
    int partner = self->input_partners[index];
    tosart_type type = self->floats.block->inputs.at[partner]->type;
    const void *values = given->float_inputs[partner];
    bool is_real = type == TOSART_FP32;
    if (is_real)
        values = layout_apply(&self->input_orders[index], values, self->room[0]);
    double block[VALUE_BLOCK];
    for (size_t done = 0; done < input->count; done += VALUE_BLOCK) {
        size_t length = load_block(type, values, input->count, done, block);
        for (size_t i = 0; is_real && is_integer_point(input) && i < length; i++)
            block[i] = rint(block[i] / input->scale) + input->zero_point;
        tosart_type stored = is_real ? input->type : input->tensor->type;
        tosart_from_doubles(stored, block, length, (char *)given->elements[index] + done * tosart_type_size(stored));
    }
}

tosart_status run_quantized(study *self, const sample *given, tosart_error *error) {
    int input_count = self->quantized.block->inputs.count;
    for (int i = 0; i < input_count; i++)
        quantize_input(self, i, given);
    TRY(tosart_context_reset_variables(self->context, error));
    return tosart_context_run(self->context, (const void *const *)given->elements, given->elements + input_count,
                              error);
}

tosart_status run_kept_samples(study *self, tosart_error *error) {
    for (int i = 0; i < self->kept.count; i++)
        TRY(within(error, run_quantized(self, &self->kept.at[i], error), "sample %d", i));
    return TOSART_OK;
}
