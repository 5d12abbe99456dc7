/* Lowers a subgraph's operators in the file's order, after checking each against its row. */
#include <inttypes.h>

#include "formats/tflite/translation.h"

static void charge(lowering *l, int64_t work) {
    int64_t limit = l->graph->limits.max_operators;
    l->translation->work += work;
    if (l->translation->work > limit)
        tfl_fail(l, TOSART_LIMIT,
                 "the model has more operators than the limit of %" PRId64
                 " (max_operators), counting each use of a subgraph",
                 limit);
}

tfl_instance *tfl_instantiate(lowering *l, const tfl_subgraph *subgraph) {
    enum { TENSORS_PER_OPERATOR = 4 };
    charge(l, 1 + subgraph->call_count + subgraph->tensor_count / TENSORS_PER_OPERATOR);
    tfl_instance *instances = NEW_ARRAY(l->scratch, tfl_instance, subgraph->tensor_count);
    for (int i = 0; i < subgraph->tensor_count; i++)
        instances[i] = (tfl_instance){.tensor = subgraph->tensors[i].held,
                                      .declared = &subgraph->tensors[i],
                                      .is_entry = !l->translation->place.depth};
    return instances;
}

void tfl_show(lowering *l, tfl_instance *instance, ir_tensor *bytes) {
    translation *t = l->translation;
    const tosart_file_tensor *shown = &instance->declared->shown;
    if (t->notes.at[bytes->id].is_named)
        bytes = tfl_copy(l, bytes);
    t->notes.at[bytes->id].is_named = true;
    bytes->name = shown->info.name;
    bytes->is_unsigned = shown->info.type != instance->tensor.type;
    bytes->quantization = shown->quantization.count ? &shown->quantization : NULL;
    instance->shown = bytes;
}

void tfl_expect_usable(const lowering *l, const tfl_instance *instance) {
    if (instance->declared->refusal)
        tfl_unsupported(l, "tensor '%s': %s", instance->tensor.name, instance->declared->refusal);
}

static ir_tensor *declared_constant(lowering *l, const tfl_tensor *tensor, const void *data) {
    ir_tensor *constant = tfl_constant(l, tensor->type, tensor->declared_rank, tensor->declared_dims, data);
    constant->is_lasting = true;
    return constant;
}

tfl_tensor *tfl_use(lowering *l, tfl_instance *instance) {
    tfl_tensor *tensor = &instance->tensor;
    const tfl_declared *declared = instance->declared;
    tfl_expect_usable(l, instance);
    if (instance->resource)
        return tensor;
    TFL_EXPECT(l, tensor->type, "the resource '%s' is used before VAR_HANDLE gives it", tensor->name);
    if (declared->shown.is_variable && declared->shown.info.bytes && !instance->is_input) {
        tensor->value = tfl_read_variable(l, tfl_variable_of(l, instance));
    } else if (!tensor->value && !declared->shown.info.bytes) {
        tensor->value = declared_constant(l, tensor, "");
    } else if (!tensor->value) {
        TFL_EXPECT(l, declared->data, "tensor '%s' is used before it has a value", tensor->name);
        tensor->value = declared_constant(l, tensor, declared->data);
        bool is_as_shown = declared->data == declared->shown.data;
        if (instance->is_entry)
            tfl_show(l, instance, is_as_shown ? tensor->value : declared_constant(l, tensor, declared->shown.data));
    }
    return tensor;
}

static tfl_tensors operands_at(lowering *l, tfl_indices indices, tfl_instance *instances) {
    enum { OPERANDS_PER_OPERATOR = 16 };
    charge(l, indices.count / OPERANDS_PER_OPERATOR);
    tfl_tensors operands = {NEW_ARRAY(l->scratch, tfl_tensor *, indices.count), indices.count, indices.count};
    for (int i = 0; i < indices.count; i++) {
        if (indices.at[i] < 0)
            continue;
        tfl_expect_usable(l, &instances[indices.at[i]]);
        operands.at[i] = &instances[indices.at[i]].tensor;
    }
    return operands;
}

