/* Which input of one model is which of the other, and where harm is measured. */
#include <tosart/arrays.h>

#include "analysis/blame/study.h"

/* By name if all have a namesake, or else by position. */
static int *match_inputs(arena *memory, const tosart_model *floats, const tosart_model *quantized) {
    size_t count = tosart_model_input_count(floats);
    int *positions = NEW_ARRAY(memory, int, count), *namesakes = NEW_ARRAY(memory, int, count);
    name_map by_name = {0};
    for (size_t i = 0; i < count; i++) {
        positions[i] = (int)i;
        names_put(memory, &by_name, tosart_model_input(floats, i).name, &positions[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const int *found = names_find(&by_name, tosart_model_input(quantized, i).name);
        if (!found)
            return positions;
        namesakes[i] = *found;
    }
    return namesakes;
}

/* An input that cannot have its partner's shape may have its axes in another order, and a batch of one. */
static tosart_status shape_input(study *self, const tosart_model *quantized, int index, tosart_input *input,
                                 tosart_error *error) {
    const ir_tensor *partner = self->floats.block->inputs.at[self->input_partners[index]];
    shape given = shape_of(&self->floats, partner);
    tosart_tensor_info own = tosart_model_input(quantized, (size_t)index);
    *input = (tosart_input){given.rank, given.dims, NULL};
    if (own.type == partner->type)
        input->value = self->floats.inputs[self->input_partners[index]].value;
    if (tosart_check_shape(&own, given.rank, given.dims, error) == TOSART_OK)
        return TOSART_OK;
    if (own.rank != given.rank || input->value)
        return TOSART_INVALID_ARGUMENT;
    int64_t *dims = arena_copy(self->memory, own.dims, (size_t)own.rank * sizeof *dims);
    if (dims[0] < 0)
        dims[0] = given.dims[0];
    layout orders[MAX_LAYOUTS];
    if (find_layouts(given, (shape){own.rank, dims}, orders) > 1)
        self->input_orders[index] = orders[1];
    else if (ir_count(&(ir_tensor){.rank = own.rank, .dims = dims}) != ir_count(self->floats.shaped[partner->id]))
        return TOSART_INVALID_ARGUMENT;
    input->dims = dims;
    return TOSART_OK;
}

/* An output such as ARGMAX's is judged by the floats that lead to it. */
static void find_targets(study *self) {
    const subject *model = &self->floats;
    for (int i = 0; i < model->block->outputs.count; i++) {
        const ir_tensor *tensor = model->block->outputs.at[i];
        while (tensor && tensor->type != TOSART_FP32 && !tensor->is_variable)
            tensor = tensor->producer ? varying_operand(model, tensor->producer) : NULL;
        if (tensor && tensor->producer && !tensor->is_variable && model->varies[tensor->id])
            PUSH(self->memory, self->targets, (ir_tensor *)tensor);
    }
}

/* Its inputs and outputs do not tell: those of a .pte file are floats either way. */
static bool is_quantized(const subject *model) {
    for (int n = 0; n < model->block->nodes.count; n++) {
        const ir_node *node = model->block->nodes.at[n];
        if (ir_op(node->op)->family == FAMILY_CONTRACTION && !type_is_float(node->inputs.at[0]->type))
            return true;
    }
    return false;
}

tosart_status open_models(study *self, const tosart_model *floats, const tosart_model *quantized, tosart_error *error) {
    const tosart_blame_options *options = self->options;
    size_t count = tosart_model_input_count(floats);
    if (tosart_model_input_count(quantized) != count)
        return fail(error, TOSART_INVALID_ARGUMENT, "%s and %s take different numbers of inputs: %zu and %zu",
                    floats->graph.name, quantized->graph.name, count, tosart_model_input_count(quantized));
    if (options->inputs && options->input_count != count)
        return fail(error, TOSART_INVALID_ARGUMENT, "%s: %zu inputs are described, but the model has %zu",
                    floats->graph.name, options->input_count, count);
    const tosart_input *given = options->inputs ? options->inputs : NEW_ARRAY(self->memory, tosart_input, count);
    TRY(subject_open(self->memory, floats, given, &self->floats, error));
    find_targets(self);
    if (self->targets.count == 0 || is_quantized(&self->floats))
        return fail(error, TOSART_INVALID_ARGUMENT, "%s: it does not compute in fp32; the float model comes first",
                    floats->graph.name);

    self->input_partners = match_inputs(self->memory, floats, quantized);
    self->input_orders = NEW_ARRAY(self->memory, layout, count);
    tosart_input *inputs = NEW_ARRAY(self->memory, tosart_input, count);
    for (int i = 0; i < (int)count; i++)
        TRY(within(error, shape_input(self, quantized, i, &inputs[i], error), "%s", quantized->graph.name));
    return subject_open(self->memory, quantized, inputs, &self->quantized, error);
}
