/* Every layout of the format as one set of tables, whose fields each belong to a span of MNN releases. A field's slot
 * is its place among the fields that the release has. */
#pragma once

#include <tosart/clcache.h>

#include "base/arena.h"

/* A release a.b.c is the number a * 10000 + b * 100 + c. */
enum {
    RELEASE_FIRST = 10100,
    RELEASE_TIME_COST = 10104,
    RELEASE_KERNELS = 10200,        /* Shader gains `kernel` */
    RELEASE_NO_PREFIX = 10206,      /* the model's bytes no longer come first */
    RELEASE_OPTIONAL_LISTS = 20500, /* MNN no longer needs both lists, and `kernel` and `buildInfo` */
    RELEASE_GEMM = 20902,
    RELEASE_PRE_PARAMS = 20904,
    RELEASE_BACKENDS = 30103, /* BackendInfo arrives, with mnnVersion */
    RELEASE_NO_PRE_PARAMS = 30200,
    RELEASE_SOURCE_HASH = 30201, /* md5 takes the place of mnnVersion */
    RELEASE_CURRENT = 30500,
    PREFIX_BYTES = 128,
};

/* NULL is the current release. Gives 0 for text that is no release, or one before the first. */
int release_number(const char *text);
tosart_status release_parse(const char *text, int *release, tosart_error *error);

typedef enum field_kind { FIELD_NUMBER, FIELD_STRING, FIELD_BYTES, FIELD_NUMBERS, FIELD_TABLES } field_kind;

typedef struct schema_table schema_table;

typedef struct schema_field {
    const char *name;
    field_kind kind; /* numbers have 32 bits */
    size_t offset;
    int since, until; /* 0: no bound. `until` is the first release without it. */
    bool is_key;      /* entries that agree in all of these are the same entry */
    const schema_table *table;
} schema_field;

struct schema_table {
    const char *name;
    size_t size;
    int count;
    const schema_field *fields;
};

/* The root of the layouts before RELEASE_BACKENDS. */
typedef struct flat_cache {
    tosart_clcache_backend backend;
    TOSART_CLCACHE_LIST(tosart_clcache_op) tuned;
} flat_cache;

extern const schema_table cache_table, flat_table, backend_table, program_table, tuning_table, op_table;
extern const schema_field *const tuned_field; /* of cache_table */

bool field_in_release(const schema_field *field, int release);
size_t field_element_bytes(const schema_field *field);

/* Any field of a structure. A number is `count`, and a string is `at`. */
typedef struct field_value {
    const void *at;
    size_t count;
} field_value;

field_value field_get(const schema_field *field, const void *entry);
void field_set(const schema_field *field, void *entry, field_value value);

static inline const void *field_element(const schema_field *field, field_value list, size_t index) {
    return (const char *)list.at + index * field_element_bytes(field);
}

/* How often each field that a release lacks is set. */
typedef struct lost_field {
    const schema_table *table;
    const schema_field *field;
    size_t count;
} lost_field;
typedef LIST(lost_field) lost_fields;

lost_fields clcache_lost_fields(arena *memory, const tosart_clcache *cache, int release);

/* Makes a cache for the caller. `fill` runs under a guard and puts all of it in `memory`. */
typedef tosart_status (*clcache_filler)(const void *argument, arena *memory, tosart_clcache *cache,
                                        tosart_error *error);
tosart_status clcache_create(clcache_filler fill, const void *argument, const tosart_clcache **cache,
                             tosart_error *error);
/* Copies all of `source` that `release` has a field for, or everything if that is 0. */
void clcache_copy(arena *memory, tosart_clcache *cache, const tosart_clcache *source, int release);
