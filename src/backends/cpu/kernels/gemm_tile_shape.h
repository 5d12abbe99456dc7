/* The tile of every matrix kernel that keeps its sums in vectors. */
#pragma once

#include "backends/cpu/kernels/vector.h"

#if VECTOR_BYTES == 64 || defined(VECTOR_NEON)
enum { PANEL_VECTORS = 4 };
#else
enum { PANEL_VECTORS = 2 };
#endif
enum { TILE_ROWS = 6, SHORT_TILE_ROWS = 4, NARROW_TILE_ROWS = 8, GRANULE = VECTOR_BYTES == 64 ? 1 : LANES };

/* The fields of a gemm_kernel that follow from that. */
#define TILE_SHAPE .mr = TILE_ROWS, .nr = PANEL_VECTORS * LANES, .lanes = LANES, .granule = GRANULE
