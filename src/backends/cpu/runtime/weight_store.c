#include "backends/cpu/runtime/weight_store.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/names.h"

struct weight_store {
    pthread_mutex_t lock;
    arena memory;
    name_map packed;
    const char *mapping;
    size_t mapping_bytes;
};

weight_store *weight_store_create(const void *mapping, size_t mapping_bytes, uint64_t memory_limit) {
    weight_store *store = malloc(sizeof *store);
    if (store)
        *store = (weight_store){PTHREAD_MUTEX_INITIALIZER, {.limit = memory_limit}, {0}, mapping, mapping_bytes};
    return store;
}

void weight_store_release(weight_store *store) {
    if (store)
        arena_release(&store->memory);
    free(store);
}

typedef struct request {
    weight_store *store;
    const char *key;
    size_t bytes;
    void (*pack)(const void *, void *);
    const void *argument;
    void *packed;
} request;

static tosart_status find_or_pack(void *argument, tosart_error *error) {
    (void)error;
    request *wanted = argument;
    weight_store *store = wanted->store;
    wanted->packed = names_find(&store->packed, wanted->key);
    if (!wanted->packed) {
        wanted->packed = arena_buffer(&store->memory, wanted->bytes);
        wanted->pack(wanted->argument, wanted->packed);
        names_put(&store->memory, &store->packed, arena_printf(&store->memory, "%s", wanted->key), wanted->packed);
    }
    return TOSART_OK;
}

const void *weight_store_get(weight_store *store, const char *key, size_t bytes, void (*pack)(const void *, void *),
                             const void *argument, tosart_error *error) {
    request wanted = {store, key, bytes, pack, argument, NULL};
    pthread_mutex_lock(&store->lock);
    tosart_status status = arena_guard(find_or_pack, &wanted, error);
    pthread_mutex_unlock(&store->lock);
    return status == TOSART_OK ? wanted.packed : NULL;
}

void weight_store_evict(const weight_store *store, const void *data, size_t bytes) {
    /* A smaller range is not worth a system call of its own. */
    enum { MIN_BYTES = 128 << 10 };
    size_t offset = (uintptr_t)data - (uintptr_t)store->mapping, lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    if (bytes >= MIN_BYTES && offset < store->mapping_bytes && bytes <= store->mapping_bytes - offset)
        madvise((char *)store->mapping + offset - lead, lead + bytes, MADV_DONTNEED);
}

void weight_store_evict_all(const weight_store *store) {
    weight_store_evict(store, store->mapping, store->mapping_bytes);
}
