/* What the checks of a cache find. */
#pragma once

#include <tosart/clcache.h>

#include "base/error.h"

typedef struct cache_problems {
    tosart_clcache_report report; /* optional */
    void *user;
    tosart_error *first; /* optional */
    tosart_status status;
} cache_problems;

/* Unless the condition holds, reports a problem. */
void cache_require(cache_problems *problems, bool holds, const char *format, ...) PRINTF_LIKE(3);
