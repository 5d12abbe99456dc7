#include "base/elements.h"

#include <math.h>
#include <string.h>

#include "os/float_mode.h"

#include "base/numbers.h"

typedef enum type_kind { KIND_NONE, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT } type_kind;

typedef struct type_info {
    const char *name;
    type_kind kind;
    int size, bits;
    int fraction_bits;
    uint32_t largest, overflow, nan; /* codes without their sign, for signed floats narrower than fp32 */
} type_info;

static const type_info types[] = {
    [TOSART_TYPE_UNKNOWN] = {.name = "unknown"},
    [TOSART_BOOL] = {"bool", KIND_UNSIGNED, .size = 1, .bits = 1},
    [TOSART_INT4] = {"int4", KIND_SIGNED, .size = 1, .bits = 4},
    [TOSART_INT8] = {"int8", KIND_SIGNED, .size = 1, .bits = 8},
    [TOSART_INT16] = {"int16", KIND_SIGNED, .size = 2, .bits = 16},
    [TOSART_INT32] = {"int32", KIND_SIGNED, .size = 4, .bits = 32},
    [TOSART_INT48] = {"int48", KIND_SIGNED, .size = 8, .bits = 48},
    [TOSART_INT64] = {"int64", KIND_SIGNED, .size = 8, .bits = 64},
    [TOSART_SHAPE] = {"shape", KIND_SIGNED, .size = 8, .bits = 64},
    [TOSART_UINT8] = {"uint8", KIND_UNSIGNED, .size = 1, .bits = 8},
    [TOSART_UINT16] = {"uint16", KIND_UNSIGNED, .size = 2, .bits = 16},
    [TOSART_FP64] = {"fp64", KIND_FLOAT, .size = 8, .bits = 64},
    [TOSART_FP32] = {"fp32", KIND_FLOAT, .size = 4, .bits = 32, .fraction_bits = 23},
    [TOSART_FP16] = {"fp16", KIND_FLOAT, 2, 16, 10, 0x7bff, 0x7c00, 0x7e00},
    [TOSART_BF16] = {"bf16", KIND_FLOAT, 2, 16, 7, 0x7f7f, 0x7f80, 0x7fc0},
    [TOSART_FP8E5M2] = {"fp8e5m2", KIND_FLOAT, 1, 8, 2, 0x7b, 0x7c, 0x7e},
    [TOSART_FP8E4M3] = {"fp8e4m3", KIND_FLOAT, 1, 8, 3, 0x7e, 0x7f, 0x7f},
    [TOSART_FP6E2M3] = {"fp6e2m3", KIND_FLOAT, 1, 6, 3, 0x1f, 0x1f, 0},
    [TOSART_FP6E3M2] = {"fp6e3m2", KIND_FLOAT, 1, 6, 2, 0x1f, 0x1f, 0},
    [TOSART_FP4E2M1] = {"fp4e2m1", KIND_FLOAT, 1, 4, 1, 0x7, 0x7, 0},
    [TOSART_FP8UE8M0] = {"fp8ue8m0", KIND_FLOAT, .size = 1, .bits = 8},
    [TOSART_MXINT8] = {"mxint8", KIND_FLOAT, .size = 1, .bits = 8},
};

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, SCALE_BIAS = 127, SCALE_NAN = 255, MXINT8_ONE = 64 };

static const type_info *info_of(tosart_type type) {
    bool known = (unsigned)type < (unsigned)COUNT_OF(types) && types[type].name;
    return &types[known ? type : TOSART_TYPE_UNKNOWN];
}

const char *tosart_version(void) {
    return TOSART_VERSION;
}

const char *tosart_type_name(tosart_type type) {
    return info_of(type)->name;
}

size_t tosart_type_size(tosart_type type) {
    return (size_t)info_of(type)->size;
}

bool type_is_float(tosart_type type) {
    return info_of(type)->kind == KIND_FLOAT;
}

int type_bits(tosart_type type) {
    return info_of(type)->bits;
}

int64_t type_max(tosart_type type) {
    const type_info *info = info_of(type);
    return (int64_t)((UINT64_C(1) << (info->bits - (info->kind != KIND_UNSIGNED && info->bits))) - 1);
}

int64_t type_min(tosart_type type) {
    return info_of(type)->kind == KIND_UNSIGNED ? 0 : -type_max(type) - 1;
}

static int bias_of(const type_info *format) {
    return (1 << (format->bits - format->fraction_bits - 2)) - 1;
}

int type_fraction_bits(tosart_type type) {
    return info_of(type)->fraction_bits;
}

double type_normal_min(tosart_type type) {
    if (type == TOSART_MXINT8 || type == TOSART_FP8UE8M0)
        return type == TOSART_MXINT8 ? 1.0 / MXINT8_ONE : ldexp(1, -SCALE_BIAS);
    return ldexp(1, 1 - bias_of(info_of(type)));
}

/* Both supported architectures are little-endian. */
static uint64_t load_bits(const type_info *info, const void *elements, int64_t index) {
    const uint8_t *at = (const uint8_t *)elements + index * info->size;
    uint64_t bits = 0;
    if (info->size == 1)
        bits = *at;
    else if (info->size == 2)
        memcpy(&bits, at, 2);
    else if (info->size == 4)
        memcpy(&bits, at, 4);
    else if (info->size == 8)
        memcpy(&bits, at, 8);
    return bits;
}

static void store_bits(const type_info *info, void *elements, int64_t index, uint64_t bits) {
    uint8_t *at = (uint8_t *)elements + index * info->size;
    if (info->size == 1)
        *at = (uint8_t)bits;
    else if (info->size == 2)
        memcpy(at, &bits, 2);
    else if (info->size == 4)
        memcpy(at, &bits, 4);
    else if (info->size == 8)
        memcpy(at, &bits, 8);
}