static void check_operands(lowering *l) {
    const tfl_operator *row = l->row;
    TFL_EXPECT(l, l->inputs.count >= row->least_inputs && l->inputs.count <= row->most_inputs,
               "it cannot have %d inputs", l->inputs.count);
    TFL_EXPECT(l, row->outputs == TFL_MANY || l->outputs.count == row->outputs, "it must have %d outputs, not %d",
               row->outputs, l->outputs.count);
    for (int i = 0; i < l->inputs.count; i++) {
        if (l->inputs.at[i])
            tfl_use(l, tfl_instance_of(l->inputs.at[i]));
        if (!row->takes_resources && (l->inputs.at[i] || i < row->least_inputs))
            tfl_input(l, i);
    }
    for (int i = 0; i < l->outputs.count; i++)
        TFL_EXPECT(l, row->takes_resources || l->outputs.at[i]->type, "its output '%s' is a resource, not a tensor",
                   l->outputs.at[i]->name);
    const tfl_tensor *typed = row->types ? tfl_input(l, row->typed_input) : NULL;
    if (typed && !(row->types >> typed->file_type & 1))
        tfl_unsupported(l, "its input '%s' is %s, which this operator does not take", typed->name,
                        tfl_type_name(typed->file_type));
}

void tfl_skip_call(lowering *l) {
    for (int i = 0; i < l->outputs.count; i++)
        tfl_instance_of(l->outputs.at[i])->is_skipped = true;
}

static bool needs_skipped_input(const lowering *l) {
    for (int i = 0; i < l->inputs.count; i++)
        if (l->inputs.at[i] && tfl_instance_of(l->inputs.at[i])->is_skipped)
            return true;
    return false;
}

static void lower_call(lowering *outer, const tfl_call *call, tfl_instance *instances) {
    translation *t = outer->translation;
    lowering l = {.graph = outer->graph,
                  .scratch = outer->scratch,
                  .row = call->row->is_custom && tfl_registration(t, call) ? &tfl_plugin_operator : call->row,
                  .options = call->options,
                  .custom_options = call->custom_options,
                  .version = call->version,
                  .translation = t};
    l.options.reader = &t->reader;
    t->place.call = call;
    t->place.name = call->outputs.count ? instances[call->outputs.at[0]].tensor.name : "";
    l.inputs = operands_at(&l, call->inputs, instances);
    l.outputs = operands_at(&l, call->outputs, instances);
    l.intermediates = operands_at(&l, call->intermediates, instances);
    if (needs_skipped_input(&l)) {
        tfl_skip_call(&l);
        return;
    }
    check_operands(&l);
    l.row->lower(&l);
}

void tfl_lower_calls(lowering *l, const tfl_subgraph *subgraph, tfl_instance *instances) {
    translation *t = l->translation;
    tfl_place caller = t->place;
    for (int i = 0; i < subgraph->call_count; i++)
        lower_call(l, &subgraph->calls[i], instances);
    t->place = caller;
}

tfl_tensors tfl_inline_subgraph(lowering *l, int index, tfl_tensors arguments) {
    translation *t = l->translation;
    const tfl_subgraph *subgraph = &t->file->subgraphs[index];
    if (++t->place.depth > l->graph->limits.max_nesting)
        tfl_fail(l, TOSART_LIMIT, "it is nested past the limit of %d levels (max_nesting)",
                 l->graph->limits.max_nesting);
    TFL_EXPECT(l, subgraph->inputs.count == arguments.count, "subgraph %d has %d inputs, and is given %d", index,
               subgraph->inputs.count, arguments.count);
    tfl_instance *instances = tfl_instantiate(l, subgraph);
    for (int i = 0; i < arguments.count; i++) {
        tfl_instance *input = &instances[subgraph->inputs.at[i]];
        const tfl_tensor *argument = arguments.at[i];
        TFL_EXPECT(l, argument && argument->file_type == input->tensor.file_type,
                   "input '%s' of subgraph %d is not given a %s", input->tensor.name, index,
                   tfl_type_name(input->tensor.file_type));
        input->tensor.value = argument->value;
        input->resource = tfl_instance_of(argument)->resource;
    }
    tfl_lower_calls(l, subgraph, instances);
    tfl_tensors results = operands_at(l, subgraph->outputs, instances);
    for (int i = 0; i < results.count; i++)
        tfl_use(l, tfl_instance_of(results.at[i]));
    t->place.depth--;
    return results;
}
