/* Operators that read or write at positions that another tensor holds. */
#include <string.h>

#include "formats/tflite/data/families.h"
#include "formats/tflite/data/indices.h"

/* A shape that is put together from parts of others. */
typedef struct shape_builder {
    int rank;
    int64_t dims[3 * TOSART_MAX_RANK];
} shape_builder;

static void append_axes(shape_builder *shape, const ir_tensor *x, int first, int end) {
    for (int axis = first; axis < end; axis++)
        shape->dims[shape->rank++] = x->dims[axis];
}

static void lower_gather(lowering *l) {
    enum { AXIS, BATCH_DIMS };
    ir_tensor *x = tfl_input(l, 0)->value, *indices = tfl_as_indices(l, tfl_input(l, 1));
    int axis = tfl_axis(l, tfl_int_option(l, AXIS, 0), x->rank), shared = tfl_int_option(l, BATCH_DIMS, 0);
    shared = shared < 0 ? shared + indices->rank : shared;
    TFL_EXPECT(l,
               shared >= 0 && shared <= axis && shared <= indices->rank &&
                   !memcmp(x->dims, indices->dims, (size_t)shared * sizeof *x->dims),
               "%s and %s do not share %d batch axes", ir_spell(x).text, ir_spell(indices).text, shared);
    shape_builder shape = {0};
    append_axes(&shape, x, 0, axis);
    append_axes(&shape, indices, shared, indices->rank);
    append_axes(&shape, x, axis + 1, x->rank);
    int64_t batches = tfl_span(x, 0, shared), count = tfl_span(indices, shared, indices->rank);
    indices = tfl_reshape(l, indices, TFL_DIMS(batches, 1, count));
    indices = tfl_broadcast(l, indices, TFL_DIMS(batches, tfl_span(x, shared, axis), count));
    indices = tfl_reshape(l, indices, TFL_DIMS(tfl_span(x, 0, axis), count));
    ir_tensor *rows = count ? tfl_gather(l, tfl_around_axis(l, x, axis), indices) : tfl_slice_axis(l, x, axis, 0, 0);
    tfl_set_output(l, 0, tfl_reshape(l, rows, shape.rank, shape.dims));
}

static void lower_gather_nd(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value, *coordinates = tfl_as_indices(l, tfl_input(l, 1));
    ir_tensor *positions = tfl_flat_positions(l, coordinates, x->rank, x->dims);
    int depth = (int)coordinates->dims[coordinates->rank - 1];
    shape_builder shape = {0};
    append_axes(&shape, coordinates, 0, coordinates->rank - 1);
    append_axes(&shape, x, depth, x->rank);
    ir_tensor *rows = tfl_reshape(l, x, TFL_DIMS(1, tfl_span(x, 0, depth), -1));
    tfl_set_output(l, 0, tfl_reshape(l, tfl_gather(l, rows, positions), shape.rank, shape.dims));
}

/* A quantized table may give floats, with one scale for each row. Old files hold such int8 values as uint8. */
static void lower_embedding_lookup(lowering *l) {
    const tfl_tensor *table = tfl_input(l, 1), *output = tfl_output(l, 0);
    const tosart_quantization *quantization = &table->quantization;
    ir_tensor *indices = tfl_reshape(l, tfl_as_indices(l, tfl_input(l, 0)), TFL_DIMS(-1));
    ir_tensor *rows = tfl_take(l, table->value, 0, indices);
    if (type_is_float(output->type) && !type_is_float(table->type)) {
        TFL_EXPECT(l, quantization->count == 1 || (quantization->count && !quantization->axis),
                   "its table must have one scale, or one for each row");
        ir_tensor *scales =
            tfl_constant(l, TOSART_FP32, TFL_DIMS((int64_t)quantization->count, 1), quantization->scales);
        if (quantization->count > 1)
            scales = tfl_take(l, scales, 0, indices);
        ir_tensor *values = tfl_reshape(l, rows, TFL_DIMS(indices->dims[0], -1));
        if (table->file_type == TFL_UINT8)
            values = tfl_with_scalar(l, TOSART_OP_BITWISE_XOR, values, INT8_MIN);
        values = tfl_binary(l, TOSART_OP_MUL, tfl_cast(l, values, TOSART_FP32), scales);
        rows = tfl_reshape_like(l, tfl_cast(l, values, output->type), rows);
    }
    tfl_set_output(l, 0, rows);
}

