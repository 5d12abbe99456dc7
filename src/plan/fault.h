#pragma once

#include <stdint.h>

/* A failed check. The kernel goes on, and so may the run: every step stays in bounds whatever its values. A later check
 * may then fail only because of this one, so the fault to report is the first in time or, among steps that run together
 * and outside loops, the one with the lowest number. */
typedef struct plan_fault {
    int check; /* 0 for none */
    int64_t operands[3];
} plan_fault;
