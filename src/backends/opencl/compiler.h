/* Turns sources into programs: once for each text, and from the cache where it can. */
#pragma once

#include "backends/opencl/cache.h"
#include "backends/opencl/source.h"

typedef struct compiled_kernel {
    const char *name, *source_hash;
    cl_program program; /* NULL once it is dropped */
    bool is_cached;
    bool has_run; /* a driver may compile the rest at the first launch, so the binary is worth saving only after it */
} compiled_kernel;

typedef struct compiler {
    arena *memory;
    kernel_cache *cache;
    name_map by_hash;
} compiler;

tosart_status compiler_build(compiler *c, const kernel_source *source, compiled_kernel **built, tosart_error *error);
/* Frees a program that is unlikely to be wanted again. */
void compiler_drop(compiled_kernel *built);
/* Hands the binary to the cache, unless it has it. */
void compiler_keep(compiler *c, compiled_kernel *built);

/* For a cache: a key that tells sizes apart and outlasts changes to kernels/, and a hash that does neither. */
const char *name_of_tuning(arena *memory, const kernel_source *source);
const char *hash_of_source(arena *memory, const kernel_source *source);
