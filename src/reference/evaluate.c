/* Sends a node to its operator's family. */
#include "reference/evaluation.h"

typedef struct implementation {
    void (*run)(evaluation *e);
    int64_t (*scratch_doubles)(const ir_node *node);
    int zero_points; /* the first of two operands that must be 0 unless they are int8; 0 if there are none */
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

static void evaluate_nothing(evaluation *e) {
    e->status = ir_fail(e->error, TOSART_UNSUPPORTED, e->node, "it cannot be computed on its own");
}

static implementation implementation_of(tosart_op op) {
    switch (op) {
    case TOSART_OP_CONV2D:
    case TOSART_OP_CONV3D:
    case TOSART_OP_DEPTHWISE_CONV2D:
    case TOSART_OP_TRANSPOSE_CONV2D:
        return (implementation){evaluate_convolution, convolution_scratch, .zero_points = 3};
    case TOSART_OP_CONV2D_BLOCK_SCALED:
        return (implementation){evaluate_convolution, .scratch_doubles = convolution_scratch};
    case TOSART_OP_MATMUL:
    case TOSART_OP_MATMUL_T:
        return (implementation){evaluate_matmul, matmul_scratch, .zero_points = 2};
    case TOSART_OP_MATMUL_T_BLOCK_SCALED:
        return (implementation){evaluate_matmul, .scratch_doubles = matmul_scratch};
    case TOSART_OP_AVG_POOL2D:
    case TOSART_OP_AVG_POOL2D_ADAPTIVE:
        return (implementation){evaluate_pool, .zero_points = 1};
    case TOSART_OP_MAX_POOL2D:
    case TOSART_OP_MAX_POOL2D_ADAPTIVE:
        return (implementation){.run = evaluate_pool};
    case TOSART_OP_FFT2D:
    case TOSART_OP_RFFT2D:
        return (implementation){evaluate_fft, .scratch_doubles = fft_scratch};
    case TOSART_OP_NEGATE:
        return (implementation){evaluate_elementwise, .zero_points = 1};
    case TOSART_OP_RESCALE:
        return (implementation){.run = evaluate_rescale};
    case TOSART_OP_CAST:
    case TOSART_OP_CAST_FROM_BLOCK_SCALED:
    case TOSART_OP_CAST_TO_BLOCK_SCALED:
        return (implementation){.run = evaluate_cast};
    case TOSART_OP_RESIZE:
        return (implementation){.run = evaluate_resize};
    case TOSART_OP_GATHER:
    case TOSART_OP_ROW_GATHER:
    case TOSART_OP_ROW_GATHER_BLOCK_SCALED:
        return (implementation){.run = evaluate_gather};
    case TOSART_OP_SCATTER:
        return (implementation){evaluate_scatter, .scratch_doubles = scatter_scratch};
    case TOSART_OP_RESHAPE_BLOCK_SCALED:
    case TOSART_OP_VARIABLE_READ:
    case TOSART_OP_VARIABLE_WRITE:
        return (implementation){.run = evaluate_layout};
    case TOSART_OP_CUSTOM:
        return (implementation){.run = evaluate_custom};
    default:
        break;
    }
    switch (ir_op(op)->family) {
    case FAMILY_ELEMENTWISE:
        return (implementation){.run = evaluate_elementwise};
    case FAMILY_REDUCTION:
        return (implementation){.run = evaluate_reduction};
    case FAMILY_LAYOUT:
        return (implementation){.run = evaluate_layout};
    default:
        return (implementation){.run = evaluate_nothing};
    }
}

/* The verifier has seen constant zero points; these are the ones that arrive with a run. */
static tosart_status check_zero_point(const evaluation *e, int index) {
    const ir_tensor *tensor = input_of(e, index);
    double value;
    tosart_to_doubles(tensor->type, e->inputs[index], 1, &value);
    if (value == 0 || tensor->type == TOSART_INT8 || ir_is_constant(tensor))
        return TOSART_OK;
    return ir_fail(e->error, TOSART_INVALID_GRAPH, e->node, "zero point '%s' must be 0 for %s, but is %g", tensor->name,
                   tosart_type_name(tensor->type), value);
}

tosart_status evaluate(evaluation *e) {
    implementation chosen = implementation_of(e->node->op);
    if (e->strict && chosen.zero_points) {
        TRY(check_zero_point(e, chosen.zero_points));
        TRY(check_zero_point(e, chosen.zero_points + 1));
    }
    chosen.run(e);
    return e->status;
}

size_t reference_scratch_bytes(const ir_node *node) {
    implementation chosen = implementation_of(node->op);
    return chosen.scratch_doubles ? (size_t)saturating_mul(chosen.scratch_doubles(node), sizeof(double)) : 0;
}

tosart_status reference_evaluate(const ir_node *node, const void *const *inputs, void *const *outputs, void *scratch,
                                 bool strict, tosart_error *error) {
    return evaluate(&(evaluation){node, inputs, outputs, scratch, strict, .error = error});
}
