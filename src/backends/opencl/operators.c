#include "backends/opencl/operators.h"

#include "base/numbers.h"

static bool is_narrow_float(tosart_type type) {
    return type_is_float(type) && type != TOSART_FP32;
}

const char *decoded_text(kernel_source *s, tosart_type type, const char *stored) {
    if (is_narrow_float(type)) {
        s->uses_elementwise = true;
        return TEXT("decode_%s(%s)", tosart_type_name(type), stored);
    }
    return type == TOSART_BOOL ? TEXT("min(to(int, %s) & 255, (intv)1)", stored)
                               : TEXT("to(%s, %s)", lane_type(type), stored);
}

const char *encoded_text(kernel_source *s, tosart_type type, const char *lanes) {
    if (!is_narrow_float(type))
        return TEXT("to(%s, %s)", storage_type(type), lanes);
    s->uses_elementwise = true;
    return TEXT("encode_%s(%s)", tosart_type_name(type), lanes);
}

const char *rounded_text(kernel_source *s, tosart_type type, const char *lanes) {
    return is_narrow_float(type) ? decoded_text(s, type, encoded_text(s, type, lanes)) : lanes;
}

static bool seeks_least(tosart_op op) {
    return op == TOSART_OP_REDUCE_MIN || op == TOSART_OP_REDUCE_ALL || op == TOSART_OP_ARGMIN ||
           op == TOSART_OP_MINIMUM;
}

const char *combined_text(arena *memory, tosart_op op, tosart_type type, tosart_nan_mode nan_mode, const char *a,
                          const char *b) {
    if (op == TOSART_OP_REDUCE_SUM || op == TOSART_OP_REDUCE_PRODUCT)
        return arena_printf(memory, type_is_float(type) ? "(%s %c %s)" : "wrapping(%s, %c, %s)", a,
                            op == TOSART_OP_REDUCE_SUM ? '+' : '*', b);
    if (!type_is_float(type))
        return arena_printf(memory, "%s(%s, %s)", seeks_least(op) ? "min" : "max", a, b);
    return arena_printf(memory, "%s%s(%s, %s)", seeks_least(op) ? "smaller" : "larger",
                        nan_mode == TOSART_NAN_IGNORE ? "_number" : "", a, b);
}

const char *identity_text(tosart_op op, tosart_type type, tosart_nan_mode nan_mode) {
    if (op == TOSART_OP_REDUCE_SUM || op == TOSART_OP_REDUCE_PRODUCT)
        return op == TOSART_OP_REDUCE_SUM ? "0" : "1";
    if (type_is_float(type))
        return nan_mode == TOSART_NAN_IGNORE ? "NAN" : seeks_least(op) ? "INFINITY" : "-INFINITY";
    return seeks_least(op) ? "INT_MAX" : "INT_MIN";
}

/* Cuts int32 lanes down to the type's bits, and extends their sign. */
static const char *wrapped_text(kernel_source *s, tosart_type type, const char *lanes) {
    return type == TOSART_INT32 ? lanes : TEXT("to(int, to(%s, %s))", storage_type(type), lanes);
}

static const char *unsigned_text(kernel_source *s, tosart_type type, const char *lanes) {
    return type == TOSART_INT32 ? lanes : TEXT("(%s & %d)", lanes, (1 << type_bits(type)) - 1);
}

static const char *saturated_text(kernel_source *s, tosart_type type, const char *lanes) {
    return type == TOSART_INT32 ? lanes : TEXT("within(%s, %d, %d)", lanes, (int)type_min(type), (int)type_max(type));
}

static const char *cast_text(kernel_source *s, const plan_value *value, argument_texts in) {
    tosart_type to = value->type;
    if (to == TOSART_BOOL)
        return TEXT("truth(%s != 0)", in.a);
    if (type_is_float(in.type))
        return type_is_float(to) ? in.a : saturated_text(s, to, TEXT("round_to_int(%s)", in.a));
    bool is_unsigned = value->attrs->input_unsigned;
    const char *number = is_unsigned ? unsigned_text(s, in.type, in.a) : in.a;
    if (!type_is_float(to))
        return wrapped_text(s, to, number);
    if (is_unsigned)
        return TEXT("to(float, bits_as(uint, %s))", number);
    return to == TOSART_BF16 ? TEXT("to_sticky_float(%s)", number) : TEXT("to(float, %s)", number);
}

