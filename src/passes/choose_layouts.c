/* A region is a connected set of nodes that work in any order of axes. Exporters that think in NCHW leave such
 * regions between TRANSPOSEs, so each is flipped as a whole where that spares more bytes of transposing than it adds.
 * So is a region that reduces very short rows, which would leave most of each vector idle. */
#include <string.h>

#include "ir/queries.h"
#include "passes/rewrite.h"

/* One for each tensor. Regions are kept as a union-find over their nodes' outputs. */
typedef struct region {
    int parent;
    bool is_member;      /* the tensor is written inside a region */
    bool leaves;         /* and is needed outside it in its present layout */
    bool per_channel;    /* the region's last axis must stay last */
    const int32_t *flip; /* the TRANSPOSE from the present layout to the candidate */
    int64_t flip_bytes;  /* of the tensor that suggested it */
    double gain;
    /* The tensor as a region last flipped it, which that region's other nodes in the block share. */
    ir_tensor *flipped;
    const struct region *flipped_by;
    const ir_block *flipped_in;
} region;

static bool works_in_any_layout(const ir_node *node) {
    bool any_layout = ir_op(node->op)->family == FAMILY_ELEMENTWISE || ir_has_trait(node->op, TRAIT_ANY_LAYOUT);
    return any_layout && ir_has_plain_operands(node, TOSART_MAX_RANK);
}

static region *region_of(region *regions, const ir_tensor *tensor) {
    int id = tensor->id;
    while (regions[id].parent != id)
        id = regions[id].parent = regions[regions[id].parent].parent;
    return &regions[id];
}

static void invert(int rank, const int32_t *perms, int32_t *inverse) {
    for (int axis = 0; axis < rank; axis++)
        inverse[perms[axis]] = axis;
}

static bool is_data(const ir_node *node, int input) {
    return !ir_is_parameter(node->op, input) && !ir_is_constant(node->inputs.at[input]);
}

static bool find_regions(rewriter *sweep, ir_node *node) {
    region *regions = sweep->user;
    if (!works_in_any_layout(node))
        return false;
    const ir_tensor *output = node->outputs.at[0];
    regions[output->id] = (region){.parent = output->id, .is_member = true};
    for (int i = 0; i < node->inputs.count; i++)
        if (is_data(node, i) && regions[node->inputs.at[i]->id].is_member)
            region_of(regions, node->inputs.at[i])->parent = output->id;
    return false;
}

static void suggest(rewriter *sweep, region *owner, const ir_tensor *tensor, const int32_t *flip) {
    if (ir_bytes(tensor) > owner->flip_bytes) {
        owner->flip = arena_copy(sweep->context->scratch, flip, (size_t)tensor->rank * sizeof *flip);
        owner->flip_bytes = ir_bytes(tensor);
    }
}

/* Flipping spares a TRANSPOSE at the border that is the flip itself, and adds one where there was none. */
static void weigh(region *owner, const ir_tensor *tensor, const int32_t *flip) {
    if (!flip)
        owner->gain -= (double)ir_bytes(tensor);
    else if (owner->flip && !memcmp(flip, owner->flip, (size_t)tensor->rank * sizeof *flip))
        owner->gain += (double)ir_bytes(tensor);
}

static void visit_border(rewriter *sweep, region *owner, const ir_tensor *tensor, const int32_t *flip, bool weighing) {
    if (weighing)
        weigh(owner, tensor, flip);
    else if (flip)
        suggest(sweep, owner, tensor, flip);
}

static void visit_borders(rewriter *sweep, const ir_node *node, bool weighing) {
    region *regions = sweep->user;
    region *inside = regions[node->outputs.at[0]->id].is_member ? region_of(regions, node->outputs.at[0]) : NULL;
    if (inside)
        inside->per_channel |= node->attrs.per_channel;
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        region *entry = &regions[input->id];
        if (inside && !entry->is_member && is_data(node, i)) {
            int32_t flip[TOSART_MAX_RANK];
            const ir_node *transpose = produced_by(input, TOSART_OP_TRANSPOSE);
            if (transpose)
                invert(input->rank, transpose->attrs.perms.at, flip);
            visit_border(sweep, inside, input, transpose ? flip : NULL, weighing);
        } else if (!inside && entry->is_member && node->op == TOSART_OP_TRANSPOSE) {
            visit_border(sweep, region_of(regions, input), input, node->attrs.perms.at, weighing);
        } else if (!inside && entry->is_member) {
            entry->leaves = true;
        }
    }
}

