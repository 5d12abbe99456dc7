#include <string.h>

#include "clcache/codec.h"
#include "flatbuffer/reader.h"

typedef struct decoder {
    arena *memory;
    int release;
    bool met_unknown_field; /* which a later layout may have */
    tosart_error *error;
} decoder;

static tosart_status decode_entry(decoder *d, const schema_table *table, fb_table source, void *entry);

static bool holds_string(fb_table table, int slot) {
    const char *text = fb_string(table, slot);
    return text && strlen(text) == (size_t)fb_vector_of(table, slot, 1).count;
}

static tosart_status decode_tables(decoder *d, const schema_field *field, fb_vector list, field_value *value) {
    char *elements = arena_alloc(d->memory, (size_t)list.count, field->table->size);
    *value = (field_value){elements, (size_t)list.count};
    for (int i = 0; i < list.count; i++, elements += field->table->size)
        TRY(within(d->error, decode_entry(d, field->table, fb_table_at(list, i), elements), "%s[%d]", field->name, i));
    return TOSART_OK;
}

static tosart_status decode_field(decoder *d, const schema_field *field, fb_table source, int slot,
                                  field_value *value) {
    if (field->kind == FIELD_NUMBER) {
        value->count = fb_scalar(source, slot, sizeof(uint32_t), 0);
    } else if (field->kind == FIELD_STRING) {
        value->at = fb_string(source, slot);
        if (value->at && !holds_string(source, slot))
            return fail(d->error, TOSART_INVALID_FILE, "%s: is damaged: a string holds a zero byte", field->name);
    } else {
        fb_vector list = fb_vector_of(source, slot, field->kind == FIELD_BYTES ? 1 : sizeof(uint32_t));
        *value = (field_value){list.data, (size_t)list.count};
        if (list.data && field->kind == FIELD_TABLES)
            return decode_tables(d, field, list, value);
        /* Binaries stay in place, but a copy of the cache would repeat those that are shared. */
        if (field->kind == FIELD_BYTES)
            fb_spend(source.reader, value->count);
        else if (list.data)
            value->at = arena_copy(d->memory, list.data, value->count * sizeof(uint32_t));
    }
    return within(d->error, fb_status(source.reader, d->error), "%s", field->name);
}

static tosart_status decode_entry(decoder *d, const schema_table *table, fb_table source, void *entry) {
    TRY(fb_status(source.reader, d->error));
    int slot = 0;
    for (const schema_field *field = table->fields; field < table->fields + table->count; field++)
        if (field_in_release(field, d->release)) {
            field_value value = {0};
            TRY(decode_field(d, field, source, slot++, &value));
            field_set(field, entry, value);
        }
    /* Skipping a field would lose it at the next update. */
    fb_spend(source.reader, 2 * (uint64_t)source.slots);
    for (; slot < source.slots; slot++)
        if (fb_has(source, slot)) {
            d->met_unknown_field = true;
            return fail(d->error, TOSART_INVALID_FILE, "no layout up to MNN 3.6 has a field in slot %d of %s", slot,
                        table->name);
        }
    return TOSART_OK;
}

static tosart_status decode_as(decoder *d, byte_span bytes, tosart_clcache *cache) {
    fb_reader reader = fb_open(bytes.data, bytes.size);
    if (d->release >= RELEASE_BACKENDS)
        return decode_entry(d, &cache_table, fb_root(&reader), cache);
    flat_cache *flat = NEW(d->memory, flat_cache);
    TRY(decode_entry(d, &flat_table, fb_root(&reader), flat));
    cache->backends.at = &flat->backend;
    cache->backends.count = 1;
    cache->tuned.at = flat->tuned.at;
    cache->tuned.count = flat->tuned.count;
    return TOSART_OK;
}

/* Within a family, each layout holds all that the one before it does. */
static const char *const flat_family[] = {"1.1.0", "1.1.4", "1.2.0", "1.2.6", "2.9.2", "2.9.4", NULL};
static const char *const versioned_family[] = {"3.2.0", "3.1.3", NULL};
static const char *const current_family[] = {"3.2.1", "3.5.0", NULL};

static fb_table first_table(fb_table table, int slot) {
    fb_vector list = fb_vector_of(table, slot, sizeof(uint32_t));
    return list.count ? fb_table_at(list, 0) : (fb_table){.reader = table.reader};
}

/* Goes by whether root slot 0 holds BackendInfo or Shader; NULL if it holds nothing. */
static const char *const *guess_family(byte_span bytes) {
    fb_reader reader = fb_open(bytes.data, bytes.size);
    fb_table root = fb_root(&reader), first = first_table(root, 0);
    if (fb_has(root, 2) || fb_has(root, 3) || fb_has(root, 4))
        return flat_family;
    if (!first.position)
        return NULL;
    bool named = holds_string(first, 0), may_be_backend = named || !fb_vector_of(first, 0, 1).data;
    if (first_table(first, 1).position)
        return current_family;
    if (!holds_string(first, 1) || !*fb_string(first, 1))
        return may_be_backend ? current_family : flat_family;
    int release = named ? release_number(fb_string(first, 0)) : 0;
    if (!release)
        return flat_family;
    return release < RELEASE_NO_PRE_PARAMS ? versioned_family + 1 : versioned_family;
}

static tosart_status decode_family(arena *memory, byte_span bytes, const char *const *family, tosart_clcache *cache,
                                   tosart_error *error) {
    for (const char *const *layout = family;; layout++) {
        decoder d = {.memory = memory, .release = release_number(*layout), .error = error};
        *cache = (tosart_clcache){.layout = *layout};
        tosart_status status = decode_as(&d, bytes, cache);
        if (!d.met_unknown_field || !layout[1])
            return status;
    }
}

static tosart_status decode_buffer(arena *memory, byte_span bytes, tosart_clcache *cache, tosart_error *error) {
    const char *const *family = guess_family(bytes);
    tosart_status status = decode_family(memory, bytes, family ? family : current_family + 1, cache, error);
    if (status != TOSART_OK && !family && decode_family(memory, bytes, flat_family, cache, NULL) == TOSART_OK)
        return TOSART_OK;
    return status;
}

static bool decode_after_prefix(arena *memory, byte_span bytes, tosart_clcache *cache) {
    if (bytes.size <= PREFIX_BYTES ||
        decode_family(memory, (byte_span){bytes.data + PREFIX_BYTES, bytes.size - PREFIX_BYTES}, flat_family, cache,
                      NULL) ||
        release_number(cache->layout) >= RELEASE_NO_PREFIX)
        return false;
    cache->prefix = (tosart_clcache_bytes){bytes.data, PREFIX_BYTES};
    return true;
}

tosart_status clcache_decode(arena *memory, byte_span bytes, tosart_clcache *cache, tosart_error *error) {
    if (!bytes.size)
        return fail(error, TOSART_INVALID_FILE, "is empty");
    tosart_status status = decode_buffer(memory, bytes, cache, error);
    if (status == TOSART_OK || decode_after_prefix(memory, bytes, cache))
        return TOSART_OK;
    return within(error, status, "not a sound CLCache file");
}
