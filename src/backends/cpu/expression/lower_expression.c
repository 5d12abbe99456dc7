/* Turns a plan's values into terms. */
#include "backends/cpu/expression/lower_blend.h"
#include "backends/cpu/expression/lower_check.h"
#include "backends/cpu/expression/lower_lines.h"
#include "backends/cpu/expression/lower_rescale.h"
#include "backends/cpu/expression/lower_select.h"
#include "base/numbers.h"

typedef struct lowering {
    assembler assembler;
    const plan_value *values;
    term *terms[EXPRESSION_MAX_VALUES];
} lowering;

opcode reduction_opcode(tosart_op op, tosart_type type, tosart_nan_mode nan_mode) {
    bool floats = type_is_float(type), numbers = nan_mode == TOSART_NAN_IGNORE;
    switch (op) {
    case TOSART_OP_REDUCE_SUM:
        return floats ? DO_REDUCE_FLOAT_SUM : DO_REDUCE_SUM;
    case TOSART_OP_REDUCE_PRODUCT:
        return DO_REDUCE_FLOAT_PRODUCT; /* there is none of integers */
    case TOSART_OP_REDUCE_MIN:
    case TOSART_OP_REDUCE_ALL:
        if (!floats)
            return DO_REDUCE_MINIMUM;
        return numbers ? DO_REDUCE_FLOAT_MINIMUM_NUMBER : DO_REDUCE_FLOAT_MINIMUM;
    case TOSART_OP_REDUCE_MAX:
    case TOSART_OP_REDUCE_ANY:
        if (!floats)
            return DO_REDUCE_MAXIMUM;
        return numbers ? DO_REDUCE_FLOAT_MAXIMUM_NUMBER : DO_REDUCE_FLOAT_MAXIMUM;
    default:
        plan_refuse_operator(op);
    }
}

static term *apply(assembler *a, opcode code, tosart_type type, term *first, term *second) {
    return assemble(a, (operation){code, type, .inputs = {first, second}});
}

/* No operator is a DO_CHAIN, which is what a table holds for those that it leaves out. */
static opcode listed(const opcode *table, tosart_op op) {
    if (table[op] == DO_CHAIN)
        plan_refuse_operator(op);
    return table[op];
}

/* Narrows the term's range, unless the bounds show that it may have wrapped. */
static term *bounded(term *value, int64_t low, int64_t high) {
    if (low >= value->low && high <= value->high) {
        value->low = low;
        value->high = high;
    }
    return value;
}

static term *wrap(assembler *a, term *value, tosart_type type) {
    if (value->low >= type_min(type) && value->high <= type_max(type))
        return retyped_term(a, value, type);
    return assemble(a, (operation){DO_WRAP, type, {value}, .parameters = {.shift = 32 - type_bits(type)}});
}

static term *clamp_integer(assembler *a, term *value, tosart_type type, int64_t low, int64_t high) {
    if (value->low >= low && value->high <= high)
        return value->type == type ? value : retyped_term(a, value, type);
    if (is_result_of(value, DO_CLAMP) && value->type == type)
        return clamp_integer(a, value->inputs[0], type, clamp64(value->parameters.low, low, high),
                             clamp64(value->parameters.high, low, high));
    if (is_result_of(value, DO_BLEND_8)) {
        instruction_parameters p = value->parameters;
        p.low = (int32_t)clamp64(p.low, low, high);
        p.high = (int32_t)clamp64(p.high, low, high);
        return assemble(a, (operation){DO_BLEND_8, type, {value->inputs[0], value->inputs[1]}, p, false});
    }
    opcode code = value->packed && type == TOSART_INT8 ? DO_CLAMP_8 : DO_CLAMP;
    /* The clamp makes a saturation before it needless. */
    term *input = is_result_of(value, DO_NARROW) ? value->inputs[0] : value;
    term *result =
        assemble(a, (operation){code, type, {input}, .parameters = {.low = (int32_t)low, .high = (int32_t)high}});
    return bounded(result, clamp64(value->low, low, high), clamp64(value->high, low, high));
}

