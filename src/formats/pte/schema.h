/* The slots and numbers of ExecuTorch's program.fbs that are read here. */
#pragma once

#define PTE_IDENTIFIER "ET12"

/* A file with segments has this header after its identifier. */
#define PTE_HEADER_MAGIC "eh00"
enum { PTE_HEADER_AT = 8, PTE_SEGMENT_BASE_AT = 24 };

enum {
    PTE_PROGRAM_METHODS = 1,
    PTE_PROGRAM_CONSTANT_BUFFERS,
    PTE_PROGRAM_INLINE_DATA,
    PTE_PROGRAM_SEGMENTS,
    PTE_PROGRAM_CONSTANT_SEGMENT,
};
enum { PTE_BUFFER_BYTES };
enum { PTE_SEGMENT_OFFSET, PTE_SEGMENT_SIZE };
enum { PTE_CONSTANTS_SEGMENT, PTE_CONSTANTS_OFFSETS };

enum {
    PTE_METHOD_NAME,
    PTE_METHOD_VALUES = 2,
    PTE_METHOD_INPUTS,
    PTE_METHOD_OUTPUTS,
    PTE_METHOD_CHAINS,
    PTE_METHOD_OPERATORS,
    PTE_METHOD_DELEGATES,
};
enum { PTE_CHAIN_INSTRUCTIONS = 2 };
enum { PTE_OPERATOR_NAME, PTE_OPERATOR_OVERLOAD };
enum { PTE_DELEGATE_BACKEND, PTE_DELEGATE_DATA };
enum { PTE_DATA_IS_IN_SEGMENT, PTE_DATA_INDEX };

/* A value and an instruction each hold one union. */
enum { PTE_UNION_KIND, PTE_UNION_TABLE };

typedef enum pte_instruction_kind {
    PTE_KERNEL_CALL = 1,
    PTE_DELEGATE_CALL,
    PTE_MOVE,
    PTE_JUMP,
    PTE_FREE
} pte_instruction_kind;
enum { PTE_CALL_TARGET, PTE_CALL_ARGUMENTS };

typedef enum pte_value_kind { PTE_NONE = 1, PTE_INT, PTE_BOOL, PTE_DOUBLE, PTE_TENSOR } pte_value_kind;
enum { PTE_NUMBER_VALUE };
enum {
    PTE_TENSOR_TYPE,
    PTE_TENSOR_SIZES = 2,
    PTE_TENSOR_DIM_ORDER,
    PTE_TENSOR_CONSTANT = 5,
    PTE_TENSOR_ALLOCATION,
    PTE_TENSOR_IS_DYNAMIC = 8,
    PTE_TENSOR_EXTRA,
};
enum { PTE_EXTRA_IS_EXTERNAL = 2 };

/* PyTorch's ScalarType. */
enum {
    PTE_UINT8,
    PTE_INT8,
    PTE_INT16,
    PTE_INT32,
    PTE_INT64,
    PTE_FP16,
    PTE_FP32,
    PTE_BOOLEAN = 11,
    PTE_BF16 = 15,
    PTE_FP8E5M2 = 23,
    PTE_FP8E4M3,
    PTE_UINT16 = 27,
};
