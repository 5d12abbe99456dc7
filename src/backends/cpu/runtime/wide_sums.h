#pragma once

#include "plan/plan.h"

/* Whether a contraction's sums, of so many `products` each, need 64 bits. Those of int16 seldom do where the dot
 * products are short, and then take the much quicker finish of 32 bits. */
bool cpu_needs_wide_sums(const plan *planned, const plan_contraction *c, int64_t products);
