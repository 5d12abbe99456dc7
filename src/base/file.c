#include "base/file.h"

#include <string.h>

#include "os/file.h"
#include "os/memory.h"

enum {
    FIRST_READ_BYTES = 64 << 10,
    /* A copy of a smaller file costs little, and its runs are too short to ask the system about it after each. */
    MIN_MAPPED_BYTES = 4 << 20,
    /* A smaller range is not worth a system call of its own. */
    MIN_EVICTED_BYTES = 128 << 10,
};

struct file_mapping {
    int descriptor; /* or -1 once it is closed */
    os_file_facts facts;
    os_mapping *pages;
};

tosart_status file_failure(int problem, const char *action, tosart_error *error) {
    if (!problem)
        return TOSART_OK;
    tosart_status status = os_is_out_of_memory(problem) ? TOSART_NO_MEMORY : TOSART_IO_ERROR;
    return fail(error, status, "cannot %s: %s", action, os_explain(problem).text);
}

static void close_file(void *resource) {
    file_mapping *file = resource;
    if (file->pages)
        os_unmap(file->pages);
    if (file->descriptor >= 0)
        os_close(file->descriptor);
    *file = (file_mapping){.descriptor = -1};
}

static tosart_status open_file(arena *memory, const char *path, file_mapping **opened, tosart_error *error) {
    file_mapping *file = *opened = NEW(memory, file_mapping);
    TRY(file_failure(os_open_to_read(path, &file->descriptor), "open it", error));
    arena_on_release(memory, close_file, file);
    TRY(file_failure(os_facts_of(file->descriptor, &file->facts), "read it", error));
    return file->facts.is_folder ? fail(error, TOSART_IO_ERROR, "is a directory, not a file") : TOSART_OK;
}

static tosart_status read_to_end(arena *memory, const file_mapping *file, byte_span *contents, tosart_error *error) {
    size_t capacity = file->facts.size ? file->facts.size + 1 : FIRST_READ_BYTES, size = 0, got;
    uint8_t *data = arena_alloc(memory, 1, capacity);
    do {
        if (size == capacity) {
            data = memcpy(arena_alloc(memory, 2, capacity), data, size);
            capacity *= 2;
        }
        TRY(file_failure(os_read(file->descriptor, data + size, capacity - size, &got), "read it", error));
        size += got;
    } while (got);
    *contents = (byte_span){data, size};
    return file->facts.is_regular ? file_check_unchanged(file, error) : TOSART_OK;
}

static tosart_status read_and_close(arena *memory, file_mapping *file, byte_span *contents, tosart_error *error) {
    tosart_status status = read_to_end(memory, file, contents, error);
    close_file(file);
    return status;
}

tosart_status file_read(arena *memory, const char *path, byte_span *contents, tosart_error *error) {
    file_mapping *file;
    TRY(open_file(memory, path, &file, error));
    return read_and_close(memory, file, contents, error);
}

tosart_status file_map(arena *memory, const char *path, byte_span *contents, const file_mapping **mapping,
                       tosart_error *error) {
    file_mapping *file;
    *mapping = NULL;
    TRY(open_file(memory, path, &file, error));
    if (!file->facts.is_regular || file->facts.size < MIN_MAPPED_BYTES)
        return read_and_close(memory, file, contents, error);
    os_await_new_stamp(&file->facts);
    TRY(file_failure(os_map(file->descriptor, file->facts.size, &file->pages), "map it", error));
    *contents = (byte_span){os_mapped_data(file->pages), file->facts.size};
    *mapping = file;
    return TOSART_OK;
}

tosart_status file_check_unchanged(const file_mapping *mapping, tosart_error *error) {
    if (!mapping)
        return TOSART_OK;
    os_file_facts now;
    TRY(file_failure(os_facts_of(mapping->descriptor, &now), "read it", error));
    if (now.size != mapping->facts.size || now.modified_nanoseconds != mapping->facts.modified_nanoseconds)
        return fail(error, TOSART_IO_ERROR,
                    "the file changed while it was in use: open it again, or replace it by renaming another over it");
    if (mapping->pages && os_mapping_is_lost(mapping->pages))
        return fail(error, TOSART_IO_ERROR, "cannot read it: a part of the file is no longer there");
    return TOSART_OK;
}

void file_evict(const file_mapping *mapping, const void *data, size_t bytes) {
    if (mapping && bytes >= MIN_EVICTED_BYTES)
        os_evict(mapping->pages, data, bytes);
}

void file_evict_all(const file_mapping *mapping) {
    if (mapping)
        file_evict(mapping, os_mapped_data(mapping->pages), mapping->facts.size);
}

static tosart_status write_and_commit(os_replacement *file, const byte_span *pieces, int count,
                                      const file_mapping *source, tosart_error *error) {
    int writing = 0;
    for (int i = 0; i < count && !writing; i++)
        writing = os_write_all(file->descriptor, pieces[i].data, pieces[i].size);
    int flushing = os_replace_flush(file);
    TRY(file_check_unchanged(source, error));
    TRY(file_failure(writing ? writing : flushing, "write it", error));
    return file_failure(os_replace_commit(file, true), "replace it", error);
}

tosart_status file_replace_from(const char *path, const byte_span *pieces, int count, const file_mapping *source,
                                tosart_error *error) {
    os_replacement file;
    TRY(file_failure(os_replace_begin(path, &file), "write it", error));
    tosart_status status = write_and_commit(&file, pieces, count, source, error);
    os_replace_end(&file);
    return status;
}

tosart_status file_replace(const char *path, const byte_span *pieces, int count, tosart_error *error) {
    return file_replace_from(path, pieces, count, NULL, error);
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
            destination = (char *)memcpy(destination, pieces[i].data, pieces[i].size) + pieces[i].size;
}