static void lower_one_hot(lowering *l) {
    enum { AXIS };
    ir_tensor *indices = tfl_as_indices(l, tfl_input(l, 0));
    int64_t depth = tfl_input_int(l, 1);
    int axis = tfl_axis(l, tfl_int_option(l, AXIS, 0), indices->rank + 1);
    shape_builder shape = {0};
    append_axes(&shape, indices, 0, axis);
    shape.dims[shape.rank++] = depth;
    append_axes(&shape, indices, axis, indices->rank);
    ir_tensor *wanted = tfl_reshape(l, indices, TFL_DIMS(tfl_span(indices, 0, axis), 1, -1));
    ir_tensor *is_hot = tfl_binary(l, TOSART_OP_EQUAL, wanted, tfl_reshape(l, tfl_steps(l, depth, 1), TFL_DIMS(-1, 1)));
    ir_tensor *on = tfl_reshape(l, tfl_input(l, 2)->value, 0, NULL),
              *off = tfl_reshape(l, tfl_input(l, 3)->value, 0, NULL);
    tfl_set_output(l, 0, tfl_reshape(l, tfl_select(l, is_hot, on, off), shape.rank, shape.dims));
}

/* Only the axes from the first to the last on which the update is smaller need positions. */
static void lower_dynamic_update_slice(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value, *update = tfl_ranked_input(l, 1, x->rank);
    ir_tensor *starts = tfl_as_indices(l, tfl_input(l, 2));
    TFL_EXPECT(l, ir_count(starts) == x->rank, "it needs a start for each axis of %s", ir_spell(x).text);
    int first = x->rank, end = 0;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        TFL_EXPECT(l, update->dims[axis] <= x->dims[axis], "%s does not fit in %s", ir_spell(update).text,
                   ir_spell(x).text);
        if (update->dims[axis] == x->dims[axis])
            continue;
        first = axis;
        end = end ? end : axis + 1;
    }
    if (!end || !ir_count(update)) {
        tfl_set_output(l, 0, end ? x : update);
        return;
    }
    int64_t batches = tfl_span(x, 0, first), length = tfl_span(x, end, x->rank);
    TFL_EXPECT(l, tfl_span(x, first, end) <= INT32_MAX, "%s is too large to index", ir_spell(x).text);
    ir_tensor *positions = tfl_scalar(l, TOSART_INT32, 0);
    for (int axis = first; axis < end; axis++) {
        int64_t stride = tfl_span(x, axis + 1, end), size = update->dims[axis];
        ir_tensor *start = tfl_clamp(l, tfl_list_element(l, starts, axis), 0, (double)(x->dims[axis] - size));
        start = tfl_with_scalar(l, TOSART_OP_MUL, start, (double)stride);
        ir_tensor *along = tfl_binary(l, TOSART_OP_ADD, tfl_steps(l, size, stride), start);
        positions = tfl_binary(l, TOSART_OP_ADD, tfl_reshape(l, positions, TFL_DIMS(-1, 1)), along);
    }
    positions = tfl_broadcast(l, tfl_reshape(l, positions, TFL_DIMS(1, -1)), TFL_DIMS(batches, ir_count(positions)));
    ir_tensor *rows = tfl_reshape(l, x, TFL_DIMS(batches, -1, length));
    rows = tfl_scatter(l, rows, positions, tfl_reshape(l, update, TFL_DIMS(batches, -1, length)));
    tfl_set_output(l, 0, tfl_reshape_like(l, rows, x));
}

/* TOSA's SCATTER takes no position twice, and these operators do: so rows go in one at a time. */
static ir_tensor *scatter_in_turn(lowering *l, ir_tensor *rows, ir_tensor *positions, ir_tensor *updates) {
    tfl_loop loop = tfl_begin_loop(l, positions->dims[1], TFL_TENSORS(rows));
    ir_tensor *position = tfl_take(l, positions, 1, loop.turn), *update = tfl_take(l, updates, 1, loop.turn);
    tfl_end_loop(l, &loop, (ir_tensor *[]){tfl_scatter(l, loop.carried[0], position, update)});
    return loop.carried[0];
}

/* A turn reads the next turn's row after its own write, as only a tensor with one reader is written in place. */
static ir_tensor *add_in_turn(lowering *l, ir_tensor *zeros, ir_tensor *positions, ir_tensor *updates) {
    enum { ROWS, SUM };
    ir_tensor *following = tfl_pad_axis(l, positions, 1, 0, 1, tfl_scalar(l, TOSART_INT32, 0));
    following = tfl_slice_axis(l, following, 1, 1, positions->dims[1]);
    tfl_loop loop = tfl_begin_loop(l, positions->dims[1], TFL_TENSORS(zeros, tfl_slice_axis(l, zeros, 1, 0, 1)));
    ir_tensor *sum = tfl_binary(l, TOSART_OP_ADD, loop.carried[SUM], tfl_take(l, updates, 1, loop.turn));
    ir_tensor *rows = tfl_scatter(l, loop.carried[ROWS], tfl_take(l, positions, 1, loop.turn), sum);
    tfl_end_loop(l, &loop, (ir_tensor *[]){rows, tfl_gather(l, rows, tfl_take(l, following, 1, loop.turn))});
    return loop.carried[ROWS];
}

