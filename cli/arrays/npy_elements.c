/* From an array's items, in whatever order and width, to a tensor's elements. The machine is little-endian. */
#include "arrays/npy.h"
#include "common/report.h"

#include <math.h>
#include <string.h>

typedef struct item_type {
    char kind;
    size_t size;
    const char *name;
    tosart_type type;
} item_type;

static const item_type item_types[] = {
    {'b', 1, "bool", TOSART_BOOL},      {'i', 1, "int8", TOSART_INT8},     {'i', 2, "int16", TOSART_INT16},
    {'i', 4, "int32", TOSART_INT32},    {'i', 8, "int64", TOSART_INT64},   {'u', 1, "uint8", TOSART_UINT8},
    {'u', 2, "uint16", TOSART_UINT16},  {'u', 4, "uint32", TOSART_INT64},  {'u', 8, "uint64", TOSART_INT64},
    {'f', 1, "float8", TOSART_FP8E5M2}, {'f', 2, "float16", TOSART_FP16},  {'f', 4, "float32", TOSART_FP32},
    {'f', 8, "float64", TOSART_FP64},   {'V', 1, "void8", TOSART_FP8E4M3}, {'V', 2, "void16", TOSART_BF16},
};

static item_type item_type_of(const npy_array *array) {
    for (size_t i = 0; i < LENGTH(item_types); i++) {
        if (item_types[i].kind == array->kind && item_types[i].size == array->item_size)
            return item_types[i];
    }
    return (item_type){.name = "unknown"};
}

const char *npy_type_name(const npy_array *array) {
    return item_type_of(array).name;
}

tosart_type npy_natural_type(const npy_array *array) {
    return item_type_of(array).type;
}

size_t element_count(int rank, const int64_t *dims) {
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= (size_t)dims[axis];
    return count;
}

static int integer_bits(tosart_type type) {
    static const int bits[] = {
        [TOSART_BOOL] = 1,   [TOSART_INT4] = 4,   [TOSART_INT8] = 8,   [TOSART_INT16] = 16, [TOSART_INT32] = 32,
        [TOSART_INT48] = 48, [TOSART_INT64] = 64, [TOSART_SHAPE] = 64, [TOSART_UINT8] = 8,  [TOSART_UINT16] = 16,
    };
    return (size_t)type < LENGTH(bits) ? bits[type] : 0;
}

bool is_integer_type(tosart_type type) {
    return integer_bits(type) > 0;
}

void integer_bounds(tosart_type type, int64_t *least, int64_t *most) {
    bool is_signed = type != TOSART_BOOL && type != TOSART_UINT8 && type != TOSART_UINT16;
    int value_bits = integer_bits(type) - is_signed;
    *most = value_bits > 0 ? INT64_MAX >> (63 - value_bits) : 0;
    *least = is_signed ? -*most - 1 : 0;
}

static size_t stored_position(const npy_array *array, size_t position) {
    if (!array->fortran)
        return position;
    size_t stored = 0;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        size_t extent = (size_t)array->dims[axis];
        stored = stored * extent + position % extent;
        position /= extent;
    }
    return stored;
}

static uint64_t load_item(const npy_array *array, size_t position) {
    uint64_t bits = 0;
    memcpy(&bits, array->data + stored_position(array, position) * array->item_size, array->item_size);
    return array->swapped ? __builtin_bswap64(bits) >> (64 - 8 * array->item_size) : bits;
}

typedef enum conversion { REFUSE, COPY_BITS, FIT_INTEGER, FIT_FLOAT } conversion;

static conversion choose_conversion(const npy_array *array, tosart_type type) {
    bool same_size = array->item_size == tosart_type_size(type), integers = array->kind == 'i' || array->kind == 'u';
    if (array->kind == 'b')
        return type == TOSART_BOOL ? FIT_INTEGER : REFUSE;
    if (same_size && npy_natural_type(array) == type && !(array->kind == 'u' && array->item_size == 8))
        return COPY_BITS;
    if (is_integer_type(type))
        return integers ? FIT_INTEGER : REFUSE;
    if (type == TOSART_FP64)
        return array->kind == 'f' ? FIT_FLOAT : REFUSE;
    if (type == TOSART_FP32 || type == TOSART_FP16)
        return REFUSE;
    if (same_size && (array->kind == 'V' || array->kind == 'u' || (array->kind == 'i' && type == TOSART_MXINT8)))
        return COPY_BITS;
    return npy_natural_type(array) == TOSART_FP32 ? FIT_FLOAT : REFUSE;
}

