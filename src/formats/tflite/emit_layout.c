/* The emitters that move values. */
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/translation.h"

static void expect_axis_of(const lowering *l, const ir_tensor *x, int axis) {
    TFL_EXPECT(l, axis >= 0 && axis < x->rank, "%s has no axis %d", ir_spell(x).text, axis);
}

static void expect_rank_limit(const lowering *l, int rank) {
    if (rank > l->graph->limits.max_rank)
        tfl_fail(l, TOSART_LIMIT, "it needs rank %d, past the limit of %d (max_rank)", rank, l->graph->limits.max_rank);
}

static ir_tensor *shape_of(lowering *l, int count, const int64_t *values) {
    return tfl_vector(l, TOSART_SHAPE, count, values);
}

int64_t tfl_span(const ir_tensor *x, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product = saturating_mul(product, x->dims[axis]);
    return product;
}

ir_tensor *tfl_reshape(lowering *l, ir_tensor *x, int rank, const int64_t *dims) {
    expect_rank_limit(l, rank);
    int64_t sizes[TOSART_MAX_RANK], count = ir_count(x);
    ir_tensor wanted = {.type = x->type, .rank = rank, .dims = sizes};
    int open = -1;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] == -1 && open < 0)
            open = axis;
        sizes[axis] = axis == open ? 1 : dims[axis];
    }
    if (open >= 0 && ir_is_static(&wanted) && ir_count(&wanted))
        sizes[open] = count / ir_count(&wanted);
    TFL_EXPECT(l, ir_is_static(&wanted) && ir_count(&wanted) == count, "%s cannot be reshaped to %s", ir_spell(x).text,
               ir_spell(&(ir_tensor){.type = x->type, .rank = rank, .dims = (int64_t *)dims}).text);
    if (ir_same_shape(x, &wanted))
        return x;
    if (ir_is_constant(x))
        return tfl_alias(l, x, rank, sizes);
    if (x->producer && x->producer->op == TOSART_OP_RESHAPE)
        return tfl_reshape(l, x->producer->inputs.at[0], rank, sizes);
    return tfl_emit(l, TOSART_OP_RESHAPE, x->type, NULL, TFL_TENSORS(x, shape_of(l, rank, sizes)));
}

ir_tensor *tfl_reshape_like(lowering *l, ir_tensor *x, const ir_tensor *model) {
    return tfl_reshape(l, x, model->rank, model->dims);
}

ir_tensor *tfl_raise_rank(lowering *l, ir_tensor *x, int rank) {
    expect_rank_limit(l, rank);
    TFL_EXPECT(l, x->rank <= rank, "%s has more than %d axes", ir_spell(x).text, rank);
    int64_t dims[TOSART_MAX_RANK];
    for (int axis = 0, added = rank - x->rank; axis < rank; axis++)
        dims[axis] = axis < added ? 1 : x->dims[axis - added];
    return tfl_reshape(l, x, rank, dims);
}

ir_tensor *tfl_around_axis(lowering *l, ir_tensor *x, int axis) {
    expect_axis_of(l, x, axis);
    return tfl_reshape(l, x, TFL_DIMS(tfl_span(x, 0, axis), x->dims[axis], tfl_span(x, axis + 1, x->rank)));
}

ir_tensor *tfl_broadcast(lowering *l, ir_tensor *x, int rank, const int64_t *dims) {
    x = tfl_raise_rank(l, x, rank);
    int64_t multiples[TOSART_MAX_RANK];
    bool repeats = false, is_empty = false;
    for (int axis = 0; axis < rank; axis++) {
        TFL_EXPECT(l, x->dims[axis] == dims[axis] || x->dims[axis] == 1, "%s cannot be broadcast to %s",
                   ir_spell(x).text,
                   ir_spell(&(ir_tensor){.type = x->type, .rank = rank, .dims = (int64_t *)dims}).text);
        multiples[axis] = x->dims[axis] == dims[axis] ? 1 : dims[axis];
        repeats |= multiples[axis] != 1;
        is_empty |= !dims[axis];
    }
    if (is_empty)
        return tfl_constant(l, x->type, rank, dims, "");
    return repeats ? tfl_emit(l, TOSART_OP_TILE, x->type, NULL, TFL_TENSORS(x, shape_of(l, rank, multiples))) : x;
}

ir_tensor *tfl_transpose(lowering *l, ir_tensor *x, int rank, const int64_t *perms) {
    TFL_EXPECT(l, rank == x->rank, "%s cannot be transposed by %d axes", ir_spell(x).text, rank);
    int32_t order[TOSART_MAX_RANK];
    bool moves = false;
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = tfl_axis(l, perms[axis], rank);
        moves |= order[axis] != axis;
    }
    return moves ? tfl_emit(l, TOSART_OP_TRANSPOSE, x->type, &(ir_attrs){.perms = {order, rank}}, TFL_TENSORS(x)) : x;
}

ir_tensor *tfl_reverse(lowering *l, ir_tensor *x, int axis) {
    expect_axis_of(l, x, axis);
    return x->dims[axis] > 1 && ir_count(x)
               ? tfl_emit(l, TOSART_OP_REVERSE, x->type, &(ir_attrs){.axis = axis}, TFL_TENSORS(x))
               : x;
}

