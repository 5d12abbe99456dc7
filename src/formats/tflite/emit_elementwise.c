/* The emitters that compute values. */
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/translation.h"

/* Gives the operands one rank. */
static void align_ranks(lowering *l, int count, ir_tensor **operands) {
    int rank = 0;
    for (int i = 0; i < count; i++) {
        const ir_tensor *operand = operands[i];
        if (!ir_is_constant(operand) || operand->rank != 1 || operand->dims[0] != 1)
            rank = (int)max64(rank, operand->rank);
    }
    bool has_scalar = false;
    for (int i = 0; i < count; i++)
        has_scalar |= operands[i]->rank == 0;
    if (!rank && !has_scalar)
        return;
    for (int i = 0; i < count; i++)
        operands[i] = rank ? tfl_raise_rank(l, operands[i], rank) : tfl_reshape(l, operands[i], 0, NULL);
}

ir_tensor *tfl_unary(lowering *l, tosart_op op, ir_tensor *x) {
    if (op != TOSART_OP_NEGATE)
        return tfl_emit(l, op, x->type, NULL, TFL_TENSORS(x));
    ir_tensor *zero = tfl_scalar(l, x->type, 0);
    return tfl_emit(l, op, x->type, NULL, TFL_TENSORS(x, zero, zero));
}

ir_tensor *tfl_multiply_shifted(lowering *l, ir_tensor *a, ir_tensor *b, int shift) {
    ir_tensor *operands[] = {a, b, tfl_scalar(l, TOSART_INT8, shift)};
    align_ranks(l, 2, operands);
    bool widens = a->type == TOSART_INT8 || a->type == TOSART_INT16;
    return tfl_emit(l, TOSART_OP_MUL, widens ? TOSART_INT32 : a->type, NULL, COUNT_OF(operands), operands);
}

static ir_tensor *emit_aligned(lowering *l, tosart_op op, tosart_type type, const ir_attrs *attrs, int count,
                               ir_tensor **operands) {
    align_ranks(l, count, operands);
    return tfl_emit(l, op, type, attrs, count, operands);
}

ir_tensor *tfl_binary(lowering *l, tosart_op op, ir_tensor *a, ir_tensor *b) {
    if (op == TOSART_OP_MUL)
        return tfl_multiply_shifted(l, a, b, 0);
    bool compares = op == TOSART_OP_EQUAL || op == TOSART_OP_GREATER || op == TOSART_OP_GREATER_EQUAL;
    return emit_aligned(l, op, compares ? TOSART_BOOL : a->type, NULL, TFL_TENSORS(a, b));
}

static const int64_t *all_ones(lowering *l, int rank) {
    int64_t *ones = NEW_ARRAY(l->scratch, int64_t, rank);
    for (int axis = 0; axis < rank; axis++)
        ones[axis] = 1;
    return ones;
}

ir_tensor *tfl_with_scalar(lowering *l, tosart_op op, ir_tensor *a, double b) {
    return tfl_binary(l, op, a, tfl_filled(l, a->type, a->rank, all_ones(l, a->rank), b));
}

ir_tensor *tfl_rounding_shift(lowering *l, ir_tensor *a, ir_tensor *bits) {
    return emit_aligned(l, TOSART_OP_ARITHMETIC_RIGHT_SHIFT, a->type, &(ir_attrs){.round = true}, TFL_TENSORS(a, bits));
}

ir_tensor *tfl_select(lowering *l, ir_tensor *condition, ir_tensor *if_true, ir_tensor *if_false) {
    return emit_aligned(l, TOSART_OP_SELECT, if_true->type, NULL, TFL_TENSORS(condition, if_true, if_false));
}

/* The type by way of which TOSA 1.0 casts, or `to` itself. */
static tosart_type cast_route(tosart_type from, tosart_type to) {
    if (from == TOSART_INT64 || to == TOSART_INT64)
        return from == TOSART_INT32 || to == TOSART_BOOL ? to : TOSART_INT32;
    if (from == TOSART_BOOL && type_is_float(to))
        return TOSART_INT32;
    return type_is_float(from) && type_is_float(to) && from != TOSART_FP32 ? TOSART_FP32 : to;
}

ir_tensor *tfl_cast(lowering *l, ir_tensor *x, tosart_type type) {
    if (x->type == type)
        return x;
    if (x->type == TOSART_INT64 && x->producer && x->producer->op == TOSART_OP_CAST)
        return tfl_cast(l, x->producer->inputs.at[0], type);
    if (type == TOSART_BOOL && type_is_float(x->type))
        return tfl_unary(l, TOSART_OP_LOGICAL_NOT, tfl_with_scalar(l, TOSART_OP_EQUAL, x, 0));
    return tfl_cast(l, tfl_emit(l, TOSART_OP_CAST, cast_route(x->type, type), NULL, TFL_TENSORS(x)), type);
}

/* The nearest value of the type. */
static ir_scalar bound_in(tosart_type type, double value) {
    int64_t element;
    tosart_from_doubles(type, &value, 1, &element);
    if (type_is_float(type))
        return (ir_scalar){.f = load_float(type, &element, 0)};
    return (ir_scalar){.i = load_int(type, &element, 0)};
}

