/* The NEON primitives of kernels/vector.h, which describes and includes them. */
#pragma once

#include <arm_neon.h>

ALWAYS_INLINE uint32x2_t load_four_bytes(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vdup_n_u32(bytes);
}

ALWAYS_INLINE vi32 vec_load_i8(const void *from) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(load_four_bytes(from)))));
}

ALWAYS_INLINE vi32 vec_load_u8(const void *from) {
    return (vi32)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(load_four_bytes(from)))));
}

ALWAYS_INLINE vi32 vec_load_i16(const void *from) {
    return vmovl_s16(vreinterpret_s16_u8(vld1_u8(from)));
}

ALWAYS_INLINE vi32 vec_load_u16(const void *from) {
    return (vi32)vmovl_u16(vreinterpret_u16_u8(vld1_u8(from)));
}

ALWAYS_INLINE vf32 vec_fma(vf32 a, vf32 b, vf32 c) {
    return vfmaq_f32(c, a, b);
}

ALWAYS_INLINE vi8 vec_min_i8(vi8 a, vi8 b) {
    return vminq_s8(a, b);
}

ALWAYS_INLINE vi16 vec_min_i16(vi16 a, vi16 b) {
    return vminq_s16(a, b);
}

ALWAYS_INLINE vi32 vec_min_i32(vi32 a, vi32 b) {
    return vminq_s32(a, b);
}

ALWAYS_INLINE vf32 vec_min_f32(vf32 a, vf32 b) {
    return vminq_f32(a, b);
}

ALWAYS_INLINE vi8 vec_max_i8(vi8 a, vi8 b) {
    return vmaxq_s8(a, b);
}

ALWAYS_INLINE vi16 vec_max_i16(vi16 a, vi16 b) {
    return vmaxq_s16(a, b);
}

ALWAYS_INLINE vi32 vec_max_i32(vi32 a, vi32 b) {
    return vmaxq_s32(a, b);
}

ALWAYS_INLINE vf32 vec_max_f32(vf32 a, vf32 b) {
    return vmaxq_f32(a, b);
}

ALWAYS_INLINE vi16 vec_add_saturated_i16(vi16 a, vi16 b) {
    return vqaddq_s16(a, b);
}

ALWAYS_INLINE vi16 vec_pack_i32(vi32 a, vi32 b) {
    return vqmovn_high_s32(vqmovn_s32(a), b);
}

ALWAYS_INLINE vi8 vec_pack_i16(vi16 a, vi16 b) {
    return vqmovn_high_s16(vqmovn_s16(a), b);
}

ALWAYS_INLINE vi16 vec_order_i16(vi16 value) {
    return value;
}

ALWAYS_INLINE vi8 vec_order_i8(vi8 value) {
    return value;
}

ALWAYS_INLINE vi64 vec_multiply_even(vi32 a, vi32 b) {
    return vmull_s32(vmovn_s64((vi64)a), vmovn_s64((vi64)b));
}

ALWAYS_INLINE vi32 vec_odd_lanes(vi32 value) {
    return vtrn2q_s32(value, value);
}

ALWAYS_INLINE vi32 vec_blend_odd(vi32 a, vi32 b) {
    return vtrn1q_s32(a, vec_odd_lanes(b));
}

ALWAYS_INLINE vf32 vec_sqrt(vf32 value) {
    return vsqrtq_f32(value);
}

#define VECTOR_HAS_FP16

ALWAYS_INLINE vf32 vec_load_f16(const void *from) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

ALWAYS_INLINE vi8 vec_first_f16(vf32 value) {
    int8x8_t halves = vreinterpret_s8_f16(vcvt_f16_f32(value));
    return vcombine_s8(halves, halves);
}

ALWAYS_INLINE vi8 vec_look_up(const void *table, vu8 index) {
    vi8 found = {0};
    UNROLL
    for (int part = 0; part < 256; part += 64, index -= 64)
        found = vqtbx4q_s8(found, vld1q_s8_x4((const int8_t *)table + part), index);
    return found;
}

ALWAYS_INLINE byte_group group_pick(byte_group bytes, byte_group picks) {
    return vqtbl1q_u8(bytes, picks);
}