static bool reduces_short_rows(const rewriter *sweep, const ir_node *node) {
    enum { SHORT_ROW = 4, MANY_ROWS = 256 };
    const region *regions = sweep->user;
    const ir_tensor *output = node->outputs.at[0];
    if (ir_op(node->op)->family != FAMILY_REDUCTION || !regions[output->id].is_member)
        return false;
    int64_t length = node->inputs.at[0]->dims[node->attrs.axis];
    return node->attrs.axis == output->rank - 1 && length > 1 && length <= SHORT_ROW && ir_count(output) >= MANY_ROWS;
}

/* Any TRANSPOSE at the border is a better candidate. */
static void suggest_columns(rewriter *sweep, region *owner, int rank) {
    if (owner->flip)
        return;
    int32_t *flip = NEW_ARRAY(sweep->context->scratch, int32_t, rank);
    for (int axis = 0; axis < rank; axis++)
        flip[axis] = (axis + rank - 1) % rank;
    owner->flip = flip;
}

static bool find_candidates(rewriter *sweep, ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    visit_borders(sweep, node, false);
    if (reduces_short_rows(sweep, node))
        suggest_columns(sweep, region_of(sweep->user, output), output->rank);
    return false;
}

static bool weigh_candidates(rewriter *sweep, ir_node *node) {
    /* What such a reduction costs, in transpositions of its input. */
    static const double SHORT_ROWS_COST = 2;
    const ir_tensor *output = node->outputs.at[0];
    visit_borders(sweep, node, true);
    if (!reduces_short_rows(sweep, node))
        return false;
    region *owner = region_of(sweep->user, output);
    if (owner->flip[output->rank - 1] != output->rank - 1)
        owner->gain += SHORT_ROWS_COST * (double)ir_bytes(node->inputs.at[0]);
    return false;
}

/* A shape operand holds one value for each axis, or two for PAD. */
static ir_tensor *flip_shape(rewriter *sweep, const ir_tensor *shape, int rank, const int32_t *flip) {
    int64_t values[2 * TOSART_MAX_RANK];
    int each = (int)ir_count(shape) / rank;
    for (int i = 0; i < each * rank; i++)
        values[i] = ir_int_at(shape, flip[i / each] * each + i % each);
    return emit_shape(sweep, each * rank, values);
}

static ir_tensor *flip_operand(rewriter *sweep, const region *owner, ir_tensor *tensor) {
    region *entry = (region *)sweep->user + tensor->id;
    if (entry->flipped_by != owner || entry->flipped_in != sweep->block) {
        entry->flipped = emit_transpose(sweep, tensor, owner->flip);
        entry->flipped_by = owner;
        entry->flipped_in = sweep->block;
    }
    return entry->flipped;
}

/* Wraps the node in TRANSPOSEs; simplify() then cancels those inside the region and at its borders. */
static bool flip_node(rewriter *sweep, ir_node *node) {
    region *regions = sweep->user;
    ir_tensor *output = node->outputs.at[0];
    if (!regions[output->id].is_member)
        return false;
    const region *owner = region_of(regions, output);
    int rank = output->rank;
    if (owner->gain <= 0 || rank < 2 || (owner->per_channel && owner->flip[rank - 1] != rank - 1))
        return false;
    int32_t back[TOSART_MAX_RANK];
    int64_t dims[TOSART_MAX_RANK];
    invert(rank, owner->flip, back);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = output->dims[owner->flip[axis]];
    for (int i = 0; i < node->inputs.count; i++) {
        ir_tensor **input = &node->inputs.at[i];
        if (!ir_is_parameter(node->op, i))
            *input = flip_operand(sweep, owner, *input);
        else if ((*input)->type == TOSART_SHAPE)
            *input = flip_shape(sweep, *input, rank, owner->flip);
    }
    if (ir_op(node->op)->attributes & ATTR_AXIS)
        node->attrs.axis = back[node->attrs.axis];
    ir_tensor *flipped = emit_tensor(sweep, output->type, rank, dims);
    emit_copy(sweep, flipped);
    emit_node(sweep, TOSART_OP_TRANSPOSE, 1, &flipped, output)->attrs.perms = ir_copy_ints(sweep->graph, rank, back);
    return true;
}

void choose_layouts(const pass_context *context) {
    const ir_graph *graph = context->graph;
    region *regions = NEW_ARRAY(context->scratch, region, graph->tensors.count);
    rewrite(context, find_regions, regions);
    rewrite(context, find_candidates, regions);
    rewrite(context, weigh_candidates, regions);
    for (int i = 0; i < graph->main->outputs.count; i++)
        regions[graph->main->outputs.at[i]->id].leaves = true;
    for (int id = 0; id < graph->tensors.count; id++)
        if (regions[id].is_member && regions[id].leaves)
            weigh(region_of(regions, graph->tensors.at[id]), graph->tensors.at[id], NULL);
    rewrite(context, flip_node, regions);
}
