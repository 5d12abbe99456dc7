/* MUL and POW. */
#include <math.h>

#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/floats.h"

/* An int32 power above 31 overflows unless the base is -1, 0 or 1. */
enum { EXPONENT_BITS = 5, MOST_MULTIPLIED_EXPONENT = 8 };

static ir_tensor *quantized_product(lowering *l, tfl_activation activation) {
    const tfl_tensor *a = tfl_real_input(l), *b = tfl_matching_input(l, 1), *output = tfl_output(l, 0);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, (double)a->scale * b->scale / output->scale);
    ir_tensor *first = tfl_centered(l, a), *second = tfl_centered(l, b);
    return tfl_requantize(l, times(l, first, second), tfl_centered_bound(a) * tfl_centered_bound(b), 1, &multiplier,
                          tfl_destination_of(output, activation));
}

static void lower_mul(lowering *l) {
    const tfl_tensor *output = tfl_output(l, 0);
    tfl_activation activation = tfl_byte_option(l, ACTIVATION_OPTION, TFL_NONE);
    if (needs_scales(tfl_input(l, 0))) {
        tfl_set_broadcast_output(l, quantized_product(l, activation));
        return;
    }
    ir_tensor *product = times(l, tfl_input(l, 0)->value, tfl_matching_input(l, 1)->value);
    tfl_set_broadcast_output(l, tfl_activate(l, tfl_cast(l, product, output->type), output, activation));
}

/* The exponent is int32, and not negative. */
static ir_tensor *integer_power(lowering *l, ir_tensor *base, ir_tensor *exponent) {
    ir_tensor *one = tfl_scalar(l, base->type, 1), *result = one;
    ir_tensor *highest = plus_number(l, bit_and_number(l, exponent, 1), (1 << EXPONENT_BITS) - 2);
    exponent = smaller(l, exponent, highest);
    for (int bit = 0; bit < EXPONENT_BITS; bit++) {
        ir_tensor *is_set = above_number(l, bit_and_number(l, exponent, 1 << bit), 0);
        result = times(l, tfl_select(l, is_set, base, one), result);
        base = times(l, base, base);
    }
    return result;
}

static ir_tensor *repeated_product(lowering *l, ir_tensor *base, int factors) {
    if (factors == 1)
        return base;
    ir_tensor *even = repeated_product(l, times(l, base, base), factors / 2);
    return factors % 2 ? times(l, even, base) : even;
}

static ir_tensor *is_whole(lowering *l, ir_tensor *x) {
    return equals(l, tfl_unary(l, TOSART_OP_FLOOR, x), x);
}

/* TOSA's POW is unpredictable for a negative base, and its bound is that of exp(y * log(x)). */
static ir_tensor *float_power(lowering *l, ir_tensor *base, ir_tensor *exponent) {
    ir_tensor *one = tfl_scalar(l, base->type, 1);
    ir_tensor *logarithm = tfl_unary(l, TOSART_OP_LOG, tfl_unary(l, TOSART_OP_ABS, base));
    ir_tensor *magnitude = tfl_unary(l, TOSART_OP_EXP, times(l, logarithm, exponent));
    ir_tensor *is_even = is_whole(l, times_number(l, exponent, 0.5));
    ir_tensor *sign = tfl_select(l, is_even, one, tfl_scalar(l, base->type, -1));
    sign = tfl_select(l, is_whole(l, exponent), sign, tfl_scalar(l, base->type, NAN));
    ir_tensor *result = tfl_select(l, at_least_number(l, base, 0), magnitude, times(l, magnitude, sign));
    return tfl_select(l, equals_number(l, exponent, 0), one, result);
}

/* By logarithms, 2 to the power 13 is just under 8192. So whole exponents multiply. */
static ir_tensor *power_for_rounding(lowering *l, ir_tensor *base, ir_tensor *exponent) {
    ir_tensor *factors = tfl_unary(l, TOSART_OP_FLOOR, tfl_clamp(l, exponent, 0, (1 << EXPONENT_BITS) - 1));
    ir_tensor *product = integer_power(l, base, tfl_to_integer(l, factors, TOSART_INT32));
    return tfl_select(l, equals(l, factors, exponent), product, float_power(l, base, exponent));
}

/* NULL unless the exponent is one constant that has a cheaper and more exact form. */
static ir_tensor *simple_power(lowering *l, ir_tensor *base, ir_tensor *exponent) {
    const void *known = ir_count(exponent) == 1 ? tfl_evaluate(l, exponent) : NULL;
    if (!known)
        return NULL;
    double value = load_float(exponent->type, known, 0), size = fabs(value);
    if (size == 0.5)
        return value > 0 ? tfl_square_root(l, base) : tfl_unary(l, TOSART_OP_RSQRT, base);
    if (size < 1 || size > MOST_MULTIPLIED_EXPONENT || size != floor(size))
        return NULL;
    ir_tensor *product = repeated_product(l, base, (int)size);
    return value > 0 ? product : tfl_unary(l, TOSART_OP_RECIPROCAL, product);
}

static void lower_pow(lowering *l) {
    ir_tensor *base = tfl_input(l, 0)->value, *exponent = tfl_matching_input(l, 1)->value;
    if (base->type == TOSART_INT32) {
        tfl_require(l, at_least_number(l, exponent, 0));
        tfl_set_broadcast_output(l, integer_power(l, base, exponent));
        return;
    }
    ir_tensor *power = simple_power(l, base, exponent);
    if (!power)
        power = (tfl_output(l, 0)->is_rounded_later ? power_for_rounding : float_power)(l, base, exponent);
    tfl_set_broadcast_output(l, power);
}

const tfl_operator tfl_product_operators[] = {
    {"MUL", lower_mul, 2, 2, 1, .types = NUMBER_TYPES | TFL_TYPE(FLOAT16) | TFL_TYPE(UINT32)},
    {"POW", lower_pow, 2, 2, 1, .types = FLOAT_TYPES | TFL_TYPE(INT32)},
    {0},
};
