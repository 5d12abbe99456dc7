/* What the programs of one model share: folded constants and packed weights, each made once for any input shapes. */
#pragma once

#include "base/arena.h"

typedef struct shared_store shared_store;

/* It ends with `owner`, and has that arena's limit. */
shared_store *store_create(arena *owner);

/* A key is everything that an entry's bytes depend on, as a list of numbers. All zeros is an empty one. */
typedef LIST(int64_t) store_key;

/* For a struct, mind that its padding is set too. */
void store_key_add_bytes(arena *memory, store_key *key, const void *data, size_t bytes);
#define STORE_KEY_ADD(memory, key, ...) \
    store_key_add_bytes(memory, key, (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}))

/* Gets zeroed memory as from arena_buffer, and may not allocate. If it returns false, the entry stays NULL. */
typedef bool store_filler(const void *argument, void *entry);

/* The entry of that key, size and filler. It is made now if there is none. */
const void *store_get(shared_store *store, const store_key *key, size_t bytes, store_filler *fill,
                      const void *argument);
