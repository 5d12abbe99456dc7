#include "backends/opencl/cache.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "clcache/checksum.h"
#include "os/file.h"
#include "os/process.h"

/* Of the default cache. The oldest entries go first. */
enum { MAX_BINARY_BYTES = 64 << 20, MAX_ENTRIES = 10000 };

void warn_caller(const tosart_program_options *options, const char *format, ...) {
    tosart_error warning;
    va_list arguments;
    va_start(arguments, format);
    vfail(&warning, TOSART_OK, format, arguments);
    va_end(arguments);
    if (options->warn)
        options->warn(options->user, warning.message);
}

bool cache_may_go_on(const kernel_cache *cache) {
    const tosart_program_options *options = cache->options;
    size_t total = cache->total ? cache->total : 1, done = cache->total ? cache->done : 1;
    return !options->progress || options->progress(options->user, done, total);
}

/* A cache holds machine code, so nobody else may be able to write to its folder. */
static tosart_status find_default(kernel_cache *cache, tosart_error *error) {
    const char *base = os_setting("XDG_CACHE_HOME"), *home = os_setting("HOME");
    if (!base || *base != '/') {
        if (!home || !*home)
            return fail(error, TOSART_IO_ERROR, "neither XDG_CACHE_HOME nor HOME is set");
        base = arena_printf(cache->memory, "%s/.cache", home);
    }
    const char *folder = arena_printf(cache->memory, "%s/tosart", base);
    os_file_facts facts;
    TRY(within(error, file_failure(os_make_folders(folder), "be made", error), "%s", folder));
    TRY(within(error, file_failure(os_facts_at(folder, &facts), "be read", error), "%s", folder));
    if (!facts.is_private)
        return fail(error, TOSART_IO_ERROR, "%s: other users can write to it", folder);
    cache->path = arena_printf(cache->memory, "%s/opencl.cache", folder);
    return TOSART_OK;
}

static bool same_text(const char *text, const char *wanted) {
    return text && !strcmp(text, wanted);
}

static bool is_our_device(const kernel_cache *cache, const tosart_clcache_backend *backend) {
    return same_text(backend->device_name, cache->device->info.name);
}

static bool is_our_driver(const kernel_cache *cache, const tosart_clcache_backend *backend) {
    return is_our_device(cache, backend) && same_text(backend->driver_version, cache->device->info.driver_version);
}

/* Tunings outlive a driver, and binaries do not. */
static void index_backend(kernel_cache *cache, const tosart_clcache_backend *backend) {
    for (size_t i = 0; i < backend->programs.count && is_our_driver(cache, backend); i++)
        if (is_own_name(backend->programs.at[i].program))
            names_put(cache->memory, &cache->programs, backend->programs.at[i].program,
                      (void *)&backend->programs.at[i]);
    for (size_t i = 0; i < backend->tunings.count && is_our_device(cache, backend); i++)
        if (is_own_name(backend->tunings.at[i].key))
            names_put(cache->memory, &cache->tunings, backend->tunings.at[i].key, (void *)&backend->tunings.at[i]);
}

static void release_contents(void *contents) {
    tosart_clcache_release(contents);
}

static void read_file(kernel_cache *cache) {
    os_file_facts facts;
    const tosart_clcache *contents;
    tosart_error problem;
    if (os_facts_at(cache->path, &facts) || !facts.size)
        return;
    if (tosart_clcache_load_file(cache->path, &contents, &problem)) {
        /* A file that the caller named may be something else of value. */
        cache->is_writable = cache->is_default && problem.status == TOSART_INVALID_FILE && !remove(cache->path);
        warn_caller(cache->options, "%s; %s", problem.message,
                    cache->is_writable ? "starting a new cache" : "going on without a cache");
        return;
    }
    arena_on_release(cache->memory, release_contents, (void *)contents);
    for (size_t i = 0; i < contents->backends.count; i++)
        index_backend(cache, &contents->backends.at[i]);
}

kernel_cache cache_open(arena *memory, const opencl_device *device, const tosart_program_options *options) {
    kernel_cache cache = {memory, options, device, .is_default = !options->cache};
    tosart_error problem;
    if (options->cache && *options->cache)
        cache.path = options->cache;
    else if (cache.is_default && find_default(&cache, &problem))
        warn_caller(options, "%s; going on without a cache", problem.message);
    cache.is_writable = cache.path;
    if (cache.path)
        read_file(&cache);
    return cache;
}

const tosart_clcache_bytes *cache_find_binary(const kernel_cache *cache, const char *name, const char *source_hash) {
    const tosart_clcache_program *entry = names_find(&cache->programs, name);
    if (!entry || !same_text(entry->md5, source_hash) || !same_text(entry->build_info, cache->device->build_options))
        return NULL;
    if (program_is_intact(entry))
        return &entry->buffer;
    warn_caller(cache->options, "%s: program '%s' fails its checksum; building it again", cache->path, name);
    return NULL;
}

