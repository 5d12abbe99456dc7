/* Lifts operators from before 1.0 to today's. */
#pragma once

#include "formats/tosa/legacy/old_schema.h"
#include "formats/tosa/read/source.h"

/* `node` has the operands that the file gives it, and `op` is its table. Appends it to `block`, after any nodes that
 * it needs; some operators get further nodes after them. */
tosart_status lift_node(tosa_source *source, ir_block *block, fb_table op, ir_node *node);

/* The rest is for the rewrites. The node has an input and an output. */
typedef struct lifter {
    tosa_source *source;
    ir_block *block;
    ir_node *node;
    old_attribute attribute;
    fb_table quant_info;
    const char *name; /* of the node's output, which new tensors are named after */
} lifter;

/* lift_nodes.c. Each adds to the block, under a name that ends with `role`. */
ir_tensor *lift_tensor(lifter *lift, const char *role, tosart_type type, int rank, const int64_t *dims);
/* A constant, whose zeroed elements are for the caller to fill. */
ir_tensor *lift_constant(lifter *lift, const char *role, tosart_type type, int rank, const int64_t *dims,
                         void **elements);
ir_tensor *lift_shape(lifter *lift, const char *role, int count, const int64_t *values);
/* Appends a node that comes from the lifted one, and returns `output`. */
ir_tensor *lift_apply(lifter *lift, tosart_op op, int input_count, ir_tensor *const *inputs, ir_tensor *output);
/* For a static input, `dims` has as many elements. */
ir_tensor *lift_reshape(lifter *lift, const char *role, ir_tensor *input, int rank, const int64_t *dims);

/* lift_convolution.c. The last one appends the node. */
void lift_narrow_operands(lifter *lift);
void lift_transpose_conv_0_30(lifter *lift);
tosart_status lift_fully_connected(lifter *lift);

/* lift_resize.c. It appends the node, or others in its place. */
tosart_status lift_resize_0_30(lifter *lift);
