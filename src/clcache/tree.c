/* Owning, copying and surveying a cache's tree. */
#include <string.h>

#include "clcache/schema.h"

typedef struct owned_cache {
    tosart_clcache cache;
    arena memory;
} owned_cache;

typedef struct creation {
    clcache_filler fill;
    const void *argument;
    arena memory;
    owned_cache *owned;
} creation;

static tosart_status create(void *argument, tosart_error *error) {
    creation *job = argument;
    job->owned = NEW(&job->memory, owned_cache);
    return job->fill(job->argument, &job->memory, &job->owned->cache, error);
}

tosart_status clcache_create(clcache_filler fill, const void *argument, const tosart_clcache **cache,
                             tosart_error *error) {
    creation job = {.fill = fill, .argument = argument};
    tosart_status status = arena_guard(create, &job, error);
    *cache = NULL;
    if (status != TOSART_OK) {
        arena_release(&job.memory);
        return status;
    }
    job.owned->memory = job.memory;
    *cache = &job.owned->cache;
    return TOSART_OK;
}

void tosart_clcache_release(const tosart_clcache *cache) {
    if (cache)
        arena_release(&((owned_cache *)cache)->memory);
}

static void copy_entry(arena *memory, const schema_table *table, void *entry, const void *source, int release) {
    for (const schema_field *field = table->fields; field < table->fields + table->count; field++) {
        if (release && !field_in_release(field, release))
            continue;
        field_value value = field_get(field, source);
        if (value.at && field->table) {
            char *elements = arena_alloc(memory, value.count, field->table->size);
            for (size_t i = 0; i < value.count; i++)
                copy_entry(memory, field->table, elements + i * field->table->size, field_element(field, value, i),
                           release);
            value.at = elements;
        } else if (value.at) {
            size_t bytes =
                field->kind == FIELD_STRING ? strlen(value.at) + 1 : value.count * field_element_bytes(field);
            value.at = arena_copy(memory, value.at, bytes);
        }
        field_set(field, entry, value);
    }
}

void clcache_copy(arena *memory, tosart_clcache *cache, const tosart_clcache *source, int release) {
    *cache = (tosart_clcache){.layout = source->layout ? arena_printf(memory, "%s", source->layout) : NULL};
    if (source->prefix.at)
        cache->prefix =
            (tosart_clcache_bytes){arena_copy(memory, source->prefix.at, source->prefix.count), source->prefix.count};
    copy_entry(memory, &cache_table, cache, source, release);
}

static void add_loss(arena *memory, lost_fields *losses, lost_field loss) {
    for (int i = 0; i < losses->count; i++)
        if (losses->at[i].field == loss.field) {
            losses->at[i].count += loss.count;
            return;
        }
    PUSH(memory, *losses, loss);
}

static void find_losses(arena *memory, const schema_table *table, const void *entry, int release, lost_fields *losses) {
    for (const schema_field *field = table->fields; field < table->fields + table->count; field++) {
        field_value value = field_get(field, entry);
        size_t count = field->table ? value.count : value.at || value.count;
        if (count && !field_in_release(field, release))
            add_loss(memory, losses, (lost_field){table, field, count});
        else if (field->table)
            for (size_t i = 0; i < value.count; i++)
                find_losses(memory, field->table, field_element(field, value, i), release, losses);
    }
}

lost_fields clcache_lost_fields(arena *memory, const tosart_clcache *cache, int release) {
    lost_fields losses = {0};
    find_losses(memory, &cache_table, cache, release, &losses);
    return losses;
}
