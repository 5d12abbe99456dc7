#include "backends/cpu/expression/lower_check.h"

static term *passed_through(assembler *a, operation check) {
    const term *input = check.inputs[0];
    /* A narrow float has been rounded already. */
    check.type = type_is_float(input->type) ? TOSART_FP32 : input->type;
    term *result = assemble(a, check);
    result->low = input->low;
    result->high = input->high;
    return result;
}

static opcode check_opcode(tosart_op op) {
    switch (op) {
    case TOSART_OP_ADD:
        return DO_CHECK_ADD;
    case TOSART_OP_SUB:
        return DO_CHECK_SUBTRACT;
    case TOSART_OP_ABS:
    case TOSART_OP_NEGATE:
        return DO_CHECK_NEGATE;
    case TOSART_OP_INTDIV:
        return DO_CHECK_DIVIDE;
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        return DO_CHECK_SHIFT;
    case TOSART_OP_MUL:
        return DO_CHECK_MULTIPLY;
    case TOSART_OP_RESCALE:
        return DO_CHECK_SCALE;
    case TOSART_OP_CAST:
        return DO_CHECK_NUMBER;
    default:
        plan_refuse_operator(op);
    }
}

term *checked_argument(assembler *a, const plan_value *value, term *x, term *y, term *z) {
    operation check = {check_opcode(value->op), .inputs = {x, y, z}, {.check = value->check, .shift = value->shift}};
    if (check.code == DO_CHECK_SHIFT)
        check.parameters.high = type_bits(value->type) - 1;
    if (check.code == DO_CHECK_SCALE) {
        check.parameters.high = value->attrs->input_unsigned ? (1 << type_bits(x->type)) - 1 : -1;
        check.parameters.addend = -value->input_zero_point;
        check.parameters.offset = value->output_zero_point;
    }
    return passed_through(a, check);
}

term *checked_sum(assembler *a, const plan_value *value, term *sum, term *row) {
    term *high_halves = assemble(a, (operation){DO_REDUCE_HIGH_HALVES, TOSART_INT32, .inputs = {row}});
    return passed_through(a, (operation){DO_CHECK_SUM, .inputs = {sum, high_halves}, {.check = value->check}});
}
