/* Intervals, and comparing a result with them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bounds/rules.h"

interval bounds_at(const ir_tensor *tensor, tensor_bounds bounds, int64_t element) {
    if (!bounds.exact)
        return bounds.intervals ? bounds.intervals[element] : ANYTHING;
    double value = type_is_float(tensor->type) ? load_float(tensor->type, bounds.exact, element)
                                               : (double)load_int(tensor->type, bounds.exact, element);
    return (interval){value, value};
}

tensor_bounds bounds_copy(arena *memory, const ir_tensor *tensor, tensor_bounds bounds) {
    if (bounds.exact)
        bounds.exact = arena_copy(memory, bounds.exact, (size_t)ir_bytes(tensor));
    if (bounds.intervals)
        bounds.intervals = arena_copy(memory, bounds.intervals, (size_t)ir_count(tensor) * sizeof(interval));
    return bounds;
}

/* Doubles would not tell large int64 values apart. */
static tosart_status compare_integers(tosart_type type, int64_t count, const void *actual, const void *expected,
                                      tosart_error *error) {
    for (int64_t i = 0; i < count; i++) {
        int64_t got = load_int(type, actual, i), wanted = load_int(type, expected, i);
        if (got != wanted)
            return fail(error, TOSART_MISMATCH, "element %" PRId64 " is %" PRId64 ", but must be %" PRId64, i, got,
                        wanted);
    }
    return TOSART_OK;
}

static bool overlap(interval a, interval b) {
    if (is_anything(a) || is_anything(b) || (isnan(a.low) && isnan(b.low)))
        return true;
    return a.low <= b.high && b.low <= a.high;
}

typedef struct interval_text {
    char text[64];
} interval_text;

static interval_text spell(interval range) {
    interval_text spelling;
    if (is_point(range))
        snprintf(spelling.text, sizeof spelling.text, "%.10g", range.low);
    else
        snprintf(spelling.text, sizeof spelling.text, "from %.10g to %.10g", range.low, range.high);
    return spelling;
}

tosart_status bounds_compare(const ir_tensor *tensor, tensor_bounds actual, tensor_bounds allowed,
                             tosart_error *error) {
    if (actual.exact && allowed.exact) {
        if (!ir_bytes(tensor) || !memcmp(actual.exact, allowed.exact, (size_t)ir_bytes(tensor)))
            return TOSART_OK;
        if (tensor->block_size)
            return compare_integers(TOSART_INT8, ir_bytes(tensor), actual.exact, allowed.exact, error);
        if (!type_is_float(tensor->type))
            return compare_integers(tensor->type, ir_count(tensor), actual.exact, allowed.exact, error);
    }
    for (int64_t i = 0, count = ir_count(tensor); i < count; i++) {
        interval got = bounds_at(tensor, actual, i), wanted = bounds_at(tensor, allowed, i);
        if (!overlap(got, allow_flushing(tensor->type, wanted)))
            return fail(error, TOSART_MISMATCH, "element %" PRId64 " is %s, but must be %s", i, spell(got).text,
                        spell(wanted).text);
    }
    return TOSART_OK;
}
