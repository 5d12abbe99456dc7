/* Copies between the caller's arrays and the arena, cut so that each thread copies the rows that it works on. */
#pragma once

#include "backends/cpu/runtime/builder.h"

/* The bytes are [planes][rows][row_bytes]. */
typedef struct cpu_transfer {
    int64_t planes, rows, row_bytes;
} cpu_transfer;

typedef struct cpu_copying {
    const cpu_transfer *layout;
    const uint8_t *from;
    uint8_t *to;
} cpu_copying;

/* Fills in the program's inputs and outputs. */
void cpu_build_transfers(cpu_builder *builder);
cpu_job cpu_transfer_job(const cpu_copying *copying);
