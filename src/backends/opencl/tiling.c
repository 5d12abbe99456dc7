#include "backends/opencl/tiling.h"

#include <string.h>

#include "base/numbers.h"

static const struct {
    const char *name;
    int count, values[12];
} knobs[KNOB_COUNT] = {
    [KNOB_GROUP_X] = {"GROUP_X", 9, {1, 2, 4, 8, 16, 32, 64, 128, 256}},
    [KNOB_GROUP_Y] = {"GROUP_Y", 9, {1, 2, 4, 8, 16, 32, 64, 128, 256}},
    [KNOB_LANES] = {"LANES", 5, {1, 2, 4, 8, 16}},
    [KNOB_TILE_ROWS] = {"TILE_ROWS", 11, {1, 2, 3, 4, 5, 6, 7, 8, 12, 14, 16}},
    [KNOB_TILE_VECTORS] = {"TILE_VECTORS", 7, {1, 2, 3, 4, 6, 8, 16}},
    [KNOB_DOWNWARDS] = {"DOWNWARDS", 2, {0, 1}},
    [KNOB_QUADS] = {"QUADS", 3, {0, 1, QUADS_BY_DP4A}},
    [KNOB_STAGED] = {"STAGED", 2, {0, 1}},
};

const char *knob_name(knob which) {
    return knobs[which].name;
}

int knob_value_count(knob which) {
    return knobs[which].count;
}

int knob_move(knob which, int value, int places) {
    int place = knobs[which].count - 1;
    while (place && knobs[which].values[place] > value)
        place--;
    return knobs[which].values[clamp64(place + places, 0, knobs[which].count - 1)];
}

tiling tiling_plainest(void) {
    return tiling_within((tiling){{0}}, &(tiling){{0}});
}

tiling tiling_within(tiling wanted, const tiling *most) {
    for (knob k = 0; k < KNOB_COUNT; k++)
        wanted.of[k] = knob_move(k, (int)min64(wanted.of[k], most->of[k]), 0);
    return wanted;
}

bool tiling_equal(const tiling *a, const tiling *b) {
    return !memcmp(a, b, sizeof *a);
}

const char *tiling_text(arena *memory, const char *family, const tiling *tiles) {
    static const char *const quads[] = {"", " quads", [QUADS_BY_DP4A] = " dp4a"};
    const int *of = tiles->of;
    return arena_printf(memory, "%s %dx%dx%d group %dx%d%s%s%s", family, of[KNOB_TILE_ROWS], of[KNOB_TILE_VECTORS],
                        of[KNOB_LANES], of[KNOB_GROUP_Y], of[KNOB_GROUP_X], of[KNOB_DOWNWARDS] ? " down" : "",
                        quads[of[KNOB_QUADS]], of[KNOB_STAGED] ? " local" : "");
}
