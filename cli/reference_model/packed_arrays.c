#include "reference_model/packed_arrays.h"

#include "arrays/array_file.h"
#include "common/report.h"

#include <stdlib.h>
#include <string.h>

/* 0 for a type that is not packed. Rows of these types are whole blocks, so they fill whole bytes. */
static int packed_bits(tosart_type type) {
    if (type == TOSART_FP6E2M3 || type == TOSART_FP6E3M2)
        return 6;
    if (type == TOSART_FP4E2M1)
        return 4;
    return type == TOSART_MXINT8 ? 8 : 0;
}

/* Copies the low `bits` of each of `count` fields into zeroed memory, from one spacing in bits to another. */
static void respace(const uint8_t *from, int from_spacing, uint8_t *to, int to_spacing, size_t count, int bits) {
    for (size_t i = 0; i < count; i++) {
        size_t source = i * (size_t)from_spacing, target = i * (size_t)to_spacing;
        for (int bit = 0; bit < bits; bit++, source++, target++)
            to[target / 8] |= (uint8_t)((from[source / 8] >> source % 8 & 1) << target % 8);
    }
}

uint8_t *unpack_array(npy_array *array, tosart_type type) {
    int bits = packed_bits(type);
    if (!bits || array->stored.kind != 'u' || array->stored.item_size != 1 || array->fortran || !array->rank ||
        !array->stored.count)
        return NULL;
    int64_t *row = &array->dims[array->rank - 1];
    if (*row * 8 % bits)
        die("%s: a uint8 array holds %s packed, but a row of %zu bytes is no whole number of values", array->origin,
            tosart_type_name(type), (size_t)*row);
    *row = *row * 8 / bits;
    array->stored.count = element_count(array->rank, array->dims);
    uint8_t *elements = allocate(array->stored.count, 1);
    respace(array->stored.items, bits, elements, 8, array->stored.count, bits);
    array->stored.items = elements;
    return elements;
}

void write_packed_tensor(const char *path, const tosart_tensor_info *tensor, const void *data) {
    int bits = packed_bits(tensor->type);
    if (!bits || !tensor->rank || tensor->dims[tensor->rank - 1] * bits % 8) {
        write_tensor(path, tensor, data);
        return;
    }
    int64_t dims[TOSART_MAX_RANK];
    memcpy(dims, tensor->dims, (size_t)tensor->rank * sizeof *dims);
    dims[tensor->rank - 1] = dims[tensor->rank - 1] * bits / 8;
    size_t count = element_count(tensor->rank, tensor->dims);
    uint8_t *packed = allocate(count, 1);
    respace(data, 8, packed, bits, count, bits);
    write_tensor(path, &(tosart_tensor_info){.type = TOSART_UINT8, .rank = tensor->rank, .dims = dims}, packed);
    free(packed);
    write_scales(path, tensor, data);
}
