/* The legal types of each operator, and the profiles and extensions that they need. */
#pragma once

#include "ir/graph.h"

typedef enum ir_feature {
    PRO_INT,
    PRO_FP,
    EXT_INT16,
    EXT_INT4,
    EXT_BF16,
    EXT_FP8E4M3,
    EXT_FP8E5M2,
    EXT_FFT,
    EXT_VARIABLE,
    EXT_CONTROLFLOW,
    EXT_DYNAMIC,
    EXT_DOUBLEROUND,
    EXT_INEXACTROUND,
    EXT_INT64,
    EXT_SHAPE,
    EXT_MX_COMMON,
    EXT_MX_FP4E2M1,
    EXT_MX_FP6E2M3,
    EXT_MX_FP6E3M2,
    EXT_MX_FP8E4M3,
    EXT_MX_FP8E5M2,
    EXT_MX_INT8,
    EXT_MXFP_CONV,
    FEATURE_COUNT
} ir_feature;

#define FEATURE(feature) (1u << (feature))

/* The specification's name, such as "EXT-INT16". */
const char *ir_feature_name(ir_feature feature);

/* A set of types: bit t stands for tosart_type t, and the last bit for any block-scaled tensor. */
typedef uint32_t ir_type_set;
enum { TYPE_BLOCK_SCALED = 31, TYPE_VARIABLES = 4, ACCUMULATOR_VARIABLE = 3 };

typedef enum ir_edition {
    EDITION_1_0,
    EDITION_DRAFT,
    EDITION_LIFTED, /* only in files from before 1.0 */
} ir_edition;

/* Stands for every choice of one type from each set that is not empty. */
typedef struct ir_type_row {
    ir_type_set types[TYPE_VARIABLES];
    unsigned features; /* beyond those that follow from the types: see ir_features_of_type */
    ir_edition edition;
} ir_type_row;

/* `inputs` and `outputs` have a letter for each operand, and are NULL where any operands will do:
 *   0 1 2  a type variable; `acc_type` is variable 3     a b  the zero point of variable 0 or 1
 *   s shape    B bool    c int8    i int32    e fp8ue8m0    m RESCALE's multiplier    +  more of the letter before */
typedef struct ir_signature {
    const char *inputs, *outputs;
    const ir_type_row *rows;
    int row_count;
} ir_signature;

/* `output_count` chooses between the plain and the scaled form of the operators that have both. */
const ir_signature *ir_signature_of(tosart_op op, int output_count);

/* The extensions, and the profiles beneath them, that any use of this type needs. */
unsigned ir_features_of_type(tosart_type type, bool scaled);
