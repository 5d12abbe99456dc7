/* CAST, and the operators that see an integer's bits. */
#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/floats.h"

enum {
    UINT8_OFFSET = 128,
    BIT_TYPES = TFL_QUANTIZED_TYPES | TFL_TYPE(UINT16) | TFL_TYPE(INT32) | TFL_TYPE(UINT32),
    CAST_TYPES = BIT_TYPES | NUMBER_TYPES | TFL_TYPE(BOOL) | TFL_TYPE(FLOAT16) | TFL_TYPE(BFLOAT16),
};

/* The integers that the file means, as int32 or int64. A uint32 stays as its bits. */
static ir_tensor *true_integers(lowering *l, const tfl_tensor *tensor) {
    ir_tensor *x = tensor->value;
    x = tfl_can_narrow(x) ? tfl_cast(l, x, TOSART_INT32) : tfl_widen(l, x);
    if (tensor->file_type == TFL_UINT8)
        return plus_number(l, x, UINT8_OFFSET);
    return tensor->file_type == TFL_UINT16 ? bit_and_number(l, x, UINT16_MAX) : x;
}

/* The reverse, which keeps as many bits as the type has. */
static ir_tensor *stored_integers(lowering *l, ir_tensor *x, const tfl_tensor *output) {
    x = tfl_cast(l, x, output->type);
    return output->file_type == TFL_UINT8 ? tfl_with_scalar(l, TOSART_OP_BITWISE_XOR, x, INT8_MIN) : x;
}

/* TOSA casts only the low 32 bits, which count as signed. */
static ir_tensor *int64_to_float(lowering *l, ir_tensor *x) {
    ir_tensor *high = tfl_cast(l, smaller_number(l, round_off_bits(l, x, 32), INT32_MAX), TOSART_FP32);
    return plus(l, times_number(l, high, 0x1p32), tfl_cast(l, x, TOSART_FP32));
}

static ir_tensor *float_to_int64(lowering *l, ir_tensor *whole) {
    ir_tensor *high = tfl_truncate(l, times_number(l, whole, 0x1p-31));
    ir_tensor *low = tfl_to_integer(l, minus(l, whole, times_number(l, high, 0x1p31)), TOSART_INT32);
    return plus(l, shift_left_number(l, tfl_cast(l, tfl_to_integer(l, high, TOSART_INT32), TOSART_INT64), 31),
                tfl_cast(l, low, TOSART_INT64));
}

/* C's conversion truncates, where TOSA's rounds. Values beyond the type saturate. */
static ir_tensor *float_to_integer(lowering *l, ir_tensor *x, const tfl_tensor *output) {
    ir_tensor *whole = tfl_truncate(l, tfl_cast(l, x, TOSART_FP32));
    if (output->file_type == TFL_UINT8)
        return tfl_to_integer(l, minus_number(l, whole, UINT8_OFFSET), TOSART_INT8);
    if (output->file_type == TFL_UINT16)
        return tfl_cast(l, tfl_to_integer(l, tfl_clamp(l, whole, 0, UINT16_MAX), TOSART_INT32), TOSART_INT16);
    if (output->file_type == TFL_UINT32)
        return tfl_cast(l, tfl_clamp(l, float_to_int64(l, whole), 0, UINT32_MAX), TOSART_INT32);
    return output->type == TOSART_INT64 ? float_to_int64(l, whole) : tfl_to_integer(l, whole, output->type);
}

static ir_tensor *converted(lowering *l, const tfl_tensor *input, const tfl_tensor *output) {
    ir_tensor *x = is_float(input) ? input->value : true_integers(l, input);
    if (output->type == TOSART_BOOL)
        return tfl_unary(l, TOSART_OP_LOGICAL_NOT, equals_number(l, x, 0));
    if (is_float(input))
        return is_float(output) ? tfl_cast(l, tfl_cast(l, x, TOSART_FP32), output->type)
                                : float_to_integer(l, x, output);
    if (input->file_type == TFL_UINT32 && (is_float(output) || output->type == TOSART_INT64))
        x = bit_and_number(l, tfl_cast(l, x, TOSART_INT64), UINT32_MAX);
    if (!is_float(output))
        return stored_integers(l, x, output);
    return tfl_cast(l, x->type == TOSART_INT64 ? int64_to_float(l, x) : x, output->type);
}

static void lower_cast(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0), *output = tfl_output(l, 0);
    tfl_expect_output_among(l, CAST_TYPES);
    tfl_set_output(l, 0, input->file_type == output->file_type ? input->value : converted(l, input, output));
}

static void lower_bitcast(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0), *output = tfl_output(l, 0);
    tfl_expect_output_among(l, BIT_TYPES);
    if (input->type != output->type)
        tfl_unsupported(l, "it cannot change the size of elements");
    tfl_set_output(l, 0, stored_integers(l, true_integers(l, input), output));
}

static void lower_bitwise_xor(lowering *l) {
    ir_tensor *a = true_integers(l, tfl_input(l, 0)), *b = true_integers(l, tfl_matching_input(l, 1));
    tfl_set_broadcast_output(l, stored_integers(l, tfl_binary(l, TOSART_OP_BITWISE_XOR, a, b), tfl_output(l, 0)));
}

static void lower_right_shift(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    ir_tensor *x = true_integers(l, input), *bits = true_integers(l, tfl_matching_input(l, 1));
    tosart_op op = TOSART_OP_ARITHMETIC_RIGHT_SHIFT;
    if (input->file_type == TFL_UINT32) {
        op = TOSART_OP_LOGICAL_RIGHT_SHIFT;
        bits = tfl_select(l, at_least_number(l, bits, 0), bits, int32_number(l, INT32_MAX));
    }
    ir_tensor *shifted = tfl_binary(l, op, x, tfl_clamp(l, bits, 0, type_bits(input->type) - 1));
    tfl_set_broadcast_output(l, stored_integers(l, shifted, tfl_output(l, 0)));
}

const tfl_operator tfl_cast_operators[] = {
    {"CAST", lower_cast, 1, 1, 1, .types = CAST_TYPES | TFL_TYPE(INT4) | TFL_TYPE(INT2), .rounds = true},
    {"BITCAST", lower_bitcast, 1, 1, 1, BIT_TYPES, .note = "between integers of one size"},
    {"BITWISE_XOR", lower_bitwise_xor, 2, 2, 1, .types = BIT_TYPES},
    {"RIGHT_SHIFT", lower_right_shift, 2, 2, 1, .types = BIT_TYPES},
    {0},
};
