#include "formats/tosa/legacy/lift.h"

#include <string.h>

#include "base/numbers.h"
#include "formats/tosa/fields.h"

typedef enum operand_kind {
    ZERO_POINT,        /* of the input that `of` numbers */
    OUTPUT_ZERO_POINT, /* the rest are of a list of int32 unless they say otherwise */
    SHAPE,
    SHAPE_OF_INT16,
    SHIFT, /* one int32 */
    MULTIPLIERS,
    SHIFTS,
    TABLE, /* of int16 */
    PAD_VALUE,
} operand_kind;

/* An attribute that 1.0 made an operand. 0.90 had already moved some, and then the file's operand stands. */
typedef struct moved_field {
    old_tag tag;
    int position;
    const char *field;
    operand_kind kind;
    int of;
} moved_field;

static const moved_field moved_fields[] = {
    {OLD_POOL, 1, "input_zp", ZERO_POINT, 0},
    {OLD_POOL, 2, "output_zp", OUTPUT_ZERO_POINT, 0},
    {OLD_CONV, 3, "input_zp", ZERO_POINT, 0},
    {OLD_CONV, 4, "weight_zp", ZERO_POINT, 1},
    {OLD_TRANSPOSE_CONV, 3, "input_zp", ZERO_POINT, 0},
    {OLD_TRANSPOSE_CONV, 4, "weight_zp", ZERO_POINT, 1},
    {OLD_FULLY_CONNECTED, 3, "input_zp", ZERO_POINT, 0},
    {OLD_FULLY_CONNECTED, 4, "weight_zp", ZERO_POINT, 1},
    {OLD_MATMUL, 2, "a_zp", ZERO_POINT, 0},
    {OLD_MATMUL, 3, "b_zp", ZERO_POINT, 1},
    {OLD_NEGATE, 1, "input1_zp", ZERO_POINT, 0},
    {OLD_NEGATE, 2, "output_zp", OUTPUT_ZERO_POINT, 0},
    {OLD_MUL, 2, "shift", SHIFT, 0},
    {OLD_TABLE, 1, "table", TABLE, 0},
    {OLD_PAD, 1, "padding", SHAPE, 0},
    {OLD_PAD, 2, "pad_const_int", PAD_VALUE, 0},
    {OLD_RESHAPE, 1, "new_shape", SHAPE, 0},
    {OLD_SLICE, 1, "start", SHAPE, 0},
    {OLD_SLICE, 2, "size", SHAPE, 0},
    {OLD_TILE, 1, "multiples", SHAPE, 0},
    {OLD_RESIZE, 1, "scale", SHAPE_OF_INT16, 0},
    {OLD_RESIZE, 2, "offset", SHAPE_OF_INT16, 0},
    {OLD_RESIZE, 3, "border", SHAPE_OF_INT16, 0},
    {OLD_RESCALE, 1, "multiplier", MULTIPLIERS, 0},
    {OLD_RESCALE, 2, "shift", SHIFTS, 0},
    {OLD_RESCALE, 3, "input_zp", ZERO_POINT, 0},
    {OLD_RESCALE, 4, "output_zp", OUTPUT_ZERO_POINT, 0},
};

/* A float32, which was a scalar up to 0.50 and then a list of bytes. */
static double float_field(const lifter *lift, const char *field) {
    if (lift->source->release < TOSA_0_60)
        return load_float(TOSART_FP32, &(int32_t){old_int(lift->attribute, field)}, 0);
    fb_vector bytes = old_vector(lift->attribute, field, 1);
    return bytes.count >= 4 ? load_float(TOSART_FP32, bytes.data, 0) : 0;
}

static void *add_operand(lifter *lift, const char *role, tosart_type type, int64_t count) {
    void *elements;
    ir_tensor *operand = lift_constant(lift, role, type, 1, &count, &elements);
    PUSH(&lift->source->graph->memory, lift->node->inputs, operand);
    return elements;
}

/* An unsigned value keeps its bits in the signed type of the same width. */
static tosart_status store_checked(const lifter *lift, const char *field, tosart_type type, bool is_unsigned,
                                   void *elements, int index, int64_t value) {
    if (type_is_float(type)) {
        store_float(type, elements, index, (double)value);
        return TOSART_OK;
    }
    if (value < type_min(type) || (is_unsigned && value > 0 ? value / 2 : value) > type_max(type))
        return ir_fail(lift->source->error, TOSART_INVALID_GRAPH, lift->node, "%s holds %lld, which does not fit %s",
                       field, (long long)value, tosart_type_name(type));
    store_int(type, elements, index, value);
    return TOSART_OK;
}

