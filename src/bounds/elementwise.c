/* An elementwise operator is evaluated at each corner of its operands' intervals. The extremes lie there, unless the
 * operator turns or jumps in between. */
#include "bounds/rules.h"
#include "reference/evaluation.h"

/* How the specification states an operator's precision. */
typedef enum precision_kind {
    EXACT,
    NEAREST,     /* half a unit in the last place */
    TRUNCATED,   /* that, or rounded towards zero */
    IN_ULPS,     /* a fixed number of those units */
    BY_OPERANDS, /* see operand_error */
} precision_kind;

typedef struct precision {
    precision_kind kind;
    double ulps;
} precision;

static precision precision_of(const ir_node *node) {
    tosart_type type = node->outputs.at[0]->type;
    switch (type_is_float(type) ? node->op : TOSART_OP_UNKNOWN) {
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
    case TOSART_OP_MUL:
        return type == TOSART_BF16 ? (precision){IN_ULPS, 1} : (precision){.kind = NEAREST};
    case TOSART_OP_CAST:
        return (precision){.kind = type_is_float(node->inputs.at[0]->type) ? TRUNCATED : NEAREST};
    case TOSART_OP_RECIPROCAL:
        return (precision){IN_ULPS, 1};
    case TOSART_OP_RSQRT:
        return (precision){IN_ULPS, 2};
    case TOSART_OP_ERF:
        return (precision){IN_ULPS, 5};
    case TOSART_OP_EXP:
    case TOSART_OP_LOG:
    case TOSART_OP_POW:
    case TOSART_OP_SIN:
    case TOSART_OP_COS:
    case TOSART_OP_TANH:
    case TOSART_OP_SIGMOID:
        return (precision){.kind = BY_OPERANDS};
    default: /* the strictest, so that an operator missing above fails its first check */
        return (precision){.kind = EXACT};
    }
}

bool elementwise_rounds(const ir_node *node) {
    return precision_of(node).kind != EXACT;
}

/* `term` is the part of the bound that the interpreter works out from the operands. */
static double operand_error(tosart_op op, tosart_type type, double result, double term) {
    double epsilon = epsilon_of(type), least = type_normal_min(type), size = fmax(fabs(result), least);
    double exp_ulps = type == TOSART_FP32 ? 3 : 1;
    if (!isfinite(term)) /* an infinite operand has an exact result */
        return 0;
    if (op == TOSART_OP_EXP)
        return epsilon * size * (exp_ulps + term);
    if (op == TOSART_OP_SIGMOID)
        return epsilon * size * term;
    if (op == TOSART_OP_TANH)
        return epsilon * fmax(0.5, size * (4 * exp_ulps + term));
    if (op == TOSART_OP_LOG)
        return epsilon * fmax(0.5, size * term);
    if (op == TOSART_OP_SIN)
        return fmax(2 * sqrt(epsilon) * term, M_PI * least);
    return op == TOSART_OP_COS ? sqrt(epsilon) * term : term;
}

static double last_place(tosart_type type, double value) {
    return value == 0 ? 0 : fmax(ldexp(1, ilogb(value)), type_normal_min(type)) * epsilon_of(type);
}

static interval allowed_around(const ir_node *node, precision required, double result, double term) {
    tosart_type type = node->outputs.at[0]->type;
    bool only_rounds = required.kind == NEAREST || required.kind == TRUNCATED;
    if (required.kind == EXACT || !isfinite(result) || (only_rounds && rounded_to(type, result) == result))
        return around(result, 0);
    if (required.kind == BY_OPERANDS)
        return around(result, operand_error(node->op, type, result, term));
    double ulp = last_place(type, result);
    if (required.kind == TRUNCATED)
        return around(result - copysign(ulp / 4, result), 0.75 * ulp);
    return around(result, required.kind == NEAREST ? ulp / 2 : required.ulps * ulp);
}

/* The error terms of POW are for a positive base. A negative one has the same, where it has a result. */
static const double *error_terms_at(const bounding *b, const void *const *corner) {
    int64_t count = ir_count(b->node->inputs.at[0]);
    double *magnitudes = arena_copy(b->scratch, corner[0], (size_t)count * sizeof(double));
    take_magnitudes(magnitudes, count, 0, true);
    return evaluate_error_terms(b, (const void *[]){magnitudes, corner[b->node->inputs.count - 1]});
}

/* Widens `results` by what is allowed at each corner that differs in the operands from `next` on. */
static void visit_corners(const bounding *b, const void **corner, int next, bool is_first, interval *results) {
    const ir_node *node = b->node;
    if (next < node->inputs.count) {
        corner[next] = pick_operand(b, next, low_end);
        visit_corners(b, corner, next + 1, is_first, results);
        if (!b->inputs[next].exact) {
            corner[next] = pick_operand(b, next, high_end);
            visit_corners(b, corner, next + 1, false, results);
        }
        return;
    }
    precision required = precision_of(node);
    const double *values = evaluate_in_fp64(b, corner);
    const double *terms = required.kind == BY_OPERANDS ? error_terms_at(b, corner) : values;
    for (int64_t i = 0, count = ir_count(node->outputs.at[0]); i < count; i++) {
        interval allowed = allowed_around(node, required, values[i], terms[i]);
        results[i] = is_first ? allowed : hull(results[i], allowed);
    }
}

