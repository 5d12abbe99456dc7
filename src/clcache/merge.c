/* The first cache is kept as it is, repeated entries and all, and the others are folded into it. */
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "clcache/checksum.h"
#include "clcache/schema.h"

/* One device's tunings for a key. MNN takes the first that it meets under any driver, so they must agree. */
typedef struct rivals {
    const tosart_clcache_tuning *fastest;
    bool changed;
} rivals;

typedef struct merged_entry {
    const void *entry;
    rivals *rivals; /* tunings only */
} merged_entry;

typedef struct merged_list {
    bool present;
    LIST(merged_entry *) entries;
} merged_list;

typedef struct merged_backend {
    const tosart_clcache_backend *first;
    merged_list *lists;       /* one for each field of backend_table */
    const char *scope;        /* leads the keys of its entries */
    const char *device_scope; /* the same, for all of the device's drivers */
} merged_backend;

typedef struct merger {
    arena *memory;
    text_buffer key;
    name_map entries, backends_by_key, devices, rivals;
    LIST(merged_backend *) backends;
    merged_list tuned;
    bool is_first;
} merger;

static void spell_key(text_buffer *key, const schema_table *table, const void *entry) {
    for (const schema_field *field = table->fields; field < table->fields + table->count; field++) {
        field_value value = field_get(field, entry);
        if (!field->is_key || (table == &program_table && is_checksum(value.at)))
            value = (field_value){0};
        if (field->kind == FIELD_STRING && value.at)
            text_add(key, "%zu:%s", strlen(value.at), (const char *)value.at);
        else
            text_add(key, "%zu:", value.count);
        for (size_t i = 0; value.at && i < value.count; i++)
            if (field->table)
                spell_key(key, field->table, field_element(field, value, i));
            else
                text_add(key, "%u,", ((const uint32_t *)value.at)[i]);
    }
}

static const char *key_of(merger *m, const char *scope, const schema_table *table, const void *entry) {
    m->key.length = 0;
    text_add(&m->key, "%s%s", scope, table->name);
    spell_key(&m->key, table, entry);
    return arena_copy(m->memory, m->key.text, m->key.length + 1);
}

/* Subtracting 1 makes a time that was not measured the slowest. */
static bool is_faster(const tosart_clcache_tuning *tuning, const tosart_clcache_tuning *other) {
    return tuning->time_cost - 1U < other->time_cost - 1U;
}

static bool wins(const schema_table *table, const void *later, const void *earlier) {
    if (table == &tuning_table)
        return is_faster(later, earlier);
    return table != &program_table || program_is_intact(later) || !program_is_intact(earlier);
}

static void join_rivals(merger *m, const char *device_scope, merged_entry *merged) {
    const char *key = key_of(m, device_scope, &tuning_table, merged->entry);
    merged->rivals = names_find(&m->rivals, key);
    if (!merged->rivals) {
        merged->rivals = NEW(m->memory, rivals);
        names_put(m->memory, &m->rivals, key, merged->rivals);
    }
    if (!merged->rivals->fastest || is_faster(merged->entry, merged->rivals->fastest))
        merged->rivals->fastest = merged->entry;
    merged->rivals->changed |= !m->is_first;
}

static void add_entries(merger *m, const merged_backend *backend, merged_list *list, const schema_field *field,
                        const void *parent) {
    field_value value = field_get(field, parent);
    list->present |= value.at && (!backend || backend->first == parent);
    for (size_t i = 0; i < value.count; i++) {
        const void *entry = field_element(field, value, i);
        const char *key = key_of(m, backend ? backend->scope : "", field->table, entry);
        merged_entry *merged = names_find(&m->entries, key);
        bool is_best = !merged || wins(field->table, entry, merged->entry);
        if (!merged || m->is_first) {
            merged = NEW(m->memory, merged_entry);
            PUSH(m->memory, list->entries, merged);
        } else if (!is_best) {
            continue;
        }
        merged->entry = entry;
        if (is_best)
            names_put(m->memory, &m->entries, key, merged);
        if (backend && field->table == &tuning_table)
            join_rivals(m, backend->device_scope, merged);
    }
}

static merged_backend *place_backend(merger *m, const tosart_clcache_backend *backend) {
    const char *key = key_of(m, "", &backend_table, backend);
    merged_backend *twin = names_find(&m->backends_by_key, key);
    if (twin && !m->is_first)
        return twin;
    tosart_clcache_backend device = {.device_name = backend->device_name, .mnn_version = backend->mnn_version};
    const char *device_key = key_of(m, "", &backend_table, &device);
    const merged_backend *sibling = names_find(&m->devices, device_key);
    const char *scope = arena_printf(m->memory, "%d", m->backends.count);
    merged_backend *merged = NEW(m->memory, merged_backend);
    *merged = (merged_backend){backend, NEW_ARRAY(m->memory, merged_list, backend_table.count),
                               twin ? twin->scope : scope, sibling ? sibling->device_scope : scope};
    names_put(m->memory, &m->backends_by_key, key, merged);
    names_put(m->memory, &m->devices, device_key, merged);
    PUSH(m->memory, m->backends, merged);
    return merged;
}

