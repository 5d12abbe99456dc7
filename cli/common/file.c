#include "common/file.h"

#include "common/output.h"
#include "common/report.h"
#include "os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A pipe's buffer doubles as it fills, and the smaller ones stay: this lets it reach 2 GiB. */
#define MAX_MEMORY ((uint64_t)5 << 30)
/* An arena takes about this much at least, and a model may have thousands of inputs. */
#define SMALL_FILE_BYTES ((size_t)32 << 10)

typedef struct opening {
    const char *path;
    file_bytes file;
} opening;

static tosart_status open_guarded(void *argument, tosart_error *error) {
    opening *self = argument;
    byte_span contents;
    TRY(file_map(&self->file.memory, self->path, &contents, &self->file.mapping, error));
    self->file.data = contents.data;
    self->file.size = contents.size;
    return TOSART_OK;
}

file_bytes file_open(const char *path) {
    os_file_facts facts;
    int problem = os_facts_at(path, &facts);
    if (problem || facts.is_folder)
        die("%s: %s", path, strerror(problem ? problem : EISDIR));
    output_protect(path);
    opening self = {path, {.memory.limit = MAX_MEMORY}};
    tosart_error error;
    tosart_status status = arena_guard(open_guarded, &self, &error);
    if (status == TOSART_LIMIT)
        die("%s: a pipe may carry up to 2 GiB; save the data to a file", path);
    or_exit(within(&error, status, "%s", path), &error);
    file_bytes file = self.file;
    if (file.size < SMALL_FILE_BYTES) {
        void *copy = memcpy(allocate(file.size, 1), file.data, file.size);
        arena_release(&file.memory);
        return (file_bytes){.data = copy, .size = file.size, .copy = copy};
    }
    return file;
}

void file_confirm(const file_mapping *mapping, const char *path) {
    tosart_error error;
    or_exit(within(&error, file_check_unchanged(mapping, &error), "%s", path), &error);
}

bool file_starts_with(const file_bytes *file, const char *magic) {
    return file->size >= strlen(magic) && memcmp(file->data, magic, strlen(magic)) == 0;
}

void file_close(file_bytes *file) {
    arena_release(&file->memory);
    free(file->copy);
    *file = (file_bytes){0};
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}
