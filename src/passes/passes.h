/* Rewrites of a program's graph. A tensor that survives a pass keeps its value. */
#pragma once

#include "ir/abilities.h"
#include "ir/graph.h"

/* Runs every pass. None removes a check that could fail, except with a result that a run never needs. */
tosart_status optimize(ir_graph *graph, const device_abilities *device, tosart_error *error);

/* What a pass needs besides the graph. */
typedef struct pass_context {
    ir_graph *graph;
    arena *scratch; /* released after the pass */
    const device_abilities *device;
} pass_context;

/* Spells products of block-scaled tensors as casts to fp32, which are exact, and plain products. */
void lower_block_scaled(const pass_context *context);
/* Lets products read narrow constants that lie behind a CAST and a scale, where the device can. */
void keep_weights_narrow(const pass_context *context);
/* Spells rare forms of operators through common ones, so that back ends see fewer. */
void lower_variants(const pass_context *context);
/* Computes contractions, pools and resizes of narrow floats in fp32, between CASTs. */
void widen_floats(const pass_context *context);
void fold_constants(const pass_context *context);
/* Removes operators that do nothing, and merges neighbours that act as one. */
void simplify(const pass_context *context);
/* Moves whole regions into the layout of their neighbours, where that leaves TRANSPOSEs in pairs that cancel. */
void choose_layouts(const pass_context *context);
/* Makes one convolution of the many that spell a grouped one, if its groups are narrow. */
void join_groups(const pass_context *context);
/* Computes neighbouring pixels of a convolution with few output channels as the channels of one. */
void join_pixels(const pass_context *context);
/* Lets a REDUCE_SUM down columns read int8 or int16, instead of their widening to int32. */
void narrow_sums(const pass_context *context);
/* Makes a CONCAT of single channels a transposition of their planes. */
void stack_planes(const pass_context *context);
/* Gives the batches of a MATMUL that share a tiled factor one copy of it. */
void share_factors(const pass_context *context);
/* Lets a SCATTER write into a cache as it is laid out, instead of between TRANSPOSEs. */
void scatter_in_layout(const pass_context *context);
/* Spells a channel shuffle in NHWC, between TRANSPOSEs that can cancel. */
void shuffle_in_layout(const pass_context *context);
/* Lets a CONCAT that begins with all the inputs of an earlier one begin with its result. */
void extend_concats(const pass_context *context);
/* Replaces any function of one int8 tensor by a table. */
void build_tables(const pass_context *context);
/* Marks the nodes whose REQUIREs range analysis shows to hold. */
void prove_requirements(const pass_context *context);
void remove_dead_nodes(const pass_context *context);
