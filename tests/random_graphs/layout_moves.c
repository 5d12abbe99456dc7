/* Moves that rearrange elements. */
#include "base/numbers.h"
#include "random_graphs/generator.h"

ir_tensor *move_reshape(generator *gen, ir_tensor *x) {
    test_shape shape = shape_of(x);
    int axis = pick(gen, 0, x->rank);
    if (one_in(gen, 2) && axis + 1 < x->rank) {
        shape.dims[axis] *= shape.dims[axis + 1];
        for (shape.rank--; ++axis < shape.rank;)
            shape.dims[axis] = shape.dims[axis + 1];
    } else {
        shape = factorize(gen, ir_count(x), pick(gen, ir_count(x) > 1, one_in(gen, 20) ? 8 : 5));
    }
    return graph_reshape(gen->g, x, shape);
}

static ir_ints pick_permutation(generator *gen, int rank) {
    int32_t perms[TOSART_MAX_RANK];
    if (rank == 4 && one_in(gen, 2))
        return one_in(gen, 2) ? INTS(gen->g, 0, 3, 1, 2) : INTS(gen->g, 0, 2, 3, 1);
    for (int axis = 0; axis < rank; axis++) {
        int other = pick(gen, 0, axis);
        perms[axis] = axis;
        perms[axis] = perms[other];
        perms[other] = axis;
    }
    return ir_copy_ints(gen->g->graph, rank, perms);
}

ir_tensor *move_transpose(generator *gen, ir_tensor *x) {
    return x->rank ? graph_transpose(gen->g, x, pick_permutation(gen, x->rank)) : NULL;
}

