#include "formats/tflite/data/indices.h"

#include "base/numbers.h"

ir_tensor *tfl_as_indices(lowering *l, const tfl_tensor *tensor) {
    ir_tensor *x = tensor->value;
    TFL_EXPECT(l, !type_is_float(x->type), "its input '%s' must hold integers", tensor->name);
    if (!ir_count(x))
        return tfl_constant(l, TOSART_INT32, x->rank, x->dims, "");
    bool was_widened = x->producer && x->producer->op == TOSART_OP_CAST;
    if (x->type == TOSART_INT64 && !was_widened)
        x = tfl_clamp(l, x, INT32_MIN, INT32_MAX);
    x = tfl_cast(l, x, TOSART_INT32);
    return tensor->file_type == TFL_UINT8 ? tfl_with_scalar(l, TOSART_OP_SUB, x, INT8_MIN) : x;
}

ir_tensor *tfl_list_element(lowering *l, ir_tensor *list, int64_t index) {
    const ir_node *joining = list->producer;
    if (list->rank == 1 && joining && joining->op == TOSART_OP_CONCAT)
        for (int i = 0; i < joining->inputs.count && list->producer == joining; i++) {
            ir_tensor *part = joining->inputs.at[i];
            if (index < part->dims[0])
                list = part;
            else
                index -= part->dims[0];
        }
    return tfl_slice_axis(l, tfl_reshape(l, list, TFL_DIMS(-1)), 0, index, 1);
}

ir_tensor *tfl_steps(lowering *l, int64_t count, int64_t step) {
    void *elements;
    ir_tensor *steps = tfl_new_constant(l, TOSART_INT32, TFL_DIMS(count), &elements);
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)elements)[i] = (int32_t)(i * step);
    return steps;
}

ir_tensor *tfl_flat_positions(lowering *l, ir_tensor *coordinates, int rank, const int64_t *dims) {
    int64_t depth = coordinates->rank ? coordinates->dims[coordinates->rank - 1] : 0;
    TFL_EXPECT(l, depth >= 1 && depth <= rank, "%s holds no coordinates for rank %d", ir_spell(coordinates).text, rank);
    ir_tensor *rows = tfl_reshape(l, coordinates, TFL_DIMS(-1, depth)), *positions = NULL;
    int64_t count = 1, stride = 1;
    for (int axis = 0; axis < depth; axis++)
        count = saturating_mul(count, dims[axis]);
    if (!count || count > INT32_MAX / (2 * depth))
        tfl_unsupported(l, "it indexes %lld rows", (long long)count);
    for (int axis = (int)depth - 1; axis >= 0; stride *= dims[axis--]) {
        /* As in TensorFlow Lite, only the position must be in range. Clamping keeps it from wrapping back there. */
        double reach = (double)ceil_div(count, stride);
        ir_tensor *term = tfl_clamp(l, tfl_slice_axis(l, rows, 1, axis, 1), -reach, reach);
        if (positions)
            term = tfl_binary(l, TOSART_OP_ADD, positions, tfl_with_scalar(l, TOSART_OP_MUL, term, (double)stride));
        positions = term;
    }
    return tfl_reshape(l, positions, TFL_DIMS(1, -1));
}
