#include "formats/tflite/fixed_point.h"

#include <math.h>

#include "base/numbers.h"

enum { FRACTION_BITS = 31, SHORT_FRACTION_BITS = 15, LEAST_RESCALE_SHIFT = 2 };

tfl_multiplier tfl_quantize_multiplier(const lowering *l, double real) {
    TFL_EXPECT(l, real >= 0 && isfinite(real), "its tensors' scales give a multiplier of %g", real);
    int shift;
    int64_t value = llround(ldexp(frexp(real, &shift), FRACTION_BITS));
    if (value > INT32_MAX) {
        value /= 2;
        shift++;
    }
    /* Converters give a tensor of zeros a minute scale, and the kernels' left shift then takes its count modulo 32. */
    return shift < -FRACTION_BITS ? (tfl_multiplier){0} : (tfl_multiplier){(int32_t)value, shift % 32};
}

int32_t tfl_short_multiplier(tfl_multiplier multiplier) {
    return (int32_t)min64(((int64_t)multiplier.value + (1 << 15)) >> 16, INT16_MAX);
}

typedef struct real_range {
    float low, high;
} real_range;

static real_range range_of(tfl_activation activation) {
    switch (activation) {
    case TFL_RELU:
        return (real_range){0, INFINITY};
    case TFL_RELU_N1_TO_1:
        return (real_range){-1, 1};
    case TFL_RELU6:
        return (real_range){0, 6};
    case TFL_NONE:
    case TFL_TANH:
    case TFL_SIGN_BIT:
        break;
    }
    return (real_range){-INFINITY, INFINITY};
}

static int32_t quantize_limit(const tfl_tensor *output, float real) {
    double steps = real == 0 ? 0 : roundf(real / output->scale);
    return (int32_t)fmin(fmax(steps + output->zero_point, (double)type_min(output->type)),
                         (double)type_max(output->type));
}

tfl_destination tfl_destination_between(const tfl_tensor *output, float low, float high) {
    return (tfl_destination){output->type, output->zero_point, quantize_limit(output, low),
                             quantize_limit(output, high)};
}

tfl_destination tfl_destination_of(const tfl_tensor *output, tfl_activation activation) {
    real_range range = range_of(activation);
    return tfl_destination_between(output, range.low, range.high);
}

ir_tensor *tfl_activate(lowering *l, ir_tensor *x, const tfl_tensor *output, tfl_activation activation) {
    if (output->scale > 0 && (output->type == TOSART_INT8 || output->type == TOSART_INT16)) {
        tfl_destination to = tfl_destination_of(output, activation);
        return tfl_clamp(l, x, to.low, to.high);
    }
    real_range range = range_of(activation);
    return tfl_clamp(l, x, range.low, range.high);
}

static ir_tensor *offset(lowering *l, ir_tensor *x, double amount) {
    return amount != 0 ? tfl_with_scalar(l, TOSART_OP_ADD, x, amount) : x;
}

ir_tensor *tfl_centered(lowering *l, const tfl_tensor *tensor) {
    return offset(l, tfl_cast(l, tensor->value, TOSART_INT32), -(double)tensor->zero_point);
}

int64_t tfl_centered_bound(const tfl_tensor *tensor) {
    tosart_type type = type_bits(tensor->type) < 32 ? tensor->type : TOSART_INT32;
    return max64(type_max(type) - tensor->zero_point, tensor->zero_point - type_min(type));
}

ir_tensor *tfl_saturate(lowering *l, ir_tensor *x, tfl_destination to) {
    x = tfl_clamp(l, x, (double)to.low - to.zero_point, (double)to.high - to.zero_point);
    return tfl_cast(l, offset(l, x, to.zero_point), to.type);
}

ir_tensor *tfl_high_multiply(lowering *l, ir_tensor *a, ir_tensor *b) {
    return tfl_multiply_shifted(l, a, b, FRACTION_BITS);
}

ir_tensor *tfl_rounding_divide(lowering *l, ir_tensor *x, ir_tensor *bits) {
    ir_tensor *is_negative = tfl_with_scalar(l, TOSART_OP_LOGICAL_RIGHT_SHIFT, x, 31);
    ir_tensor *rounds = tfl_with_scalar(l, TOSART_OP_MINIMUM, bits, 1);
    ir_tensor *nudge = tfl_binary(l, TOSART_OP_BITWISE_AND, is_negative, rounds);
    return tfl_rounding_shift(l, tfl_binary(l, TOSART_OP_SUB, x, nudge), bits);
}

