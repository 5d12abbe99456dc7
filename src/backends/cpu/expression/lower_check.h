/* The terms that make a plan value's check. */
#pragma once

#include "backends/cpu/expression/assembler.h"

/* The first argument again, tested on its way to the operator. The others may be NULL. */
term *checked_argument(assembler *a, const plan_value *value, term *x, term *y, term *z);
/* `sum` again, tested against the `row` that it was reduced from. */
term *checked_sum(assembler *a, const plan_value *value, term *sum, term *row);
