/* SOFTMAX and LOG_SOFTMAX. Qn is a number with n integer bits and 31 - n fraction bits. */
#include <math.h>

#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/fixed_functions.h"
#include "formats/tflite/arithmetic/fixed_numbers.h"
#include "formats/tflite/arithmetic/tables.h"

enum { BETA_OPTION };
/* The 8-bit kernels take exponentials of a Q5 and add them as Q12. LOG_SOFTMAX gives 4 fraction bits. */
enum { EXPONENT_BITS = 5, SUM_BITS = 12, LOG_FRACTION_BITS = 4 };
/* The int16 kernel tabulates exp from -10 to 0. */
enum { EXP_SPAN = 10 };

static ir_tensor *reduce_rows(lowering *l, tosart_op op, ir_tensor *x) {
    return tfl_reduce(l, op, x, tfl_axis(l, -1, x->rank));
}

/* Each element less the greatest in its row. */
static ir_tensor *shortfalls_of(lowering *l, ir_tensor *x) {
    ir_tensor *greatest = tfl_widen(l, reduce_rows(l, TOSART_OP_REDUCE_MAX, x));
    return minus(l, tfl_widen(l, x), greatest);
}

/* From an 8-bit shortfall to a Q5. Those below -radius count as minus infinity. */
typedef struct exponent_scale {
    tfl_multiplier multiplier;
    int32_t radius;
} exponent_scale;

static exponent_scale exponent_scale_of(const lowering *l, double beta) {
    double real = ldexp(beta * tfl_input(l, 0)->scale, 31 - EXPONENT_BITS);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, real > INT32_MAX ? INT32_MAX : real);
    return (exponent_scale){multiplier, tfl_input_radius(multiplier, EXPONENT_BITS)};
}

/* Only the even entries are read. The odd ones keep the slopes within int16, as TABLE requires. */
static ir_tensor *look_up_even(lowering *l, ir_tensor *position, int16_t *entries) {
    entries[INTERPOLATED_ENTRIES - 1] = entries[INTERPOLATED_ENTRIES - 3];
    for (int i = 1; i < INTERPOLATED_ENTRIES; i += 2)
        entries[i] = (int16_t)((entries[i - 1] + entries[i + 1]) / 2);
    return tfl_table(l, position, entries);
}

/* The Q0 exponentials, from one table for each half of their bits. TABLE's results are 128 times its entries. */
static ir_tensor *exponentials_of_bytes(lowering *l, ir_tensor *shortfalls, exponent_scale scale) {
    int16_t high[INTERPOLATED_ENTRIES], low[INTERPOLATED_ENTRIES];
    for (int32_t entry = 0, depth = 0; depth < BYTE_ENTRIES; entry += 2, depth++) {
        int32_t value =
            depth > scale.radius ? 0 : tfl_exp_number(tfl_scale_number(-depth, scale.multiplier), EXPONENT_BITS);
        high[entry] = (int16_t)(value >> 16);
        low[entry] = (int16_t)((value & UINT16_MAX) + INT16_MIN);
    }
    ir_tensor *position = tfl_cast(l, plus_number(l, times_number(l, shortfalls, -256), INT16_MIN), TOSART_INT16);
    ir_tensor *high_part = shift_left_number(l, look_up_even(l, position, high), 9);
    ir_tensor *low_part = minus_number(l, shift_right_number(l, look_up_even(l, position, low), 7), INT16_MIN);
    return plus(l, high_part, low_part);
}

/* A long row of like values overflows a Q12, and TensorFlow Lite aborts. Such a row is summed in two parts, and
 * saturates. */
static ir_tensor *sum_of_exponentials(lowering *l, ir_tensor *exponentials) {
    enum { LOW_BITS = 10, LOW_MASK = (1 << LOW_BITS) - 1 };
    ir_tensor *terms = round_off_bits(l, exponentials, SUM_BITS);
    if (terms->dims[terms->rank - 1] < 1 << SUM_BITS)
        return reduce_rows(l, TOSART_OP_REDUCE_SUM, terms);
    ir_tensor *low = reduce_rows(l, TOSART_OP_REDUCE_SUM, bit_and_number(l, terms, LOW_MASK));
    ir_tensor *high = reduce_rows(l, TOSART_OP_REDUCE_SUM, shift_right_number(l, terms, LOW_BITS));
    high = smaller_number(l, plus(l, high, shift_right_number(l, low, LOW_BITS)), INT32_MAX >> LOW_BITS);
    return plus(l, shift_left_number(l, high, LOW_BITS), bit_and_number(l, low, LOW_MASK));
}

/* The output spans 0 to 1, whatever its scale and zero point. */
static ir_tensor *softmax_of_bytes(lowering *l, ir_tensor *shortfalls, float beta) {
    tosart_type type = tfl_output(l, 0)->type;
    ir_tensor *exponentials = exponentials_of_bytes(l, shortfalls, exponent_scale_of(l, beta));
    tfl_normalized sum = tfl_normalize(l, sum_of_exponentials(l, exponentials));
    ir_tensor *whole_bits = number_minus(l, SUM_BITS - 1, sum.headroom);
    ir_tensor *share = tfl_high_multiply(l, exponentials, tfl_half_reciprocal(l, sum.fraction));
    ir_tensor *steps = round_off_bits(l, shift_right(l, share, whole_bits), 31 - type_bits(type));
    return tfl_cast(l, smaller_number(l, plus_number(l, steps, (double)type_min(type)), (double)type_max(type)), type);
}

