/* Plain C for instructions that few processors have, from their makers' pseudocode. The build includes it first. */
#pragma once

#include <float.h>
#include <math.h>

#include "backends/cpu/kernels/vector.h"
#include "kernels/modelled/amx.h"

static inline float flushed(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

/* It reads subnormal numbers as zeros and makes none. It adds the odd product first, and rounds after each. */
__attribute__((noinline, unused)) static vf32 vdpbf16ps(vf32 sums, vi32 a, vi32 b) {
    const vf32 a_odd = (vf32)(a & ~UINT16_MAX), a_even = (vf32)((vu32)a << 16);
    const vf32 b_odd = (vf32)(b & ~UINT16_MAX), b_even = (vf32)((vu32)b << 16);
    for (int lane = 0; lane < LANES; lane++) {
        float sum = flushed(fmaf(flushed(a_odd[lane]), flushed(b_odd[lane]), flushed(sums[lane])));
        sums[lane] = flushed(fmaf(flushed(a_even[lane]), flushed(b_even[lane]), sum));
    }
    return sums;
}
