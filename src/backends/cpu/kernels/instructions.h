/* The instructions that expressions are compiled to. Each sweeps a block of rows and columns once.
 * Most are chains, whose links pass their values on in vector registers. */
#pragma once

#include "backends/cpu/kernels/isa.h"

/* How elements lie in memory. Instructions compute on 32-bit lanes; storing to a narrower integer saturates. */
typedef enum element_format {
    FORMAT_WORD, /* int32 or fp32 */
    FORMAT_I8,
    FORMAT_I16,
    FORMAT_BOOL,
    FORMAT_FP16,
    FORMAT_BF16,
    FORMAT_E4M3,
    FORMAT_E5M2,
    FORMAT_FIXED, /* in no memory: a link's b and c are its parameters low and high */
} element_format;

static inline int format_size(element_format format) {
    if (format == FORMAT_WORD)
        return 4;
    return format == FORMAT_I16 || format == FORMAT_FP16 || format == FORMAT_BF16 ? 2 : 1;
}

/* a, b and c are the inputs, and other names are fields of instruction_parameters. */
typedef enum opcode {
    DO_CHAIN,
    DO_MOVE,   /* a, at any column stride on either side */
    DO_SPREAD, /* element r of a becomes a whole vector in row r */
    DO_CLAMP_8,
    DO_TABLE_8,
    DO_BLEND_8, /* (a * multiplier + b * whole + addend) >> shift, clamped to low and high */

    /* Links, up to the reductions. Each replaces a, which the link before it left; b and c are in memory. */
    DO_LOAD,
    DO_STORE,
    DO_STORE_CLAMPED, /* bytes, to low and high */
    DO_END,
    DO_NARROW, /* saturates or rounds to a format, as storing does */
    DO_SELECT,
    DO_KEEP_IF,     /* b ? a : c */
    DO_KEEP_UNLESS, /* b ? c : a */

    DO_ADD,
    DO_SUBTRACT,
    DO_MULTIPLY,
    DO_MULTIPLY_SHIFT, /* a * b in 64 bits, rounded by `shift` */
    DO_DIVIDE,
    DO_MINIMUM,
    DO_MAXIMUM,
    DO_CLAMP, /* to low and high */
    DO_ABS,
    DO_AND,
    DO_OR,
    DO_XOR,
    DO_SHIFT_LEFT,
    DO_SHIFT_RIGHT,
    DO_SHIFT_RIGHT_ROUNDED,
    DO_SHIFT_RIGHT_LOGICAL,
    DO_WRAP, /* keeps the low 32 - shift bits, signed */
    DO_LEADING_ZEROS,
    DO_EQUAL,
    DO_GREATER,
    DO_GREATER_EQUAL,
    DO_TABLE_16,

    DO_OFFSET,       /* a + addend */
    DO_AFFINE,       /* a * multiplier + addend */
    DO_BLEND,        /* (a * multiplier + b) >> shift */
    DO_LINE,         /* (a * b + c) >> shift, saturated to int8 */
    DO_SCALE_SHORT,  /* (a * multiplier + addend) >> shift, in 32 bits */
    DO_SCALE_SPLIT,  /* the same, plus a * whole + offset */
    DO_SCALE_HIGH,   /* (the high half of a * multiplier, plus addend) >> shift */
    DO_SCALE_WIDE,   /* (a * multiplier + wide_addend) >> shift, in 64 bits */
    DO_SCALE_TWICE,  /* the same with 2^31 less where a is negative, for a shift of 32 or more */
    DO_SCALE_VARIED, /* apply_scale_32(a, b, c) + offset; `twice` asks for double rounding */

    DO_FLOAT_ADD,
    DO_FLOAT_SUBTRACT,
    DO_FLOAT_MULTIPLY,
    DO_FLOAT_SQUARE,
    DO_FLOAT_LEAK, /* a where it is 0 or more, else a * b */
    DO_FLOAT_MINIMUM,
    DO_FLOAT_MAXIMUM,
    DO_FLOAT_MINIMUM_NUMBER, /* these two ignore a NaN */
    DO_FLOAT_MAXIMUM_NUMBER,
    DO_FLOAT_CLAMP, /* to b and c */
    DO_FLOAT_EQUAL,
    DO_FLOAT_GREATER,
    DO_FLOAT_GREATER_EQUAL,
    DO_CEIL,
    DO_FLOOR,
    DO_ROUND, /* ties go to even */
    DO_RECIPROCAL,
    DO_RSQRT,
    DO_EXP,
    DO_LOG,
    DO_POW,
    DO_SIN,
    DO_COS,
    DO_ERF,
    DO_TANH,
    DO_SIGMOID,
    DO_TO_FLOAT,
    DO_TO_FLOAT_STICKY, /* so that rounding it again to a narrow float is as good as rounding once */
    DO_TO_INTEGER,

    /* Each leaves a as it is, and raises fault number `check` in any lane where the operator would fail. */
    DO_CHECK_ADD,
    DO_CHECK_SUBTRACT,
    DO_CHECK_NEGATE,
    DO_CHECK_DIVIDE,
    DO_CHECK_SHIFT,    /* b must be from 0 to high */
    DO_CHECK_MULTIPLY, /* as in DO_MULTIPLY_SHIFT */
    DO_CHECK_SCALE,    /* apply_scale_32((a & high) + addend, b, c) + offset */
    DO_CHECK_NUMBER,   /* a must not be a NaN */
    DO_CHECK_SUM,      /* a is a row's wrapped sum, and b the sum of its elements' high 16 bits */

    /* Row r of a becomes element r of the result. */
    DO_REDUCE_SUM,
    DO_REDUCE_MINIMUM,
    DO_REDUCE_MAXIMUM,
    DO_REDUCE_FLOAT_SUM,
    DO_REDUCE_FLOAT_PRODUCT,
    DO_REDUCE_FLOAT_MINIMUM,
    DO_REDUCE_FLOAT_MAXIMUM,
    DO_REDUCE_FLOAT_MINIMUM_NUMBER,
    DO_REDUCE_FLOAT_MAXIMUM_NUMBER,
    DO_REDUCE_FLOAT_SQUARES, /* these three give the sum of what they name */
    DO_REDUCE_HIGH_HALVES,   /* a >> 16 */
    DO_REDUCE_LOW_HALVES,    /* a & 65535 */
} opcode;

