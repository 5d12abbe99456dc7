/* Prints the tests of an expression's values that have a `check`, for kernels/checks.cl. */
#pragma once

#include "backends/opencl/operators.h"

/* A statement that raises a fault with the operands of a lane in which `fails` is true. */
const char *test_text(kernel_source *s, int check, const char *fails, argument_texts operands);
/* Tests value `index`, an elementwise one that has just been printed. */
void print_check(kernel_source *s, const plan_expression *expression, int index);
/* Tests a REDUCE_SUM, given the names of its wrapped sum and of the sum of its elements' high halves. */
void print_sum_check(kernel_source *s, const plan_value *value, const char *wrapped, const char *highs);
