/* What would crash a reader of the file, or make it refuse an entry. */
#include <stdio.h>

#include "clcache/checksum.h"
#include "clcache/problems.h"
#include "clcache/schema.h"

enum { GEMM_SIZES = 7, GEMM_PARAMETERS = 14 };

void cache_require(cache_problems *problems, bool holds, const char *format, ...) {
    if (holds)
        return;
    tosart_error problem;
    va_list arguments;
    va_start(arguments, format);
    vfail(&problem, TOSART_INVALID_FILE, format, arguments);
    va_end(arguments);
    if (problems->first && problems->status == TOSART_OK)
        *problems->first = problem;
    problems->status = TOSART_INVALID_FILE;
    if (problems->report)
        problems->report(problems->user, problem.message);
}

static void check_entries(cache_problems *problems, const char *place, const tosart_clcache_backend *backend,
                          int release) {
    for (size_t i = 0; i < backend->programs.count; i++) {
        const tosart_clcache_program *program = &backend->programs.at[i];
        const char *name = program->program ? program->program : "";
        cache_require(problems, *name, "%sprograms[%zu]: has no name", place, i);
        cache_require(problems, program->buffer.count, "%sprograms[%zu] '%.200s': has no binary", place, i, name);
        cache_require(problems, program_is_intact(program),
                      "%sprograms[%zu] '%.200s': is damaged: it fails its checksum", place, i, name);
    }
    for (size_t i = 0; i < backend->tunings.count; i++) {
        const tosart_clcache_tuning *tuning = &backend->tunings.at[i];
        cache_require(problems, tuning->key, "%stunings[%zu]: has no key", place, i);
        cache_require(problems, tuning->global_size.count, "%stunings[%zu]: has no global size", place, i);
        cache_require(problems, tuning->local_size.count, "%stunings[%zu]: has no local size", place, i);
    }
    for (size_t i = 0; i < backend->gemm.count; i++) {
        size_t sizes = backend->gemm.at[i].gemm_size.count, parameters = backend->gemm.at[i].param_info.count;
        cache_require(problems, sizes, "%sgemm[%zu]: has no gemmSize", place, i);
        cache_require(problems, parameters, "%sgemm[%zu]: has no paramInfo", place, i);
        if (sizes && parameters && release >= RELEASE_SOURCE_HASH && backend->gemm.at[i].md5)
            cache_require(problems, sizes >= GEMM_SIZES && parameters >= GEMM_PARAMETERS,
                          "%sgemm[%zu]: has %zu sizes and %zu parameters, and MNN reads %d and %d", place, i, sizes,
                          parameters, GEMM_SIZES, GEMM_PARAMETERS);
    }
    for (size_t i = 0; i < backend->pre_params.count; i++)
        cache_require(problems, backend->pre_params.at[i].name, "%spreParam[%zu]: has no name", place, i);
}

tosart_status tosart_clcache_check(const tosart_clcache *cache, tosart_clcache_report report, void *user,
                                   tosart_error *error) {
    int release;
    TRY(release_parse(cache->layout, &release, error));
    cache_problems problems = {.report = report, .user = user, .first = error};
    for (size_t i = 0; i < cache->backends.count; i++) {
        const tosart_clcache_backend *backend = &cache->backends.at[i];
        char place[48] = "";
        if (release >= RELEASE_BACKENDS) {
            snprintf(place, sizeof place, "backends[%zu]: ", i);
            cache_require(&problems, backend->device_name, "%shas no deviceName, which crashes MNN", place);
            cache_require(&problems, backend->mnn_version || release >= RELEASE_SOURCE_HASH,
                          "%shas no mnnVersion, which crashes MNN", place);
        }
        check_entries(&problems, place, backend, release);
    }
    return problems.status;
}
