/* Prints expressions, and the end of a step's kernel, as OpenCL C. */
#pragma once

#include "backends/opencl/operators.h"

/* Declares the expression's loads and its output. */
void print_operands(kernel_source *s, const plan_expression *expression);
/* These write statements that read the variables `row` and `column`; an epilogue's also read `source`. */
void print_value(kernel_source *s, const plan_expression *expression, int index);
void print_store(kernel_source *s, const plan_expression *expression);
/* All the statements of an expression without reductions. */
void print_body(kernel_source *s, const plan_expression *expression);

/* Writes finish, as below, for int48 sums that need only this RESCALE. */
void print_wide_rescale(kernel_source *s, const plan_finish *finish);
/* Writes finish(ARGUMENTS, sum, row, column), which takes a vector of `sum_type`'s lanes through a contraction's bias,
 * RESCALE and clamp, and through the step's epilogue, to memory. `correction` is NULL, or text to add to the sum. */
void print_finish(kernel_source *s, tosart_type sum_type, const char *correction);
