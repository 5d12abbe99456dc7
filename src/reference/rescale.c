#include <inttypes.h>

#include "reference/evaluation.h"

enum { INPUT, MULTIPLIER, SHIFT, INPUT_ZERO_POINT, OUTPUT_ZERO_POINT };

static int checked_scale(evaluation *e, int64_t multiplier, int64_t shift, int64_t element) {
    REQUIRE(e, element, multiplier >= 0, "the multiplier must not be negative, but is %" PRId64, multiplier);
    REQUIRE(e, element, shift >= 2 && shift <= 62, "the shift must be in [2, 62], but is %" PRId64, shift);
    return (int)clamp64(shift, 2, 62);
}

int64_t apply_scale_32(evaluation *e, int64_t value, int64_t multiplier, int64_t shift, bool double_round,
                       int64_t element) {
    int bits = checked_scale(e, multiplier, shift, element);
    int64_t half = INT64_C(1) << (bits - 1), round = half;
    if (is_strict(e))
        REQUIRE(e, element, value >= -half && value < half,
                "a value scaled with shift %d must be in [%" PRId64 ", %" PRId64 "], but is %" PRId64, bits, -half,
                half - 1, value);
    if (double_round && bits > 31)
        round += value >= 0 ? 1 << 30 : -(1 << 30);
    return (int64_t)(((exact_int)value * multiplier + round) >> bits);
}

static int64_t apply_scale_16(evaluation *e, int64_t value, int64_t multiplier, int64_t shift, int64_t element) {
    int bits = checked_scale(e, multiplier, shift, element);
    exact_int scaled = ((exact_int)value * multiplier + (INT64_C(1) << (bits - 1))) >> bits;
    return is_strict(e) ? require_fit(e, scaled, TOSART_INT32, "the scaled value", element) : (int64_t)scaled;
}

/* The least result that INEXACT_ROUND allows or, for a bounds file, the greatest. */
static int64_t inexact_limit(const evaluation *e, int64_t value, int64_t multiplier, int64_t shift, int64_t zero) {
    double exact = ldexp((double)value * (double)multiplier, (int)-shift);
    double margin = 0.5 + (3 * fabs(exact) + fabs(exact + (double)zero)) * 0x1p-24;
    double limit = wants_bounds(e) ? floor(exact + margin) : ceil(exact - margin);
    return (int64_t)fmin(fmax(limit, INT32_MIN), INT32_MAX);
}

static int64_t extended_input(const evaluation *e, int index, int64_t element, bool is_unsigned) {
    int64_t value = int_input(e, index, element);
    return is_unsigned ? zero_extend(value, input_of(e, index)->type) : value;
}

void evaluate_rescale(evaluation *e) {
    const ir_attrs *attrs = &e->node->attrs;
    const ir_tensor *output = output_of(e);
    int64_t input_zero = extended_input(e, INPUT_ZERO_POINT, 0, attrs->input_unsigned);
    int64_t output_zero = extended_input(e, OUTPUT_ZERO_POINT, 0, attrs->output_unsigned);
    int64_t low = attrs->output_unsigned ? 0 : type_min(output->type);
    int64_t high = attrs->output_unsigned ? zero_extend(-1, output->type) : type_max(output->type);
    int64_t channels = attrs->per_channel ? output->dims[output->rank - 1] : 1;
    bool wants_limit = attrs->rounding_mode == TOSART_ROUND_INEXACT && e->precision != TOSART_PRECISION_NATIVE;
    for (int64_t i = 0, count = ir_count(output); i < count; i++) {
        int64_t value = extended_input(e, INPUT, i, attrs->input_unsigned) - input_zero;
        int64_t multiplier = int_input(e, MULTIPLIER, i % channels), shift = int_input(e, SHIFT, i % channels);
        int64_t scaled =
            attrs->scale32 ? apply_scale_32(e, value, multiplier, shift, attrs->rounding_mode == TOSART_ROUND_DOUBLE, i)
                           : apply_scale_16(e, value, multiplier, shift, i);
        if (wants_limit)
            scaled = inexact_limit(e, value, multiplier, shift, output_zero);
        int64_t result = scaled + output_zero;
        REQUIRE(e, i, fits_type(result, TOSART_INT32),
                "the scaled value must fit int32, but is %" PRId64 " where input '%s' is %" PRId64, result,
                input_of(e, INPUT)->name, value + input_zero);
        put_int(e, i, clamp64((int32_t)result, low, high));
    }
}
