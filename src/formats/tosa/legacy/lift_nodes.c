/* Makes the tensors and nodes that rewrites of old operators add. */
#include <string.h>

#include "formats/tosa/legacy/lift.h"

ir_tensor *lift_tensor(lifter *lift, const char *role, tosart_type type, int rank, const int64_t *dims) {
    tosa_source *source = lift->source;
    const char *name = names_invent(&source->scratch, &source->tensor_names, &source->graph->memory, lift->name, role);
    return ir_add_tensor(source->graph, lift->block, name, type, rank, dims);
}

ir_tensor *lift_apply(lifter *lift, tosart_op op, int input_count, ir_tensor *const *inputs, ir_tensor *output) {
    ir_add_node(lift->source->graph, lift->block, op, input_count, inputs, output);
    return output;
}

ir_tensor *lift_constant(lifter *lift, const char *role, tosart_type type, int rank, const int64_t *dims,
                         void **elements) {
    ir_tensor *constant = lift_tensor(lift, role, type, rank, dims);
    constant->data = *elements = arena_alloc(&lift->source->graph->memory, 1, (size_t)ir_bytes(constant));
    return lift_apply(lift, tosa_constant_op(type), 0, NULL, constant);
}

ir_tensor *lift_shape(lifter *lift, const char *role, int count, const int64_t *values) {
    void *elements;
    ir_tensor *shape = lift_constant(lift, role, TOSART_SHAPE, 1, &(int64_t){count}, &elements);
    memcpy(elements, values, (size_t)count * sizeof *values);
    return shape;
}

ir_tensor *lift_reshape(lifter *lift, const char *role, ir_tensor *input, int rank, const int64_t *dims) {
    /* Today's RESHAPE does not take int4, which weights may be. */
    if (ir_is_constant(input) && !input->block_size) {
        ir_tensor *constant = lift_tensor(lift, role, input->type, rank, dims);
        constant->data = input->data;
        return lift_apply(lift, TOSART_OP_CONST, 0, NULL, constant);
    }
    ir_tensor *inputs[] = {input, lift_shape(lift, "shape", rank, dims)};
    return lift_apply(lift, TOSART_OP_RESHAPE, 2, inputs, lift_tensor(lift, role, input->type, rank, dims));
}
