#include "random_graphs/oracle.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "reference/reference.h"

enum { MAX_INPUTS = 16, MAX_TURNS = 8, MAX_INEXACT_VALUE = 20000 };

double element_at(const ir_tensor *tensor, const void *data, int64_t index) {
    return type_is_float(tensor->type) ? load_float(tensor->type, data, index)
                                       : (double)load_int(tensor->type, data, index);
}

static void measure(const ir_tensor *tensor, known_value *value) {
    *value = (known_value){.data = value->data};
    for (int64_t i = 0, count = ir_count(tensor); i < count; i++) {
        double size = fabs(element_at(tensor, value->data, i));
        value->has_specials |= !isfinite(size);
        value->has_zeros |= size == 0;
        if (size > value->largest && isfinite(size))
            value->largest = size;
    }
}

known_value *oracle_value(oracle *o, const ir_tensor *tensor) {
    while (o->values.count <= tensor->id)
        PUSH(o->memory, o->values, NULL);
    known_value **value = &o->values.at[tensor->id];
    if (!*value) {
        *value = NEW(o->memory, known_value);
        (*value)->data = arena_alloc(o->memory, 1, (size_t)ir_bytes(tensor));
        if (tensor->data)
            oracle_set(o, tensor, tensor->data);
    }
    return *value;
}

void oracle_set(oracle *o, const ir_tensor *tensor, const void *data) {
    known_value *value = oracle_value(o, tensor);
    memmove(value->data, data, (size_t)ir_bytes(tensor));
    measure(tensor, value);
}

void oracle_copy(oracle *o, const ir_tensor *target, const ir_tensor *source) {
    known_value *value = oracle_value(o, target), copy = *oracle_value(o, source);
    copy.data = memmove(value->data, copy.data, (size_t)ir_bytes(target));
    *value = copy;
}

/* The distance from 1 to the next value. */
static double spacing(tosart_type type) {
    return type == TOSART_FP32      ? FLT_EPSILON
           : type == TOSART_FP16    ? 0x1p-10
           : type == TOSART_BF16    ? 0x1p-7
           : type == TOSART_FP8E4M3 ? 0x1p-3
                                    : 0x1p-2;
}

static bool is_transcendental(tosart_op op) {
    return op == TOSART_OP_EXP || op == TOSART_OP_LOG || op == TOSART_OP_SIN || op == TOSART_OP_COS ||
           op == TOSART_OP_ERF || op == TOSART_OP_TANH || op == TOSART_OP_SIGMOID || op == TOSART_OP_POW;
}

/* What the node itself may add. Sums may be reordered or transformed, and narrow floats are computed in fp32. */
static double rounding_error(oracle *o, const ir_node *node) {
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    double in = oracle_value(o, input)->largest, out = oracle_value(o, output)->largest;
    double stored = spacing(output->type) * (out + (output->type == TOSART_FP16 ? 0x1p-14 : FLT_MIN));
    double terms = (double)ir_count(input) / (double)ir_count(output);
    if (ir_op(node->op)->family == FAMILY_CONTRACTION) {
        const ir_tensor *weights = node->inputs.at[1];
        terms = node->op == TOSART_OP_MATMUL ? (double)weights->dims[1]
                                             : (double)ir_count(weights) / (double)output->dims[output->rank - 1];
        return stored + 64 * FLT_EPSILON * (out + sqrt(terms) * in * oracle_value(o, weights)->largest);
    }
    if (is_transcendental(node->op))
        return stored + 8 * FLT_EPSILON * (out + 1) * (node->op == TOSART_OP_POW ? 8 : 1 + fmin(in, 100));
    switch (node->op) {
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
    case TOSART_OP_MUL:
        return stored;
    case TOSART_OP_RECIPROCAL:
    case TOSART_OP_RSQRT:
        return 3 * stored;
    case TOSART_OP_REDUCE_SUM:
        return stored + FLT_EPSILON * terms * (in + out);
    case TOSART_OP_REDUCE_PRODUCT:
        return stored * terms;
    case TOSART_OP_AVG_POOL2D:
        return stored + FLT_EPSILON * node->attrs.kernel.at[0] * node->attrs.kernel.at[1] * in;
    case TOSART_OP_RESIZE:
        return node->attrs.resize_mode == TOSART_RESIZE_BILINEAR ? stored + 20 * FLT_EPSILON * in : 0;
    case TOSART_OP_CAST:
        return oracle_value(o, input)->error > 0 ? stored : 0;
    default:
        return 0;
    }
}

