/* The shape operators of the 1.1 draft, which are checked by computing them. */
#include "verify/rules.h"

typedef struct shape_value {
    int64_t length; /* or UNKNOWN */
    int64_t at[MAX_SHAPE_LENGTH];
} shape_value;

static bool check_length(checker *c, const ir_tensor *shape, int64_t length) {
    return check_level(c, shape, "it", length, "a shape's length must be within MAX_SHAPE_LEN", c->level.shape_length);
}

/* Each of these sets the result's length, and returns whether it set the values too. */

static bool fold_dim(checker *c, shape_value *result) {
    result->length = 1;
    if (!expect_axis(c, input(c, 0)))
        return false;
    result->at[0] = input(c, 0)->dims[c->node->attrs.axis];
    return result->at[0] != UNKNOWN;
}

static bool fold_concat(checker *c, shape_value *result) {
    int64_t length = 0;
    bool is_known = true;
    for (int i = 0; i < c->node->inputs.count; i++) {
        const ir_tensor *part = input(c, i);
        int64_t count = part->dims[0];
        if (count == UNKNOWN || !EXPECT(c, count > 0, part, "a shape to be joined must not be empty", "it is") ||
            !check_length(c, output(c, 0), length + count))
            return false;
        is_known = is_known && read_shape(c, part, (int)count, result->at + length);
        length += count;
    }
    result->length = length;
    return is_known;
}

static bool fold_slice(checker *c, shape_value *result) {
    const ir_tensor *shape = input(c, 0);
    if (!expect_scalar(c, input(c, 1)) || !expect_scalar(c, input(c, 2)) || !input(c, 1)->data || !input(c, 2)->data ||
        shape->dims[0] == UNKNOWN)
        return false;
    int64_t start = ir_int_at(input(c, 1), 0), size = ir_int_at(input(c, 2), 0);
    if (!EXPECT(c, start >= 0 && size >= 1 && start + size <= shape->dims[0], shape,
                "the slice must lie within the shape, and not be empty", "it takes %lld from %lld of %lld",
                number(size), number(start), number(shape->dims[0])))
        return false;
    result->length = size;
    for (int64_t i = 0; shape->data && i < size; i++)
        result->at[i] = ir_int_at(shape, start + i);
    return shape->data;
}

static bool is_in_domain(checker *c, int64_t a, int64_t b) {
    switch (c->node->op) {
    case TOSART_OP_EXP2_SHAPE:
        return REQUIRE(c, a >= 0 && a < c->level.log2_size, input(c, 0),
                       "an exponent must be from 0 to under MAX_LOG2_SIZE", "it is %lld", number(a));
    case TOSART_OP_LOG2_CEIL_SHAPE:
    case TOSART_OP_LOG2_FLOOR_SHAPE:
        return REQUIRE(c, a >= 1, input(c, 0), "a logarithm's argument must be at least 1", "it is %lld", number(a));
    case TOSART_OP_MOD_SHAPE:
    case TOSART_OP_DIV_CEIL_SHAPE:
    case TOSART_OP_DIV_FLOOR_SHAPE:
        return REQUIRE(c, a >= 0 && b >= 1, NULL, "a dividend must be at least 0 and a divisor at least 1",
                       "they are %lld and %lld", number(a), number(b));
    case TOSART_OP_ASSERT_EQUAL_SHAPE:
        return EXPECT(c, a == b || (c->node->attrs.allow_broadcast && (a == 1 || b == 1)), input(c, 1),
                      "the shapes must be equal", "one has %lld where the other has %lld", number(a), number(b));
    default:
        return true;
    }
}

static wide_int compute(checker *c, int64_t a, int64_t b) {
    switch (c->node->op) {
    case TOSART_OP_ADD_SHAPE:
        return (wide_int)a + b;
    case TOSART_OP_SUB_SHAPE:
        return (wide_int)a - b;
    case TOSART_OP_MUL_SHAPE:
        return (wide_int)a * b;
    case TOSART_OP_EXP2_SHAPE:
        return (wide_int)1 << a;
    case TOSART_OP_LOG2_CEIL_SHAPE:
        return a == 1 ? 0 : 64 - __builtin_clzll((uint64_t)a - 1);
    case TOSART_OP_LOG2_FLOOR_SHAPE:
        return 63 - __builtin_clzll((uint64_t)a);
    case TOSART_OP_MAX_SHAPE:
        return max64(a, b);
    case TOSART_OP_MIN_SHAPE:
        return min64(a, b);
    case TOSART_OP_MOD_SHAPE:
        return a % b;
    case TOSART_OP_DIV_CEIL_SHAPE:
        return ceil_div(a, b);
    case TOSART_OP_DIV_FLOOR_SHAPE:
        return a / b;
    case TOSART_OP_ASSERT_EQUAL_SHAPE: /* which has no result */
        return 0;
    default:
        return report_no_rule(c);
    }
}

static bool fold_elementwise(checker *c, shape_value *result) {
    const ir_tensor *first = input(c, 0), *last = input(c, c->node->inputs.count - 1);
    int64_t length = first->dims[0], others[MAX_SHAPE_LENGTH];
    result->length = length;
    if (length == UNKNOWN || !read_shape(c, last, (int)length, others) ||
        !read_shape(c, first, (int)length, result->at))
        return false;
    bool is_known = true;
    c->phase = PHASE_RUN;
    for (int64_t i = 0; is_known && i < length; i++) {
        is_known = is_in_domain(c, result->at[i], others[i]);
        wide_int value = is_known ? compute(c, result->at[i], others[i]) : 0;
        is_known &= REQUIRE(c, value == saturate(value), NULL, "the result must fit 64 bits",
                            "the operands are %lld and %lld", number(result->at[i]), number(others[i]));
        result->at[i] = saturate(value);
    }
    c->phase = PHASE_VALIDATE;
    return is_known;
}

static bool fold(checker *c, shape_value *result) {
    switch (c->node->op) {
    case TOSART_OP_DIM:
        return fold_dim(c, result);
    case TOSART_OP_CONCAT_SHAPE:
        return fold_concat(c, result);
    case TOSART_OP_SLICE_SHAPE:
        return fold_slice(c, result);
    default:
        return fold_elementwise(c, result);
    }
}

void check_shape_operator(checker *c) {
    for (int i = 0; i < c->node->inputs.count; i++)
        if (input(c, i)->type == TOSART_SHAPE && !check_length(c, input(c, i), input(c, i)->dims[0]))
            return;
    shape_value result = {.length = UNKNOWN};
    bool is_known = fold(c, &result);
    if (c->node->outputs.count && derive(c, output(c, 0), 1, &result.length) && is_known)
        output(c, 0)->data = arena_copy(&c->graph->memory, result.at, (size_t)result.length * sizeof *result.at);
}