static float real_reciprocal_of_successor(float x) {
    return 1 / (1 + x);
}

static ir_tensor *softmax_of_int16(lowering *l, ir_tensor *shortfalls, float beta) {
    const float range = UINT16_MAX;
    double real = (double)tfl_input(l, 0)->scale * beta / (EXP_SPAN / (double)range);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, real);
    tfl_destination exp_domain = {TOSART_INT16, INT16_MAX, INT16_MIN, INT16_MAX};
    ir_tensor *exponents = tfl_requantize(l, shortfalls, UINT16_MAX, 1, &multiplier, exp_domain);
    ir_tensor *exponentials =
        tfl_interpolate(l, exponents, expf, (tfl_table_scales){EXP_SPAN / range, 2 / range, INT16_MAX, 0});

    /* The sum's leading bits, from 2^16 to 2^17, are moved to span int16. */
    tfl_normalized sum = tfl_normalize(l, reduce_rows(l, TOSART_OP_REDUCE_SUM, exponentials));
    tfl_destination reciprocal_domain = {TOSART_INT16, 3 * INT16_MIN, INT16_MIN, INT16_MAX};
    ir_tensor *leading = tfl_saturate(l, round_off_bits(l, sum.fraction, 14), reciprocal_domain);
    ir_tensor *reciprocal = tfl_interpolate(l, leading, real_reciprocal_of_successor,
                                            (tfl_table_scales){1 / range, 2 / range, INT16_MIN, 0});

    ir_tensor *bits = number_minus(l, 30, sum.headroom);
    ir_tensor *share = tfl_rounding_shift(l, times(l, exponentials, reciprocal), bits);
    return tfl_saturate(l, share, (tfl_destination){TOSART_INT16, 0, 0, INT16_MAX});
}

static ir_tensor *softmax_of_floats(lowering *l, ir_tensor *shortfalls, float beta) {
    ir_tensor *exponentials = tfl_unary(l, TOSART_OP_EXP, beta == 1 ? shortfalls : times_number(l, shortfalls, beta));
    return times(l, exponentials,
                 tfl_unary(l, TOSART_OP_RECIPROCAL, reduce_rows(l, TOSART_OP_REDUCE_SUM, exponentials)));
}

static void lower_softmax(lowering *l) {
    const tfl_tensor *input = tfl_input(l, 0);
    float beta = tfl_float_option(l, BETA_OPTION, 0);
    ir_tensor *shortfalls = shortfalls_of(l, input->value);
    if (is_float(input)) {
        tfl_set_output(l, 0, softmax_of_floats(l, shortfalls, beta));
        return;
    }
    tfl_expect_output_among(l, 1U << input->file_type | TFL_TYPE(INT16));
    TFL_EXPECT(l, is_quantized(input), "input '%s' has no scale", input->name);
    if (input->type == TOSART_INT16)
        tfl_set_output(l, 0, softmax_of_int16(l, shortfalls, beta));
    else
        tfl_set_output(l, 0, softmax_of_bytes(l, shortfalls, beta));
}

/* The output spans -16 to 0, whatever its scale and zero point. */
static ir_tensor *log_softmax_of_bytes(lowering *l, ir_tensor *shortfalls) {
    exponent_scale scale = exponent_scale_of(l, 1);
    ir_tensor *log_sum = tfl_logarithm(l, sum_of_exponentials(l, exponentials_of_bytes(l, shortfalls, scale)));
    ir_tensor *exponents = tfl_scale(l, tfl_clamp(l, shortfalls, -scale.radius, 0), scale.radius, scale.multiplier);
    /* What is lower saturates anyway, and the difference could overflow. */
    ir_tensor *lowest = int32_number(l, tfl_fixed_number(-16, EXPONENT_BITS));
    exponents = tfl_select(l, at_least_number(l, shortfalls, -scale.radius), larger(l, exponents, lowest), lowest);
    ir_tensor *bits = int32_number(l, 31 - EXPONENT_BITS - LOG_FRACTION_BITS);
    ir_tensor *steps = tfl_rounding_divide(l, minus(l, exponents, log_sum), bits);
    return tfl_saturate(l, steps, (tfl_destination){TOSART_INT8, INT8_MAX, INT8_MIN, INT8_MAX});
}

static void lower_log_softmax(lowering *l) {
    const tfl_tensor *input = tfl_real_input(l);
    ir_tensor *shortfalls = shortfalls_of(l, input->value);
    if (!is_float(input)) {
        tfl_set_output(l, 0, log_softmax_of_bytes(l, shortfalls));
        return;
    }
    ir_tensor *sum = reduce_rows(l, TOSART_OP_REDUCE_SUM, tfl_unary(l, TOSART_OP_EXP, shortfalls));
    tfl_set_output(l, 0, minus(l, shortfalls, tfl_unary(l, TOSART_OP_LOG, sum)));
}

const tfl_operator tfl_softmax_operators[] = {
    {"SOFTMAX", lower_softmax, 1, 1, 1, .types = REAL_TYPES | TFL_TYPE(FLOAT16)},
    {"LOG_SOFTMAX", lower_log_softmax, 1, 1, 1, .types = FLOAT_TYPES | TFL_TYPE(INT8) | TFL_TYPE(UINT8)},
    {0},
};
