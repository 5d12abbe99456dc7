/* Levels for tests alone. "modelled" is `generic`, with the vector matrix kernels of x86/ over models of their
 * instructions. "modelled-amx" adds those of AMX. */
#pragma once

#include <stdbool.h>

/* Sets the level of the programs made from now on: one of those, or one that TOSART_ISA takes. */
void use_level(const char *name);
