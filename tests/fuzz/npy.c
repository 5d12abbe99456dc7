/* A .npy file through the command's reader, into every element type, and back through its writer. */
#include "arrays/npy.h"

#include <stdlib.h>
#include <string.h>

#include "fuzzer.h"

static void expect(bool holds) {
    if (!holds)
        abort();
}

/* --batch reads an array in pieces, which must add up to the whole. */
static void read_in_pieces(const npy_array *array, const tosart_encoding *tensor, const uint8_t *whole) {
    size_t size = tosart_type_size(tensor->type), first = array->stored.count / 3, count = array->stored.count - first;
    uint8_t *piece = malloc(count * size);
    tosart_error error;
    expect(npy_read(array, tensor, first, count, piece, &error) == TOSART_OK);
    expect(memcmp(piece, whole + first * size, count * size) == 0);
    free(piece);
}

static void write_and_parse(const npy_array *array, tosart_type type, const uint8_t *elements) {
    char *file = NULL;
    size_t file_bytes = 0, bytes = array->stored.count * tosart_type_size(type);
    FILE *stream = open_memstream(&file, &file_bytes);
    npy_write_header(stream, type, array->rank, array->dims);
    fwrite(elements, 1, bytes, stream);
    fclose(stream);
    npy_array again;
    tosart_error error;
    expect(npy_parse(file, file_bytes, "written", &again, &error) == TOSART_OK);
    expect(again.rank == array->rank && memcmp(again.dims, array->dims, sizeof(int64_t) * again.rank) == 0);
    expect(again.stored.count * again.stored.item_size == bytes && memcmp(again.stored.items, elements, bytes) == 0);
    free(file);
}

static void read_as(const npy_array *array, tosart_type type) {
    tosart_encoding tensor = {.name = "x", .type = type};
    uint8_t *elements = malloc(array->stored.count * tosart_type_size(type));
    tosart_error error;
    if (npy_read(array, &tensor, 0, array->stored.count, elements, &error) == TOSART_OK) {
        read_in_pieces(array, &tensor, elements);
        write_and_parse(array, type, elements);
    } else {
        expect(strncmp(error.message, "x.npy: ", 7) == 0);
    }
    free(elements);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    npy_array array;
    tosart_error error;
    if (npy_parse(data, size, "x.npy", &array, &error) != TOSART_OK) {
        expect(strncmp(error.message, "x.npy: ", 7) == 0);
        return 0;
    }
    for (tosart_type type = TOSART_BOOL; type <= TOSART_FP64; type++) {
        if (tosart_type_size(type))
            read_as(&array, type);
    }
    return 0;
}
