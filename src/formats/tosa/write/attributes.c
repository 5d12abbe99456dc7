/* Checks an operator's attributes against its fields, and writes their table. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/tosa/fields.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/write/writer.h"

/* A kind that is left 0 follows from the member that is set. */
static tosart_attribute_kind kind_of(const tosart_attribute *given, tosart_attribute_kind if_empty) {
    return given->kind        ? given->kind
           : given->text      ? TOSART_ATTRIBUTE_TEXT
           : given->ints      ? TOSART_ATTRIBUTE_INTS
           : given->bytes     ? TOSART_ATTRIBUTE_BYTES
           : given->real != 0 ? TOSART_ATTRIBUTE_REAL
           : given->integer   ? TOSART_ATTRIBUTE_INT
                              : if_empty;
}

static tosart_status check_kind(const tosa_writer *writer, const tosa_field *field, const tosart_attribute *given) {
#define KIND(name) (1u << TOSART_ATTRIBUTE_##name)
    static const struct {
        unsigned kinds;
        const char *wanted;
    } accepted[] = {
        [FIELD_INT] = {KIND(INT), "an integer"},
        [FIELD_BOOL] = {KIND(INT) | KIND(BOOL), "true or false"},
        [FIELD_ENUM] = {KIND(INT) | KIND(ENUM) | KIND(TEXT), "a name or its number"},
        [FIELD_TYPE] = {KIND(INT) | KIND(ENUM) | KIND(TEXT), "a type"},
        [FIELD_BOUND] = {KIND(INT) | KIND(REAL), "a number"},
        [FIELD_INTS] = {KIND(INTS), "a list of integers"},
        [FIELD_TEXT] = {KIND(TEXT), "text"},
        [FIELD_BYTES] = {KIND(BYTES), "bytes"},
        [FIELD_BLOCK] = {KIND(BLOCK) | KIND(TEXT), "the name of a region or block"},
    };
    tosart_attribute_kind kind = tosa_attribute_kind(field), stated = kind_of(given, kind);
    bool fits = (unsigned)stated <= TOSART_ATTRIBUTE_BLOCK && accepted[field->kind].kinds >> stated & 1;
    if (kind == TOSART_ATTRIBUTE_INTS || kind == TOSART_ATTRIBUTE_BYTES)
        fits &= is_list(kind == TOSART_ATTRIBUTE_INTS ? (const void *)given->ints : given->bytes, given->count);
    return fits ? TOSART_OK : fail(writer->error, TOSART_INVALID_ARGUMENT, "must be %s", accepted[field->kind].wanted);
}

/* The C library's comparisons follow the locale. */
static int ascii_upper(char character) {
    return character >= 'a' && character <= 'z' ? character - 'a' + 'A' : character;
}

static bool same_but_for_case(const char *a, const char *b) {
    for (; *a && ascii_upper(*a) == ascii_upper(*b); a++)
        b++;
    return !*a && !*b;
}

static tosart_status find_value(const tosa_writer *writer, const tosa_field *field, const char *name, int64_t *value) {
    text_buffer choices = {.memory = writer->memory};
    for (*value = 0; tosa_value_name(field, *value); ++*value)
        if (same_but_for_case(tosa_value_name(field, *value), name))
            return TOSART_OK;
    for (int i = 1; tosa_value_name(field, i); i++)
        text_add(&choices, "%s%s", i > 1 ? ", " : "", tosa_value_name(field, i));
    return fail(writer->error, TOSART_INVALID_ARGUMENT, "cannot be '%s': choose from %s", name, choices.text);
}

static tosart_status write_number(const tosa_writer *writer, const tosa_field *field, const tosart_attribute *given,
                                  fb_field *written) {
    int64_t value = given->integer;
    if (field->kind != FIELD_INT && given->text)
        TRY(find_value(writer, field, given->text, &value));
    if (value < INT32_MIN || value > INT32_MAX)
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "is %lld, which does not fit int32", (long long)value);
    *written = fb_scalar_field((uint32_t)value, 4);
    return TOSART_OK;
}

