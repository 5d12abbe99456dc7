/* Operators that change a tensor's shape, read it, or make a tensor from one. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/data/families.h"

/* Gives input 0 this shape, as the file counts axes. */
static void set_reshaped(lowering *l, tfl_ints dims) {
    const tfl_tensor *input = tfl_input(l, 0);
    int64_t *held = NEW_ARRAY(l->scratch, int64_t, dims.count + 1);
    memcpy(held, dims.at, (size_t)dims.count * sizeof *held);
    held[dims.count] = 2;
    tfl_set_output(l, 0, tfl_reshape(l, input->value, dims.count + input->value->rank - tfl_file_rank(input), held));
}

/* TFLite Micro takes the declared shape and LiteRT the operand or the option, which agree in a sound file. */
static void lower_reshape(lowering *l) {
    enum { NEW_SHAPE };
    const tfl_tensor *input = tfl_input(l, 0), *shape = tfl_optional_input(l, 1), *output = tfl_output(l, 0);
    bool has_operand = shape && shape->value->rank == 1 && !type_is_float(shape->type);
    bool is_stated = has_operand ? tfl_evaluate(l, shape->value) != NULL : fb_has(l->options, NEW_SHAPE);
    if (tfl_has_declared_shape(l, output, ir_count(input->value)) || (!is_stated && !has_operand)) {
        tfl_set_output(l, 0, tfl_reshape(l, input->value, output->declared_rank, output->declared_dims));
        return;
    }
    tfl_ints dims = has_operand ? tfl_input_ints(l, 1) : tfl_ints_option(l, NEW_SHAPE);
    /* Old converters wrote a scalar's shape as [0]. */
    if (!has_operand && dims.count == 1 && !dims.at[0])
        dims.count = 0;
    set_reshaped(l, dims);
}

static tfl_ints room_for_dims(lowering *l) {
    return (tfl_ints){NEW_ARRAY(l->scratch, int64_t, TOSART_MAX_RANK + 1), 0};
}

static void lower_squeeze(lowering *l) {
    enum { SQUEEZE_DIMS };
    const tfl_tensor *input = tfl_input(l, 0);
    const int64_t *sizes = input->value->dims;
    tfl_ints axes = tfl_ints_option(l, SQUEEZE_DIMS), dims = room_for_dims(l);
    bool is_listed[TOSART_MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++) {
        int axis = tfl_axis(l, axes.at[i], tfl_file_rank(input));
        TFL_EXPECT(l, sizes[axis] == 1, "axis %d of %s cannot be squeezed", axis, ir_spell(input->value).text);
        is_listed[axis] = true;
    }
    for (int axis = 0; axis < tfl_file_rank(input); axis++)
        if (axes.count ? !is_listed[axis] : sizes[axis] != 1)
            dims.at[dims.count++] = sizes[axis];
    set_reshaped(l, dims);
}

static void lower_expand_dims(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    int added = tfl_axis(l, tfl_input_int(l, 1), tfl_file_rank(input) + 1);
    tfl_ints dims = room_for_dims(l);
    for (int axis = 0; axis <= tfl_file_rank(input); axis++)
        dims.at[dims.count++] = axis == added ? 1 : input->value->dims[axis < added ? axis : axis - 1];
    set_reshaped(l, dims);
}

static void lower_transpose(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    tfl_ints given = tfl_input_ints(l, 1), perms = room_for_dims(l);
    TFL_EXPECT(l, given.count == tfl_file_rank(input), "%s cannot be transposed by %d axes",
               ir_spell(input->value).text, given.count);
    for (int axis = 0; axis < input->value->rank; axis++)
        perms.at[axis] = axis < given.count ? tfl_axis(l, given.at[axis], given.count) : axis;
    tfl_set_output(l, 0, tfl_transpose(l, input->value, input->value->rank, perms.at));
}

static void lower_reverse(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_ints axes = tfl_input_ints(l, 1);
    for (int i = 0; i < axes.count; i++)
        x = tfl_reverse(l, x, tfl_axis(l, axes.at[i], tfl_file_rank(tfl_input(l, 0))));
    tfl_set_output(l, 0, x);
}

static void set_integers(lowering *l, int rank, int count, const int64_t *values) {
    const tfl_tensor *output = tfl_output(l, 0);
    TFL_EXPECT(l, output->type == TOSART_INT32 || output->type == TOSART_INT64, "its output must be int32 or int64");
    tfl_set_output(l, 0, tfl_reshape(l, tfl_vector(l, output->type, count, values), rank, &(int64_t){count}));
}

static void lower_shape(lowering *l) {
    set_integers(l, 1, tfl_file_rank(tfl_input(l, 0)), tfl_input(l, 0)->value->dims);
}

static void lower_rank(lowering *l) {
    set_integers(l, 0, 1, &(int64_t){tfl_file_rank(tfl_input(l, 0))});
}