ir_tensor *tfl_clamp(lowering *l, ir_tensor *x, double low, double high) {
    bool is_float = type_is_float(x->type);
    bool bounds_below = low > (is_float ? -INFINITY : (double)type_min(x->type));
    bool bounds_above = high < (is_float ? INFINITY : (double)type_max(x->type));
    if (!bounds_below && !bounds_above)
        return x;
    if (is_float || x->type == TOSART_INT8 || x->type == TOSART_INT16) {
        ir_attrs bounds = {.min = bound_in(x->type, low), .max = bound_in(x->type, high)};
        return tfl_emit(l, TOSART_OP_CLAMP, x->type, &bounds, TFL_TENSORS(x));
    }
    x = bounds_below ? tfl_with_scalar(l, TOSART_OP_MAXIMUM, x, low) : x;
    return bounds_above ? tfl_with_scalar(l, TOSART_OP_MINIMUM, x, high) : x;
}

static ir_tensor *copy_of_list(lowering *l, tosart_type type, int count, const void *elements) {
    void *copy = arena_copy(&l->graph->memory, elements, (size_t)count * tosart_type_size(type));
    return tfl_constant(l, type, TFL_DIMS(count), copy);
}

ir_tensor *tfl_table(lowering *l, ir_tensor *x, const void *entries) {
    bool is_wide = x->type == TOSART_INT16;
    ir_tensor *table =
        is_wide ? copy_of_list(l, TOSART_INT16, 513, entries) : copy_of_list(l, TOSART_INT8, 256, entries);
    return tfl_emit(l, TOSART_OP_TABLE, is_wide ? TOSART_INT32 : TOSART_INT8, NULL, TFL_TENSORS(x, table));
}

/* An unsigned zero point keeps its bits. */
static ir_tensor *zero_point_of(lowering *l, tosart_type type, int32_t value, bool is_unsigned) {
    TFL_EXPECT(l, is_unsigned || (value >= type_min(type) && value <= type_max(type)), "%d is no zero point for %s",
               value, tosart_type_name(type));
    return tfl_vector(l, type, 1, &(int64_t){value});
}

ir_tensor *tfl_rescale(lowering *l, ir_tensor *x, tosart_type type, const tfl_rescaling *rescaling) {
    ir_attrs attrs = {.scale32 = x->type != TOSART_INT48,
                      .rounding_mode = rescaling->double_round ? TOSART_ROUND_DOUBLE : TOSART_ROUND_SINGLE,
                      .per_channel = rescaling->count > 1,
                      .input_unsigned = rescaling->input_unsigned,
                      .output_unsigned = rescaling->output_unsigned};
    ir_tensor *multipliers;
    if (attrs.scale32) {
        multipliers = copy_of_list(l, TOSART_INT32, rescaling->count, rescaling->multipliers);
    } else {
        void *elements;
        multipliers = tfl_new_constant(l, TOSART_INT16, TFL_DIMS(rescaling->count), &elements);
        for (int i = 0; i < rescaling->count; i++)
            store_int(TOSART_INT16, elements, i, rescaling->multipliers[i]);
    }
    ir_tensor *shifts = copy_of_list(l, TOSART_INT8, rescaling->count, rescaling->shifts);
    ir_tensor *input_zero_point = zero_point_of(l, x->type, rescaling->input_zero_point, attrs.input_unsigned);
    ir_tensor *output_zero_point = zero_point_of(l, type, rescaling->output_zero_point, attrs.output_unsigned);
    return tfl_emit(l, TOSART_OP_RESCALE, type, &attrs,
                    TFL_TENSORS(x, multipliers, shifts, input_zero_point, output_zero_point));
}

static ir_tensor *change_signedness(lowering *l, ir_tensor *x, tfl_rescaling rescaling) {
    rescaling.count = 1;
    rescaling.multipliers = &(int32_t){1 << 30};
    rescaling.shifts = &(int8_t){30};
    return tfl_rescale(l, x, TOSART_INT8, &rescaling);
}

ir_tensor *tfl_to_file_bytes(lowering *l, const tfl_tensor *tensor, ir_tensor *value) {
    if (tensor->file_type != TFL_UINT8)
        return value;
    return change_signedness(l, value, (tfl_rescaling){.output_zero_point = UINT8_OFFSET, .output_unsigned = true});
}

ir_tensor *tfl_from_file_bytes(lowering *l, const tfl_tensor *tensor, ir_tensor *bytes) {
    if (tensor->file_type != TFL_UINT8)
        return bytes;
    return change_signedness(l, bytes, (tfl_rescaling){.input_zero_point = UINT8_OFFSET, .input_unsigned = true});
}

ir_tensor *tfl_reduce(lowering *l, tosart_op op, ir_tensor *x, int axis) {
    return tfl_emit(l, op, op == TOSART_OP_ARGMAX ? TOSART_INT32 : x->type, &(ir_attrs){.axis = axis}, TFL_TENSORS(x));
}
