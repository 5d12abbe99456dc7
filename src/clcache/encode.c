#include "clcache/codec.h"
#include "flatbuffer/builder.h"

static fb_ref encode_entry(fb_builder *builder, const schema_table *table, const void *entry, int release);

static fb_field encode_field(fb_builder *builder, const schema_field *field, field_value value, int release) {
    if (field->kind == FIELD_NUMBER && value.count)
        return fb_scalar_field(value.count, sizeof(uint32_t));
    if (!value.at)
        return (fb_field){0};
    if (field->kind == FIELD_STRING)
        return fb_ref_field(fb_add_string(builder, value.at));
    if (!field->table)
        return fb_ref_field(fb_add_vector(builder, value.at, value.count, field_element_bytes(field)));
    fb_ref *refs = NEW_ARRAY(builder->memory, fb_ref, value.count);
    for (size_t i = 0; i < value.count; i++)
        refs[i] = encode_entry(builder, field->table, field_element(field, value, i), release);
    return fb_ref_field(fb_add_refs(builder, refs, (int)value.count));
}

static fb_ref encode_entry(fb_builder *builder, const schema_table *table, const void *entry, int release) {
    fb_field slots[FB_MAX_SLOTS];
    int count = 0;
    for (const schema_field *field = table->fields; field < table->fields + table->count; field++)
        if (field_in_release(field, release))
            slots[count++] = encode_field(builder, field, field_get(field, entry), release);
    return fb_add_table(builder, slots, count);
}

static tosart_status check_fit(arena *memory, const tosart_clcache *cache, int release, tosart_error *error) {
    const char *layout = cache->layout ? cache->layout : TOSART_CLCACHE_LAYOUT;
    lost_fields losses = clcache_lost_fields(memory, cache, release);
    if (losses.count)
        return fail(error, TOSART_INVALID_ARGUMENT, "layout %s has no field %s.%s; convert the cache first", layout,
                    losses.at[0].table->name, losses.at[0].field->name);
    if (release < RELEASE_BACKENDS && cache->backends.count > 1)
        return fail(error, TOSART_INVALID_ARGUMENT, "layout %s holds one backend, not %zu", layout,
                    cache->backends.count);
    if (cache->prefix.count && release >= RELEASE_NO_PREFIX)
        return fail(error, TOSART_INVALID_ARGUMENT, "layout %s has no prefix; convert the cache first", layout);
    if (cache->prefix.count && cache->prefix.count != PREFIX_BYTES)
        return fail(error, TOSART_INVALID_ARGUMENT, "a prefix has %d bytes, not %zu", PREFIX_BYTES,
                    cache->prefix.count);
    return TOSART_OK;
}

tosart_status clcache_encode(arena *memory, const tosart_clcache *cache, byte_span *bytes, tosart_error *error) {
    int release;
    TRY(release_parse(cache->layout, &release, error));
    TRY(check_fit(memory, cache, release, error));
    flat_cache flat = {.tuned = {cache->tuned.at, cache->tuned.count}};
    if (cache->backends.count)
        flat.backend = cache->backends.at[0];
    fb_builder builder = {.memory = memory};
    fb_ref root = release < RELEASE_BACKENDS ? encode_entry(&builder, &flat_table, &flat, release)
                                             : encode_entry(&builder, &cache_table, cache, release);
    byte_spans buffer;
    TRY(fb_finish(&builder, root, NULL, &buffer, error));
    size_t size = cache->prefix.count + spans_size(buffer.at, buffer.count);
    uint8_t *data = arena_alloc(memory, 1, size);
    spans_join(&(byte_span){cache->prefix.at, cache->prefix.count}, 1, data);
    spans_join(buffer.at, buffer.count, data + cache->prefix.count);
    *bytes = (byte_span){data, size};
    /* A file does not state its layout, and readers go by the names in its first entry. */
    if (clcache_decode(memory, *bytes, &(tosart_clcache){0}, NULL))
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "would be taken for another layout: its first backend or program lacks a name or version");
    return TOSART_OK;
}