/* The left shift wraps, as it does on a device. */
ir_tensor *tfl_scale_by_tensors(lowering *l, ir_tensor *x, ir_tensor *values, ir_tensor *shifts) {
    ir_tensor *left = tfl_clamp(l, shifts, 0, 31);
    ir_tensor *right = tfl_clamp(l, tfl_unary(l, TOSART_OP_NEGATE, shifts), 0, 31);
    ir_tensor *raised = tfl_binary(l, TOSART_OP_LOGICAL_LEFT_SHIFT, x, left);
    return tfl_rounding_divide(l, tfl_high_multiply(l, raised, values), right);
}

static ir_tensor *scale_in_steps(lowering *l, ir_tensor *x, int count, const tfl_multiplier *multipliers) {
    int64_t *values = NEW_ARRAY(l->scratch, int64_t, count), *shifts = NEW_ARRAY(l->scratch, int64_t, count);
    for (int i = 0; i < count; i++) {
        values[i] = multipliers[i].value;
        shifts[i] = multipliers[i].shift;
    }
    return tfl_scale_by_tensors(l, x, tfl_vector(l, TOSART_INT32, count, values),
                                tfl_vector(l, TOSART_INT32, count, shifts));
}

/* RESCALE with DOUBLE_ROUND equals TensorFlow Lite's form wherever it is defined. But it takes only values below
 * 2^(its shift - 1), which is half of what TensorFlow Lite takes for a multiplier of 0.5 or more. */
static bool rescale_takes(int64_t bound, int count, const tfl_multiplier *multipliers) {
    for (int i = 0; i < count; i++) {
        int shift = FRACTION_BITS - multipliers[i].shift;
        bool is_limited = multipliers[i].value && shift <= FRACTION_BITS;
        if (is_limited && (shift < LEAST_RESCALE_SHIFT || bound >= INT64_C(1) << (shift - 1)))
            return false;
    }
    return true;
}

/* Only int8 has zero points in a RESCALE. */
static ir_tensor *rescale(lowering *l, ir_tensor *x, int32_t zero_point, int count, const tfl_multiplier *multipliers,
                          tfl_destination to) {
    if (to.zero_point && to.type != TOSART_INT8)
        return tfl_saturate(l, rescale(l, x, zero_point, count, multipliers, TFL_PLAIN_INT32), to);
    bool is_wide = x->type == TOSART_INT48;
    int32_t *values = NEW_ARRAY(l->scratch, int32_t, count);
    int8_t *shifts = NEW_ARRAY(l->scratch, int8_t, count);
    for (int i = 0; i < count; i++) {
        int shift = multipliers[i].value ? multipliers[i].shift : -1; /* so that 0 takes every value */
        values[i] = is_wide ? tfl_short_multiplier(multipliers[i]) : multipliers[i].value;
        shifts[i] = (int8_t)((is_wide ? SHORT_FRACTION_BITS : FRACTION_BITS) - shift);
        TFL_EXPECT(l, shifts[i] >= LEAST_RESCALE_SHIFT, "its tensors' scales give a multiplier near 2^%d", shift);
    }
    tfl_rescaling rescaling = {count, values, shifts, zero_point, to.zero_point, .double_round = !is_wide};
    return tfl_clamp(l, tfl_rescale(l, x, to.type, &rescaling), to.low, to.high);
}

ir_tensor *tfl_requantize(lowering *l, ir_tensor *x, int64_t bound, int count, const tfl_multiplier *multipliers,
                          tfl_destination to) {
    if (x->type == TOSART_INT48 || rescale_takes(bound, count, multipliers))
        return rescale(l, x, 0, count, multipliers, to);
    return tfl_saturate(l, scale_in_steps(l, tfl_cast(l, x, TOSART_INT32), count, multipliers), to);
}

ir_tensor *tfl_requantize_tensor(lowering *l, const tfl_tensor *tensor, tfl_multiplier multiplier, tfl_destination to) {
    bool is_one = multiplier.value == 1 << 30 && multiplier.shift == 1;
    if (is_one && tensor->type == to.type && tensor->zero_point == to.zero_point)
        return tfl_clamp(l, tensor->value, to.low, to.high);
    int64_t bound = tfl_centered_bound(tensor);
    if ((tensor->type == TOSART_INT8 || !tensor->zero_point) && rescale_takes(bound, 1, &multiplier))
        return rescale(l, tensor->value, tensor->zero_point, 1, &multiplier, to);
    return tfl_requantize(l, tfl_centered(l, tensor), bound, 1, &multiplier, to);
}

ir_tensor *tfl_scale(lowering *l, ir_tensor *x, int64_t bound, tfl_multiplier multiplier) {
    return tfl_requantize(l, x, bound, 1, &multiplier, TFL_PLAIN_INT32);
}
