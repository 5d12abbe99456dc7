/* Coded weights stay narrow in memory, and the kernel of the one CONV2D that reads them scales them as it goes.
 *
 * An optimised graph spells them as a CAST_FROM_BLOCK_SCALED that no file can have. Its values, [OC,KH,KW,C], may also
 * be int8. Its scales are [OC,blocks]: fp8ue8m0 for a result in fp32, or else of the result's type. A block is any
 * share of an output channel's weights, or else the whole tensor, whose scales are [1,1]. */
#pragma once

#include "ir/graph.h"

static inline bool ir_decodes_weights(const ir_node *node) {
    return node && node->op == TOSART_OP_CAST_FROM_BLOCK_SCALED && node->inputs.at[0]->rank != node->inputs.at[1]->rank;
}
