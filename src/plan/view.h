/* A view picks elements out of a buffer: that is all that RESHAPE, SLICE, REVERSE, TRANSPOSE and broadcasting do. */
#pragma once

#include <tosart/types.h>

enum { VIEW_MAX_RANK = 8 };

/* Offset and strides count elements. A stride may be zero (a broadcast) or negative. */
typedef struct plan_view {
    int buffer;
    tosart_type type; /* int4 shows as TOSART_INT8 */
    int rank;
    int64_t offset;
    int64_t dims[VIEW_MAX_RANK], strides[VIEW_MAX_RANK];
} plan_view;

plan_view view_dense(int buffer, tosart_type type, int rank, const int64_t *dims);
int64_t view_count(const plan_view *view);
/* How many elements after the view's first the one at `place` in row-major order lies. `place` wraps round. */
int64_t view_distance_to(const plan_view *view, int64_t place);
/* Whether the elements are adjacent and in row-major order. */
bool view_is_dense(const plan_view *view);
bool view_equal(const plan_view *a, const plan_view *b);
/* Gives the same elements, in the same order, another shape. False, with no change, if that would take a copy. */
bool view_reshape(plan_view *view, int rank, const int64_t *dims);
/* Axis i becomes what axis perms[i] was. */
void view_transpose(plan_view *view, const int32_t *perms);
/* Keeps `count` positions of one axis: start, start + step, and so on. */
void view_slice(plan_view *view, int axis, int64_t start, int64_t count, int64_t step);
/* Stretches axes of size 1 to `dims`. */
void view_broadcast(plan_view *view, const int64_t *dims);
void view_insert_axis(plan_view *view, int axis, int64_t size, int64_t stride);
/* Drops axes of size 1 and joins neighbours that act as one. The rank becomes at least 1. */
void view_simplify(plan_view *view);
