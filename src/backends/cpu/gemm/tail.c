#include "backends/cpu/gemm/tail.h"

#include <math.h>

typedef struct matcher {
    cpu_builder *builder;
    const plan_value *values;
    int64_t columns;
    gemm_tail_plan *planned;
} matcher;

/* NULL unless the value applies `op` in fp32 and keeps NaNs. */
static const plan_value *applying(const matcher *m, int index, tosart_op op) {
    const plan_value *value = &m->values[index];
    if (value->kind != VALUE_APPLY || value->op != op || value->attrs->nan_mode == TOSART_NAN_IGNORE)
        return NULL;
    tosart_type first_type = op == TOSART_OP_SELECT ? TOSART_BOOL : TOSART_FP32;
    return m->values[value->arguments[0]].type == first_type ? value : NULL;
}

static bool is_scalar(const matcher *m, int index) {
    return m->values[index].kind == VALUE_SCALAR;
}

/* The argument that is not `known`, or -1. */
static int other_argument(const plan_value *value, int known) {
    if (!value || (value->arguments[0] != known && value->arguments[1] != known))
        return -1;
    return value->arguments[0] == known ? value->arguments[1] : value->arguments[0];
}

/* If the value applies `op` to a scalar, gives that, and returns the other argument. Else returns -1. */
static int beside_scalar(const matcher *m, int index, tosart_op op, float *scalar) {
    const plan_value *value = applying(m, index, op);
    for (int side = 0; side < 2 && value; side++)
        if (is_scalar(m, value->arguments[side])) {
            *scalar = (float)m->values[value->arguments[side]].scalar.f;
            return value->arguments[1 - side];
        }
    return -1;
}

static bool has_plain_rows(const plan_view *view) {
    return view->rank <= 2 && (view->strides[view->rank - 1] == 1 || view->dims[view->rank - 1] == 1);
}

static bool is_operand(const matcher *m, int index) {
    return index >= 0 &&
           (is_scalar(m, index) || (m->values[index].kind == VALUE_LOAD && has_plain_rows(m->values[index].view)));
}

static bool add_action(matcher *m, tail_action action, int operand) {
    gemm_tail *tail = &m->planned->tail;
    if (tail->count == MAX_TAIL_ACTIONS)
        return false;
    if (operand >= 0 && is_scalar(m, operand)) {
        float *row = arena_buffer(m->builder->memory, (size_t)m->columns * sizeof *row);
        for (int64_t c = 0; c < m->columns; c++)
            row[c] = (float)m->values[operand].scalar.f;
        action.operand = (const uint8_t *)row;
    } else if (operand >= 0) {
        const plan_view *view = m->values[operand].view;
        m->planned->operands[tail->count] = cpu_locate(m->builder, view);
        m->planned->reads_tensor[tail->count] = true;
        action.row_stride = view->rank == 2 ? view->strides[0] * (int64_t)sizeof(float) : 0;
    }
    tail->actions[tail->count++] = action;
    return true;
}

/* Whether the value is clamp(x + offset), perhaps times a scalar. */
static bool is_gate(const matcher *m, int index, int x, tail_action *action) {
    *action = (tail_action){TAIL_GATE, .factor = 1};
    int unscaled = beside_scalar(m, index, TOSART_OP_MUL, &action->factor);
    const plan_value *clamp = applying(m, unscaled < 0 ? index : unscaled, TOSART_OP_CLAMP);
    if (!clamp)
        return false;
    action->low = (float)clamp->attrs->min.f;
    action->high = (float)clamp->attrs->max.f;
    return beside_scalar(m, clamp->arguments[0], TOSART_OP_ADD, &action->offset) == x;
}

/* The slope of `x >= 0 ? x : x * slope`, or -1. */
static int slope_of(const matcher *m, const plan_value *select) {
    int x = select->arguments[1];
    const plan_value *test = applying(m, select->arguments[0], TOSART_OP_GREATER_EQUAL);
    if (!test || test->arguments[0] != x || !is_scalar(m, test->arguments[1]) ||
        m->values[test->arguments[1]].scalar.f != 0)
        return -1;
    return other_argument(applying(m, select->arguments[2], TOSART_OP_MUL), x);
}

/* Adds the actions that lead from the sums to a value. */
static bool match(matcher *m, int index) {
    const plan_value *value = &m->values[index];
    const int *arguments = value->arguments;
    if (value->kind != VALUE_APPLY || !applying(m, index, value->op) || value->type != TOSART_FP32)
        return value->kind == VALUE_SOURCE;
    if (value->op == TOSART_OP_CLAMP) {
        tail_action clamp = {TAIL_CLAMP, .low = (float)value->attrs->min.f, .high = (float)value->attrs->max.f};
        return match(m, arguments[0]) && add_action(m, clamp, -1);
    }
    if (value->op == TOSART_OP_SELECT)
        return is_operand(m, slope_of(m, value)) && match(m, arguments[1]) &&
               add_action(m, (tail_action){.kind = TAIL_LEAK}, slope_of(m, value));
    for (int side = 0; side < 2 && (value->op == TOSART_OP_ADD || value->op == TOSART_OP_MUL); side++) {
        tail_action action = {.kind = value->op == TOSART_OP_ADD ? TAIL_ADD : TAIL_MULTIPLY}, gate;
        if (is_operand(m, arguments[1 - side]))
            return match(m, arguments[side]) && add_action(m, action, arguments[1 - side]);
        if (value->op == TOSART_OP_MUL && is_gate(m, arguments[1 - side], arguments[side], &gate))
            return match(m, arguments[side]) && add_action(m, gate, -1);
    }
    return false;
}

bool gemm_tail_create(cpu_builder *builder, const plan_step *step, gemm_tail_plan *planned) {
    const plan_finish *finish = &step->contraction.finish;
    const plan_expression *epilogue = step->expression;
    matcher m = {builder, epilogue ? epilogue->values.at : NULL, step->output.dims[step->output.rank - 1], planned};
    if (finish->low != -INFINITY || finish->high != INFINITY)
        add_action(&m, (tail_action){TAIL_CLAMP, .low = finish->low, .high = finish->high}, -1);
    int count = planned->tail.count;
    if (epilogue && finish->type == TOSART_FP32 && has_plain_rows(&epilogue->output) &&
        match(&m, epilogue->values.count - 1))
        return true;
    planned->tail.count = count;
    return false;
}

void gemm_tail_at(const gemm_tail_plan *planned, const cpu_thread *thread, int64_t row, gemm_tail *tail) {
    tail->count = planned->tail.count;
    for (int i = 0; i < tail->count; i++) {
        tail_action *action = &tail->actions[i];
        *action = planned->tail.actions[i];
        if (planned->reads_tensor[i])
            action->operand = (const uint8_t *)cpu_resolve(thread, planned->operands[i]) + row * action->row_stride;
    }
}
