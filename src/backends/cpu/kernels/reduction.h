/* Reductions along an axis that is not the last, and ARGMAX and ARGMIN along any. */
#pragma once

#include "backends/cpu/kernels/instructions.h"

/* Reduces `length` rows of `columns` elements to one row. */
typedef struct column_reduction {
    element_format format;
    int64_t length, row_stride;      /* in bytes */
    bool floats, least, ignores_nan; /* for searches */
    element_format result_format;    /* of any but a search */
} column_reduction;

typedef void column_kernel(const column_reduction *reduction, const uint8_t *from, uint8_t *to, int64_t columns);

typedef struct reduction_kernels {
    /* For a DO_REDUCE_* opcode. The results are in the input's format. */
    column_kernel *(*choose)(opcode code);
    /* These two write int32 indices. The second searches `columns` adjacent rows of `length` elements each. */
    column_kernel *search_columns, *search_rows;
} reduction_kernels;
