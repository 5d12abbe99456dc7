#include "formats/tosa/packing.h"

#include <string.h>

#include "base/numbers.h"

int packed_bits(tosart_type type) {
    switch (type) {
    case TOSART_INT4:
    case TOSART_FP4E2M1:
        return 4;
    case TOSART_FP6E2M3:
    case TOSART_FP6E3M2:
        return 6;
    case TOSART_INT48:
        return 48;
    default:
        return 8 * (int)tosart_type_size(type);
    }
}

int64_t packed_bytes(int64_t count, int bits) {
    int64_t total = saturating_mul(count, bits);
    return total == INT64_MAX ? INT64_MAX : ceil_div(total, 8);
}

static uint64_t load_bits(const uint8_t *packed, int64_t index, int bits) {
    int64_t first = index * bits;
    uint64_t value = 0;
    memcpy(&value, packed + first / 8, (size_t)ceil_div(first % 8 + bits, 8));
    return value >> first % 8 & UINT64_MAX >> (64 - bits);
}

void unpack_elements(tosart_type type, int bits, const uint8_t *packed, int64_t count, void *elements) {
    size_t size = tosart_type_size(type);
    bool is_signed = type == TOSART_INT4 || type == TOSART_INT48 || type == TOSART_SHAPE;
    uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
    /* Old files hold a bfloat16 as the float32 that it is the upper half of. */
    int surplus = (int)max64(bits - 8 * (int64_t)size, 0);
    for (int64_t i = 0; i < count; i++) {
        uint64_t value = ((load_bits(packed, i, bits) >> surplus) ^ sign) - sign;
        value = type == TOSART_BOOL ? value != 0 : value;
        memcpy((uint8_t *)elements + (size_t)i * size, &value, size);
    }
}

byte_span pack_elements(arena *memory, tosart_type type, const void *elements, int64_t count) {
    int bits = packed_bits(type);
    size_t size = tosart_type_size(type), bytes = (size_t)packed_bytes(count, bits);
    if ((size_t)bits == 8 * size)
        return (byte_span){elements, bytes};
    uint8_t *packed = arena_alloc(memory, 1, bytes + sizeof(uint64_t));
    for (int64_t i = 0; i < count; i++) {
        uint8_t *place = packed + i * bits / 8;
        uint64_t value = 0;
        memcpy(&value, (const uint8_t *)elements + (size_t)i * size, size);
        value = (value & UINT64_MAX >> (64 - bits)) << i * bits % 8 | *place;
        memcpy(place, &value, sizeof value);
    }
    return (byte_span){packed, bytes};
}