static tosart_status write_bound(tosa_writer *writer, const tosart_attribute *given, tosart_type type,
                                 fb_field *written) {
    bool is_real = kind_of(given, TOSART_ATTRIBUTE_INT) == TOSART_ATTRIBUTE_REAL;
    double real = is_real ? given->real : (double)given->integer;
    int64_t element = 0; /* Arm's serializer pads bounds to this size */
    if (type_is_float(type)) {
        store_float(type, &element, 0, real);
    } else if (type) {
        bool is_whole = !is_real || (real == floor(real) && fabs(real) < 0x1p63);
        int64_t integer = is_real && is_whole ? (int64_t)real : given->integer;
        if (!is_whole || integer < type_min(type) || integer > type_max(type))
            return fail(writer->error, TOSART_INVALID_ARGUMENT, "is %.17g, which does not fit %s", real,
                        tosart_type_name(type));
        store_int(type, &element, 0, integer);
    }
    *written = fb_ref_field(fb_add_vector(&writer->builder, &element, sizeof element, 1));
    return TOSART_OK;
}

static tosart_status write_field(tosa_writer *writer, const tosa_field *field, const tosart_attribute *given,
                                 tosart_type type, fb_field *written) {
    fb_builder *builder = &writer->builder;
    TRY(check_kind(writer, field, given));
    switch (field->kind) {
    case FIELD_INT:
    case FIELD_ENUM:
    case FIELD_TYPE:
        return write_number(writer, field, given, written);
    case FIELD_BOUND:
        return write_bound(writer, given, type, written);
    case FIELD_BOOL:
        *written = fb_scalar_field(1, given->integer != 0);
        break;
    case FIELD_INTS:
        *written = fb_ref_field(fb_add_vector(builder, given->ints, given->count, sizeof *given->ints));
        break;
    case FIELD_BYTES:
        *written = fb_ref_field(fb_add_vector(builder, given->bytes, given->count, 1));
        break;
    case FIELD_TEXT:
    case FIELD_BLOCK:
        *written = fb_ref_field(fb_add_string(builder, given->text ? given->text : ""));
        break;
    }
    return TOSART_OK;
}

static tosart_status refuse_name(const tosa_writer *writer, const tosa_fields *fields, const char *name) {
    text_buffer known = {.memory = writer->memory};
    for (int i = 0; i < fields->count; i++)
        text_add(&known, "%s%s", i ? ", " : "", fields->at[i]->name);
    return fail(writer->error, TOSART_INVALID_ARGUMENT, "has no attribute '%s': it has %s", name,
                known.text ? known.text : "none");
}

static tosart_status sort_by_slot(const tosa_writer *writer, const tosart_operator *op, const tosa_fields *fields,
                                  const tosart_attribute **given) {
    if (!is_list(op->attributes, op->attribute_count))
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "has no list of %zu attributes", op->attribute_count);
    for (size_t i = 0; i < op->attribute_count; i++) {
        const char *name = op->attributes[i].name ? op->attributes[i].name : "";
        int slot = 0;
        while (slot < fields->count && strcmp(fields->at[slot]->name, name) != 0)
            slot++;
        if (slot == fields->count)
            return refuse_name(writer, fields, name);
        if (given[slot])
            return fail(writer->error, TOSART_INVALID_ARGUMENT, "has the attribute '%s' twice", name);
        given[slot] = &op->attributes[i];
    }
    return TOSART_OK;
}

tosart_status tosa_write_attributes(tosa_writer *writer, const tosart_operator *op, tosart_type type, fb_ref *table) {
    tosa_fields fields = tosa_fields_of(op->op);
    const tosart_attribute *given[MAX_FIELDS] = {0};
    fb_field written[MAX_FIELDS] = {0};
    TRY(sort_by_slot(writer, op, &fields, given));
    for (int slot = 0; slot < fields.count; slot++) {
        const tosa_field *field = fields.at[slot];
        tosart_attribute absent = {.integer = field->attributes == ATTR_NAN_MODE ? TOSART_NAN_PROPAGATE : 0};
        tosart_status status = write_field(writer, field, given[slot] ? given[slot] : &absent, type, &written[slot]);
        TRY(within(writer->error, status, "attribute '%s'", field->name));
    }
    if (op->op == TOSART_OP_CAST && written[0].bytes) {
        TRY(writer_need_1_1(writer, "input_unsigned for CAST"));
        writer->features |= FEATURE_UNSIGNED_CAST;
    }
    *table = fb_add_table(&writer->builder, written, fields.count);
    return TOSART_OK;
}
