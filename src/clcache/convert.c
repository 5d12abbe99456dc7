/* Pruning a cache, and converting it to another layout. */
#include <string.h>

#include "clcache/schema.h"

static bool matches(const char *wanted, const char *value) {
    return !wanted || (value && !strcmp(wanted, value));
}

static bool is_selected(const tosart_clcache_backend *backend, const char *device_name, const char *driver_version) {
    return matches(device_name, backend->device_name) && matches(driver_version, backend->driver_version);
}

/* Gives the draft a list of backends that may be changed. */
static tosart_clcache_backend *own_backends(arena *memory, tosart_clcache *draft) {
    if (draft->backends.at)
        draft->backends.at = arena_copy(memory, draft->backends.at, draft->backends.count * sizeof *draft->backends.at);
    return (tosart_clcache_backend *)draft->backends.at;
}

typedef struct prune_job {
    const tosart_clcache *cache;
    const tosart_clcache_prune_options *options;
} prune_job;

static tosart_status fill_pruned(const void *argument, arena *memory, tosart_clcache *cache, tosart_error *error) {
    const prune_job *job = argument;
    const tosart_clcache_prune_options *options = job->options;
    if (!options)
        return fail(error, TOSART_INVALID_ARGUMENT, "pruning needs options that say what to drop");
    tosart_clcache draft = *job->cache;
    tosart_clcache_backend *backends = own_backends(memory, &draft);
    draft.backends.count = 0;
    bool has_match = !job->cache->backends.count;
    for (size_t i = 0; i < job->cache->backends.count; i++) {
        bool is_match = is_selected(&backends[i], options->device_name, options->driver_version);
        bool selected = is_match != options->invert;
        has_match |= is_match;
        if (selected)
            backends[i].programs.count = 0;
        /* MNN holds even an empty list to the backend's driver. Before it named devices, it could need the list. */
        if (selected && backends[i].device_name)
            backends[i].programs.at = NULL;
        if (!selected || options->keep_tunings)
            backends[draft.backends.count++] = backends[i];
    }
    if (options->invert && !has_match)
        return fail(error, TOSART_INVALID_ARGUMENT, "no backend has the device and driver that are to be kept");
    clcache_copy(memory, cache, &draft, 0);
    return TOSART_OK;
}

tosart_status tosart_clcache_prune(const tosart_clcache *cache, const tosart_clcache_prune_options *options,
                                   const tosart_clcache **pruned, tosart_error *error) {
    return clcache_create(fill_pruned, &(prune_job){cache, options}, pruned, error);
}

typedef struct conversion {
    const tosart_clcache *source;
    tosart_clcache_convert_options options;
    int from, to;
} conversion;

static PRINTF_LIKE(2) void warn(const conversion *job, const char *format, ...) {
    tosart_error warning;
    va_list arguments;
    va_start(arguments, format);
    vfail(&warning, TOSART_OK, format, arguments);
    va_end(arguments);
    if (job->options.warn)
        job->options.warn(job->options.user, warning.message);
}

static tosart_status choose_backend(const conversion *job, tosart_clcache *draft, tosart_error *error) {
    size_t count = 0, all = draft->backends.count;
    for (size_t i = 0; i < all; i++)
        if (is_selected(&job->source->backends.at[i], job->options.device_name, job->options.driver_version)) {
            draft->backends.at = &job->source->backends.at[i];
            count++;
        }
    if (count != 1)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "layout %s holds one backend, and %zu of these %zu fit: choose one by device and driver version",
                    draft->layout, count, all);
    draft->backends.count = 1;
    if (all > 1)
        warn(job, "layout %s holds one backend: dropped %zu more", draft->layout, all - 1);
    return TOSART_OK;
}

static void name_backend(const conversion *job, tosart_clcache_backend *backend, const char *layout) {
    if (!backend->device_name && !job->options.device_name)
        warn(job,
             "the cache names no device, so it is called 'unknown'; MNN uses only entries under its device's name");
    if (!backend->device_name)
        backend->device_name = job->options.device_name ? job->options.device_name : "unknown";
    if (job->to < RELEASE_SOURCE_HASH)
        backend->mnn_version = layout;
    if (job->to >= RELEASE_CURRENT && !backend->driver_version) {
        backend->driver_version = job->options.driver_version;
        if (!backend->driver_version && backend->programs.count && job->from < RELEASE_CURRENT)
            warn(job, "the cache names no driver version, and MNN from 3.5.0 on takes no programs without one");
    }
}

