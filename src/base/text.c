#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

void text_add(text_buffer *buffer, const char *format, ...) {
    for (;;) {
        size_t room = buffer->capacity - buffer->length;
        va_list arguments;
        va_start(arguments, format);
        size_t added =
            (size_t)max64(vsnprintf(room ? buffer->text + buffer->length : NULL, room, format, arguments), 0);
        va_end(arguments);
        if (added < room) {
            buffer->length += added;
            return;
        }
        buffer->capacity = 2 * (buffer->length + added) + 64;
        char *larger = arena_alloc(buffer->memory, 1, buffer->capacity);
        buffer->text = buffer->length ? memcpy(larger, buffer->text, buffer->length) : larger;
    }
}
