/* Loads and stores of one vector of lanes in each element format. `format` should be a constant. */
#pragma once

#include "backends/cpu/kernels/instructions.h"
#include "backends/cpu/kernels/vector.h"

/* A float format with fewer exponent bits than fp32. Codes leave out the sign. */
typedef struct small_float {
    int bits, fraction_bits, bias;
    int32_t overflow, nan; /* the code after the largest number, and that of a NaN */
} small_float;

ALWAYS_INLINE small_float small_float_of(element_format format) {
    return format == FORMAT_FP16   ? (small_float){16, 10, 15, 0x7c00, 0x7e00}
           : format == FORMAT_E5M2 ? (small_float){8, 2, 15, 0x7c, 0x7e}
                                   : (small_float){8, 3, 7, 0x7f, 0x7f};
}

enum { FP32_FRACTION_BITS = 23, FP32_BIAS = 127, FP32_INFINITY = 0x7f800000, FP32_NAN = 0x7fc00000 };

/* Adding it to a number in the format's subnormal range rounds that, and leaves its code in the low bits. */
ALWAYS_INLINE vi32 subnormal_anchor(small_float f) {
    return vec_splat_i32((FP32_BIAS + 1 - f.bias + FP32_FRACTION_BITS - f.fraction_bits) << FP32_FRACTION_BITS);
}

/* Codes are sign-extended, on both sides. */
ALWAYS_INLINE vi32 decode_small_float(small_float f, vi32 stored) {
    vi32 code = stored & ((1 << (f.bits - 1)) - 1), anchor = subnormal_anchor(f);
    vi32 normal = (code << (FP32_FRACTION_BITS - f.fraction_bits)) + ((FP32_BIAS - f.bias) << FP32_FRACTION_BITS);
    vi32 value = vec_select_i32(code < 1 << f.fraction_bits, (vi32)((vf32)(anchor + code) - (vf32)anchor), normal);
    vi32 special =
        vec_select_i32((code > f.overflow) | (code == f.nan), vec_splat_i32(FP32_NAN), vec_splat_i32(FP32_INFINITY));
    return vec_select_i32(code >= f.overflow, special, value) | (stored & INT32_MIN);
}

/* To nearest, ties to even. */
ALWAYS_INLINE vi32 drop_bits(vi32 value, int bits) {
    return vec_add_i32(value, ((1 << (bits - 1)) - 1) + (value >> bits & 1)) >> bits;
}

ALWAYS_INLINE vi32 encode_small_float(small_float f, vi32 value) {
    vi32 magnitude = value & INT32_MAX, anchor = subnormal_anchor(f);
    vi32 rebiased = magnitude - ((FP32_BIAS - f.bias) << FP32_FRACTION_BITS);
    vi32 normal = vec_min_i32(drop_bits(rebiased, FP32_FRACTION_BITS - f.fraction_bits), vec_splat_i32(f.overflow));
    vi32 subnormal = vec_sub_i32((vi32)((vf32)magnitude + (vf32)anchor), anchor);
    vi32 code = vec_select_i32(rebiased < 1 << FP32_FRACTION_BITS, subnormal, normal);
    return vec_select_i32(magnitude > FP32_INFINITY, vec_splat_i32(f.nan), code) | (value & INT32_MIN) >> (32 - f.bits);
}

/* Leaves the code in the high half. */
ALWAYS_INLINE vi32 round_to_bf16(vi32 value) {
    vi32 is_nan = (vf32)value != (vf32)value; // NOLINT(misc-redundant-expression)
    return vec_select_i32(is_nan, value | FP32_NAN, vec_add_i32(value, INT16_MAX + (value >> 16 & 1)));
}

ALWAYS_INLINE vi32 load_lanes(element_format format, const void *from) {
    switch (format) {
    case FORMAT_WORD:
        return vec_load_i32(from);
    case FORMAT_I8:
        return vec_load_i8(from);
    case FORMAT_I16:
        return vec_load_i16(from);
    case FORMAT_BOOL:
        return vec_min_i32(vec_load_u8(from), vec_splat_i32(1));
    case FORMAT_BF16:
        return (vi32)((vu32)vec_load_u16(from) << 16);
    case FORMAT_FP16:
#ifdef VECTOR_HAS_FP16
        return (vi32)vec_load_f16(from);
#else
        return decode_small_float(small_float_of(format), vec_load_i16(from));
#endif
    default:
        return decode_small_float(small_float_of(format), vec_load_i8(from));
    }
}

/* The elements are at the start of the result. */
ALWAYS_INLINE vi8 pack_lanes(element_format format, vi32 value) {
    if (format == FORMAT_WORD)
        return (vi8)value;
#ifdef VECTOR_HAS_FP16
    if (format == FORMAT_FP16)
        return vec_first_f16((vf32)value);
#endif
    if (format == FORMAT_BF16)
        value = round_to_bf16(value) >> 16;
    else if (format == FORMAT_FP16 || format == FORMAT_E4M3 || format == FORMAT_E5M2)
        value = encode_small_float(small_float_of(format), value);
    return format_size(format) == 2 ? vec_first_i16(value) : vec_first_i8(value);
}

ALWAYS_INLINE void store_lanes(element_format format, void *to, vi32 value) {
    vi8 packed = pack_lanes(format, value);
    if (format == FORMAT_WORD)
        vec_store_bytes(to, packed);
    else if (format_size(format) == 2)
        vec_store_half(to, packed, 0);
    else
        vec_store_quarter(to, packed, 0);
}

ALWAYS_INLINE void store_some_lanes(element_format format, void *to, vi32 value, int lanes) {
    vec_store_part(to, pack_lanes(format, value), lanes * format_size(format));
}

/* What storing and loading again would give. */
ALWAYS_INLINE vi32 narrow_lanes(element_format format, vi32 value) {
    if (format == FORMAT_I8)
        return vec_clamp_i32(value, vec_splat_i32(INT8_MIN), vec_splat_i32(INT8_MAX));
    if (format == FORMAT_I16)
        return vec_clamp_i32(value, vec_splat_i32(INT16_MIN), vec_splat_i32(INT16_MAX));
    if (format == FORMAT_BF16)
        return round_to_bf16(value) & ~UINT16_MAX;
    vi8 packed = pack_lanes(format, value);
    return load_lanes(format, &packed);
}
