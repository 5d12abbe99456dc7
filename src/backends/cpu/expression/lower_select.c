#include "backends/cpu/expression/lower_select.h"

enum { FP32_HALF = 0x3f000000 };

/* These three take a value apart, and give NULL if it has another form or is NULL itself. */
static term *input_of(const term *value, opcode code, int input) {
    return value && is_result_of(value, code) ? value->inputs[input] : NULL;
}

static term *beside_constant(const term *value, opcode code, int32_t bits) {
    const term *constant = input_of(value, code, 1);
    return constant && constant->is_constant && constant->bits == bits ? value->inputs[0] : NULL;
}

/* x, from x - floor(x). */
static term *whose_fraction(const term *value) {
    term *x = input_of(value, DO_FLOAT_SUBTRACT, 0);
    return x && input_of(value->inputs[1], DO_FLOOR, 0) == x ? x : NULL;
}

/* `x >= 0 ? x : x * slope`, as PReLU and leaky ReLU are spelled. */
static bool is_leak(const term *condition, const term *x, const term *otherwise) {
    return beside_constant(condition, DO_FLOAT_GREATER_EQUAL, 0) == x &&
           (input_of(otherwise, DO_FLOAT_MULTIPLY, 0) == x || input_of(otherwise, DO_FLOAT_MULTIPLY, 1) == x);
}

/* TOSA cannot round to even, so every float QUANTIZE has: up if the fraction is over a half, or is a half and that of
 * half the floor is too. */
static bool is_rounding(const term *condition, const term *up, const term *down) {
    const term *x = input_of(down, DO_FLOOR, 0);
    const term *over = input_of(condition, DO_OR, 0), *odd_tie = input_of(condition, DO_OR, 1);
    const term *tie = input_of(odd_tie, DO_AND, 0), *odd = input_of(odd_tie, DO_AND, 1);
    const term *halved = whose_fraction(beside_constant(odd, DO_FLOAT_EQUAL, FP32_HALF));
    return x && input_of(up, DO_CEIL, 0) == x &&
           whose_fraction(beside_constant(over, DO_FLOAT_GREATER, FP32_HALF)) == x &&
           whose_fraction(beside_constant(tie, DO_FLOAT_EQUAL, FP32_HALF)) == x &&
           beside_constant(halved, DO_FLOAT_MULTIPLY, FP32_HALF) == down;
}

term *lower_select(assembler *a, tosart_type type, term *condition, term *x, term *y) {
    if (is_leak(condition, x, y))
        return assemble(a, (operation){DO_FLOAT_LEAK, type, .inputs = {x, y->inputs[y->inputs[0] == x ? 1 : 0]}});
    if (is_rounding(condition, x, y))
        return assemble(a, (operation){DO_ROUND, type, .inputs = {y->inputs[0]}});
    if (!condition->per_row)
        return assemble(a, (operation){DO_SELECT, type, .inputs = {condition, x, y}});
    /* The condition is in memory anyway, so one of the choices need not be. */
    return assemble(a, x->per_row ? (operation){DO_KEEP_UNLESS, type, .inputs = {y, condition, x}}
                                  : (operation){DO_KEEP_IF, type, .inputs = {x, condition, y}});
}
