#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_READ_BYTES = 64 << 10 };

static tosart_status system_failure(tosart_error *error, const char *action) {
    char text[128];
    return fail(error, errno == ENOMEM ? TOSART_NO_MEMORY : TOSART_IO_ERROR, "cannot %s: %s", action,
                strerror_r(errno, text, sizeof text));
}

typedef struct reading {
    arena *memory;
    int descriptor;
    bool may_map, mapped;
    byte_span contents;
} reading;

static void unmap(void *resource) {
    const byte_span *mapping = resource;
    munmap((void *)mapping->data, mapping->size);
}

static tosart_status map_all(reading *file, size_t size, tosart_error *error) {
    byte_span *mapping = NEW(file->memory, byte_span);
    void *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (start == MAP_FAILED)
        return system_failure(error, "map it");
    file->contents = *mapping = (byte_span){start, size};
    file->mapped = true;
    arena_on_release(file->memory, unmap, mapping);
    return TOSART_OK;
}

static tosart_status read_all(reading *file, size_t capacity, tosart_error *error) {
    uint8_t *data = arena_alloc(file->memory, 1, capacity);
    for (size_t size = 0;;) {
        if (size == capacity) {
            data = memcpy(arena_alloc(file->memory, 2, capacity), data, size);
            capacity *= 2;
        }
        ssize_t got = read(file->descriptor, data + size, capacity - size);
        if (got < 0 && errno != EINTR)
            return system_failure(error, "read it");
        size += got > 0 ? (size_t)got : 0;
        file->contents = (byte_span){data, size};
        if (!got)
            return TOSART_OK;
    }
}

static tosart_status take_contents(void *argument, tosart_error *error) {
    reading *file = argument;
    struct stat facts;
    if (fstat(file->descriptor, &facts))
        return system_failure(error, "read it");
    if (S_ISDIR(facts.st_mode))
        return fail(error, TOSART_IO_ERROR, "is a directory, not a file");
    if (!S_ISREG(facts.st_mode) || !facts.st_size)
        return read_all(file, FIRST_READ_BYTES, error);
    size_t size = (size_t)facts.st_size;
    return file->may_map ? map_all(file, size, error) : read_all(file, size + 1, error);
}

static tosart_status open_and_take(reading *file, const char *path, byte_span *contents, tosart_error *error) {
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return system_failure(error, "open it");
    /* A guard of its own, so that a failed allocation does not skip the close. */
    tosart_status status = arena_guard(take_contents, file, error);
    close(file->descriptor);
    *contents = file->contents;
    return status;
}

tosart_status file_read(arena *memory, const char *path, byte_span *contents, tosart_error *error) {
    return open_and_take(&(reading){.memory = memory}, path, contents, error);
}

tosart_status file_map(arena *memory, const char *path, byte_span *contents, bool *mapped, tosart_error *error) {
    reading file = {.memory = memory, .may_map = true};
    tosart_status status = open_and_take(&file, path, contents, error);
    *mapped = file.mapped;
    return status;
}

static bool write_all(int descriptor, const byte_span *pieces, int count) {
    for (int i = 0; i < count; i++)
        for (size_t done = 0; done < pieces[i].size;) {
            ssize_t written = write(descriptor, pieces[i].data + done, pieces[i].size - done);
            if (written < 0 && errno != EINTR)
                return false;
            done += written > 0 ? (size_t)written : 0;
        }
    return true;
}

static tosart_status write_and_close(int descriptor, const byte_span *pieces, int count, bool sync,
                                     tosart_error *error) {
    bool written = write_all(descriptor, pieces, count) && !(sync && fsync(descriptor));
    tosart_status status = written ? TOSART_OK : system_failure(error, "write it");
    return close(descriptor) && written ? system_failure(error, "write it") : status;
}

static int create_temporary(const char *folder, char name[PATH_MAX]) {
    static atomic_uint serial;
    for (;;) {
        if (snprintf(name, PATH_MAX, "%s/.tosart-%d-%u.tmp", folder, (int)getpid(), serial++) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

/* The file is whole either way, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

tosart_status file_replace(const char *path, const byte_span *pieces, int count, tosart_error *error) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode)) {
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return descriptor < 0 ? system_failure(error, "write it")
                              : write_and_close(descriptor, pieces, count, false, error);
    }
    char resolved[PATH_MAX], parent[PATH_MAX], temporary[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    snprintf(parent, sizeof parent, "%s", target);
    const char *folder = dirname(parent);
    int descriptor = create_temporary(folder, temporary);
    if (descriptor < 0)
        return system_failure(error, "write it");
    if (exists)
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
    tosart_status status = write_and_close(descriptor, pieces, count, true, error);
    if (status == TOSART_OK && rename(temporary, target))
        status = system_failure(error, "replace it");
    if (status == TOSART_OK)
        sync_folder(folder);
    else
        unlink(temporary);
    return status;
}

size_t spans_size(const byte_span *pieces, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += pieces[i].size;
    return size;
}

void spans_join(const byte_span *pieces, int count, void *destination) {
    for (int i = 0; i < count; i++)
        if (pieces[i].size)
            destination = mempcpy(destination, pieces[i].data, pieces[i].size);
}
