/* All of the library's memory comes from arenas, and is freed with them.
 *
 * Allocation does not return NULL: a failure jumps to the innermost arena_guard of the thread. So each public
 * function that allocates runs under a guard, and anything else that it acquires is handed to arena_on_release. */
#pragma once

#include "base/error.h"

typedef struct arena_chunk arena_chunk;
typedef struct arena_cleanup arena_cleanup;

/* All zeros is an empty arena with no limit. */
typedef struct arena {
    arena_chunk *chunks;
    arena_cleanup *cleanups;
    char *next, *end;
    uint64_t bytes, limit;
} arena;

/* Returns what `body` returns, or TOSART_NO_MEMORY or TOSART_LIMIT if an allocation inside it failed.
 * `body` computes floats in the standard mode, whatever the caller's is. */
tosart_status arena_guard(tosart_status (*body)(void *argument, tosart_error *error), void *argument,
                          tosart_error *error);

/* Passes a failure that an inner guard caught, to release a lock say, on to the next guard. */
_Noreturn void arena_pass_on(const tosart_error *failure);

/* Zeroed, and aligned to 16 bytes. The product is checked for overflow. */
void *arena_alloc(arena *memory, size_t count, size_t size);
/* Zeroed, aligned to a cache line, and followed by BUFFER_SLACK readable bytes. */
void *arena_buffer(arena *memory, size_t bytes);
/* The same without the zeros, for large buffers that are written before they are read. */
void *arena_uninitialized_buffer(arena *memory, size_t bytes);
enum { CACHE_LINE = 64, BUFFER_SLACK = 64 };

void *arena_copy(arena *memory, const void *data, size_t bytes);
char *arena_printf(arena *memory, const char *format, ...) PRINTF_LIKE(2);
/* Calls `release` when the arena is released, latest first; or at once, if recording it fails. */
void arena_on_release(arena *memory, void (*release)(void *), void *resource);
void arena_release(arena *memory);

#define NEW(memory, type) ((type *)arena_alloc(memory, 1, sizeof(type)))
#define NEW_ARRAY(memory, type, count) ((type *)arena_alloc(memory, (size_t)(count), sizeof(type)))

/* A growing array; all zeros is an empty one. PUSH may move the elements, and evaluates `list` several times. */
#define LIST(type)           \
    struct {                 \
        type *at;            \
        int count, capacity; \
    }
#define PUSH(memory, list, ...)                                                                    \
    ((list).at = arena_grow(memory, (list).at, (list).count, &(list).capacity, sizeof *(list).at), \
     (list).at[(list).count] = (__VA_ARGS__), (void)(list).count++)
void *arena_grow(arena *memory, void *elements, int count, int *capacity, size_t size);
