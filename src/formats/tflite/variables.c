/* The graph's variables. One is read by being the input of an IDENTITY, and written by being its output.
 *
 * Standard TOSA has no integer variable but int8. So in a graph that is to be saved, any other is stored as its bytes:
 * int8, with a row for each element, the low byte first. */
#include <string.h>

#include "formats/tflite/translation.h"

static bool is_stored_as_bytes(const lowering *l, tosart_type type) {
    return l->translation->request->is_for_saving &&
           (type == TOSART_INT16 || type == TOSART_INT32 || type == TOSART_BOOL);
}

tfl_variable *tfl_plain_variable(lowering *l, const char *name, tosart_type type, int rank, const int64_t *dims) {
    translation *t = l->translation;
    tfl_variable *variable = names_find(&t->variables, name);
    if (variable)
        return variable;
    variable = NEW(l->scratch, tfl_variable);
    names_put(l->scratch, &t->variables, name, variable);
    ir_tensor *stored = variable->form = tfl_add_tensor(l, type, rank, dims);
    TFL_EXPECT(l, type && ir_count(stored), "its variable '%s' has no elements", name);
    if (is_stored_as_bytes(l, type))
        stored = tfl_add_tensor(l, TOSART_INT8, TFL_DIMS(ir_count(stored), (int64_t)tosart_type_size(type)));
    stored->name = stored->variable_name = name;
    stored->is_variable = true;
    stored->data = arena_alloc(&l->graph->memory, 1, (size_t)ir_bytes(stored));
    variable->stored = stored;
    return variable;
}

tfl_variable *tfl_variable_like(lowering *l, const char *name, const tfl_tensor *like, int rank, const int64_t *dims) {
    bool is_new = !names_find(&l->translation->variables, name);
    tfl_variable *variable = tfl_plain_variable(l, name, like->type, rank, dims);
    ir_tensor *stored = variable->stored;
    /* As in TFLite Micro, int8 starts at its zero point, and any other type with bytes of 0. */
    if (is_new && like->type == TOSART_INT8)
        memset((void *)stored->data, like->file_type == TFL_UINT8 ? INT8_MIN : like->zero_point,
               (size_t)ir_bytes(stored));
    if (like->quantization.count)
        stored->quantization = &tfl_instance_of(like)->declared->held.quantization;
    return variable;
}

tfl_variable *tfl_variable_of(lowering *l, tfl_instance *instance) {
    const tfl_tensor *tensor = &instance->tensor;
    const tfl_declared *declared = instance->declared;
    const char *name = instance->is_entry ? tensor->name
                                          : arena_printf(&l->graph->memory, "subgraph_%d/tensor_%d", declared->subgraph,
                                                         declared->index);
    tfl_variable *variable = tfl_variable_like(l, name, tensor, tensor->declared_rank, tensor->declared_dims);
    TFL_EXPECT(l, variable->form->type == tensor->type, "two variables are named '%s'", name);
    if (instance->is_entry && !instance->is_input && !instance->is_output) {
        l->translation->notes.at[variable->stored->id].is_named = true;
        instance->shown = variable->stored;
    }
    return variable;
}

static ir_tensor *join_bytes(lowering *l, ir_tensor *bytes) {
    int64_t top = bytes->dims[1] - 1;
    ir_tensor *value = tfl_cast(l, tfl_slice_axis(l, bytes, 1, top, 1), TOSART_INT32);
    for (int64_t i = top - 1; i >= 0; i--) {
        ir_tensor *byte = tfl_cast(l, tfl_slice_axis(l, bytes, 1, i, 1), TOSART_INT32);
        ir_tensor *above = tfl_with_scalar(l, TOSART_OP_LOGICAL_LEFT_SHIFT, value, 8);
        value = tfl_binary(l, TOSART_OP_BITWISE_OR, above, tfl_with_scalar(l, TOSART_OP_BITWISE_AND, byte, UINT8_MAX));
    }
    return value;
}

static ir_tensor *split_into_bytes(lowering *l, ir_tensor *value) {
    int64_t count = (int64_t)tosart_type_size(value->type);
    ir_tensor *shifts = tfl_vector(l, TOSART_INT32, (int)count, (int64_t[]){0, 8, 16, 24});
    ir_tensor *column = tfl_cast(l, tfl_reshape(l, value, TFL_DIMS(-1, 1)), TOSART_INT32);
    return tfl_cast(l, tfl_binary(l, TOSART_OP_LOGICAL_RIGHT_SHIFT, column, shifts), TOSART_INT8);
}

ir_tensor *tfl_read_variable(lowering *l, const tfl_variable *variable) {
    const ir_tensor *form = variable->form;
    if (l->translation->place.is_initializing)
        return tfl_constant(l, form->type, form->rank, form->dims, variable->stored->data);
    ir_tensor *stored = tfl_copy(l, variable->stored);
    if (variable->stored == form)
        return stored;
    return tfl_reshape_like(l, tfl_cast(l, join_bytes(l, stored), form->type), form);
}

void tfl_write_variable(lowering *l, const tfl_variable *variable, ir_tensor *value) {
    translation *t = l->translation;
    const ir_tensor *form = variable->form;
    ir_tensor *stored = variable->stored;
    TFL_EXPECT(l, value->type == form->type && ir_count(value) == ir_count(form),
               "the variable '%s' is %s, and cannot take %s", stored->variable_name, ir_spell(form).text,
               ir_spell(value).text);
    value = tfl_reshape_like(l, value, form);
    if (t->place.is_initializing) {
        if (!tfl_evaluate(l, value))
            tfl_unsupported(l, "the initial value of '%s' does not follow from constants", stored->variable_name);
        stored->data = value->data;
        return;
    }
    if (t->goes_on)
        value = tfl_select(l, t->goes_on, value, tfl_read_variable(l, variable));
    if (stored != form)
        value = split_into_bytes(l, value);
    ir_node *write = ir_add_node(l->graph, t->place.block, TOSART_OP_IDENTITY, 1, &value, NULL);
    PUSH(&l->graph->memory, write->outputs, stored);
}

ir_tensor *tfl_latest_output(lowering *l, const tfl_tensor *output, ir_tensor *value) {
    const char *name = arena_printf(&l->graph->memory, "%s/latest", output->name);
    const tfl_variable *latest = tfl_variable_like(l, name, output, value->rank, value->dims);
    tfl_write_variable(l, latest, value);
    return tfl_read_variable(l, latest);
}
