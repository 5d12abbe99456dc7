/* Sends a node to its rule. */
#include "bounds/rules.h"
#include "ir/queries.h"
#include "reference/reference.h"

typedef struct rule {
    /* NULL for an operator that only the interpreter runs: it has one result, or any if its inputs are in doubt. */
    void (*bound)(const bounding *b, interval *results);
    bool rounds; /* exact inputs leave the result in doubt */
} rule;

/* For operators that are exact, and whose results never fall when an input rises. */
static void bound_monotone(const bounding *b, interval *results) {
    const double *lows = evaluate_in_fp64(b, pick_operands(b, low_end));
    const double *highs = evaluate_in_fp64(b, pick_operands(b, high_end));
    for (int64_t i = 0, count = ir_count(b->node->outputs.at[0]); i < count; i++)
        results[i] = (interval){lows[i], highs[i]};
}

static bool has_common_types(const ir_tensors *tensors) {
    for (int i = 0; i < tensors->count; i++) {
        tosart_type type = tensors->at[i]->type;
        bool is_common = !type_is_float(type) || type == TOSART_FP32 || type == TOSART_FP16 || type == TOSART_BF16 ||
                         type == TOSART_FP8E4M3 || type == TOSART_FP8E5M2;
        if (!is_common)
            return false;
    }
    return true;
}

static bool multiplies_blocks(const ir_node *node) {
    if (node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED || node->op == TOSART_OP_CONV2D_BLOCK_SCALED)
        return true;
    return ir_op(node->op)->family == FAMILY_CONTRACTION &&
           (node->inputs.at[0]->block_size || node->inputs.at[1]->block_size);
}

static rule rule_for(const ir_node *node) {
    const rule none = {0}, monotone = {.bound = bound_monotone}, sums = {bound_sums, .rounds = true};
    if (multiplies_blocks(node))
        return sums;
    if (node->outputs.count != 1 || !ir_has_plain_operands(node, TOSART_MAX_RANK) || !has_common_types(&node->inputs) ||
        !has_common_types(&node->outputs))
        return none;
    bool is_float = type_is_float(node->outputs.at[0]->type);
    tosart_op op = node->op;
    switch (ir_op(op)->family) {
    case FAMILY_ELEMENTWISE:
        return (rule){bound_elementwise, elementwise_rounds(node)};
    case FAMILY_CONTRACTION:
        return is_float ? sums : none;
    case FAMILY_WINDOW:
        return is_float && (op == TOSART_OP_AVG_POOL2D || op == TOSART_OP_AVG_POOL2D_ADAPTIVE) ? sums : monotone;
    case FAMILY_REDUCTION:
        if (is_float && (op == TOSART_OP_REDUCE_SUM || op == TOSART_OP_REDUCE_PRODUCT))
            return sums;
        return op == TOSART_OP_ARGMAX || op == TOSART_OP_ARGMIN || op == TOSART_OP_REDUCE_PRODUCT ? none : monotone;
    case FAMILY_LAYOUT:
    case FAMILY_DATA:
        return monotone;
    case FAMILY_OTHER:
        if (op == TOSART_OP_RESIZE)
            return is_float && node->attrs.resize_mode == TOSART_RESIZE_BILINEAR ? sums : monotone;
        return op == TOSART_OP_GATHER || op == TOSART_OP_ROW_GATHER || op == TOSART_OP_SCATTER ? monotone : none;
    case FAMILY_CONTROL:
    case FAMILY_SHAPE:
        break;
    }
    return none;
}

/* No rule says how a result moves with a parameter or an index. */
static bool needs_exact(const ir_node *node, int input) {
    bool is_index = ir_op(node->op)->family == FAMILY_OTHER && input == 1;
    return is_index || ir_is_parameter(node->op, input);
}

/* What can be stored in the type: a result may overflow, or be flushed to zero. */
static interval as_stored(tosart_type type, interval range) {
    double low = rounded_to(type, range.low), high = rounded_to(type, range.high);
    if (isfinite(low) && isfinite(high))
        return allow_flushing(type, range);
    bool has_one_sign = (range.low > 0) == (range.high > 0);
    bool is_certain = low == high || (isnan(low) && isnan(high) && has_one_sign);
    return is_certain ? (interval){low, low} : ANYTHING;
}

/* The result is exact again where nothing is left in doubt, as is usual after a comparison or a cast to integers. */
static tensor_bounds settle(const ir_tensor *tensor, interval *results, arena *scratch) {
    int64_t count = ir_count(tensor);
    bool is_float = type_is_float(tensor->type), is_exact = tensor->type != TOSART_INT64;
    for (int64_t i = 0; i < count; i++) {
        if (is_float)
            results[i] = as_stored(tensor->type, results[i]);
        is_exact &= is_point(results[i]);
    }
    if (!is_exact)
        return (tensor_bounds){.intervals = results};
    void *exact = arena_alloc(scratch, 1, (size_t)ir_bytes(tensor));
    for (int64_t i = 0; i < count; i++)
        if (is_float)
            store_float(tensor->type, exact, i, results[i].low);
        else
            store_int(tensor->type, exact, i, (int64_t)results[i].low);
    return (tensor_bounds){.exact = exact};
}

static tosart_status evaluate_exactly(const bounding *b, tensor_bounds *outputs, ir_checks checks,
                                      tosart_error *error) {
    const ir_node *node = b->node;
    const void **operands = NEW_ARRAY(b->scratch, const void *, node->inputs.count);
    void **results = NEW_ARRAY(b->scratch, void *, node->outputs.count);
    for (int i = 0; i < node->inputs.count; i++) {
        operands[i] = b->inputs[i].exact;
        /* A CUSTOM operator is promised aligned operands. */
        if (node->custom)
            operands[i] = arena_copy(b->scratch, operands[i], (size_t)ir_bytes(node->inputs.at[i]));
    }
    for (int i = 0; i < node->outputs.count; i++)
        outputs[i].exact = results[i] = arena_buffer(b->scratch, (size_t)ir_bytes(node->outputs.at[i]));
    void *working = arena_buffer(b->scratch, reference_scratch_bytes(node));
    return reference_evaluate(node, operands, results, working, checks, error);
}

tosart_status bounds_evaluate(const ir_node *node, const tensor_bounds *inputs, tensor_bounds *outputs,
                              ir_checks checks, arena *scratch, tosart_error *error) {
    bounding b = {node, inputs, scratch};
    rule chosen = rule_for(node);
    bool is_exact = !chosen.rounds, can_bound = chosen.bound;
    for (int i = 0; i < node->inputs.count; i++) {
        is_exact &= inputs[i].exact != NULL;
        can_bound &= inputs[i].exact || (inputs[i].intervals && !needs_exact(node, i));
    }
    for (int i = 0; i < node->outputs.count; i++)
        outputs[i] = (tensor_bounds){0};
    if (is_exact)
        return evaluate_exactly(&b, outputs, checks, error);
    if (chosen.bound && can_bound) {
        interval *results = NEW_ARRAY(scratch, interval, ir_count(node->outputs.at[0]));
        chosen.bound(&b, results);
        outputs[0] = settle(node->outputs.at[0], results, scratch);
    }
    return TOSART_OK;
}