static void lower_scatter_nd(lowering *l) {
    ir_tensor *coordinates = tfl_as_indices(l, tfl_input(l, 0)), *updates = tfl_input(l, 1)->value;
    tfl_ints dims = tfl_shape_input(l, 2);
    ir_tensor *zeros = tfl_broadcast(l, tfl_filled(l, updates->type, 0, NULL, 0), dims.count, dims.at);
    ir_tensor *positions = tfl_flat_positions(l, coordinates, zeros->rank, zeros->dims);
    updates = tfl_reshape(l, updates, TFL_DIMS(1, positions->dims[1], -1));
    ir_tensor *rows = tfl_reshape(l, zeros, TFL_DIMS(1, -1, updates->dims[2]));
    tfl_set_output(l, 0, tfl_reshape_like(l, add_in_turn(l, rows, positions, updates), zeros));
}

static void lower_sparse_to_dense(lowering *l) {
    tfl_ints dims = tfl_shape_input(l, 1);
    ir_tensor *dense = tfl_broadcast(l, tfl_reshape(l, tfl_input(l, 3)->value, 0, NULL), dims.count, dims.at);
    ir_tensor *coordinates = tfl_reshape(l, tfl_as_indices(l, tfl_input(l, 0)), TFL_DIMS(-1, dense->rank));
    ir_tensor *positions = tfl_flat_positions(l, coordinates, dense->rank, dense->dims);
    ir_tensor *values = tfl_reshape(l, tfl_input(l, 2)->value, TFL_DIMS(1, -1, 1));
    values = tfl_broadcast(l, values, TFL_DIMS(1, positions->dims[1], 1));
    ir_tensor *rows = scatter_in_turn(l, tfl_reshape(l, dense, TFL_DIMS(1, -1, 1)), positions, values);
    tfl_set_output(l, 0, tfl_reshape_like(l, rows, dense));
}

static void lower_reverse_sequence(lowering *l) {
    enum { SEQUENCE_AXIS, BATCH_AXIS };
    ir_tensor *x = tfl_input(l, 0)->value;
    int axis = tfl_axis(l, tfl_int_option(l, SEQUENCE_AXIS, 0), x->rank);
    int batch_axis = tfl_axis(l, tfl_int_option(l, BATCH_AXIS, 0), x->rank);
    TFL_EXPECT(l, axis != batch_axis, "its sequences and its batch lie on one axis");
    int64_t there[TOSART_MAX_RANK] = {batch_axis, axis}, back[TOSART_MAX_RANK];
    for (int i = 0, next = 2; i < x->rank; i++)
        if (i != axis && i != batch_axis)
            there[next++] = i;
    for (int i = 0; i < x->rank; i++)
        back[there[i]] = i;
    ir_tensor *moved = tfl_transpose(l, x, x->rank, there), *steps = tfl_steps(l, x->dims[axis], 1);
    ir_tensor *lengths = tfl_reshape(l, tfl_as_indices(l, tfl_input(l, 1)), TFL_DIMS(moved->dims[0], 1));
    ir_tensor *mirrored = tfl_binary(l, TOSART_OP_SUB, lengths, tfl_with_scalar(l, TOSART_OP_ADD, steps, 1));
    ir_tensor *sources = tfl_select(l, tfl_binary(l, TOSART_OP_GREATER, lengths, steps), mirrored, steps);
    ir_tensor *rows = tfl_gather(l, tfl_around_axis(l, moved, 1), sources);
    tfl_set_output(l, 0, tfl_transpose(l, tfl_reshape_like(l, rows, moved), x->rank, back));
}

const tfl_operator tfl_index_operators[] = {
    {"GATHER", lower_gather, 2, 2, 1, .types = TFL_PLAIN_TYPES},
    {"GATHER_ND", lower_gather_nd, 2, 2, 1, .types = TFL_PLAIN_TYPES},
    {"EMBEDDING_LOOKUP", lower_embedding_lookup, 2, 2, 1, TFL_PLAIN_TYPES, .typed_input = 1},
    {"ONE_HOT", lower_one_hot, 4, 4, 1, TFL_PLAIN_TYPES, .typed_input = 2},
    {"DYNAMIC_UPDATE_SLICE", lower_dynamic_update_slice, 3, 3, 1, .types = TFL_PLAIN_TYPES},
    {"SCATTER_ND", lower_scatter_nd, 3, 3, 1, TFL_TYPE(FLOAT32) | TFL_TYPE(INT32) | TFL_TYPE(INT64), .typed_input = 1},
    {"SPARSE_TO_DENSE", lower_sparse_to_dense, 4, 4, 1, TFL_PLAIN_TYPES, .typed_input = 2},
    {"REVERSE_SEQUENCE", lower_reverse_sequence, 2, 2, 1, .types = TFL_PLAIN_TYPES},
    {0},
};