const char *scaled_text(kernel_source *s, const plan_value *value, argument_texts in) {
    const ir_attrs *attrs = value->attrs;
    const char *input = attrs->input_unsigned ? unsigned_text(s, in.type, in.a) : in.a;
    const char *input_zero = source_int(s, value->input_zero_point);
    bool rounds_twice = attrs->scale32 && attrs->rounding_mode == TOSART_ROUND_DOUBLE;
    return TEXT("scale_wide(to(long, %s - %s), %s, %s, %d) + (long)%s", input, input_zero, in.b, in.c, rounds_twice,
                source_int(s, value->output_zero_point));
}

static const char *rescale_text(kernel_source *s, const plan_value *value, argument_texts in) {
    const char *scaled = TEXT("to(int, %s)", scaled_text(s, value, in));
    if (!value->attrs->output_unsigned || value->type == TOSART_INT32)
        return saturated_text(s, value->type, scaled);
    return wrapped_text(s, value->type, TEXT("within(%s, 0, %d)", scaled, (1 << type_bits(value->type)) - 1));
}

static const char *table_text(kernel_source *s, const plan_value *value, argument_texts in) {
    bool bytes = in.type == TOSART_INT8;
    const char *name = TEXT("table%d", s->operands.count);
    source_operand(s,
                   (kernel_operand){name, in.type, .data = value->table, .bytes = bytes ? 256 : 513 * sizeof(int16_t)});
    return TEXT("%s(%s, %s)", bytes ? "look_up_bytes" : "interpolate", name, in.a);
}

static const char *shift_text(kernel_source *s, const plan_value *value, argument_texts in) {
    const char *amount = TEXT("(%s & %d)", in.b, type_bits(in.type) - 1);
    if (value->op == TOSART_OP_ARITHMETIC_RIGHT_SHIFT)
        return value->attrs->round ? TEXT("shift_right_rounding(%s, %s)", in.a, amount)
                                   : TEXT("%s >> %s", in.a, amount);
    const char *direction = value->op == TOSART_OP_LOGICAL_LEFT_SHIFT ? "<<" : ">>";
    return wrapped_text(s, in.type, TEXT("wrapping(%s, %s, %s)", unsigned_text(s, in.type, in.a), direction, amount));
}

const char *shifted_product_text(kernel_source *s, const plan_value *value, argument_texts in) {
    return TEXT("shifted_product(%s, %s, %d)", in.a, in.b, value->shift & 63);
}

static const char *integer_text(kernel_source *s, const plan_value *value, argument_texts in) {
    const char *a = in.a, *b = in.b;
    switch (value->op) {
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
        return wrapped_text(s, value->type, TEXT("wrapping(%s, %c, %s)", a, value->op == TOSART_OP_ADD ? '+' : '-', b));
    case TOSART_OP_MUL:
        if (!(value->shift & 63))
            return TEXT("wrapping(%s, *, %s)", a, b);
        return TEXT("to(int, %s)", shifted_product_text(s, value, in));
    case TOSART_OP_INTDIV:
        return TEXT("divide(%s, %s)", a, b);
    case TOSART_OP_ABS:
        return wrapped_text(s, value->type, TEXT("bits_as(int, abs(%s))", a));
    case TOSART_OP_NEGATE:
        return saturated_text(
            s, value->type,
            TEXT("wrapping((intv)%s, -, %s)", source_int(s, value->input_zero_point + value->output_zero_point), a));
    case TOSART_OP_CLAMP: {
        const char *low = source_int(s, (int32_t)value->attrs->min.i);
        return TEXT("within(%s, %s, %s)", a, low, source_int(s, (int32_t)value->attrs->max.i));
    }
    case TOSART_OP_BITWISE_AND:
    case TOSART_OP_LOGICAL_AND:
        return TEXT("%s & %s", a, b);
    case TOSART_OP_BITWISE_OR:
    case TOSART_OP_LOGICAL_OR:
        return TEXT("%s | %s", a, b);
    case TOSART_OP_BITWISE_XOR:
    case TOSART_OP_LOGICAL_XOR:
        return TEXT("%s ^ %s", a, b);
    case TOSART_OP_BITWISE_NOT:
        return TEXT("~%s", a);
    case TOSART_OP_LOGICAL_NOT:
        return TEXT("%s ^ 1", a);
    case TOSART_OP_CLZ:
        return TEXT("clz(%s) - %d", unsigned_text(s, in.type, a), 32 - type_bits(in.type));
    case TOSART_OP_TABLE:
        return table_text(s, value, in);
    case TOSART_OP_RESCALE:
        return rescale_text(s, value, in);
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        return shift_text(s, value, in);
    default:
        plan_refuse_operator(value->op);
    }
}

