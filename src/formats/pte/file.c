/* Finds a program's tables, and its bytes: within the FlatBuffer, or in the segments that follow it. */
#include <string.h>

#include "formats/pte/method.h"

const char *pte_text(fb_table table, int slot) {
    const char *text = fb_string(table, slot);
    return text ? text : "";
}

tosart_status pte_table_at(pte_method *method, fb_vector tables, int64_t index, const char *what, fb_table *table) {
    *table = (fb_table){.reader = &method->reader};
    if (index < 0 || index >= tables.count)
        return fail(method->error, TOSART_INVALID_FILE, "refers to %s %lld, and has %d", what, (long long)index,
                    tables.count);
    *table = fb_table_at(tables, (int)index);
    return TOSART_OK;
}

static uint64_t load_offset(const uint8_t *bytes) {
    uint64_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

static tosart_status read_segment(pte_method *method, uint32_t index, byte_span *bytes) {
    byte_span file = method->file;
    fb_table segment;
    TRY(pte_table_at(method, fb_vector_of(method->program, PTE_PROGRAM_SEGMENTS, 4), index, "segment", &segment));
    if (file.size < PTE_SEGMENT_BASE_AT + sizeof(uint64_t) ||
        memcmp(file.data + PTE_HEADER_AT, PTE_HEADER_MAGIC, strlen(PTE_HEADER_MAGIC)))
        return fail(method->error, TOSART_INVALID_FILE, "has segments, but no header that says where they begin");
    uint64_t base = load_offset(file.data + PTE_SEGMENT_BASE_AT);
    uint64_t offset = fb_scalar(segment, PTE_SEGMENT_OFFSET, 8, 0);
    uint64_t size = fb_scalar(segment, PTE_SEGMENT_SIZE, 8, 0);
    if (base > file.size || offset > file.size - base || size > file.size - base - offset)
        return fail(method->error, TOSART_INVALID_FILE, "is cut short: segment %u ends after the file's %zu bytes",
                    index, file.size);
    *bytes = (byte_span){file.data + base + offset, size};
    return TOSART_OK;
}

static tosart_status read_buffer(pte_method *method, int slot, uint32_t index, byte_span *bytes) {
    fb_table buffer;
    TRY(pte_table_at(method, fb_vector_of(method->program, slot, 4), index, "buffer", &buffer));
    fb_vector contents = fb_vector_of(buffer, PTE_BUFFER_BYTES, 1);
    *bytes = (byte_span){contents.data, (size_t)contents.count};
    return TOSART_OK;
}

tosart_status pte_partition_bytes(pte_method *method, fb_table delegate, byte_span *bytes) {
    fb_table reference = fb_child(delegate, PTE_DELEGATE_DATA);
    uint32_t index = (uint32_t)fb_int32(reference, PTE_DATA_INDEX, 0);
    if (fb_bool(reference, PTE_DATA_IS_IN_SEGMENT, false))
        return read_segment(method, index, bytes);
    return read_buffer(method, PTE_PROGRAM_INLINE_DATA, index, bytes);
}

tosart_status pte_constant_bytes(pte_method *method, uint32_t index, byte_span *bytes) {
    fb_table constants = fb_child(method->program, PTE_PROGRAM_CONSTANT_SEGMENT);
    fb_vector offsets = fb_vector_of(constants, PTE_CONSTANTS_OFFSETS, sizeof(uint64_t));
    if (!offsets.count)
        return read_buffer(method, PTE_PROGRAM_CONSTANT_BUFFERS, index, bytes);
    if (index >= (uint32_t)offsets.count)
        return fail(method->error, TOSART_INVALID_FILE, "refers to constant %u, and has %d", index, offsets.count);
    byte_span segment = {0};
    TRY(read_segment(method, (uint32_t)fb_int32(constants, PTE_CONSTANTS_SEGMENT, 0), &segment));
    uint64_t offset = load_offset(offsets.data + index * sizeof offset);
    if (offset > segment.size)
        return fail(method->error, TOSART_INVALID_FILE, "constant %u begins after the end of its segment", index);
    *bytes = (byte_span){segment.data + offset, segment.size - offset};
    return TOSART_OK;
}
