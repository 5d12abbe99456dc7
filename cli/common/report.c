#include "common/report.h"

#include "common/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static void *or_out_of_memory(void *memory) {
    if (memory)
        return memory;
    fputs("tosart: out of memory\n", stderr);
    exit(EXIT_ERROR);
}

void *allocate(size_t count, size_t size) {
    return or_out_of_memory(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size) {
    return or_out_of_memory(reallocarray(memory, count ? count : 1, size));
}

void *grow(void *list, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0; /* the capacity is a power of two */
    return is_full ? reallocate(list, count * 2, size) : list;
}

static char *format_list(const char *format, va_list arguments) {
    char *text = NULL;
    return or_out_of_memory(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

char *extend_list(char *list, const char *item) {
    char *longer = list ? format_text("%s, %s", list, item) : format_text("%s", item);
    free(list);
    return longer;
}

static bool reorders_text(wchar_t character) {
    return (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

char *escape_text(const char *text) {
    size_t left = strlen(text);
    char *escaped = allocate(left + 1, 4), *end = escaped;
    while (left > 0) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (length <= left && iswprint((wint_t)character) && !reorders_text(character)) {
            end = mempcpy(end, text, length);
        } else {
            length = 1;
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        }
        text += length;
        left -= length;
    }
    return escaped;
}

static void print_line(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char *text = format_list(format, arguments), *escaped = escape_text(text);
    progress_clear();
    fprintf(stream, "%s%s\n", prefix, escaped);
    free(escaped);
    free(text);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

void warn_user(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "tosart: ", format, arguments);
    va_end(arguments);
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "tosart: ", format, arguments);
    va_end(arguments);
    exit(EXIT_ERROR);
}

int exit_code(tosart_status status) {
    if (status == TOSART_OK)
        return 0;
    return status == TOSART_UNPREDICTABLE ? EXIT_UNPREDICTABLE : EXIT_ERROR;
}

void or_exit(tosart_status status, const tosart_error *error) {
    if (status == TOSART_OK)
        return;
    warn_user("%s", error->message);
    exit(exit_code(status));
}

short_text shape_text(int rank, const int64_t *dims) {
    if (rank < 0)
        return (short_text){"[unranked]"};
    short_text shape = {"["};
    char *end = shape.text + 1;
    for (int axis = 0; axis < rank; axis++) {
        if (axis > 0)
            end = stpcpy(end, ", ");
        if (end - shape.text > 300) {
            end = stpcpy(end, "...");
            break;
        }
        end += dims[axis] < 0 ? sprintf(end, "?") : sprintf(end, "%" PRId64, dims[axis]);
    }
    *end = ']';
    return shape;
}

short_text tensor_text(const tosart_tensor_info *tensor) {
    short_text result;
    snprintf(result.text, sizeof result.text, "%s %.340s", tosart_type_name(tensor->type),
             shape_text(tensor->rank, tensor->dims).text);
    return result;
}

short_text encoding_text(const tosart_encoding *encoding) {
    const tosart_quantization *quantization = &encoding->quantization;
    short_text result = {""};
    if (quantization->count == 1)
        sprintf(result.text, "scale %.9g, zero point %" PRId64, quantization->scales[0], quantization->zero_points[0]);
    else if (quantization->count > 1)
        sprintf(result.text, "%zu scales along axis %d", quantization->count, quantization->axis);
    else if (encoding->is_unsigned)
        sprintf(result.text, "unsigned (%s)", tosart_type_name(tosart_value_type(encoding)));
    return result;
}

short_text origin_text(const char *lead, const char *location) {
    short_text result = {""};
    tosart_origin origin = tosart_location_origin(location);
    if (*origin.text)
        snprintf(result.text, sizeof result.text, "%.15s%s", lead, origin.text);
    return result;
}

short_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < LENGTH(units); unit++)
        size /= 1000;
    short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0 ? 1 : 0, size, units[unit]);
    return result;
}
