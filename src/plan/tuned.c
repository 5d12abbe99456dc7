#include "plan/tuned.h"

#include "ir/queries.h"
#include "plan/view.h"
#include "verify/ranges.h"

enum { MAX_PHASES = 4096 };

static bool fits_lane(tosart_type type) {
    switch (type) {
    case TOSART_BOOL:
    case TOSART_INT8:
    case TOSART_INT16:
    case TOSART_INT32:
    case TOSART_FP32:
    case TOSART_FP16:
    case TOSART_BF16:
    case TOSART_FP8E4M3:
    case TOSART_FP8E5M2:
        return true;
    default:
        return false;
    }
}

bool plan_is_tuned(tosart_op op, tosart_type input, tosart_type output) {
    switch (ir_op(op)->family) {
    case FAMILY_ELEMENTWISE:
    case FAMILY_REDUCTION:
        return fits_lane(input) && fits_lane(output);
    case FAMILY_CONTRACTION:
    case FAMILY_WINDOW:
        return fits_lane(input);
    case FAMILY_CONTROL:
        return op != TOSART_OP_CUSTOM;
    case FAMILY_OTHER:
        return op == TOSART_OP_GATHER || op == TOSART_OP_ROW_GATHER || op == TOSART_OP_SCATTER ||
               op == TOSART_OP_FFT2D || op == TOSART_OP_RFFT2D || (op == TOSART_OP_RESIZE && fits_lane(input));
    case FAMILY_LAYOUT:
    case FAMILY_DATA:
    case FAMILY_SHAPE:
        return true;
    }
    return false;
}

bool plan_is_wide_map(tosart_op op, tosart_type input) {
    switch (op) {
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
    case TOSART_OP_MUL:
    case TOSART_OP_MINIMUM:
    case TOSART_OP_MAXIMUM:
    case TOSART_OP_EQUAL:
    case TOSART_OP_GREATER:
    case TOSART_OP_GREATER_EQUAL:
    case TOSART_OP_SELECT:
        return input == TOSART_INT64;
    default:
        return false;
    }
}

bool plan_node_is_wide_map(const ir_node *node) {
    if (node->inputs.count < 2 || !plan_is_wide_map(node->op, node->inputs.at[1]->type))
        return false;
    return ir_has_plain_operands(node, VIEW_MAX_RANK) && ir_has_constant_parameters(node) &&
           (node->op != TOSART_OP_MUL || !ir_int_at(node->inputs.at[2], 0));
}

/* Narrow floats have been widened by now, and variants lowered, wherever that was possible. */
static bool has_kernel_types(const ir_node *node, const device_abilities *device) {
    tosart_type input = node->inputs.at[0]->type;
    switch (node->op) {
    case TOSART_OP_GATHER:
    case TOSART_OP_SCATTER:
        return node->inputs.at[1]->type == TOSART_INT32 || (device && device->takes_int64_indices);
    case TOSART_OP_CAST: /* lanes are signed */
        return !node->attrs.input_unsigned || input != TOSART_INT32 || !type_is_float(node->outputs.at[0]->type);
    case TOSART_OP_TRANSPOSE_CONV2D: /* each phase of the stride is a step */
        if ((int64_t)node->attrs.stride.at[0] * node->attrs.stride.at[1] > MAX_PHASES)
            return false;
        break;
    case TOSART_OP_FFT2D: /* a call, which the CPU has a kernel for */
    case TOSART_OP_RFFT2D:
    case TOSART_OP_ROW_GATHER:
    case TOSART_OP_MATMUL_T:
        return false;
    case TOSART_OP_MATMUL:
        if (node->inputs.at[0]->rank != 3 || node->inputs.at[1]->rank != 3)
            return false;
        break;
    default:
        break;
    }
    ir_family family = ir_op(node->op)->family;
    if (family == FAMILY_CONTRACTION && type_is_float(input))
        return node->outputs.at[0]->type == TOSART_FP32 &&
               (node->op == TOSART_OP_MATMUL || node->inputs.at[2]->type == TOSART_FP32) &&
               device_multiplies(device, node, input, node->inputs.at[1]->type);
    if (family == FAMILY_CONTRACTION || family == FAMILY_WINDOW || node->op == TOSART_OP_RESIZE)
        return input == TOSART_INT8 || input == TOSART_INT16 || input == TOSART_FP32;
    return true;
}

bool plan_node_is_tuned(const ir_node *node, const device_abilities *device) {
    if (!node->inputs.count || !node->outputs.count || !ir_has_plain_operands(node, VIEW_MAX_RANK))
        return false;
    tosart_type input = node->inputs.at[ir_has_trait(node->op, TRAIT_CONDITION_FIRST) ? 1 : 0]->type;
    /* A copy reads PAD's value wherever it is. */
    return plan_is_tuned(node->op, input, node->outputs.at[0]->type) && has_kernel_types(node, device) &&
           (ir_has_constant_parameters(node) || node->op == TOSART_OP_PAD);
}

bool plan_call_lacks_check(const plan *planned, const plan_step *step) {
    return range_needs_check(step->call.node, planned->graph->checks) && !step->call.check;
}
