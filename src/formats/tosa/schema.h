/* The slots of the tables that frame a .tosa file. Releases only appended to these, except where noted.
 * From 1.0 on, a file's operator and type numbers are tosart's, and an attribute's union tag is its operator's. */
#pragma once

#include <tosart/operators.h>

#define TOSA_IDENTIFIER "TOSA"

/* Releases, numbered so that they compare in order. */
enum {
    TOSA_0_30 = 30,
    TOSA_0_40 = 40,
    TOSA_0_50 = 50,
    TOSA_0_60 = 60,
    TOSA_0_70 = 70,
    TOSA_0_80 = 80,
    TOSA_0_90 = 90,
    TOSA_1_0 = 100,
    TOSA_1_1 = 110,
};

/* Up to 0.50, ROOT_REGIONS holds blocks. */
enum { ROOT_VERSION, ROOT_REGIONS, ROOT_SOFTWARE, ROOT_COMPATIBILITY, ROOT_SLOTS };
enum { VERSION_MAJOR, VERSION_MINOR, VERSION_PATCH, VERSION_DRAFT, VERSION_SLOTS };
enum { COMPATIBILITY_READER, COMPATIBILITY_FEATURES, COMPATIBILITY_SLOTS };
enum { REGION_NAME, REGION_BLOCKS, REGION_SLOTS };
enum { BLOCK_NAME, BLOCK_OPERATORS, BLOCK_TENSORS, BLOCK_INPUTS, BLOCK_OUTPUTS, BLOCK_SHAPES, BLOCK_SLOTS };
enum {
    OPERATOR_OP,
    OPERATOR_TAG,
    OPERATOR_ATTRIBUTE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_LOCATION,
    OPERATOR_SLOTS,
};
enum {
    TENSOR_NAME,
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_DATA,
    TENSOR_VARIABLE,
    TENSOR_UNRANKED,
    TENSOR_VARIABLE_NAME,
    TENSOR_OFFSET,
    TENSOR_SIZE,
    TENSOR_SCALE_TYPE,
    TENSOR_SCALE_DATA,
    TENSOR_BLOCK_SHAPE,
    TENSOR_SCALE_OFFSET,
    TENSOR_SCALE_SIZE,
    TENSOR_SLOTS,
};
enum { SHAPE_NAME, SHAPE_RANK, SHAPE_DATA, SHAPE_SLOTS };
enum { LOCATION_TEXT, LOCATION_SLOTS };

enum { FEATURE_BLOCK_SCALED = 1 << 1, FEATURE_UNSIGNED_CAST = 1 << 2 };
/* The release of Arm's tosa-tools whose schema is the newest that we know, as year * 100 + month. */
enum { KNOWN_TOOLS_RELEASE = 202611 };

#define LAST_OP_OF_1_0 TOSART_OP_CONST_SHAPE
#define LAST_TYPE_OF_1_0 TOSART_FP8E5M2
#define LAST_TYPE_OF_1_1 TOSART_MXINT8

static inline tosart_op tosa_constant_op(tosart_type type) {
    return type == TOSART_SHAPE ? TOSART_OP_CONST_SHAPE : TOSART_OP_CONST;
}

static inline bool tosa_is_constant_op(tosart_op op) {
    return op == TOSART_OP_CONST || op == TOSART_OP_CONST_SHAPE;
}
