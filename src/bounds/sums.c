/* Operators that add up products, or multiply. Each is linear in every one of its input's elements, so the result for
 * the intervals' centres is off by no more than what their radii add to the result for the magnitudes. */
#include "bounds/rules.h"

static double centre(interval range) {
    return is_anything(range) ? 0 : range.low / 2 + range.high / 2;
}

static double centre_magnitude(interval range) {
    return fabs(centre(range));
}

static double largest_magnitude(interval range) {
    return -range.low > range.high ? -range.low : fabs(range.high);
}

/* The specification's KS: how many terms make one result. */
static double term_count(const bounding *b) {
    const ir_node *node = b->node;
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    if (ir_op(node->op)->family == FAMILY_REDUCTION)
        return (double)input->dims[node->attrs.axis];
    if (node->op == TOSART_OP_MATMUL || node->op == TOSART_OP_MATMUL_T || node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED)
        return (double)input->dims[input->rank - 1];
    if (node->op == TOSART_OP_AVG_POOL2D)
        return (double)node->attrs.kernel.at[0] * node->attrs.kernel.at[1];
    if (node->op == TOSART_OP_AVG_POOL2D_ADAPTIVE) {
        const void *kernel = b->inputs[3].exact;
        return (double)load_int(TOSART_SHAPE, kernel, 0) * (double)load_int(TOSART_SHAPE, kernel, 1);
    }
    const ir_tensor *weights = node->inputs.at[node->op == TOSART_OP_CONV2D_BLOCK_SCALED ? 2 : 1];
    return (double)ir_count(weights) / (double)output->dims[output->rank - 1];
}

/* Every back end adds in fp32 whatever the node's acc_type is, so each is held to the bound for that accumulator. */
static void add_dot_product_errors(const bounding *b, const void *const *magnitudes, double *errors) {
    const ir_tensor *output = b->node->outputs.at[0];
    double epsilon = epsilon_of(output->type), least = type_normal_min(output->type);
    double roundings = ceil(term_count(b) * sqrt(epsilon_of(TOSART_FP32) / epsilon)) + 1;
    double units = (b->node->inputs.at[0]->type == TOSART_FP32 ? 6 : 2) * roundings;
    /* An average is a sum before it is divided. */
    double growth = ir_op(b->node->op)->family == FAMILY_WINDOW ? term_count(b) : 1;
    const double *sums = evaluate_error_terms(b, magnitudes);
    for (int64_t i = 0, count = ir_count(output); i < count; i++) {
        double error = units * fmax(sums[i] * epsilon / 2, least);
        bool may_overflow = !isfinite(rounded_to(output->type, (sums[i] + error) * growth));
        errors[i] += may_overflow ? INFINITY : error;
    }
}

/* In another order, a part of the product may overflow or vanish where the whole does not. */
static void add_product_errors(const bounding *b, const void *const *magnitudes, double *errors) {
    const ir_tensor *output = b->node->outputs.at[0];
    double least = type_normal_min(output->type), share = expm1(term_count(b) * log1p(epsilon_of(output->type) / 2));
    const double *products = evaluate_in_fp64(b, magnitudes), *largest_parts = evaluate_error_terms(b, magnitudes);
    for (int64_t i = 0, count = ir_count(output); i < count; i++) {
        bool may_overflow = !isfinite(rounded_to(output->type, largest_parts[i] * (1 + share)));
        errors[i] += may_overflow ? INFINITY : fmax(products[i], least) * share + least * largest_parts[i];
    }
}

static void add_resize_errors(const bounding *b, const double *magnitudes, double *errors) {
    const ir_tensor *output = b->node->outputs.at[0];
    double largest = type_normal_min(output->type);
    for (int64_t i = 0, count = ir_count(b->node->inputs.at[0]); i < count; i++)
        largest = fmax(largest, magnitudes[i]);
    for (int64_t i = 0, count = ir_count(output); i < count; i++)
        errors[i] += largest * fmax(20 * epsilon_of(output->type), 0.006);
}

static bool has_exact_inputs(const bounding *b) {
    for (int i = 0; i < b->node->inputs.count; i++)
        if (!b->inputs[i].exact)
            return false;
    return true;
}

void bound_sums(const bounding *b, interval *results) {
    int64_t count = ir_count(b->node->outputs.at[0]);
    const void **magnitudes = pick_operands(b, largest_magnitude);
    double *errors = NEW_ARRAY(b->scratch, double, count);
    if (!has_exact_inputs(b)) {
        const double *outer = evaluate_in_fp64(b, magnitudes);
        const double *inner = evaluate_in_fp64(b, pick_operands(b, centre_magnitude));
        for (int64_t i = 0; i < count; i++)
            errors[i] = outer[i] - inner[i];
    }
    if (b->node->op == TOSART_OP_RESIZE)
        add_resize_errors(b, magnitudes[0], errors);
    else if (b->node->op == TOSART_OP_REDUCE_PRODUCT)
        add_product_errors(b, magnitudes, errors);
    else
        add_dot_product_errors(b, magnitudes, errors);

    const double *values = evaluate_in_fp64(b, pick_operands(b, centre));
    bool keeps_nans = has_exact_inputs(b) && b->node->op != TOSART_OP_RESIZE;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            results[i] = keeps_nans ? around(NAN, 0) : ANYTHING;
        else
            results[i] = isfinite(errors[i]) ? around(values[i], errors[i]) : ANYTHING;
    }
}
