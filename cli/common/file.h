/* The bytes of an input file or a pipe. */
#ifndef CLI_FILE_H
#define CLI_FILE_H

#include "base/file.h"

typedef struct file_bytes {
    const uint8_t *data;
    size_t size;
    const file_mapping *mapping; /* unless NULL, what was read counts only after file_check_unchanged */
    arena memory;                /* holds the data, unless `copy` does */
    void *copy;
} file_bytes;

/* Exits if the file cannot be read. No output can replace it afterwards. */
file_bytes file_open(const char *path);
/* Exits if the file has changed since it was opened. */
void file_confirm(const file_mapping *mapping, const char *path);
bool file_starts_with(const file_bytes *file, const char *magic);
void file_close(file_bytes *file);

/* In either case. */
bool has_extension(const char *path, const char *extension);

#endif
