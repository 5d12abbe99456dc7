#include "backends/cpu/expression/lower_rescale.h"

#include "base/numbers.h"

static bool fits_32(int64_t value) {
    return value == (int32_t)value;
}

scaling scaling_of(const plan_value *rescale, int64_t multiplier, int64_t shift) {
    bool twice = rescale->attrs->scale32 && rescale->attrs->rounding_mode == TOSART_ROUND_DOUBLE && shift > 31;
    return (scaling){multiplier, rescale->input_zero_point, rescale->output_zero_point, (int)clamp64(shift, 2, 62),
                     twice};
}

static bool line_fits_32(const term *input, int64_t factor, int64_t addend) {
    return fits_32(addend) && fits_32(input->low * factor + addend) && fits_32(input->high * factor + addend);
}

/* For (input * multiplier + addend) >> shift, with a shift of at most 54. */
static void choose_single(operation *what, int64_t multiplier, int64_t addend, int shift) {
    const term *input = what->inputs[0];
    int spare = multiplier ? (int)min64(__builtin_ctzll((uint64_t)multiplier), shift) : shift;
    int64_t fraction = (INT64_C(1) << shift) - 1;
    instruction_parameters *p = &what->parameters;
    if (shift - spare < 32 && line_fits_32(input, multiplier >> spare, addend >> spare)) {
        opcode line = multiplier >> spare == 1 ? DO_OFFSET : DO_AFFINE;
        what->code = shift > spare ? DO_SCALE_SHORT : line;
        *p = (instruction_parameters){(int32_t)(multiplier >> spare), (int32_t)(addend >> spare),
                                      .shift = shift - spare};
    } else if (shift < 32 && line_fits_32(input, multiplier & fraction, addend & fraction)) {
        what->code = DO_SCALE_SPLIT;
        *p = (instruction_parameters){(int32_t)(multiplier & fraction), (int32_t)(addend & fraction), shift,
                                      .whole = (int32_t)(multiplier >> shift), .offset = (int32_t)(addend >> shift)};
    } else if (shift >= 32 && !(uint32_t)addend && addend >> 62 == addend >> 63) {
        what->code = DO_SCALE_HIGH;
        *p = (instruction_parameters){(int32_t)multiplier, (int32_t)(addend >> 32), .shift = shift - 32};
    } else {
        what->code = DO_SCALE_WIDE;
        *p = (instruction_parameters){(int32_t)multiplier, .shift = shift, .wide_addend = addend};
    }
}

static term *subtract(assembler *a, term *value, int64_t amount) {
    if (!amount)
        return value;
    return assemble(a, (operation){DO_OFFSET, TOSART_INT32, {value}, {1, .addend = (int32_t)-amount}, false});
}

/* Zero points are folded into the 64-bit addend, which has room for them unless the shift is huge. */
static bool choose_uniform(assembler *a, operation *what, scaling s) {
    if (s.shift > (s.output_zero_point >= INT8_MIN && s.output_zero_point <= UINT8_MAX ? 53 : 45))
        return false;
    term *input = what->inputs[0];
    int64_t offset = s.output_zero_point * (INT64_C(1) << s.shift);
    bool negative = input->high < s.input_zero_point;
    if (s.twice && input->low < s.input_zero_point && !negative) {
        what->code = DO_SCALE_TWICE;
        what->inputs[0] = subtract(a, input, s.input_zero_point);
        what->parameters = (instruction_parameters){(int32_t)s.multiplier, .shift = s.shift,
                                                    .wide_addend = rounding_of(s, false) + offset};
    } else {
        choose_single(what, s.multiplier, rounding_of(s, negative) + offset - s.input_zero_point * s.multiplier,
                      s.shift);
    }
    return true;
}

term *as_unsigned(assembler *a, term *value) {
    int32_t mask = (1 << type_bits(value->type)) - 1;
    term *result = assemble(a, (operation){DO_AND, TOSART_INT32, .inputs = {value, integer_term(a, mask)}});
    result->low = 0;
    result->high = mask;
    return result;
}

static term *saturate_unsigned(assembler *a, term *value, tosart_type type) {
    int bits = type_bits(type);
    value = assemble(a, (operation){DO_CLAMP, TOSART_INT32, {value}, .parameters = {.high = (1 << bits) - 1}});
    return assemble(a, (operation){DO_WRAP, type, {value}, .parameters = {.shift = 32 - bits}});
}

term *lower_rescale(assembler *a, const plan_value *rescale, term *input, term *multiplier, term *shift) {
    const ir_attrs *attrs = rescale->attrs;
    bool twice = attrs->scale32 && attrs->rounding_mode == TOSART_ROUND_DOUBLE;
    if (attrs->input_unsigned)
        input = as_unsigned(a, input);
    scaling s = scaling_of(rescale, multiplier->bits, shift->bits);
    operation what = {
        .type = attrs->output_unsigned ? TOSART_INT32 : rescale->type, .inputs = {input}, .saturates = true};
    bool uniform = multiplier->is_constant && shift->is_constant && s.multiplier >= 0 && choose_uniform(a, &what, s);
    if (!uniform)
        what = (operation){DO_SCALE_VARIED,
                           what.type,
                           {subtract(a, input, s.input_zero_point), multiplier, shift},
                           {.offset = rescale->output_zero_point, .twice = twice},
                           true};
    term *result = assemble(a, what);
    if (uniform && fits_32(scale(s, input->low)) && fits_32(scale(s, input->high))) {
        int64_t low = clamp64(scale(s, input->low), result->low, result->high);
        result->high = clamp64(scale(s, input->high), result->low, result->high);
        result->low = low;
    }
    return attrs->output_unsigned ? saturate_unsigned(a, result, rescale->type) : result;
}
