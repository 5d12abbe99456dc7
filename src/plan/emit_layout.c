/* Operators that only move elements: views where possible, else copies. */
#include "plan/planner.h"

static void emit_reshape(planner *p, const ir_node *node) {
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    plan_view view = view_of(p, input);
    if (!view_reshape(&view, output->rank, output->dims)) {
        view = dense_view_of(p, input);
        view_reshape(&view, output->rank, output->dims);
    }
    set_view(p, output, view);
}

static void emit_tile(planner *p, const ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    plan_view view = view_of(p, node->inputs.at[0]);
    int64_t dims[VIEW_MAX_RANK];
    for (int axis = 0; axis < view.rank; axis++)
        dims[axis] = view.dims[axis];
    /* One copy for each repeated axis, since an axis of size 1 is repeated by a broadcast alone. */
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        int64_t size = dims[axis], repeats = output->dims[axis] / size;
        if (size == 1 || repeats == 1)
            continue;
        if (!view_is_dense(&view))
            view = dense_view_of(p, node->inputs.at[0]);
        int64_t inner = 1;
        for (int later = axis; later < view.rank; later++)
            inner *= dims[later];
        plan_view source = view;
        view_reshape(&source, 2, (int64_t[]){view_count(&view) / inner, inner});
        view_insert_axis(&source, 1, repeats, 0);
        dims[axis] = output->dims[axis];
        view = new_temporary(p, output, view.type, view.rank, dims);
        emit_view_copy(p, output, source, view_dense(view.buffer, view.type, 3, source.dims));
    }
    view_broadcast(&view, output->dims);
    set_view(p, output, view);
}

static void fill_borders(planner *p, const ir_node *pad, plan_view rest) {
    plan_view value = view_of(p, pad->inputs.at[2]);
    for (int axis = 0; axis < rest.rank; axis++) {
        int64_t before = ir_int_at(pad->inputs.at[1], 2 * (int64_t)axis), size = pad->inputs.at[0]->dims[axis];
        plan_view sides[2] = {rest, rest};
        view_slice(&sides[0], axis, 0, before, 1);
        view_slice(&sides[1], axis, before + size, rest.dims[axis] - before - size, 1);
        for (int side = 0; side < 2; side++) {
            value.rank = 0;
            for (int each = 0; each < rest.rank; each++)
                view_insert_axis(&value, each, sides[side].dims[each], 0);
            emit_view_copy(p, pad->outputs.at[0], value, sides[side]);
        }
        view_slice(&rest, axis, before, size, 1);
    }
}

/* CONCAT and PAD copy only the inputs that were not written in place. */
static void emit_assembly(planner *p, const ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    plan_view whole = *state_of(p, output)->home;
    int steps = p->plan->steps.count;
    int64_t start = 0;
    for (int i = 0; i < node->inputs.count && !ir_is_parameter(node->op, i); i++)
        emit_view_copy(p, output, view_of(p, node->inputs.at[i]), part_for_input(node, i, whole, &start));
    if (node->op == TOSART_OP_PAD)
        fill_borders(p, node, whole);
    set_view(p, output, whole);
    if (p->plan->steps.count > steps)
        complete(p);
}

static void emit_transpose(planner *p, const ir_node *node) {
    plan_view view = view_of(p, node->inputs.at[0]);
    view_transpose(&view, node->attrs.perms.at);
    set_view(p, node->outputs.at[0], view);
}

static void emit_reverse(planner *p, const ir_node *node) {
    plan_view view = view_of(p, node->inputs.at[0]);
    int64_t size = view.dims[node->attrs.axis];
    view_slice(&view, node->attrs.axis, size - 1, size, -1);
    set_view(p, node->outputs.at[0], view);
}

static void emit_slice(planner *p, const ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    plan_view view = view_of(p, node->inputs.at[0]);
    for (int axis = 0; axis < view.rank; axis++)
        view_slice(&view, axis, ir_int_at(node->inputs.at[1], axis), output->dims[axis], 1);
    set_view(p, output, view);
}

typedef void layout_emitter(planner *p, const ir_node *node);

static layout_emitter *const emitters[TOSART_OP_COUNT] = {
    [TOSART_OP_IDENTITY] = emit_reshape, [TOSART_OP_RESHAPE] = emit_reshape,     [TOSART_OP_TILE] = emit_tile,
    [TOSART_OP_CONCAT] = emit_assembly,  [TOSART_OP_PAD] = emit_assembly,        [TOSART_OP_SLICE] = emit_slice,
    [TOSART_OP_REVERSE] = emit_reverse,  [TOSART_OP_TRANSPOSE] = emit_transpose,
};

void emit_layout(planner *p, const ir_node *node) {
    if (!emitters[node->op])
        plan_refuse_operator(node->op);
    emitters[node->op](p, node);
}
