/* Operators that move elements by their position. */
#include <string.h>

#include "verify/rules.h"

/* Each of these turns `dims` from the first input's shape into the output's, or returns false if it cannot tell. */

static bool concat_dims(checker *c, int64_t *dims) {
    const ir_tensor *first = input(c, 0);
    if (!expect_axis(c, first))
        return false;
    int axis = c->node->attrs.axis;
    int64_t total = 0;
    dims[axis] = UNKNOWN;
    for (int i = 0; i < c->node->inputs.count; i++) {
        const ir_tensor *part = input(c, i);
        if (!expect_shape(c, part, first->rank, dims, "the inputs must differ only along the axis"))
            return false;
        total =
            total == UNKNOWN || part->dims[axis] == UNKNOWN ? UNKNOWN : saturate((wide_int)total + part->dims[axis]);
    }
    dims[axis] = total;
    return true;
}

static bool pad_dims(checker *c, int rank, int64_t *dims) {
    int64_t padding[2 * TOSART_MAX_RANK];
    expect_scalar(c, input(c, 2));
    if (!read_shape(c, input(c, 1), 2 * rank, padding))
        return false;
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t before = padding[2 * axis], after = padding[2 * axis + 1];
        if (!EXPECT(c, before >= 0 && after >= 0, input(c, 1), "padding must not be negative",
                    "axis %d has %lld and %lld", (int)axis, number(before), number(after)))
            return false;
        if (dims[axis] != UNKNOWN)
            dims[axis] = saturate((wide_int)before + dims[axis] + after);
    }
    return true;
}

/* Exporters write a size of -1, for "to the end", along an axis that is dynamic. */
static bool slices_to_end(const checker *c, int axis, int64_t size) {
    const ir_tensor *declared = c->declared->outputs.at[0];
    return size == -1 && (c->is_lifted || declared->rank <= axis || declared->dims[axis] == UNKNOWN);
}

static bool slice_dims(checker *c, int rank, int64_t *dims) {
    int64_t start[TOSART_MAX_RANK], size[TOSART_MAX_RANK];
    if (!read_shape(c, input(c, 1), rank, start) || !read_shape(c, input(c, 2), rank, size))
        return false;
    bool was_open = false;
    for (int axis = 0; axis < rank; axis++) {
        if (!EXPECT(c, start[axis] >= 0, input(c, 1), "a start must not be negative", "axis %d has %lld", axis,
                    number(start[axis])))
            return false;
        if (slices_to_end(c, axis, size[axis])) {
            if (dims[axis] == UNKNOWN)
                continue;
            size[axis] = dims[axis] - start[axis];
            was_open = true;
        }
        if (!EXPECT(c, size[axis] >= 1, input(c, 2), "a size must be at least 1", "axis %d has %lld", axis,
                    number(size[axis])) ||
            !EXPECT(c, dims[axis] == UNKNOWN || size[axis] <= dims[axis] - start[axis], input(c, 0),
                    "the slice must lie within the input", "axis %d takes %lld from %lld of %lld", axis,
                    number(size[axis]), number(start[axis]), number(dims[axis])))
            return false;
        dims[axis] = size[axis];
    }
    if (was_open)
        replace_shape(c, 2, rank, size);
    return !input(c, 0)->block_size || expect_blocks(c, input(c, 1), start[rank - 1], input(c, 0)->block_size);
}

static bool tile_dims(checker *c, int rank, int64_t *dims) {
    int64_t multiples[TOSART_MAX_RANK];
    if (!read_shape(c, input(c, 1), rank, multiples))
        return false;
    for (int axis = 0; axis < rank; axis++) {
        if (!EXPECT(c, multiples[axis] >= 1, input(c, 1), "a multiple must be at least 1", "axis %d has %lld", axis,
                    number(multiples[axis])))
            return false;
        dims[axis] = multiply_dims(dims[axis], multiples[axis]);
    }
    return true;
}

