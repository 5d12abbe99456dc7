#include "backends/cpu/expression/lower_lines.h"

#include <math.h>
#include <stdlib.h>

#include "backends/cpu/expression/lower_blend.h"
#include "base/numbers.h"

/* With fewer repeats of the constant, the proof takes longer than some tens of runs would save. */
enum { MIN_REPEATS = 128 };

/* The exact function is `output` of `op` on operands[argument] and one of the constants. */
typedef struct byte_function {
    int64_t operands[BYTE_VALUES];
    tosart_op op;
    bool constant_first;
    tosart_type constant_type;
    const void *constants;
    scaling output;
} byte_function;

/* For one constant, `op` gives operand * factor + offset. */
typedef struct element_function {
    int64_t factor, offset;
    double slope, center; /* of the result before it is rounded down */
} element_function;

/* False if the operator's result may not fit int32. */
static bool describe_element(const byte_function *exact, int64_t index, element_function *f) {
    const int64_t constant = load_int(exact->constant_type, exact->constants, index);
    *f = (element_function){.factor = 1, .offset = constant};
    if (exact->op == TOSART_OP_MUL)
        *f = (element_function){.factor = constant};
    else if (exact->op == TOSART_OP_SUB && exact->constant_first)
        f->factor = -1;
    else if (exact->op == TOSART_OP_SUB)
        f->offset = -constant;
    /* The operands ascend, so these are the extremes. */
    const int64_t first = exact->operands[0] * f->factor + f->offset;
    const int64_t last = exact->operands[BYTE_VALUES - 1] * f->factor + f->offset;
    const int64_t middle = exact->operands[-INT8_MIN] * f->factor + f->offset;
    const double gain = ldexp((double)exact->output.multiplier, -exact->output.shift);
    f->slope = (double)(last - first) * gain / (BYTE_VALUES - 1);
    f->center = (double)middle * gain + 0.5 + (double)exact->output.output_zero_point;
    return llabs(first) <= INT32_MAX && llabs(last) <= INT32_MAX;
}

/* The finest shift that leaves room for every line, or 0. */
static int choose_shift(const byte_function *exact, int64_t count) {
    int shift = 30;
    for (int64_t i = 0; i < count; i++) {
        element_function f;
        if (!describe_element(exact, i, &f))
            return 0;
        shift = (int)min64(shift, 30 - ilogb(fabs(f.center) - INT8_MIN * fabs(f.slope) + 4));
    }
    return shift;
}

/* Finds an addend, within one unit of the true one, with which the slope gives every result. */
static bool fit_addend(const byte_function *exact, const element_function *f, int shift, int32_t slope,
                       int32_t *addend) {
    const int64_t unit = INT64_C(1) << shift, center = (int64_t)(f->center * (double)unit);
    int64_t least = center - unit, most = center + unit;
    for (int entry = 0; entry < BYTE_VALUES; entry++) {
        int64_t exact_result = scale(exact->output, exact->operands[entry] * f->factor + f->offset);
        int64_t result = clamp64(exact_result, INT8_MIN, INT8_MAX);
        int64_t needed = result * unit - (int64_t)(entry + INT8_MIN) * slope;
        if (result > INT8_MIN)
            least = max64(least, needed);
        if (result < INT8_MAX)
            most = min64(most, needed + unit - 1);
    }
    *addend = (int32_t)least;
    return least <= most;
}

static bool fit_line(const byte_function *exact, int64_t index, lines *found) {
    static const int32_t nudges[] = {0, 1, -1, 2, -2};
    element_function f;
    describe_element(exact, index, &f);
    for (int i = 0; i < COUNT_OF(nudges); i++) {
        found->slopes[index] = (int32_t)round(ldexp(f.slope, found->shift)) + nudges[i];
        if (fit_addend(exact, &f, found->shift, found->slopes[index], &found->addends[index]))
            return true;
    }
    return false;
}

/* How many elements lie from the view's first to its last, or 0 if it runs backwards. */
static int64_t span_of(const plan_view *view) {
    int64_t span = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->strides[axis] < 0)
            return 0;
        span += (view->dims[axis] - 1) * view->strides[axis];
    }
    return span;
}

static const void *constant_data(const assembler *a, const plan_value *value) {
    if (value->kind == VALUE_SCALAR)
        return &value->scalar.i;
    return value->kind == VALUE_LOAD ? plan_constant(a->builder->plan, value->view) : NULL;
}

bool find_lines(assembler *a, const plan_value *values, const plan_value *value, lines *found) {
    byte_function exact;
    if (value->type != TOSART_INT8 || !is_plain_rescale(values, value, &exact.output))
        return false;
    const plan_value *inner = &values[value->arguments[0]];
    exact.op = inner->op;
    bool is_linear =
        inner->op == TOSART_OP_ADD || inner->op == TOSART_OP_SUB || (inner->op == TOSART_OP_MUL && !inner->shift);
    if (inner->kind != VALUE_APPLY || !is_linear)
        return false;
    exact.constant_first = constant_data(a, &values[inner->arguments[0]]) != NULL;
    const plan_value *constant = &values[inner->arguments[exact.constant_first ? 0 : 1]];
    const bool is_scalar = constant->kind == VALUE_SCALAR;
    exact.constant_type = is_scalar ? TOSART_INT64 : constant->type;
    if (!(exact.constants = constant_data(a, constant)))
        return false;
    const int64_t count = is_scalar ? 1 : span_of(constant->view);
    if (!count || count * MIN_REPEATS > view_count(a->code->domain))
        return false;
    found->constant = is_scalar ? NULL : constant->view;
    found->argument = tabulate_rescales(values, inner->arguments[exact.constant_first ? 1 : 0], exact.operands);
    if (found->argument < 0 || (found->shift = choose_shift(&exact, count)) < MIN_FITTED_SHIFT)
        return false;
    found->slopes = arena_buffer(a->builder->memory, (size_t)count * sizeof *found->slopes);
    found->addends = arena_buffer(a->builder->memory, (size_t)count * sizeof *found->addends);
    for (int64_t i = 0; i < count; i++)
        if (!fit_line(&exact, i, found))
            return false;
    return true;
}

term *lower_lines(assembler *a, const lines *found, term *argument) {
    if (!found->constant) {
        instruction_parameters line = {found->slopes[0], found->addends[0], .shift = found->shift};
        return assemble(a, (operation){DO_SCALE_SHORT, TOSART_INT8, {argument}, line, true});
    }
    term *slopes = derived_constant_term(a, found->constant, found->slopes);
    term *addends = derived_constant_term(a, found->constant, found->addends);
    return assemble(a, (operation){DO_LINE, TOSART_INT8, {argument, slopes, addends}, {.shift = found->shift}, false});
}
