/* Packed weights that the programs of one model share, so that a new input shape packs nothing again. */
#pragma once

#include "base/arena.h"

typedef struct weight_store weight_store;

/* `mapping` is the model's mapped file, or NULL. Returns NULL if out of memory. */
weight_store *weight_store_create(const void *mapping, size_t mapping_bytes, uint64_t memory_limit);
void weight_store_release(weight_store *store);

/* The bytes stored under `key`, made by `pack` if they are new. NULL, with `error` set, if out of memory. */
const void *weight_store_get(weight_store *store, const char *key, size_t bytes,
                             void (*pack)(const void *argument, void *packed), const void *argument,
                             tosart_error *error);

/* Lets the system drop these bytes from memory, if they are the mapped file's. They come back if read again. */
void weight_store_evict(const weight_store *store, const void *data, size_t bytes);
void weight_store_evict_all(const weight_store *store);
