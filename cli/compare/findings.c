/* A pair of arrays as text and as JSON. */
#include "common/report.h"
#include "compare/compare.h"

#include <inttypes.h>
#include <math.h>

bool pair_has_one_shape(const array_pair *pair) {
    bool same = pair->a.rank == pair->b.rank;
    for (int axis = 0; same && axis < pair->a.rank; axis++)
        same = pair->a.dims[axis] == pair->b.dims[axis];
    return same;
}

bool pair_is_equal(const array_pair *pair) {
    return pair_has_one_shape(pair) && pair->difference.differing == 0;
}

static void find_index(const tosart_tensor_info *array, size_t position, int64_t index[NPY_MAX_RANK]) {
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        index[axis] = (int64_t)(position % (size_t)array->dims[axis]);
        position /= (size_t)array->dims[axis];
    }
}

static short_text index_text(const tosart_tensor_info *array, size_t position) {
    int64_t index[NPY_MAX_RANK];
    find_index(array, position, index);
    return shape_text(array->rank, index);
}

static short_text value_text(tosart_compared_value value, tosart_type type) {
    short_text result;
    if (value.is_integer)
        sprintf(result.text, "%" PRId64, value.integer);
    else
        sprintf(result.text, "%.*g", type == TOSART_FP64 ? 17 : 9, value.real);
    return result;
}

void print_pair(const array_pair *pair) {
    const tosart_difference *found = &pair->difference;
    size_t count = element_count(pair->a.rank, pair->a.dims);
    if (!pair_has_one_shape(pair)) {
        say("%s: the shapes differ: %s against %s", pair->name, tensor_text(&pair->a).text, tensor_text(&pair->b).text);
        return;
    }
    if (found->largest_error == 0) {
        say("%s: all %zu values are equal", pair->name, count);
        return;
    }
    if (found->differing) {
        say("%s: %zu of %zu values differ (%.3g%%)", pair->name, found->differing, count,
            100.0 * (double)found->differing / (double)count);
        say("  first at %s: %s against %s", index_text(&pair->a, found->first_at).text,
            value_text(found->first_a, pair->a.type).text, value_text(found->first_b, pair->b.type).text);
    } else {
        say("%s: all %zu values are within the tolerance", pair->name, count);
    }
    say("  largest error %.9g at %s; SQNR %.2f dB", found->largest_error, index_text(&pair->a, found->largest_at).text,
        found->sqnr);
    if (pair->producer)
        say("  from %s%s", pair->producer, origin_text(" at ", pair->location).text);
}

/* NaN and infinity stay text. */
static json_t *value_json(tosart_compared_value value) {
    if (value.is_integer)
        return json_integer(value.integer);
    return isfinite(value.real) ? json_real(value.real) : json_string(value_text(value, TOSART_FP64).text);
}

static json_t *first_json(const array_pair *pair) {
    const tosart_difference *found = &pair->difference;
    int64_t index[NPY_MAX_RANK];
    find_index(&pair->a, found->first_at, index);
    json_t *first = json_object();
    json_object_set_new(first, "index", json_shape(pair->a.rank, index));
    json_object_set_new(first, "a", value_json(found->first_a));
    json_object_set_new(first, "b", value_json(found->first_b));
    return first;
}

json_t *pair_json(const array_pair *pair) {
    const tosart_difference *found = &pair->difference;
    json_t *entry = json_object();
    json_object_set_new(entry, "name", json_text(pair->name));
    if (pair->tensor)
        json_object_set_new(entry, "tensor", json_text(pair->tensor));
    json_add_location(entry, pair->location);
    json_object_set_new(entry, "a", json_string(tensor_text(&pair->a).text));
    json_object_set_new(entry, "b", json_string(tensor_text(&pair->b).text));
    json_object_set_new(entry, "equal", json_boolean(pair_is_equal(pair)));
    if (!pair_has_one_shape(pair))
        return entry;
    json_object_set_new(entry, "count", json_count(element_count(pair->a.rank, pair->a.dims)));
    json_object_set_new(entry, "differing", json_count(found->differing));
    json_object_set_new(entry, "largest_error", json_finite(found->largest_error));
    json_object_set_new(entry, "sqnr_db", json_finite(found->sqnr));
    if (found->differing)
        json_object_set_new(entry, "first", first_json(pair));
    return entry;
}

void add_pair(comparison *self, const array_pair *pair) {
    self->pairs++;
    if (!pair_is_equal(pair) && self->differing++ == 0)
        self->first = format_text("%s", pair->name);
    if (self->arrays)
        json_array_append_new(self->arrays, pair_json(pair));
    else
        print_pair(pair);
}

void add_unpaired(comparison *self, const char *name, const char *path) {
    self->unpaired++;
    if (self->arrays)
        json_array_append_new(
            self->arrays, json_pack("{so sb so}", "name", json_text(name), "equal", false, "only_in", json_text(path)));
    else
        say("%s: only in %s", name, path);
}
