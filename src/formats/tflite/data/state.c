/* Operators that keep values from one run to the next. */
#include "formats/tflite/data/families.h"
#include "formats/tflite/translation.h"

static void lower_var_handle(lowering *l) {
    enum { CONTAINER, SHARED_NAME };
    const char *container = fb_string(l->options, CONTAINER), *name = fb_string(l->options, SHARED_NAME);
    bool is_contained = container && *container;
    tfl_instance_of(tfl_output(l, 0))->resource = arena_printf(
        &l->graph->memory, "%s%s%s", is_contained ? container : "", is_contained ? "/" : "", name ? name : "");
}

static const char *resource_name(lowering *l) {
    const tfl_tensor *handle = tfl_optional_input(l, 0);
    TFL_EXPECT(l, handle && tfl_instance_of(handle)->resource, "its first input must come from VAR_HANDLE");
    return tfl_instance_of(handle)->resource;
}

static void lower_read_variable(lowering *l) {
    const tfl_tensor *output = tfl_output(l, 0);
    const tfl_variable *variable =
        tfl_variable_like(l, resource_name(l), output, output->declared_rank, output->declared_dims);
    tfl_set_output(l, 0, tfl_read_variable(l, variable));
}

static void lower_assign_variable(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 1);
    ir_tensor *value = input->value;
    tfl_write_variable(l, tfl_variable_like(l, resource_name(l), input, value->rank, value->dims), value);
}

/* What its subgraph assigns becomes the variables' initial values, so a reset restores them. */
static void lower_call_once(lowering *l) {
    enum { SUBGRAPH };
    translation *t = l->translation;
    bool was_initializing = t->place.is_initializing;
    t->place.is_initializing = true;
    tfl_inline_subgraph(l, tfl_int_option(l, SUBGRAPH, 0), (tfl_tensors){0});
    t->place.is_initializing = was_initializing;
}

/* Where the file does not say, TFLite Micro goes by the lengths in the models for which the operator was made. */
static int32_t runs_per_result(const lowering *l, int64_t slots) {
    double stated = tfl_custom_option(l, "cycles_max", 0);
    if (stated >= 1 && stated <= INT32_MAX)
        return (int32_t)stated;
    return slots == 5 || slots == 13 || slots == 25 ? 1 : 2;
}

/* Whether this is one of every `period` runs, counted in a variable. */
static ir_tensor *is_due(lowering *l, const char *name, int32_t period) {
    const tfl_variable *counter = tfl_plain_variable(l, name, TOSART_INT32, TFL_DIMS(1));
    ir_tensor *count = tfl_with_scalar(l, TOSART_OP_ADD, tfl_clamp(l, tfl_read_variable(l, counter), 0, period - 1), 1);
    ir_tensor *due = tfl_with_scalar(l, TOSART_OP_EQUAL, count, period);
    tfl_write_variable(l, counter, tfl_select(l, due, tfl_scalar(l, TOSART_INT32, 0), count));
    return due;
}

/* It shifts its input into its output, and then ends the run unless a result is due. */
static void lower_circular_buffer(lowering *l) {
    translation *t = l->translation;
    tfl_instance *output = tfl_instance_of(tfl_output(l, 0));
    if (t->place.depth)
        tfl_unsupported(l, "it can end only the entry subgraph");
    ir_tensor *input = tfl_ranked_input(l, 0, 4);
    const tfl_variable *buffer = tfl_variable_of(l, output);
    TFL_EXPECT(l, buffer->form->rank == 4, "its output must have rank 4");
    int64_t slots = buffer->form->dims[1];
    ir_tensor *kept = tfl_slice_axis(l, tfl_read_variable(l, buffer), 1, 1, slots - 1);
    tfl_write_variable(l, buffer, tfl_concat(l, 1, TFL_TENSORS(kept, input)));
    output->tensor.value = tfl_read_variable(l, buffer);
    int32_t period = runs_per_result(l, slots);
    if (period == 1)
        return;
    ir_tensor *due = is_due(l, arena_printf(&l->graph->memory, "%s/runs", output->tensor.name), period);
    t->goes_on = t->goes_on ? tfl_binary(l, TOSART_OP_LOGICAL_AND, t->goes_on, due) : due;
}

const tfl_operator tfl_state_operators[] = {
    {"VAR_HANDLE", lower_var_handle, 0, 0, 1, .takes_resources = true},
    {"READ_VARIABLE", lower_read_variable, 1, 1, 1, .takes_resources = true},
    {"ASSIGN_VARIABLE", lower_assign_variable, 2, 2, 0, .takes_resources = true,
     .note = "a variable keeps its first shape"},
    {"CALL_ONCE", lower_call_once, 0, 0, 0, .subgraph_options = 1 << 0, .note = "gives variables their initial values"},
    {"CIRCULAR_BUFFER", lower_circular_buffer, 1, 1, 1, TFL_TYPE(INT8), .is_custom = true,
     .note = "a run that TFLite Micro would end early gives the last outputs again"},
    {0},
};
