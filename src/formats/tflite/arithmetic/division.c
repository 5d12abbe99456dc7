/* DIV, FLOOR_DIV and FLOOR_MOD. */
#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/fixed_functions.h"
#include "formats/tflite/arithmetic/floats.h"

typedef enum floor_result { QUOTIENT, REMAINDER } floor_result;

/* The kernel multiplies the dividend, shifted as far left as it goes, by the divisor's reciprocal. */
static ir_tensor *quantized_quotient(lowering *l, tfl_activation activation) {
    const tfl_tensor *a = tfl_real_input(l), *b = tfl_matching_input(l, 1), *output = tfl_output(l, 0);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, a->scale / (b->scale * output->scale));
    ir_tensor *divisor = tfl_centered(l, b);
    ir_tensor *dividend = times(l, tfl_centered(l, a), tfl_clamp(l, divisor, -1, 1));
    tfl_normalized normal = tfl_normalize(l, tfl_unary(l, TOSART_OP_ABS, divisor));

    ir_tensor *magnitude_bits = larger(l, dividend, tfl_unary(l, TOSART_OP_BITWISE_NOT, dividend));
    ir_tensor *headroom = tfl_clamp(l, minus_number(l, tfl_unary(l, TOSART_OP_CLZ, magnitude_bits), 1), 0, 31);
    ir_tensor *raised = shift_left(l, dividend, headroom);
    ir_tensor *quotient = tfl_high_multiply(l, raised, tfl_half_reciprocal(l, normal.fraction));

    ir_tensor *shift = plus_number(l, minus(l, normal.headroom, headroom), multiplier.shift - 30);
    ir_tensor *scaled = tfl_scale_by_tensors(l, quotient, int32_number(l, multiplier.value), shift);
    scaled = tfl_select(l, at_least_number(l, shift, -31), scaled, int32_number(l, 0));
    return tfl_saturate(l, scaled, tfl_destination_of(output, activation));
}

static void lower_div(lowering *l) {
    const tfl_tensor *a = tfl_input(l, 0), *b = tfl_matching_input(l, 1);
    tfl_activation activation = tfl_byte_option(l, ACTIVATION_OPTION, TFL_NONE);
    if (a->type == TOSART_INT8 || a->type == TOSART_INT16) {
        tfl_set_broadcast_output(l, quantized_quotient(l, activation));
        return;
    }
    ir_tensor *quotient =
        is_float(a) ? tfl_divide(l, a->value, b->value) : tfl_binary(l, TOSART_OP_INTDIV, a->value, b->value);
    tfl_set_broadcast_output(l, tfl_activate(l, quotient, tfl_output(l, 0), activation));
}

static ir_tensor *is_opposed(lowering *l, ir_tensor *remainder, ir_tensor *divisor) {
    ir_tensor *zero = tfl_scalar(l, divisor->type, 0);
    ir_tensor *is_below = above(l, zero, remainder), *is_above = above(l, remainder, zero);
    return tfl_select(l, above(l, divisor, zero), is_below, is_above);
}

/* A first quotient is one too high where its remainder's sign is not the divisor's. */
static void lower_floor_division(lowering *l) {
    tfl_pair x = tfl_plain_pair(l);
    ir_tensor *quotient, *remainder;
    if (type_is_float(x.a->type)) {
        quotient = tfl_unary(l, TOSART_OP_FLOOR, tfl_divide(l, x.a, x.b));
        remainder = tfl_residual(l, x.a, quotient, x.b);
    } else {
        quotient = tfl_binary(l, TOSART_OP_INTDIV, x.a, x.b);
        remainder = minus(l, x.a, times(l, quotient, x.b));
    }
    ir_tensor *is_high = is_opposed(l, remainder, x.b), *zero = tfl_scalar(l, x.a->type, 0);
    ir_tensor *result = l->row->variant == QUOTIENT
                            ? minus(l, quotient, tfl_select(l, is_high, tfl_scalar(l, x.a->type, 1), zero))
                            : plus(l, remainder, tfl_select(l, is_high, x.b, zero));
    tfl_set_broadcast_output(l, tfl_cast(l, result, tfl_input(l, 0)->type));
}

const tfl_operator tfl_division_operators[] = {
    {"DIV", lower_div, 2, 2, 1, .types = FLOAT_TYPES | TFL_QUANTIZED_TYPES | TFL_TYPE(INT32)},
    {"FLOOR_DIV", lower_floor_division, 2, 2, 1, FLOAT_TYPES | SIGNED_QUANTIZED_TYPES | INDEX_TYPES,
     .variant = QUOTIENT},
    {"FLOOR_MOD", lower_floor_division, 2, 2, 1, FLOAT_TYPES | SIGNED_QUANTIZED_TYPES | INDEX_TYPES,
     .variant = REMAINDER},
    {0},
};