/* Where the specification allows results that differ by more than rounding. */
static bool is_ambiguous(oracle *o, const ir_node *node) {
    const known_value *first = oracle_value(o, node->inputs.at[0]);
    const known_value *second = oracle_value(o, node->inputs.at[node->inputs.count > 1]);
    switch (node->op) {
    case TOSART_OP_EQUAL:
    case TOSART_OP_ARGMAX:
        return first->error > 0 || second->error > 0;
    case TOSART_OP_RECIPROCAL:
    case TOSART_OP_RSQRT:
        return first->has_zeros; /* which may have either sign */
    case TOSART_OP_CAST:
        return first->has_specials && !type_is_float(node->outputs.at[0]->type);
    case TOSART_OP_SIN:
    case TOSART_OP_COS:
        return first->largest > 100;
    case TOSART_OP_REDUCE_PRODUCT:
        return first->has_specials || pow(first->largest, (double)node->inputs.at[0]->dims[node->attrs.axis]) > 1e4;
    case TOSART_OP_RESIZE:
        return first->has_specials && node->attrs.resize_mode == TOSART_RESIZE_BILINEAR;
    case TOSART_OP_MATMUL:
        return false;
    default:
        return ir_op(node->op)->family == FAMILY_CONTRACTION &&
               (second->has_specials || (first->has_specials && !node->attrs.local_bound));
    }
}

static double distance(double a, double b) {
    return a == b || (isnan(a) && isnan(b)) ? 0 : isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

/* Evaluates the node with each inexact input moved up or down, as the bits of `directions` say. */
static double movement(oracle *o, const ir_node *node, unsigned directions, arena *scratch) {
    const void *inputs[MAX_INPUTS];
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        const known_value *value = oracle_value(o, input);
        inputs[i] = value->data;
        if (value->error == 0)
            continue;
        void *moved = arena_alloc(scratch, 1, (size_t)ir_bytes(input));
        double step = directions & 1 ? value->error : -value->error;
        for (int64_t e = 0, count = ir_count(input); e < count; e++)
            store_float(input->type, moved, e, load_float(input->type, value->data, e) + step);
        inputs[i] = moved;
        directions >>= 1;
    }
    const ir_tensor *output = node->outputs.at[0];
    void *result = arena_alloc(scratch, 1, (size_t)ir_bytes(output));
    if (reference_evaluate(node, inputs, &result, arena_alloc(scratch, 1, reference_scratch_bytes(node)), o->checks,
                           NULL))
        return INFINITY;
    const void *centre = oracle_value(o, output)->data;
    double most = 0;
    for (int64_t e = 0, count = ir_count(output); e < count; e++) {
        double moved = distance(element_at(output, result, e), element_at(output, centre, e));
        most = moved > most ? moved : most;
    }
    return most;
}

/* Whether each output element is one of the inputs' elements, or its negation. */
static bool only_selects(const ir_node *node) {
    tosart_op op = node->op;
    return ir_op(op)->family == FAMILY_LAYOUT || op == TOSART_OP_GATHER || op == TOSART_OP_SCATTER ||
           op == TOSART_OP_SELECT || op == TOSART_OP_MAXIMUM || op == TOSART_OP_MINIMUM || op == TOSART_OP_CLAMP ||
           op == TOSART_OP_ABS || op == TOSART_OP_NEGATE || op == TOSART_OP_MAX_POOL2D || op == TOSART_OP_REDUCE_MAX ||
           op == TOSART_OP_REDUCE_MIN;
}

static verdict bound_error(oracle *o, const ir_node *node, arena *scratch) {
    const ir_tensor *output = node->outputs.at[0];
    known_value *value = oracle_value(o, output);
    int inexact = 0;
    for (int i = 0; i < node->inputs.count; i++) {
        double error = oracle_value(o, node->inputs.at[i])->error;
        inexact += error > 0;
        value->error = fmax(value->error, error);
    }
    if (only_selects(node))
        return STABLE;
    double moved = 0;
    for (unsigned directions = 0; inexact && directions < 1u << inexact; directions++)
        moved = fmax(moved, movement(o, node, directions, scratch));
    bool jumps = !type_is_float(output->type) || node->op == TOSART_OP_FLOOR || node->op == TOSART_OP_CEIL;
    if (jumps) {
        value->error = 0;
        return moved > 0 ? UNSTABLE : STABLE;
    }
    /* Errors of one sign can cancel in a sum of products, where errors of mixed signs do not. */
    double margin = ir_op(node->op)->family == FAMILY_ELEMENTWISE ? 1.25 : 4;
    value->error = margin * moved + rounding_error(o, node);
    if (inexact && ir_op(node->op)->family == FAMILY_CONTRACTION)
        value->error += oracle_value(o, node->inputs.at[0])->error * oracle_value(o, node->inputs.at[1])->largest * 8 +
                        oracle_value(o, node->inputs.at[1])->error * oracle_value(o, node->inputs.at[0])->largest * 8;
    bool is_tame = value->largest < MAX_INEXACT_VALUE && value->error < value->largest / 8;
    return value->error == 0 || is_tame ? STABLE : UNSTABLE;
}

