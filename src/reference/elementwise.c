/* The elementwise operators, other than CAST and RESCALE. */
#include <inttypes.h>
#include <string.h>

#include "reference/evaluation.h"

/* The operands of one element of the result. */
typedef struct integers {
    int64_t a, b, element;
} integers;

static int64_t checked_result(evaluation *e, exact_int result, const char *what, integers x) {
    tosart_type type = output_of(e)->type;
    REQUIRE(e, x.element, fits_type(result, type), "the %s of %" PRId64 " and %" PRId64 " must fit %s, but is %.0Lf",
            what, x.a, x.b, tosart_type_name(type), (long double)result);
    return (int64_t)result;
}

static int checked_shift(evaluation *e, int64_t amount, int64_t element) {
    int bits = type_bits(output_of(e)->type);
    REQUIRE(e, element, amount >= 0 && amount < bits, "shift '%s' must be in [0, %d], but is %" PRId64,
            input_of(e, 1)->name, bits - 1, amount);
    return (int)(amount & (bits - 1));
}

static int64_t shift_right(int64_t value, int amount, bool round) {
    return (value >> amount) + (round && amount > 0 && (value >> (amount - 1) & 1));
}

static int64_t multiply(evaluation *e, integers x) {
    int shift = (int)(int_input(e, 2, 0) & 63);
    exact_int product = (exact_int)x.a * x.b;
    if (!shift)
        return (int64_t)product;
    return checked_result(e, (product + ((exact_int)1 << (shift - 1))) >> shift, "shifted product", x);
}

static int64_t divide(evaluation *e, integers x) {
    REQUIRE(e, x.element, x.b != 0, "divisor '%s' must not be 0, but is 0", input_of(e, 1)->name);
    return x.b ? checked_result(e, (exact_int)x.a / x.b, "quotient", x) : 0;
}

static int64_t negate(evaluation *e, int64_t value, int64_t element) {
    tosart_type type = output_of(e)->type;
    exact_int result = (exact_int)int_input(e, 1, 0) - value + int_input(e, 2, 0);
    if (type_bits(type) < 32)
        return clamp64((int64_t)result, type_min(type), type_max(type));
    return require_fit(e, result, type, "the negated value", element);
}

static int64_t look_up(evaluation *e, int64_t value, int64_t element) {
    if (input_of(e, 0)->type == TOSART_INT8)
        return int_input(e, 1, value - INT8_MIN);
    int64_t entry = (value - INT16_MIN) >> 7, base = int_input(e, 1, entry);
    int64_t slope = int_input(e, 1, entry + 1) - base;
    if (is_strict(e))
        require_fit(e, slope, TOSART_INT16, "the table's slope", element);
    return base * 128 + slope * (value & 127);
}

static int64_t leading_zeros(int64_t value, tosart_type type) {
    return value ? __builtin_clzll((uint64_t)zero_extend(value, type)) - (64 - type_bits(type)) : type_bits(type);
}

