/* Mathematical functions of one tensor. */
#include <math.h>

#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/fixed_functions.h"
#include "formats/tflite/arithmetic/floats.h"
#include "formats/tflite/arithmetic/tables.h"

/* The fraction bits that the quantized RSQRT keeps between its two multiplications. */
enum { RSQRT_BITS = 20 };

static void lower_float_function(lowering *l) {
    tfl_set_output(l, 0, tfl_unary(l, l->row->variant, tfl_input(l, 0)->value));
}

static void lower_float_or_table(lowering *l, tfl_real_function *function) {
    if (is_float(tfl_input(l, 0)))
        lower_float_function(l);
    else
        tfl_set_tabulated_output(l, function);
}

static void lower_exp(lowering *l) {
    lower_float_or_table(l, expf);
}

static float real_log(float x) {
    return x > 0 ? logf(x) : NAN;
}

static void lower_log(lowering *l) {
    lower_float_or_table(l, real_log);
}

static ir_tensor *quantized_rsqrt(lowering *l, ir_tensor *centered) {
    const tfl_tensor *input = tfl_real_input(l), *output = tfl_output(l, 0);
    tfl_multipliers root = tfl_inverse_square_root(l, centered);
    ir_tensor *shifts = plus_number(l, root.shifts, RSQRT_BITS);
    ir_tensor *raised = tfl_scale_by_tensors(l, int32_number(l, 1), root.values, shifts);
    double real = 1 / (sqrt((double)input->scale) * output->scale);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, ldexp(real, -RSQRT_BITS));
    tfl_destination to = tfl_destination_of(output, TFL_NONE);
    ir_tensor *result = tfl_requantize(l, raised, 1 << RSQRT_BITS, 1, &multiplier, to);
    return tfl_select(l, above_number(l, centered, 0), result, tfl_scalar(l, to.type, to.high));
}

/* For int8 the nodes run on all 256 inputs, while the model loads. */
static void lower_rsqrt(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    if (is_float(input)) {
        lower_float_function(l);
    } else if (input->type == TOSART_INT16) {
        tfl_set_output(l, 0, quantized_rsqrt(l, tfl_centered(l, input)));
    } else {
        int64_t centered[BYTE_ENTRIES];
        for (int i = 0; i < BYTE_ENTRIES; i++)
            centered[i] = i + INT8_MIN - input->zero_point;
        const void *entries = tfl_evaluate(l, quantized_rsqrt(l, tfl_vector(l, TOSART_INT32, BYTE_ENTRIES, centered)));
        TFL_EXPECT(l, entries, "its tensors' scales make it overflow");
        tfl_set_output(l, 0, tfl_table(l, input->value, entries));
    }
}

/* The kernel works in floats, and truncates. */
static ir_tensor *quantized_square_root(lowering *l) {
    const tfl_tensor *input = tfl_real_input(l), *output = tfl_output(l, 0);
    ir_tensor *x = times_number(l, tfl_cast(l, tfl_centered(l, input), TOSART_FP32), input->scale);
    ir_tensor *quotient = tfl_divide(l, tfl_exact_square_root(l, x), tfl_scalar(l, TOSART_FP32, output->scale));
    return tfl_to_integer(l, plus_number(l, tfl_unary(l, TOSART_OP_FLOOR, quotient), output->zero_point), output->type);
}

static void lower_sqrt(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    if (!is_float(input))
        tfl_set_output(l, 0, quantized_square_root(l));
    else if (tfl_output(l, 0)->is_rounded_later)
        tfl_set_output(l, 0, tfl_exact_square_root(l, input->value));
    else
        tfl_set_output(l, 0, tfl_square_root(l, input->value));
}

static void lower_square(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_set_output(l, 0, times(l, x, x));
}