static void add_cache(merger *m, const tosart_clcache *cache) {
    for (size_t i = 0; i < cache->backends.count; i++) {
        merged_backend *backend = place_backend(m, &cache->backends.at[i]);
        for (int f = 0; f < backend_table.count; f++)
            if (backend_table.fields[f].table)
                add_entries(m, backend, &backend->lists[f], &backend_table.fields[f], &cache->backends.at[i]);
    }
    add_entries(m, NULL, &m->tuned, tuned_field, cache);
}

static void finish_list(merger *m, const merged_list *list, const schema_field *field, void *parent) {
    if (!list->present && !list->entries.count)
        return;
    size_t size = field->table->size, count = (size_t)list->entries.count;
    char *elements = arena_alloc(m->memory, count, size);
    for (size_t i = 0; i < count; i++) {
        const merged_entry *merged = list->entries.at[i];
        memcpy(elements + i * size, merged->rivals && merged->rivals->changed ? merged->rivals->fastest : merged->entry,
               size);
    }
    field_set(field, parent, (field_value){elements, count});
}

static void finish(merger *m, tosart_clcache *result) {
    tosart_clcache_backend *backends = NEW_ARRAY(m->memory, tosart_clcache_backend, m->backends.count);
    for (int i = 0; i < m->backends.count; i++) {
        backends[i] = *m->backends.at[i]->first;
        for (int f = 0; f < backend_table.count; f++)
            finish_list(m, &m->backends.at[i]->lists[f], &backend_table.fields[f], &backends[i]);
    }
    result->backends.at = result->backends.at ? backends : NULL;
    result->backends.count = (size_t)m->backends.count;
    finish_list(m, &m->tuned, tuned_field, result);
}

typedef enum layout_family { LAYOUTS_FLAT, LAYOUTS_VERSIONED, LAYOUTS_CURRENT } layout_family;

static layout_family family_of(int release) {
    if (release < RELEASE_BACKENDS)
        return LAYOUTS_FLAT;
    return release < RELEASE_SOURCE_HASH ? LAYOUTS_VERSIONED : LAYOUTS_CURRENT;
}

/* Gives `result` the layout that holds both. */
static tosart_status widen_layout(tosart_clcache *result, const tosart_clcache *cache, tosart_error *error) {
    int release, so_far = release_number(result->layout);
    TRY(release_parse(cache->layout, &release, error));
    if (result->backends.count && !cache->backends.count)
        return TOSART_OK;
    if (result->backends.count && family_of(release) != family_of(so_far))
        return fail(error, TOSART_UNSUPPORTED, "layout %s does not mix with layout %s; convert one of them first",
                    result->layout ? result->layout : TOSART_CLCACHE_LAYOUT,
                    cache->layout ? cache->layout : TOSART_CLCACHE_LAYOUT);
    /* 3.2.0 is the one layout that only dropped a field. */
    if (!result->backends.count || (family_of(release) == LAYOUTS_VERSIONED ? release < so_far : release > so_far))
        result->layout = cache->layout;
    if (cache->backends.at)
        result->backends = cache->backends;
    if (cache->prefix.count)
        result->prefix = cache->prefix;
    if (release_number(result->layout) >= RELEASE_NO_PREFIX)
        result->prefix = (tosart_clcache_bytes){0};
    return TOSART_OK;
}

typedef struct merge_job {
    const tosart_clcache *const *caches;
    size_t count;
    arena *scratch;
} merge_job;

static tosart_status fill_merged(const void *argument, arena *memory, tosart_clcache *cache, tosart_error *error) {
    const merge_job *job = argument;
    merger m = {.memory = job->scratch, .key = {.memory = job->scratch}};
    tosart_clcache result = {0};
    for (size_t i = 0; i < job->count; i++) {
        TRY(widen_layout(&result, job->caches[i], error));
        m.is_first = i == 0;
        add_cache(&m, job->caches[i]);
    }
    finish(&m, &result);
    clcache_copy(memory, cache, &result, 0);
    return TOSART_OK;
}

tosart_status tosart_clcache_merge(const tosart_clcache *const *caches, size_t count, const tosart_clcache **merged,
                                   tosart_error *error) {
    arena scratch = {0};
    tosart_status status = clcache_create(fill_merged, &(merge_job){caches, count, &scratch}, merged, error);
    arena_release(&scratch);
    return status;
}