static term *lower_cast(assembler *a, const plan_value *cast, term *x) {
    tosart_type type = cast->type;
    if (type == TOSART_BOOL) {
        term *is_zero = apply(a, type_is_float(x->type) ? DO_FLOAT_EQUAL : DO_EQUAL, type, x, integer_term(a, 0));
        return apply(a, DO_XOR, type, is_zero, integer_term(a, 1));
    }
    if (type_is_float(x->type)) {
        if (!type_is_float(type))
            return assemble(a, (operation){DO_TO_INTEGER, type, {x}, .saturates = true});
        return narrowed_term(a, x, type);
    }
    if (cast->attrs->input_unsigned && x->type != TOSART_INT32 && x->type != TOSART_BOOL)
        x = as_unsigned(a, x);
    if (!type_is_float(type))
        return wrap(a, x, type);
    return apply(a, type != TOSART_FP32 && x->type == TOSART_INT32 ? DO_TO_FLOAT_STICKY : DO_TO_FLOAT, type, x, NULL);
}

static term *lower_shift(assembler *a, const plan_value *value, term *x, term *amount) {
    tosart_type type = value->type;
    if (type != TOSART_INT32)
        amount = amount->is_constant ? integer_term(a, amount->bits & (type_bits(type) - 1))
                                     : apply(a, DO_AND, type, amount, integer_term(a, type_bits(type) - 1));
    if (value->op == TOSART_OP_ARITHMETIC_RIGHT_SHIFT)
        return bounded(apply(a, value->attrs->round ? DO_SHIFT_RIGHT_ROUNDED : DO_SHIFT_RIGHT, type, x, amount),
                       min64(x->low, 0), max64(x->high, 0));
    if (value->op == TOSART_OP_LOGICAL_LEFT_SHIFT)
        return wrap(a, apply(a, DO_SHIFT_LEFT, TOSART_INT32, x, amount), type);
    x = type == TOSART_INT32 ? x : as_unsigned(a, x);
    return wrap(a, apply(a, DO_SHIFT_RIGHT_LOGICAL, TOSART_INT32, x, amount), type);
}

static term *multiply_integers(assembler *a, term *x, term *y, int shift) {
    if (shift)
        return assemble(a, (operation){DO_MULTIPLY_SHIFT, TOSART_INT32, {x, y}, .parameters = {.shift = shift}});
    int64_t corners[] = {x->low * y->low, x->low * y->high, x->high * y->low, x->high * y->high};
    return bounded(apply(a, DO_MULTIPLY, TOSART_INT32, x, y),
                   min64(min64(corners[0], corners[1]), min64(corners[2], corners[3])),
                   max64(max64(corners[0], corners[1]), max64(corners[2], corners[3])));
}

static term *lower_integer(assembler *a, const plan_value *value, term *x, term *y) {
    static const opcode plain[TOSART_OP_COUNT] = {
        [TOSART_OP_INTDIV] = DO_DIVIDE,
        [TOSART_OP_MINIMUM] = DO_MINIMUM,
        [TOSART_OP_MAXIMUM] = DO_MAXIMUM,
        [TOSART_OP_ABS] = DO_ABS,
        [TOSART_OP_BITWISE_AND] = DO_AND,
        [TOSART_OP_LOGICAL_AND] = DO_AND,
        [TOSART_OP_BITWISE_OR] = DO_OR,
        [TOSART_OP_LOGICAL_OR] = DO_OR,
        [TOSART_OP_BITWISE_XOR] = DO_XOR,
        [TOSART_OP_LOGICAL_XOR] = DO_XOR,
        [TOSART_OP_EQUAL] = DO_EQUAL,
        [TOSART_OP_GREATER] = DO_GREATER,
        [TOSART_OP_GREATER_EQUAL] = DO_GREATER_EQUAL,
        [TOSART_OP_CLZ] = DO_LEADING_ZEROS,
    };
    tosart_type type = value->type;
    /* int32 has no CLAMP, so graphs spell one as these two. */
    if (value->op == TOSART_OP_MAXIMUM && y->is_constant)
        return clamp_integer(a, x, type, y->bits, type_max(type));
    if (value->op == TOSART_OP_MINIMUM && y->is_constant)
        return clamp_integer(a, x, type, type_min(type), y->bits);
    switch (value->op) {
    case TOSART_OP_ADD:
        return bounded(apply(a, DO_ADD, type, x, y), x->low + y->low, x->high + y->high);
    case TOSART_OP_SUB:
        return bounded(apply(a, DO_SUBTRACT, type, x, y), x->low - y->high, x->high - y->low);
    case TOSART_OP_MUL:
        return multiply_integers(a, x, y, value->shift & 63);
    case TOSART_OP_NEGATE:
        return assemble(
            a, (operation){
                   DO_AFFINE, type, {x}, {-1, .addend = value->input_zero_point + value->output_zero_point}, true});
    case TOSART_OP_CLAMP:
        return clamp_integer(a, x, type, value->attrs->min.i, value->attrs->max.i);
    case TOSART_OP_BITWISE_NOT:
    case TOSART_OP_LOGICAL_NOT:
        return apply(a, DO_XOR, type, x, integer_term(a, type == TOSART_BOOL ? 1 : -1));
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        return lower_shift(a, value, x, y);
    case TOSART_OP_TABLE:
        return bounded(assemble(a, (operation){type == TOSART_INT8 ? DO_TABLE_8 : DO_TABLE_16,
                                               type,
                                               {x},
                                               .parameters = {.table = value->table}}),
                       INT16_MIN * 128, INT16_MAX * 128);
    default:
        return apply(a, listed(plain, value->op), type, x, y);
    }
}

