/* A CONCAT of single channels would store each a lone element at a time. Their planes are laid end to end instead,
 * which their producers can do in place, and one transposition interleaves them. */
#include "ir/queries.h"
#include "passes/rewrite.h"

enum { MIN_PLANE_ELEMENTS = 16 };

static bool stack(rewriter *sweep, ir_node *concat) {
    ir_tensor *output = concat->outputs.at[0];
    int count = concat->inputs.count;
    if (concat->op != TOSART_OP_CONCAT || !ir_has_plain_operands(concat, TOSART_MAX_RANK) ||
        concat->attrs.axis != output->rank - 1 || output->dims[concat->attrs.axis] != count)
        return false;
    int64_t elements = ir_count(output) / count;
    if (elements < MIN_PLANE_ELEMENTS)
        return false;
    ir_tensor **planes = NEW_ARRAY(sweep->context->scratch, ir_tensor *, count);
    for (int i = 0; i < count; i++)
        planes[i] = emit_reshape(sweep, concat->inputs.at[i], 2, (int64_t[]){1, elements});
    ir_tensor *stacked = emit_tensor(sweep, output->type, 2, (int64_t[]){count, elements});
    emit_node(sweep, TOSART_OP_CONCAT, count, planes, stacked);
    ir_tensor *woven = emit_transpose(sweep, stacked, (int32_t[]){1, 0});
    return emit_reshape_to(sweep, woven, output);
}

void stack_planes(const pass_context *context) {
    rewrite(context, stack, NULL);
}
