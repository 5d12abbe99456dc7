/* The plain C primitives of kernels/vector.h, which describes and includes them. */
#pragma once

ALWAYS_INLINE vi32 vec_load_i8(const void *from) {
    int8_t narrow __attribute__((vector_size(4)));
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vi32);
}

ALWAYS_INLINE vi32 vec_load_u8(const void *from) {
    uint8_t narrow __attribute__((vector_size(4)));
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vi32);
}

ALWAYS_INLINE vi32 vec_load_i16(const void *from) {
    int16_t narrow __attribute__((vector_size(8)));
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vi32);
}

ALWAYS_INLINE vi32 vec_load_u16(const void *from) {
    uint16_t narrow __attribute__((vector_size(8)));
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vi32);
}

ALWAYS_INLINE vf32 vec_fma(vf32 a, vf32 b, vf32 c) {
    return a * b + c;
}

ALWAYS_INLINE vi8 vec_min_i8(vi8 a, vi8 b) {
    return (vi8)vec_select_i32((vi32)(a < b), (vi32)a, (vi32)b);
}

ALWAYS_INLINE vi16 vec_min_i16(vi16 a, vi16 b) {
    return (vi16)vec_select_i32((vi32)(a < b), (vi32)a, (vi32)b);
}

ALWAYS_INLINE vi32 vec_min_i32(vi32 a, vi32 b) {
    return vec_select_i32(a < b, a, b);
}

ALWAYS_INLINE vf32 vec_min_f32(vf32 a, vf32 b) {
    return vec_select_f32(a < b, a, b);
}

ALWAYS_INLINE vi8 vec_max_i8(vi8 a, vi8 b) {
    return (vi8)vec_select_i32((vi32)(a > b), (vi32)a, (vi32)b);
}

ALWAYS_INLINE vi16 vec_max_i16(vi16 a, vi16 b) {
    return (vi16)vec_select_i32((vi32)(a > b), (vi32)a, (vi32)b);
}

ALWAYS_INLINE vi32 vec_max_i32(vi32 a, vi32 b) {
    return vec_select_i32(a > b, a, b);
}

ALWAYS_INLINE vf32 vec_max_f32(vf32 a, vf32 b) {
    return vec_select_f32(a > b, a, b);
}

ALWAYS_INLINE vi16 vec_add_saturated_i16(vi16 a, vi16 b) {
    vi16 zero = {0};
    vi16 low = INT16_MIN - vec_min_i16(b, zero), high = INT16_MAX - vec_max_i16(b, zero);
    return vec_min_i16(high, vec_max_i16(low, a)) + b;
}

ALWAYS_INLINE vi16 vec_pack_i32(vi32 a, vi32 b) {
    vi32 low = vec_splat_i32(INT16_MIN), high = vec_splat_i32(INT16_MAX);
    a = vec_min_i32(high, vec_max_i32(low, a));
    b = vec_min_i32(high, vec_max_i32(low, b));
    return __builtin_convertvector(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7), vi16);
}

ALWAYS_INLINE vi8 vec_pack_i16(vi16 a, vi16 b) {
    vi16 low = vec_splat_i16(INT8_MIN), high = vec_splat_i16(INT8_MAX);
    a = vec_min_i16(high, vec_max_i16(low, a));
    b = vec_min_i16(high, vec_max_i16(low, b));
    return __builtin_convertvector(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                                   vi8);
}

ALWAYS_INLINE vi16 vec_order_i16(vi16 value) {
    return value;
}

ALWAYS_INLINE vi8 vec_order_i8(vi8 value) {
    return value;
}

ALWAYS_INLINE vi64 vec_multiply_even(vi32 a, vi32 b) {
    return (vi64){(int64_t)a[0] * b[0], (int64_t)a[2] * b[2]};
}

ALWAYS_INLINE vi32 vec_odd_lanes(vi32 value) {
    return __builtin_shufflevector(value, value, 1, 1, 3, 3);
}

ALWAYS_INLINE vi32 vec_blend_odd(vi32 a, vi32 b) {
    return __builtin_shufflevector(a, b, 0, 5, 2, 7);
}

ALWAYS_INLINE vf32 vec_sqrt(vf32 value) {
    return (vf32){__builtin_sqrtf(value[0]), __builtin_sqrtf(value[1]), __builtin_sqrtf(value[2]),
                  __builtin_sqrtf(value[3])};
}

ALWAYS_INLINE vi8 vec_look_up(const void *table, vu8 index) {
    vi8 found = {0};
    UNROLL
    for (int i = 0; i < VECTOR_BYTES; i++)
        found[i] = ((const int8_t *)table)[index[i]];
    return found;
}

ALWAYS_INLINE byte_group group_pick(byte_group bytes, byte_group picks) {
    byte_group picked = {0};
    for (int i = 0; i < VECTOR_BYTES; i++)
        picked[i] = picks[i] < VECTOR_BYTES ? bytes[picks[i]] : 0;
    return picked;
}