static term *lower_float(assembler *a, const plan_value *value, term *x, term *y) {
    static const opcode plain[TOSART_OP_COUNT] = {
        [TOSART_OP_ADD] = DO_FLOAT_ADD,
        [TOSART_OP_SUB] = DO_FLOAT_SUBTRACT,
        [TOSART_OP_EQUAL] = DO_FLOAT_EQUAL,
        [TOSART_OP_GREATER] = DO_FLOAT_GREATER,
        [TOSART_OP_GREATER_EQUAL] = DO_FLOAT_GREATER_EQUAL,
        [TOSART_OP_CEIL] = DO_CEIL,
        [TOSART_OP_FLOOR] = DO_FLOOR,
        [TOSART_OP_RECIPROCAL] = DO_RECIPROCAL,
        [TOSART_OP_RSQRT] = DO_RSQRT,
        [TOSART_OP_EXP] = DO_EXP,
        [TOSART_OP_LOG] = DO_LOG,
        [TOSART_OP_SIN] = DO_SIN,
        [TOSART_OP_COS] = DO_COS,
        [TOSART_OP_ERF] = DO_ERF,
        [TOSART_OP_TANH] = DO_TANH,
        [TOSART_OP_SIGMOID] = DO_SIGMOID,
    };
    tosart_type type = value->type;
    bool numbers = value->attrs->nan_mode == TOSART_NAN_IGNORE;
    switch (value->op) {
    case TOSART_OP_MINIMUM:
        return apply(a, numbers ? DO_FLOAT_MINIMUM_NUMBER : DO_FLOAT_MINIMUM, type, x, y);
    case TOSART_OP_MAXIMUM:
        return apply(a, numbers ? DO_FLOAT_MAXIMUM_NUMBER : DO_FLOAT_MAXIMUM, type, x, y);
    case TOSART_OP_CLAMP: {
        term *low = float_term(a, (float)value->attrs->min.f), *high = float_term(a, (float)value->attrs->max.f);
        x = numbers ? apply(a, DO_FLOAT_MAXIMUM_NUMBER, TOSART_FP32, x, low) : x;
        return assemble(a, (operation){DO_FLOAT_CLAMP, type, .inputs = {x, low, high}});
    }
    case TOSART_OP_ABS:
        return apply(a, DO_AND, type, x, integer_term(a, INT32_MAX));
    case TOSART_OP_NEGATE:
        return apply(a, DO_XOR, type, x, integer_term(a, INT32_MIN));
    case TOSART_OP_MUL:
        return x == y ? apply(a, DO_FLOAT_SQUARE, type, x, NULL) : apply(a, DO_FLOAT_MULTIPLY, type, x, y);
    case TOSART_OP_POW:
        if (y->is_constant && y->bits == float_term(a, 2)->bits)
            return apply(a, DO_FLOAT_SQUARE, type, x, NULL);
        return apply(a, DO_POW, type, x, y);
    default:
        return apply(a, listed(plain, value->op), type, x, y);
    }
}

