/* `tosart cache show`. */
#include "cache/cache.h"
#include "common/json.h"
#include "common/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SHOWN_OPTIONS 60

static const char *or_dash(const char *text) {
    return text ? text : "-";
}

/* Signed and unsigned lists alike: no real size reaches 2^31. */
static short_text numbers_text(const void *numbers, size_t count) {
    int64_t values[TOSART_MAX_RANK];
    count = count < LENGTH(values) ? count : LENGTH(values);
    for (size_t i = 0; i < count; i++)
        values[i] = ((const int32_t *)numbers)[i];
    return shape_text((int)count, values);
}

static void add_sizes(table *rows, tosart_clcache_sizes sizes) {
    table_add(rows, "%s", numbers_text(sizes.at, sizes.count).text);
}

static table start_section(const char *title, size_t count, const char *alignment, const char *const *headings) {
    putchar('\n');
    say("%s: %zu", title, count);
    return table_start(alignment, count ? headings : NULL);
}

static void show_programs(const tosart_clcache_backend *backend) {
    table rows = start_section("programs", backend->programs.count, "lrll",
                               (const char *[]){"program", "size", "kernel", "build options"});
    for (size_t i = 0; i < backend->programs.count; i++) {
        const tosart_clcache_program *program = &backend->programs.at[i];
        /* MNN's options all start alike, so the end tells most. */
        const char *options = or_dash(program->build_info);
        size_t hidden = strlen(options) > SHOWN_OPTIONS ? strlen(options) - SHOWN_OPTIONS : 0;
        table_add(&rows, "%s", or_dash(program->program));
        table_add(&rows, "%s", size_text(program->buffer.count).text);
        table_add(&rows, "%s", or_dash(program->kernel));
        table_add(&rows, "%s%s", hidden ? "..." : "", options + hidden);
    }
    table_print(&rows);
}

static void show_tunings(const tosart_clcache_backend *backend) {
    table rows = start_section("tunings", backend->tunings.count, "lllr",
                               (const char *[]){"key", "global size", "local size", "time (us)"});
    for (size_t i = 0; i < backend->tunings.count; i++) {
        const tosart_clcache_tuning *tuning = &backend->tunings.at[i];
        table_add(&rows, "%s", or_dash(tuning->key));
        add_sizes(&rows, tuning->global_size);
        add_sizes(&rows, tuning->local_size);
        table_add(&rows, "%" PRIu32, tuning->time_cost);
    }
    table_print(&rows);
}

static void show_parameters(const tosart_clcache_backend *backend) {
    table rows = start_section("gemm", backend->gemm.count, "ll", (const char *[]){"size", "parameters"});
    for (size_t i = 0; i < backend->gemm.count; i++) {
        add_sizes(&rows, backend->gemm.at[i].gemm_size);
        add_sizes(&rows, backend->gemm.at[i].param_info);
    }
    table_print(&rows);
    for (size_t i = 0; i < backend->pre_params.count; i++)
        say("preParam: %s = %" PRIu32, or_dash(backend->pre_params.at[i].name), backend->pre_params.at[i].data);
}

static void add_shapes(table *rows, const tosart_clcache_tensor *tensors, size_t count) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    for (size_t i = 0; stream && i < count; i++)
        fprintf(stream, "%s%s", i ? " " : "", numbers_text(tensors[i].shape.at, tensors[i].shape.count).text);
    if (!stream || fclose(stream))
        die("out of memory");
    table_add(rows, "%s", text);
    free(text);
}

void cache_show(const char *path, const tosart_clcache *cache) {
    say("%s: layout %s%s", path, cache->layout ? cache->layout : TOSART_CLCACHE_LAYOUT,
        cache->prefix.count ? ", after the model's first 128 bytes" : "");
    for (size_t i = 0; i < cache->backends.count; i++) {
        const tosart_clcache_backend *backend = &cache->backends.at[i];
        putchar('\n');
        say("device: %s", backend->device_name ? backend->device_name : "(not named)");
        if (backend->driver_version)
            say("driver: %s", backend->driver_version);
        if (backend->mnn_version)
            say("MNN: %s", backend->mnn_version);
        show_programs(backend);
        show_tunings(backend);
        show_parameters(backend);
    }
    table rows = start_section("tuned operators", cache->tuned.count, "lrll",
                               (const char *[]){"name", "type", "inputs", "outputs"});
    for (size_t i = 0; i < cache->tuned.count; i++) {
        const tosart_clcache_op *op = &cache->tuned.at[i];
        table_add(&rows, "%s", or_dash(op->name));
        table_add(&rows, "%" PRId32, op->type);
        add_shapes(&rows, op->inputs.at, op->inputs.count);
        add_shapes(&rows, op->outputs.at, op->outputs.count);
    }
    table_print(&rows);
}

static json_t *backend_summary(const tosart_clcache_backend *backend) {
    tosart_clcache_backend light = *backend;
    tosart_clcache_program *programs = allocate(backend->programs.count + 1, sizeof *programs);
    for (size_t i = 0; i < backend->programs.count; i++) {
        programs[i] = backend->programs.at[i];
        programs[i].buffer.at = NULL;
    }
    light.programs.at = backend->programs.at ? programs : NULL;
    json_t *root = cache_to_json(&(tosart_clcache){.backends = {&light, 1}});
    json_t *summary = json_incref(json_array_get(json_object_get(root, "backends"), 0));
    for (size_t i = 0; i < backend->programs.count; i++)
        json_object_set_new(json_array_get(json_object_get(summary, "programs"), i), "bytes",
                            json_integer((json_int_t)programs[i].buffer.count));
    json_decref(root);
    free(programs);
    return summary;
}

void cache_show_json(const tosart_clcache *cache) {
    json_t *root = json_pack("{s:s, s:I, s:[], s:[]}", "layout", cache->layout ? cache->layout : TOSART_CLCACHE_LAYOUT,
                             "prefixBytes", (json_int_t)cache->prefix.count, "backends", "tuned");
    for (size_t i = 0; i < cache->backends.count; i++)
        json_array_append_new(json_object_get(root, "backends"), backend_summary(&cache->backends.at[i]));
    json_t *tuned = cache_to_json(&(tosart_clcache){.tuned = {cache->tuned.at, cache->tuned.count}});
    json_object_update(root, tuned);
    json_decref(tuned);
    print_json(root);
}
