/* What printed expressions call. */

/* A true comparison is 1, or -1 in a vector. oclgrind makes 255 of a vector's `condition ? 1 : 0`. */
#define truth(condition) bits_as(int, abs(condition))

HELPER intv shift_right_rounding(intv value, intv amount) {
    return (value >> amount) + (amount > 0 ? value >> (amount - 1) & 1 : (intv)0);
}

/* `shift` is at least 1. */
HELPER longv shifted_product(intv a, intv b, int shift) {
    return (((to(long, a) * to(long, b)) >> (shift - 1)) + 1) >> 1;
}

HELPER intv divide(intv a, intv b) {
    intv quotient = a / (b == 0 || b == -1 ? (intv)1 : b);
    return b == 0 ? (intv)0 : b == -1 ? wrapping((intv)0, -, a) : quotient;
}

HELPER intv look_up_bytes(__global const char *table, intv value) {
    int lanes[LANES];
    store_lanes(value + 128, lanes);
#pragma unroll
    for (int l = 0; l < LANES; l++)
        lanes[l] = table[lanes[l]];
    return load_lanes(lanes);
}

HELPER intv interpolate(__global const short *table, intv value) {
    int bases[LANES], ends[LANES];
    store_lanes((value + 32768) >> 7, bases);
#pragma unroll
    for (int l = 0; l < LANES; l++) {
        ends[l] = table[bases[l] + 1];
        bases[l] = table[bases[l]];
    }
    return load_lanes(bases) * 128 + (load_lanes(ends) - load_lanes(bases)) * (value & 127);
}

/* A NaN gives 0. 2^31 is the least float that is too large. */
HELPER intv round_to_int(floatv value) {
    floatv inside = value >= 0x1p31f || value != value ? (floatv)0 : value < -0x1p31f ? (floatv)(-0x1p31f) : value;
    return value >= 0x1p31f ? (intv)INT_MAX : to(int, rint(inside));
}

/* Keeps whether any low bit is set, in a value that fp32 holds exactly, so that rounding again rounds only once. */
HELPER floatv to_sticky_float(intv value) {
    intv sticky = (value & 255) != 0 ? (value & ~255) | 128 : value;
    return to(float, value > (1 << 24) || value < -(1 << 24) ? sticky : value);
}

#if NATIVE_FP16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define decode_fp16(bits) to(float, bits_as(half, bits))
#define encode_fp16(value) bits_as(ushort, JOIN(OF(convert_half), _rte)(value))
#else
HELPER floatv decode_fp16(ushortv bits) {
    return OF(vload_half)(0, (const half *)&bits);
}

HELPER ushortv encode_fp16(floatv value) {
    ushortv bits;
    JOIN(OF(vstore_half), _rte)(value, 0, (half *)&bits);
    return bits;
}
#endif

HELPER floatv decode_bf16(ushortv bits) {
    return bits_as(float, to(uint, bits) << 16);
}

HELPER ushortv encode_bf16(floatv value) {
    uintv bits = bits_as(uint, value);
    return to(ushort, value != value ? bits >> 16 | 0x40u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}

/* Codes without their sign are finite up to `largest`; the next one is what overflow gives. */
HELPER floatv decode_fp8(ucharv bits, int fraction_bits, int bias, int largest) {
    intv code = to(int, bits) & 127, exponent = max(code >> fraction_bits, (intv)1);
    floatv magnitude = to(float, code - ((exponent - 1) << fraction_bits)) *
                       bits_as(float, (exponent + (127 - bias - fraction_bits)) << 23);
    magnitude = code <= largest ? magnitude : code == largest + 1 && code != 127 ? (floatv)INFINITY : (floatv)NAN;
    return bits_as(float, bits_as(uint, magnitude) | (to(uint, bits) & 128u) << 24);
}

HELPER ucharv encode_fp8(floatv value, int fraction_bits, int bias, int largest, int nan) {
    intv bits = min(bits_as(int, value) & INT_MAX, (intv)as_int(0x1p20f)), exponent = max(bits >> 23, (intv)(128 - bias));
    /* Adding a number whose last place is the format's makes the hardware round, and leaves the significand. */
    intv anchor = (exponent + (23 - fraction_bits)) << 23;
    intv significand = bits_as(int, bits_as(float, bits) + bits_as(float, anchor)) - anchor;
    intv code = min(((exponent + (bias - 128)) << fraction_bits) + significand, (intv)(largest + 1));
    return to(uchar, (value != value ? (intv)nan : code) | (bits_as(int, value) >> 24 & 128));
}

#define decode_fp8e4m3(bits) decode_fp8(bits, 3, 7, 0x7e)
#define encode_fp8e4m3(value) encode_fp8(value, 3, 7, 0x7e, 0x7f)
#define decode_fp8e5m2(bits) decode_fp8(bits, 2, 15, 0x7b)
#define encode_fp8e5m2(value) encode_fp8(value, 2, 15, 0x7b, 0x7e)
