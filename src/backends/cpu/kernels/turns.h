/* How sums move between the turns of a grouped convolution: see place_at_turn. */
#pragma once

#include "backends/cpu/kernels/vector.h"

/* The including file defines it first. */
typedef TURN_VECTOR turn_vector;

ALWAYS_INLINE void exchange_lanes(turn_vector *sums, int count, int distance) {
    UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = (turn_vector)vec_lanes_from((vi32)sums[i], distance);
}

/* The last turn's move brings every sum home. */
ALWAYS_INLINE void end_turn(turn_vector *sums, int count, int64_t turn, int64_t turns) {
    int64_t next = turn + 1 < turns ? turn + 1 : turns / 2;
    if (next & 1)
        exchange_lanes(sums, count, 1);
    else if (next & 2)
        exchange_lanes(sums, count, 2);
    else if (LANES > 8 && next & 4)
        exchange_lanes(sums, count, 4);
    else
        exchange_lanes(sums, count, LANES / 2);
}
