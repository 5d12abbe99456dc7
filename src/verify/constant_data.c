/* REQUIREs on data that a constant operand breaks whatever the other operands hold. */
#include <math.h>
#include <stdlib.h>

#include "verify/rules.h"

typedef struct allowed_values {
    int64_t low, high;
    bool excludes_zero;
} allowed_values;

static bool require_ints(checker *c, const ir_tensor *tensor, allowed_values allowed, const char *rule) {
    int64_t count = ir_is_constant(tensor) ? ir_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t value = ir_int_at(tensor, i);
        if (!REQUIRE(c, value >= allowed.low && value <= allowed.high && (value || !allowed.excludes_zero), tensor,
                     rule, "element %lld is %lld", number(i), number(value)))
            return false;
    }
    return count > 0;
}

static void require_floats(checker *c, const ir_tensor *tensor, double low, const char *rule) {
    int64_t count = ir_is_constant(tensor) ? ir_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++) {
        double value = load_float(tensor->type, tensor->data, i);
        if (!REQUIRE(c, isfinite(value) && value >= low, tensor, rule, "element %lld is %g", number(i), value))
            return;
    }
}

static int compare_ints(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void require_distinct(checker *c, const ir_tensor *indices) {
    int64_t width = indices->dims[1], *row = NEW_ARRAY(&c->graph->memory, int64_t, width);
    for (int64_t batch = 0; batch < indices->dims[0]; batch++) {
        for (int64_t i = 0; i < width; i++)
            row[i] = ir_int_at(indices, batch * width + i);
        qsort(row, (size_t)width, sizeof *row, compare_ints);
        for (int64_t i = 1; i < width; i++)
            if (!REQUIRE(c, row[i] != row[i - 1], indices, "no row may be written twice",
                         "batch %lld repeats index %lld", number(batch), number(row[i])))
                return;
    }
}

static void require_indices(checker *c) {
    tosart_op op = c->node->op;
    const ir_tensor *indices = input(c, c->node->outputs.count), *last = input(c, c->node->inputs.count - 1);
    int64_t rows = input(c, 0)->dims[1];
    bool takes_rows = op != TOSART_OP_GATHER && op != TOSART_OP_SCATTER && ir_is_constant(last);
    int64_t highest = rows == UNKNOWN ? INT64_MAX : rows - (takes_rows ? ir_int_at(last, 0) : 1);
    if (require_ints(c, indices, (allowed_values){0, highest, false}, "an index must lie within the values") &&
        op == TOSART_OP_SCATTER)
        require_distinct(c, indices);
}

void check_constant_data(checker *c) {
    switch (c->node->op) {
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        require_ints(c, input(c, 1), (allowed_values){0, type_bits(input(c, 1)->type) - 1, false},
                     "a shift must be from 0 to under the type's width");
        break;
    case TOSART_OP_INTDIV:
        require_ints(c, input(c, 1), (allowed_values){INT64_MIN, INT64_MAX, true}, "a divisor must not be 0");
        break;
    case TOSART_OP_POW:
        require_floats(c, input(c, 0), 0, "a base must be finite and not negative");
        require_floats(c, input(c, 1), -INFINITY, "an exponent must be finite");
        break;
    default:
        if (ir_has_trait(c->node->op, TRAIT_TAKES_INDICES))
            require_indices(c);
        break;
    }
}
