/* Instruction-set levels: the names that TOSART_ISA takes. Each is a mask of the processor's features. */
#pragma once

#include "base/error.h"

/* A place in the list of levels, where better ones come later. */
typedef int isa_level;
enum { ISA_COUNT = 10 };

const char *isa_name(isa_level level);
/* The features that a level lets kernels use, where the processor has them. */
uint32_t isa_allows(isa_level level);
bool isa_available(isa_level level);
/* The best level that needs no more than `features`. */
isa_level isa_best_with(uint32_t features);
/* Fails if there is no such level, or if this processor lacks it. */
tosart_status isa_find(const char *name, isa_level *level, tosart_error *error);

/* A file of kernels is compiled once for each level that the build lists it under, with KERNEL_ISA set to the level's
 * name. What it exports carries that name. */
#define ISA_JOIN_(name, level) name##_##level
#define ISA_JOIN(name, level) ISA_JOIN_(name, level)
#define FOR_ISA(name) ISA_JOIN(name, KERNEL_ISA)
