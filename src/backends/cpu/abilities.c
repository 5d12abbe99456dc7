/* The CPU's answers to the passes and the planner. */
#include "backends/cpu/runtime/program.h"

enum { MIN_NARROW_COLUMNS = 16 };

/* The depthwise kernels add int16 by int8 products in 32 bits. */
bool cpu_accepts(const void *user, const ir_node *node) {
    (void)user;
    if (node->op != TOSART_OP_DEPTHWISE_CONV2D || node->inputs.at[0]->type != TOSART_INT16)
        return true;
    const ir_tensor *weights = node->inputs.at[1];
    return type_bits(weights->type) <= 8 &&
           weights->dims[0] * weights->dims[1] <= INT32_MAX / (2 * INT8_MIN * INT16_MIN);
}

static bool may_use_winograd(const ir_node *product) {
    if (product->op != TOSART_OP_CONV2D || product->attrs.local_bound)
        return false;
    const int64_t *weights = product->inputs.at[1]->dims;
    const int32_t *stride = product->attrs.stride.at;
    if ((weights[1] != 3 && weights[1] != 1) || weights[2] != 3 || stride[0] != 1 || stride[1] != 1)
        return false;
    return weights[3] >= WINOGRAD_MIN_CHANNELS;
}

/* Fewer channels may be gathered from any layout, and fewer columns joined with those of other pixels. */
static bool fills_narrow_panels(const ir_node *product, const gemm_kernel *kernel) {
    const ir_tensor *input = product->inputs.at[0];
    int64_t channels = input->dims[input->rank - 1];
    bool has_columns = product->op == TOSART_OP_MATMUL || product->inputs.at[1]->dims[0] >= MIN_NARROW_COLUMNS;
    return has_columns && channels >= NARROW_BLOCK_UNIT && channels % kernel->kr == 0;
}

/* A kernel for narrow floats serves unless fp32 has a faster way. */
static bool multiplies(const void *facts, const ir_node *product, tosart_type input, tosart_type weights) {
    const kernel_table *kernels = &((const cpu_target *)facts)->kernels;
    const gemm_kernel *kernel = kernel_table_gemm(kernels, input, weights);
    if (!kernel || product->op == TOSART_OP_DEPTHWISE_CONV2D)
        return false;
    if (kernel->widen && !fills_narrow_panels(product, kernel))
        return false;
    /* It may be one of a convolution's groups, which are joined in fp32. */
    if (product->op == TOSART_OP_CONV2D && product->inputs.at[1]->dims[0] == product->inputs.at[1]->dims[3] &&
        kernels->lanes % product->inputs.at[1]->dims[0] == 0)
        return false;
    if (kernel_table_unit_gemm(kernels, input, weights)) {
        const ir_tensor *rows = product->inputs.at[0];
        return rows->dims[rows->rank - 1] >= UNIT_MIN_FLOAT_CHANNELS;
    }
    double winograd_products = WINOGRAD_GAIN * kernels->winograd_floats.terms->products;
    return !may_use_winograd(product) || kernel->products > winograd_products;
}

tosart_status cpu_find_abilities(backend_device *device, arena *memory, tosart_error *error) {
    cpu_target *target = NEW(memory, cpu_target);
    TRY(cpu_target_find(target, error));
    device->abilities =
        (device_abilities){target->kernels.lanes, multiplies, target, NARROW_BLOCK_UNIT, .takes_int64_indices = true};
    return TOSART_OK;
}
