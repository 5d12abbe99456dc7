/* Elementwise operators, with CAST and RESCALE, and reductions. */
#include <math.h>
#include <string.h>

#include "verify/rules.h"

static void check_broadcast(checker *c) {
    const ir_tensor *first = input(c, 0);
    int64_t dims[TOSART_MAX_RANK];
    memcpy(dims, first->dims, (size_t)first->rank * sizeof *dims);
    for (int i = 1; i < c->node->inputs.count && !ir_is_parameter(c->node->op, i); i++) {
        const ir_tensor *other = input(c, i);
        bool matches = other->rank == first->rank;
        for (int axis = 0; matches && axis < first->rank; axis++) {
            int64_t size = other->dims[axis];
            matches = size == 1 || dims[axis] == 1 || agree(size, dims[axis]);
            if (size != 1)
                dims[axis] = dims[axis] == 1 ? size : better_known(dims[axis], size);
        }
        if (!EXPECT(c, matches, other, "inputs must have one rank, and sizes that are equal or 1", "they are %s and %s",
                    ir_spell(first).text, ir_spell(other).text))
            return;
    }
    derive(c, output(c, 0), first->rank, dims);
}

static void check_clamp(checker *c) {
    ir_scalar min = c->node->attrs.min, max = c->node->attrs.max;
    tosart_type type = input(c, 0)->type;
    static const char rule[] = "min_val must not exceed max_val";
    if (!type_is_float(type)) {
        EXPECT(c, min.i <= max.i, NULL, rule, "they are %lld and %lld", number(min.i), number(max.i));
        EXPECT(c, min.i >= type_min(type) && max.i <= type_max(type), NULL, "the bounds must be of the input's type",
               "they are %lld and %lld", number(min.i), number(max.i));
    } else if (EXPECT(c, !isnan(min.f) && !isnan(max.f), NULL, "the bounds must not be NaN", "they are %g and %g",
                      min.f, max.f)) {
        EXPECT(c, min.f <= max.f, NULL, rule, "they are %g and %g", min.f, max.f);
    }
}

static void check_mul(checker *c) {
    const ir_tensor *shift = input(c, 2);
    if (!expect_scalar(c, shift) || !ir_is_constant(shift))
        return;
    c->phase = PHASE_RUN;
    int64_t value = ir_int_at(shift, 0);
    if (REQUIRE(c, value >= 0 && value <= 63, shift, "the shift must be from 0 to 63", "it is %lld", number(value)))
        REQUIRE(c, value == 0 || input(c, 0)->type == TOSART_INT32, shift,
                "the shift must be 0 unless the type is int32", "it is %lld", number(value));
}

static void check_table(checker *c) {
    const ir_tensor *table = input(c, 1);
    int64_t length = table->type == TOSART_INT8 ? 256 : 513;
    expect_shape(c, table, 1, &length, "a table must have 256 int8 or 513 int16 entries");
}

static void check_cast(checker *c) {
    tosart_type type = input(c, 0)->type;
    EXPECT(c, !c->node->attrs.input_unsigned || (!type_is_float(type) && type != TOSART_BOOL && type != TOSART_MXINT8),
           input(c, 0), "input_unsigned must go with an integer input", "it is %s", tosart_type_name(type));
}

static void check_rescale_zero_point(checker *c, const ir_tensor *zero_point, bool is_unsigned) {
    if (!is_unsigned || zero_point->type != TOSART_INT16) {
        check_zero_point(c, zero_point);
    } else if (expect_scalar(c, zero_point) && ir_is_constant(zero_point)) {
        int value = (uint16_t)ir_int_at(zero_point, 0);
        EXPECT(c, value == 0 || value == 32768, zero_point, "an unsigned int16 zero point must be 0 or 32768",
               "it is %d", value);
    }
}

