/* The bytes of an input file: mapped, or read to the end if it is a pipe. */
#ifndef CLI_FILE_H
#define CLI_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct file_bytes {
    uint8_t *data; /* read-only */
    size_t size;
    bool mapped;
} file_bytes;

/* Exits if the file cannot be read. */
file_bytes file_open(const char *path);
/* Gives back the memory of the pages that were read so far; they stay readable. */
void file_forget_pages(const file_bytes *file);
void file_close(file_bytes *file);

#endif
