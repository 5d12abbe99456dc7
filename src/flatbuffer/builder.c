#include "flatbuffer/builder.h"

#include <string.h>

/* A ref is the distance from an object's start to the buffer's end. The finished size is a multiple of
 * MAX_ALIGNMENT, so what is aligned from the end is aligned from the start. */
enum { MAX_ALIGNMENT = 16, CHUNK_BYTES = 64 << 10, LARGEST_COPY = 16 << 10 };

static void close_piece(fb_builder *builder) {
    if (builder->front != builder->piece_end)
        PUSH(builder->memory, builder->pieces,
             (byte_span){builder->front, (size_t)(builder->piece_end - builder->front)});
    builder->piece_end = builder->front;
}

/* Returns zeroed room in front of all that was added so far. */
static uint8_t *prepend(fb_builder *builder, size_t bytes) {
    if (!builder->low || bytes > (size_t)(builder->front - builder->low)) {
        close_piece(builder);
        size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        builder->low = arena_alloc(builder->memory, 1, capacity);
        builder->front = builder->piece_end = builder->low + capacity;
    }
    builder->size += bytes;
    return builder->front -= bytes;
}

static void prepend_scalar(fb_builder *builder, uint64_t value, size_t bytes) {
    memcpy(prepend(builder, bytes), &value, bytes);
}

static void prepend_ref(fb_builder *builder, fb_ref ref) {
    prepend_scalar(builder, builder->size + 4 - ref, 4);
}

/* Pads so that the front is aligned once `coming` more bytes are added. */
static void align(fb_builder *builder, size_t alignment, size_t coming) {
    prepend(builder, -(builder->size + coming) % alignment);
}

fb_ref fb_add_string(fb_builder *builder, const char *text) {
    if (!text)
        return 0;
    size_t length = strlen(text);
    align(builder, 4, length + 1);
    memcpy(prepend(builder, length + 1), text, length + 1);
    prepend_scalar(builder, length, 4);
    return builder->size;
}

fb_ref fb_add_vector(fb_builder *builder, const void *elements, size_t count, size_t element_bytes) {
    size_t bytes = count * element_bytes;
    align(builder, element_bytes == 1 ? MAX_ALIGNMENT : element_bytes > 4 ? element_bytes : 4, bytes);
    if (bytes > LARGEST_COPY) {
        close_piece(builder);
        PUSH(builder->memory, builder->pieces, (byte_span){elements, bytes});
        builder->size += bytes;
    } else if (bytes) {
        memcpy(prepend(builder, bytes), elements, bytes);
    }
    prepend_scalar(builder, count, 4);
    return builder->size;
}

fb_ref fb_add_refs(fb_builder *builder, const fb_ref *refs, int count) {
    align(builder, 4, 0);
    for (int i = count - 1; i >= 0; i--)
        prepend_ref(builder, refs[i]);
    prepend_scalar(builder, (uint64_t)count, 4);
    return builder->size;
}

static fb_ref share_vtable(fb_builder *builder, fb_vtable vtable) {
    for (int i = 0; i < builder->vtables.count; i++)
        if (!memcmp(builder->vtables.at[i].words, vtable.words, sizeof vtable.words))
            return builder->vtables.at[i].ref;
    memcpy(prepend(builder, vtable.words[0]), vtable.words, vtable.words[0]);
    vtable.ref = builder->size;
    if (builder->vtables.count < FB_SHARED_VTABLES)
        PUSH(builder->memory, builder->vtables, vtable);
    return vtable.ref;
}

fb_ref fb_add_table(fb_builder *builder, const fb_field *fields, int count) {
    while (count && !fields[count - 1].bytes)
        count--;
    /* The widest fields come first, straight after the offset of the vtable, so that none needs padding. */
    fb_vtable vtable = {.words = {(uint16_t)(4 + 2 * count), 4}};
    size_t alignment = 4;
    for (size_t bytes = 8; bytes; bytes /= 2)
        for (int slot = 0; slot < count; slot++)
            if (fields[slot].bytes == bytes) {
                vtable.words[2 + slot] = vtable.words[1];
                vtable.words[1] += bytes;
                alignment = bytes > alignment ? bytes : alignment;
            }
    align(builder, alignment, vtable.words[1] - 4U);
    uint8_t *table = prepend(builder, vtable.words[1]);
    fb_ref ref = builder->size;
    for (int slot = 0; slot < count; slot++) {
        size_t offset = vtable.words[2 + slot];
        uint64_t value = fields[slot].is_ref ? ref - offset - fields[slot].value : fields[slot].value;
        memcpy(table + offset, &value, fields[slot].bytes);
    }
    uint64_t to_vtable = share_vtable(builder, vtable) - ref;
    memcpy(table, &to_vtable, 4);
    return ref;
}

tosart_status fb_finish(fb_builder *builder, fb_ref root, const char *identifier, byte_spans *pieces,
                        tosart_error *error) {
    align(builder, MAX_ALIGNMENT, identifier ? 8 : 4);
    if (identifier)
        memcpy(prepend(builder, 4), identifier, 4);
    prepend_ref(builder, root);
    close_piece(builder);
    if (builder->size >= INT32_MAX)
        return fail(error, TOSART_LIMIT, "would take %llu bytes, and a FlatBuffer holds less than 2 GB",
                    (unsigned long long)builder->size);
    *pieces = (byte_spans){0};
    for (int i = builder->pieces.count - 1; i >= 0; i--)
        PUSH(builder->memory, *pieces, builder->pieces.at[i]);
    return TOSART_OK;
}
