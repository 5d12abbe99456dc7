#include "backends/opencl/checks.h"

/* The conditions are those of plan/expression.h. */
static const char *failure_text(kernel_source *s, const plan_value *value, argument_texts in, const char *result) {
    const char *a = in.a, *b = in.b;
    switch (value->op) {
    case TOSART_OP_ADD:
        return TEXT("((%s ^ %s) & (%s ^ %s)) < 0", a, result, b, result);
    case TOSART_OP_SUB:
        return TEXT("((%s ^ %s) & (%s ^ %s)) < 0", a, b, a, result);
    case TOSART_OP_ABS:
    case TOSART_OP_NEGATE:
        return TEXT("%s == INT_MIN", a);
    case TOSART_OP_MUL:
        return TEXT("exceeds_int32(%s)", shifted_product_text(s, value, in));
    case TOSART_OP_INTDIV:
        return TEXT("%s == 0 || (%s == -1 && %s == INT_MIN)", b, b, a);
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        return TEXT("%s < 0 || %s >= %d", b, b, type_bits(in.type));
    case TOSART_OP_RESCALE:
        return TEXT("exceeds_int32(%s)", scaled_text(s, value, in));
    case TOSART_OP_CAST:
        return TEXT("%s != %s", a, a);
    default:
        plan_refuse_operator(value->op);
    }
}

const char *test_text(kernel_source *s, int check, const char *fails, argument_texts operands) {
    return TEXT("    test_lanes(fault, %s, %s, to(long, %s), %s, %s);\n", source_check(s, check), fails, operands.a,
                operands.b ? operands.b : "(intv)0", operands.c ? operands.c : "(intv)0");
}

void print_check(kernel_source *s, const plan_expression *expression, int index) {
    const plan_value *value = &expression->values.at[index];
    argument_texts in = arguments_of(s, expression, value);
    const char *fails = failure_text(s, value, in, TEXT("v%d", index));
    if (type_is_float(in.type))
        in.a = TEXT("bits_as(int, %s)", in.a);
    text_add(&s->functions, "%s", test_text(s, value->check, fails, in));
}

void print_sum_check(kernel_source *s, const plan_value *value, const char *wrapped, const char *highs) {
    const char *sum = TEXT("whole_sum(%s, %s)", wrapped, highs);
    const char *fails = TEXT("exceeds_int32(%s)", sum);
    text_add(&s->functions, "%s", test_text(s, value->check, fails, (argument_texts){.a = sum}));
}