static tosart_status add_scalar(lifter *lift, const moved_field *moved, tosart_type type, bool is_unsigned) {
    int32_t value = old_int(lift->attribute, moved->field);
    if (moved->kind != SHIFT)
        value = fb_int32(lift->quant_info, moved->kind == OUTPUT_ZERO_POINT || moved->of, value);
    return store_checked(lift, moved->field, type, is_unsigned, add_operand(lift, moved->field, type, 1), 0, value);
}

static tosart_status add_list(lifter *lift, const char *field, tosart_type stored, tosart_type type, bool only_first) {
    fb_vector list = old_vector(lift->attribute, field, tosart_type_size(stored));
    int count = only_first && list.count ? 1 : list.count;
    void *elements = add_operand(lift, field, type, count);
    for (int i = 0; i < count; i++)
        TRY(store_checked(lift, field, type, false, elements, i, load_int(stored, list.data, i)));
    return TOSART_OK;
}

/* Old PAD converted its value as C does. */
static void add_pad_value(lifter *lift, tosart_type type) {
    void *element = add_operand(lift, "pad_const", type, 1);
    int32_t integer = old_int(lift->attribute, "pad_const_int");
    if (type_is_float(type))
        store_float(type, element, 0, float_field(lift, "pad_const_fp"));
    else
        store_int(type, element, 0, type == TOSART_BOOL ? integer != 0 : integer);
}

static tosart_status move_field(lifter *lift, const moved_field *moved) {
    const ir_attrs *attrs = &lift->node->attrs;
    tosart_type type = lift->node->inputs.at[moved->of]->type;
    switch (moved->kind) {
    case ZERO_POINT:
        return add_scalar(lift, moved, type, attrs->input_unsigned);
    case OUTPUT_ZERO_POINT:
        return add_scalar(lift, moved, lift->node->outputs.at[0]->type, attrs->output_unsigned);
    case SHAPE:
        return add_list(lift, moved->field, TOSART_INT32, TOSART_SHAPE, false);
    case SHAPE_OF_INT16:
        return add_list(lift, moved->field, TOSART_INT16, TOSART_SHAPE, false);
    case SHIFT:
        return add_scalar(lift, moved, TOSART_INT8, false);
    case MULTIPLIERS:
        return add_list(lift, moved->field, TOSART_INT32, attrs->scale32 ? TOSART_INT32 : TOSART_INT16,
                        !attrs->per_channel);
    case SHIFTS:
        return add_list(lift, moved->field, TOSART_INT32, TOSART_INT8, !attrs->per_channel);
    case TABLE:
        return add_list(lift, moved->field, TOSART_INT16, type == TOSART_INT8 ? TOSART_INT8 : TOSART_INT16, false);
    case PAD_VALUE:
        add_pad_value(lift, type);
        break;
    }
    return TOSART_OK;
}

/* The bounds were int32 or float32 whatever the tensor was. Narrowing them first gives the same results. */
static ir_scalar lift_bound(const lifter *lift, const char *integer_field, const char *real_field) {
    tosart_type type = lift->node->outputs.at[0]->type;
    if (!type_is_float(type))
        return (ir_scalar){.i = clamp64(old_int(lift->attribute, integer_field), type_min(type), type_max(type))};
    int64_t element;
    store_float(type, &element, 0, float_field(lift, real_field));
    return (ir_scalar){.f = load_float(type, &element, 0)};
}

static tosart_type accumulator_type(const lifter *lift) {
    tosart_type stated = tosa_type(lift->source->release, (uint32_t)old_int(lift->attribute, "accum_dtype"));
    tosart_type output = lift->node->outputs.at[0]->type;
    if (stated)
        return stated;
    if (type_is_float(output))
        return output == TOSART_FP16 ? TOSART_FP16 : TOSART_FP32;
    return output == TOSART_INT48 ? TOSART_INT48 : TOSART_INT32;
}

/* Fills in the attributes that old files state differently, or not at all. */
static void complete_attributes(lifter *lift) {
    ir_node *node = lift->node;
    ir_attrs *attrs = &node->attrs;
    unsigned has = ir_op(node->op)->attributes;
    if (has & ATTR_NAN_MODE)
        attrs->nan_mode = TOSART_NAN_PROPAGATE;
    if (has & ATTR_ACC_TYPE)
        attrs->acc_type = accumulator_type(lift);
    if (node->op == TOSART_OP_CLAMP) {
        attrs->min = lift_bound(lift, "min_int", "min_fp");
        attrs->max = lift_bound(lift, "max_int", "max_fp");
    } else if (node->op == TOSART_OP_RESCALE) {
        bool is_double = fb_bool(lift->attribute.table, old_slot(lift->attribute, "double_round"), false);
        attrs->rounding_mode = is_double ? TOSART_ROUND_DOUBLE : TOSART_ROUND_SINGLE;
        attrs->input_unsigned |= node->inputs.at[0]->is_unsigned;
        attrs->output_unsigned |= node->outputs.at[0]->is_unsigned;
    }
}

