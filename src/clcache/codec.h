/* Between a file's bytes and the tree. */
#pragma once

#include "base/file.h"
#include "clcache/schema.h"

/* The tree points into `bytes`. */
tosart_status clcache_decode(arena *memory, byte_span bytes, tosart_clcache *cache, tosart_error *error);
tosart_status clcache_encode(arena *memory, const tosart_clcache *cache, byte_span *bytes, tosart_error *error);
