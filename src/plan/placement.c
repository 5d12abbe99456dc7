/* Gives tensors a home inside their reader's result, so that CONCAT, PAD and TRANSPOSE have nothing left to copy. */
#include "plan/planner.h"

/* Shorter rows are written faster densely and then copied. */
enum { MIN_ROW_BYTES = 16 };

plan_view part_for_input(const ir_node *node, int input, plan_view whole, int64_t *start) {
    const ir_tensor *tensor = node->inputs.at[input];
    if (node->op == TOSART_OP_CONCAT) {
        view_slice(&whole, node->attrs.axis, *start, tensor->dims[node->attrs.axis], 1);
        *start += tensor->dims[node->attrs.axis];
        return whole;
    }
    for (int axis = 0; axis < tensor->rank; axis++)
        view_slice(&whole, axis, ir_int_at(node->inputs.at[1], 2 * (int64_t)axis), tensor->dims[axis], 1);
    return whole;
}

static plan_view home_of(planner *p, const ir_tensor *tensor) {
    tensor_state *state = state_of(p, tensor);
    if (!state->home) {
        state->home = NEW(p->scratch, plan_view);
        *state->home = new_buffer(p, tensor);
    }
    return *state->home;
}

static void offer_home(planner *p, const ir_tensor *tensor, plan_view home) {
    tensor_state *state = state_of(p, tensor);
    plan_view simple = home;
    view_simplify(&simple);
    int last = simple.rank - 1;
    if (!state->home && state->block == p->block && simple.strides[last] == 1 &&
        simple.dims[last] * (int64_t)tosart_type_size(home.type) >= MIN_ROW_BYTES)
        state->home = arena_copy(p->scratch, &home, sizeof home);
}

static void place_inputs(planner *p, const ir_node *node) {
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    bool only_reader = state_of(p, input)->uses == 1;
    if (ir_has_trait(node->op, TRAIT_ASSEMBLES)) {
        int64_t start = 0;
        for (int i = 0; i < node->inputs.count && !ir_is_parameter(node->op, i); i++)
            offer_home(p, node->inputs.at[i], part_for_input(node, i, home_of(p, output), &start));
    } else if (node->op == TOSART_OP_TRANSPOSE && only_reader) {
        int32_t inverse[VIEW_MAX_RANK];
        for (int axis = 0; axis < input->rank; axis++)
            inverse[node->attrs.perms.at[axis]] = axis;
        plan_view home = home_of(p, output);
        view_transpose(&home, inverse);
        offer_home(p, input, home);
    } else if (node->op == TOSART_OP_RESHAPE && only_reader && state_of(p, output)->home) {
        plan_view home = home_of(p, output);
        if (view_reshape(&home, input->rank, input->dims))
            offer_home(p, input, home);
    }
}

void place_results(planner *p, const ir_block *block) {
    for (int n = block->nodes.count - 1; n >= 0; n--) {
        const ir_node *node = block->nodes.at[n];
        if (ir_op(node->op)->family == FAMILY_LAYOUT && state_of(p, node->outputs.at[0])->tuned)
            place_inputs(p, node);
    }
}
