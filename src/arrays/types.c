/* Facts about the types of tensors and of arrays. */
#include <float.h>
#include <string.h>
#include <tosart/arrays.h>

#include "base/elements.h"
#include "base/numbers.h"

static const double largest_floats[] = {
    [TOSART_FP64] = DBL_MAX, [TOSART_FP32] = FLT_MAX,     [TOSART_FP16] = 65504,        [TOSART_BF16] = 0x1.FEp127,
    [TOSART_FP8E4M3] = 448,  [TOSART_FP8E5M2] = 57344,    [TOSART_FP6E2M3] = 7.5,       [TOSART_FP6E3M2] = 28,
    [TOSART_FP4E2M1] = 6,    [TOSART_FP8UE8M0] = 0x1p127, [TOSART_MXINT8] = 127.0 / 64,
};

tosart_type_info tosart_type_describe(tosart_type type) {
    tosart_type_info info = {.bits = type_bits(type)};
    if (type_is_float(type)) {
        info.largest = largest_floats[type];
    } else if (info.bits > 0) {
        info.is_integer = true;
        info.least = type_min(type);
        info.most = type_max(type);
        info.largest = (double)info.most;
    }
    return info;
}

tosart_type tosart_type_named(const char *name) {
    for (tosart_type type = TOSART_BOOL; name && type <= TOSART_FP64; type++)
        if (tosart_type_size(type) && strcmp(name, tosart_type_name(type)) == 0)
            return type;
    return TOSART_TYPE_UNKNOWN;
}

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

static item_type item_type_of(const tosart_array *array) {
    if (array->type && tosart_type_size(array->type) == array->item_size)
        return (item_type){.name = tosart_type_name(array->type), .type = array->type};
    for (int i = 0; !array->type && i < COUNT_OF(item_types); i++)
        if (item_types[i].kind == array->kind && item_types[i].size == array->item_size)
            return item_types[i];
    return (item_type){.name = "of no plain number type"};
}

tosart_type tosart_array_type(const tosart_array *array) {
    return item_type_of(array).type;
}

const char *tosart_array_type_name(const tosart_array *array) {
    return item_type_of(array).name;
}

tosart_type tosart_value_type(const tosart_encoding *encoding) {
    if (!encoding->is_unsigned)
        return encoding->type;
    return encoding->type == TOSART_INT8 ? TOSART_UINT8 : TOSART_UINT16;
}
