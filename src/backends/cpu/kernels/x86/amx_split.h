/* An fp32 value is exactly the sum of three bf16 parts, and six of the nine products of two values' parts keep its
 * precision. A slice of either operand has all its high parts, then the middle ones, then the low ones.
 *
 * The unit reads subnormals as zeros, so both operands are first scaled up, until no part of any value is one. A sum
 * that is then not finite may be wrong, and is computed again. */
#pragma once

#include "backends/cpu/kernels/formats.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/x86/amx.h"

enum { HIGH_PART, MIDDLE_PART, LOW_PART };
enum { SPLIT_SLICE = AMX_ROW_BYTES / 2, SPLIT_PRODUCTS = 6 };
static const float SPLIT_SCALE = 0x1p24F;

/* Writes the parts of a slice's values, each AMX_ROW_BYTES after the one before. */
ALWAYS_INLINE void split_slice(const void *values, uint8_t *to) {
    typedef uint16_t half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));
    UNROLL
    for (int k = 0; k < SPLIT_SLICE; k += LANES) {
        vf32 rest = vec_load_f32((const uint8_t *)values + k * sizeof(float)) * SPLIT_SCALE;
        UNROLL
        for (int part = HIGH_PART; part <= LOW_PART; part++) {
            /* Rounding halves what is left, and frees it of bias. It may lose a NaN, which stays in the rest. */
            vu32 codes = ((vu32)rest + (part == LOW_PART ? 0 : 0x8000)) >> 16;
            half_vector halves = __builtin_convertvector(codes, half_vector);
            memcpy(to + part * AMX_ROW_BYTES + 2 * k, &halves, sizeof halves);
            rest -= (vf32)(codes << 16);
        }
    }
}

/* The same for up to a slice of values at any stride, and then zeros. */
ALWAYS_INLINE void split_values(const uint8_t *first, int64_t stride, int64_t count, uint8_t *to) {
    if (count >= SPLIT_SLICE && stride == sizeof(float)) {
        split_slice(first, to);
        return;
    }
    float values[SPLIT_SLICE] = {0};
    for (int64_t k = 0; k < count && k < SPLIT_SLICE; k++)
        memcpy(&values[k], first + k * stride, sizeof(float));
    split_slice(values, to);
}

/* Its sums are in memory, since a call that takes a vector would cost its caller's loop their registers. */
static __attribute__((noinline, cold)) void repair_sums(const gemm_task *task, int64_t row, int column, float *sums) {
    for (int lane = 0; lane < LANES && column + lane < task->columns; lane++)
        if (!__builtin_isfinite(sums[lane]))
            sums[lane] = task->repair->sum(task->repair->state, row, task->column + column + lane);
}

/* `repairs` is the task itself: the address of a copy would force that to memory. */
ALWAYS_INLINE vf32 unscale_sums(const gemm_task *repairs, int64_t row, int column, vf32 scaled) {
    vf32 sums = scaled * (1 / (SPLIT_SCALE * SPLIT_SCALE));
    if (__builtin_expect(vec_any_is_negative(((vi32)sums & INT32_MAX) >= FP32_INFINITY), 0)) {
        float lanes[LANES];
        vec_store_f32(lanes, sums);
        repair_sums(repairs, row, column, lanes);
        sums = vec_load_f32(lanes);
    }
    return sums;
}
