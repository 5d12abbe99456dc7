/* The graph's variables. A variable is read by being the input of an IDENTITY, and written by being its output. */
#include <string.h>

#include "formats/tflite/translation.h"

ir_tensor *tfl_plain_variable(lowering *l, const char *name, tosart_type type, int rank, const int64_t *dims) {
    translation *t = l->translation;
    ir_tensor *variable = names_find(&t->variables, name);
    if (variable)
        return variable;
    variable = tfl_add_tensor(l, type, rank, dims);
    TFL_EXPECT(l, type && ir_count(variable), "its variable '%s' has no elements", name);
    variable->name = variable->variable_name = name;
    variable->is_variable = true;
    variable->data = arena_alloc(&l->graph->memory, 1, (size_t)ir_bytes(variable));
    names_put(l->scratch, &t->variables, name, variable);
    return variable;
}

ir_tensor *tfl_variable(lowering *l, const char *name, const tfl_tensor *like, int rank, const int64_t *dims) {
    bool is_new = !names_find(&l->translation->variables, name);
    ir_tensor *variable = tfl_plain_variable(l, name, like->type, rank, dims);
    /* As in TFLite Micro, int8 starts at its zero point, and any other type with bytes of 0. */
    if (is_new && like->type == TOSART_INT8)
        memset((void *)variable->data, like->file_type == TFL_UINT8 ? INT8_MIN : like->zero_point,
               (size_t)ir_bytes(variable));
    if (like->quantization.count)
        variable->quantization = &tfl_instance_of(like)->declared->held.quantization;
    return variable;
}

static const char *name_in_subgraph(lowering *l, const tfl_declared *declared) {
    const tfl_file *file = l->translation->file;
    for (int i = 0;; i++) {
        const tfl_subgraph *subgraph = &file->subgraphs[i];
        uintptr_t index = ((uintptr_t)declared - (uintptr_t)subgraph->tensors) / sizeof *declared;
        if (index < (uintptr_t)subgraph->tensor_count)
            return arena_printf(&l->graph->memory, "subgraph_%d/tensor_%d", i, (int)index);
    }
}

ir_tensor *tfl_variable_of(lowering *l, tfl_instance *instance) {
    const tfl_tensor *tensor = &instance->tensor;
    const char *name = instance->is_entry ? tensor->name : name_in_subgraph(l, instance->declared);
    ir_tensor *variable = tfl_variable(l, name, tensor, tensor->declared_rank, tensor->declared_dims);
    TFL_EXPECT(l, variable->type == tensor->type, "two variables are named '%s'", name);
    if (instance->is_entry) {
        l->translation->notes.at[variable->id].is_named = true;
        instance->shown = variable;
    }
    return variable;
}

void tfl_write_variable(lowering *l, ir_tensor *variable, ir_tensor *value) {
    TFL_EXPECT(l, value->type == variable->type && ir_count(value) == ir_count(variable),
               "the variable '%s' is %s, and cannot take %s", variable->variable_name, ir_spell(variable).text,
               ir_spell(value).text);
    translation *t = l->translation;
    value = tfl_reshape_like(l, value, variable);
    if (t->place.is_initializing) {
        if (!tfl_evaluate(l, value))
            tfl_unsupported(l, "the initial value of '%s' does not follow from constants", variable->variable_name);
        variable->data = value->data;
        return;
    }
    if (t->goes_on)
        value = tfl_select(l, t->goes_on, value, tfl_copy(l, variable));
    ir_node *write = ir_add_node(l->graph, t->place.block, TOSART_OP_IDENTITY, 1, &value, NULL);
    PUSH(&l->graph->memory, write->outputs, variable);
}

ir_tensor *tfl_latest_output(lowering *l, const tfl_tensor *output, ir_tensor *value) {
    const char *name = arena_printf(&l->graph->memory, "%s/latest", output->name);
    ir_tensor *latest = tfl_variable(l, name, output, value->rank, value->dims);
    tfl_write_variable(l, latest, value);
    return tfl_copy(l, latest);
}