/* Moves between a TRANSPOSE and its inverse, as from an exporter that thinks in another layout. */
ir_tensor *move_sandwich(generator *gen, ir_tensor *x) {
    static move *const fillings[] = {move_unary, move_binary, move_quantized_binary, move_normalize, move_reduce,
                                     move_pad,   move_slice,  move_concat,           move_repeat,    move_rescale};
    int rank = x->rank;
    if (rank < 2)
        return NULL;
    ir_ints perms = pick_permutation(gen, rank);
    int32_t inverse[TOSART_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        inverse[perms.at[axis]] = axis;
    x = graph_transpose(gen->g, x, perms);
    for (int count = pick(gen, 0, 3); count > 0; count--) {
        PUSH(&gen->g->graph->memory, gen->pool, x);
        ir_tensor *next = PICK_FROM(gen, fillings)(gen, x);
        x = next && next->rank == rank ? next : x;
    }
    return graph_transpose(gen->g, x, ir_copy_ints(gen->g->graph, rank, inverse));
}

ir_tensor *add_slice(generator *gen, ir_tensor *x, test_shape start, test_shape size) {
    ir_tensor *first = graph_shape(gen->g, start);
    return RESULT(OP(gen->g, SLICE, x->type, size, x, first, graph_shape(gen->g, size)));
}

ir_tensor *move_slice(generator *gen, ir_tensor *x) {
    test_shape start = {.rank = x->rank}, size = shape_of(x);
    for (int axis = 0; axis < x->rank; axis++)
        if (one_in(gen, 2)) {
            size.dims[axis] = pick(gen, (int)(x->dims[axis] + 2) / 3, (int)x->dims[axis]);
            start.dims[axis] = pick(gen, 0, (int)(x->dims[axis] - size.dims[axis]));
        }
    return x->rank ? add_slice(gen, x, start, size) : NULL;
}

ir_tensor *move_pad(generator *gen, ir_tensor *x) {
    test_shape padding = {.rank = 2 * x->rank}, shape = shape_of(x);
    for (int side = 0; side < padding.rank; side++)
        shape.dims[side / 2] += padding.dims[side] = one_in(gen, 3) ? pick(gen, 1, 3) : 0;
    if (!x->rank)
        return NULL;
    ir_tensor *value = new_constant(gen, x->type, SHAPE(1), one_in(gen, 2) ? 0 : largest(gen, x));
    return RESULT(OP(gen->g, PAD, x->type, shape, x, graph_shape(gen->g, padding), value));
}

static ir_tensor *concat_part(generator *gen, ir_tensor *x, int axis) {
    test_shape shape = shape_of(x);
    ir_tensor *branch = one_in(gen, 2) ? (one_in(gen, 2) ? move_unary : move_binary)(gen, x) : NULL;
    if (branch && branch->type == x->type)
        return branch;
    if (one_in(gen, 3))
        return x;
    if (one_in(gen, 2))
        shape.dims[axis] = pick(gen, 1, (int)x->dims[axis]);
    return any_operand(gen, x->type, shape, largest(gen, x));
}

ir_tensor *move_concat(generator *gen, ir_tensor *x) {
    enum { MOST_PARTS = 10 };
    if (!x->rank)
        return NULL;
    int axis = one_in(gen, 2) ? x->rank - 1 : pick(gen, 0, x->rank - 1);
    int count = pick(gen, 1, one_in(gen, 20) ? MOST_PARTS : 3), own = pick(gen, 0, count - 1);
    ir_tensor *parts[MOST_PARTS];
    test_shape shape = shape_of(x);
    shape.dims[axis] = 0;
    for (int i = 0; i < count; i++) {
        parts[i] = i == own ? x : concat_part(gen, x, axis);
        shape.dims[axis] += parts[i]->dims[axis];
    }
    ir_node *node = graph_op(gen->g, TOSART_OP_CONCAT, x->type, shape, count, parts);
    node->attrs.axis = axis;
    return RESULT(node);
}

/* REVERSE or TILE. */
ir_tensor *move_repeat(generator *gen, ir_tensor *x) {
    test_shape multiples = shape_of(x), shape = shape_of(x);
    if (!x->rank)
        return NULL;
    if (one_in(gen, 2)) {
        ir_node *node = OP(gen->g, REVERSE, x->type, shape, x);
        node->attrs.axis = pick(gen, 0, x->rank - 1);
        return RESULT(node);
    }
    for (int axis = 0; axis < x->rank; axis++)
        shape.dims[axis] *= multiples.dims[axis] = one_in(gen, 3) ? pick(gen, 2, x->dims[axis] > 1 ? 3 : 9) : 1;
    return RESULT(OP(gen->g, TILE, x->type, shape, x, graph_shape(gen->g, multiples)));
}

/* Distinct in each batch if `width` is at most `rows`. Computed ones may repeat, and a few lie outside. */
static ir_tensor *pick_indices(generator *gen, int64_t batches, int64_t width, int64_t rows) {
    test_graph *g = gen->g;
    if (one_in(gen, 3)) {
        ir_tensor *bits = any_operand(gen, TOSART_INT32, SHAPE(batches, width), 1000);
        double mask = (double)(rows - !one_in(gen, 4));
        return add_binary(gen, TOSART_OP_BITWISE_AND, bits, graph_constant(g, TOSART_INT32, SHAPE(1, 1), mask, mask));
    }
    ir_tensor *indices = new_constant(gen, TOSART_INT32, SHAPE(batches, width), 0);
    for (int64_t batch = 0; batch < batches; batch++)
        for (int64_t i = 0, first = pick(gen, 0, (int)rows - 1); i < width; i++)
            store_int(TOSART_INT32, (void *)indices->data, batch * width + i, (first + (width - i)) % rows);
    return indices;
}

/* GATHER or SCATTER. */
ir_tensor *add_scatter(generator *gen, ir_tensor *x) {
    ir_tensor *table = to_rank(gen, x, 3);
    int64_t width = pick(gen, 1, (int)table->dims[1]);
    ir_tensor *indices = pick_indices(gen, table->dims[0], width, table->dims[1]);
    ir_tensor *rows = any_operand(gen, x->type, SHAPE(table->dims[0], width, table->dims[2]), largest(gen, x));
    return to_shape(gen, RESULT(OP(gen->g, SCATTER, x->type, shape_of(table), table, indices, rows)), shape_of(x));
}

/* As a decoder's cache is updated. */
static ir_tensor *scatter_between_transposes(generator *gen, ir_tensor *x) {
    const ir_ints swap = ir_copy_ints(gen->g->graph, 3, (int32_t[]){1, 0, 2});
    ir_tensor *by_row = graph_transpose(gen->g, x, swap);
    ir_tensor *table = to_shape(gen, by_row, SHAPE(1, x->dims[1], x->dims[0] * x->dims[2]));
    return graph_transpose(gen->g, to_shape(gen, add_scatter(gen, table), shape_of(by_row)), swap);
}

ir_tensor *move_index(generator *gen, ir_tensor *x) {
    if (!allows(TOSART_OP_GATHER, x->type))
        return NULL;
    x = to_rank(gen, x, 3);
    if (one_in(gen, 2))
        return one_in(gen, 3) ? scatter_between_transposes(gen, x) : add_scatter(gen, x);
    int64_t rows = x->dims[1], width = pick(gen, 1, (int)rows + 3);
    ir_tensor *indices = pick_indices(gen, x->dims[0], width, rows);
    return RESULT(OP(gen->g, GATHER, x->type, SHAPE(x->dims[0], width, x->dims[2]), x, indices));
}