static bool transpose_dims(checker *c, int rank, int64_t *dims) {
    const ir_tensor *values = input(c, 0);
    int64_t perms[TOSART_MAX_RANK];
    if (!read_attribute(c, "perms", c->node->attrs.perms, rank, perms))
        return false;
    bool is_taken[TOSART_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        int64_t from = perms[axis];
        if (!EXPECT(c, from >= 0 && from < rank && !is_taken[from], NULL, "perms must name each axis once",
                    "element %d is %lld", axis, number(from)))
            return false;
        is_taken[from] = true;
        dims[axis] = values->dims[from];
    }
    return EXPECT(c, !values->block_size || perms[rank - 1] == rank - 1, values,
                  "the last axis of a block-scaled tensor must stay last", "axis %lld takes its place",
                  number(perms[rank - 1]));
}

static bool layout_dims(checker *c, int rank, int64_t *dims) {
    switch (c->node->op) {
    case TOSART_OP_CONCAT:
        return concat_dims(c, dims);
    case TOSART_OP_PAD:
        return pad_dims(c, rank, dims);
    case TOSART_OP_SLICE:
        return slice_dims(c, rank, dims);
    case TOSART_OP_TILE:
        return tile_dims(c, rank, dims);
    case TOSART_OP_TRANSPOSE:
        return transpose_dims(c, rank, dims);
    case TOSART_OP_REVERSE:
        return expect_axis(c, input(c, 0));
    default:
        return report_no_rule(c);
    }
}

void check_layout(checker *c) {
    const ir_tensor *values = input(c, 0);
    if (c->node->op == TOSART_OP_IDENTITY || ir_op(c->node->op)->family == FAMILY_DATA) {
        derive_like(c, output(c, 0), values);
        return;
    }
    int64_t dims[TOSART_MAX_RANK];
    memcpy(dims, values->dims, (size_t)values->rank * sizeof *dims);
    if (EXPECT(c, values->rank >= 1, values, "the rank must suit the operator", "it is 0") &&
        layout_dims(c, values->rank, dims))
        derive(c, output(c, 0), values->rank, dims);
}

/* Works out a size of -1, of which there may be one, from the input's number of elements. */
static bool complete_shape(checker *c, int index, int rank, int64_t *dims) {
    const ir_tensor *values = input(c, 0), *shape = input(c, index);
    int open = -1;
    int64_t product = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (!EXPECT(c, dims[axis] >= 1 || (dims[axis] == -1 && open < 0), shape,
                    "sizes must be at least 1, but for one of -1", "axis %d has %lld", axis, number(dims[axis])))
            return false;
        if (dims[axis] == -1)
            open = axis;
        else
            product = saturating_mul(product, dims[axis]);
    }
    if (!ir_is_static(values))
        return true;
    int64_t count = ir_count(values);
    if (!EXPECT(c, open < 0 ? count == product : count % product == 0, values,
                "the new shape must hold as many elements as the input", "it holds %s%lld and the input is %s",
                open < 0 ? "" : "a multiple of ", number(product), ir_spell(values).text))
        return false;
    if (open >= 0) {
        dims[open] = count / product;
        replace_shape(c, index, rank, dims);
    }
    return true;
}

void check_reshape(checker *c) {
    int index = c->node->inputs.count - 1;
    const ir_tensor *shape = input(c, index);
    int64_t rank = shape->dims[0], dims[TOSART_MAX_RANK];
    if (c->node->op == TOSART_OP_RESHAPE_BLOCK_SCALED && !expect_form(c))
        return;
    if (rank == UNKNOWN || !check_level(c, shape, "it", rank, "the rank must be within MAX_RANK", TOSART_MAX_RANK) ||
        !read_shape(c, shape, (int)rank, dims) || !complete_shape(c, index, (int)rank, dims))
        return;
    if (derive(c, output(c, 0), (int)rank, dims) && c->node->outputs.count == 2) {
        check_scales(c, input(c, 1), input(c, 0));
        check_scales(c, output(c, 1), output(c, 0));
    }
}
