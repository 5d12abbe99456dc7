/* How two arrays differ. */
#include <math.h>

#include "analysis/summary.h"
#include "base/elements.h"
#include "base/error.h"
#include "os/float_mode.h"

/* One array, a block of it at a time. */
typedef struct side {
    const tosart_array *array;
    tosart_encoding encoding; /* of a tensor that holds the array's values */
    bool is_exact;            /* integers that meet integers */
    double scale, zero_point;
    int64_t elements[VALUE_BLOCK];
    double values[VALUE_BLOCK];
} side;

static void start_side(side *self, const char *name, const tosart_array *array, const tosart_array *other,
                       const tosart_compare_options *options) {
    self->array = array;
    self->encoding = (tosart_encoding){.name = name, .type = tosart_array_type(array)};
    bool is_integer = !type_is_float(self->encoding.type);
    bool is_quantized = is_integer && type_is_float(tosart_array_type(other));
    self->is_exact = is_integer && !is_quantized;
    self->scale = is_quantized && options->scale != 0 ? options->scale : 1;
    self->zero_point = is_quantized ? options->zero_point : 0;
}

static size_t block_length(const side *self, size_t first) {
    return self->array->count - first < VALUE_BLOCK ? self->array->count - first : VALUE_BLOCK;
}

static tosart_status read_block(side *self, size_t first, tosart_error *error) {
    tosart_array block = *self->array;
    block.items = (const char *)block.items + first * block.item_size;
    block.count = block_length(self, first);
    block.first = first;
    TRY(tosart_encode(&self->encoding, &block, self->elements, error));
    tosart_to_doubles(self->encoding.type, self->elements, block.count, self->values);
    for (size_t i = 0; i < block.count; i++)
        self->values[i] = (self->values[i] - self->zero_point) * self->scale;
    return TOSART_OK;
}

static tosart_compared_value value_at(const side *self, size_t index) {
    tosart_compared_value value = {.is_integer = self->is_exact, .real = self->values[index]};
    if (self->is_exact)
        value.integer = load_int(self->encoding.type, self->elements, (int64_t)index);
    return value;
}

static tosart_status find_largest_magnitude(side *self, double *largest, tosart_error *error) {
    for (size_t first = 0; first < self->array->count; first += VALUE_BLOCK) {
        TRY(read_block(self, first, error));
        for (size_t i = 0; i < block_length(self, first); i++)
            if (isfinite(self->values[i]))
                *largest = fmax(*largest, fabs(self->values[i]));
    }
    return TOSART_OK;
}

static double distance(tosart_compared_value a, tosart_compared_value b) {
    if (a.is_integer) {
        uint64_t difference = (uint64_t)a.integer - (uint64_t)b.integer;
        return (double)(a.integer > b.integer ? difference : -difference);
    }
    if (a.real == b.real || (isnan(a.real) && isnan(b.real)))
        return 0;
    return isfinite(a.real) && isfinite(b.real) ? fabs(a.real - b.real) : INFINITY;
}

static double sqnr_of(const tosart_difference *found) {
    return found->noise > 0 ? 10 * log10(found->signal / found->noise) : INFINITY;
}

static tosart_status measure(side *a, side *b, double tolerance, tosart_difference *found, tosart_error *error) {
    double largest = 0;
    if (tolerance > 0)
        TRY(find_largest_magnitude(a, &largest, error));
    for (size_t first = 0; first < a->array->count; first += VALUE_BLOCK) {
        TRY(read_block(a, first, error));
        TRY(read_block(b, first, error));
        for (size_t i = 0; i < block_length(a, first); i++) {
            tosart_compared_value value_a = value_at(a, i), value_b = value_at(b, i);
            double gap = distance(value_a, value_b);
            found->signal += isfinite(value_a.real) ? value_a.real * value_a.real : 0;
            found->noise += gap * gap;
            if (gap > found->largest_error) {
                found->largest_error = gap;
                found->largest_at = a->array->first + first + i;
            }
            if (gap > tolerance * largest && found->differing++ == 0) {
                found->first_at = a->array->first + first + i;
                found->first_a = value_a;
                found->first_b = value_b;
            }
        }
    }
    found->sqnr = sqnr_of(found);
    return TOSART_OK;
}

tosart_status tosart_compare(const tosart_array *a, const tosart_array *b, const tosart_compare_options *options,
                             tosart_difference *difference, tosart_error *error) {
    static const tosart_compare_options defaults;
    if (!a || !b || !difference || a->count != b->count)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_compare needs two arrays of as many items, and a result");
    if (!tosart_array_type(a) || !tosart_array_type(b))
        return fail(error, TOSART_INVALID_ARGUMENT, "only arrays of plain numbers can be compared");
    options = options ? options : &defaults;
    if (!(options->tolerance >= 0) || !isfinite(options->scale) || !isfinite(options->zero_point))
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "the tolerance must be 0 or more, and the scale and zero point finite");
    side side_a, side_b;
    start_side(&side_a, "a", a, b, options);
    start_side(&side_b, "b", b, a, options);
    *difference = (tosart_difference){0};
    os_float_mode mode = os_use_standard_float_mode();
    tosart_status status = measure(&side_a, &side_b, options->tolerance, difference, error);
    os_restore_float_mode(mode);
    return status;
}

void tosart_difference_merge(tosart_difference *total, const tosart_difference *part) {
    if (total->differing == 0) {
        total->first_at = part->first_at;
        total->first_a = part->first_a;
        total->first_b = part->first_b;
    }
    if (part->largest_error > total->largest_error) {
        total->largest_error = part->largest_error;
        total->largest_at = part->largest_at;
    }
    total->differing += part->differing;
    total->signal += part->signal;
    total->noise += part->noise;
    total->sqnr = sqnr_of(total);
}
