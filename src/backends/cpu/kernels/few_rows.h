/* A product of a few fp32 rows with a matrix that is read where it lies, exactly and at any alignment. */
#pragma once

#include <tosart/types.h>

/* Strides are in bytes. The matrix is fp32, fp16 or bf16. Along one of its axes the elements adjoin, and make whole
 * vectors. */
typedef struct few_rows_task {
    const uint8_t *input, *matrix;
    uint8_t *result;
    tosart_type type; /* of the matrix */
    int64_t rows, depth, columns;
    int64_t input_stride, result_stride; /* from row to row */
    int64_t depth_stride, column_stride; /* of the matrix */
} few_rows_task;

typedef void few_rows_kernel(const few_rows_task *task);
