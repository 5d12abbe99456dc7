/* The parts of `tosart cache`. They exit on failure. */
#ifndef CLI_CACHE_H
#define CLI_CACHE_H

#include <jansson.h>
#include <tosart/clcache.h>

/* JSON as flatc has it for the cache's layout. The caller releases what these return. */
const tosart_clcache *cache_read_json(const char *path);
json_t *cache_to_json(const tosart_clcache *cache);
/* Whether the file is JSON with no key at its top but a cache's. */
bool holds_cache_json(const char *path);

void cache_show(const char *path, const tosart_clcache *cache);
void cache_show_json(const tosart_clcache *cache);

#endif
