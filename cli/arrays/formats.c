#include "arrays/formats.h"

#include "arrays/npy.h"
#include "base/elements.h"

#include <inttypes.h>
#include <string.h>

static void begin_npy(FILE *stream, const char *identifier, const file_heading *heading) {
    (void)identifier;
    npy_write_header(stream, heading->encoding.type, heading->rank, heading->dims);
}

static void write_raw(FILE *stream, tosart_type type, const void *elements, size_t first, size_t count) {
    (void)first;
    fwrite(elements, tosart_type_size(type), count, stream);
}

static int hex_digits(tosart_type type) {
    return (type_bits(type) + 3) / 4;
}

static size_t hex_line_bytes(tosart_type type) {
    return (size_t)hex_digits(type) + 1;
}

/* For $readmemh: one element a line, at the width that the specification gives its type. */
static void write_hex(FILE *stream, tosart_type type, const void *elements, size_t first, size_t count) {
    (void)first;
    size_t size = tosart_type_size(type);
    uint64_t mask = UINT64_MAX >> (64 - type_bits(type));
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const uint8_t *)elements + i * size, size);
        fprintf(stream, "%0*" PRIx64 "\n", hex_digits(type), bits & mask);
    }
}

const file_format npy_format = {"npy", ".npy", begin_npy, tosart_type_size, write_raw, ""};
const file_format raw_format = {"raw", ".bin", NULL, tosart_type_size, write_raw, ""};
const file_format hex_format = {"hex", ".hex", NULL, hex_line_bytes, write_hex, ""};
