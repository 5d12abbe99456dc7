/* The machine that a program is prepared for. Nothing else in the back end asks the processor or the environment. */
#pragma once

#include "backends/cpu/kernels/table.h"
#include "backends/cpu/tuning.h"

typedef struct cpu_target {
    uint32_t features; /* those that its kernels use */
    kernel_table kernels;
    int64_t l1_bytes, l2_bytes; /* of one core's data caches */
} cpu_target;

/* This processor, as far as TOSART_ISA and TOSART_L2_BYTES allow. Fails if one of those is wrong. */
tosart_status cpu_target_find(cpu_target *target, tosart_error *error);

static inline int64_t l1_eighths(const cpu_target *target, int eighths) {
    return target->l1_bytes * eighths / 8;
}

static inline int64_t l2_eighths(const cpu_target *target, int eighths) {
    return target->l2_bytes * eighths / 8;
}

/* That of its level. */
static inline const char *cpu_target_name(const cpu_target *target) {
    return isa_name(isa_best_with(target->features));
}
