/* ExecuTorch's record of an operator is JSON, of which three fields matter:
 *
 *   {"torch_info": {"stack_trace": ["File \"net.py\", line 9, in forward", ...],
 *                   "nn_module_stack": {KEY: [PATH, CLASS], ...}, "torch_fn": ["conv2d_2", ...]}}
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/analysis.h>

enum { FIELD_DEPTH = 2, LONGEST_STRING = 1024, UTF8_BYTES = 4 };

static size_t write_utf8(unsigned long code, char *out) {
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    size_t more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    for (size_t i = more; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(leads[more] | code);
    return more + 1;
}

/* The number in a "\uXXXX" at `text`, or 0. */
static unsigned long escaped_unit(const char *text) {
    char digits[5] = "";
    return sscanf(text, "\\u%4[0-9a-fA-F]", digits) == 1 && digits[3] ? strtoul(digits, NULL, 16) : 0;
}

/* `at` follows the opening quote. Returns what follows the closing one. */
static const char *read_string(const char *at, char text[LONGEST_STRING + UTF8_BYTES]) {
    size_t length = 0;
    while (*at && *at != '"') {
        char bytes[UTF8_BYTES] = {*at}, escapes[13] = "";
        size_t count = 1;
        if (*at == '\\')
            strncat(escapes, at, sizeof escapes - 1);
        unsigned long code = escaped_unit(escapes), low = code ? escaped_unit(escapes + 6) : 0;
        if (code >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
            count = write_utf8(0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)), bytes);
            at += 12;
        } else if (code) {
            count = write_utf8(code, bytes);
            at += 6;
        } else if (escapes[1]) {
            bytes[0] = strchr("bfnrt", at[1]) ? ' ' : at[1];
            at += 2;
        } else {
            at++;
        }
        if (length < LONGEST_STRING) {
            memcpy(text + length, bytes, count);
            length += count;
        }
    }
    text[length] = '\0';
    return *at ? at + 1 : at;
}

/* Cuts between characters. */
static void copy_cut(char *to, size_t size, const char *from) {
    size_t length = strlen(from) < size ? strlen(from) : size - 1;
    while (length && (from[length] & 0xC0) == 0x80)
        length--;
    memcpy(to, from, length);
    to[length] = '\0';
}

static bool is_exporters_code(const char *path) {
    return strstr(path, "/torch/") || strstr(path, "/torchao/") || strstr(path, "/executorch/backends/") ||
           strstr(path, "/executorch/exir/") || *path == '<';
}

/* The innermost frame of the model's own code comes last. */
static void read_frame(char *frame, tosart_origin *origin) {
    static const char before[] = "File \"", after[] = "\", line ";
    char *path = frame + strspn(frame, " "), *end = strstr(frame, after);
    if (strncmp(path, before, strlen(before)) != 0 || !end || end < path + strlen(before))
        return;
    path += strlen(before);
    *end = '\0';
    if (is_exporters_code(path))
        return;
    const char *slash = strrchr(path, '/'), *line = end + strlen(after);
    char file[sizeof origin->source - 16];
    copy_cut(file, sizeof file, slash ? slash + 1 : path);
    snprintf(origin->source, sizeof origin->source, "%s:%d", file, (int)strtol(line, NULL, 10));
}

/* Such as "conv2d_2" or "bmm.default_1". */
static void read_function(char *name, tosart_origin *origin) {
    char *number = strrchr(name, '_');
    if (number && strspn(number + 1, "0123456789") == strlen(number + 1))
        *number = '\0';
    name[strcspn(name, ".")] = '\0';
    copy_cut(origin->function, sizeof origin->function, name);
}

static void read_record(const char *at, tosart_origin *origin) {
    char field[32] = "", text[LONGEST_STRING + UTF8_BYTES];
    ptrdiff_t depth = 0;
    char mark = '\0'; /* the last punctuation */
    while (*at) {
        char next = *at++;
        depth += (next == '{' || next == '[') - (next == '}' || next == ']');
        if (strchr("{[,:", next))
            mark = next;
        if (next != '"')
            continue;
        at = read_string(at, text);
        if (depth <= FIELD_DEPTH)
            copy_cut(field, sizeof field, text);
        else if (strcmp(field, "stack_trace") == 0)
            read_frame(text, origin);
        else if (strcmp(field, "nn_module_stack") == 0 && mark == '[')
            copy_cut(origin->name, sizeof origin->name, text);
        else if (strcmp(field, "torch_fn") == 0 && mark == '[')
            read_function(text, origin);
    }
}

tosart_origin tosart_location_origin(const char *location) {
    tosart_origin origin = {0};
    if (!location)
        return origin;
    if (*location != '{' || !strstr(location, "\"torch_info\"")) {
        copy_cut(origin.name, sizeof origin.name, location);
        copy_cut(origin.text, sizeof origin.text, location);
        return origin;
    }
    read_record(location, &origin);
    const char *function = *origin.name ? origin.function : "", *comma = *function && *origin.source ? ", " : "";
    if (!*origin.name)
        copy_cut(origin.name, sizeof origin.name, origin.function);
    char text[sizeof origin.text];
    if (*origin.name && (*function || *origin.source))
        snprintf(text, sizeof text, "%s (%s%s%s)", origin.name, function, comma, origin.source);
    else
        snprintf(text, sizeof text, "%s%s", origin.name, origin.source);
    copy_cut(origin.text, sizeof origin.text, text);
    return origin;
}
