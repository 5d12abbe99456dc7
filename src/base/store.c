#include "base/store.h"

#include <string.h>

#include "base/names.h"
#include "os/thread.h"

struct shared_store {
    os_mutex lock;
    arena memory;
    name_map entries; /* by key; keys that differ only in size or filler share a chain */
};

typedef struct entry {
    struct entry *next;
    size_t bytes;
    store_filler *fill;
    const void *data;
} entry;

static void release_store(void *store) {
    arena_release(&((shared_store *)store)->memory);
}

shared_store *store_create(arena *owner) {
    shared_store *store = NEW(owner, shared_store);
    *store = (shared_store){.lock = OS_MUTEX_INITIALIZER, .memory.limit = owner->limit};
    arena_on_release(owner, release_store, store);
    return store;
}

void store_key_add_bytes(arena *memory, store_key *key, const void *data, size_t bytes) {
    PUSH(memory, *key, (int64_t)bytes);
    for (size_t done = 0; done < bytes; done += sizeof(int64_t)) {
        int64_t word = 0;
        memcpy(&word, (const char *)data + done, bytes - done < sizeof word ? bytes - done : sizeof word);
        PUSH(memory, *key, word);
    }
}

typedef struct request {
    shared_store *store;
    const store_key *key;
    entry wanted;
    const void *argument;
} request;

static tosart_status find_or_fill(void *argument, tosart_error *error) {
    (void)error;
    request *asked = argument;
    shared_store *store = asked->store;
    entry *wanted = &asked->wanted;
    size_t key_bytes = (size_t)asked->key->count * sizeof *asked->key->at;
    wanted->next = names_find_bytes(&store->entries, asked->key->at, key_bytes);
    for (const entry *known = wanted->next; known; known = known->next) {
        if (known->bytes == wanted->bytes && known->fill == wanted->fill) {
            *wanted = *known;
            return TOSART_OK;
        }
    }
    void *data = arena_buffer(&store->memory, wanted->bytes);
    wanted->data = wanted->fill(asked->argument, data) ? data : NULL;
    const void *kept_key = arena_copy(&store->memory, asked->key->at, key_bytes);
    entry *kept = arena_copy(&store->memory, wanted, sizeof *wanted);
    names_put_bytes(&store->memory, &store->entries, kept_key, key_bytes, kept);
    return TOSART_OK;
}

const void *store_get(shared_store *store, const store_key *key, size_t bytes, store_filler *fill,
                      const void *argument) {
    request asked = {store, key, {.bytes = bytes, .fill = fill}, argument};
    tosart_error error;
    os_mutex_lock(&store->lock);
    tosart_status status = arena_guard(find_or_fill, &asked, &error);
    os_mutex_unlock(&store->lock);
    if (status != TOSART_OK)
        arena_pass_on(&error);
    return asked.wanted.data;
}
