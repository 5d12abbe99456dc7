/* Finds the FlatBuffer in a file: at its start, or after a 4-byte length. */
#include <string.h>

#include "formats/tosa/read/read.h"
#include "formats/tosa/read/source.h"

enum { PREFIX_BYTES = 4 };

bool tosa_has_identifier(const void *data, size_t size, bool size_prefixed) {
    size_t prefix = size_prefixed ? PREFIX_BYTES : 0;
    return data && size > prefix && fb_has_identifier((const char *)data + prefix, size - prefix, TOSA_IDENTIFIER);
}

static bool lists_main(fb_vector tables) {
    for (int i = 0; i < tables.count && !tables.reader->damage; i++)
        if (!strcmp(tosa_text(fb_table_at(tables, i), BLOCK_NAME), "main"))
            return true;
    return false;
}

/* Arm's serializer left the identifier out up to 0.40, and FlatBuffers' builders do unless they are told. */
static bool has_entry_block(fb_reader reader) {
    fb_vector children = fb_vector_of(fb_root(&reader), ROOT_REGIONS, 4);
    return lists_main(children) ||
           (children.count && lists_main(fb_vector_of(fb_table_at(children, 0), REGION_BLOCKS, 4)));
}

/* 0 for a file that is too short to have one. */
static uint32_t size_prefix(byte_span file) {
    uint32_t length = 0;
    if (file.size >= sizeof length)
        memcpy(&length, file.data, sizeof length);
    return length;
}

static bool starts_at_once(byte_span file) {
    return tosa_has_identifier(file.data, file.size, false) ||
           (!tosa_has_identifier(file.data, file.size, true) && has_entry_block(fb_open(file.data, file.size)));
}

bool tosa_recognises(byte_span file) {
    uint32_t length = size_prefix(file);
    return starts_at_once(file) || tosa_has_identifier(file.data, file.size, true) ||
           (length && length <= file.size - PREFIX_BYTES && has_entry_block(fb_open(file.data + PREFIX_BYTES, length)));
}

tosart_status tosa_open(byte_span file, fb_reader *reader, tosart_error *error) {
    *reader = fb_open(file.data, file.size);
    if (starts_at_once(file))
        return TOSART_OK;
    uint32_t length = size_prefix(file);
    if (length > file.size - PREFIX_BYTES)
        return fail(error, TOSART_INVALID_FILE, "is cut short: its size prefix says %u bytes, and %zu follow", length,
                    file.size - PREFIX_BYTES);
    *reader = fb_open(file.data + PREFIX_BYTES, length);
    return TOSART_OK;
}
