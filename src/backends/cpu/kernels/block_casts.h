/* Casts between floats and blocks of one-byte elements that share a scale of type fp8ue8m0. */
#pragma once

#include <tosart/types.h>

#include "backends/cpu/kernels/instructions.h"

/* A block is whole vectors at every level. */
enum { BLOCK_CAST_UNIT = 16 };

typedef struct block_cast {
    element_format format; /* of the floats */
    tosart_type type;      /* of the elements */
    int64_t block_size, blocks;
    uint8_t *floats, *elements, *scales;
} block_cast;

typedef void block_cast_kernel(const block_cast *cast);

typedef struct block_cast_kernels {
    block_cast_kernel *to_blocks, *from_blocks;
} block_cast_kernels;
