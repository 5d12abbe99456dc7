/* Sends a node to its operator's family. */
#include "reference/evaluation.h"

typedef struct implementation {
    void (*run)(evaluation *e);
    int64_t (*scratch_doubles)(const ir_node *node);
} implementation;

static void evaluate_custom(evaluation *e) {
    const ir_custom *custom = e->node->custom;
    if (!custom) {
        e->status = ir_fail(e->error, TOSART_UNSUPPORTED, e->node, "no implementation is bound to it");
        return;
    }
    tosart_error cause = {0};
    tosart_status status = custom->op.run(custom->op.user, custom->state, &custom->node, e->inputs, e->outputs, &cause);
    if (status != TOSART_OK)
        e->status =
            ir_fail(e->error, status, e->node, "operator '%s' of domain '%s' failed: %.*s", custom->node.operator_name,
                    custom->node.domain_name, (int)sizeof cause.message, cause.message);
}

/* Operators that their family does not compute, or that have none. */
static const implementation by_operator[TOSART_OP_COUNT] = {
    [TOSART_OP_MATMUL] = {evaluate_matmul, matmul_scratch},
    [TOSART_OP_MATMUL_T] = {evaluate_matmul, matmul_scratch},
    [TOSART_OP_MATMUL_T_BLOCK_SCALED] = {evaluate_matmul, matmul_scratch},
    [TOSART_OP_CONV2D_BLOCK_SCALED] = {evaluate_convolution, convolution_scratch},
    [TOSART_OP_FFT2D] = {evaluate_fft, fft_scratch},
    [TOSART_OP_RFFT2D] = {evaluate_fft, fft_scratch},
    [TOSART_OP_RESCALE] = {.run = evaluate_rescale},
    [TOSART_OP_CAST] = {.run = evaluate_cast},
    [TOSART_OP_CAST_FROM_BLOCK_SCALED] = {.run = evaluate_cast},
    [TOSART_OP_CAST_TO_BLOCK_SCALED] = {.run = evaluate_cast},
    [TOSART_OP_RESIZE] = {.run = evaluate_resize},
    [TOSART_OP_GATHER] = {.run = evaluate_gather},
    [TOSART_OP_ROW_GATHER] = {.run = evaluate_gather},
    [TOSART_OP_ROW_GATHER_BLOCK_SCALED] = {.run = evaluate_gather},
    [TOSART_OP_SCATTER] = {evaluate_scatter, scatter_scratch},
    [TOSART_OP_RESHAPE_BLOCK_SCALED] = {.run = evaluate_layout},
    [TOSART_OP_VARIABLE_READ] = {.run = evaluate_layout},
    [TOSART_OP_VARIABLE_WRITE] = {.run = evaluate_layout},
    [TOSART_OP_CUSTOM] = {.run = evaluate_custom},
};

static implementation implementation_of(tosart_op op) {
    if (by_operator[op].run)
        return by_operator[op];
    switch (ir_op(op)->family) {
    case FAMILY_ELEMENTWISE:
        return (implementation){.run = evaluate_elementwise};
    case FAMILY_REDUCTION:
        return (implementation){.run = evaluate_reduction};
    case FAMILY_CONTRACTION:
        return (implementation){evaluate_convolution, convolution_scratch};
    case FAMILY_WINDOW:
        return (implementation){.run = evaluate_pool};
    case FAMILY_LAYOUT:
        return (implementation){.run = evaluate_layout};
    case FAMILY_OTHER:
    case FAMILY_DATA:
    case FAMILY_CONTROL:
    case FAMILY_SHAPE:
        break;
    }
    return (implementation){.run = report_unknown_operator};
}

/* The verifier has seen constant zero points; these are the ones that arrive with a run. */
static tosart_status check_zero_point(const evaluation *e, int index, bool is_unsigned) {
    const ir_tensor *tensor = input_of(e, index);
    if (tensor->type == TOSART_INT8 || ir_is_constant(tensor))
        return TOSART_OK;
    double value;
    tosart_to_doubles(tensor->type, e->inputs[index], 1, &value);
    if (value == 0 || (is_unsigned && value == INT16_MIN))
        return TOSART_OK;
    return ir_fail(e->error, TOSART_INVALID_GRAPH, e->node, "zero point '%s' must be 0%s for %s, but is %g",
                   tensor->name, is_unsigned ? " or 32768" : "", tosart_type_name(tensor->type), value);
}

tosart_status evaluate(evaluation *e) {
    int zero_points = ir_zero_points(e->node->op);
    if (e->checks != CHECK_NONE && zero_points) {
        TRY(check_zero_point(e, zero_points, e->node->attrs.input_unsigned));
        TRY(check_zero_point(e, zero_points + 1, e->node->attrs.output_unsigned));
    }
    implementation_of(e->node->op).run(e);
    return e->status;
}

size_t reference_scratch_bytes(const ir_node *node) {
    implementation chosen = implementation_of(node->op);
    return chosen.scratch_doubles ? (size_t)saturating_mul(chosen.scratch_doubles(node), sizeof(double)) : 0;
}

tosart_status reference_evaluate(const ir_node *node, const void *const *inputs, void *const *outputs, void *scratch,
                                 ir_checks checks, tosart_error *error) {
    return evaluate(&(evaluation){node, inputs, outputs, scratch, checks, .error = error});
}
