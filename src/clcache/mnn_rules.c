/* MNN reads every backend that has its device's name. One entry there that it cannot use makes the whole file invalid,
 * and MNN then saves its own entries over it. */
#include <string.h>

#include "base/names.h"
#include "clcache/checksum.h"
#include "clcache/problems.h"
#include "clcache/schema.h"

/* MNN keeps its gemm tunings under the md5 of this program. */
static const char GEMM_PROGRAM[] = "matmul_params_buf";

typedef struct survey {
    const tosart_clcache *cache;
    cache_problems problems;
    int release;
    arena memory;
    name_map md5s;    /* by device and program */
    name_map drivers; /* by device: one whose backend has a list of programs */
} survey;

/* How many of one backend's entries break each rule. */
typedef struct tally {
    const char *device;
    size_t ours, without_md5, without_name, without_build_info, stale;
} tally;

static void note_source(survey *s, tally *counts, const char *program, const char *md5) {
    counts->without_md5 += !md5;
    counts->without_name += !program;
    if (!md5 || !program)
        return;
    const char *key = arena_printf(&s->memory, "%zu:%s%s", strlen(counts->device), counts->device, program);
    const char *first = names_find(&s->md5s, key);
    if (!first)
        names_put(&s->memory, &s->md5s, key, (void *)md5);
    else
        counts->stale += strcmp(first, md5) != 0;
}

static size_t count_ours(const tosart_clcache_backend *backend) {
    size_t count = 0;
    for (size_t i = 0; i < backend->programs.count; i++)
        count += is_own_name(backend->programs.at[i].program);
    for (size_t i = 0; i < backend->tunings.count; i++)
        count += is_own_name(backend->tunings.at[i].key);
    return count;
}

static bool has_entries_of_mnn(const tosart_clcache_backend *backend) {
    return count_ours(backend) < backend->programs.count + backend->tunings.count + backend->gemm.count;
}

static tally count_entries(survey *s, const tosart_clcache_backend *backend) {
    tally counts = {backend->device_name ? backend->device_name : "", .ours = count_ours(backend)};
    for (size_t i = 0; i < backend->programs.count; i++) {
        const tosart_clcache_program *program = &backend->programs.at[i];
        if (!is_own_name(program->program))
            note_source(s, &counts, program->program, program->md5);
        counts.without_build_info += !program->build_info;
    }
    for (size_t i = 0; i < backend->tunings.count; i++)
        if (!is_own_name(backend->tunings.at[i].key))
            note_source(s, &counts, backend->tunings.at[i].name, backend->tunings.at[i].md5);
    for (size_t i = 0; i < backend->gemm.count; i++)
        note_source(s, &counts, GEMM_PROGRAM, backend->gemm.at[i].md5);
    return counts;
}

/* Even an empty list of programs is held to the driver. */
static void check_driver(survey *s, const tosart_clcache_backend *backend, const char *device, const char *place) {
    if (s->release < RELEASE_CURRENT || !backend->programs.at)
        return;
    const char *driver = backend->driver_version, *other = names_find(&s->drivers, device);
    cache_require(&s->problems, driver, "%s: it has a list of programs and no driverVersion", place);
    if (driver && other)
        cache_require(&s->problems, !strcmp(driver, other), "%s: it has lists of programs for two drivers", place);
    else if (driver)
        names_put(&s->memory, &s->drivers, device, (void *)driver);
}

static void check_backend(survey *s, const tosart_clcache_backend *backend) {
    tally counts = count_entries(s, backend);
    const char *place = arena_printf(&s->memory, "MNN on '%.100s' would discard the file", counts.device);
    const struct {
        size_t count;
        const char *what;
    } rules[] = {
        {counts.ours, "entries that are tosart's own"},
        {counts.without_md5, "entries with no md5"},
        {counts.without_name, "entries that name no program"},
        {counts.without_build_info, "programs with no buildInfo"},
        {counts.stale, "entries whose md5 differs from an earlier one for the same program"},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        cache_require(&s->problems, !rules[i].count, "%s: %s: %zu", place, rules[i].what, rules[i].count);
    if (has_entries_of_mnn(backend) || !counts.ours)
        check_driver(s, backend, counts.device, place);
}

static tosart_status check_backends(void *argument, tosart_error *error) {
    survey *s = argument;
    TRY(release_parse(s->cache->layout, &s->release, error));
    bool is_for_mnn = false;
    for (size_t i = 0; i < s->cache->backends.count; i++)
        is_for_mnn |= has_entries_of_mnn(&s->cache->backends.at[i]);
    for (size_t i = 0; i < s->cache->backends.count && is_for_mnn && s->release >= RELEASE_SOURCE_HASH; i++)
        check_backend(s, &s->cache->backends.at[i]);
    return s->problems.status;
}

tosart_status tosart_clcache_check_for_mnn(const tosart_clcache *cache, tosart_clcache_report report, void *user,
                                           tosart_error *error) {
    survey s = {cache, .problems = {report, user, .first = error}};
    tosart_status status = arena_guard(check_backends, &s, error);
    arena_release(&s.memory);
    return status;
}
