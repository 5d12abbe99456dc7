/* The elements and the scales of block-scaled tensors. */
#pragma once

#include <tosart/types.h>

#include "backends/cpu/kernels/formats.h"

enum { MXINT8_ONE = 64, SCALE_NAN = 255 };

/* For fp16 and every narrower float with a sign. Those of 6 and 4 bits have no code for an overflow, and NaN is 0. */
ALWAYS_INLINE small_float small_float_of_type(tosart_type type) {
    if (type == TOSART_FP6E2M3)
        return (small_float){6, 3, 1, 0x20, 0};
    if (type == TOSART_FP6E3M2)
        return (small_float){6, 2, 3, 0x20, 0};
    if (type == TOSART_FP4E2M1)
        return (small_float){4, 1, 1, 0x8, 0};
    return small_float_of(type == TOSART_FP16 ? FORMAT_FP16 : type == TOSART_FP8E5M2 ? FORMAT_E5M2 : FORMAT_E4M3);
}

/* From fp8ue8m0, whose least value is a subnormal of fp32. */
ALWAYS_INLINE vf32 decode_scales(vi32 codes) {
    const vi32 top_of_fraction = vec_splat_i32(1 << (FP32_FRACTION_BITS - 1));
    return (vf32)(codes << FP32_FRACTION_BITS | (((codes == 0) | (codes == SCALE_NAN)) & top_of_fraction));
}
