/* LOGISTIC, TANH, HARD_SWISH, ELU and GELU. */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"
#include "formats/tflite/arithmetic/fixed_numbers.h"
#include "formats/tflite/arithmetic/tables.h"

#define ROOT_OF_HALF 0.70710678118654752440
#define ROOT_OF_2_OVER_PI 0.79788456080286535588
#define GELU_CUBIC 0.044715

enum { APPROXIMATE_OPTION };
/* The int8 kernels scale their input to a Q4. The int16 kernels' natural input has 12 fraction bits. */
enum { INTEGER_BITS_8 = 4, FRACTION_BITS_16 = 12 };

/* A sigmoid curve, in the form that each type has. */
typedef struct sigmoid {
    tosart_op op;
    tfl_real_function *of_real; /* for uint8, which only LiteRT has */
    int32_t (*of_fixed)(int32_t x);
    int output_bits, output_zero_point; /* for int8, whatever the file says */
    ir_tensor *(*of_int16)(lowering *l, ir_tensor *x, int32_t multiplier, int shift);
    int most_plain_shift; /* to which the int16 kernel takes a scale as a power of two */
} sigmoid;

typedef struct byte_sigmoid {
    const sigmoid *curve;
    tfl_multiplier multiplier;
    int32_t radius;
} byte_sigmoid;

static double sigmoid_of_byte(int32_t centered, const void *parameters) {
    const byte_sigmoid *p = parameters;
    if (abs(centered) >= p->radius)
        return centered > 0 ? INT8_MAX : INT8_MIN;
    int32_t result = p->curve->of_fixed(tfl_scale_number(centered, p->multiplier));
    return tfl_divide_number(result, 31 - p->curve->output_bits) + p->curve->output_zero_point;
}

static ir_tensor *sigmoid_of_int16(lowering *l, const sigmoid *curve, const tfl_tensor *input) {
    float exponent = logf(input->scale) * (1 / logf(2));
    int shift = FRACTION_BITS_16 + (int)roundf(exponent);
    if (fabsf(exponent - roundf(exponent)) < 1e-3F && shift >= 0 && shift <= curve->most_plain_shift)
        return curve->of_int16(l, input->value, 0, shift);
    double multiplier = 3 * ldexp(input->scale, FRACTION_BITS_16);
    for (shift = 0; multiplier <= INT16_MAX / 2.0 && shift <= 30; shift++)
        multiplier *= 2;
    return curve->of_int16(l, input->value, (int32_t)fmin(multiplier, INT32_MAX), shift);
}

static void lower_sigmoid(lowering *l, const sigmoid *curve) {
    const tfl_tensor *input = tfl_real_input(l);
    if (is_float(input)) {
        tfl_set_output(l, 0, tfl_unary(l, curve->op, input->value));
    } else if (input->file_type == TFL_UINT8) {
        tfl_set_tabulated_output(l, curve->of_real);
    } else if (input->type == TOSART_INT16) {
        tfl_set_output(l, 0, sigmoid_of_int16(l, curve, input));
    } else {
        tfl_multiplier multiplier =
            tfl_quantize_multiplier(l, fmin(ldexp(input->scale, 31 - INTEGER_BITS_8), INT32_MAX));
        byte_sigmoid parameters = {curve, multiplier, tfl_input_radius(multiplier, INTEGER_BITS_8)};
        tfl_set_byte_output(l, sigmoid_of_byte, &parameters);
    }
}

static float real_logistic(float x) {
    return 1 / (1 + expf(-x));
}

static void lower_logistic(lowering *l) {
    lower_sigmoid(l, &(sigmoid){TOSART_OP_SIGMOID, real_logistic, tfl_logistic_number, .output_bits = 8,
                                .output_zero_point = INT8_MIN, .of_int16 = tfl_logistic_int16});
}

static void lower_tanh(lowering *l) {
    lower_sigmoid(l, &(sigmoid){TOSART_OP_TANH, tanhf, tfl_tanh_number, .output_bits = 7, .of_int16 = tfl_tanh_int16,
                                .most_plain_shift = 1});
}

/* The kernel multiplies, in 16 bits, the input in the output's scale by a gate from 0 to 1. */
typedef struct hard_swish {
    tfl_multiplier to_output, to_gate;
    int32_t output_zero_point;
} hard_swish;

