#include "formats/tflite/layers/selection.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/data/indices.h"

#include <inttypes.h>
#include <math.h>

ir_tensor *tfl_replace_at(lowering *l, ir_tensor *list, ir_tensor *position, ir_tensor *value) {
    return tfl_select(l, equals(l, tfl_steps(l, list->dims[1], 1), position), value, list);
}

ir_tensor *tfl_replace_row(lowering *l, ir_tensor *rows, ir_tensor *position, ir_tensor *row) {
    ir_tensor *index = tfl_reshape(l, position, TFL_DIMS(1, 1)), *update = tfl_reshape(l, row, TFL_DIMS(1, 1, -1));
    return tfl_reshape_like(l, tfl_scatter(l, tfl_around_axis(l, rows, 0), index, update), rows);
}

ir_tensor *tfl_pick(lowering *l, ir_tensor *rows, ir_tensor *positions) {
    ir_tensor *values = tfl_reshape(l, rows, TFL_DIMS(rows->dims[0], rows->dims[1], 1));
    ir_tensor *picked = tfl_gather(l, values, positions);
    return tfl_reshape_like(l, picked, positions);
}

/* A value in each row, and its position. */
typedef struct element {
    ir_tensor *value, *position;
} element;

/* What follows `last` when the rows are sorted. */
static element next_largest(lowering *l, ir_tensor *keys, element last) {
    ir_tensor *positions = tfl_steps(l, keys->dims[1], 1);
    ir_tensor *later_equal =
        tfl_binary(l, TOSART_OP_LOGICAL_AND, equals(l, keys, last.value), above(l, positions, last.position));
    ir_tensor *smaller = above(l, last.value, keys);
    ir_tensor *remains = tfl_binary(l, TOSART_OP_LOGICAL_OR, smaller, later_equal);
    ir_tensor *remaining = tfl_select(l, remains, keys, tfl_scalar(l, keys->type, -INFINITY));
    ir_tensor *value = tfl_reduce(l, TOSART_OP_REDUCE_MAX, remaining, 1);
    ir_tensor *matches = tfl_binary(l, TOSART_OP_LOGICAL_AND, remains, equals(l, keys, value));
    ir_tensor *places = tfl_select(l, matches, positions, tfl_scalar(l, TOSART_INT32, (double)keys->dims[1] - 1));
    return (element){value, tfl_reduce(l, TOSART_OP_REDUCE_MIN, places, 1)};
}

/* Of a type that TOSA can compare. */
static ir_tensor *sorting_keys(lowering *l, ir_tensor *x) {
    if (!type_is_float(x->type))
        return tfl_cast(l, x, TOSART_INT32);
    return tfl_select(l, equals(l, x, x), x, tfl_scalar(l, x->type, -INFINITY));
}

ir_tensor *tfl_largest(lowering *l, ir_tensor *rows, int64_t count) {
    enum { LIST, LAST_VALUE, LAST_POSITION };
    ir_tensor *keys = sorting_keys(l, rows);
    int64_t height = rows->dims[0];
    element last = {tfl_filled(l, keys->type, TFL_DIMS(height, 1), INFINITY),
                    tfl_filled(l, TOSART_INT32, TFL_DIMS(height, 1), -1)};
    if (count == 1)
        return next_largest(l, keys, last).position;
    ir_tensor *list = tfl_filled(l, TOSART_INT32, TFL_DIMS(height, count), 0);
    tfl_loop loop = tfl_begin_loop(l, count, TFL_TENSORS(list, last.value, last.position));
    element next = next_largest(l, keys, (element){loop.carried[LAST_VALUE], loop.carried[LAST_POSITION]});
    list = tfl_replace_at(l, loop.carried[LIST], loop.turn, next.position);
    tfl_end_loop(l, &loop, (ir_tensor *[]){list, next.value, next.position});
    return loop.carried[LIST];
}

static void lower_top_k(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    int last = tfl_axis(l, -1, x->rank);
    int64_t count = tfl_input_int(l, 1);
    TFL_EXPECT(l, count > 0 && count <= x->dims[last], "k must be from 1 to %" PRId64 ", not %" PRId64, x->dims[last],
               count);
    int64_t *dims = arena_copy(l->scratch, x->dims, (size_t)x->rank * sizeof *dims);
    dims[last] = count;
    ir_tensor *rows = tfl_reshape(l, x, TFL_DIMS(-1, x->dims[last]));
    ir_tensor *positions = tfl_largest(l, rows, count);
    tfl_set_output(l, 0, tfl_reshape(l, tfl_pick(l, rows, positions), x->rank, dims));
    tfl_set_output(l, 1, tfl_reshape(l, tfl_cast(l, positions, tfl_output(l, 1)->type), x->rank, dims));
}

const tfl_operator tfl_selections[] = {
    {"TOPK_V2", lower_top_k, 2, 2, 2, .types = TFL_TYPE(FLOAT32) | TFL_TYPE(INT32) | TFL_QUANTIZED_TYPES},
    {0},
};
