/* Random CLCache trees, and a comparison that does not go through the library's own field tables. */
#pragma once

#include <tosart/clcache.h>

#include "base/arena.h"
#include "support/random.h"

/* In the current layout, with absent fields, empty lists and repeated keys. */
tosart_clcache random_cache(arena *memory, random_source *source);
/* Every field but the layout, spelled out. */
const char *spell_cache(arena *memory, const tosart_clcache *cache);
