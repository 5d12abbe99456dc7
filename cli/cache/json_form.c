/* A cache as the JSON that flatc reads and writes. */
#include "cache/cache.h"
#include "common/json.h"
#include "common/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The last is a list of tables; the three before it are lists of numbers. */
typedef enum form { TEXT, UINT, INT, BYTES, UINTS, INTS, TABLES } form;

typedef struct member {
    const char *name;
    form form;
    size_t offset, element_size;
    const struct member *members; /* ended by a row with no name */
} member;

typedef TOSART_CLCACHE_LIST(char) any_list;

#define MEMBER(name, form, type, field) \
    { name, form, offsetof(tosart_##type, field), (form) == BYTES ? 1 : 4, NULL }
#define LIST_OF(name, type, field, element) \
    { name, TABLES, offsetof(tosart_##type, field), sizeof(tosart_clcache_##element), element##_members }

static const member program_members[] = {
    MEMBER("buffer", BYTES, clcache_program, buffer), MEMBER("program", TEXT, clcache_program, program),
    MEMBER("kernel", TEXT, clcache_program, kernel),  MEMBER("buildInfo", TEXT, clcache_program, build_info),
    MEMBER("md5", TEXT, clcache_program, md5),        {0}};
static const member tuning_members[] = {MEMBER("key", TEXT, clcache_tuning, key),
                                        MEMBER("gloablSize", UINTS, clcache_tuning, global_size),
                                        MEMBER("localSize", UINTS, clcache_tuning, local_size),
                                        MEMBER("timeCost", UINT, clcache_tuning, time_cost),
                                        MEMBER("name", TEXT, clcache_tuning, name),
                                        MEMBER("md5", TEXT, clcache_tuning, md5),
                                        {0}};
static const member gemm_members[] = {MEMBER("gemmSize", UINTS, clcache_gemm, gemm_size),
                                      MEMBER("paramInfo", UINTS, clcache_gemm, param_info),
                                      MEMBER("md5", TEXT, clcache_gemm, md5),
                                      {0}};
static const member pre_param_members[] = {
    MEMBER("preParamName", TEXT, clcache_pre_param, name), MEMBER("preParamData", UINT, clcache_pre_param, data), {0}};
static const member backend_members[] = {MEMBER("mnnVersion", TEXT, clcache_backend, mnn_version),
                                         MEMBER("deviceName", TEXT, clcache_backend, device_name),
                                         LIST_OF("programs", clcache_backend, programs, program),
                                         LIST_OF("tunings", clcache_backend, tunings, tuning),
                                         LIST_OF("gemm", clcache_backend, gemm, gemm),
                                         LIST_OF("preParam", clcache_backend, pre_params, pre_param),
                                         MEMBER("driverVersion", TEXT, clcache_backend, driver_version),
                                         {0}};
static const member tensor_members[] = {MEMBER("shape", INTS, clcache_tensor, shape), {0}};
static const member op_members[] = {MEMBER("name", TEXT, clcache_op, name),
                                    MEMBER("type", INT, clcache_op, type),
                                    LIST_OF("inputs", clcache_op, inputs, tensor),
                                    LIST_OF("outputs", clcache_op, outputs, tensor),
                                    {0}};
static const member cache_members[] = {
    LIST_OF("backends", clcache, backends, backend), LIST_OF("tuned", clcache, tuned, op), {0}};

/* Before 3.1.3, these stand at the top in place of "backends". */
static const char *const flat_keys[] = {"programs", "tunings", "gemm", "preParam"};

static json_t *number_to_json(form kind, const void *at) {
    if (kind == BYTES)
        return json_integer(*(const int8_t *)at);
    return kind == INT || kind == INTS ? json_integer(*(const int32_t *)at) : json_integer(*(const uint32_t *)at);
}

static json_t *table_to_json(const member *members, const char *entry) {
    json_t *object = json_object();
    for (const member *m = members; m->name; m++) {
        const void *field = entry + m->offset;
        if (m->form == TEXT && *(const char *const *)field) {
            json_object_set_new(object, m->name, json_text(*(const char *const *)field));
        } else if ((m->form == UINT || m->form == INT) && *(const uint32_t *)field) {
            json_object_set_new(object, m->name, number_to_json(m->form, field));
        } else if (m->form >= BYTES) {
            any_list list;
            memcpy(&list, field, sizeof list);
            json_t *array = list.at ? json_array() : NULL;
            for (size_t i = 0; array && i < list.count; i++) {
                const char *element = list.at + i * m->element_size;
                json_array_append_new(array, m->members ? table_to_json(m->members, element)
                                                        : number_to_json(m->form, element));
            }
            if (array)
                json_object_set_new(object, m->name, array);
        }
    }
    return object;
}

/* Returns whether the key was there. */
static bool move_key(json_t *from, const char *key, json_t *to, const char *new_key) {
    json_t *value = json_object_get(from, key);
    return value && !json_object_set(to, new_key, value) && !json_object_del(from, key);
}

static bool rename_in_programs(json_t *backend, const char *key, const char *new_key) {
    bool renamed = false;
    json_t *programs = json_object_get(backend, "programs");
    for (size_t i = 0; i < json_array_size(programs); i++)
        renamed |= move_key(json_array_get(programs, i), key, json_array_get(programs, i), new_key);
    return renamed;
}

static bool is_before(const char *layout, const char *release) {
    return layout && strverscmp(layout, release) < 0;
}

json_t *cache_to_json(const tosart_clcache *cache) {
    json_t *root = table_to_json(cache_members, (const char *)cache);
    if (!is_before(cache->layout, "3.1.3"))
        return root;
    for (size_t i = 0; i < LENGTH(flat_keys); i++)
        move_key(json_array_get(json_object_get(root, "backends"), 0), flat_keys[i], root, flat_keys[i]);
    json_object_del(root, "backends");
    if (is_before(cache->layout, "1.2.0"))
        rename_in_programs(root, "program", "key");
    return root;
}

typedef struct json_reader {
    const char *path;
    char place[256]; /* such as ".backends[0].programs" */
    void **blocks;   /* every list's memory */
    size_t block_count, capacity;
} json_reader;

static _Noreturn void refuse(const json_reader *reader, const char *cause) {
    die("%s: %s %s", reader->path, *reader->place ? reader->place + 1 : "the top level", cause);
}

static void number_from_json(const json_reader *reader, form kind, const json_t *value, void *at) {
    bool is_signed = kind == INT || kind == INTS;
    double number = json_number_value(value);
    double least = kind == BYTES ? INT8_MIN : is_signed ? INT32_MIN : 0;
    double most = kind == BYTES ? UINT8_MAX : is_signed ? INT32_MAX : UINT32_MAX;
    if (!json_is_number(value) || number != floor(number) || number < least || number > most)
        refuse(reader, format_text("must be a whole number from %.0f to %.0f", least, most));
    if (kind == BYTES)
        *(uint8_t *)at = (uint8_t)(int64_t)number;
    else
        *(uint32_t *)at = (uint32_t)(int64_t)number;
}

static void table_from_json(json_reader *reader, const member *members, json_t *object, char *entry);

static any_list list_from_json(json_reader *reader, const member *m, const json_t *array) {
    if (!json_is_array(array))
        refuse(reader, "must be a list");
    size_t count = json_array_size(array), length = strlen(reader->place);
    char *elements = allocate(count + 1, m->element_size);
    if (reader->block_count == reader->capacity) {
        reader->capacity = 2 * reader->capacity + 16;
        reader->blocks = reallocate(reader->blocks, reader->capacity, sizeof *reader->blocks);
    }
    reader->blocks[reader->block_count++] = elements;
    for (size_t i = 0; i < count; i++) {
        snprintf(reader->place + length, sizeof reader->place - length, "[%zu]", i);
        if (m->members)
            table_from_json(reader, m->members, json_array_get(array, i), elements + i * m->element_size);
        else
            number_from_json(reader, m->form, json_array_get(array, i), elements + i * m->element_size);
    }
    return (any_list){elements, count};
}

static void table_from_json(json_reader *reader, const member *members, json_t *object, char *entry) {
    if (!json_is_object(object))
        refuse(reader, "must be an object");
    size_t length = strlen(reader->place);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        snprintf(reader->place + length, sizeof reader->place - length, ".%s", key);
        const member *m = members;
        while (m->name && strcmp(m->name, key) != 0)
            m++;
        if (!m->name)
            refuse(reader, "is no field of a CLCache");
        if (json_is_null(value))
            continue;
        if (m->form == TEXT) {
            if (!json_is_string(value))
                refuse(reader, "must be a string");
            *(const char **)(entry + m->offset) = json_string_value(value);
        } else if (m->form < BYTES) {
            number_from_json(reader, m->form, value, entry + m->offset);
        } else {
            any_list list = list_from_json(reader, m, value);
            memcpy(entry + m->offset, &list, sizeof list);
        }
    }
}

/* Gives an older layout's JSON the current shape, and returns the newest layout that it could be. */
static const char *nest_backend(json_t *root) {
    if (json_object_get(root, "backends"))
        return json_object_get(json_array_get(json_object_get(root, "backends"), 0), "mnnVersion") ? "3.1.3" : NULL;
    json_t *backend = json_object();
    for (size_t i = 0; i < LENGTH(flat_keys); i++)
        move_key(root, flat_keys[i], backend, flat_keys[i]);
    const char *layout = NULL;
    if (json_object_size(backend)) {
        layout = rename_in_programs(backend, "key", "program") ? "1.1.4" : "2.9.4";
        json_object_set_new(root, "backends", json_pack("[O]", backend));
    }
    json_decref(backend);
    return layout;
}

const tosart_clcache *cache_read_json(const char *path) {
    json_t *root = read_json(path);
    json_reader reader = {.path = path};
    tosart_clcache draft = {.layout = nest_backend(root)};
    table_from_json(&reader, cache_members, root, (char *)&draft);
    /* Merging one cache copies it. */
    const tosart_clcache *cache;
    tosart_error error;
    or_exit(tosart_clcache_merge(&(const tosart_clcache *){&draft}, 1, &cache, &error), &error);
    for (size_t i = 0; i < reader.block_count; i++)
        free(reader.blocks[i]);
    free(reader.blocks);
    json_decref(root);
    return cache;
}

bool holds_cache_json(const char *path) {
    json_t *root = peek_at_json(path);
    nest_backend(root);
    json_object_del(root, "backends");
    json_object_del(root, "tuned");
    bool holds = json_is_object(root) && !json_object_size(root);
    json_decref(root);
    return holds;
}