static verdict compute(oracle *o, const ir_node *node, arena *scratch) {
    const void *inputs[MAX_INPUTS];
    bool had_specials = false, is_exact = true;
    for (int i = 0; i < node->inputs.count; i++) {
        const known_value *input = oracle_value(o, node->inputs.at[i]);
        inputs[i] = input->data;
        had_specials |= input->has_specials;
        is_exact &= input->error == 0;
    }
    const ir_tensor *output = node->outputs.at[0];
    known_value *value = oracle_value(o, output);
    void *working = arena_alloc(scratch, 1, reference_scratch_bytes(node));
    if (reference_evaluate(node, inputs, &value->data, working, o->checks, NULL)) {
        o->broken = node;
        return is_exact ? UNPREDICTABLE : UNSTABLE;
    }
    if (type_is_float(node->inputs.at[0]->type) && is_ambiguous(o, node))
        return UNSTABLE;
    measure(output, value);
    /* An overflow may or may not happen in a wider intermediate. */
    if (value->has_specials && !had_specials && node->op != TOSART_OP_CAST)
        return UNSTABLE;
    return type_is_float(node->inputs.at[0]->type) || type_is_float(output->type) ? bound_error(o, node, scratch)
                                                                                  : STABLE;
}

static void copy_all(oracle *o, const ir_tensors *targets, ir_tensor *const *sources) {
    for (int i = 0; i < targets->count; i++)
        oracle_copy(o, targets->at[i], sources[i]);
}

static verdict call(oracle *o, const ir_block *block, ir_tensor *const *arguments) {
    copy_all(o, &block->inputs, arguments);
    return oracle_run(o, block);
}

static verdict run_loop(oracle *o, const ir_node *node) {
    const ir_block *condition = node->attrs.blocks[0], *body = node->attrs.blocks[1];
    copy_all(o, &node->outputs, node->inputs.at);
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        verdict result = call(o, condition, node->outputs.at);
        if (result != STABLE || oracle_value(o, condition->outputs.at[0])->largest == 0)
            return result;
        if ((result = call(o, body, node->outputs.at)) != STABLE)
            return result;
        copy_all(o, &node->outputs, body->outputs.at);
    }
    return UNSTABLE;
}

verdict oracle_evaluate(oracle *o, const ir_node *node) {
    if (!node->inputs.count)
        return STABLE;
    if (ir_op(node->op)->family == FAMILY_DATA) {
        oracle_copy(o, node->outputs.at[0], node->inputs.at[0]);
        return STABLE;
    }
    if (node->op == TOSART_OP_WHILE_LOOP)
        return run_loop(o, node);
    if (node->op == TOSART_OP_COND_IF) {
        const ir_block *branch = node->attrs.blocks[oracle_value(o, node->inputs.at[0])->largest == 0 ? 1 : 0];
        verdict result = call(o, branch, node->inputs.at + 1);
        copy_all(o, &node->outputs, branch->outputs.at);
        return result;
    }
    arena scratch = {0};
    verdict result = compute(o, node, &scratch);
    arena_release(&scratch);
    return result;
}

verdict oracle_run(oracle *o, const ir_block *block) {
    verdict result = STABLE;
    for (int n = 0; n < block->nodes.count && result == STABLE; n++)
        result = oracle_evaluate(o, block->nodes.at[n]);
    return result;
}

int64_t find_difference(const ir_tensor *tensor, const void *actual, const known_value *expected) {
    if (!memcmp(actual, expected->data, (size_t)ir_bytes(tensor)))
        return -1;
    for (int64_t i = 0, count = ir_count(tensor); i < count; i++)
        if (distance(element_at(tensor, actual, i), element_at(tensor, expected->data, i)) > expected->error)
            return i;
    return -1;
}
