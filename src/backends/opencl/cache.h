/* The back end's entries in a CLCache file. Whatever goes wrong with the file is only a warning. */
#pragma once

#include <tosart/clcache.h>
#include <tosart/program.h>

#include "backends/opencl/device.h"
#include "base/names.h"

typedef struct kernel_cache {
    arena *memory;
    const tosart_program_options *options;
    const opencl_device *device;
    const char *path; /* NULL if there is no cache */
    bool is_default, is_writable;
    name_map programs, tunings; /* what the file held for this device */
    size_t done, total;         /* of the work that `progress` is told about */
    /* For the next cache_save. */
    LIST(tosart_clcache_program) new_programs;
    LIST(tosart_clcache_tuning) new_tunings;
    LIST(tosart_clcache_op) new_ops;
} kernel_cache;

kernel_cache cache_open(arena *memory, const opencl_device *device, const tosart_program_options *options);
/* `source_hash` tells a stale entry. These return NULL unless the entry is fresh and, for a binary, intact. */
const tosart_clcache_bytes *cache_find_binary(const kernel_cache *cache, const char *name, const char *source_hash);
const tosart_clcache_tuning *cache_find_tuning(const kernel_cache *cache, const char *key, const char *source_hash);
void cache_add_binary(kernel_cache *cache, const char *name, const char *source_hash, tosart_clcache_bytes binary);
/* If there are new programs or tunings, writes them, each in place of any entry of its name. */
void cache_save(kernel_cache *cache);

/* Asks the caller's `progress`, if there is one. */
bool cache_may_go_on(const kernel_cache *cache);
void warn_caller(const tosart_program_options *options, const char *format, ...) PRINTF_LIKE(2);
