#include "formats/tosa/legacy/old_schema.h"

#include <string.h>

#include "base/numbers.h"
#include "formats/tosa/schema.h"

#define OP(name, tag) \
    { TOSART_OP_##name, OLD_##tag }

/* By number. Releases only appended to the list. */
static const struct {
    tosart_op op;
    old_tag tag;
} operators[] = {
    OP(UNKNOWN, NONE),
    OP(ARGMAX, AXIS),
    OP(AVG_POOL2D, POOL),
    OP(CONV2D, CONV),
    OP(CONV3D, CONV),
    OP(DEPTHWISE_CONV2D, CONV),
    OP(CONV2D, FULLY_CONNECTED),
    OP(MATMUL, MATMUL),
    OP(MAX_POOL2D, POOL),
    OP(TRANSPOSE_CONV2D, TRANSPOSE_CONV),
    OP(CLAMP, CLAMP),
    OP(UNKNOWN, NONE),
    OP(SIGMOID, NONE),
    OP(TANH, NONE),
    OP(ADD, NONE),
    OP(ARITHMETIC_RIGHT_SHIFT, ARITHMETIC_RIGHT_SHIFT),
    OP(BITWISE_AND, NONE),
    OP(BITWISE_OR, NONE),
    OP(BITWISE_XOR, NONE),
    OP(INTDIV, NONE),
    OP(LOGICAL_AND, NONE),
    OP(LOGICAL_LEFT_SHIFT, NONE),
    OP(LOGICAL_RIGHT_SHIFT, NONE),
    OP(LOGICAL_OR, NONE),
    OP(LOGICAL_XOR, NONE),
    OP(MAXIMUM, NONE),
    OP(MINIMUM, NONE),
    OP(MUL, MUL),
    OP(POW, NONE),
    OP(SUB, NONE),
    OP(TABLE, TABLE),
    OP(ABS, NONE),
    OP(BITWISE_NOT, NONE),
    OP(CEIL, NONE),
    OP(CLZ, NONE),
    OP(EXP, NONE),
    OP(FLOOR, NONE),
    OP(LOG, NONE),
    OP(LOGICAL_NOT, NONE),
    OP(NEGATE, NEGATE),
    OP(RECIPROCAL, NONE),
    OP(RSQRT, NONE),
    OP(SELECT, NONE),
    OP(EQUAL, NONE),
    OP(GREATER, NONE),
    OP(GREATER_EQUAL, NONE),
    OP(REDUCE_ANY, AXIS),
    OP(REDUCE_ALL, AXIS),
    OP(REDUCE_MAX, AXIS),
    OP(REDUCE_MIN, AXIS),
    OP(REDUCE_PRODUCT, AXIS),
    OP(REDUCE_SUM, AXIS),
    OP(CONCAT, AXIS),
    OP(PAD, PAD),
    OP(RESHAPE, RESHAPE),
    OP(REVERSE, AXIS),
    OP(SLICE, SLICE),
    OP(TILE, TILE),
    OP(TRANSPOSE, TRANSPOSE),
    OP(GATHER, NONE),
    OP(SCATTER, NONE),
    OP(RESIZE, RESIZE),
    OP(CAST, NONE),
    OP(RESCALE, RESCALE),
    OP(CONST, NONE),
    OP(IDENTITY, NONE),
    OP(CUSTOM, CUSTOM),
    OP(COND_IF, COND_IF),
    OP(WHILE_LOOP, WHILE_LOOP),
    OP(FFT2D, FFT),
    OP(RFFT2D, RFFT),
    OP(ERF, NONE),
    OP(DIM, AXIS),
    OP(CONST_SHAPE, NONE),
    OP(CONCAT_SHAPE, NONE),
    OP(ADD_SHAPE, NONE),
    OP(SUB_SHAPE, NONE),
    OP(MUL_SHAPE, NONE),
    OP(DIV_FLOOR_SHAPE, NONE),
};

enum { MAX_OLD_FIELDS = 9 };

/* A release has the first row of a tag that lasts until it. A field that was appended is absent from earlier files,
 * so it needs no row of its own. Fields that are still attributes have today's names. */
static const struct {
    old_tag tag;
    int until;
    const char *fields[MAX_OLD_FIELDS + 1];
} layouts[] = {
    {OLD_POOL, TOSA_0_90, {"pad", "kernel", "stride", "input_zp", "output_zp", "accum_dtype"}},
    {OLD_CONV, TOSA_0_50, {"pad", "stride", "dilation", "input_zp", "weight_zp", "accum_dtype"}},
    {OLD_CONV, TOSA_0_90, {"pad", "stride", "dilation", "input_zp", "weight_zp", "local_bound"}},
    {OLD_TRANSPOSE_CONV, TOSA_0_50, {"out_pad", "stride", "output_shape", "input_zp", "weight_zp", "accum_dtype"}},
    {OLD_TRANSPOSE_CONV, TOSA_0_90, {"out_pad", "stride", "output_shape", "input_zp", "weight_zp", "local_bound"}},
    {OLD_PAD, TOSA_0_90, {"padding", "pad_const_int", "pad_const_fp"}},
    {OLD_AXIS, TOSA_0_90, {"axis"}},
    {OLD_RESHAPE, TOSA_0_90, {"new_shape"}},
    {OLD_SLICE, TOSA_0_90, {"start", "size"}},
    {OLD_TILE, TOSA_0_90, {"multiples"}},
    {OLD_RESIZE, TOSA_0_30, {"output_size", "stride", "offset", "shift", "stride_fp", "offset_fp", "mode"}},
    {OLD_RESIZE, TOSA_0_90, {"scale", "offset", "border", "mode"}},
    {OLD_CLAMP, TOSA_0_90, {"min_int", "max_int", "min_fp", "max_fp"}},
    {OLD_RESCALE,
     TOSA_0_90,
     {"input_zp", "output_zp", "multiplier", "shift", "scale32", "double_round", "per_channel", "input_unsigned",
      "output_unsigned"}},
    {OLD_MUL, TOSA_0_90, {"shift"}},
    {OLD_ARITHMETIC_RIGHT_SHIFT, TOSA_0_90, {"round"}},
    {OLD_TRANSPOSE, TOSA_0_90, {"perms"}},
    {OLD_TABLE, TOSA_0_90, {"table"}},
    {OLD_MATMUL, TOSA_0_90, {"a_zp", "b_zp", "accum_dtype"}},
    {OLD_FULLY_CONNECTED, TOSA_0_90, {"input_zp", "weight_zp", "accum_dtype"}},
    {OLD_NEGATE, TOSA_0_90, {"input1_zp", "output_zp"}},
    {OLD_CUSTOM, TOSA_0_90, {"operator_name", "domain_name", "implementation_attrs"}},
    {OLD_FFT, TOSA_0_90, {"inverse", "local_bound"}},
    {OLD_RFFT, TOSA_0_90, {"local_bound"}},
};

tosart_op old_op(uint32_t number) {
    return number < (uint32_t)COUNT_OF(operators) ? operators[number].op : TOSART_OP_UNKNOWN;
}

old_tag old_op_tag(uint32_t number) {
    return number < (uint32_t)COUNT_OF(operators) ? operators[number].tag : OLD_NONE;
}

old_attribute old_attribute_of(fb_table op, int release) {
    static const char *const no_fields[] = {NULL};
    old_tag tag = (old_tag)fb_scalar(op, OPERATOR_TAG, 1, 0);
    for (int i = 0; tag && i < COUNT_OF(layouts); i++)
        if (layouts[i].tag == tag && release <= layouts[i].until)
            return (old_attribute){tag, fb_child(op, OPERATOR_ATTRIBUTE), layouts[i].fields};
    return (old_attribute){tag, {.reader = op.reader}, no_fields};
}

int old_slot(old_attribute attribute, const char *field) {
    for (int slot = 0; attribute.fields[slot]; slot++)
        if (!strcmp(attribute.fields[slot], field))
            return slot;
    return -1;
}
