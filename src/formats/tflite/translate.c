/* Lowers a file's entry subgraph for given inputs. */
#include <string.h>

#include "formats/tflite/translation.h"

static ir_spelling spell_as(const tosart_tensor_info *info, int rank, const int64_t *dims) {
    return ir_spell(&(ir_tensor){.type = info->type, .rank = rank, .dims = (int64_t *)dims});
}

/* A size that is given as -1 stays the file's own. */
static ir_tensor *add_input(lowering *l, const tfl_declared *declared, const tosart_input *given) {
    const tosart_tensor_info *own = &declared->shown.info;
    const int64_t *allowed = declared->shown.signature_dims;
    ir_tensor *input = tfl_add_tensor(l, declared->held.type, own->rank, own->dims);
    if (!given->dims)
        return input;
    if (given->rank < 0 || given->rank > TOSART_MAX_RANK)
        tfl_fail(l, TOSART_INVALID_ARGUMENT, "input '%s' cannot have rank %d", own->name, given->rank);
    bool fits = given->rank == own->rank;
    for (int axis = 0; fits && axis < own->rank; axis++) {
        int64_t size = given->dims[axis] == -1 ? own->dims[axis] : given->dims[axis];
        fits = size >= 1 && size <= INT32_MAX && (size == allowed[axis] || allowed[axis] < 0);
        l->translation->is_resized |= size != own->dims[axis];
        input->dims[axis] = size;
    }
    if (!fits)
        tfl_fail(l, TOSART_INVALID_ARGUMENT, "input '%s' is %s, so it cannot be %s", own->name,
                 spell_as(own, own->rank, allowed).text, spell_as(own, given->rank, given->dims).text);
    tfl_expect_within_limits(l, input);
    return input;
}

static void bind_input(lowering *l, tfl_instance *instance, const tosart_input *given) {
    tfl_tensor *tensor = &instance->tensor;
    l->translation->place.name = tensor->name;
    tfl_expect_usable(l, instance);
    TFL_EXPECT(l, tensor->type && !tensor->value, "input '%s' is a resource, or is listed twice", tensor->name);
    ir_tensor *input = add_input(l, instance->declared, given);
    if (!ir_count(input))
        tfl_unsupported(l, "input '%s' is empty: it is %s", tensor->name, ir_spell(input).text);
    PUSH(&l->graph->memory, l->graph->main->inputs, input);
    tfl_show(l, instance, input);
    if (given->value) {
        void *elements;
        input = tfl_new_constant(l, input->type, input->rank, input->dims, &elements);
        memcpy(elements, given->value, (size_t)ir_bytes(input));
        l->translation->is_resized = true;
    }
    tensor->value = tfl_from_file_bytes(l, tensor, input);
    instance->is_input = true;
}

static void bind_output(lowering *l, tfl_instance *instance) {
    l->translation->place.name = instance->tensor.name;
    const tfl_tensor *tensor = tfl_use(l, instance);
    if (!tensor->value || !ir_count(tensor->value))
        tfl_unsupported(l, "output '%s' is a resource, or is empty", tensor->name);
    /* A variable gives the value with which the run ends. */
    if (!instance->shown)
        tfl_show(l, instance, tfl_to_file_bytes(l, tensor, tensor->value));
    PUSH(&l->graph->memory, l->graph->main->outputs, instance->shown);
}

static tosart_status translate(void *argument, tosart_error *error) {
    translation *t = argument;
    const tosart_program_options *options = t->request->options;
    const tfl_subgraph *entry = t->file->entry;
    lowering l = {.graph = t->graph, .scratch = &t->scratch, .translation = t};
    if (options->inputs && options->input_count != (size_t)entry->inputs.count)
        return fail(error, TOSART_INVALID_ARGUMENT, "%zu inputs are described, but the model has %d",
                    options->input_count, entry->inputs.count);
    t->place.block = t->graph->main = ir_add_block(t->graph, "main", "main");
    tfl_instance *instances = tfl_instantiate(&l, entry);
    for (int i = 0; i < entry->inputs.count; i++)
        bind_input(&l, &instances[entry->inputs.at[i]], options->inputs ? &options->inputs[i] : &(tosart_input){0});
    for (int i = 0; i < entry->outputs.count; i++)
        instances[entry->outputs.at[i]].is_output = true;
    tfl_lower_calls(&l, entry, instances);
    for (int i = 0; i < entry->outputs.count && !options->only_tensors; i++)
        bind_output(&l, &instances[entry->outputs.at[i]]);
    ir_tensors traceable = {0};
    for (int i = 0; i < entry->tensor_count && !t->request->is_for_saving; i++)
        if (instances[i].shown)
            PUSH(&t->scratch, traceable, instances[i].shown);
    tfl_finish_graph(t, traceable);
    return TOSART_OK;
}

tosart_status tfl_translate(const tfl_file *file, const graph_request *request, ir_graph *graph, bool *needs_values,
                            tosart_error *error) {
    translation t = {.file = file, .reader = file->reader, .graph = graph, .request = request};
    t.scratch.limit = graph->memory.limit;
    tosart_status status = arena_guard(translate, &t, error);
    arena_release(&t.scratch);
    *needs_values = status == TOSART_UNSUPPORTED && t.needs_values;
    /* Damage reads as absence, which may have caused another complaint first. */
    TRY(fb_status(&t.reader, error));
    return status;
}