/* MNN 1.2.0 to 2.4 gives up on a file that lacks either list, or a program's kernel or buildInfo. The last is also
 * what tells this layout from the one before. */
static void fill_required(tosart_clcache_backend *backend) {
    static const tosart_clcache_program no_programs[1];
    static const tosart_clcache_tuning no_tunings[1];
    backend->programs.at = backend->programs.at ? backend->programs.at : no_programs;
    backend->tunings.at = backend->tunings.at ? backend->tunings.at : no_tunings;
    for (size_t i = 0; i < backend->programs.count; i++) {
        tosart_clcache_program *program = (tosart_clcache_program *)&backend->programs.at[i];
        program->kernel = program->kernel ? program->kernel : "";
        program->build_info = program->build_info ? program->build_info : "";
    }
}

static void choose_prefix(const conversion *job, tosart_clcache *draft) {
    if (job->to >= RELEASE_NO_PREFIX) {
        if (draft->prefix.count)
            warn(job, "layout %s has no prefix: dropped the model's first %zu bytes", draft->layout,
                 draft->prefix.count);
        draft->prefix = (tosart_clcache_bytes){0};
    } else if (!draft->prefix.count) {
        draft->prefix = job->options.prefix;
        if (!draft->prefix.count && job->from >= RELEASE_NO_PREFIX)
            warn(job, "MNN %s expects the model's first %d bytes before the cache, unless its keySize is 0",
                 draft->layout, PREFIX_BYTES);
    }
}

static void report_losses(const conversion *job, arena *memory, const tosart_clcache *draft) {
    lost_fields losses = clcache_lost_fields(memory, draft, job->to);
    for (int i = 0; i < losses.count; i++)
        warn(job, "layout %s has no %s.%s: dropped %zu", draft->layout, losses.at[i].table->name,
             losses.at[i].field->name, losses.at[i].count);
    bool has_programs = false;
    for (size_t i = 0; i < draft->backends.count; i++)
        has_programs |= draft->backends.at[i].programs.count > 0;
    if (job->from < RELEASE_SOURCE_HASH && job->to >= RELEASE_SOURCE_HASH)
        warn(job, "layout %s has no md5 of the source, and MNN from 3.2.1 on takes no entries without one",
             job->source->layout);
    if (job->from >= RELEASE_SOURCE_HASH && job->to < RELEASE_SOURCE_HASH && has_programs)
        warn(job, "MNN %s cannot tell that a binary came from other sources: drop the binaries unless it built them",
             draft->layout);
}

static tosart_status fill_converted(const void *argument, arena *memory, tosart_clcache *cache, tosart_error *error) {
    conversion job = *(const conversion *)argument;
    TRY(release_parse(job.source->layout, &job.from, error));
    TRY(release_parse(job.options.layout, &job.to, error));
    tosart_clcache draft = *job.source;
    draft.layout = job.options.layout ? job.options.layout : TOSART_CLCACHE_LAYOUT;
    bool names_devices = job.from >= RELEASE_BACKENDS && draft.backends.count;
    if (job.to < RELEASE_BACKENDS && (names_devices || draft.backends.count > 1))
        TRY(choose_backend(&job, &draft, error));
    tosart_clcache_backend *backends = own_backends(memory, &draft);
    for (size_t i = 0; job.to >= RELEASE_BACKENDS && i < draft.backends.count; i++)
        name_backend(&job, &backends[i], draft.layout);
    choose_prefix(&job, &draft);
    report_losses(&job, memory, &draft);
    clcache_copy(memory, cache, &draft, job.to);
    if (job.to >= RELEASE_KERNELS && job.to < RELEASE_OPTIONAL_LISTS && cache->backends.count)
        fill_required((tosart_clcache_backend *)cache->backends.at);
    return TOSART_OK;
}

tosart_status tosart_clcache_convert(const tosart_clcache *cache, const tosart_clcache_convert_options *options,
                                     const tosart_clcache **converted, tosart_error *error) {
    conversion job = {.source = cache, .options = options ? *options : (tosart_clcache_convert_options){0}};
    return clcache_create(fill_converted, &job, converted, error);
}
