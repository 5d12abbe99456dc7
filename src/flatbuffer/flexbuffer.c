#include "flatbuffer/flexbuffer.h"

#include <string.h>

enum { FLEX_INT = 1, FLEX_UINT, FLEX_FLOAT, FLEX_MAP = 9, FLEX_BOOL = 26 };

/* All ones, which leads nowhere as an offset or a count, unless the bytes lie within the buffer. */
static uint64_t load(byte_span buffer, uint64_t position, uint64_t width) {
    uint64_t value = 0;
    if (width > sizeof value || position > buffer.size || width > buffer.size - position)
        return UINT64_MAX;
    memcpy(&value, buffer.data + position, width);
    return value;
}

/* Offsets count backwards from where they are stored. */
static uint64_t follow(byte_span buffer, uint64_t position, uint64_t width) {
    uint64_t offset = load(buffer, position, width);
    return offset <= position ? position - offset : buffer.size;
}

static bool has_text(byte_span buffer, uint64_t position, const char *text) {
    size_t bytes = strlen(text) + 1;
    return position <= buffer.size && bytes <= buffer.size - position && !memcmp(buffer.data + position, text, bytes);
}

static bool decode(uint64_t bits, uint64_t width, uint64_t type, double *number) {
    uint64_t unused_bits = 64 - 8 * width;
    float single;
    memcpy(&single, &bits, sizeof single);
    if (type == FLEX_INT)
        *number = (double)((int64_t)(bits << unused_bits) >> unused_bits);
    else if (type == FLEX_UINT || type == FLEX_BOOL)
        *number = (double)bits;
    else if (type == FLEX_FLOAT && width == sizeof single)
        *number = single;
    else if (type == FLEX_FLOAT && width == sizeof *number)
        memcpy(number, &bits, sizeof *number);
    else
        return false;
    return true;
}

/* The buffer ends with its root, the root's type and the root's width. A type's low two bits give a width. A map is
 * its values and then their types; before it stand where its keys are, their width, and the count. */
bool flex_find_number(byte_span buffer, const char *key, double *number) {
    uint64_t root_width = load(buffer, buffer.size - 1, 1), root_type = load(buffer, buffer.size - 2, 1);
    if (root_type >> 2 != FLEX_MAP)
        return false;
    uint64_t width = 1u << (root_type & 3), values = follow(buffer, buffer.size - 2 - root_width, root_width);
    uint64_t keys = follow(buffer, values - 3 * width, width), key_width = load(buffer, values - 2 * width, width);
    uint64_t count = load(buffer, values - width, width);
    if (values > buffer.size || count > (buffer.size - values) / (width + 1))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (has_text(buffer, follow(buffer, keys + i * key_width, key_width), key))
            return decode(load(buffer, values + i * width, width), width, buffer.data[values + count * width + i] >> 2,
                          number);
    return false;
}
