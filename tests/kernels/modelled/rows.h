/* A level for tests alone: `generic`, with the matrix kernels of x86/ over models of their instructions. */
#pragma once

#include <stdbool.h>

/* Sets the level of the programs made from now on: "modelled", or one that TOSART_ISA takes. */
void use_level(const char *name);
