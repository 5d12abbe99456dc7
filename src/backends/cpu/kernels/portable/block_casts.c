/* Exact, as the specification's casts are. */
#include "backends/cpu/kernels/block_casts.h"

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/narrow_floats.h"
#include "base/numbers.h"

enum { FP64_FRACTION_BITS = 52 };

static int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The bits of the least double that overflows: half a step past the largest element. Only fp8e4m3 rounds that down. */
static int64_t overflow_bits(tosart_type type) {
    if (type == TOSART_MXINT8)
        return bits_of((INT8_MAX + 0.5) / MXINT8_ONE);
    small_float f = small_float_of_type(type);
    int64_t half_steps = 2 * (int64_t)f.overflow - 1;
    int64_t unbiased = bits_of(1) - ((int64_t)f.bias << FP64_FRACTION_BITS);
    return unbiased + (half_steps << (FP64_FRACTION_BITS - f.fraction_bits - 1)) + (type == TOSART_FP8E4M3 ? 1 : 0);
}

/* The least scale under which no element overflows. */
static int choose_scale(const block_cast *cast, const uint8_t *floats, int64_t overflow) {
    vi32 largest = {0};
    for (int64_t i = 0; i < cast->block_size; i += LANES)
        largest = vec_max_i32(largest, load_lanes(cast->format, floats + i * format_size(cast->format)) & INT32_MAX);
    UNROLL
    for (int distance = 1; distance < LANES; distance *= 2)
        largest = vec_max_i32(largest, vec_lanes_from(largest, distance));
    if (largest[0] >= FP32_INFINITY)
        return SCALE_NAN;
    int64_t exponent = ((bits_of(((vf32)largest)[0]) - overflow) >> FP64_FRACTION_BITS) + 1;
    return (int)clamp64(exponent + FP32_BIAS, 0, SCALE_NAN - 1);
}

ALWAYS_INLINE vi32 encode_mxint8(vf32 value) {
    const float rounder = 0x1.8p23F;
    vf32 clamped = vec_clamp_f32(value * MXINT8_ONE, vec_splat_f32(INT8_MIN), vec_splat_f32(INT8_MAX));
    vi32 is_number = value == value; // NOLINT(misc-redundant-expression)
    return vec_sub_i32((vi32)(clamped + rounder), (vi32)vec_splat_f32(rounder)) & is_number;
}

static void to_blocks(const block_cast *shared) {
    const block_cast cast = *shared;
    const small_float f = small_float_of_type(cast.type);
    const int32_t kept = f.bits < 8 && cast.type != TOSART_MXINT8 ? (1 << f.bits) - 1 : -1;
    const int64_t size = format_size(cast.format), overflow = overflow_bits(cast.type);
    for (int64_t block = 0, i = 0; block < cast.blocks; block++) {
        int scale = choose_scale(&cast, cast.floats + i * size, overflow);
        cast.scales[block] = (uint8_t)scale;
        vf32 reciprocal = decode_scales(vec_splat_i32(scale == SCALE_NAN ? scale : 2 * FP32_BIAS - scale));
        for (int64_t end = i + cast.block_size; i < end; i += LANES) {
            vf32 value = (vf32)load_lanes(cast.format, cast.floats + i * size) * reciprocal;
            vi32 codes = cast.type == TOSART_MXINT8 ? encode_mxint8(value) : encode_small_float(f, (vi32)value);
            store_lanes(FORMAT_I8, cast.elements + i, codes & kept);
        }
    }
}

ALWAYS_INLINE vf32 decode_elements(tosart_type type, small_float f, vi32 stored) {
    if (type == TOSART_MXINT8)
        return __builtin_convertvector(stored, vf32) * (1.0F / MXINT8_ONE);
    return (vf32)decode_small_float(f, (vi32)((vu32)stored << (32 - f.bits)) >> (32 - f.bits));
}

static void from_blocks(const block_cast *shared) {
    const block_cast cast = *shared;
    const small_float f = small_float_of_type(cast.type);
    const int64_t size = format_size(cast.format);
    for (int64_t block = 0, i = 0; block < cast.blocks; block++) {
        vf32 scale = decode_scales(vec_splat_i32(cast.scales[block]));
        for (int64_t end = i + cast.block_size; i < end; i += LANES) {
            vf32 value = decode_elements(cast.type, f, vec_load_i8(cast.elements + i)) * scale;
            store_lanes(cast.format, cast.floats + i * size, (vi32)value);
        }
    }
}

const block_cast_kernels FOR_ISA(block_cast_kernels) = {to_blocks, from_blocks};