static bool holds(interval range, double value) {
    return range.low <= value && value <= range.high;
}

static bool is_monotone_on_integers(const ir_node *node) {
    const ir_attrs *attrs = &node->attrs;
    tosart_type from = node->inputs.at[0]->type, to = node->outputs.at[0]->type;
    switch (node->op) {
    case TOSART_OP_CAST:
        return !attrs->input_unsigned && (type_is_float(to) || type_bits(to) >= type_bits(from));
    case TOSART_OP_RESCALE:
        return !attrs->input_unsigned && !attrs->output_unsigned;
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
    case TOSART_OP_MUL:
    case TOSART_OP_NEGATE:
    case TOSART_OP_CLAMP:
    case TOSART_OP_MAXIMUM:
    case TOSART_OP_MINIMUM:
    case TOSART_OP_GREATER:
    case TOSART_OP_GREATER_EQUAL:
        return true;
    default:
        return false;
    }
}

/* Widens what the corners gave by what lies between them. `x` and `y` are the first and the last operand. */
static interval between_corners(const ir_node *node, interval x, interval y, interval corners) {
    if (node->op == TOSART_OP_SELECT)
        return corners;
    if (is_anything(x) || is_anything(y))
        return ANYTHING;
    if (!type_is_float(node->inputs.at[0]->type)) {
        bool has_only_corners = x.high - x.low <= 1 && y.high - y.low <= 1;
        return has_only_corners || is_monotone_on_integers(node) ? corners : ANYTHING;
    }
    switch (node->op) {
    case TOSART_OP_ABS:
        return holds(x, 0) ? hull(corners, around(0, 0)) : corners;
    case TOSART_OP_CAST:
        if (node->outputs.at[0]->type == TOSART_BOOL)
            return holds(x, 0) ? hull(corners, around(0, 0)) : corners;
        return isnan(x.low) && !type_is_float(node->outputs.at[0]->type) ? ANYTHING : corners; /* no one integer */
    case TOSART_OP_EQUAL:
        return x.low <= y.high && y.low <= x.high ? hull(corners, around(1, 0)) : corners;
    case TOSART_OP_RECIPROCAL:
    case TOSART_OP_RSQRT: /* even an exact zero may have either sign */
        return holds(x, 0) ? ANYTHING : corners;
    case TOSART_OP_POW:
        if (x.low < 0 && !is_point(y))
            return ANYTHING;
        return !holds(x, 0) ? corners : y.low > 0 ? hull(corners, around(0, 0)) : ANYTHING;
    case TOSART_OP_SIN:
    case TOSART_OP_COS: /* whose slopes are at most 1 */
        return is_point(x) ? corners : (interval){corners.low - (x.high - x.low), corners.high + (x.high - x.low)};
    default:
        return corners;
    }
}

/* Arithmetic may take a subnormal operand for zero. */
static tensor_bounds allow_flushed_operand(const ir_tensor *tensor, tensor_bounds bounds, arena *scratch) {
    int64_t count = ir_count(tensor);
    interval *flushed = NEW_ARRAY(scratch, interval, count);
    bool is_same = true;
    for (int64_t i = 0; i < count; i++) {
        flushed[i] = allow_flushing(tensor->type, bounds_at(tensor, bounds, i));
        is_same &= is_point(flushed[i]);
    }
    return is_same ? bounds : (tensor_bounds){.intervals = flushed};
}

void bound_elementwise(const bounding *b, interval *results) {
    const ir_node *node = b->node;
    const ir_tensor *output = node->outputs.at[0];
    tensor_bounds *inputs = arena_copy(b->scratch, b->inputs, (size_t)node->inputs.count * sizeof *inputs);
    broadcast walk;
    broadcast_start(&walk, output, output->rank);
    for (int i = 0; i < node->inputs.count && !ir_is_parameter(node->op, i); i++) {
        broadcast_add(&walk, node->inputs.at[i]);
        if (inputs[i].exact && elementwise_rounds(node))
            inputs[i] = allow_flushed_operand(node->inputs.at[i], inputs[i], b->scratch);
    }
    const void **corner = NEW_ARRAY(b->scratch, const void *, node->inputs.count);
    visit_corners(&(bounding){node, inputs, b->scratch}, corner, 0, true, results);

    int last = walk.inputs - 1;
    for (int64_t i = 0, count = ir_count(output); i < count; i++, broadcast_next(&walk)) {
        interval x = bounds_at(node->inputs.at[0], inputs[0], walk.index[0]);
        interval y = bounds_at(node->inputs.at[last], inputs[last], walk.index[last]);
        results[i] = between_corners(node, x, y, results[i]);
    }
}
