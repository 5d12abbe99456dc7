/* RESCALE on vectors, bit for bit. `form` should be a constant: switch on it once for a tile.
 *
 *     rescale_lanes scale = rescale_load(form, parameters, channel);        once for a column of vectors
 *     vi32 scaled = rescale_apply(form, &scale, sum);                       for each vector
 *     vi8 bytes = rescale_finish_i8(parameters, scaled, b, c, d);           zero point, clamp and narrowing */
#pragma once

#include "backends/cpu/kernels/rescale_parameters.h"
#include "backends/cpu/kernels/vector.h"

/* What one vector of channels needs. The compiler drops the fields that a form does not read. */
typedef struct rescale_lanes {
    vi32 multiplier, odd_multiplier;
    vi32 shift, rounding;               /* for the 32-bit result of the multiplication */
    vu64 even_rounding, odd_rounding;   /* for the 64-bit products */
    vu64 even_negative, odd_negative;   /* what a negative value takes off them: 2^31 where it rounds twice */
    vu64 even_shift_down, odd_shift_up; /* brings the wanted 32 bits of a product into its lane */
} rescale_lanes;

ALWAYS_INLINE vu64 even_as_u64(vi32 value) {
    return (vu64)value & UINT32_MAX;
}

ALWAYS_INLINE vu64 odd_as_u64(vi32 value) {
    return (vu64)value >> 32;
}

/* For RESCALE_ANY, from unpacked parameters: shifts from 1 to 63, and a mask of the lanes that round twice. */
ALWAYS_INLINE rescale_lanes rescale_prepare_any(vi32 multiplier, vi32 shift, vi32 twice) {
    const vu64 one = 1 - (vu64){0};
    vi32 first_shift = vec_min_i32(shift, vec_splat_i32(32));
    return (rescale_lanes){
        .multiplier = multiplier,
        .odd_multiplier = vec_odd_lanes(multiplier),
        .shift = shift - first_shift,
        .even_rounding = (one << even_as_u64(shift - 1)) + even_as_u64(twice & (1 << 30)),
        .odd_rounding = (one << odd_as_u64(shift - 1)) + odd_as_u64(twice & (1 << 30)),
        .even_negative = even_as_u64(twice & INT32_MIN),
        .odd_negative = odd_as_u64(twice & INT32_MIN),
        .even_shift_down = even_as_u64(first_shift),
        .odd_shift_up = odd_as_u64(32 - first_shift),
    };
}

/* From the three fields of a rescale_group. */
ALWAYS_INLINE rescale_lanes rescale_prepare(rescale_form form, vi32 multiplier, vi32 shift, vi32 rounding) {
    if (form == RESCALE_ANY)
        return rescale_prepare_any(multiplier, shift + 32, rounding);
#ifdef VECTOR_NEON
    return (rescale_lanes){.multiplier = multiplier, .shift = ~shift}; /* right by shift + 1 */
#else
    const vu64 negative = (1U << 31) - (vu64){0};
    return (rescale_lanes){
        .multiplier = multiplier,
        .odd_multiplier = vec_odd_lanes(multiplier),
        .shift = shift,
        .rounding = rounding,
        .even_rounding = (vu64)rounding << 32 | 1 << 30,
        .odd_rounding = (vu64)vec_blend_odd(vec_splat_i32(1 << 30), rounding),
        .even_negative = negative,
        .odd_negative = negative,
    };
#endif
}

/* `channel` is a multiple of LANES. */
ALWAYS_INLINE rescale_lanes rescale_load(rescale_form form, const rescale_parameters *parameters, int64_t channel) {
    const rescale_group *group = &parameters->groups[(uint64_t)channel / RESCALE_GROUP];
    uint64_t lane = (uint64_t)channel % RESCALE_GROUP;
    return rescale_prepare(form, vec_load_i32(group->multiplier + lane), vec_load_i32(group->shift + lane),
                           vec_load_i32(group->rounding + lane));
}

/* The specification's apply_scale_32. A result that does not fit 32 bits wraps. */
ALWAYS_INLINE vi32 rescale_apply(rescale_form form, const rescale_lanes *scale, vi32 value) {
#ifdef VECTOR_NEON
    if (form == RESCALE_SINGLE)
        return vrshlq_s32(vqdmulhq_s32(value, scale->multiplier), scale->shift);
    if (form == RESCALE_DOUBLE_FLOORED)
        return vrshlq_s32(vqrdmulhq_s32(value, scale->multiplier), scale->shift);
    if (form == RESCALE_DOUBLE)
        return vrshlq_s32(vsraq_n_s32(vqrdmulhq_s32(value, scale->multiplier), value, 31), scale->shift);
#endif
    vi32 odd_value = vec_odd_lanes(value);
    vu64 even = (vu64)vec_multiply_even(value, scale->multiplier);
    vu64 odd = (vu64)vec_multiply_even(odd_value, scale->odd_multiplier);
    if (form == RESCALE_SINGLE)
        return (vec_high_halves((vi64)even, (vi64)odd) + scale->rounding) >> scale->shift;
    even += scale->even_rounding;
    odd += scale->odd_rounding;
    if (form != RESCALE_DOUBLE_FLOORED) {
        even -= (vu64)value & scale->even_negative;
        odd -= (vu64)odd_value & scale->odd_negative;
    }
    if (form == RESCALE_ANY)
        return vec_blend_odd((vi32)(even >> scale->even_shift_down), (vi32)(odd << scale->odd_shift_up)) >>
               scale->shift;
    return vec_high_halves((vi64)even, (vi64)odd) >> scale->shift;
}

/* Each adds the zero point and clamps. The narrow ones give their vectors' lanes in order. */
ALWAYS_INLINE vi32 rescale_finish_i32(const rescale_parameters *parameters, vi32 a) {
    return vec_clamp_i32(vec_add_i32(a, vec_splat_i32(parameters->zero_point)), vec_splat_i32(parameters->min),
                         vec_splat_i32(parameters->max));
}

/* A signed int16 has no zero point. */
ALWAYS_INLINE vi16 rescale_finish_i16(const rescale_parameters *parameters, vi32 a, vi32 b) {
    return vec_min_i16(vec_splat_i16((int16_t)parameters->max),
                       vec_max_i16(vec_splat_i16((int16_t)parameters->min), vec_narrow_i16(a, b)));
}

/* Leaves the bytes as the packs deal them out: see vec_order_i8. */
ALWAYS_INLINE vi8 rescale_finish_dealt_i8(const rescale_parameters *parameters, vi32 a, vi32 b, vi32 c, vi32 d) {
    vi16 zero_point = vec_splat_i16((int16_t)parameters->zero_point);
    vi8 bytes = vec_pack_i16(vec_add_saturated_i16(vec_pack_i32(a, b), zero_point),
                             vec_add_saturated_i16(vec_pack_i32(c, d), zero_point));
    return vec_min_i8(vec_splat_i8((int8_t)parameters->max), vec_max_i8(vec_splat_i8((int8_t)parameters->min), bytes));
}

ALWAYS_INLINE vi8 rescale_finish_i8(const rescale_parameters *parameters, vi32 a, vi32 b, vi32 c, vi32 d) {
    return vec_order_i8(rescale_finish_dealt_i8(parameters, a, b, c, d));
}