static int64_t apply_int(evaluation *e, int64_t a, int64_t b, int64_t element) {
    const ir_attrs *attrs = &e->node->attrs;
    tosart_type type = output_of(e)->type;
    const integers x = {a, b, element};
    switch (e->node->op) {
    case TOSART_OP_ADD:
        return checked_result(e, (exact_int)a + b, "sum", x);
    case TOSART_OP_SUB:
        return checked_result(e, (exact_int)a - b, "difference", x);
    case TOSART_OP_ABS:
        return require_fit(e, a < 0 ? -(exact_int)a : a, type, "the absolute value", element);
    case TOSART_OP_MUL:
        return multiply(e, x);
    case TOSART_OP_INTDIV:
        return divide(e, x);
    case TOSART_OP_NEGATE:
        return negate(e, a, element);
    case TOSART_OP_TABLE:
        return look_up(e, a, element);
    case TOSART_OP_ARITHMETIC_RIGHT_SHIFT:
        return shift_right(a, checked_shift(e, b, element), attrs->round);
    case TOSART_OP_LOGICAL_LEFT_SHIFT:
        return (int64_t)((uint64_t)a << checked_shift(e, b, element));
    case TOSART_OP_LOGICAL_RIGHT_SHIFT:
        return (int64_t)((uint64_t)zero_extend(a, type) >> checked_shift(e, b, element));
    case TOSART_OP_BITWISE_AND:
    case TOSART_OP_LOGICAL_AND:
        return a & b;
    case TOSART_OP_BITWISE_OR:
    case TOSART_OP_LOGICAL_OR:
        return a | b;
    case TOSART_OP_BITWISE_XOR:
    case TOSART_OP_LOGICAL_XOR:
        return a ^ b;
    case TOSART_OP_BITWISE_NOT:
        return ~a;
    case TOSART_OP_LOGICAL_NOT:
        return !a;
    case TOSART_OP_CLZ:
        return leading_zeros(a, type);
    case TOSART_OP_CLAMP:
        return clamp64(a, attrs->min.i, attrs->max.i);
    case TOSART_OP_MAXIMUM:
        return max64(a, b);
    case TOSART_OP_MINIMUM:
        return min64(a, b);
    case TOSART_OP_EQUAL:
        return a == b;
    case TOSART_OP_GREATER:
        return a > b;
    case TOSART_OP_GREATER_EQUAL:
        return a >= b;
    default:
        report_unknown_operator(e);
        return 0;
    }
}

static double power(evaluation *e, double base, double exponent, int64_t element) {
    if (is_strict(e))
        REQUIRE(e, element, isfinite(base) && isfinite(exponent) && (base > 0 || (base == 0 && exponent > 0)),
                "operands must be finite, with a positive base or 0 to a positive power, but are %g and %g", base,
                exponent);
    return pow(base, exponent);
}

static double apply_float(evaluation *e, double a, double b, int64_t element) {
    const ir_attrs *attrs = &e->node->attrs;
    switch (e->node->op) {
    case TOSART_OP_ADD:
        return a + b;
    case TOSART_OP_SUB:
        return a - b;
    case TOSART_OP_MUL:
        return a * b;
    case TOSART_OP_POW:
        return power(e, a, b, element);
    case TOSART_OP_MAXIMUM:
        return float_max(a, b, attrs->nan_mode);
    case TOSART_OP_MINIMUM:
        return float_min(a, b, attrs->nan_mode);
    case TOSART_OP_CLAMP:
        return float_min(float_max(a, attrs->min.f, attrs->nan_mode), attrs->max.f, attrs->nan_mode);
    case TOSART_OP_ABS:
        return fabs(a);
    case TOSART_OP_NEGATE:
        return -a;
    case TOSART_OP_CEIL:
        return ceil(a);
    case TOSART_OP_FLOOR:
        return floor(a);
    case TOSART_OP_RECIPROCAL:
        return 1 / a;
    case TOSART_OP_RSQRT:
        return 1 / sqrt(a);
    case TOSART_OP_EXP:
        return exp(a);
    case TOSART_OP_LOG:
        return log(a);
    case TOSART_OP_SIN:
        return sin(a);
    case TOSART_OP_COS:
        return cos(a);
    case TOSART_OP_ERF:
        return erf(a);
    case TOSART_OP_TANH:
        return tanh(a);
    case TOSART_OP_SIGMOID:
        return 1 / (1 + exp(-a));
    case TOSART_OP_EQUAL:
        return a == b;
    case TOSART_OP_GREATER:
        return a > b;
    case TOSART_OP_GREATER_EQUAL:
        return a >= b;
    default:
        report_unknown_operator(e);
        return 0;
    }
}

