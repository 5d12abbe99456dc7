#include "plan/view.h"

plan_view view_dense(int buffer, tosart_type type, int rank, const int64_t *dims) {
    plan_view view = {.buffer = buffer, .type = type == TOSART_INT4 ? TOSART_INT8 : type, .rank = rank};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        view.dims[axis] = dims[axis];
        view.strides[axis] = stride;
        stride *= dims[axis];
    }
    return view;
}

int64_t view_count(const plan_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->dims[axis];
    return count;
}

int64_t view_distance_to(const plan_view *view, int64_t place) {
    int64_t distance = 0;
    for (int axis = view->rank - 1; axis >= 0; place /= view->dims[axis--])
        distance += place % view->dims[axis] * view->strides[axis];
    return distance;
}

bool view_is_dense(const plan_view *view) {
    plan_view simple = *view;
    view_simplify(&simple);
    return simple.rank == 1 && simple.strides[0] == 1;
}

bool view_equal(const plan_view *a, const plan_view *b) {
    if (a->buffer != b->buffer || a->type != b->type || a->offset != b->offset || a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis] || (a->dims[axis] != 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

bool view_reshape(plan_view *view, int rank, const int64_t *dims) {
    plan_view simple = *view, result = *view;
    view_simplify(&simple);
    result.rank = rank;
    /* Each of the simple view's axes must split into whole new axes. */
    int source = simple.rank - 1;
    int64_t left = simple.dims[source], stride = simple.strides[source];
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (left == 1 && dims[axis] != 1 && source > 0) {
            source--;
            left = simple.dims[source];
            stride = simple.strides[source];
        }
        if (!dims[axis] || left % dims[axis])
            return false;
        result.dims[axis] = dims[axis];
        result.strides[axis] = dims[axis] == 1 && axis == rank - 1 ? 1 : stride;
        left /= dims[axis];
        stride *= dims[axis];
    }
    *view = result;
    return true;
}

void view_transpose(plan_view *view, const int32_t *perms) {
    plan_view original = *view;
    for (int axis = 0; axis < view->rank; axis++) {
        view->dims[axis] = original.dims[perms[axis]];
        view->strides[axis] = original.strides[perms[axis]];
    }
}

void view_slice(plan_view *view, int axis, int64_t start, int64_t count, int64_t step) {
    view->offset += start * view->strides[axis];
    view->dims[axis] = count;
    view->strides[axis] *= step;
}

void view_broadcast(plan_view *view, const int64_t *dims) {
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->dims[axis] != dims[axis])
            view->strides[axis] = 0;
        view->dims[axis] = dims[axis];
    }
}

void view_insert_axis(plan_view *view, int axis, int64_t size, int64_t stride) {
    for (int later = view->rank++; later > axis; later--) {
        view->dims[later] = view->dims[later - 1];
        view->strides[later] = view->strides[later - 1];
    }
    view->dims[axis] = size;
    view->strides[axis] = stride;
}

void view_simplify(plan_view *view) {
    int rank = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t size = view->dims[axis], stride = view->strides[axis];
        if (size == 1)
            continue;
        if (rank && view->strides[rank - 1] == size * stride)
            size *= view->dims[--rank];
        view->dims[rank] = size;
        view->strides[rank++] = stride;
    }
    view->rank = rank;
    if (!rank)
        view_insert_axis(view, 0, 1, 1);
}
