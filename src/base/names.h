/* A hash map from strings to pointers. */
#pragma once

#include "base/arena.h"

typedef struct name_entry name_entry;

/* All zeros is an empty map. */
typedef struct name_map {
    name_entry *entries;
    size_t count, capacity;
} name_map;

/* NULL if the name is absent. */
void *names_find(const name_map *map, const char *name);
/* Sets the name's value and returns the one it had, or NULL. The name is not copied. */
void *names_put(arena *memory, name_map *map, const char *name, void *value);
/* The same two, for names that are any bytes. */
void *names_find_bytes(const name_map *map, const void *name, size_t size);
void *names_put_bytes(arena *memory, name_map *map, const void *name, size_t size, void *value);
/* Adds a name that the map does not hold yet, "<base>/<suffix>" or that with a number, and returns it. The name is
 * allocated from `text_memory`. */
const char *names_invent(arena *memory, name_map *map, arena *text_memory, const char *base, const char *suffix);
