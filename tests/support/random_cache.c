#include "support/random_cache.h"

#include "base/numbers.h"
#include "base/text.h"

typedef struct maker {
    arena *memory;
    random_source *source;
} maker;

static const char *some_text(maker *m) {
    static const char *const texts[] = {NULL, "", "conv_2d", "Mali-G78", "3.1.3", "a\n\"b\" \xc3\xa9"};
    return texts[random_between(m->source, 0, COUNT_OF(texts) - 1)];
}

/* Absent one time in five. */
static void *some_list(maker *m, size_t *count, size_t size) {
    int64_t length = random_between(m->source, -1, 3);
    *count = (size_t)max64(length, 0);
    return length < 0 ? NULL : arena_alloc(m->memory, *count, size);
}

static tosart_clcache_sizes some_sizes(maker *m) {
    size_t count;
    uint32_t *sizes = some_list(m, &count, sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        sizes[i] = (uint32_t)random_between(m->source, -1, 1);
    return (tosart_clcache_sizes){sizes, count};
}

static tosart_clcache_backend some_backend(maker *m) {
    tosart_clcache_backend backend = {.device_name = some_text(m), .driver_version = some_text(m)};
    tosart_clcache_program *programs = some_list(m, &backend.programs.count, sizeof *programs);
    for (size_t i = 0; i < backend.programs.count; i++) {
        tosart_clcache_sizes binary = some_sizes(m);
        programs[i] = (tosart_clcache_program){
            {(const uint8_t *)binary.at, 3 * binary.count}, some_text(m), some_text(m), some_text(m), some_text(m)};
    }
    tosart_clcache_tuning *tunings = some_list(m, &backend.tunings.count, sizeof *tunings);
    for (size_t i = 0; i < backend.tunings.count; i++)
        tunings[i] = (tosart_clcache_tuning){some_text(m),  some_sizes(m),
                                             some_sizes(m), (uint32_t)random_between(m->source, -1, 3),
                                             some_text(m),  i % 2 ? some_text(m) : NULL};
    tosart_clcache_gemm *gemm = some_list(m, &backend.gemm.count, sizeof *gemm);
    for (size_t i = 0; i < backend.gemm.count; i++)
        gemm[i] = (tosart_clcache_gemm){some_sizes(m), some_sizes(m), some_text(m)};
    backend.programs.at = programs;
    backend.tunings.at = tunings;
    backend.gemm.at = gemm;
    return backend;
}

static const tosart_clcache_tensor *some_tensors(maker *m, size_t *count) {
    tosart_clcache_tensor *tensors = some_list(m, count, sizeof *tensors);
    for (size_t i = 0; i < *count; i++) {
        tosart_clcache_sizes shape = some_sizes(m);
        tensors[i] = (tosart_clcache_tensor){{(const int32_t *)shape.at, shape.count}};
    }
    return tensors;
}

tosart_clcache random_cache(arena *memory, random_source *source) {
    maker m = {memory, source};
    tosart_clcache cache = {0};
    tosart_clcache_backend *backends = some_list(&m, &cache.backends.count, sizeof *backends);
    for (size_t i = 0; i < cache.backends.count; i++)
        backends[i] = some_backend(&m);
    tosart_clcache_op *ops = some_list(&m, &cache.tuned.count, sizeof *ops);
    for (size_t i = 0; i < cache.tuned.count; i++) {
        ops[i] = (tosart_clcache_op){.name = some_text(&m), .type = (int32_t)random_between(source, -1, 12)};
        ops[i].inputs.at = some_tensors(&m, &ops[i].inputs.count);
        ops[i].outputs.at = some_tensors(&m, &ops[i].outputs.count);
    }
    cache.backends.at = backends;
    cache.tuned.at = ops;
    return cache;
}

static const char *or_absent(const char *text) {
    return text ? text : "(absent)";
}

/* Lists of tables pass a size of 0, and spell their own elements. */
static void spell_list(text_buffer *out, const char *name, const void *at, size_t count, size_t size) {
    text_add(out, " %s%s[%zu]", name, at ? "" : " absent", count);
    for (size_t i = 0; i < count * size; i++)
        text_add(out, "%02x", ((const uint8_t *)at)[i]);
}

#define SPELL_NUMBERS(out, list) spell_list(out, #list, (list).at, (list).count, sizeof *(list).at)
#define SPELL_LENGTH(out, list) spell_list(out, #list, (list).at, (list).count, 0)

static void spell_backend(text_buffer *out, const tosart_clcache_backend *b) {
    text_add(out, "\n%s|%s|%s", or_absent(b->device_name), or_absent(b->driver_version), or_absent(b->mnn_version));
    SPELL_LENGTH(out, b->programs);
    for (size_t i = 0; i < b->programs.count; i++) {
        const tosart_clcache_program *p = &b->programs.at[i];
        SPELL_NUMBERS(out, p->buffer);
        text_add(out, "%s|%s|%s|%s", or_absent(p->program), or_absent(p->kernel), or_absent(p->build_info),
                 or_absent(p->md5));
    }
    SPELL_LENGTH(out, b->tunings);
    for (size_t i = 0; i < b->tunings.count; i++) {
        const tosart_clcache_tuning *t = &b->tunings.at[i];
        SPELL_NUMBERS(out, t->global_size);
        SPELL_NUMBERS(out, t->local_size);
        text_add(out, "%s|%u|%s|%s", or_absent(t->key), t->time_cost, or_absent(t->name), or_absent(t->md5));
    }
    SPELL_LENGTH(out, b->gemm);
    for (size_t i = 0; i < b->gemm.count; i++) {
        SPELL_NUMBERS(out, b->gemm.at[i].gemm_size);
        SPELL_NUMBERS(out, b->gemm.at[i].param_info);
        text_add(out, "%s", or_absent(b->gemm.at[i].md5));
    }
    SPELL_LENGTH(out, b->pre_params);
    for (size_t i = 0; i < b->pre_params.count; i++)
        text_add(out, "%s|%u", or_absent(b->pre_params.at[i].name), b->pre_params.at[i].data);
}

const char *spell_cache(arena *memory, const tosart_clcache *cache) {
    text_buffer out = {.memory = memory};
    SPELL_NUMBERS(&out, cache->prefix);
    SPELL_LENGTH(&out, cache->backends);
    for (size_t i = 0; i < cache->backends.count; i++)
        spell_backend(&out, &cache->backends.at[i]);
    SPELL_LENGTH(&out, cache->tuned);
    for (size_t i = 0; i < cache->tuned.count; i++) {
        const tosart_clcache_op *op = &cache->tuned.at[i];
        text_add(&out, "\n%s|%d", or_absent(op->name), op->type);
        SPELL_LENGTH(&out, op->inputs);
        for (size_t j = 0; j < op->inputs.count; j++)
            SPELL_NUMBERS(&out, op->inputs.at[j].shape);
        SPELL_LENGTH(&out, op->outputs);
        for (size_t j = 0; j < op->outputs.count; j++)
            SPELL_NUMBERS(&out, op->outputs.at[j].shape);
    }
    return out.text;
}
