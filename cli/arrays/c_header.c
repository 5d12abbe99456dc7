/* A tensor as a C header for a firmware test: one flat array, and macros that describe it. */
#include "arrays/formats.h"
#include "arrays/npy.h"
#include "base/elements.h"
#include "common/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LINE_BYTES 100

typedef struct literal {
    char text[32];
} literal;

static literal float_literal(double value) {
    literal result;
    if (isfinite(value))
        sprintf(result.text, "%.8ef", value); /* nine digits give the same float back */
    else
        sprintf(result.text, "%s%s", value < 0 ? "-" : "", isnan(value) ? "NAN" : "INFINITY");
    return result;
}

/* The floats that C lacks are given as their bits. */
static literal element_literal(tosart_type type, const void *elements, size_t index) {
    if (type == TOSART_FP32)
        return float_literal(load_float(type, elements, (int64_t)index));
    literal result;
    size_t size = tosart_type_size(type);
    if (type_is_float(type)) {
        uint64_t bits = 0;
        memcpy(&bits, (const uint8_t *)elements + index * size, size);
        sprintf(result.text, "0x%0*" PRIx64, size == 1 ? 2 : 4, bits);
        return result;
    }
    int64_t value = load_int(type, elements, (int64_t)index);
    if (value == INT64_MIN) /* its magnitude is no literal */
        return (literal){"INT64_MIN"};
    sprintf(result.text, "%" PRId64, value);
    return result;
}

/* The longest literal, with a space before it, and a comma and a space or newline after. */
static size_t element_bytes(tosart_type type) {
    static const size_t longest_integer[] = {[1] = 4, [2] = 6, [4] = 11, [8] = 20};
    return 3 + (type == TOSART_FP32 ? strlen("-1.23456789e-38f") : longest_integer[tosart_type_size(type)]);
}

static void write_elements(FILE *stream, tosart_type type, const void *elements, size_t first, size_t count) {
    size_t bytes = element_bytes(type), per_line = LINE_BYTES / bytes;
    for (size_t i = 0; i < count; i++) {
        char after = (first + i + 1) % per_line == 0 ? '\n' : ' ';
        fprintf(stream, "%*s,%c", (int)bytes - 2, element_literal(type, elements, i).text, after);
    }
}

/* Octal escapes have at most three digits, so they cannot swallow what follows. '?' could start a trigraph. */
static void write_string(FILE *stream, const char *text) {
    fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_plain = *at >= ' ' && *at <= '~' && !strchr("\"\\?", *at);
        fprintf(stream, is_plain ? "%c" : "\\%03o", *at);
    }
    fputs("\"\n", stream);
}

static void write_macros(FILE *stream, const char *prefix, const file_heading *heading) {
    const tosart_quantization *quantization = &heading->encoding.quantization;
    fprintf(stream, "#define %s_NAME ", prefix);
    write_string(stream, heading->encoding.name);
    fprintf(stream, "#define %s_SAMPLES %zu\n", prefix, heading->samples);
    fprintf(stream, "#define %s_COUNT %zu /* in each sample */\n", prefix,
            element_count(heading->rank, heading->dims) / heading->samples);
    if (quantization->count == 1) {
        fprintf(stream, "#define %s_SCALE %s\n", prefix, float_literal(quantization->scales[0]).text);
        fprintf(stream, "#define %s_ZERO_POINT (%" PRId64 ")\n", prefix, quantization->zero_points[0]);
    }
}

static void begin(FILE *stream, const char *identifier, const file_heading *heading) {
    tosart_type type = heading->encoding.type;
    char *prefix = format_text("%s", identifier);
    for (char *at = prefix; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    fprintf(stream, "/* %s %s, in row-major order */\n", tosart_type_name(type),
            shape_text(heading->rank, heading->dims).text);
    fprintf(stream, "#ifndef %s_H\n#define %s_H\n\n", prefix, prefix);
    fprintf(stream, "#include <%s.h>\n\n", type == TOSART_FP32 ? "math" : "stdint");
    write_macros(stream, prefix, heading);
    fputs("\nstatic const ", stream);
    if (type == TOSART_FP32)
        fputs("float", stream);
    else
        fprintf(stream, "%sint%zu_t", type_is_float(type) || type_min(type) == 0 ? "u" : "",
                8 * tosart_type_size(type));
    fprintf(stream, " %s[%s_SAMPLES * %s_COUNT] = {\n", identifier, prefix, prefix);
    free(prefix);
}

const file_format c_format = {"c", ".h", begin, element_bytes, write_elements, "\n};\n\n#endif\n"};
