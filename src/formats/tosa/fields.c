#include "formats/tosa/fields.h"

#include "base/numbers.h"
#include "formats/tosa/schema.h"

static const char *const nan_modes[] = {"UNKNOWN", "PROPAGATE", "IGNORE", NULL};
static const char *const resize_modes[] = {"UNKNOWN", "NEAREST", "BILINEAR", NULL};
static const char *const rounding_modes[] = {"UNKNOWN", "SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND", NULL};

#define FIELD(name, kind, member, ...) \
    { name, FIELD_##kind, offsetof(ir_attrs, member), .attributes = __VA_ARGS__ }

/* In an order that gives every operator its slots. Convolutions and pools place `pad` differently. */
static const tosa_field fields[] = {
    FIELD("axis", INT, axis, ATTR_AXIS),
    FIELD("kernel", INTS, kernel, ATTR_KERNEL),
    FIELD("pad", INTS, pad, ATTR_PAD | ATTR_DILATION),
    FIELD("out_pad", INTS, pad, ATTR_PAD, .only = TOSART_OP_TRANSPOSE_CONV2D),
    FIELD("stride", INTS, stride, ATTR_STRIDE),
    FIELD("pad", INTS, pad, ATTR_PAD | ATTR_KERNEL),
    FIELD("dilation", INTS, dilation, ATTR_DILATION),
    FIELD("perms", INTS, perms, ATTR_PERMS),
    FIELD("inverse", BOOL, inverse, ATTR_INVERSE),
    FIELD("local_bound", BOOL, local_bound, ATTR_LOCAL_BOUND),
    FIELD("acc_type", TYPE, acc_type, ATTR_ACC_TYPE),
    FIELD("min_val", BOUND, min, ATTR_BOUNDS),
    FIELD("max_val", BOUND, max, ATTR_BOUNDS),
    FIELD("nan_mode", ENUM, nan_mode, ATTR_NAN_MODE, .values = nan_modes),
    FIELD("mode", ENUM, resize_mode, ATTR_RESIZE_MODE, .values = resize_modes),
    FIELD("scale32", BOOL, scale32, ATTR_SCALE32),
    FIELD("rounding_mode", ENUM, rounding_mode, ATTR_ROUNDING_MODE, .values = rounding_modes),
    FIELD("per_channel", BOOL, per_channel, ATTR_PER_CHANNEL),
    FIELD("input_unsigned", BOOL, input_unsigned, ATTR_INPUT_UNSIGNED),
    FIELD("output_unsigned", BOOL, output_unsigned, ATTR_OUTPUT_UNSIGNED),
    FIELD("round", BOOL, round, ATTR_ROUND),
    FIELD("allow_broadcast", BOOL, allow_broadcast, ATTR_ALLOW_BROADCAST),
    FIELD("block_size", INT, block_size, ATTR_BLOCK_SIZE),
    FIELD("operator_name", TEXT, operator_name, ATTR_CUSTOM),
    FIELD("domain_name", TEXT, domain_name, ATTR_CUSTOM),
    FIELD("implementation_attrs", BYTES, implementation_attrs, ATTR_CUSTOM),
    FIELD("then_graph", BLOCK, blocks[0], ATTR_BLOCKS, .only = TOSART_OP_COND_IF),
    FIELD("else_graph", BLOCK, blocks[1], ATTR_BLOCKS, .only = TOSART_OP_COND_IF),
    FIELD("cond_graph", BLOCK, blocks[0], ATTR_BLOCKS, .only = TOSART_OP_WHILE_LOOP),
    FIELD("body_graph", BLOCK, blocks[1], ATTR_BLOCKS, .only = TOSART_OP_WHILE_LOOP),
};

tosa_fields tosa_fields_of(tosart_op op) {
    tosa_fields found = {.count = 0};
    unsigned attributes = ir_op(op)->attributes;
    for (int i = 0; attributes && i < COUNT_OF(fields); i++)
        if (!(fields[i].attributes & ~attributes) && (!fields[i].only || fields[i].only == op))
            found.at[found.count++] = &fields[i];
    return found;
}

const char *tosa_value_name(const tosa_field *field, int64_t value) {
    if (field->kind == FIELD_TYPE)
        return value >= 0 && value <= LAST_TYPE_OF_1_1 ? tosart_type_name((tosart_type)value) : NULL;
    for (int i = 0; field->values[i]; i++)
        if (i == value)
            return field->values[i];
    return NULL;
}

tosart_attribute_kind tosa_attribute_kind(const tosa_field *field) {
    static const tosart_attribute_kind kinds[] = {
        [FIELD_INT] = TOSART_ATTRIBUTE_INT,     [FIELD_BOOL] = TOSART_ATTRIBUTE_BOOL,
        [FIELD_ENUM] = TOSART_ATTRIBUTE_ENUM,   [FIELD_TYPE] = TOSART_ATTRIBUTE_ENUM,
        [FIELD_BOUND] = TOSART_ATTRIBUTE_INT,   [FIELD_INTS] = TOSART_ATTRIBUTE_INTS,
        [FIELD_TEXT] = TOSART_ATTRIBUTE_TEXT,   [FIELD_BYTES] = TOSART_ATTRIBUTE_BYTES,
        [FIELD_BLOCK] = TOSART_ATTRIBUTE_BLOCK,
    };
    return kinds[field->kind];
}