static bool is_result_with(const term *value, opcode code, int32_t constant) {
    return is_result_of(value, code) && value->inputs[1]->is_constant && value->inputs[1]->bits == constant;
}

static term *lower_reduction(assembler *a, const plan_value *value, term *x) {
    opcode code = reduction_opcode(value->op, value->type, value->attrs->nan_mode);
    if (code == DO_REDUCE_FLOAT_SUM && is_result_of(x, DO_FLOAT_SQUARE))
        return apply(a, DO_REDUCE_FLOAT_SQUARES, value->type, x->inputs[0], NULL);
    /* A sum that may not fit int32 is spelled as these two. */
    if (code == DO_REDUCE_SUM && is_result_with(x, DO_SHIFT_RIGHT, 16))
        return apply(a, DO_REDUCE_HIGH_HALVES, value->type, x->inputs[0], NULL);
    if (code == DO_REDUCE_SUM && is_result_with(x, DO_AND, UINT16_MAX))
        return apply(a, DO_REDUCE_LOW_HALVES, value->type, x->inputs[0], NULL);
    if (code != DO_REDUCE_SUM || !(is_result_of(x, DO_OFFSET) || is_result_of(x, DO_AFFINE)))
        return apply(a, code, value->type, x, NULL);
    /* The sum of a line through bytes is a line through their sum, and bytes add up four times as fast. */
    const plan_view *domain = a->code->domain;
    instruction_parameters line = x->parameters;
    line.addend = (int32_t)((uint32_t)line.addend * (uint32_t)domain->dims[domain->rank - 1]);
    term *sum = apply(a, code, TOSART_INT32, x->inputs[0], NULL);
    return assemble(a, (operation){DO_AFFINE, TOSART_INT32, {sum}, .parameters = line});
}

static term *lower(lowering *l, int index);

static term *lower_operator(lowering *l, const plan_value *value) {
    assembler *a = &l->assembler;
    blend found;
    lines fitted;
    /* Blends and lines are proved exact, so nothing within them needs a check. */
    if (find_blend(l->values, value, view_count(a->code->domain), &found))
        return lower_blend(a, &found, lower(l, found.arguments[0]), lower(l, found.arguments[1]));
    if (find_lines(a, l->values, value, &fitted))
        return lower_lines(a, &fitted, lower(l, fitted.argument));
    term *x = lower(l, value->arguments[0]);
    term *y = value->argument_count > 1 ? lower(l, value->arguments[1]) : NULL;
    term *z = value->argument_count > 2 ? lower(l, value->arguments[2]) : NULL;
    if (ir_op(value->op)->family == FAMILY_REDUCTION) {
        term *result = lower_reduction(a, value, x);
        return value->check ? checked_sum(a, value, result, x) : result;
    }
    if (value->check)
        x = checked_argument(a, value, x, y, z);
    switch (value->op) {
    case TOSART_OP_SELECT:
        return lower_select(a, value->type, x, y, z);
    case TOSART_OP_CAST:
        return lower_cast(a, value, x);
    case TOSART_OP_RESCALE:
        return lower_rescale(a, value, x, y, z);
    default:
        return (type_is_float(x->type) ? lower_float : lower_integer)(a, value, x, y);
    }
}

static term *lower(lowering *l, int index) {
    assembler *a = &l->assembler;
    const plan_value *value = &l->values[index];
    term **known = &l->terms[index];
    if (*known)
        return *known;
    switch (value->kind) {
    case VALUE_LOAD:
        return *known = view_term(a, value->view);
    case VALUE_SOURCE:
        return *known = source_term(a, value->type);
    case VALUE_SCALAR:
        *known = type_is_float(value->type) ? float_term(a, (float)value->scalar.f)
                                            : integer_term(a, (int32_t)value->scalar.i);
        (*known)->type = value->type;
        return *known;
    case VALUE_APPLY:
        break;
    }
    return *known = lower_operator(l, value);
}

const cpu_expression *cpu_expression_compile(cpu_builder *builder, const plan_expression *expression) {
    lowering l = {assembler_begin(builder, &expression->output), .values = expression->values.at};
    schedule_terms(&l.assembler, lower(&l, expression->values.count - 1));
    assign_registers(&l.assembler, expression->has_reductions);
    return l.assembler.code;
}
