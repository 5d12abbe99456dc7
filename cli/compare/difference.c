#include "arrays/summary.h"
#include "compare/compare.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* One array, a block of it at a time. */
typedef struct side {
    const npy_array *array;
    tosart_type type;
    bool exact; /* an integer: `integers` holds it too, since a double cannot hold every int64 */
    double scale, zero_point;
    int64_t integers[VALUE_BLOCK];
    double values[VALUE_BLOCK];
} side;

static tosart_type type_of(const npy_array *array, tosart_type opaque) {
    bool could_be = (array->kind == 'V' || array->kind == 'u') && array->item_size == tosart_type_size(opaque);
    return could_be && !is_integer_type(opaque) ? opaque : npy_natural_type(array);
}

static size_t read_block(side *self, size_t first) {
    size_t count = self->array->count - first < VALUE_BLOCK ? self->array->count - first : VALUE_BLOCK;
    tosart_tensor_info as = {.name = "compare", .type = self->type};
    uint64_t elements[VALUE_BLOCK];
    tosart_error error;
    or_exit(npy_read(self->array, &as, first, count, elements, &error), &error);
    tosart_to_doubles(self->type, elements, count, self->values);
    for (size_t i = 0; i < count; i++) {
        if (self->exact)
            self->integers[i] = self->type == TOSART_INT64 ? (int64_t)elements[i] : (int64_t)self->values[i];
        self->values[i] = (self->values[i] - self->zero_point) * self->scale;
    }
    return count;
}

static double largest_magnitude(side *self) {
    double largest = 0;
    for (size_t first = 0; first < self->array->count; first += VALUE_BLOCK) {
        size_t count = read_block(self, first);
        for (size_t i = 0; i < count; i++)
            largest = isfinite(self->values[i]) ? fmax(largest, fabs(self->values[i])) : largest;
    }
    return largest;
}

static double error_at(const side sides[2], size_t i) {
    if (sides[0].exact && sides[1].exact) {
        uint64_t a = (uint64_t)sides[0].integers[i], b = (uint64_t)sides[1].integers[i];
        return (double)(sides[0].integers[i] > sides[1].integers[i] ? a - b : b - a);
    }
    double a = sides[0].values[i], b = sides[1].values[i];
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static short_text index_text(const npy_array *array, size_t position) {
    int64_t index[NPY_MAX_RANK];
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        index[axis] = (int64_t)(position % (size_t)array->dims[axis]);
        position /= (size_t)array->dims[axis];
    }
    return shape_text(array->rank, index);
}

static short_text value_text(const side *self, size_t i) {
    short_text value;
    if (self->exact)
        sprintf(value.text, "%" PRId64, self->integers[i]);
    else
        sprintf(value.text, "%.*g", self->type == TOSART_FP64 ? 17 : 9, self->values[i]);
    return value;
}

static void measure(side sides[2], double tolerance, difference *result) {
    double allowed = tolerance > 0 ? tolerance * largest_magnitude(&sides[0]) : 0, signal = 0, noise = 0;
    size_t largest_at = 0;
    for (size_t first = 0; first < result->count; first += VALUE_BLOCK) {
        size_t count = read_block(&sides[0], first);
        read_block(&sides[1], first);
        for (size_t i = 0; i < count; i++) {
            double error = error_at(sides, i), value = sides[0].values[i];
            signal += isfinite(value) ? value * value : 0;
            noise += error * error;
            if (error > result->largest_error) {
                result->largest_error = error;
                largest_at = first + i;
            }
            if (error > allowed && result->differing++ == 0) {
                result->first_index = index_text(sides[0].array, first + i);
                result->first_values[0] = value_text(&sides[0], i);
                result->first_values[1] = value_text(&sides[1], i);
            }
        }
    }
    if (result->largest_error > 0)
        result->largest_index = index_text(sides[0].array, largest_at);
    result->sqnr = noise > 0 ? 10 * log10(signal / noise) : INFINITY;
}

difference compare_arrays(const npy_array *first, const npy_array *second, const compare_rules *rules) {
    side sides[2] = {{.array = first, .type = type_of(first, rules->opaque_type)},
                     {.array = second, .type = type_of(second, rules->opaque_type)}};
    difference result = {.count = first->count};
    for (int i = 0; i < 2; i++) {
        side *self = &sides[i];
        bool quantized = is_integer_type(self->type) && !is_integer_type(sides[!i].type);
        self->exact = is_integer_type(self->type) && !quantized;
        self->scale = quantized ? rules->scale : 1;
        self->zero_point = quantized ? rules->zero_point : 0;
        result.kinds[i] = tensor_text(
            &(tosart_tensor_info){.type = self->type, .rank = self->array->rank, .dims = self->array->dims});
    }
    result.same_shape =
        first->rank == second->rank && memcmp(first->dims, second->dims, (size_t)first->rank * sizeof(int64_t)) == 0;
    if (result.same_shape)
        measure(sides, rules->tolerance, &result);
    return result;
}
