/* Text that grows at its end. */
#pragma once

#include "base/arena.h"

/* Start from (text_buffer){.memory = ...}. `text` is NULL until something is added, and then ends with a NUL. */
typedef struct text_buffer {
    arena *memory;
    char *text;
    size_t length, capacity;
} text_buffer;

void text_add(text_buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
