#include "formats/tflite/layers/selection.h"
#include "base/numbers.h"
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

/* Values, and where in their rows they stand. */
typedef struct elements {
    ir_tensor *values, *positions;
} elements;

/* The largest along the last axis. */
static elements best_of(lowering *l, elements all) {
    int last = all.values->rank - 1;
    ir_tensor *value = tfl_reduce(l, TOSART_OP_REDUCE_MAX, all.values, last);
    ir_tensor *places = tfl_select(l, equals(l, all.values, value), all.positions, int32_number(l, INT32_MAX));
    return (elements){value, tfl_reduce(l, TOSART_OP_REDUCE_MIN, places, last)};
}

/* Those that are sorted after `taken`. The others become worse than any. */
static elements after(lowering *l, elements all, elements taken) {
    ir_tensor *later_equal = tfl_binary(l, TOSART_OP_LOGICAL_AND, equals(l, all.values, taken.values),
                                        above(l, all.positions, taken.positions));
    ir_tensor *remains = tfl_binary(l, TOSART_OP_LOGICAL_OR, above(l, taken.values, all.values), later_equal);
    return (elements){tfl_select(l, remains, all.values, tfl_scalar(l, all.values->type, -INFINITY)),
                      tfl_select(l, remains, all.positions, int32_number(l, INT32_MAX))};
}

/* Of a type that TOSA can compare. */
static ir_tensor *sorting_keys(lowering *l, ir_tensor *x) {
    if (!type_is_float(x->type))
        return tfl_cast(l, x, TOSART_INT32);
    return tfl_select(l, equals(l, x, x), x, tfl_scalar(l, x->type, -INFINITY));
}

/* A row is cut into blocks, of which each has a leader. A turn takes the best leader, and looks only at its block. */
ir_tensor *tfl_largest(lowering *l, ir_tensor *rows, int64_t count) {
    enum { LIST, LEADER_VALUES, LEADER_POSITIONS, LEAST_WIDTH = 64 };
    ir_tensor *keys = sorting_keys(l, rows);
    int64_t height = rows->dims[0], length = rows->dims[1];
    if (count == 1)
        return best_of(l, (elements){keys, tfl_steps(l, length, 1)}).positions;
    int64_t width = min64(length, round_up(llround(sqrt((double)length)), LEAST_WIDTH)),
            blocks = ceil_div(length, width);
    keys = tfl_pad_axis(l, keys, 1, 0, blocks * width - length, tfl_scalar(l, keys->type, -INFINITY));
    keys = tfl_reshape(l, keys, TFL_DIMS(height, blocks, width));
    ir_tensor *positions = tfl_reshape(l, tfl_steps(l, blocks * width, 1), TFL_DIMS(blocks, width));
    elements leaders = best_of(l, (elements){keys, positions});

    tfl_loop loop = tfl_begin_loop(l, count,
                                   TFL_TENSORS(tfl_filled(l, TOSART_INT32, TFL_DIMS(height, count), 0),
                                               tfl_reshape(l, leaders.values, TFL_DIMS(height, blocks)),
                                               tfl_reshape(l, leaders.positions, TFL_DIMS(height, blocks))));
    leaders = (elements){loop.carried[LEADER_VALUES], loop.carried[LEADER_POSITIONS]};
    elements best = best_of(l, leaders);
    ir_tensor *block = tfl_with_scalar(l, TOSART_OP_INTDIV, best.positions, (double)width);
    elements rivals = {tfl_reshape(l, tfl_gather(l, keys, block), TFL_DIMS(height, width)),
                       plus(l, times_number(l, block, (double)width), tfl_steps(l, width, 1))};
    elements successor = best_of(l, after(l, rivals, best));
    ir_tensor *next[] = {
        [LIST] = tfl_replace_at(l, loop.carried[LIST], loop.turn, best.positions),
        [LEADER_VALUES] = tfl_replace_at(l, leaders.values, block, successor.values),
        [LEADER_POSITIONS] = tfl_replace_at(l, leaders.positions, block, successor.positions),
    };
    tfl_end_loop(l, &loop, next);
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
