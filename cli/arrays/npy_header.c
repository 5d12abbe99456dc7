/* The header of a .npy file: a Python dictionary literal with the keys descr, fortran_order and shape. */
#include "arrays/npy.h"
#include "common/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char magic[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};

typedef struct cursor {
    const char *at, *end;
} cursor;

static bool take(cursor *text, const char *word) {
    while (text->at < text->end && isspace((unsigned char)*text->at))
        text->at++;
    size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool take_string(cursor *text, char *value, size_t capacity) {
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char *close = memchr(text->at, text->at[-1], (size_t)(text->end - text->at));
    if (!close)
        return false;
    size_t length = (size_t)(close - text->at) < capacity ? (size_t)(close - text->at) : capacity - 1;
    *(char *)mempcpy(value, text->at, length) = '\0';
    text->at = close + 1;
    return true;
}

static bool take_dimension(cursor *text, int64_t *value) {
    take(text, "");
    const char *start = text->at;
    for (*value = 0; text->at < text->end && isdigit((unsigned char)*text->at); text->at++) {
        if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, *text->at - '0', value))
            return false;
    }
    bool found = text->at > start;
    take(text, "L"); /* Python 2 */
    return found;
}

static bool take_shape(cursor *text, npy_array *array) {
    if (!take(text, "("))
        return false;
    for (array->rank = 0; !take(text, ")"); take(text, ",")) {
        if (array->rank == NPY_MAX_RANK || !take_dimension(text, &array->dims[array->rank++]))
            return false;
    }
    return true;
}

typedef struct header {
    char descr[24];
    bool has_order, has_shape;
} header;

static bool take_entry(cursor *text, header *found, npy_array *array) {
    char key[16];
    if (!take_string(text, key, sizeof key) || !take(text, ":"))
        return false;
    if (strcmp(key, "descr") == 0) {
        if (!take(text, "["))
            return take_string(text, found->descr, sizeof found->descr);
        strcpy(found->descr, "records");
        return false;
    }
    if (strcmp(key, "shape") == 0)
        return found->has_shape = take_shape(text, array);
    if (strcmp(key, "fortran_order") != 0)
        return false;
    array->fortran = take(text, "True");
    return found->has_order = array->fortran || take(text, "False");
}

static bool take_dictionary(cursor *text, header *found, npy_array *array) {
    if (!take(text, "{"))
        return false;
    for (; !take(text, "}"); take(text, ",")) {
        if (!take_entry(text, found, array))
            return false;
    }
    return *found->descr && found->has_order && found->has_shape;
}

static bool set_type(const char *descr, npy_array *array) {
    array->swapped = *descr == '>';
    if (*descr && strchr("<>|=", *descr))
        descr++;
    if (strlen(descr) != 2 || !strchr("1248", descr[1]))
        return false;
    array->stored.kind = descr[0];
    array->stored.item_size = (size_t)(descr[1] - '0');
    return tosart_array_type(&array->stored) != TOSART_TYPE_UNKNOWN;
}

static tosart_status locate_data(npy_array *array, const uint8_t *data, size_t size, tosart_error *error) {
    size_t bytes = array->stored.item_size;
    for (int axis = 0; axis < array->rank; axis++) {
        if (__builtin_mul_overflow(bytes, (size_t)array->dims[axis], &bytes))
            bytes = SIZE_MAX;
    }
    if (bytes > size)
        return fail(error, TOSART_INVALID_FILE, "%s: the file is cut short: %zu bytes of data are too few for %s %s",
                    array->origin, size, tosart_array_type_name(&array->stored),
                    shape_text(array->rank, array->dims).text);
    array->stored.count = bytes / array->stored.item_size;
    array->stored.items = data;
    return TOSART_OK;
}

static const char *foreign_kind(const void *bytes, size_t size) {
    static const char pointer[] = "version https://git-lfs";
    if (size == 0)
        return ": it is empty";
    if (size >= sizeof pointer && memcmp(bytes, pointer, sizeof pointer - 1) == 0)
        return ": it is a Git LFS pointer; `git lfs pull' fetches the file";
    if (size >= 8 && memcmp((const char *)bytes + 4, "TOSA", 4) == 0)
        return ": it is a TOSA model";
    if (size >= 8 && memcmp((const char *)bytes + 4, "TFL3", 4) == 0)
        return ": it is a TensorFlow Lite model";
    return "; numpy.save writes one, and a file of raw elements is named .bin";
}

tosart_status npy_parse(const void *bytes, size_t size, const char *origin, npy_array *array, tosart_error *error) {
    const uint8_t *file = bytes;
    *array = (npy_array){.origin = origin};
    if (size < 12 || memcmp(file, magic, sizeof magic) != 0)
        return fail(error, TOSART_INVALID_FILE, "%s: not a .npy file%s", origin, foreign_kind(bytes, size));
    if (file[6] < 1 || file[6] > 3)
        return fail(error, TOSART_UNSUPPORTED, "%s: .npy format %d.%d is not one of 1.0 to 3.0", origin, file[6],
                    file[7]);
    size_t start = file[6] == 1 ? 10 : 12, length = 0;
    memcpy(&length, file + 8, start - 8);
    if (length > size - start)
        return fail(error, TOSART_INVALID_FILE, "%s: the file is cut short within its .npy header", origin);

    header found = {0};
    cursor text = {(const char *)file + start, (const char *)file + start + length};
    bool whole = take_dictionary(&text, &found, array);
    if (*found.descr && !set_type(found.descr, array))
        return fail(error, TOSART_UNSUPPORTED, "%s: the array holds '%s', and a tensor needs plain numbers", origin,
                    found.descr);
    if (!whole)
        return fail(error, TOSART_INVALID_FILE, "%s: the .npy header is damaged", origin);
    return locate_data(array, file + start + length, size - start - length, error);
}

char npy_kind_of(tosart_type type) {
    if (type == TOSART_BOOL)
        return 'b';
    if (type == TOSART_UINT8 || type == TOSART_UINT16 || type == TOSART_FP8E5M2)
        return 'u';
    if (type == TOSART_FP16 || type == TOSART_FP32 || type == TOSART_FP64)
        return 'f';
    return tosart_type_describe(type).is_integer || type == TOSART_MXINT8 ? 'i' : 'V';
}

void npy_write_header(FILE *stream, tosart_type type, int rank, const int64_t *dims) {
    char text[64 + NPY_MAX_RANK * 22];
    char kind = npy_kind_of(type);
    size_t size = tosart_type_size(type);
    char order = size == 1 && kind != 'V' ? '|' : '<';
    int length = sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", order, kind, size);
    for (int axis = 0; axis < rank; axis++)
        length += sprintf(text + length, "%s%" PRId64, axis ? ", " : "", dims[axis]);
    length += sprintf(text + length, "%s), }", rank == 1 ? "," : "");
    int padded = (10 + length + 1 + 127) / 128 * 128 - 10;
    fwrite(magic, 1, sizeof magic, stream);
    fprintf(stream, "%c%c%c%c%-*s\n", 1, 0, padded & 0xFF, padded >> 8, padded - 1, text);
}
