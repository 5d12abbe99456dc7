/* Operators that cut a tensor into parts. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/data/families.h"
#include "formats/tflite/data/indices.h"

/* `size` elements of one axis, from a position of shape [1] that only a run may know. */
static ir_tensor *slice_from(lowering *l, ir_tensor *x, int axis, ir_tensor *start, int64_t size) {
    if (tfl_evaluate(l, start))
        return tfl_slice_axis(l, x, axis, ir_int_at(start, 0), size);
    TFL_EXPECT(l, size >= 0 && size <= x->dims[axis], "axis %d of %s has no %lld elements", axis, ir_spell(x).text,
               (long long)size);
    return size == x->dims[axis] ? x : tfl_take(l, x, axis, tfl_binary(l, TOSART_OP_ADD, tfl_steps(l, size, 1), start));
}

static void lower_slice(lowering *l) {
    enum { TO_THE_END = -1 };
    ir_tensor *x = tfl_input(l, 0)->value, *starts = tfl_as_indices(l, tfl_input(l, 1));
    tfl_ints sizes = tfl_shape_input(l, 2);
    TFL_EXPECT(l, sizes.count == x->rank && ir_count(starts) == x->rank,
               "it needs a start and a size for each axis of %s", ir_spell(x).text);
    if (tfl_evaluate(l, starts)) {
        tfl_ints known = tfl_input_ints(l, 1);
        for (int axis = 0; axis < x->rank; axis++)
            if (sizes.at[axis] == TO_THE_END && known.at[axis] >= 0)
                sizes.at[axis] = x->dims[axis] - known.at[axis];
        tfl_set_output(l, 0, tfl_slice(l, x, known.at, sizes.at));
        return;
    }
    for (int axis = 0; axis < x->rank; axis++) {
        ir_tensor *start = tfl_list_element(l, starts, axis);
        if (sizes.at[axis] == TO_THE_END && !tfl_evaluate(l, start))
            tfl_needs_value(l, tfl_input(l, 1));
        int64_t size = sizes.at[axis] == TO_THE_END ? x->dims[axis] - ir_int_at(start, 0) : sizes.at[axis];
        x = slice_from(l, x, axis, start, size);
    }
    tfl_set_output(l, 0, x);
}

/* Every `step`th element, as one column of the axis cut into rows of that length. */
static ir_tensor *take_every(lowering *l, ir_tensor *x, int axis, int64_t first, int64_t count, int64_t step) {
    if (step == 1 || count <= 1)
        return tfl_slice_axis(l, x, axis, count ? first : 0, count);
    int64_t span = count * step, missing = max64(span - x->dims[axis], 0);
    x = tfl_pad_axis(l, x, axis, 0, missing, tfl_scalar(l, x->type, 0));
    int64_t start = min64(first, x->dims[axis] - span), dims[TOSART_MAX_RANK + 1];
    memcpy(dims, x->dims, (size_t)axis * sizeof *dims);
    memcpy(dims + axis + 1, x->dims + axis, (size_t)(x->rank - axis) * sizeof *dims);
    dims[axis] = count;
    dims[axis + 1] = step;
    ir_tensor *rows = tfl_reshape(l, tfl_slice_axis(l, x, axis, start, span), x->rank + 1, dims);
    memcpy(dims, x->dims, (size_t)x->rank * sizeof *dims);
    dims[axis] = count;
    return tfl_reshape(l, tfl_slice_axis(l, rows, axis + 1, first - start, 1), x->rank, dims);
}

enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, ENDS_ARE_OFFSETS };

static bool has_bit(const lowering *l, int mask, int entry) {
    return (uint32_t)tfl_int_option(l, mask, 0) >> entry & 1;
}

/* What one entry of STRIDED_SLICE's lists says of its axis. A masked position is NULL. */
typedef struct axis_range {
    ir_tensor *begin, *end;
    int64_t step;
    bool shrinks;
    int result_axis;
} axis_range;

static int64_t clamp_position(int64_t position, int64_t size, int64_t step) {
    position = position < 0 ? position + size : position;
    return step > 0 ? clamp64(position, 0, size) : clamp64(position, -1, size - 1);
}

