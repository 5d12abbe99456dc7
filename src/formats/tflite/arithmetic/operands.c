#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/floats.h"

static void expect_same_type(const lowering *l, const tfl_tensor *a, const tfl_tensor *b) {
    TFL_EXPECT(l, a->file_type == b->file_type, "'%s' is %s, but '%s' is %s", a->name, tfl_type_name(a->file_type),
               b->name, tfl_type_name(b->file_type));
}

const tfl_tensor *tfl_matching_input(const lowering *l, int index) {
    expect_same_type(l, tfl_input(l, 0), tfl_input(l, index));
    return tfl_input(l, index);
}

const tfl_tensor *tfl_real_input(const lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    expect_same_type(l, input, tfl_output(l, 0));
    TFL_EXPECT(l, is_float(input) || is_quantized(input), "input '%s' has no scale", input->name);
    return input;
}

tfl_multiplier tfl_scale_ratio(const lowering *l) {
    return tfl_quantize_multiplier(l, (double)tfl_real_input(l)->scale / tfl_output(l, 0)->scale);
}

void tfl_expect_output_among(const lowering *l, unsigned types) {
    tfl_type type = tfl_output(l, 0)->file_type;
    if (!(types >> type & 1))
        tfl_unsupported(l, "it cannot give %s", tfl_type_name(type));
}

void tfl_set_broadcast_output(lowering *l, ir_tensor *value) {
    int rank = 0;
    for (int i = 0; i < l->inputs.count; i++)
        rank = (int)max64(rank, tfl_input(l, i)->value->rank);
    tfl_set_output(l, 0, tfl_raise_rank(l, value, rank));
}

ir_tensor *tfl_widen(lowering *l, ir_tensor *x) {
    return type_is_float(x->type) || x->type == TOSART_INT64 ? x : tfl_cast(l, x, TOSART_INT32);
}

bool tfl_can_narrow(const ir_tensor *x) {
    if (x->type != TOSART_INT64)
        return false;
    if (!ir_is_constant(x))
        return x->producer && x->producer->op == TOSART_OP_CAST;
    for (int64_t i = 0, count = ir_count(x); i < count; i++)
        if (ir_int_at(x, i) != (int32_t)ir_int_at(x, i))
            return false;
    return true;
}

tfl_pair tfl_plain_pair(lowering *l) {
    ir_tensor *a = tfl_input(l, 0)->value, *b = tfl_matching_input(l, 1)->value;
    if (tfl_can_narrow(a) && tfl_can_narrow(b))
        return (tfl_pair){tfl_cast(l, a, TOSART_INT32), tfl_cast(l, b, TOSART_INT32)};
    return (tfl_pair){tfl_widen(l, a), tfl_widen(l, b)};
}

/* An int8 takes a RESCALE, because sums of two rescaled int8 tensors have a kernel of their own. */
static ir_tensor *raise_by_bits(lowering *l, const tfl_tensor *tensor, int bits) {
    if (tensor->type == TOSART_INT8)
        return tfl_requantize_tensor(l, tensor, tfl_quantize_multiplier(l, ldexp(1, bits)), TFL_PLAIN_INT32);
    return times_number(l, tfl_centered(l, tensor), ldexp(1, bits));
}

ir_tensor *tfl_align(lowering *l, const tfl_tensor *tensor, int bits, double real) {
    if (real == 0.5 && bits > 0)
        return raise_by_bits(l, tensor, bits - 1);
    return tfl_scale(l, raise_by_bits(l, tensor, bits), tfl_centered_bound(tensor) << bits,
                     tfl_quantize_multiplier(l, real));
}

/* Half the sum always fits. */
ir_tensor *tfl_wrapping_add(lowering *l, ir_tensor *a, ir_tensor *b) {
    if (type_is_float(a->type))
        return plus(l, a, b);
    ir_tensor *halves = plus(l, shift_right_number(l, a, 1), shift_right_number(l, b, 1));
    ir_tensor *low_bits = plus(l, bit_and_number(l, a, 1), bit_and_number(l, b, 1));
    ir_tensor *half = plus(l, halves, shift_right_number(l, low_bits, 1));
    return tfl_binary(l, TOSART_OP_BITWISE_OR, shift_left_number(l, half, 1), bit_and_number(l, low_bits, 1));
}

/* A correctly rounded float quotient takes many times as long, so only one whose last bit can matter gets it. */
ir_tensor *tfl_quotient(lowering *l, ir_tensor *a, ir_tensor *b) {
    if (!type_is_float(a->type))
        return tfl_binary(l, TOSART_OP_INTDIV, a, b);
    return tfl_output(l, 0)->is_rounded_later ? tfl_divide(l, a, b)
                                              : times(l, a, tfl_unary(l, TOSART_OP_RECIPROCAL, b));
}

ir_tensor *tfl_along_axis(lowering *l, ir_tensor *vector, int axis, int rank) {
    int64_t dims[TOSART_MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = i == axis ? ir_count(vector) : 1;
    return tfl_reshape(l, vector, rank, dims);
}