typedef struct instruction_parameters {
    int32_t multiplier, addend, shift, whole, offset, low, high;
    int check;
    bool twice;
    int64_t wide_addend;
    const void *table;
} instruction_parameters;

/* Strides are in bytes. Except in DO_MOVE, the column stride is the size of an element, or 0 where `at` points to a
 * whole vector of equal elements. Up to a vector past the end of a row is read. */
typedef struct block_operand {
    uint8_t *at;
    int64_t row_stride, column_stride;
    bool padded; /* its rows may be written up to the next multiple of the lanes */
    /* A chain sets these: how far apart a strip's vectors and its halves are. */
    int64_t vector_stride, half_stride;
    int lanes; /* only of FAULT_OPERAND */
} block_operand;

static inline bool rows_adjoin(const block_operand *operand, int64_t columns) {
    return operand->row_stride == columns * operand->column_stride;
}

/* A chain works on so many vectors at a time, which is how many a call can pass in registers. */
enum { STRIP_VECTORS = 8, LINK_OPERANDS = 2 };
/* This operand holds no elements. It is at the thread's plan_fault, and a chain sets its `lanes` to how many of each
 * vector's lie within the row. */
enum { FAULT_OPERAND = 0 };

/* The true types depend on the level: see portable/link.h. */
typedef void any_link_function(void);

typedef struct chain_link {
    any_link_function *wide, *single; /* for a strip, and for one vector */
    opcode code;
    uint16_t operands[LINK_OPERANDS]; /* their indices, or 0 */
    instruction_parameters parameters;
} chain_link;

typedef struct instruction instruction;
typedef void instruction_kernel(const instruction *self, block_operand *operands, int64_t rows, int64_t columns);

struct instruction {
    instruction_kernel *kernel;
    bool per_row;                   /* runs on one row, which has a column for each row of the block */
    const chain_link *links;        /* of a chain, up to a DO_END */
    uint16_t result, input, second; /* of any other: indices of operands */
    instruction_parameters parameters;
};

typedef struct instruction_variant {
    opcode code;
    element_format format;            /* of its operands in memory, or that it narrows to */
    float cycles;                     /* for each vector of lanes */
    any_link_function *wide, *single; /* of a link */
    instruction_kernel *kernel;       /* of an instruction */
} instruction_variant;

typedef struct instruction_list {
    const instruction_variant *variants;
    int count, lanes;
} instruction_list;