/* The whole of POW's bound, which allows exp(y * log(x)). */
static double power_bound(tosart_type type, double x, double y, double result) {
    if (x == 0 || y == 0)
        return 0;
    double ulp = ldexp(1, -type_fraction_bits(type)), least = type_normal_min(type), exponent = y * log(x);
    double product_error = 5.5 * ulp * fmax(fmax(fabs(exponent), least), fabs(y) / 10);
    double ulps = (type == TOSART_FP32 ? 3 : 1) + 2 * fabs(exponent + product_error);
    return result * expm1(product_error) + ulps * ulp * fmax(result, least);
}

/* The part of an operator's error bound that depends on its operands, as tosa_verify reads it from a bounds file. */
static double error_bound(const evaluation *e, double a, double b, double result) {
    switch (e->node->op) {
    case TOSART_OP_SIGMOID:
        return 2 * (1 + fabs(a));
    case TOSART_OP_TANH:
        return 8 * fabs(a);
    case TOSART_OP_EXP:
        return 2 * fabs(a);
    case TOSART_OP_LOG:
        return 5;
    case TOSART_OP_POW:
        return power_bound(output_of(e)->declared, a, b, result);
    case TOSART_OP_COS:
        return 1 + fabs(a);
    case TOSART_OP_SIN:
        return a;
    default:
        return result;
    }
}

static void compute_element(evaluation *e, const broadcast *walk, int64_t element) {
    int second = walk->inputs - 1;
    if (!type_is_float(input_of(e, 0)->type)) {
        int64_t a = int_input(e, 0, walk->index[0]), b = int_input(e, second, walk->index[second]);
        put_int(e, element, apply_int(e, a, b, element));
        return;
    }
    double a = float_input(e, 0, walk->index[0]), b = float_input(e, second, walk->index[second]);
    double result = apply_float(e, a, b, element);
    if (output_of(e)->type == TOSART_BOOL)
        put_int(e, element, result != 0);
    else
        put_float(e, element, wants_bounds(e) ? error_bound(e, a, b, result) : result);
}

static void select_element(const evaluation *e, const broadcast *walk, int64_t element) {
    int chosen = int_input(e, 0, walk->index[0]) ? 1 : 2;
    size_t size = tosart_type_size(output_of(e)->type);
    memcpy((char *)e->outputs[0] + (size_t)element * size,
           (const char *)e->inputs[chosen] + (size_t)walk->index[chosen] * size, size);
}

/* Returns false if the operator cannot be computed at all. */
static bool check_parameters(evaluation *e) {
    tosart_type type = input_of(e, 0)->type;
    if (e->node->op == TOSART_OP_MUL) {
        int64_t shift = int_input(e, 2, 0), most = type == TOSART_INT32 ? 63 : 0;
        REQUIRE(e, NO_ELEMENT, shift >= 0 && shift <= most,
                "shift '%s' must be in [0, %" PRId64 "] for %s, but is %" PRId64, input_of(e, 2)->name, most,
                tosart_type_name(type), shift);
    }
    if (e->node->op != TOSART_OP_TABLE)
        return true;
    int64_t entries = ir_count(input_of(e, 1)), wanted = type == TOSART_INT8 ? 256 : 513;
    REQUIRE(e, NO_ELEMENT, entries == wanted, "table '%s' must have %" PRId64 " entries, but has %" PRId64,
            input_of(e, 1)->name, wanted, entries);
    return entries >= wanted;
}

void evaluate_elementwise(evaluation *e) {
    const ir_tensor *output = output_of(e);
    if (!check_parameters(e)) {
        memset(e->outputs[0], 0, (size_t)ir_bytes(output));
        return;
    }
    broadcast walk;
    broadcast_start(&walk, output, output->rank);
    for (int i = 0; i < e->node->inputs.count && !ir_is_parameter(e->node->op, i); i++)
        broadcast_add(&walk, input_of(e, i));
    for (int64_t element = 0, count = ir_count(output); element < count; element++, broadcast_next(&walk)) {
        if (e->node->op == TOSART_OP_SELECT)
            select_element(e, &walk, element);
        else
            compute_element(e, &walk, element);
    }
}
