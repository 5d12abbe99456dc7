/* Decides who checks the REQUIREs that range analysis left open: the kernel that has the values, or a guard. */
#include "ir/queries.h"
#include "plan/planner.h"
#include "verify/ranges.h"

bool finish_can_check(const ir_node *node) {
    return node->op == TOSART_OP_RESCALE && node->inputs.at[0]->type == TOSART_INT48 &&
           ir_has_constant_parameters(node) && !ir_int_at(node->inputs.at[4], 0);
}

static bool kernel_can_check(const planner *p, const ir_node *node) {
    if (ir_has_trait(node->op, TRAIT_TAKES_INDICES) || finish_can_check(node))
        return true;
    /* A strict run has more rules, and names the element. */
    if (p->graph->checks != CHECK_VALUES)
        return false;
    if (node->op == TOSART_OP_REDUCE_SUM)
        return reduced_row_length(node) && reduced_row_length(node) <= EXPRESSION_MAX_CHECKED_ROW;
    return ir_op(node->op)->family == FAMILY_ELEMENTWISE;
}

bool needs_check(const planner *p, const ir_node *node) {
    return range_needs_check(node, p->graph->checks);
}

bool needs_guard(const planner *p, const ir_node *node) {
    return needs_check(p, node) && !kernel_can_check(p, node);
}

int add_check(planner *p, const ir_node *node) {
    if (!needs_check(p, node) || !kernel_can_check(p, node))
        return 0;
    PUSH(p->memory, p->plan->checks, node);
    return p->plan->checks.count;
}

bool may_saturate(const planner *p, const ir_node *node) {
    return p->graph->checks == CHECK_LIKE_ARM && ir_op(node->op)->family == FAMILY_CONTRACTION && needs_check(p, node);
}