/* Integers are multiplied, here and in NEG, because a product wraps where ABS and NEGATE are unpredictable. */
static void lower_abs(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0), *output = tfl_output(l, 0);
    ir_tensor *x = input->value;
    if (is_float(input)) {
        x = tfl_unary(l, TOSART_OP_ABS, x);
    } else if (is_quantized(input)) {
        tfl_multiplier multiplier = tfl_scale_ratio(l);
        x = tfl_requantize(l, tfl_unary(l, TOSART_OP_ABS, tfl_centered(l, input)), tfl_centered_bound(input), 1,
                           &multiplier, tfl_destination_of(output, TFL_NONE));
    } else {
        x = tfl_cast(l, times(l, x, tfl_clamp(l, x, -1, 1)), x->type);
    }
    tfl_set_output(l, 0, x);
}

/* The kernel ignores scales and zero points. */
static void lower_neg(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    ir_tensor *negated = type_is_float(x->type) ? tfl_unary(l, TOSART_OP_NEGATE, x) : times_number(l, x, -1);
    tfl_set_output(l, 0, tfl_cast(l, negated, x->type));
}

static void lower_sign(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value, *zero = tfl_scalar(l, x->type, 0);
    ir_tensor *unless_positive = tfl_select(l, above(l, zero, x), tfl_scalar(l, x->type, -1), x);
    tfl_set_output(l, 0, tfl_select(l, above(l, x, zero), tfl_scalar(l, x->type, 1), unless_positive));
}

/* Floats from 2^23 up are whole, so a sum with 2^23 rounds, with halves to even. */
static void lower_round(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    ir_tensor *large =
        tfl_select(l, at_least_number(l, x, 0), tfl_scalar(l, x->type, 0x1p23), tfl_scalar(l, x->type, -0x1p23));
    ir_tensor *is_whole = at_least_number(l, tfl_unary(l, TOSART_OP_ABS, x), 0x1p23);
    tfl_set_output(l, 0, tfl_select(l, is_whole, x, minus(l, plus(l, x, large), large)));
}

enum { TABULATED_TYPES = FLOAT_TYPES | SIGNED_QUANTIZED_TYPES };

const tfl_operator tfl_unary_operators[] = {
    {"ABS", lower_abs, 1, 1, 1, .types = FLOAT_TYPES | SIGNED_QUANTIZED_TYPES | INDEX_TYPES},
    {"NEG", lower_neg, 1, 1, 1, .types = FLOAT_TYPES | TFL_TYPE(FLOAT16) | SIGNED_QUANTIZED_TYPES | INDEX_TYPES},
    {"SIGN", lower_sign, 1, 1, 1, .types = FLOAT_TYPES | TFL_TYPE(INT32), .rounds = true},
    {"SQUARE", lower_square, 1, 1, 1, .types = FLOAT_TYPES},
    {"SQRT", lower_sqrt, 1, 1, 1, .types = TABULATED_TYPES},
    {"RSQRT", lower_rsqrt, 1, 1, 1, TABULATED_TYPES, .variant = TOSART_OP_RSQRT},
    {"EXP", lower_exp, 1, 1, 1, TABULATED_TYPES, .variant = TOSART_OP_EXP},
    {"LOG", lower_log, 1, 1, 1, TABULATED_TYPES, .variant = TOSART_OP_LOG},
    {"SIN", lower_float_function, 1, 1, 1, FLOAT_TYPES | TFL_TYPE(FLOAT16), .variant = TOSART_OP_SIN},
    {"COS", lower_float_function, 1, 1, 1, FLOAT_TYPES | TFL_TYPE(FLOAT16), .variant = TOSART_OP_COS},
    {"CEIL", lower_float_function, 1, 1, 1, FLOAT_TYPES | TFL_TYPE(FLOAT16), .variant = TOSART_OP_CEIL, .rounds = true},
    {"FLOOR", lower_float_function, 1, 1, 1, FLOAT_TYPES | TFL_TYPE(FLOAT16), .variant = TOSART_OP_FLOOR,
     .rounds = true},
    {"ROUND", lower_round, 1, 1, 1, .types = FLOAT_TYPES, .rounds = true},
    {0},
};