static void check_rescale_modes(checker *c) {
    const ir_attrs *attrs = &c->node->attrs;
    tosart_type from = input(c, 0)->type, to = output(c, 0)->type;
    tosart_rounding_mode rounding = attrs->rounding_mode;
    EXPECT(c, rounding >= TOSART_ROUND_SINGLE && rounding <= TOSART_ROUND_DOUBLE, NULL,
           "the rounding mode must be one of TOSA's", "its number is %d", (int)rounding);
    EXPECT(c, !attrs->scale32 || from != TOSART_INT48, input(c, 0), "an int48 input must have a 16-bit multiplier",
           "scale32 is true");
    EXPECT(c, attrs->scale32 || rounding != TOSART_ROUND_DOUBLE, NULL, "DOUBLE_ROUND must have a 32-bit multiplier",
           "scale32 is false");
    EXPECT(c, !attrs->input_unsigned || !attrs->output_unsigned, NULL, "only one side may be unsigned", "both are");
    EXPECT(c, !(attrs->input_unsigned || attrs->output_unsigned) || (type_bits(from) <= 16 && type_bits(to) <= 16),
           NULL, "with an unsigned side, both types must be int8 or int16", "they are %s and %s",
           tosart_type_name(from), tosart_type_name(to));
    if (rounding != TOSART_ROUND_SINGLE)
        c->found.features |= FEATURE(rounding == TOSART_ROUND_DOUBLE ? EXT_DOUBLEROUND : EXT_INEXACTROUND);
}

static void require_between(checker *c, const ir_tensor *values, int64_t low, int64_t high, const char *rule) {
    int64_t count = ir_is_constant(values) ? ir_count(values) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t value = ir_int_at(values, i);
        if (!REQUIRE(c, value >= low && value <= high, values, rule, "element %lld is %lld", number(i), number(value)))
            return;
    }
}

static void check_rescale(checker *c) {
    const ir_attrs *attrs = &c->node->attrs;
    const ir_tensor *values = input(c, 0);
    check_rescale_modes(c);
    check_rescale_zero_point(c, input(c, 3), attrs->input_unsigned);
    check_rescale_zero_point(c, input(c, 4), attrs->output_unsigned);
    if (!EXPECT(c, !attrs->per_channel || values->rank > 0, values, "per_channel must have an axis", "the rank is 0"))
        return;
    int64_t channels = attrs->per_channel ? values->dims[values->rank - 1] : 1;
    for (int i = 1; i <= 2; i++)
        expect_shape(c, input(c, i), 1, &channels, "there must be one multiplier and shift, or one for each channel");
    c->phase = PHASE_RUN;
    require_between(c, input(c, 1), 0, INT32_MAX, "a multiplier must not be negative");
    require_between(c, input(c, 2), 2, 62, "a shift must be from 2 to 62");
}

void check_elementwise(checker *c) {
    check_broadcast(c);
    switch (c->node->op) {
    case TOSART_OP_CLAMP:
        check_clamp(c);
        break;
    case TOSART_OP_MUL:
        check_mul(c);
        break;
    case TOSART_OP_TABLE:
        check_table(c);
        break;
    case TOSART_OP_NEGATE:
        check_zero_point(c, input(c, 1));
        check_zero_point(c, input(c, 2));
        break;
    case TOSART_OP_CAST:
        check_cast(c);
        break;
    case TOSART_OP_RESCALE:
        check_rescale(c);
        break;
    default:
        break;
    }
}

void check_reduction(checker *c) {
    const ir_tensor *values = input(c, 0);
    if (!expect_axis(c, values))
        return;
    bool gives_index = ir_has_trait(c->node->op, TRAIT_GIVES_INDEX);
    int64_t dims[TOSART_MAX_RANK], length = values->dims[c->node->attrs.axis];
    int rank = 0;
    for (int axis = 0; axis < values->rank; axis++)
        if (axis != c->node->attrs.axis)
            dims[rank++] = values->dims[axis];
        else if (!gives_index)
            dims[rank++] = 1;
    derive(c, output(c, 0), rank, dims);
    REQUIRE(c, !gives_index || length - 1 <= type_max(output(c, 0)->type), values,
            "every index must fit the output's type", "the axis has %lld elements", number(length));
}
