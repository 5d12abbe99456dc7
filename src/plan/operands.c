/* Buffers, the views of tensors in them, and the list of steps. */
#include "plan/planner.h"

static int add_buffer(planner *p, buffer_kind kind, const ir_tensor *tensor, int64_t bytes) {
    PUSH(p->memory, p->plan->buffers, (plan_buffer){.kind = kind, .tensor = tensor, .bytes = (size_t)bytes});
    return p->plan->buffers.count - 1;
}

static plan_view whole_view(int buffer, const ir_tensor *tensor) {
    if (tensor->block_size || !ir_count(tensor))
        return view_dense(buffer, TOSART_INT8, 1, (int64_t[]){ir_bytes(tensor)});
    if (tensor->rank > VIEW_MAX_RANK)
        return view_dense(buffer, tensor->type, 1, (int64_t[]){ir_count(tensor)});
    return view_dense(buffer, tensor->type, tensor->rank, tensor->dims);
}

plan_view new_buffer(planner *p, const ir_tensor *tensor) {
    return whole_view(add_buffer(p, BUFFER_ARENA, tensor, ir_bytes(tensor)), tensor);
}

plan_view new_temporary(planner *p, const ir_tensor *tensor, tosart_type type, int rank, const int64_t *dims) {
    plan_view view = view_dense(0, type, rank, dims);
    view.buffer = add_buffer(p, BUFFER_ARENA, tensor, view_count(&view) * (int64_t)tosart_type_size(type));
    return view;
}

plan_view constant_view(planner *p, const ir_tensor *tensor) {
    return whole_view(add_buffer(p, BUFFER_CONSTANT, tensor, ir_bytes(tensor)), tensor);
}

void set_view(planner *p, const ir_tensor *tensor, plan_view view) {
    state_of(p, tensor)->view = arena_copy(p->scratch, &view, sizeof view);
}

plan_view view_of(planner *p, const ir_tensor *tensor) {
    if (!state_of(p, tensor)->view)
        set_view(p, tensor, constant_view(p, tensor));
    return *state_of(p, tensor)->view;
}

plan_view dense_view_of(planner *p, const ir_tensor *tensor) {
    plan_view view = view_of(p, tensor);
    if (view_is_dense(&view)) {
        view_reshape(&view, view.rank, view.dims);
        return view;
    }
    plan_view copy = new_buffer(p, tensor);
    emit_view_copy(p, tensor, view, copy);
    /* A copy made inside a branch or a loop's body may never have run. */
    if (state_of(p, tensor)->block == p->block)
        set_view(p, tensor, copy);
    return copy;
}

plan_view row_view_of(planner *p, const ir_tensor *tensor) {
    plan_view view = view_of(p, tensor);
    int last = view.rank - 1;
    if (last >= 0 && view.dims[last] == 1)
        view.strides[last] = 1;
    return last < 0 || view.strides[last] == 1 ? view : dense_view_of(p, tensor);
}

plan_view destination(planner *p, const ir_tensor *tensor, int rank, const int64_t *dims) {
    const plan_view *home = state_of(p, tensor)->home;
    plan_view view = home ? *home : (plan_view){0};
    if (home && view_reshape(&view, rank, dims) && (!rank || view.strides[rank - 1] == 1)) {
        set_view(p, tensor, *home);
        return view;
    }
    view = new_buffer(p, tensor);
    set_view(p, tensor, view);
    view_reshape(&view, rank, dims);
    return view;
}

plan_step *add_step(planner *p, step_kind kind, const ir_tensor *tensor, const char *operators) {
    PUSH(p->memory, p->plan->steps, (plan_step){.kind = kind, .tensor = tensor, .operators = operators});
    return &p->plan->steps.at[p->plan->steps.count - 1];
}

void complete(planner *p) {
    plan_step *step = &p->plan->steps.at[p->plan->steps.count - 1];
    step->result = view_of(p, step->tensor);
    view_simplify(&step->result);
}

void emit_view_copy(planner *p, const ir_tensor *tensor, plan_view source, plan_view target) {
    if (!view_count(&target) || view_equal(&source, &target))
        return;
    if (!target.rank) {
        view_simplify(&source);
        view_simplify(&target);
    }
    plan_step *step =
        add_step(p, STEP_COPY, tensor, tensor->producer ? tosart_op_name(tensor->producer->op) : "IDENTITY");
    step->source = source;
    step->output = target;
}
