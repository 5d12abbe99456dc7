/* How a kernel's work is cut up: all that the tuner chooses. */
#pragma once

#include "base/arena.h"

/* Caches hold these in order, so a new one goes last. */
typedef enum knob {
    KNOB_GROUP_X,      /* work items of a group, across the columns */
    KNOB_GROUP_Y,      /* and down the rows */
    KNOB_LANES,        /* columns in a vector */
    KNOB_TILE_ROWS,    /* rows for one work item */
    KNOB_TILE_VECTORS, /* vectors for one work item */
    KNOB_DOWNWARDS,    /* 1: consecutive groups share their columns, and not their rows */
    KNOB_QUADS,        /* 1: a contraction loads four input channels at once */
    KNOB_STAGED,       /* 1: a contraction's operands go through local memory */
    KNOB_COUNT,
} knob;

/* KNOB_QUADS that also multiplies them with NVIDIA's instruction. Only the tuner chooses it, having seen its result. */
enum { QUADS_BY_DP4A = 2 };

typedef struct tiling {
    int of[KNOB_COUNT];
} tiling;

/* The name of its macro in kernels. */
const char *knob_name(knob which);
int knob_value_count(knob which);
/* The value so many `places` up or down the knob's list, or at the end of the list. `value` need not be on it. */
int knob_move(knob which, int value, int places);

/* Every knob at its least, which any device can run. */
tiling tiling_plainest(void);
/* Lowers each knob to a value of its list that is within `most`. */
tiling tiling_within(tiling wanted, const tiling *most);
bool tiling_equal(const tiling *a, const tiling *b);
/* For profiles, such as "contraction 6x4x16 group 1x1 down". */
const char *tiling_text(arena *memory, const char *family, const tiling *tiles);
