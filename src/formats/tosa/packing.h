/* Elements as files store them: with no gaps between them, lowest bits first. */
#pragma once

#include "base/file.h"

/* In files from 1.0 on. */
int packed_bits(tosart_type type);
/* INT64_MAX where the size overflows. */
int64_t packed_bytes(int64_t count, int bits);

/* From `bits` for each element to the layout of tosart/types.h. */
void unpack_elements(tosart_type type, int bits, const uint8_t *packed, int64_t count, void *elements);
/* The other way, for packed_bits(). It returns `elements` itself where the two layouts agree. */
byte_span pack_elements(arena *memory, tosart_type type, const void *elements, int64_t count);
