#include "flatbuffer/reader.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "FlatBuffers are little-endian, and are read in place");

/* Writers share strings and vectors, so honest files are visited more than once over. */
enum { VISITS_PER_BYTE = 16, FREE_VISITS = 16 << 20, TABLE_COST = 32 };
static const char budget_spent[] = "points at the same data too many times";

fb_reader fb_open(const void *data, size_t size) {
    size = size < INT32_MAX ? size : INT32_MAX;
    return (fb_reader){.data = data, .size = size, .budget = FREE_VISITS + (uint64_t)size * VISITS_PER_BYTE};
}

tosart_status fb_status(const fb_reader *reader, tosart_error *error) {
    if (!reader->damage)
        return TOSART_OK;
    if (reader->damage == budget_spent)
        return fail(error, TOSART_LIMIT, "%s: reading it would visit each byte more than %d times", budget_spent,
                    VISITS_PER_BYTE);
    return fail(error, TOSART_INVALID_FILE, "is damaged or cut short: %s at byte %zu of %zu", reader->damage,
                reader->damage_at, reader->size);
}

static bool require(fb_reader *reader, bool holds, const char *damage, size_t position) {
    if (!holds && !reader->damage) {
        reader->damage = damage;
        reader->damage_at = position;
    }
    return holds;
}

bool fb_spend(fb_reader *reader, uint64_t bytes) {
    bool affordable = bytes <= reader->budget;
    reader->budget = affordable ? reader->budget - bytes : 0;
    return require(reader, affordable, budget_spent, 0);
}

static bool fits(const fb_reader *reader, size_t position, size_t bytes) {
    return position <= reader->size && bytes <= reader->size - position;
}

static uint64_t load(const uint8_t *data, size_t bytes) {
    uint64_t value = 0;
    memcpy(&value, data, bytes);
    return value;
}

/* Where the offset stored at `position` leads, with four readable bytes there; or 0. */
static size_t follow(fb_reader *reader, size_t position) {
    size_t offset = fits(reader, position, 4) ? load(reader->data + position, 4) : 0;
    bool valid = offset && fits(reader, position + offset, 4);
    return require(reader, valid, "an offset leads nowhere", position) ? position + offset : 0;
}

static fb_table table_from(fb_reader *reader, size_t position) {
    fb_table absent = {.reader = reader};
    if (!position || !fb_spend(reader, TABLE_COST))
        return absent;
    size_t vtable = position - (size_t)(int32_t)load(reader->data + position, 4);
    size_t bytes = fits(reader, vtable, 4) ? load(reader->data + vtable, 2) : 0;
    if (!require(reader, bytes >= 4 && bytes % 2 == 0 && fits(reader, vtable, bytes), "a table has no list of fields",
                 position))
        return absent;
    return (fb_table){reader, position, vtable, (int)(bytes - 4) / 2};
}

static fb_vector vector_from(fb_reader *reader, size_t position, size_t element_bytes) {
    size_t count = position ? load(reader->data + position, 4) : 0, bytes = count * element_bytes;
    if (!position || !require(reader, fits(reader, position + 4, bytes), "a list runs past the end", position) ||
        !fb_spend(reader, element_bytes > 1 ? bytes : 0))
        return (fb_vector){.reader = reader};
    return (fb_vector){reader, reader->data + position + 4, (int)count};
}

static const char *string_from(fb_reader *reader, size_t position) {
    fb_vector text = vector_from(reader, position, 1);
    size_t end = position + 4 + (size_t)text.count;
    if (!text.data || !require(reader, end < reader->size && !reader->data[end], "a string has no end", position) ||
        !fb_spend(reader, (uint64_t)text.count))
        return NULL;
    return (const char *)text.data;
}

/* Where the field lies, or 0. */
static size_t field_position(fb_table table, int slot) {
    size_t offset = slot >= 0 && slot < table.slots ? load(table.reader->data + table.vtable + 4 + 2L * slot, 2) : 0;
    return offset ? table.position + offset : 0;
}

static size_t field_target(fb_table table, int slot) {
    size_t position = field_position(table, slot);
    return position ? follow(table.reader, position) : 0;
}

static size_t element_target(fb_vector vector, int index) {
    return follow(vector.reader, (size_t)(vector.data - vector.reader->data) + 4 * (size_t)index);
}

bool fb_has_identifier(const void *data, size_t size, const char *identifier) {
    return size >= 8 && !memcmp((const char *)data + 4, identifier, 4);
}

fb_table fb_root(fb_reader *reader) {
    return table_from(reader, follow(reader, 0));
}

bool fb_has(fb_table table, int slot) {
    return field_position(table, slot) != 0;
}

uint64_t fb_scalar(fb_table table, int slot, size_t bytes, uint64_t absent) {
    size_t position = field_position(table, slot);
    if (!position || !require(table.reader, fits(table.reader, position, bytes), "a field is past the end", position))
        return absent;
    return load(table.reader->data + position, bytes);
}

fb_table fb_child(fb_table table, int slot) {
    return table_from(table.reader, field_target(table, slot));
}

const char *fb_string(fb_table table, int slot) {
    return string_from(table.reader, field_target(table, slot));
}

fb_vector fb_vector_of(fb_table table, int slot, size_t element_bytes) {
    return vector_from(table.reader, field_target(table, slot), element_bytes);
}

fb_table fb_table_at(fb_vector vector, int index) {
    return table_from(vector.reader, element_target(vector, index));
}

const char *fb_string_at(fb_vector vector, int index) {
    const char *text = string_from(vector.reader, element_target(vector, index));
    return text ? text : "";
}

int32_t fb_int32_at(fb_vector vector, int index) {
    return (int32_t)load(vector.data + 4 * (size_t)index, 4);
}
