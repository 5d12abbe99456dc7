#include "formats/tflite/lowering.h"

#include <inttypes.h>
#include <string.h>

#include "flatbuffer/flexbuffer.h"
#include "formats/tflite/data/indices.h"
#include "formats/tflite/translation.h"

static _Noreturn void give_up(const lowering *l, tosart_error *error) {
    const translation *t = l->translation;
    if (t->place.call)
        within(error, error->status, "%s '%s'", t->place.call->name, t->place.name);
    arena_pass_on(error);
}

#define GIVE_UP(l, status, format)            \
    tosart_error error;                       \
    va_list arguments;                        \
    va_start(arguments, format);              \
    vfail(&error, status, format, arguments); \
    va_end(arguments);                        \
    give_up(l, &error)

void tfl_fail(const lowering *l, tosart_status status, const char *format, ...) {
    GIVE_UP(l, status, format);
}

void tfl_invalid(const lowering *l, const char *format, ...) {
    GIVE_UP(l, TOSART_INVALID_GRAPH, format);
}

void tfl_unsupported(const lowering *l, const char *format, ...) {
    GIVE_UP(l, TOSART_UNSUPPORTED, format);
}

const tfl_tensor *tfl_optional_input(const lowering *l, int index) {
    return index < l->inputs.count ? l->inputs.at[index] : NULL;
}

const tfl_tensor *tfl_input(const lowering *l, int index) {
    const tfl_tensor *input = tfl_optional_input(l, index);
    TFL_EXPECT(l, input, "it lacks input %d", index);
    TFL_EXPECT(l, input->value, "its input '%s' is a resource, not a tensor", input->name);
    return input;
}

const tfl_tensor *tfl_output(const lowering *l, int index) {
    TFL_EXPECT(l, index < l->outputs.count, "it lacks output %d", index);
    return l->outputs.at[index];
}

ir_tensor *tfl_ranked_input(const lowering *l, int index, int rank) {
    const tfl_tensor *input = tfl_input(l, index);
    TFL_EXPECT(l, input->value->rank == rank, "its input '%s' must have rank %d, but is %s", input->name, rank,
               ir_spell(input->value).text);
    return input->value;
}

/* Converters leave a shape empty where they do not know it. */
bool tfl_is_shape_declared(const lowering *l, const tfl_tensor *output) {
    const int64_t *sizes = tfl_instance_of(output)->declared->shown.signature_dims;
    return !l->translation->is_resized && output->declared_rank &&
           ir_is_static(&(ir_tensor){.rank = output->declared_rank, .dims = (int64_t *)sizes});
}

bool tfl_has_declared_shape(const lowering *l, const tfl_tensor *output, int64_t count) {
    ir_tensor declared = {.rank = output->declared_rank, .dims = (int64_t *)output->declared_dims};
    return tfl_is_shape_declared(l, output) && ir_count(&declared) == count;
}

void tfl_require(lowering *l, ir_tensor *conditions) {
    if (!ir_count(conditions))
        return;
    ir_tensor *all = tfl_reduce(l, TOSART_OP_REDUCE_ALL, tfl_reshape(l, conditions, TFL_DIMS(-1)), 0);
    if (tfl_evaluate(l, all) && ir_int_at(all, 0))
        return;
    l->requirement = l->requirement ? tfl_binary(l, TOSART_OP_LOGICAL_AND, l->requirement, all) : all;
}

/* TOSA has no assertion. So the value is gathered as the only row of a table, at 1 if the requirement is not met. */
static ir_tensor *guarded(lowering *l, ir_tensor *value) {
    if (!l->requirement || !ir_count(value))
        return value;
    ir_tensor *row = tfl_cast(l, tfl_unary(l, TOSART_OP_LOGICAL_NOT, l->requirement), TOSART_INT32);
    row = tfl_gather(l, tfl_reshape(l, value, TFL_DIMS(1, 1, -1)), tfl_reshape(l, row, TFL_DIMS(1, 1)));
    return tfl_reshape_like(l, row, value);
}

void tfl_set_output(lowering *l, int index, ir_tensor *value) {
    tfl_instance *output = tfl_instance_of(tfl_output(l, index));
    TFL_EXPECT(l, value->type == output->tensor.type, "its output '%s' is %s, but its inputs give %s",
               output->tensor.name, tfl_type_name(output->tensor.file_type), tosart_type_name(value->type));
    value = guarded(l, value);
    if (tfl_has_declared_shape(l, &output->tensor, ir_count(value)))
        value = tfl_reshape(l, value, output->tensor.declared_rank, output->tensor.declared_dims);
    if (output->declared->shown.is_variable) {
        tfl_write_variable(l, tfl_variable_of(l, output), value);
    } else {
        TFL_EXPECT(l, !output->tensor.value, "its output '%s' already has a value", output->tensor.name);
        if (output->is_output && l->translation->goes_on)
            value = tfl_latest_output(l, &output->tensor, value);
        if (output->is_entry && ir_count(value))
            tfl_show(l, output, tfl_to_file_bytes(l, &output->tensor, value));
    }
    output->tensor.value = value;
}

