/* A sum down columns is a step of its own, so a widening before it would be stored whole. */
#include "ir/queries.h"
#include "passes/rewrite.h"

/* No sum of so many narrow integers overflows. */
enum { MAX_LENGTH = 1 << 15 };

/* NULL unless the node only widens an int8 or int16 tensor to int32, and takes `*zero_point` off it. */
static ir_tensor *widened_by(const ir_node *node, int64_t *zero_point) {
    if (!node || (node->op != TOSART_OP_CAST && node->op != TOSART_OP_RESCALE) || node->attrs.input_unsigned)
        return NULL;
    ir_tensor *narrow = node->inputs.at[0];
    if (narrow->type != TOSART_INT8 && narrow->type != TOSART_INT16)
        return NULL;
    *zero_point = 0;
    if (node->op == TOSART_OP_CAST)
        return narrow;
    if (node->attrs.per_channel || !ir_has_constant_parameters(node))
        return NULL;
    *zero_point = ir_int_at(node->inputs.at[3], 0);
    return ir_int_at(node->inputs.at[1], 0) == INT64_C(1) << ir_int_at(node->inputs.at[2], 0) ? narrow : NULL;
}

static bool narrow_sum(rewriter *sweep, ir_node *sum) {
    if (sum->op != TOSART_OP_REDUCE_SUM || !ir_has_plain_operands(sum, TOSART_MAX_RANK))
        return false;
    ir_tensor *wide = sum->inputs.at[0], *output = sum->outputs.at[0];
    int64_t length = wide->dims[sum->attrs.axis], zero_point;
    ir_tensor *narrow = wide->type == TOSART_INT32 ? widened_by(wide->producer, &zero_point) : NULL;
    if (!narrow || length > MAX_LENGTH || count_after(wide, sum->attrs.axis) == 1)
        return false;
    sum->inputs.at[0] = narrow;
    if (!zero_point)
        return false;
    ir_tensor *raw = emit_tensor(sweep, TOSART_INT32, output->rank, output->dims);
    emit_copy(sweep, raw);
    int64_t ones[TOSART_MAX_RANK];
    for (int axis = 0; axis < output->rank; axis++)
        ones[axis] = 1;
    ir_tensor *excess =
        emit_constant(sweep, TOSART_INT32, output->rank, ones, &(int32_t){(int32_t)(length * zero_point)});
    emit_node(sweep, TOSART_OP_SUB, 2, (ir_tensor *[]){raw, excess}, output);
    return true;
}

void narrow_sums(const pass_context *context) {
    rewrite(context, narrow_sum, NULL);
}