const tosart_clcache_tuning *cache_find_tuning(const kernel_cache *cache, const char *key, const char *source_hash) {
    const tosart_clcache_tuning *entry = names_find(&cache->tunings, key);
    return entry && same_text(entry->md5, source_hash) ? entry : NULL;
}

void cache_add_binary(kernel_cache *cache, const char *name, const char *source_hash, tosart_clcache_bytes binary) {
    tosart_clcache_program entry = {binary, name, .build_info = cache->device->build_options, .md5 = source_hash};
    entry.kernel = program_checksum(cache->memory, &entry);
    PUSH(cache->memory, cache->new_programs, entry);
}

/* Sifts what the file holds, newest first. */
typedef struct sieve {
    kernel_cache *cache;
    name_map new_programs, new_tunings;
    int64_t binary_room, tuning_room;
} sieve;

/* Each fills a new list from its end. */
static void sift_programs(sieve *s, tosart_clcache_backend *backend) {
    size_t count = backend->programs.count, first = count;
    tosart_clcache_program *kept = NEW_ARRAY(s->cache->memory, tosart_clcache_program, count);
    for (size_t i = count; i--;) {
        const tosart_clcache_program *entry = &backend->programs.at[i];
        if (is_our_driver(s->cache, backend) && entry->program && names_find(&s->new_programs, entry->program))
            continue;
        s->binary_room -= (int64_t)entry->buffer.count;
        if (s->binary_room >= 0)
            kept[--first] = *entry;
    }
    backend->programs.at = backend->programs.at ? kept + first : NULL;
    backend->programs.count = count - first;
}

static void sift_tunings(sieve *s, tosart_clcache_backend *backend) {
    size_t count = backend->tunings.count, first = count;
    tosart_clcache_tuning *kept = NEW_ARRAY(s->cache->memory, tosart_clcache_tuning, count);
    for (size_t i = count; i--;) {
        const tosart_clcache_tuning *entry = &backend->tunings.at[i];
        if (is_our_device(s->cache, backend) && entry->key && names_find(&s->new_tunings, entry->key))
            continue;
        s->tuning_room--;
        if (s->tuning_room >= 0)
            kept[--first] = *entry;
    }
    backend->tunings.at = backend->tunings.at ? kept + first : NULL;
    backend->tunings.count = count - first;
}

static tosart_status add_entries(void *user, const tosart_clcache *current, const tosart_clcache **edited,
                                 tosart_error *error) {
    kernel_cache *cache = user;
    sieve s = {cache, .binary_room = cache->is_default ? MAX_BINARY_BYTES : INT64_MAX,
               .tuning_room = (cache->is_default ? MAX_ENTRIES : INT64_MAX) - cache->new_tunings.count};
    for (int i = 0; i < cache->new_programs.count; i++) {
        names_put(cache->memory, &s.new_programs, cache->new_programs.at[i].program, cache);
        s.binary_room -= (int64_t)cache->new_programs.at[i].buffer.count;
    }
    for (int i = 0; i < cache->new_tunings.count; i++)
        names_put(cache->memory, &s.new_tunings, cache->new_tunings.at[i].key, cache);

    tosart_clcache kept = *current;
    tosart_clcache_backend *backends =
        arena_copy(cache->memory, current->backends.at, current->backends.count * sizeof *backends);
    kept.backends.at = backends;
    for (size_t i = kept.backends.count; i--;) {
        sift_programs(&s, &backends[i]);
        sift_tunings(&s, &backends[i]);
    }
    if (cache->is_default && kept.tuned.count > MAX_ENTRIES) {
        kept.tuned.at += kept.tuned.count - MAX_ENTRIES;
        kept.tuned.count = MAX_ENTRIES;
    }

    tosart_clcache_backend ours = {.device_name = cache->device->info.name,
                                   .driver_version = cache->device->info.driver_version,
                                   .programs = {cache->new_programs.at, (size_t)cache->new_programs.count},
                                   .tunings = {cache->new_tunings.at, (size_t)cache->new_tunings.count}};
    tosart_clcache additions = {.backends = {&ours, 1}, .tuned = {cache->new_ops.at, (size_t)cache->new_ops.count}};
    return tosart_clcache_merge((const tosart_clcache *[]){&kept, &additions}, 2, edited, error);
}

static bool keep_waiting(void *user, const char *notice) {
    const kernel_cache *cache = user;
    if (notice)
        warn_caller(cache->options, "%s", notice);
    return cache_may_go_on(cache);
}

void cache_save(kernel_cache *cache) {
    tosart_error problem;
    if (cache->is_writable && (cache->new_programs.count || cache->new_tunings.count) &&
        tosart_clcache_edit_file_waiting(cache->path, add_entries, keep_waiting, cache, &problem)) {
        warn_caller(cache->options, "%s; the cache was not updated", problem.message);
        cache->is_writable = false;
    }
    cache->new_programs.count = cache->new_tunings.count = cache->new_ops.count = 0;
}
