#include "backends/opencl/expression.h"

#include <math.h>

#include "base/numbers.h"

#define TEXT(...) arena_printf(s->memory, __VA_ARGS__)

static bool is_narrow_float(tosart_type type) {
    return type_is_float(type) && type != TOSART_FP32;
}

static void use_elementwise(kernel_source *s) {
    if (!s->uses_elementwise)
        source_number(s, "NATIVE_FP16", s->task->device->info.has_fp16);
    s->uses_elementwise = true;
}

const char *decoded_text(kernel_source *s, tosart_type type, const char *stored) {
    if (is_narrow_float(type)) {
        use_elementwise(s);
        return TEXT("decode_%s(%s)", tosart_type_name(type), stored);
    }
    return type == TOSART_BOOL ? TEXT("min(to(int, %s) & 255, (intv)1)", stored)
                               : TEXT("to(%s, %s)", lane_type(type), stored);
}

static const char *encoded_text(kernel_source *s, tosart_type type, const char *lanes) {
    if (!is_narrow_float(type))
        return TEXT("to(%s, %s)", storage_type(type), lanes);
    use_elementwise(s);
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

/* An operator's arguments, as text. `type` is that of the first. */
typedef struct arguments {
    const char *a, *b, *c;
    tosart_type type;
} arguments;

static const char *cast_text(kernel_source *s, const plan_value *value, arguments in) {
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

static const char *rescale_text(kernel_source *s, const plan_value *value, arguments in) {
    const ir_attrs *attrs = value->attrs;
    const char *input = attrs->input_unsigned ? unsigned_text(s, in.type, in.a) : in.a;
    const char *input_zero = source_int(s, value->input_zero_point);
    const char *scaled =
        TEXT("wrapping(scale(to(long, %s - %s), %s, %s, %d), +, (intv)%s)", input, input_zero, in.b, in.c,
             attrs->scale32 && attrs->rounding_mode == TOSART_ROUND_DOUBLE, source_int(s, value->output_zero_point));
    if (!attrs->output_unsigned || value->type == TOSART_INT32)
        return saturated_text(s, value->type, scaled);
    return wrapped_text(s, value->type, TEXT("within(%s, 0, %d)", scaled, (1 << type_bits(value->type)) - 1));
}

static const char *table_text(kernel_source *s, const plan_value *value, arguments in) {
    bool bytes = in.type == TOSART_INT8;
    const char *name = TEXT("table%d", s->operands.count);
    source_operand(s, (kernel_operand){name, in.type, .buffer = -1, .data = value->table,
                                       .bytes = bytes ? 256 : 513 * sizeof(int16_t)});
    return TEXT("%s(%s, %s)", bytes ? "look_up_bytes" : "interpolate", name, in.a);
}

static const char *shift_text(kernel_source *s, const plan_value *value, arguments in) {
    const char *amount = TEXT("(%s & %d)", in.b, type_bits(in.type) - 1);
    if (value->op == TOSART_OP_ARITHMETIC_RIGHT_SHIFT)
        return value->attrs->round ? TEXT("shift_right_rounding(%s, %s)", in.a, amount)
                                   : TEXT("%s >> %s", in.a, amount);
    const char *direction = value->op == TOSART_OP_LOGICAL_LEFT_SHIFT ? "<<" : ">>";
    return wrapped_text(s, in.type, TEXT("wrapping(%s, %s, %s)", unsigned_text(s, in.type, in.a), direction, amount));
}

static const char *integer_text(kernel_source *s, const plan_value *value, arguments in) {
    const char *a = in.a, *b = in.b;
    switch (value->op) {
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
        return wrapped_text(s, value->type, TEXT("wrapping(%s, %c, %s)", a, value->op == TOSART_OP_ADD ? '+' : '-', b));
    case TOSART_OP_MUL:
        if (!(value->shift & 63))
            return TEXT("wrapping(%s, *, %s)", a, b);
        return TEXT("to(int, (((to(long, %s) * to(long, %s)) >> %d) + 1) >> 1)", a, b, (value->shift & 63) - 1);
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
    default:
        return shift_text(s, value, in);
    }
}

/* Clamps the variable `name`, which it reads several times. A NaN stays one, or with `ignore` becomes `low`. */
static const char *float_clamp_text(kernel_source *s, const char *name, float low, float high, bool ignore) {
    const char *least = TEXT("(floatv)%s", source_float(s, low)), *most = TEXT("(floatv)%s", source_float(s, high));
    if (ignore)
        return TEXT("%s > %s ? %s : %s >= %s ? %s : %s", name, most, most, name, least, name, least);
    return TEXT("%s > %s ? %s : %s < %s ? %s : %s", name, most, most, name, least, least, name);
}

static const char *float_text(kernel_source *s, const plan_value *value, arguments in) {
    static const struct {
        tosart_op op;
        const char *before, *between, *after;
    } forms[] = {
        {TOSART_OP_ADD, "", " + ", ""},
        {TOSART_OP_SUB, "", " - ", ""},
        {TOSART_OP_MUL, "", " * ", ""},
        {TOSART_OP_POW, "pow(", ", ", ")"},
        {TOSART_OP_ABS, "fabs(", "", ")"},
        {TOSART_OP_NEGATE, "-", "", ""},
        {TOSART_OP_CEIL, "ceil(", "", ")"},
        {TOSART_OP_FLOOR, "floor(", "", ")"},
        {TOSART_OP_RECIPROCAL, "1 / ", "", ""},
        {TOSART_OP_RSQRT, "rsqrt(", "", ")"},
        {TOSART_OP_EXP, "exp(", "", ")"},
        {TOSART_OP_LOG, "log(", "", ")"},
        {TOSART_OP_SIN, "sin(", "", ")"},
        {TOSART_OP_COS, "cos(", "", ")"},
        {TOSART_OP_ERF, "erf(", "", ")"},
        {TOSART_OP_TANH, "tanh(", "", ")"},
        {TOSART_OP_SIGMOID, "1 / (1 + exp(-", "", "))"},
    };
    for (int i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].op == value->op)
            return TEXT("%s%s%s%s%s", forms[i].before, in.a, forms[i].between, in.b, forms[i].after);
    const ir_attrs *attrs = value->attrs;
    return float_clamp_text(s, in.a, (float)attrs->min.f, (float)attrs->max.f, attrs->nan_mode == TOSART_NAN_IGNORE);
}

static const char *applied_text(kernel_source *s, const plan_expression *expression, const plan_value *value) {
    const char *names[3] = {"", "", ""};
    for (int i = 0; i < value->argument_count; i++)
        names[i] = TEXT("v%d", value->arguments[i]);
    arguments in = {names[0], names[1], names[2], expression->values.at[value->arguments[0]].type};
    use_elementwise(s);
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

void print_operands(kernel_source *s, const plan_expression *expression) {
    int columns = expression->output.rank - 1;
    for (int i = 0; i < expression->values.count; i++)
        if (expression->values.at[i].kind == VALUE_LOAD)
            source_view(s, TEXT("in%d", i), expression->values.at[i].view, columns, false);
    source_view(s, "output", &expression->output, columns, true);
}

void print_value(kernel_source *s, const plan_expression *expression, int index) {
    const plan_value *value = &expression->values.at[index];
    const char *text = "source", *type = lane_type(value->type);
    if (value->kind == VALUE_LOAD) {
        const char *name = TEXT("in%d", index);
        text = decoded_text(s, value->type, TEXT("load_%s(%s)", name, address_text(s->memory, name, value->view)));
    } else if (value->kind == VALUE_SCALAR) {
        text = type_is_float(value->type) ? source_float(s, (float)value->scalar.f)
                                          : source_int(s, (int32_t)value->scalar.i);
    } else if (value->kind == VALUE_APPLY) {
        text = applied_text(s, expression, value);
    }
    text_add(&s->functions, "    %sv v%d = %s;\n", type, index, text);
}

static void print_store_of(kernel_source *s, const plan_view *output, const char *lanes) {
    const char *stored = encoded_text(s, output->type, lanes);
    text_add(&s->functions, "    store_output(%s, %s, column);\n", address_text(s->memory, "output", output), stored);
}

void print_store(kernel_source *s, const plan_expression *expression) {
    print_store_of(s, &expression->output, TEXT("v%d", expression->values.count - 1));
}

void print_body(kernel_source *s, const plan_expression *expression) {
    for (int i = 0; i < expression->values.count; i++)
        print_value(s, expression, i);
    print_store(s, expression);
}

/* Declares the operands, and returns statements that leave the contraction's result in `source`. */
static const char *contraction_ending(kernel_source *s, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const plan_finish *finish = &c->finish;
    text_buffer text = {.memory = s->memory};
    if (c->bias.rank) {
        source_view(s, "bias", &c->bias, 0, false);
        text_add(&text, "    sum += load_bias(%s);\n", address_text(s->memory, "bias", &c->bias));
    }
    const char *result = "sum";
    if (finish->multiplier) {
        int64_t columns = step->output.dims[step->output.rank - 1];
        source_columns(s, "multipliers", TOSART_INT32, finish->multiplier, columns);
        source_columns(s, "shifts", TOSART_INT8, finish->shift, columns);
        const char *zero = source_int(s, finish->zero_point), *low = source_int(s, finish->min);
        result = TEXT("within(scale(to(long, sum), load_multipliers(multipliers + column), "
                      "to(int, load_shifts(shifts + column)), %d) + %s, %s, %s)",
                      finish->double_round, zero, low, source_int(s, finish->max));
    } else if (finish->type == TOSART_FP32 && (finish->low > -INFINITY || finish->high < INFINITY)) {
        result = float_clamp_text(s, "sum", finish->low, finish->high, false);
    }
    text_add(&text, "    %sv source = %s;\n", lane_type(finish->type), result);
    return text.text;
}

void print_finish(kernel_source *s, tosart_type sum_type, const char *correction) {
    const plan_step *step = &s->task->step;
    tosart_type type = step->output.type;
    bool contracts = step->kind == STEP_CONVOLUTION || step->kind == STEP_DEPTHWISE || step->kind == STEP_MATMUL;
    const char *ending = contracts ? contraction_ending(s, step)
                                   : TEXT("    %sv source = %s;\n", lane_type(type), rounded_text(s, type, "sum"));
    if (step->expression)
        print_operands(s, step->expression);
    else
        source_view(s, "output", &step->output, step->output.rank - 1, true);
    text_add(&s->functions, "HELPER void finish(PARAMETERS, %sv sum, int row, int column) {\n", lane_type(sum_type));
    if (correction)
        text_add(&s->functions, "    sum += %s;\n", correction);
    text_add(&s->functions, "%s", ending);
    if (step->expression)
        print_body(s, step->expression);
    else
        print_store_of(s, &step->output, "source");
    text_add(&s->functions, "}\n");
}
