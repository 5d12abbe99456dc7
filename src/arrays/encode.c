/* The rule for inputs: which arrays a tensor takes, and how their items become its elements. */
#include <math.h>
#include <string.h>

#include "arrays/real.h"
#include "base/elements.h"
#include "base/error.h"
#include "os/float_mode.h"

typedef enum conversion { REFUSE, REFUSE_SIGNEDNESS, COPY_BITS, FIT_INTEGERS, FIT_FLOATS, QUANTIZE } conversion;

static conversion choose_for_integers(const tosart_encoding *encoding, const tosart_array *array) {
    tosart_type given = tosart_array_type(array), type = encoding->type;
    if (type_is_float(given)) {
        bool is_opaque = array->kind == 'V' && !array->type;
        return encoding->quantization.count && !is_opaque ? QUANTIZE : REFUSE;
    }
    if (given == TOSART_BOOL)
        return type == TOSART_BOOL ? FIT_INTEGERS : REFUSE;
    bool same_width = type_bits(given) == type_bits(type);
    if (same_width && (type_bits(type) == 8 || type_bits(type) == 16))
        return given == type || encoding->is_unsigned ? COPY_BITS : REFUSE_SIGNEDNESS;
    return same_width && array->kind == 'i' ? COPY_BITS : FIT_INTEGERS;
}

static conversion choose_for_floats(tosart_type type, const tosart_array *array) {
    tosart_type given = tosart_array_type(array);
    if (given == type)
        return COPY_BITS;
    if (type == TOSART_FP64)
        return array->kind == 'f' || (array->type && type_is_float(given)) ? FIT_FLOATS : REFUSE;
    if (type == TOSART_FP32 || type == TOSART_FP16)
        return REFUSE;
    bool are_bits = array->kind == 'V' || array->kind == 'u' || (array->kind == 'i' && type == TOSART_MXINT8);
    if (are_bits && !array->type && array->item_size == tosart_type_size(type))
        return COPY_BITS;
    return given == TOSART_FP32 ? FIT_FLOATS : REFUSE;
}

static conversion choose(const tosart_encoding *encoding, const tosart_array *array) {
    if (tosart_array_type(array) == TOSART_TYPE_UNKNOWN || tosart_type_size(encoding->type) == 0)
        return REFUSE;
    return type_is_float(encoding->type) ? choose_for_floats(encoding->type, array)
                                         : choose_for_integers(encoding, array);
}

static const char *advice_for_floats(tosart_type type) {
    if (type == TOSART_FP32)
        return "; convert it with array.astype(numpy.float32)";
    if (type == TOSART_FP16)
        return "; convert it with array.astype(numpy.float16)";
    if (type_is_float(type))
        return "; round it with array.astype and the type from ml_dtypes";
    if (type == TOSART_BOOL)
        return "";
    return "; the model records no scale for it, so quantize it as round(value / scale) + zero_point";
}

static tosart_status refuse(const tosart_encoding *encoding, const tosart_array *array, tosart_error *error) {
    return fail(error, TOSART_INVALID_ARGUMENT, "'%s' expects %s, but the array is %s%s", encoding->name,
                tosart_type_name(encoding->type), tosart_array_type_name(array),
                array->kind == 'f' ? advice_for_floats(encoding->type) : "");
}

/* Whether the values happen to fit says nothing: a dark picture would pass, and be read as a bright one. */
static tosart_status refuse_signedness(const tosart_encoding *encoding, const tosart_array *array,
                                       tosart_error *error) {
    const char *wanted = tosart_type_name(encoding->type), *given = tosart_array_type_name(array);
    const tosart_quantization *quantization = &encoding->quantization;
    if (quantization->count == 1)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "'%s' expects %s with scale %.9g and zero point %lld, but the array is %s, whose zero point "
                    "differs; pass real values as float32, or quantize them to %s",
                    encoding->name, wanted, quantization->scales[0], (long long)quantization->zero_points[0], given,
                    wanted);
    return fail(error, TOSART_INVALID_ARGUMENT,
                "'%s' expects %s, but the array is %s, whose zero point differs; quantize the data with the model's "
                "scale and zero point, which for data that fills the range usually means %s %d",
                encoding->name, wanted, given, array->kind == 'u' ? "subtracting" : "adding",
                1 << (type_bits(encoding->type) - 1));
}

static tosart_status misfit(const tosart_encoding *encoding, const tosart_array *array, size_t index, double value,
                            tosart_error *error) {
    bool floats = type_is_float(encoding->type);
    return fail(error, TOSART_INVALID_ARGUMENT,
                "'%s' expects %s, but element %zu of the %s array is %.*g, which does not fit%s", encoding->name,
                tosart_type_name(tosart_value_type(encoding)), array->first + index, tosart_array_type_name(array),
                floats ? 9 : 20, value, floats ? advice_for_floats(encoding->type) : "");
}

/* No tensor has 32 or 64 unsigned bits, so those are loaded as signed and widened here. */
static int64_t load_item(const tosart_array *array, tosart_type given, size_t index) {
    if (array->kind == 'u' && array->item_size == 4)
        return (uint32_t)load_int(TOSART_INT32, array->items, (int64_t)index);
    return load_int(given, array->items, (int64_t)index);
}

static tosart_status fit_integers(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                                  tosart_error *error) {
    tosart_type given = tosart_array_type(array);
    int64_t least = type_min(encoding->type), most = type_max(tosart_value_type(encoding));
    for (size_t i = 0; i < array->count; i++) {
        int64_t value = load_item(array, given, i);
        if (array->kind == 'u' && value < 0)
            return misfit(encoding, array, i, (double)(uint64_t)value, error);
        if (value < least || value > most)
            return misfit(encoding, array, i, (double)value, error);
        store_int(encoding->type, elements, (int64_t)i, value);
    }
    return TOSART_OK;
}

static tosart_status fit_floats(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                                tosart_error *error) {
    tosart_type given = tosart_array_type(array);
    for (size_t i = 0; i < array->count; i++) {
        double value = load_float(given, array->items, (int64_t)i);
        store_float(encoding->type, elements, (int64_t)i, value);
        double kept = load_float(encoding->type, elements, (int64_t)i);
        if (kept != value && !(isnan(kept) && isnan(value)))
            return misfit(encoding, array, i, value, error);
    }
    return TOSART_OK;
}

bool tosart_is_encoded(const tosart_encoding *encoding, const tosart_array *array) {
    return choose(encoding, array) == COPY_BITS;
}

static tosart_status encode(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                            tosart_error *error) {
    switch (choose(encoding, array)) {
    case COPY_BITS:
        if (array->count)
            memcpy(elements, array->items, array->count * array->item_size);
        return TOSART_OK;
    case FIT_INTEGERS:
        return fit_integers(encoding, array, elements, error);
    case FIT_FLOATS:
        return fit_floats(encoding, array, elements, error);
    case QUANTIZE:
        return quantize_array(encoding, array, elements, error);
    case REFUSE_SIGNEDNESS:
        return refuse_signedness(encoding, array, error);
    case REFUSE:
        break;
    }
    return refuse(encoding, array, error);
}

tosart_status tosart_encode(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                            tosart_error *error) {
    os_float_mode mode = os_use_standard_float_mode();
    tosart_status status = encode(encoding, array, elements, error);
    os_restore_float_mode(mode);
    return status;
}
