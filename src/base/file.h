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
/* Like file_read, but a regular file is mapped instead, and `*mapped` says whether it was. */
tosart_status file_map(arena *memory, const char *path, byte_span *contents, bool *mapped, tosart_error *error);

/* Writes the pieces to a new file, syncs it and renames it to `path`, so that a reader sees the old contents or the
 * new. Symbolic links are followed and permissions kept. A pipe or device is written to directly. */
tosart_status file_replace(const char *path, const byte_span *pieces, int count, tosart_error *error);

/* Copies the pieces, one after another, to `destination`, which holds spans_size() bytes. */
size_t spans_size(const byte_span *pieces, int count);
void spans_join(const byte_span *pieces, int count, void *destination);
