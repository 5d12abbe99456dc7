/* REDUCE_*, ARGMAX and ARGMIN. */
#include "reference/evaluation.h"

/* The input elements behind one output element. */
typedef struct line {
    int64_t first, stride, length, element;
} line;

/* A sum that overflows on the way and comes back is still true. */
static int64_t sum_integers(evaluation *e, line along) {
    exact_int sum = 0;
    for (int64_t i = 0; i < along.length; i++) {
        sum += int_input(e, 0, along.first + i * along.stride);
        if (is_strict(e))
            require_fit(e, sum, output_of(e)->type, "the running sum", along.element);
    }
    return require_fit(e, sum, output_of(e)->type, "the sum", along.element);
}

/* The least or the greatest element, or its first place. */
static int64_t search_integers(const evaluation *e, line along, bool seeks_least) {
    int64_t best = int_input(e, 0, along.first), place = 0;
    for (int64_t i = 1; i < along.length; i++) {
        int64_t value = int_input(e, 0, along.first + i * along.stride);
        if (seeks_least ? value < best : value > best) {
            best = value;
            place = i;
        }
    }
    return ir_has_trait(e->node->op, TRAIT_GIVES_INDEX) ? place : best;
}

static int64_t reduce_integers(evaluation *e, line along) {
    switch (e->node->op) {
    case TOSART_OP_REDUCE_SUM:
        return sum_integers(e, along);
    case TOSART_OP_REDUCE_MIN:
    case TOSART_OP_REDUCE_ALL:
    case TOSART_OP_ARGMIN:
        return search_integers(e, along, true);
    case TOSART_OP_REDUCE_MAX:
    case TOSART_OP_REDUCE_ANY:
    case TOSART_OP_ARGMAX:
        return search_integers(e, along, false);
    default:
        report_unknown_operator(e);
        return 0;
    }
}

/* What a value adds to the error bound of a sum: a subnormal one may have been flushed. */
static double magnitude(const evaluation *e, double value) {
    take_magnitudes(&value, 1, type_normal_min(input_of(e, 0)->declared), true);
    return value;
}

static double combine(evaluation *e, double value, double result) {
    switch (e->node->op) {
    case TOSART_OP_REDUCE_SUM:
        return result + (wants_bounds(e) ? magnitude(e, value) : value);
    case TOSART_OP_REDUCE_PRODUCT:
        return result * (wants_bounds(e) ? float_max(fabs(value), 1, TOSART_NAN_PROPAGATE) : value);
    case TOSART_OP_REDUCE_MIN:
    case TOSART_OP_ARGMIN:
        return float_min(result, value, e->node->attrs.nan_mode);
    case TOSART_OP_REDUCE_MAX:
    case TOSART_OP_ARGMAX:
        return float_max(result, value, e->node->attrs.nan_mode);
    default:
        report_unknown_operator(e);
        return 0;
    }
}

static void reduce_floats(evaluation *e, line along) {
    double result = float_input(e, 0, along.first);
    if (e->node->op == TOSART_OP_REDUCE_SUM)
        result = combine(e, result, 0);
    if (e->node->op == TOSART_OP_REDUCE_PRODUCT)
        result = combine(e, result, 1);
    int64_t place = 0;
    for (int64_t i = 1; i < along.length; i++) {
        double next = combine(e, float_input(e, 0, along.first + i * along.stride), result);
        if (next != result && !(isnan(next) && isnan(result)))
            place = i;
        result = next;
    }
    if (type_is_float(output_of(e)->type))
        put_float(e, along.element, result);
    else
        put_int(e, along.element, place);
}

void evaluate_reduction(evaluation *e) {
    const ir_tensor *input = input_of(e, 0);
    int axis = e->node->attrs.axis;
    int64_t length = input->dims[axis], inner = count_axes(input, axis + 1, input->rank);
    for (int64_t element = 0, count = ir_count(output_of(e)); length && element < count; element++) {
        line along = {element / inner * length * inner + element % inner, inner, length, element};
        if (type_is_float(input->type))
            reduce_floats(e, along);
        else
            put_int(e, element, reduce_integers(e, along));
    }
}
