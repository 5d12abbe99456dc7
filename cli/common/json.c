#include "common/json.h"

#include "common/file.h"
#include "common/report.h"

#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const file_bytes *file, const char *mark) {
    return file->size >= strlen(mark) && memcmp(file->data, mark, strlen(mark)) == 0;
}

/* As Windows PowerShell writes. Closes `file`. */
static file_bytes from_utf16(file_bytes file, const char *path) {
    size_t left = file.size, room = 2 * file.size;
    char *text = allocate(room, 1), *from = (char *)file.data, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1 || iconv(converter, &from, &left, &to, &room) == (size_t)-1)
        fail("%s: cannot decode the file as UTF-16; save it as UTF-8", path);
    iconv_close(converter);
    file_close(&file);
    return (file_bytes){.data = (uint8_t *)text, .size = (size_t)(to - text)};
}

json_t *read_json(const char *path) {
    file_bytes file = file_open(path);
    if (starts_with(&file, "\xff\xfe") || starts_with(&file, "\xfe\xff"))
        file = from_utf16(file, path);
    size_t skip = starts_with(&file, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t error;
    json_t *value = json_loadb((const char *)file.data + skip, file.size - skip, JSON_DECODE_INT_AS_REAL, &error);
    if (!value)
        fail("%s: line %d, column %d: not valid JSON: %s", path, error.line, error.column, error.text);
    file_close(&file);
    return value;
}

void write_json(json_t *value, FILE *stream) {
    if (!value)
        fail("a value has no form in JSON");
    json_dumpf(value, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    fputc('\n', stream);
    json_decref(value);
}

void print_json(json_t *value) {
    write_json(value, stdout);
}

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    if (value)
        return value;
    char *escaped = escape_text(text);
    value = json_string(escaped);
    free(escaped);
    return value;
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_shape(int rank, const int64_t *dims) {
    json_t *shape = rank < 0 ? json_null() : json_array();
    for (int axis = 0; axis < rank; axis++)
        json_array_append_new(shape, json_integer(dims[axis]));
    return shape;
}

json_t *json_tensor(const tosart_tensor_info *tensor) {
    json_t *object = json_pack("{so ss so}", "name", json_text(tensor->name), "type", tosart_type_name(tensor->type),
                               "shape", json_shape(tensor->rank, tensor->dims));
    if (tensor->location && *tensor->location)
        json_object_set_new(object, "location", json_text(tensor->location));
    return object;
}
