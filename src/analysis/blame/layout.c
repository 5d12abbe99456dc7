#include "analysis/blame/layout.h"

#include <stdbool.h>

/* Leaves out the axes of size 1. The rank is -1 if too many remain. */
static layout squeeze(shape whole) {
    layout axes = {0};
    for (int axis = 0; axis < whole.rank; axis++) {
        if (whole.dims[axis] == 1)
            continue;
        if (axes.rank == LAYOUT_RANK)
            return (layout){.rank = -1};
        axes.dims[axes.rank++] = (size_t)whole.dims[axis];
    }
    size_t stride = 1;
    for (int axis = axes.rank - 1; axis >= 0; axis--) {
        axes.strides[axis] = stride;
        stride *= axes.dims[axis];
    }
    return axes;
}

typedef struct search {
    layout given, wanted;
    bool is_taken[LAYOUT_RANK];
    layout *found;
    int count;
} search;

static void choose_axis(search *self, int axis, bool is_in_order) {
    if (axis == self->wanted.rank && !is_in_order)
        self->found[self->count++] = self->wanted;
    for (int from = 0; axis < self->wanted.rank && from < self->given.rank && self->count < MAX_LAYOUTS; from++) {
        if (self->is_taken[from] || self->given.dims[from] != self->wanted.dims[axis])
            continue;
        self->wanted.strides[axis] = self->given.strides[from];
        self->is_taken[from] = true;
        choose_axis(self, axis + 1, is_in_order && from == axis);
        self->is_taken[from] = false;
    }
}

int find_layouts(shape given, shape wanted, layout found[MAX_LAYOUTS]) {
    search self = {.given = squeeze(given), .wanted = squeeze(wanted), .found = found, .count = 1};
    found[0] = (layout){0};
    if (self.given.rank == self.wanted.rank)
        choose_axis(&self, 0, true);
    return self.count;
}

static float *copy_axis(const layout *self, int axis, const float *from, float *to) {
    for (size_t i = 0; i < self->dims[axis]; i++) {
        if (axis + 1 < self->rank)
            to = copy_axis(self, axis + 1, from + i * self->strides[axis], to);
        else
            *to++ = from[i * self->strides[axis]];
    }
    return to;
}

const float *layout_apply(const layout *self, const float *given, float *room) {
    if (self->rank == 0)
        return given;
    copy_axis(self, 0, given, room);
    return room;
}

size_t layout_stride(const layout *self, size_t given_stride) {
    size_t stride = 1;
    for (int axis = self->rank - 1; axis >= 0; axis--) {
        if (self->strides[axis] == given_stride)
            return stride;
        stride *= self->dims[axis];
    }
    return given_stride;
}
