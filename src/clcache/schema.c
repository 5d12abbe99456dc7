#include "clcache/schema.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#define FIELD(type, member, field_name, field_kind, ...) \
    { .name = field_name, .kind = FIELD_##field_kind, .offset = offsetof(type, member), __VA_ARGS__ }
#define TABLE(table_name, type, field_list) \
    { table_name, sizeof(type), COUNT_OF(field_list), field_list }

static const schema_field program_fields[] = {
    FIELD(tosart_clcache_program, buffer, "buffer", BYTES, .is_key = false),
    FIELD(tosart_clcache_program, program, "program", STRING, .is_key = true),
    FIELD(tosart_clcache_program, kernel, "kernel", STRING, .is_key = true, .since = RELEASE_KERNELS),
    FIELD(tosart_clcache_program, build_info, "buildInfo", STRING, .is_key = true),
    FIELD(tosart_clcache_program, md5, "md5", STRING, .is_key = true, .since = RELEASE_SOURCE_HASH),
};
const schema_table program_table = TABLE("Shader", tosart_clcache_program, program_fields);

static const schema_field tuning_fields[] = {
    FIELD(tosart_clcache_tuning, key, "key", STRING, .is_key = true),
    FIELD(tosart_clcache_tuning, global_size, "gloablSize", NUMBERS, .is_key = true),
    FIELD(tosart_clcache_tuning, local_size, "localSize", NUMBERS, .is_key = false),
    FIELD(tosart_clcache_tuning, time_cost, "timeCost", NUMBER, .since = RELEASE_TIME_COST),
    FIELD(tosart_clcache_tuning, name, "name", STRING, .since = RELEASE_SOURCE_HASH),
    FIELD(tosart_clcache_tuning, md5, "md5", STRING, .is_key = true, .since = RELEASE_SOURCE_HASH),
};
const schema_table tuning_table = TABLE("Autotuning", tosart_clcache_tuning, tuning_fields);

static const schema_field gemm_fields[] = {
    FIELD(tosart_clcache_gemm, gemm_size, "gemmSize", NUMBERS, .is_key = true),
    FIELD(tosart_clcache_gemm, param_info, "paramInfo", NUMBERS, .is_key = false),
    FIELD(tosart_clcache_gemm, md5, "md5", STRING, .is_key = true, .since = RELEASE_SOURCE_HASH),
};
static const schema_table gemm_table = TABLE("GemmInfo", tosart_clcache_gemm, gemm_fields);

static const schema_field pre_param_fields[] = {
    FIELD(tosart_clcache_pre_param, name, "preParamName", STRING, .is_key = true),
    FIELD(tosart_clcache_pre_param, data, "preParamData", NUMBER, .is_key = false),
};
static const schema_table pre_param_table = TABLE("PreParamInfo", tosart_clcache_pre_param, pre_param_fields);

static const schema_field backend_fields[] = {
    FIELD(tosart_clcache_backend, mnn_version, "mnnVersion", STRING, .is_key = true, .since = RELEASE_BACKENDS,
          .until = RELEASE_SOURCE_HASH),
    FIELD(tosart_clcache_backend, device_name, "deviceName", STRING, .is_key = true, .since = RELEASE_BACKENDS),
    FIELD(tosart_clcache_backend, programs, "programs", TABLES, .table = &program_table),
    FIELD(tosart_clcache_backend, tunings, "tunings", TABLES, .table = &tuning_table),
    FIELD(tosart_clcache_backend, gemm, "gemm", TABLES, .table = &gemm_table, .since = RELEASE_GEMM),
    FIELD(tosart_clcache_backend, pre_params, "preParam", TABLES, .table = &pre_param_table,
          .since = RELEASE_PRE_PARAMS, .until = RELEASE_NO_PRE_PARAMS),
    FIELD(tosart_clcache_backend, driver_version, "driverVersion", STRING, .is_key = true, .since = RELEASE_CURRENT),
};
const schema_table backend_table = TABLE("BackendInfo", tosart_clcache_backend, backend_fields);

static const schema_field tensor_fields[] = {FIELD(tosart_clcache_tensor, shape, "shape", NUMBERS, .is_key = true)};
static const schema_table tensor_table = TABLE("TensorInfo", tosart_clcache_tensor, tensor_fields);

static const schema_field op_fields[] = {
    FIELD(tosart_clcache_op, name, "name", STRING, .is_key = true),
    FIELD(tosart_clcache_op, type, "type", NUMBER, .is_key = true),
    FIELD(tosart_clcache_op, inputs, "inputs", TABLES, .is_key = true, .table = &tensor_table),
    FIELD(tosart_clcache_op, outputs, "outputs", TABLES, .is_key = true, .table = &tensor_table),
};
const schema_table op_table = TABLE("OpInfo", tosart_clcache_op, op_fields);

static const schema_field cache_fields[] = {
    FIELD(tosart_clcache, backends, "backends", TABLES, .table = &backend_table),
    FIELD(tosart_clcache, tuned, "tuned", TABLES, .table = &op_table, .since = RELEASE_NO_PREFIX),
};
const schema_table cache_table = TABLE("Cache", tosart_clcache, cache_fields);
const schema_field *const tuned_field = &cache_fields[1];

static const schema_field flat_fields[] = {
    FIELD(flat_cache, backend.programs, "programs", TABLES, .table = &program_table),
    FIELD(flat_cache, backend.tunings, "tunings", TABLES, .table = &tuning_table),
    FIELD(flat_cache, tuned, "tuned", TABLES, .table = &op_table, .since = RELEASE_NO_PREFIX),
    FIELD(flat_cache, backend.gemm, "gemm", TABLES, .table = &gemm_table, .since = RELEASE_GEMM),
    FIELD(flat_cache, backend.pre_params, "preParam", TABLES, .table = &pre_param_table, .since = RELEASE_PRE_PARAMS),
};
const schema_table flat_table = TABLE("Cache", flat_cache, flat_fields);

int release_number(const char *text) {
    if (!text)
        return RELEASE_CURRENT;
    int release = 0;
    for (int part = 0; part < 3; part++) {
        size_t digits = strspn(text, "0123456789");
        if (digits < 1 || digits > 2 || text[digits] != (part < 2 ? '.' : '\0'))
            return 0;
        release = release * 100 + (int)strtol(text, NULL, 10);
        text += digits + 1;
    }
    return release >= RELEASE_FIRST ? release : 0;
}

tosart_status release_parse(const char *text, int *release, tosart_error *error) {
    *release = release_number(text);
    if (*release)
        return TOSART_OK;
    return fail(error, TOSART_INVALID_ARGUMENT, "'%s' is no layout: name an MNN release from 1.1.0 on, such as 2.9.4",
                text);
}

bool field_in_release(const schema_field *field, int release) {
    return release >= field->since && (!field->until || release < field->until);
}

size_t field_element_bytes(const schema_field *field) {
    return field->table ? field->table->size : field->kind == FIELD_BYTES ? 1 : sizeof(uint32_t);
}

field_value field_get(const schema_field *field, const void *entry) {
    const char *member = (const char *)entry + field->offset;
    if (field->kind == FIELD_NUMBER)
        return (field_value){.count = *(const uint32_t *)member};
    field_value value = {0};
    memcpy(&value, member, field->kind == FIELD_STRING ? sizeof value.at : sizeof value);
    return value.at ? value : (field_value){0};
}

void field_set(const schema_field *field, void *entry, field_value value) {
    char *member = (char *)entry + field->offset;
    if (field->kind == FIELD_NUMBER)
        *(uint32_t *)member = (uint32_t)value.count;
    else
        memcpy(member, &value, field->kind == FIELD_STRING ? sizeof value.at : sizeof value);
}
