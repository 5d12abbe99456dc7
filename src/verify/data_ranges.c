/* The range of a type, and of elements in memory. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "verify/ranges.h"

enum { LANES = 64 };

value_range range_of_type(const ir_tensor *tensor) {
    if (type_is_float(tensor->type) || tensor->type == TOSART_SHAPE)
        return (value_range){.min = INT64_MIN, .max = INT64_MAX};
    return (value_range){.min = type_min(tensor->type), .max = type_max(tensor->type), .known = true};
}

static inline int32_t load_narrow(const char *element, size_t size) {
    int16_t half;
    int32_t word;
    if (size == sizeof(int8_t))
        return (int8_t)*element;
    if (size == sizeof half)
        return memcpy(&half, element, sizeof half), half;
    return memcpy(&word, element, sizeof word), word;
}

/* Whole groups of LANES elements, a fixed count being what gcc -O2 vectorises. Returns how many it took. */
static inline __attribute__((always_inline)) int64_t scan_groups(const char *data, int64_t count, size_t size,
                                                                 value_range *range) {
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (int64_t group = 0; group < count / LANES; group++, data += LANES * size)
        for (size_t i = 0; i < LANES; i++) {
            int32_t value = load_narrow(data + i * size, size);
            least = value < least ? value : least;
            most = value > most ? value : most;
        }
    if (count >= LANES)
        *range = (value_range){.min = least, .max = most, .known = true};
    return count / LANES * LANES;
}

static value_range scan_floats(tosart_type type, const void *data, int64_t count) {
    value_range range = {.low = INFINITY, .high = -INFINITY, .known = true};
    for (int64_t i = 0; i < count && range.known; i++) {
        double value = load_float(type, data, i);
        range.low = value < range.low ? value : range.low;
        range.high = value > range.high ? value : range.high;
        range.known = !isnan(value);
    }
    return range;
}

value_range range_of_data(const ir_tensor *tensor, const void *data) {
    int64_t count = ir_count(tensor), done = 0;
    if (!count || tensor->block_size)
        return range_of_type(tensor);
    if (type_is_float(tensor->type))
        return scan_floats(tensor->type, data, count);
    value_range range = {.min = INT64_MAX, .max = INT64_MIN, .known = true};
    size_t size = tosart_type_size(tensor->type);
    if (size == sizeof(int8_t))
        done = scan_groups(data, count, sizeof(int8_t), &range);
    else if (size == sizeof(int16_t))
        done = scan_groups(data, count, sizeof(int16_t), &range);
    else if (size == sizeof(int32_t))
        done = scan_groups(data, count, sizeof(int32_t), &range);
    for (; done < count; done++) {
        int64_t value = load_int(tensor->type, data, done);
        range.min = min64(range.min, value);
        range.max = max64(range.max, value);
    }
    return range;
}
