/* Comparisons, MAXIMUM and MINIMUM, the logical operators and SELECT. */
#include "formats/tflite/arithmetic/families.h"

/* Bits by which the kernels raise a quantized operand before they scale it. */
enum { COMPARISON_BITS = 8 };

/* Quantized operands are compared as real numbers, to 8 fraction bits. */
static tfl_pair compared_pair(lowering *l) {
    const tfl_tensor *a = tfl_input(l, 0), *b = tfl_matching_input(l, 1);
    if (!is_quantized(a))
        return tfl_plain_pair(l);
    ir_tensor *first = tfl_align(l, a, COMPARISON_BITS, a->scale);
    return (tfl_pair){first, tfl_align(l, b, COMPARISON_BITS, b->scale)};
}

/* LiteRT orders int16 values without their scales. TFLite Micro has only GREATER, which reads unset parameters. */
static tfl_pair ordered_pair(lowering *l) {
    return tfl_input(l, 0)->type == TOSART_INT16 ? tfl_plain_pair(l) : compared_pair(l);
}

static void lower_greater(lowering *l) {
    tfl_pair x = ordered_pair(l);
    tfl_set_broadcast_output(l, tfl_binary(l, l->row->variant, x.a, x.b));
}

static void lower_less(lowering *l) {
    tfl_pair x = ordered_pair(l);
    tfl_set_broadcast_output(l, tfl_binary(l, l->row->variant, x.b, x.a));
}

static void lower_equal(lowering *l) {
    tfl_pair x = compared_pair(l);
    tfl_set_broadcast_output(l, equals(l, x.a, x.b));
}

static void lower_not_equal(lowering *l) {
    tfl_pair x = compared_pair(l);
    tfl_set_broadcast_output(l, tfl_unary(l, TOSART_OP_LOGICAL_NOT, equals(l, x.a, x.b)));
}

/* The kernels ignore scales. */
static void lower_extreme(lowering *l) {
    tfl_pair x = tfl_plain_pair(l);
    tfl_set_broadcast_output(l, tfl_cast(l, tfl_binary(l, l->row->variant, x.a, x.b), tfl_input(l, 0)->type));
}

static void lower_logical(lowering *l) {
    tfl_set_broadcast_output(l, tfl_binary(l, l->row->variant, tfl_input(l, 0)->value, tfl_input(l, 1)->value));
}

static void lower_logical_not(lowering *l) {
    tfl_set_output(l, 0, tfl_unary(l, TOSART_OP_LOGICAL_NOT, tfl_input(l, 0)->value));
}

static void select_by(lowering *l, ir_tensor *condition) {
    ir_tensor *a = tfl_input(l, 1)->value, *b = tfl_input(l, 2)->value;
    tosart_type type = a->type;
    if (tfl_can_narrow(a) && tfl_can_narrow(b)) {
        a = tfl_cast(l, a, TOSART_INT32);
        b = tfl_cast(l, b, TOSART_INT32);
    }
    tfl_set_broadcast_output(l, tfl_cast(l, tfl_select(l, condition, a, b), type));
}

/* A condition of rank 1 goes with the first axis. */
static void lower_select(lowering *l) {
    ir_tensor *condition = tfl_input(l, 0)->value;
    int rank = tfl_input(l, 1)->value->rank;
    if (condition->rank == 1 && rank > 1)
        condition = tfl_along_axis(l, condition, 0, rank);
    select_by(l, condition);
}

static void lower_select_v2(lowering *l) {
    select_by(l, tfl_input(l, 0)->value);
}

enum { ORDERED_TYPES = NUMBER_TYPES | TFL_TYPE(FLOAT16), EQUATED_TYPES = ORDERED_TYPES | TFL_TYPE(BOOL) };

const tfl_operator tfl_comparison_operators[] = {
    {"EQUAL", lower_equal, 2, 2, 1, EQUATED_TYPES, .rounds = true},
    {"NOT_EQUAL", lower_not_equal, 2, 2, 1, EQUATED_TYPES, .rounds = true},
    {"GREATER", lower_greater, 2, 2, 1, ORDERED_TYPES, .variant = TOSART_OP_GREATER, .rounds = true,
     .note = "int16 as in LiteRT"},
    {"GREATER_EQUAL", lower_greater, 2, 2, 1, ORDERED_TYPES, .variant = TOSART_OP_GREATER_EQUAL, .rounds = true},
    {"LESS", lower_less, 2, 2, 1, ORDERED_TYPES, .variant = TOSART_OP_GREATER, .rounds = true},
    {"LESS_EQUAL", lower_less, 2, 2, 1, ORDERED_TYPES, .variant = TOSART_OP_GREATER_EQUAL, .rounds = true},
    {"MAXIMUM", lower_extreme, 2, 2, 1, ORDERED_TYPES, .variant = TOSART_OP_MAXIMUM},
    {"MINIMUM", lower_extreme, 2, 2, 1, ORDERED_TYPES, .variant = TOSART_OP_MINIMUM},
    {"LOGICAL_AND", lower_logical, 2, 2, 1, TFL_TYPE(BOOL), .variant = TOSART_OP_LOGICAL_AND},
    {"LOGICAL_OR", lower_logical, 2, 2, 1, TFL_TYPE(BOOL), .variant = TOSART_OP_LOGICAL_OR},
    {"LOGICAL_NOT", lower_logical_not, 1, 1, 1, .types = TFL_TYPE(BOOL)},
    {"SELECT", lower_select, 3, 3, 1, EQUATED_TYPES | TFL_TYPE(UINT32), .typed_input = 1},
    {"SELECT_V2", lower_select_v2, 3, 3, 1, EQUATED_TYPES | TFL_TYPE(UINT32), .typed_input = 1},
    {0},
};
