/* What the statistics and the comparison share. */
#pragma once

#include <tosart/analysis.h>

/* Elements are converted to doubles this many at a time. */
enum { VALUE_BLOCK = 1024 };

/* Converts the block that starts at `first`, of `count` elements in all, and returns its length. */
size_t load_block(tosart_type type, const void *elements, size_t count, size_t first, double values[VALUE_BLOCK]);