ir_tensor *tfl_slice(lowering *l, ir_tensor *x, const int64_t *starts, const int64_t *sizes) {
    bool cuts = false, is_empty = false;
    for (int axis = 0; axis < x->rank; axis++) {
        TFL_EXPECT(l, starts[axis] >= 0 && sizes[axis] >= 0 && sizes[axis] <= x->dims[axis] - starts[axis],
                   "axis %d of %s has no %lld elements from %lld", axis, ir_spell(x).text, (long long)sizes[axis],
                   (long long)starts[axis]);
        cuts |= sizes[axis] != x->dims[axis];
        is_empty |= !sizes[axis];
    }
    if (is_empty)
        return tfl_constant(l, x->type, x->rank, sizes, "");
    if (!cuts)
        return x;
    ir_tensor *start = shape_of(l, x->rank, starts), *size = shape_of(l, x->rank, sizes);
    return tfl_emit(l, TOSART_OP_SLICE, x->type, NULL, TFL_TENSORS(x, start, size));
}

ir_tensor *tfl_slice_axis(lowering *l, ir_tensor *x, int axis, int64_t start, int64_t size) {
    expect_axis_of(l, x, axis);
    int64_t starts[TOSART_MAX_RANK] = {0}, sizes[TOSART_MAX_RANK];
    memcpy(sizes, x->dims, (size_t)x->rank * sizeof *sizes);
    starts[axis] = start;
    sizes[axis] = size;
    return tfl_slice(l, x, starts, sizes);
}

ir_tensor *tfl_concat(lowering *l, int axis, int count, ir_tensor *const *parts) {
    /* The longest list that TOSA's level 8K allows. */
    enum { MOST_PARTS = 64 };
    TFL_EXPECT(l, count > 0, "it has nothing to join");
    ir_tensors kept = {0};
    for (int i = 0; i < count; i++)
        if (ir_count(parts[i]))
            PUSH(l->scratch, kept, parts[i]);
    if (kept.count <= 1)
        return kept.count ? kept.at[0] : parts[0];
    if (kept.count <= MOST_PARTS)
        return tfl_emit(l, TOSART_OP_CONCAT, kept.at[0]->type, &(ir_attrs){.axis = axis}, kept.count, kept.at);
    ir_tensors groups = {0};
    for (int first = 0; first < kept.count; first += MOST_PARTS) {
        ir_tensor *group = tfl_concat(l, axis, (int)min64(MOST_PARTS, kept.count - first), kept.at + first);
        PUSH(l->scratch, groups, group);
    }
    return tfl_concat(l, axis, groups.count, groups.at);
}

ir_tensor *tfl_pad(lowering *l, ir_tensor *x, const int64_t *padding, ir_tensor *fill) {
    bool pads = false;
    for (int i = 0; i < 2 * x->rank; i++)
        pads |= padding[i] != 0;
    if (!pads)
        return x;
    ir_tensor *amounts = shape_of(l, 2 * x->rank, padding);
    return tfl_emit(l, TOSART_OP_PAD, x->type, NULL, TFL_TENSORS(x, amounts, tfl_reshape(l, fill, TFL_DIMS(1))));
}

ir_tensor *tfl_pad_axis(lowering *l, ir_tensor *x, int axis, int64_t before, int64_t after, ir_tensor *fill) {
    expect_axis_of(l, x, axis);
    int64_t padding[TOSART_MAX_RANK][2] = {0};
    padding[axis][0] = before;
    padding[axis][1] = after;
    return tfl_pad(l, x, (const int64_t *)padding, fill);
}

ir_tensor *tfl_gather(lowering *l, ir_tensor *rows, ir_tensor *indices) {
    /* TOSA 1.0 gathers no bool, and 1.1 gathers int64 only by int64. */
    if (rows->type == TOSART_BOOL)
        return tfl_cast(l, tfl_gather(l, tfl_cast(l, rows, TOSART_INT8), indices), TOSART_BOOL);
    if (rows->type == TOSART_INT64)
        indices = tfl_cast(l, indices, TOSART_INT64);
    return tfl_emit(l, TOSART_OP_GATHER, rows->type, NULL, TFL_TENSORS(rows, indices));
}

ir_tensor *tfl_scatter(lowering *l, ir_tensor *rows, ir_tensor *indices, ir_tensor *updates) {
    if (rows->type == TOSART_BOOL) {
        ir_tensor *bytes = tfl_cast(l, rows, TOSART_INT8);
        return tfl_cast(l, tfl_scatter(l, bytes, indices, tfl_cast(l, updates, TOSART_INT8)), TOSART_BOOL);
    }
    if (rows->type == TOSART_INT64)
        indices = tfl_cast(l, indices, TOSART_INT64);
    return tfl_emit(l, TOSART_OP_SCATTER, rows->type, NULL, TFL_TENSORS(rows, indices, updates));
}

ir_tensor *tfl_take(lowering *l, ir_tensor *x, int axis, ir_tensor *indices) {
    ir_tensor *rows = tfl_around_axis(l, x, axis);
    expect_rank_limit(l, x->rank - 1 + indices->rank);
    int64_t dims[TOSART_MAX_RANK];
    memcpy(dims, x->dims, (size_t)axis * sizeof *dims);
    memcpy(dims + axis, indices->dims, (size_t)indices->rank * sizeof *dims);
    memcpy(dims + axis + indices->rank, x->dims + axis + 1, (size_t)(x->rank - axis - 1) * sizeof *dims);
    ir_tensor *list = tfl_reshape(l, indices, TFL_DIMS(1, -1));
    list = tfl_broadcast(l, list, TFL_DIMS(rows->dims[0], list->dims[1]));
    return tfl_reshape(l, tfl_gather(l, rows, list), x->rank - 1 + indices->rank, dims);
}
