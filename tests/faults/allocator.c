#include "faults/allocator.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { CHECKED_DESCRIPTORS = 32 };

static atomic_long count, planned, held;
static atomic_bool counting;

void allocator_plan(long refused) {
    count = 0;
    planned = refused;
}

void allocator_switch(bool on) {
    counting = on;
}

long allocator_count(void) {
    return count;
}

bool allocator_has_refused(void) {
    return planned >= 0 && count > planned;
}

long resources_held(void) {
    long files = 0;
    for (int descriptor = 0; descriptor < CHECKED_DESCRIPTORS; descriptor++)
        files += fcntl(descriptor, F_GETFD) >= 0;
    return held + files;
}

static bool refuses(void) {
    if (!counting || count++ != planned)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory) {
    held += memory && memory != MAP_FAILED;
    return memory;
}

/* With musl, whose symbols have no versions, the linker takes a shared library's calls for calls of the wrapper. */
#pragma GCC visibility push(default)

#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t bytes) {
    return refuses() ? NULL : counted(__real_malloc(bytes));
}

WRAP(void *, calloc, size_t items, size_t size) {
    return refuses() ? NULL : counted(__real_calloc(items, size));
}

WRAP(void, free, void *memory) {
    held -= memory != NULL;
    __real_free(memory);
}

WRAP(void *, mmap, void *address, size_t bytes, int protection, int flags, int descriptor, off_t offset) {
    return refuses() ? MAP_FAILED : counted(__real_mmap(address, bytes, protection, flags, descriptor, offset));
}

WRAP(int, munmap, void *address, size_t bytes) {
    held--;
    return __real_munmap(address, bytes);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
    int problem = refuses() ? EAGAIN : __real_pthread_create(thread, attributes, body, argument);
    held += !problem;
    return problem;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
    held--;
    return __real_pthread_join(thread, result);
}

/* The C library's takes memory for all but short lists, and does without if there is none. */
WRAP(void, qsort, void *items, size_t length, size_t size, int (*compare)(const void *, const void *)) {
    refuses();
    __real_qsort(items, length, size, compare);
}
