#include "base/names.h"

#include <stdbool.h>
#include <string.h>

struct name_entry {
    const void *name;
    size_t size;
    void *value;
    uint64_t hash;
};

/* Seeded by an address, which varies from run to run, so that no fixed file has names that always collide. */
static uint64_t hash_of(const void *name, size_t size) {
    uint64_t hash = (uintptr_t)&hash_of;
    const uint8_t *bytes = name;
    for (size_t done = 0; done < size;) {
        uint32_t piece = bytes[done];
        bool has_word = size - done >= sizeof piece;
        if (has_word)
            memcpy(&piece, bytes + done, sizeof piece);
        done += has_word ? sizeof piece : 1;
        hash = (hash ^ piece) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

/* The entry that has the name of `wanted`, or the free one where it belongs. */
static name_entry *entry_for(const name_map *map, const name_entry *wanted) {
    for (size_t index = wanted->hash;; index++) {
        name_entry *entry = &map->entries[index & (map->capacity - 1)];
        if (!entry->name)
            return entry;
        if (entry->hash == wanted->hash && entry->size == wanted->size &&
            !memcmp(entry->name, wanted->name, wanted->size))
            return entry;
    }
}

static void grow(arena *memory, name_map *map) {
    name_map larger = {.count = map->count, .capacity = map->capacity ? 4 * map->capacity : 8};
    larger.entries = NEW_ARRAY(memory, name_entry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].name)
            *entry_for(&larger, &map->entries[i]) = map->entries[i];
    *map = larger;
}

void *names_find_bytes(const name_map *map, const void *name, size_t size) {
    return map->count ? entry_for(map, &(name_entry){name, size, NULL, hash_of(name, size)})->value : NULL;
}

void *names_put_bytes(arena *memory, name_map *map, const void *name, size_t size, void *value) {
    if (4 * map->count >= 3 * map->capacity)
        grow(memory, map);
    name_entry added = {name, size, value, hash_of(name, size)};
    name_entry *entry = entry_for(map, &added);
    void *previous = entry->value;
    map->count += !entry->name;
    *entry = added;
    return previous;
}

void *names_find(const name_map *map, const char *name) {
    return names_find_bytes(map, name, strlen(name));
}

void *names_put(arena *memory, name_map *map, const char *name, void *value) {
    return names_put_bytes(memory, map, name, strlen(name), value);
}

const char *names_invent(arena *memory, name_map *map, arena *text_memory, const char *base, const char *suffix) {
    char *name = arena_printf(text_memory, "%s/%s", base, suffix);
    for (int attempt = 0; names_find(map, name); attempt++)
        name = arena_printf(text_memory, "%s/%s_%zu_%d", base, suffix, map->count, attempt);
    names_put(memory, map, name, name);
    return name;
}