/* The IR holds unsigned tensors as signed ones, which only RESCALE and operators that move bits can be trusted with. */
static tosart_status check_operands(const lifter *lift, ir_tensors operands) {
    const ir_node *node = lift->node;
    ir_family family = ir_op(node->op)->family;
    bool may_be_unsigned = node->op == TOSART_OP_RESCALE || family == FAMILY_LAYOUT || family == FAMILY_DATA ||
                           family == FAMILY_CONTROL || family == FAMILY_SHAPE;
    for (int i = 0; i < operands.count; i++)
        if (!operands.at[i]->type || (operands.at[i]->is_unsigned && !may_be_unsigned))
            return ir_fail(lift->source->error, TOSART_INVALID_GRAPH, node, "cannot take '%s', which is %s",
                           operands.at[i]->name, ir_spell(operands.at[i]).text);
    return TOSART_OK;
}

static tosart_status read_kept_fields(const lifter *lift) {
    tosa_fields fields = tosa_fields_of(lift->node->op);
    for (int i = 0; i < fields.count; i++)
        if (fields.at[i]->kind != FIELD_BOUND)
            TRY(tosa_read_field(lift->source, fields.at[i], lift->attribute.table,
                                old_slot(lift->attribute, fields.at[i]->name), lift->node));
    return TOSART_OK;
}

static tosart_status add_operands(lifter *lift, old_tag tag) {
    ir_node *node = lift->node;
    for (int i = 0; i < COUNT_OF(moved_fields) && node->op != TOSART_OP_MAX_POOL2D; i++)
        if (moved_fields[i].tag == tag && moved_fields[i].position == node->inputs.count)
            TRY(move_field(lift, &moved_fields[i]));
    return TOSART_OK;
}

/* 0.80 had no shape operators, and let these take shapes instead. */
static tosart_op op_for_shapes(tosart_op op) {
    static const tosart_op replacements[TOSART_OP_COUNT] = {[TOSART_OP_ADD] = TOSART_OP_ADD_SHAPE,
                                                            [TOSART_OP_SUB] = TOSART_OP_SUB_SHAPE,
                                                            [TOSART_OP_MUL] = TOSART_OP_MUL_SHAPE,
                                                            [TOSART_OP_INTDIV] = TOSART_OP_DIV_FLOOR_SHAPE,
                                                            [TOSART_OP_CONCAT] = TOSART_OP_CONCAT_SHAPE};
    return replacements[op];
}

tosart_status lift_node(tosa_source *source, ir_block *block, fb_table op, ir_node *node) {
    old_tag tag = old_op_tag((uint32_t)fb_int32(op, OPERATOR_OP, 0));
    lifter lift = {.source = source, .block = block, .node = node, .attribute = old_attribute_of(op, source->release)};
    lift.quant_info = fb_child(op, source->release < TOSA_0_60 ? OLD_OPERATOR_QUANT_INFO : -1);
    if (tag && lift.attribute.tag && lift.attribute.tag != tag)
        return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "has the attributes of another operator");
    if (node->inputs.count && node->inputs.at[0]->type == TOSART_SHAPE && op_for_shapes(node->op)) {
        node->op = op_for_shapes(node->op);
        tag = OLD_NONE;
    }
    TRY(check_operands(&lift, node->inputs));
    TRY(check_operands(&lift, node->outputs));
    TRY(read_kept_fields(&lift));
    /* Verification reports an operator that lacks operands. */
    if (node->inputs.count && node->outputs.count) {
        lift.name = node->outputs.at[0]->name;
        complete_attributes(&lift);
        if (tag == OLD_RESIZE && source->release == TOSA_0_30)
            return lift_resize_0_30(&lift);
        if (ir_op(node->op)->family == FAMILY_CONTRACTION && node->op != TOSART_OP_MATMUL)
            lift_narrow_operands(&lift);
        TRY(add_operands(&lift, tag));
        if (tag == OLD_FULLY_CONNECTED)
            return lift_fully_connected(&lift);
        if (tag == OLD_TRANSPOSE_CONV && source->release == TOSA_0_30)
            lift_transpose_conv_0_30(&lift);
    }
    PUSH(&source->graph->memory, block->nodes, node);
    return TOSART_OK;
}
