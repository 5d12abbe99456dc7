#include "backends/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/device.h>

#include "backends/cpu/backend.h"
#include "backends/opencl/backend.h"
#include "base/numbers.h"

typedef struct backend_row {
    const char *kind;
    const backend *implementation;
    bool is_numbered; /* "kind:N" names one of its devices, and "kind" the first */
} backend_row;

/* The first is the default. */
static const backend_row rows[] = {
    {"cpu", &cpu_backend, false},
    {"reference", &reference_backend, false},
    {"opencl", &opencl_backend, true},
};

static bool is_number(const char *text) {
    return *text && strspn(text, "0123456789") == strlen(text);
}

static bool names_row(const char *name, const backend_row *row, size_t *index) {
    size_t length = strlen(row->kind);
    if (strncmp(name, row->kind, length) != 0)
        return false;
    const char *rest = name + length;
    if (row->is_numbered && *rest == ':' && is_number(rest + 1)) {
        *index = strtoul(rest + 1, NULL, 10);
        return true;
    }
    *index = 0;
    return !*rest;
}

static tosart_status refuse(const char *name, tosart_error *error) {
    char choices[128] = "";
    for (int i = 0, used = 0; i < COUNT_OF(rows); i++) {
        used += snprintf(choices + used, sizeof choices - (size_t)used, "%s%s", i ? ", " : "", rows[i].kind);
        if (rows[i].is_numbered)
            used += snprintf(choices + used, sizeof choices - (size_t)used, " or %s:N", rows[i].kind);
    }
    return fail(error, TOSART_INVALID_ARGUMENT, "no device is called '%s': choose %s", name, choices);
}

/* NULL if no device has that name. */
static const backend_row *find_row(const char *name, size_t *index) {
    for (const backend_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (names_row(name ? name : rows->kind, row, index))
            return row;
    return NULL;
}

tosart_status backend_find(const char *name, const backend **found, size_t *index, tosart_error *error) {
    const backend_row *row = find_row(name, index);
    if (!row)
        return refuse(name, error);
    *found = row->implementation;
    return TOSART_OK;
}

tosart_status tosart_device_parse(const char *name, const char **kind, size_t *index, tosart_error *error) {
    if (!kind || !index)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_device_parse needs a place for the kind and the index");
    const backend_row *row = find_row(name, index);
    if (!row)
        return refuse(name, error);
    *kind = row->kind;
    return TOSART_OK;
}