const char *float_clamp_text(kernel_source *s, const char *name, float low, float high, tosart_nan_mode nan_mode) {
    const char *least = TEXT("(floatv)%s", source_float(s, low)), *most = TEXT("(floatv)%s", source_float(s, high));
    if (nan_mode == TOSART_NAN_IGNORE)
        return TEXT("%s > %s ? %s : %s >= %s ? %s : %s", name, most, most, name, least, name, least);
    return TEXT("%s > %s ? %s : %s < %s ? %s : %s", name, most, most, name, least, least, name);
}

static const char *float_text(kernel_source *s, const plan_value *value, argument_texts in) {
    static const struct {
        tosart_op op;
        const char *name; /* of a function, or else an infix operator */
        enum { INFIX, BUILT_IN, ELEMENTARY } kind;
    } forms[] = {
        {TOSART_OP_ADD, "+", INFIX},
        {TOSART_OP_SUB, "-", INFIX},
        {TOSART_OP_MUL, "*", INFIX},
        {TOSART_OP_NEGATE, "-", BUILT_IN},
        {TOSART_OP_ABS, "fabs", BUILT_IN},
        {TOSART_OP_CEIL, "ceil", BUILT_IN},
        {TOSART_OP_FLOOR, "floor", BUILT_IN},
        {TOSART_OP_RSQRT, "rsqrt", BUILT_IN},
        {TOSART_OP_EXP, "exp", BUILT_IN},
        {TOSART_OP_LOG, "log", BUILT_IN},
        {TOSART_OP_SIN, "sin", BUILT_IN},
        {TOSART_OP_COS, "cos", BUILT_IN},
        {TOSART_OP_TANH, "tanh", BUILT_IN},
        {TOSART_OP_POW, "power", ELEMENTARY},
        {TOSART_OP_RECIPROCAL, "reciprocal", ELEMENTARY},
        {TOSART_OP_ERF, "error_function", ELEMENTARY},
        {TOSART_OP_SIGMOID, "sigmoid", ELEMENTARY},
    };
    for (int i = 0; i < COUNT_OF(forms); i++) {
        if (forms[i].op != value->op)
            continue;
        if (forms[i].kind == INFIX)
            return TEXT("%s %s %s", in.a, forms[i].name, in.b);
        s->uses_elementary |= forms[i].kind == ELEMENTARY;
        return in.b ? TEXT("%s(%s, %s)", forms[i].name, in.a, in.b) : TEXT("%s(%s)", forms[i].name, in.a);
    }
    if (value->op != TOSART_OP_CLAMP)
        plan_refuse_operator(value->op);
    const ir_attrs *attrs = value->attrs;
    return float_clamp_text(s, in.a, (float)attrs->min.f, (float)attrs->max.f, attrs->nan_mode);
}

argument_texts arguments_of(kernel_source *s, const plan_expression *expression, const plan_value *value) {
    const char *names[3] = {NULL};
    for (int i = 0; i < value->argument_count; i++)
        names[i] = TEXT("v%d", value->arguments[i]);
    return (argument_texts){names[0], names[1], names[2], expression->values.at[value->arguments[0]].type};
}

const char *applied_text(kernel_source *s, const plan_value *value, argument_texts in) {
    s->uses_elementwise = true;
    switch (value->op) {
    case TOSART_OP_SELECT:
        return TEXT("%s != 0 ? %s : %s", in.a, in.b, in.c);
    case TOSART_OP_MAXIMUM:
    case TOSART_OP_MINIMUM:
        return combined_text(s->memory, value->op, in.type, value->attrs->nan_mode, in.b, in.a);
    case TOSART_OP_EQUAL:
        return TEXT("truth(%s == %s)", in.a, in.b);
    case TOSART_OP_GREATER:
    case TOSART_OP_GREATER_EQUAL:
        return TEXT("truth(%s %s %s)", in.a, value->op == TOSART_OP_GREATER ? ">" : ">=", in.b);
    case TOSART_OP_CAST:
        return rounded_text(s, value->type, cast_text(s, value, in));
    default:
        return type_is_float(in.type) ? rounded_text(s, value->type, float_text(s, value, in))
                                      : integer_text(s, value, in);
    }
}