static tosart_status refuse(const npy_array *array, const tosart_tensor_info *tensor, tosart_error *error) {
    const char *fix = "";
    if (tensor->type == TOSART_FP32 && array->kind == 'f')
        fix = "; convert it with array.astype(numpy.float32)";
    else if (tensor->type == TOSART_FP16 && array->kind == 'f')
        fix = "; convert it with array.astype(numpy.float16)";
    else if (is_integer_type(tensor->type) && tensor->type != TOSART_BOOL && array->kind == 'f')
        fix = "; a quantized model takes round(value / scale) + zero_point";
    return set_error(error, TOSART_INVALID_ARGUMENT, "%s: '%s' expects %s, but the array is %s%s", array->origin,
                     tensor->name, tosart_type_name(tensor->type), npy_type_name(array), fix);
}

/* TOSA 1.0 has no unsigned types: a model that starts with an unsigned RESCALE declares a signed input. */
static const char *unsigned_advice(const npy_array *array, tosart_type type) {
    if (array->kind == 'u' && array->item_size == 1 && type == TOSART_INT8)
        return "; if the model reads it as unsigned, pass array.view(numpy.int8)";
    if (array->kind == 'u' && array->item_size == 2 && type == TOSART_INT16)
        return "; if the model reads it as unsigned, pass array.view(numpy.int16)";
    return "";
}

/* Each turns an item's bits into the element's, and says whether the value survived. */
static bool fit_integer(const npy_array *array, tosart_type type, uint64_t *bits, double *value) {
    int spare = 64 - 8 * (int)array->item_size;
    int64_t least = 0, most = 0, integer = (int64_t)*bits;
    if (array->kind == 'i')
        integer = (int64_t)(*bits << spare) >> spare;
    if (array->kind == 'b')
        integer = integer != 0;
    integer_bounds(type, &least, &most);
    *value = array->kind == 'u' ? (double)*bits : (double)integer;
    *bits = (uint64_t)integer;
    return integer >= least && integer <= most && (array->kind != 'u' || integer >= 0);
}

static bool fit_float(const npy_array *array, tosart_type type, uint64_t *bits, double *value) {
    double kept = 0;
    tosart_to_doubles(npy_natural_type(array), bits, 1, value);
    tosart_from_doubles(type, value, 1, bits);
    tosart_to_doubles(type, bits, 1, &kept);
    return kept == *value || (isnan(kept) && isnan(*value));
}

tosart_status npy_read(const npy_array *array, const tosart_tensor_info *tensor, size_t first, size_t count,
                       void *elements, tosart_error *error) {
    size_t size = tosart_type_size(tensor->type);
    conversion how = choose_conversion(array, tensor->type);
    if (how == REFUSE)
        return refuse(array, tensor, error);
    if (how == COPY_BITS && !array->swapped && !array->fortran) {
        memcpy(elements, array->data + first * size, count * size);
        return TOSART_OK;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = load_item(array, first + i);
        double value = 0;
        if (how != COPY_BITS && !(how == FIT_INTEGER ? fit_integer : fit_float)(array, tensor->type, &bits, &value))
            return set_error(error, TOSART_INVALID_ARGUMENT,
                             "%s: '%s' expects %s, but element %zu of the %s array is %.*g, which does not fit%s",
                             array->origin, tensor->name, tosart_type_name(tensor->type), first + i,
                             npy_type_name(array), how == FIT_INTEGER ? 20 : 9, value,
                             unsigned_advice(array, tensor->type));
        memcpy((uint8_t *)elements + i * size, &bits, size);
    }
    return TOSART_OK;
}