static int32_t short_multiply(int32_t x, tfl_multiplier multiplier) {
    return (x * tfl_short_multiplier(multiplier) + (1 << 14)) >> 15;
}

static int32_t short_shift(int32_t x, int bits) {
    return (int32_t)clamp64(x * (INT64_C(1) << bits), INT16_MIN, INT16_MAX);
}

static double hard_swish_of_byte(int32_t centered, const void *parameters) {
    const hard_swish *p = parameters;
    int32_t x = centered * 128;
    int shift = p->to_gate.shift;
    int32_t gate = shift > 0 ? short_shift(short_multiply(short_shift(x, shift - 1), p->to_gate), 1)
                             : tfl_divide_number(short_multiply(x, p->to_gate), -shift);
    int32_t product = ((gate - INT16_MIN) >> 1) * short_multiply(x, p->to_output) / 32768;
    return tfl_divide_number(product, -p->to_output.shift) + p->output_zero_point;
}

static void lower_hard_swish(lowering *l) {
    const tfl_tensor *input = tfl_real_input(l), *output = tfl_output(l, 0);
    if (is_float(input)) {
        ir_tensor *gate = tfl_clamp(l, plus_number(l, input->value, 3), 0, 6);
        tfl_set_output(l, 0, times_number(l, times(l, gate, input->value), 1.0 / 6));
        return;
    }
    double fine_scale = input->scale / 128.0, ratio = fine_scale / output->scale;
    /* LiteRT, which alone has uint8, divides in float. */
    hard_swish parameters = {tfl_quantize_multiplier(l, input->file_type == TFL_UINT8 ? (float)ratio : ratio),
                             tfl_quantize_multiplier(l, fine_scale / (3.0 / 32768)), output->zero_point};
    TFL_EXPECT(l, parameters.to_output.shift <= 0, "the input's scale is at least 128 times the output's");
    tfl_set_byte_output(l, hard_swish_of_byte, &parameters);
}

static float real_elu(float x) {
    return x < 0 ? expf(x) - 1 : x;
}

static void lower_elu(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    if (!type_is_float(x->type)) {
        tfl_set_tabulated_output(l, real_elu);
        return;
    }
    ir_tensor *negative = minus_number(l, tfl_unary(l, TOSART_OP_EXP, x), 1);
    tfl_set_output(l, 0, tfl_select(l, at_least_number(l, x, 0), x, negative));
}

static float real_gelu(float x) {
    return 0.5F * x * erfcf(x * (float)-ROOT_OF_HALF);
}

static float real_approximate_gelu(float x) {
    return 0.5F * x * (1 + tanhf((float)ROOT_OF_2_OVER_PI * (x + (float)GELU_CUBIC * x * x * x)));
}

static void lower_gelu(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value, *curve;
    bool approximates = tfl_byte_option(l, APPROXIMATE_OPTION, false);
    if (!type_is_float(x->type)) {
        tfl_set_tabulated_output(l, approximates ? real_approximate_gelu : real_gelu);
        return;
    }
    if (approximates) {
        ir_tensor *gain =
            plus_number(l, times_number(l, times(l, x, x), GELU_CUBIC * ROOT_OF_2_OVER_PI), ROOT_OF_2_OVER_PI);
        curve = tfl_unary(l, TOSART_OP_TANH, times(l, gain, x));
    } else {
        curve = tfl_unary(l, TOSART_OP_ERF, times_number(l, x, ROOT_OF_HALF));
    }
    tfl_set_output(l, 0, times(l, times_number(l, plus_number(l, curve, 1), 0.5), x));
}

const tfl_operator tfl_smooth_activation_operators[] = {
    {"LOGISTIC", lower_logistic, 1, 1, 1, .types = REAL_TYPES | TFL_TYPE(FLOAT16)},
    {"TANH", lower_tanh, 1, 1, 1, .types = REAL_TYPES | TFL_TYPE(FLOAT16)},
    {"HARD_SWISH", lower_hard_swish, 1, 1, 1, .types = FLOAT_TYPES | TFL_TYPE(INT8) | TFL_TYPE(UINT8)},
    {"ELU", lower_elu, 1, 1, 1, .types = FLOAT_TYPES | TFL_TYPE(INT8)},
    {"GELU", lower_gelu, 1, 1, 1, .types = REAL_TYPES | TFL_TYPE(FLOAT16)},
    {0},
};