static ir_tensor *cut_known_range(lowering *l, ir_tensor *x, int axis, axis_range range) {
    int64_t size = x->dims[axis], step = range.step;
    int64_t begin = step > 0 ? 0 : size - 1, end = step > 0 ? size : -1;
    if (range.begin)
        begin = clamp_position(ir_int_at(range.begin, 0), size, step);
    if (range.shrinks)
        return tfl_slice_axis(l, x, axis, begin, 1);
    if (range.end)
        end =
            clamp_position(ir_int_at(range.end, 0) + (tfl_byte_option(l, ENDS_ARE_OFFSETS, 0) ? begin : 0), size, step);
    int64_t count = max64(ceil_div(step > 0 ? end - begin : begin - end, llabs(step)), 0);
    if (step > 0)
        return take_every(l, x, axis, begin, count, step);
    return tfl_reverse(l, take_every(l, x, axis, begin + (count - 1) * step, count, -step), axis);
}

/* A negative position counts from the end. One that is absent is `whole`. */
static ir_tensor *running_position(lowering *l, ir_tensor *position, double size, double whole) {
    position = tfl_clamp(l, position ? position : tfl_scalar(l, TOSART_INT32, whole), -size, size);
    ir_tensor *is_from_start = tfl_with_scalar(l, TOSART_OP_GREATER_EQUAL, position, 0);
    return tfl_select(l, is_from_start, position, tfl_with_scalar(l, TOSART_OP_ADD, position, size));
}

/* Where only a run knows the positions, the number of elements must follow from something else. */
static int64_t running_size(lowering *l, axis_range range, ir_tensor *begin, double size) {
    const tfl_tensor *output = tfl_output(l, 0);
    if (range.shrinks)
        return 1;
    if (range.step == 1 && tfl_byte_option(l, ENDS_ARE_OFFSETS, 0) && range.end && tfl_evaluate(l, range.end))
        return ir_int_at(range.end, 0);
    if (range.step != 1 || !tfl_is_shape_declared(l, output) || range.result_axis >= output->declared_rank)
        tfl_needs_value(l, tfl_input(l, range.begin && !tfl_evaluate(l, range.begin) ? 1 : 2));
    int64_t declared = output->declared_dims[range.result_axis];
    ir_tensor *count = tfl_byte_option(l, ENDS_ARE_OFFSETS, 0) && range.end
                           ? range.end
                           : tfl_binary(l, TOSART_OP_SUB, running_position(l, range.end, size, size), begin);
    tfl_require(l, tfl_with_scalar(l, TOSART_OP_EQUAL, count, (double)declared));
    return declared;
}

static ir_tensor *cut_range(lowering *l, ir_tensor *x, int axis, axis_range range) {
    TFL_EXPECT(l, range.step && range.step >= -INT32_MAX && range.step <= INT32_MAX, "it has a stride of %lld",
               (long long)range.step);
    if ((!range.begin || tfl_evaluate(l, range.begin)) && (!range.end || tfl_evaluate(l, range.end)))
        return cut_known_range(l, x, axis, range);
    double size = (double)x->dims[axis];
    ir_tensor *begin = running_position(l, range.begin, size, 0);
    return slice_from(l, x, axis, begin, running_size(l, range, begin, size));
}