static int64_t wrap(const type_info *info, uint64_t bits) {
    int unused = (64 - info->bits) & 63;
    return info->kind == KIND_UNSIGNED ? (int64_t)(bits << unused >> unused) : (int64_t)(bits << unused) >> unused;
}

int64_t load_int(tosart_type type, const void *elements, int64_t index) {
    const type_info *info = info_of(type);
    uint64_t bits = load_bits(info, elements, index);
    return type == TOSART_BOOL ? bits != 0 : wrap(info, bits);
}

void store_int(tosart_type type, void *elements, int64_t index, int64_t value) {
    const type_info *info = info_of(type);
    store_bits(info, elements, index, (uint64_t)wrap(info, (uint64_t)value));
}

static double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double power_of_two(int exponent) {
    return double_from_bits((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

static double decode_small(const type_info *format, uint32_t bits) {
    uint32_t sign = 1u << (format->bits - 1), code = bits & (sign - 1);
    int exponent = (int)max64(code >> format->fraction_bits, 1);
    uint32_t significand = code - ((uint32_t)(exponent - 1) << format->fraction_bits);
    double magnitude = significand * power_of_two(exponent - bias_of(format) - format->fraction_bits);
    if (code > format->largest)
        magnitude = code == format->overflow && code != format->nan ? INFINITY : NAN;
    return double_from_bits(bits_of_double(magnitude) | (uint64_t)((bits & sign) != 0) << 63);
}

static uint32_t encode_small(const type_info *format, double value) {
    uint32_t sign = (uint32_t)(bits_of_double(value) >> 63) << (format->bits - 1);
    if (isnan(value))
        return sign | format->nan;
    double magnitude = fabs(value);
    int bias = bias_of(format);
    int exponent = (int)max64((int64_t)(bits_of_double(magnitude) >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS, 1 - bias);
    if (exponent > bias + 1)
        return sign | format->overflow;
    /* Adding a number whose last place is the format's makes the hardware round, and leaves the significand. */
    double anchor = power_of_two(exponent - format->fraction_bits + DOUBLE_FRACTION_BITS);
    uint32_t significand = (uint32_t)(bits_of_double(magnitude + anchor) - bits_of_double(anchor));
    uint32_t code = ((uint32_t)(exponent + bias - 1) << format->fraction_bits) + significand;
    return sign | (code > format->largest ? format->overflow : code);
}

/* FP8UE8M0 holds powers of two only: no zero, no sign and no infinity. */
static uint32_t encode_scale(double value) {
    if (!(value >= 0) || isinf(value))
        return SCALE_NAN;
    uint64_t rounded = bits_of_double(value) + (UINT64_C(1) << (DOUBLE_FRACTION_BITS - 1));
    return (uint32_t)clamp64((int64_t)(rounded << 1 >> (DOUBLE_FRACTION_BITS + 1)) - DOUBLE_BIAS + SCALE_BIAS, 0,
                             SCALE_NAN);
}

static int64_t round_saturating(double value, int64_t low, int64_t high) {
    if (isnan(value))
        return 0;
    return value <= (double)low ? low : value >= (double)high ? high : llrint(value);
}

double load_float(tosart_type type, const void *elements, int64_t index) {
    if (type == TOSART_FP32) {
        float value;
        memcpy(&value, (const char *)elements + index * 4, sizeof value);
        return value;
    }
    const type_info *format = info_of(type);
    uint64_t bits = load_bits(format, elements, index);
    if (format->fraction_bits)
        return decode_small(format, (uint32_t)bits);
    if (type == TOSART_FP8UE8M0)
        return bits == SCALE_NAN ? NAN : power_of_two((int)bits - SCALE_BIAS);
    return type == TOSART_MXINT8 ? (double)(int8_t)bits / MXINT8_ONE : double_from_bits(bits);
}

void store_float(tosart_type type, void *elements, int64_t index, double value) {
    const type_info *format = info_of(type);
    if (type == TOSART_FP32)
        memcpy((char *)elements + index * 4, &(float){(float)value}, sizeof(float));
    else if (format->fraction_bits)
        store_bits(format, elements, index, encode_small(format, value));
    else if (type == TOSART_FP8UE8M0)
        store_bits(format, elements, index, encode_scale(value));
    else if (type == TOSART_MXINT8)
        store_bits(format, elements, index, (uint64_t)round_saturating(value * MXINT8_ONE, INT8_MIN, INT8_MAX));
    else
        store_bits(format, elements, index, bits_of_double(value));
}

/* Flattened, so that the type's row is looked up once and not for each element. */
__attribute__((flatten)) void tosart_to_doubles(tosart_type type, const void *elements, size_t count, double *values) {
    os_float_mode callers_mode = os_use_standard_float_mode();
    if (type_is_float(type))
        for (size_t i = 0; i < count; i++)
            values[i] = load_float(type, elements, (int64_t)i);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = (double)load_int(type, elements, (int64_t)i);
    os_restore_float_mode(callers_mode);
}

__attribute__((flatten)) void tosart_from_doubles(tosart_type type, const double *values, size_t count,
                                                  void *elements) {
    os_float_mode callers_mode = os_use_standard_float_mode();
    int64_t low = type_min(type), high = type_max(type);
    if (type_is_float(type))
        for (size_t i = 0; i < count; i++)
            store_float(type, elements, (int64_t)i, values[i]);
    else
        for (size_t i = 0; i < count; i++)
            store_int(type, elements, (int64_t)i, round_saturating(values[i], low, high));
    os_restore_float_mode(callers_mode);
}
