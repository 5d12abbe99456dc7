/* Weights narrower than fp32, as panels hold them. A slice is a vector for each LANES columns, with 32 bits of each
 * column: two, four or eight codes. Sixteen codes of 6 bits take three vectors: twelve have a byte each, and the
 * others lie in those bytes' top bits. `type` should be a constant throughout. */
#pragma once

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/narrow_floats.h"

#define IS_FP6(type) ((type) == TOSART_FP6E2M3 || (type) == TOSART_FP6E3M2)
#define CODES_IN_WORD(type) ((type) == TOSART_BF16 || (type) == TOSART_FP16 ? 2 : (type) == TOSART_FP4E2M1 ? 8 : 4)
#define CODES_IN_SLICE(type) (IS_FP6(type) ? 16 : CODES_IN_WORD(type))
#define COLUMN_BYTES(type) (IS_FP6(type) ? 12 : 4)

enum { MAX_CODES_IN_WORD = 8 };

ALWAYS_INLINE int codes_in_word(tosart_type type) {
    return CODES_IN_WORD(type);
}

ALWAYS_INLINE int codes_in_slice(tosart_type type) {
    return CODES_IN_SLICE(type);
}

/* Among a column's 32 bits. The last four of eight codes are the high halves of the bytes. */
ALWAYS_INLINE int code_position(tosart_type type, int k) {
    return codes_in_word(type) == 2 ? 16 * k : 8 * (k % 4) + 4 * (k / 4);
}

/* Such codes reach fp32 by way of fp16, so their vectors hold every column's low 16 bits before any high ones. */
ALWAYS_INLINE bool is_part_of_fp16(tosart_type type) {
    return type != TOSART_BF16 && type != TOSART_INT8 && type != TOSART_MXINT8;
}

ALWAYS_INLINE vi32 separate_halves(vi32 slice) {
    return (vi32)vec_narrow_i16((vi32)((vu32)slice << 16) >> 16, slice >> 16);
}

/* Moves a code's sign and magnitude to where fp16 has them. Subnormals stay so, and only the bias is then wrong. */
ALWAYS_INLINE vu16 align_with_fp16(tosart_type type, vu16 words, int position) {
    const small_float f = small_float_of_type(type);
    const int exponent_bits = f.bits - 1 - f.fraction_bits, lowest = 10 - f.fraction_bits;
    const uint16_t kept = (uint16_t)(0x8000 | ((1 << (f.bits - 1)) - 1) << lowest);
    vu16 half = (vu16)((vi16)(words << (16 - f.bits - position)) >> (5 - exponent_bits)) & kept;
    /* Only its NaN has all ones, which carry into the exponent's spare bit. */
    if (type == TOSART_FP8E4M3)
        half |= (half + 0x80) & 0x4000;
    return half;
}

ALWAYS_INLINE void decode_through_fp16(tosart_type type, vu16 words, vf32 values[MAX_CODES_IN_WORD]) {
    const int codes = codes_in_word(type), partner = codes == 2 ? 1 : 2;
    UNROLL
    for (int k = 0; k < codes; k++) {
        if (code_position(type, k) >= 16)
            continue;
        vu16 halves = align_with_fp16(type, words, code_position(type, k));
        values[k] = (vf32)load_lanes(FORMAT_FP16, &halves);
        values[k + partner] = (vf32)load_lanes(FORMAT_FP16, (const uint16_t *)&halves + LANES);
    }
}

/* The power of two by which decode_word's values are too small. */
ALWAYS_INLINE float decoding_factor(tosart_type type) {
    return is_part_of_fp16(type) ? (float)(1 << (15 - small_float_of_type(type).bias)) : 1;
}

/* 32 bits of each column, which hold codes_in_word(type) of a slice's codes from `first` on. */
ALWAYS_INLINE vu32 load_word(tosart_type type, const uint8_t *slice, int first) {
    if (!IS_FP6(type) || first < 12)
        return (vu32)vec_load_i32(slice + first / 4 * VECTOR_BYTES);
    vu32 word = {0};
    UNROLL
    for (int part = 0; part < 3; part++)
        word |= ((vu32)vec_load_i32(slice + part * VECTOR_BYTES) & 0xc0c0c0c0) >> (6 - 2 * part);
    return word;
}

/* Exact, but for that factor. MXINT8 comes out as its integers. */
ALWAYS_INLINE void decode_word(tosart_type type, vu32 word, vf32 values[MAX_CODES_IN_WORD]) {
    if (is_part_of_fp16(type)) {
        decode_through_fp16(type, (vu16)word, values);
    } else if (type == TOSART_BF16) {
        values[0] = (vf32)(word << 16);
        values[1] = (vf32)(word & 0xffff0000);
    } else {
        UNROLL
        for (int k = 0; k < 4; k++)
            values[k] = __builtin_convertvector((vi32)(word << (24 - code_position(type, k))) >> 24, vf32);
    }
}