static void lower_strided_slice(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    ir_tensor *begins = tfl_as_indices(l, tfl_input(l, 1)), *ends = tfl_as_indices(l, tfl_input(l, 2));
    tfl_ints steps = tfl_input_ints(l, 3);
    TFL_EXPECT(l, steps.count <= TOSART_MAX_RANK && ir_count(begins) == steps.count && ir_count(ends) == steps.count,
               "its three lists must have one length, of at most %d", TOSART_MAX_RANK);
    int spare_axes = tfl_file_rank(tfl_input(l, 0));
    for (int entry = 0; entry < steps.count; entry++)
        if (!has_bit(l, ELLIPSIS_MASK, entry) && !has_bit(l, NEW_AXIS_MASK, entry))
            spare_axes--;
    TFL_EXPECT(l, spare_axes >= 0, "it indexes more axes than %s has", ir_spell(x).text);

    int64_t dims[2 * TOSART_MAX_RANK];
    int axis = 0, rank = 0;
    for (int entry = 0; entry < steps.count; entry++) {
        if (has_bit(l, ELLIPSIS_MASK, entry)) {
            for (; spare_axes; spare_axes--)
                dims[rank++] = x->dims[axis++];
        } else if (has_bit(l, NEW_AXIS_MASK, entry)) {
            dims[rank++] = 1;
        } else {
            axis_range range = {
                .step = steps.at[entry], .shrinks = has_bit(l, SHRINK_MASK, entry), .result_axis = rank};
            if (!has_bit(l, BEGIN_MASK, entry))
                range.begin = tfl_list_element(l, begins, entry);
            if (!has_bit(l, END_MASK, entry) && !range.shrinks)
                range.end = tfl_list_element(l, ends, entry);
            x = cut_range(l, x, axis, range);
            if (!range.shrinks)
                dims[rank++] = x->dims[axis];
            axis++;
        }
    }
    while (axis < x->rank)
        dims[rank++] = x->dims[axis++];
    tfl_set_output(l, 0, tfl_reshape(l, x, rank, dims));
}

static void lower_split(lowering *l) {
    ir_tensor *x = tfl_input(l, 1)->value;
    int axis = tfl_axis(l, tfl_input_int(l, 0), x->rank), count = l->outputs.count;
    TFL_EXPECT(l, count && x->dims[axis] % count == 0, "axis %d of %s cannot be cut into %d equal parts", axis,
               ir_spell(x).text, count);
    int64_t size = x->dims[axis] / count;
    for (int i = 0; i < count; i++)
        tfl_set_output(l, i, tfl_slice_axis(l, x, axis, i * size, size));
}

static void lower_split_v(lowering *l) {
    enum { THE_REST = -1 };
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_ints sizes = tfl_input_ints(l, 1);
    int axis = tfl_axis(l, tfl_input_int(l, 2), x->rank);
    TFL_EXPECT(l, sizes.count == l->outputs.count, "it has %d sizes for %d outputs", sizes.count, l->outputs.count);
    int64_t rest = x->dims[axis], start = 0;
    for (int i = 0; i < sizes.count && rest >= 0; i++)
        rest -= max64(sizes.at[i], 0);
    for (int i = 0; i < sizes.count; i++) {
        int64_t size = sizes.at[i] == THE_REST ? rest : sizes.at[i];
        tfl_set_output(l, i, tfl_slice_axis(l, x, axis, start, size));
        start += size;
    }
    TFL_EXPECT(l, start == x->dims[axis], "its sizes do not add up to axis %d of %s", axis, ir_spell(x).text);
}

static void lower_unpack(lowering *l) {
    enum { AXIS = 1 };
    ir_tensor *x = tfl_input(l, 0)->value;
    int axis = tfl_axis(l, tfl_int_option(l, AXIS, 0), x->rank);
    TFL_EXPECT(l, x->dims[axis] == l->outputs.count, "it has %d outputs for axis %d of %s", l->outputs.count, axis,
               ir_spell(x).text);
    int64_t dims[TOSART_MAX_RANK];
    for (int i = 0; i < x->rank - 1; i++)
        dims[i] = x->dims[i < axis ? i : i + 1];
    for (int i = 0; i < l->outputs.count; i++)
        tfl_set_output(l, i, tfl_reshape(l, tfl_slice_axis(l, x, axis, i, 1), x->rank - 1, dims));
}

const tfl_operator tfl_slice_operators[] = {
    {"SLICE", lower_slice, 3, 3, 1, .types = TFL_PLAIN_TYPES},
    {"STRIDED_SLICE", lower_strided_slice, 4, 4, .outputs = 1},
    {"SPLIT", lower_split, 2, 2, TFL_MANY, TFL_PLAIN_TYPES, .typed_input = 1},
    {"SPLIT_V", lower_split_v, 3, 3, TFL_MANY, .types = TFL_PLAIN_TYPES},
    {"UNPACK", lower_unpack, 1, 1, TFL_MANY, .types = TFL_PLAIN_TYPES},
    {0},
};
