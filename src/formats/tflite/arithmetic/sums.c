/* ADD, SUB, SQUARED_DIFFERENCE, ADD_N and CUMSUM. */
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"

/* Bits by which the kernels raise a quantized operand before they scale it. */
enum { SUM_BITS_8 = 20, SUM_BITS_16 = 15, SQUARE_BITS_8 = 7, SQUARE_BITS_16 = 0 };
enum { EXCLUSIVE_OPTION, REVERSE_OPTION };

static ir_tensor *wrapping_subtract(lowering *l, ir_tensor *a, ir_tensor *b) {
    if (type_is_float(a->type))
        return minus(l, a, b);
    return tfl_unary(l, TOSART_OP_BITWISE_NOT, tfl_wrapping_add(l, tfl_unary(l, TOSART_OP_BITWISE_NOT, a), b));
}

/* The scale that both operands are brought to, before they are raised. */
static double common_scale(const tfl_tensor *a, const tfl_tensor *b) {
    return 2.0 * fmaxf(a->scale, b->scale);
}

static ir_tensor *quantized_sum(lowering *l, tosart_op op, tfl_activation activation) {
    const tfl_tensor *a = tfl_real_input(l), *b = tfl_matching_input(l, 1), *output = tfl_output(l, 0);
    int bits = a->type == TOSART_INT16 ? SUM_BITS_16 : SUM_BITS_8;
    double common = common_scale(a, b);
    ir_tensor *first = tfl_align(l, a, bits, a->scale / common), *second = tfl_align(l, b, bits, b->scale / common);
    int64_t bound = (tfl_centered_bound(a) + tfl_centered_bound(b)) << (bits - 1);
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, common / ldexp(output->scale, bits));
    return tfl_requantize(l, tfl_binary(l, op, first, second), bound, 1, &multiplier,
                          tfl_destination_of(output, activation));
}

static void lower_add_or_sub(lowering *l) {
    const tfl_tensor *output = tfl_output(l, 0);
    tosart_op op = l->row->variant;
    tfl_activation activation = tfl_byte_option(l, ACTIVATION_OPTION, TFL_NONE);
    if (needs_scales(tfl_input(l, 0))) {
        tfl_set_broadcast_output(l, quantized_sum(l, op, activation));
        return;
    }
    if (op == TOSART_OP_ADD && output->type == TOSART_INT32)
        activation = TFL_NONE; /* TFLite Micro ignores it */
    ir_tensor *a = tfl_widen(l, tfl_input(l, 0)->value), *b = tfl_widen(l, tfl_matching_input(l, 1)->value);
    ir_tensor *result = op == TOSART_OP_ADD ? tfl_wrapping_add(l, a, b) : wrapping_subtract(l, a, b);
    tfl_set_broadcast_output(l, tfl_activate(l, tfl_cast(l, result, output->type), output, activation));
}

static ir_tensor *quantized_squared_difference(lowering *l) {
    const tfl_tensor *a = tfl_real_input(l), *b = tfl_matching_input(l, 1), *output = tfl_output(l, 0);
    int bits = a->type == TOSART_INT16 ? SQUARE_BITS_16 : SQUARE_BITS_8;
    double common = common_scale(a, b);
    ir_tensor *first = tfl_align(l, a, bits, a->scale / common), *second = tfl_align(l, b, bits, b->scale / common);
    ir_tensor *difference = minus(l, first, second);
    int64_t bound = ((tfl_centered_bound(a) + tfl_centered_bound(b)) << bits) / 2 + 1;
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, common * common / ldexp(output->scale, 2 * bits));
    return tfl_requantize(l, times(l, difference, difference), bound * bound, 1, &multiplier,
                          tfl_destination_of(output, TFL_NONE));
}

static void lower_squared_difference(lowering *l) {
    const tfl_tensor *a = tfl_input(l, 0);
    if (a->type == TOSART_INT8 || a->type == TOSART_INT16) {
        tfl_set_broadcast_output(l, quantized_squared_difference(l));
        return;
    }
    ir_tensor *difference = wrapping_subtract(l, a->value, tfl_matching_input(l, 1)->value);
    tfl_set_broadcast_output(l, times(l, difference, difference));
}

