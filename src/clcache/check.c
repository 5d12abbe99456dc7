/* What would crash a reader of the file, or make it refuse an entry. */
#include <stdio.h>

#include "clcache/checksum.h"
#include "clcache/schema.h"

typedef struct checker {
    tosart_clcache_report report;
    void *user;
    tosart_error *first;
    bool failed;
} checker;

static PRINTF_LIKE(3) void require(checker *c, bool holds, const char *format, ...) {
    if (holds)
        return;
    tosart_error problem;
    va_list arguments;
    va_start(arguments, format);
    vfail(&problem, TOSART_INVALID_FILE, format, arguments);
    va_end(arguments);
    if (c->first && !c->failed)
        *c->first = problem;
    c->failed = true;
    if (c->report)
        c->report(c->user, problem.message);
}

static void check_entries(checker *c, const char *place, const tosart_clcache_backend *backend) {
    for (size_t i = 0; i < backend->programs.count; i++) {
        const tosart_clcache_program *program = &backend->programs.at[i];
        const char *name = program->program ? program->program : "";
        require(c, *name, "%sprograms[%zu]: has no name", place, i);
        require(c, program->buffer.count, "%sprograms[%zu] '%.200s': has no binary", place, i, name);
        require(c, program_is_intact(program), "%sprograms[%zu] '%.200s': is damaged: it fails its checksum", place, i,
                name);
    }
    for (size_t i = 0; i < backend->tunings.count; i++) {
        const tosart_clcache_tuning *tuning = &backend->tunings.at[i];
        require(c, tuning->key, "%stunings[%zu]: has no key", place, i);
        require(c, tuning->global_size.count, "%stunings[%zu]: has no global size", place, i);
        require(c, tuning->local_size.count, "%stunings[%zu]: has no local size", place, i);
    }
    for (size_t i = 0; i < backend->gemm.count; i++) {
        require(c, backend->gemm.at[i].gemm_size.count, "%sgemm[%zu]: has no gemmSize", place, i);
        require(c, backend->gemm.at[i].param_info.count, "%sgemm[%zu]: has no paramInfo", place, i);
    }
    for (size_t i = 0; i < backend->pre_params.count; i++)
        require(c, backend->pre_params.at[i].name, "%spreParam[%zu]: has no name", place, i);
}

tosart_status tosart_clcache_check(const tosart_clcache *cache, tosart_clcache_report report, void *user,
                                   tosart_error *error) {
    int release;
    TRY(release_parse(cache->layout, &release, error));
    checker c = {.report = report, .user = user, .first = error};
    for (size_t i = 0; i < cache->backends.count; i++) {
        const tosart_clcache_backend *backend = &cache->backends.at[i];
        char place[48] = "";
        if (release >= RELEASE_BACKENDS) {
            snprintf(place, sizeof place, "backends[%zu]: ", i);
            require(&c, backend->device_name, "%shas no deviceName, which crashes MNN", place);
            require(&c, backend->mnn_version || release >= RELEASE_SOURCE_HASH,
                    "%shas no mnnVersion, which crashes MNN", place);
        }
        check_entries(&c, place, backend);
    }
    return c.failed ? TOSART_INVALID_FILE : TOSART_OK;
}