void tfl_update_input(lowering *l, int index, ir_tensor *value) {
    tfl_instance *input = tfl_instance_of(tfl_input(l, index));
    TFL_EXPECT(l, input->declared->shown.is_variable, "its input '%s' must be a variable", input->tensor.name);
    tfl_write_variable(l, tfl_variable_of(l, input), value);
}

void tfl_needs_value(const lowering *l, const tfl_tensor *input) {
    l->translation->needs_values = true;
    tfl_unsupported(l,
                    "its input '%s' decides a shape, so it must follow from constants, shapes and inputs whose "
                    "values are fixed",
                    input->name);
}

tfl_ints tfl_input_ints(lowering *l, int index) {
    enum { MOST_VALUES = 1 << 24 };
    const tfl_tensor *input = tfl_input(l, index);
    int64_t count = ir_count(input->value);
    TFL_EXPECT(l, !type_is_float(input->type) && count <= MOST_VALUES,
               "its input '%s' must be a short list of integers, but is %s", input->name, ir_spell(input->value).text);
    if (!tfl_evaluate(l, input->value))
        tfl_needs_value(l, input);
    tfl_ints ints = {NEW_ARRAY(l->scratch, int64_t, count), (int)count};
    for (int i = 0; i < ints.count; i++)
        ints.at[i] = ir_int_at(input->value, i);
    return ints;
}

tfl_ints tfl_assumed_shape(lowering *l, int index) {
    const tfl_tensor *output = tfl_output(l, 0);
    if (tfl_evaluate(l, tfl_input(l, index)->value) || !tfl_is_shape_declared(l, output))
        return tfl_input_ints(l, index);
    size_t bytes = (size_t)output->declared_rank * sizeof *output->declared_dims;
    return (tfl_ints){arena_copy(l->scratch, output->declared_dims, bytes), output->declared_rank};
}

tfl_ints tfl_shape_input(lowering *l, int index) {
    tfl_ints shape = tfl_assumed_shape(l, index);
    if (tfl_evaluate(l, tfl_input(l, index)->value))
        return shape;
    ir_tensor *sizes = tfl_reshape(l, tfl_as_indices(l, tfl_input(l, index)), TFL_DIMS(shape.count));
    ir_tensor *is_same = tfl_binary(l, TOSART_OP_EQUAL, sizes, tfl_vector(l, TOSART_INT32, shape.count, shape.at));
    tfl_require(l, tfl_binary(l, TOSART_OP_LOGICAL_OR, is_same, tfl_with_scalar(l, TOSART_OP_EQUAL, sizes, -1)));
    return shape;
}

int64_t tfl_input_int(lowering *l, int index) {
    tfl_ints ints = tfl_input_ints(l, index);
    TFL_EXPECT(l, ints.count == 1, "its input '%s' must be one value, not %d", tfl_input(l, index)->name, ints.count);
    return ints.at[0];
}

int tfl_axis(const lowering *l, int64_t axis, int rank) {
    TFL_EXPECT(l, axis >= -rank && axis < rank, "there is no axis %" PRId64 " in rank %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

int32_t tfl_int_option(const lowering *l, int slot, int32_t absent) {
    return fb_int32(l->options, slot, absent);
}

int tfl_byte_option(const lowering *l, int slot, int absent) {
    return (int)fb_scalar(l->options, slot, 1, (uint64_t)absent);
}

float tfl_float_option(const lowering *l, int slot, float absent) {
    uint32_t bits = (uint32_t)fb_int32(l->options, slot, 0);
    float value;
    memcpy(&value, &bits, sizeof value);
    return fb_has(l->options, slot) ? value : absent;
}

tfl_ints tfl_ints_option(const lowering *l, int slot) {
    fb_vector stored = fb_vector_of(l->options, slot, 4);
    tfl_ints ints = {NEW_ARRAY(l->scratch, int64_t, stored.count), stored.count};
    for (int i = 0; i < ints.count; i++)
        ints.at[i] = fb_int32_at(stored, i);
    return ints;
}

double tfl_custom_option(const lowering *l, const char *key, double absent) {
    double number;
    return flex_find_number(l->custom_options, key, &number) ? number : absent;
}