/* The terms of ADD_N and CUMSUM: an int8 is centred, and sums of such cannot overflow. */
static ir_tensor *term_of(lowering *l, const tfl_tensor *input) {
    return input->type == TOSART_INT8 ? tfl_centered(l, input) : input->value;
}

static ir_tensor *add_terms(lowering *l, ir_tensor *a, ir_tensor *b) {
    return tfl_input(l, 0)->type == TOSART_INT8 ? plus(l, a, b) : tfl_wrapping_add(l, a, b);
}

/* TFLite Micro starts an int8 sum from minus the zero point, and lets it wrap. */
static void set_total(lowering *l, ir_tensor *total) {
    const tfl_tensor *output = tfl_output(l, 0);
    if (tfl_input(l, 0)->type == TOSART_INT8) {
        const tfl_tensor *input = tfl_real_input(l);
        ir_tensor *raised = shift_left_number(l, minus_number(l, total, input->zero_point), SUM_BITS_8 - 1);
        tfl_multiplier multiplier = tfl_quantize_multiplier(l, 2.0 * input->scale / ldexp(output->scale, SUM_BITS_8));
        total = tfl_requantize(l, raised, INT32_MAX, 1, &multiplier, tfl_destination_of(output, TFL_NONE));
    }
    tfl_set_output(l, 0, total);
}

static void lower_add_n(lowering *l) {
    ir_tensor *total = term_of(l, tfl_input(l, 0));
    for (int i = 1; i < l->inputs.count; i++)
        total = add_terms(l, total, term_of(l, tfl_matching_input(l, i)));
    set_total(l, total);
}

/* Moves the elements `distance` places along the axis, or back if it is negative, and fills in zeros. */
static ir_tensor *displace(lowering *l, ir_tensor *x, int axis, int64_t distance) {
    int64_t before = max64(distance, 0), after = max64(-distance, 0);
    ir_tensor *padded = tfl_pad_axis(l, x, axis, before, after, tfl_scalar(l, x->type, 0));
    return tfl_slice_axis(l, padded, axis, after, x->dims[axis]);
}

/* Each round doubles the number of terms in every sum. */
static void lower_cumsum(lowering *l) {
    ir_tensor *sums = term_of(l, tfl_input(l, 0));
    int axis = tfl_axis(l, tfl_input_int(l, 1), sums->rank);
    int direction = tfl_byte_option(l, REVERSE_OPTION, false) ? -1 : 1;
    if (tfl_byte_option(l, EXCLUSIVE_OPTION, false))
        sums = displace(l, sums, axis, direction);
    for (int64_t terms = 1; terms < sums->dims[axis]; terms *= 2)
        sums = add_terms(l, sums, displace(l, sums, axis, direction * terms));
    set_total(l, sums);
}

const tfl_operator tfl_sum_operators[] = {
    {"ADD", lower_add_or_sub, 2, 2, 1, NUMBER_TYPES | TFL_TYPE(FLOAT16), .variant = TOSART_OP_ADD},
    {"SUB", lower_add_or_sub, 2, 2, 1, NUMBER_TYPES | TFL_TYPE(FLOAT16), .variant = TOSART_OP_SUB},
    {"SQUARED_DIFFERENCE", lower_squared_difference, 2, 2, 1,
     .types = FLOAT_TYPES | SIGNED_QUANTIZED_TYPES | TFL_TYPE(INT32)},
    {"ADD_N", lower_add_n, 1, TFL_MANY, 1, .types = FLOAT_TYPES | TFL_TYPE(INT8) | TFL_TYPE(INT32)},
    {"CUMSUM", lower_cumsum, 2, 2, 1, .types = FLOAT_TYPES | TFL_TYPE(INT8) | INDEX_TYPES},
    {0},
};
