#include "base/names.h"

#include <string.h>

struct name_entry {
    const char *name;
    void *value;
    uint64_t hash;
};

/* Seeded by an address, which varies from run to run, so that no fixed file has names that always collide. */
static uint64_t hash_of(const char *name) {
    uint64_t hash = (uintptr_t)&hash_of;
    for (; *name; name++) {
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

/* The name's entry, or the free one where it belongs. */
static name_entry *entry_for(const name_map *map, const char *name, uint64_t hash) {
    for (size_t index = hash;; index++) {
        name_entry *entry = &map->entries[index & (map->capacity - 1)];
        if (!entry->name || (entry->hash == hash && !strcmp(entry->name, name)))
            return entry;
    }
}

static void grow(arena *memory, name_map *map) {
    name_map larger = {.count = map->count, .capacity = map->capacity ? 4 * map->capacity : 8};
    larger.entries = NEW_ARRAY(memory, name_entry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].name)
            *entry_for(&larger, map->entries[i].name, map->entries[i].hash) = map->entries[i];
    *map = larger;
}

void *names_find(const name_map *map, const char *name) {
    return map->count ? entry_for(map, name, hash_of(name))->value : NULL;
}

void *names_put(arena *memory, name_map *map, const char *name, void *value) {
    if (4 * map->count >= 3 * map->capacity)
        grow(memory, map);
    uint64_t hash = hash_of(name);
    name_entry *entry = entry_for(map, name, hash);
    void *previous = entry->value;
    map->count += !entry->name;
    *entry = (name_entry){name, value, hash};
    return previous;
}

const char *names_invent(arena *memory, name_map *map, arena *text_memory, const char *base, const char *suffix) {
    char *name = arena_printf(text_memory, "%s/%s", base, suffix);
    for (int attempt = 0; names_find(map, name); attempt++)
        name = arena_printf(text_memory, "%s/%s_%zu_%d", base, suffix, map->count, attempt);
    names_put(memory, map, name, name);
    return name;
}
