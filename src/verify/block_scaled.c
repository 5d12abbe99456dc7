/* Scales that are a tensor of their own. */
#include <string.h>

#include "verify/rules.h"

void check_scales(checker *c, ir_tensor *scales, const ir_tensor *values) {
    int rank = values->rank, block_size = c->node->attrs.block_size;
    if (!EXPECT(c, rank >= 1, values, "scaled values must have an axis", "the rank is 0") ||
        !expect_blocks(c, values, values->dims[rank - 1], block_size))
        return;
    int64_t dims[TOSART_MAX_RANK];
    memcpy(dims, values->dims, (size_t)rank * sizeof *dims);
    if (dims[rank - 1] != UNKNOWN)
        dims[rank - 1] /= block_size;
    if (scales->producer == c->node)
        derive(c, scales, rank, dims);
    else
        expect_shape(c, scales, rank, dims, "there must be one scale for each block of values");
}

void check_scaled_cast(checker *c) {
    derive_like(c, output(c, 0), input(c, 0));
    if (expect_block_size(c))
        check_scales(c, c->node->op == TOSART_OP_CAST_TO_BLOCK_SCALED ? output(c, 1) : input(c, 1), input(c, 0));
}
