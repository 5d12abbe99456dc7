/* The slots of the .tflite schema's own tables. Those of an operator's options stand with its lowering. */
#pragma once

#include <tosart/types.h>

#define TFLITE_IDENTIFIER "TFL3"
enum { TFLITE_VERSION = 3 };

enum { MODEL_VERSION, MODEL_OPERATOR_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { CODE_SHORT_BUILTIN, CODE_CUSTOM, CODE_VERSION, CODE_BUILTIN };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { TENSOR_MAP_NAME, TENSOR_MAP_INDEX };

enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SHAPE_SIGNATURE,
    TENSOR_EXTERNAL_BUFFER = 10,
};
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS, QUANTIZATION_DETAILS_KIND, QUANTIZATION_AXIS = 6 };
enum { SPARSITY_ORDER, SPARSITY_BLOCK_MAP, SPARSITY_LEVELS };
enum { LEVEL_FORMAT, LEVEL_SIZE, LEVEL_SEGMENTS_KIND, LEVEL_SEGMENTS, LEVEL_INDICES_KIND, LEVEL_INDICES };

enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS = 4,
    OPERATOR_CUSTOM_OPTIONS,
    OPERATOR_INTERMEDIATES = 8,
    OPERATOR_LARGE_OPTIONS_OFFSET,
    OPERATOR_LARGE_OPTIONS_SIZE,
    OPERATOR_MORE_OPTIONS = 12,
};

enum { BUILTIN_CUSTOM = 32 };
/* What is taken from a uint8 to hold it as an int8. */
enum { UINT8_OFFSET = 128 };

/* NULL for a number that is newer than this reader. */
const char *tfl_builtin_name(int32_t code);

typedef struct tfl_type_facts {
    const char *name;
    tosart_type held_as; /* TOSART_TYPE_UNKNOWN where the graph cannot hold it */
    int bits;            /* of one element in the file */
} tfl_type_facts;

tfl_type_facts tfl_facts_of(int type);
