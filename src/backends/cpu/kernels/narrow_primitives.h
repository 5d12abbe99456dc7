/* The primitives of kernels/vector.h that all levels with 16-byte vectors share. */
#pragma once

ALWAYS_INLINE vi32 vec_shift_right(vi32 value, int bits) {
    return value >> bits;
}

ALWAYS_INLINE vi32 vec_high_halves(vi64 even, vi64 odd) {
    return __builtin_shufflevector((vi32)even, (vi32)odd, 1, 5, 3, 7);
}

ALWAYS_INLINE vi8 vec_first_i16(vi32 value) {
    return (vi8)vec_pack_i32(value, value);
}

ALWAYS_INLINE vi8 vec_first_i8(vi32 value) {
    vi16 words = vec_pack_i32(value, value);
    return vec_pack_i16(words, words);
}

ALWAYS_INLINE vi32 vec_lanes_from(vi32 value, int distance) {
    return distance == 2 ? __builtin_shufflevector(value, value, 2, 3, 0, 1)
                         : __builtin_shufflevector(value, value, 1, 0, 3, 2);
}

ALWAYS_INLINE vi8 vec_zip(int size, bool high, vi8 a, vi8 b) {
    if (size == 1)
        return high ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
                    : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    if (size == 2)
        return (vi8)(high ? __builtin_shufflevector((vi16)a, (vi16)b, 4, 12, 5, 13, 6, 14, 7, 15)
                          : __builtin_shufflevector((vi16)a, (vi16)b, 0, 8, 1, 9, 2, 10, 3, 11));
    if (size == 4)
        return (vi8)(high ? __builtin_shufflevector((vi32)a, (vi32)b, 2, 6, 3, 7)
                          : __builtin_shufflevector((vi32)a, (vi32)b, 0, 4, 1, 5));
    return (vi8)(vi64){((vi64)a)[high], ((vi64)b)[high]};
}

ALWAYS_INLINE void vec_store_group(void *to, vi8 value, int index) {
    (void)index;
    vec_store_bytes(to, value);
}

ALWAYS_INLINE vi32 vec_gather_pairs(const void *table, vi32 index) {
    int32_t pairs[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        memcpy(&pairs[lane], (const int16_t *)table + index[lane], sizeof *pairs);
    return (vi32){pairs[0], pairs[1], pairs[2], pairs[3]};
}
