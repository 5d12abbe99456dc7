/* From an array's items, in whatever order, to a tensor's elements. */
#include "arrays/npy.h"

#include <string.h>

#define GATHERED_ITEMS 1024

size_t element_count(int rank, const int64_t *dims) {
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= (size_t)dims[axis];
    return count;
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

void npy_gather(const npy_array *array, size_t first, size_t count, void *items) {
    size_t size = array->stored.item_size;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *from = (const uint8_t *)array->stored.items + stored_position(array, first + i) * size;
        uint8_t *to = (uint8_t *)items + i * size;
        for (size_t byte = 0; byte < size; byte++)
            to[byte] = from[array->swapped ? size - 1 - byte : byte];
    }
}

static tosart_status encode(const npy_array *array, const tosart_encoding *encoding, size_t first, size_t count,
                            void *elements, tosart_error *error) {
    tosart_array part = array->stored;
    if (count == 0 || !(array->swapped || array->fortran)) {
        part.items = (const uint8_t *)part.items + first * part.item_size;
        part.first = first;
        part.count = count;
        return tosart_encode(encoding, &part, elements, error);
    }
    uint64_t gathered[GATHERED_ITEMS];
    part.items = gathered;
    for (size_t done = 0; done < count; done += part.count) {
        part.first = first + done;
        part.count = count - done < GATHERED_ITEMS ? count - done : GATHERED_ITEMS;
        npy_gather(array, part.first, part.count, gathered);
        TRY(tosart_encode(encoding, &part, (uint8_t *)elements + done * tosart_type_size(encoding->type), error));
    }
    return TOSART_OK;
}

tosart_status npy_read(const npy_array *array, const tosart_encoding *encoding, size_t first, size_t count,
                       void *elements, tosart_error *error) {
    tosart_status status = encode(array, encoding, first, count, elements, error);
    /* A change to the file explains any other failure, so it has the last word. */
    tosart_status change = file_check_unchanged(array->mapping, error);
    return within(error, change != TOSART_OK ? change : status, "%s", array->origin);
}
