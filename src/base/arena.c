#include "base/arena.h"

#include <limits.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "os/float_mode.h"
#include "os/memory.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SEPARATE_ALLOCATIONS
#endif
#endif
/* A sanitizer sees only the borders of what malloc returns. */
#if defined(__SANITIZE_ADDRESS__) || defined(SEPARATE_ALLOCATIONS)
enum { CHUNK_BYTES = 0 };
#else
enum { CHUNK_BYTES = 32 << 10 };
#endif

struct arena_chunk {
    _Alignas(16) arena_chunk *previous;
};

struct arena_cleanup {
    arena_cleanup *previous;
    void (*release)(void *);
    void *resource;
};

typedef struct guard {
    jmp_buf target;
    tosart_error *error;
    volatile tosart_status status;
} guard;

static _Thread_local guard *innermost;

tosart_status arena_guard(tosart_status (*body)(void *, tosart_error *), void *argument, tosart_error *error) {
    guard *const outer = innermost;
    guard current = {.error = error};
    const os_float_mode callers_mode = os_use_standard_float_mode();
    innermost = &current;
    if (!setjmp(current.target))
        current.status = body(argument, error);
    innermost = outer;
    os_restore_float_mode(callers_mode);
    return current.status;
}

static _Noreturn void give_up(const arena *memory, size_t bytes, bool over_limit) {
    innermost->status =
        over_limit ? fail(innermost->error, TOSART_LIMIT, "needs more than the limit of %llu bytes (max_memory_bytes)",
                          (unsigned long long)memory->limit)
                   : fail(innermost->error, TOSART_NO_MEMORY, "out of memory, asking for %zu bytes", bytes);
    longjmp(innermost->target, 1);
}

void arena_pass_on(const tosart_error *failure) {
    innermost->status = fail(innermost->error, failure->status, "%s", failure->message);
    longjmp(innermost->target, 1);
}

static char *add_chunk(arena *memory, size_t bytes, bool zeroed) {
    if (memory->limit && (bytes > memory->limit || memory->bytes > memory->limit - bytes))
        give_up(memory, bytes, true);
    arena_chunk *chunk = NULL;
    if (bytes < PTRDIFF_MAX / 2)
        chunk = zeroed ? calloc(1, sizeof *chunk + bytes) : malloc(sizeof *chunk + bytes);
    if (!chunk)
        give_up(memory, bytes, false);
    chunk->previous = memory->chunks;
    memory->chunks = chunk;
    memory->bytes += bytes;
    char *start = (char *)(chunk + 1);
    os_prefer_huge_pages(start, bytes);
    return start;
}

void *arena_alloc(arena *memory, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    if (bytes >= CHUNK_BYTES / 4)
        return add_chunk(memory, bytes, true);
    bytes = (bytes | 15) + 1;
    if (!memory->next || bytes > (size_t)(memory->end - memory->next)) {
        /* Chunks grow with the arena, so that a very large graph lies in huge pages too. */
        size_t chunk_bytes = (size_t)clamp64((int64_t)(memory->bytes / 4), CHUNK_BYTES, 8 * OS_HUGE_PAGE);
        memory->next = add_chunk(memory, chunk_bytes, true);
        memory->end = memory->next + chunk_bytes;
    }
    memory->next += bytes;
    return memory->next - bytes;
}

static size_t padded_size(size_t bytes) {
    return bytes > SIZE_MAX / 2 ? SIZE_MAX : bytes + CACHE_LINE + BUFFER_SLACK;
}

static void *align_to_line(char *start) {
    return start + -(uintptr_t)start % CACHE_LINE;
}

void *arena_buffer(arena *memory, size_t bytes) {
    return align_to_line(arena_alloc(memory, 1, padded_size(bytes)));
}

void *arena_uninitialized_buffer(arena *memory, size_t bytes) {
    return align_to_line(add_chunk(memory, padded_size(bytes), false));
}

void *arena_copy(arena *memory, const void *data, size_t bytes) {
    void *copy = arena_alloc(memory, 1, bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_printf(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)max64(vsnprintf(NULL, 0, format, arguments), 0) + 1;
    va_end(arguments);
    char *text = arena_alloc(memory, 1, bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(arena *memory, void *elements, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return elements;
    if (count > INT_MAX / 2)
        give_up(memory, (size_t)count * size, false);
    int larger = count ? 2 * count : 4;
    void *moved = arena_alloc(memory, (size_t)larger, size);
    *capacity = larger;
    return count ? memcpy(moved, elements, (size_t)count * size) : moved;
}

void arena_on_release(arena *memory, void (*release)(void *), void *resource) {
    arena_cleanup *cleanup = malloc(sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        give_up(memory, sizeof *cleanup, false);
    }
    *cleanup = (arena_cleanup){memory->cleanups, release, resource};
    memory->cleanups = cleanup;
}

void arena_release(arena *memory) {
    /* A copy, since the arena may live in its own memory. */
    arena released = *memory;
    *memory = (arena){.limit = released.limit};
    while (released.cleanups) {
        arena_cleanup *cleanup = released.cleanups;
        released.cleanups = cleanup->previous;
        cleanup->release(cleanup->resource);
        free(cleanup);
    }
    while (released.chunks) {
        arena_chunk *chunk = released.chunks;
        released.chunks = chunk->previous;
        free(chunk);
    }
}
