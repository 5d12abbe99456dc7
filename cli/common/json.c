#include "common/json.h"

#include "common/file.h"
#include "common/output.h"
#include "common/report.h"

#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As Windows PowerShell writes. The caller frees the text. */
static char *from_utf16(const file_bytes *file, const char *path, size_t *size) {
    size_t left = file->size, room = 2 * file->size;
    char *text = allocate(room, 1), *from = (char *)file->data, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1 || iconv(converter, &from, &left, &to, &room) == (size_t)-1)
        die("%s: cannot decode the file as UTF-16; save it as UTF-8", path);
    iconv_close(converter);
    *size = (size_t)(to - text);
    return text;
}

static json_t *parse_file(const char *path, json_error_t *error) {
    file_bytes file = file_open(path);
    size_t skip = file_starts_with(&file, "\xef\xbb\xbf") ? 3 : 0, size = file.size - skip;
    bool is_utf16 = file_starts_with(&file, "\xff\xfe") || file_starts_with(&file, "\xfe\xff");
    char *decoded = is_utf16 ? from_utf16(&file, path, &size) : NULL;
    json_t *value =
        json_loadb(decoded ? decoded : (const char *)file.data + skip, size, JSON_DECODE_INT_AS_REAL, error);
    file_confirm(file.mapping, path);
    free(decoded);
    file_close(&file);
    return value;
}

json_t *read_json(const char *path) {
    json_error_t error;
    json_t *value = parse_file(path, &error);
    if (!value)
        die("%s: line %d, column %d: not valid JSON: %s", path, error.line, error.column, error.text);
    return value;
}

json_t *peek_at_json(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || access(path, R_OK) != 0)
        return NULL;
    bool is_input = output_is_protected(path);
    json_t *value = parse_file(path, NULL);
    if (!is_input)
        output_allow(path);
    return value;
}

void write_json(json_t *value, FILE *stream) {
    if (!value)
        die("a value has no form in JSON");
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

json_t *json_texts(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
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

void json_add_location(json_t *object, const char *location) {
    if (!location || !*location)
        return;
    json_object_set_new(object, "location", json_text(location));
    json_object_set_new(object, "origin", json_text(tosart_location_origin(location).text));
}

json_t *json_tensor(const tosart_tensor_info *tensor) {
    json_t *object = json_pack("{so ss so}", "name", json_text(tensor->name), "type", tosart_type_name(tensor->type),
                               "shape", json_shape(tensor->rank, tensor->dims));
    json_add_location(object, tensor->location);
    return object;
}

static void add_quantization(json_t *object, const tosart_quantization *quantization) {
    if (quantization->count == 1) {
        json_object_set_new(object, "scale", json_finite(quantization->scales[0]));
        json_object_set_new(object, "zero_point", json_integer(quantization->zero_points[0]));
        return;
    }
    json_t *scales = json_array(), *zero_points = json_array();
    for (size_t i = 0; i < quantization->count; i++) {
        json_array_append_new(scales, json_finite(quantization->scales[i]));
        json_array_append_new(zero_points, json_integer(quantization->zero_points[i]));
    }
    json_object_set_new(object, "scale", scales);
    json_object_set_new(object, "zero_point", zero_points);
    json_object_set_new(object, "axis", json_integer(quantization->axis));
}

json_t *json_encoded_tensor(const tosart_tensor_info *tensor, const tosart_encoding *encoding) {
    json_t *object = json_tensor(tensor);
    json_object_set_new(object, "type", json_string(tosart_type_name(encoding->type)));
    if (encoding->is_unsigned)
        json_object_set_new(object, "unsigned", json_true());
    if (encoding->quantization.count)
        add_quantization(object, &encoding->quantization);
    return object;
}

json_t *json_count(size_t count) {
    return json_integer((json_int_t)count);
}
