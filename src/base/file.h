/* Reading and replacing whole files. Messages give the cause; the caller adds the path. */
#pragma once

#include "base/arena.h"

typedef struct byte_span {
    const uint8_t *data;
    size_t size;
} byte_span;

typedef LIST(byte_span) byte_spans;

/* The contents live as long as `memory`. They are a snapshot: later changes to the file do not reach them. */
tosart_status file_read(arena *memory, const char *path, byte_span *contents, tosart_error *error);

/* A large file that is read in place. Another program can change it at any time. */
typedef struct file_mapping file_mapping;

/* Like file_read, but a large regular file is mapped instead. `*mapping` is NULL for any other. */
tosart_status file_map(arena *memory, const char *path, byte_span *contents, const file_mapping **mapping,
                       tosart_error *error);
/* Fails if the file has been written to since it was mapped. Call it before reading the contents, and again before
 * trusting what was read. Renaming or removing the file changes nothing. NULL passes. */
tosart_status file_check_unchanged(const file_mapping *mapping, tosart_error *error);
/* Lets the system drop these bytes from memory, if they are the mapping's, which may be NULL. They stay readable. */
void file_evict(const file_mapping *mapping, const void *data, size_t bytes);
void file_evict_all(const file_mapping *mapping);

/* For a problem from os/file.h: "cannot <action>: <cause>". Returns TOSART_OK if `problem` is 0. */
tosart_status file_failure(int problem, const char *action, tosart_error *error);

/* Writes the pieces to a new file, syncs it and renames it to `path`, so that a reader sees the old contents or the
 * new. Symbolic links are followed and permissions kept. A pipe or device is written to directly. */
tosart_status file_replace(const char *path, const byte_span *pieces, int count, tosart_error *error);
/* The same for pieces that may lie in `source`, which may be NULL: it fails if that file has changed. */
tosart_status file_replace_from(const char *path, const byte_span *pieces, int count, const file_mapping *source,
                                tosart_error *error);

/* Copies the pieces, one after another, to `destination`, which holds spans_size() bytes. */
size_t spans_size(const byte_span *pieces, int count);
void spans_join(const byte_span *pieces, int count, void *destination);