static void lower_broadcast_args(lowering *l) {
    tfl_ints a = tfl_input_ints(l, 0), b = tfl_input_ints(l, 1);
    tfl_ints longer = a.count > b.count ? a : b, shorter = a.count > b.count ? b : a;
    for (int i = 0; i < shorter.count; i++) {
        int64_t *size = &longer.at[longer.count - shorter.count + i];
        TFL_EXPECT(l, *size == shorter.at[i] || *size == 1 || shorter.at[i] == 1, "its shapes do not broadcast");
        *size = *size == 1 ? shorter.at[i] : *size;
    }
    set_integers(l, 1, longer.count, longer.at);
}

static void lower_broadcast_to(lowering *l) {
    tfl_ints dims = tfl_shape_input(l, 1);
    tfl_set_output(l, 0, tfl_broadcast(l, tfl_input(l, 0)->value, dims.count, dims.at));
}

static void lower_fill(lowering *l) {
    tfl_ints dims = tfl_shape_input(l, 0);
    tfl_set_output(l, 0, tfl_broadcast(l, tfl_reshape(l, tfl_input(l, 1)->value, 0, NULL), dims.count, dims.at));
}

/* Its bytes are zeros, whatever the zero point. */
static void lower_zeros_like(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    ir_tensor *zero = tfl_filled(l, input->type, 0, NULL, input->file_type == TFL_UINT8 ? INT8_MIN : 0);
    tfl_set_output(l, 0, tfl_broadcast(l, zero, input->value->rank, input->value->dims));
}

static void lower_tile(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_ints multiples = tfl_input_ints(l, 1);
    TFL_EXPECT(l, multiples.count == x->rank, "it has %d multiples for %s", multiples.count, ir_spell(x).text);
    if (x->rank)
        x = tfl_emit(l, TOSART_OP_TILE, x->type, NULL,
                     TFL_TENSORS(x, tfl_vector(l, TOSART_SHAPE, x->rank, multiples.at)));
    tfl_set_output(l, 0, x);
}

static double range_operand(lowering *l, int index) {
    const tfl_tensor *input = tfl_input(l, index);
    if (!type_is_float(input->type))
        return (double)tfl_input_int(l, index);
    if (ir_count(input->value) != 1 || !tfl_evaluate(l, input->value))
        tfl_unsupported(l, "its input '%s' decides a shape, so it must be one constant value", input->name);
    return load_float(input->type, input->value->data, 0);
}

static void lower_range(lowering *l) {
    tosart_type type = tfl_input(l, 0)->type;
    bool is_float = type == TOSART_FP32;
    double start = range_operand(l, 0), limit = range_operand(l, 1), delta = range_operand(l, 2);
    double count = ceil(is_float ? (float)(limit - start) / (float)delta : (limit - start) / delta);
    TFL_EXPECT(l, count >= 0 && count <= INT32_MAX, "steps of %g do not lead from %g to %g", delta, start, limit);
    void *elements;
    ir_tensor *range = tfl_new_constant(l, type, TFL_DIMS((int64_t)count), &elements);
    for (int64_t i = 0; i < range->dims[0]; i++) {
        tosart_from_doubles(type, &start, 1, (char *)elements + (size_t)i * tosart_type_size(type));
        start = is_float ? (float)(start + delta) : start + delta;
    }
    tfl_set_output(l, 0, range);
}

/* A sparse constant is expanded when the file is read. */
static void lower_densify(lowering *l) {
    tfl_set_output(l, 0, tfl_input(l, 0)->value);
}

const tfl_operator tfl_shape_operators[] = {
    {"RESHAPE", lower_reshape, 1, 2, .outputs = 1},
    {"SQUEEZE", lower_squeeze, 1, 1, .outputs = 1},
    {"EXPAND_DIMS", lower_expand_dims, 2, 2, .outputs = 1},
    {"TRANSPOSE", lower_transpose, 2, 2, .outputs = 1},
    {"REVERSE_V2", lower_reverse, 2, 2, .outputs = 1},
    {"SHAPE", lower_shape, 1, 1, .outputs = 1},
    {"RANK", lower_rank, 1, 1, .outputs = 1},
    {"BROADCAST_ARGS", lower_broadcast_args, 2, 2, 1, .types = TFL_TYPE(INT32) | TFL_TYPE(INT64)},
    {"BROADCAST_TO", lower_broadcast_to, 2, 2, 1, .types = TFL_PLAIN_TYPES},
    {"FILL", lower_fill, 2, 2, 1, TFL_PLAIN_TYPES, .typed_input = 1},
    {"ZEROS_LIKE", lower_zeros_like, 1, 1, .outputs = 1},
    {"TILE", lower_tile, 2, 2, 1, .types = TFL_PLAIN_TYPES},
    {"RANGE", lower_range, 3, 3, 1, .types = TFL_TYPE(FLOAT32) | TFL_TYPE(INT32) | TFL_TYPE(INT64)},
    {"DENSIFY", lower_densify, 1, 1, .outputs = 1},
    {0},
};
