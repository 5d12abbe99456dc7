/* SCATTER writes along its first axis after the batch, so exporters transpose a whole cache to bring the positions
 * there, and back again. The axes before the positions can be the batch instead. The TRANSPOSE then follows the
 * SCATTER, where it cancels the one that goes back. */
#include "ir/queries.h"
#include "passes/rewrite.h"

/* The axis that the TRANSPOSE moves to the front, if it keeps the others in order; else -1. Sizes of 1 do not count. */
static int axis_moved_first(const ir_node *transpose) {
    const ir_tensor *input = transpose->inputs.at[0];
    int first = -1, latest = -1;
    for (int i = 0; i < input->rank; i++) {
        int axis = transpose->attrs.perms.at[i];
        if (input->dims[axis] == 1)
            continue;
        if (axis < latest)
            return -1;
        if (first < 0)
            first = axis;
        else
            latest = axis;
    }
    return first;
}

static ir_tensor *indices_for_each(rewriter *sweep, ir_tensor *indices, int64_t batches) {
    ir_tensor *repeated = emit_tensor(sweep, indices->type, 2, (int64_t[]){batches, indices->dims[1]});
    repeated->name = indices->name;
    emit_node(sweep, TOSART_OP_TILE, 2, (ir_tensor *[]){indices, emit_shape(sweep, 2, (int64_t[]){batches, 1})},
              repeated);
    return repeated;
}

static bool move_scatter(rewriter *sweep, ir_node *scatter) {
    if (scatter->op != TOSART_OP_SCATTER || !ir_has_plain_operands(scatter, TOSART_MAX_RANK))
        return false;
    const ir_tensor *table = scatter->inputs.at[0];
    const ir_node *reshape = produced_by(table, TOSART_OP_RESHAPE);
    const ir_node *transpose = produced_by(reshape ? reshape->inputs.at[0] : table, TOSART_OP_TRANSPOSE);
    int axis = transpose && table->dims[0] == 1 ? axis_moved_first(transpose) : -1;
    if (axis < 0 || transpose->inputs.at[0]->dims[axis] != table->dims[1])
        return false;
    ir_tensor *cache = transpose->inputs.at[0], *indices = scatter->inputs.at[1];
    int64_t inner = count_after(cache, axis), outer = table->dims[2] / inner;
    const int64_t dims[] = {outer, table->dims[1], inner};
    ir_tensor *updates = emit_reshape(sweep, scatter->inputs.at[2], 3, (int64_t[]){indices->dims[1], outer, inner});
    ir_tensor *operands[3];
    operands[2] = emit_transpose(sweep, updates, (int32_t[]){1, 0, 2});
    operands[1] = indices_for_each(sweep, indices, outer);
    operands[0] = emit_reshape(sweep, cache, 3, dims);
    ir_tensor *updated = emit_tensor(sweep, cache->type, 3, dims);
    emit_node(sweep, TOSART_OP_SCATTER, 3, operands, updated);
    updated = emit_reshape(sweep, updated, cache->rank, cache->dims);
    return emit_reshape_to(sweep, emit_transpose(sweep, updated, transpose->attrs.perms.at), scatter->outputs.at[0]);
}

void scatter_in_layout(const pass_context *context) {
    rewrite(context, move_scatter, NULL);
}
