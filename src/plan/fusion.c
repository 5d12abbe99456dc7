/* Decides which nodes share a step. Going backwards, a node joins a fusion if all its readers are in that fusion, so a
 * fusion stores one tensor, runs where its last node stood, and cannot form a cycle. */
#include "ir/coded_weights.h"
#include "ir/queries.h"
#include "plan/planner.h"
#include "plan/tuned.h"

/* Below this an epilogue's rows are too short for vectors, and a separate pass over the whole result is faster. */
enum { MIN_EPILOGUE_COLUMNS = 8 };
/* A longer row that is the whole tensor would keep a fusion from being cut into blocks, or from being an epilogue. */
enum { MAX_LONE_ROW = 1024 };

int64_t reduced_row_length(const ir_node *node) {
    if (ir_op(node->op)->family != FAMILY_REDUCTION || ir_has_trait(node->op, TRAIT_GIVES_INDEX))
        return 0;
    const ir_tensor *input = node->inputs.at[0];
    for (int axis = node->attrs.axis + 1; axis < input->rank; axis++)
        if (input->dims[axis] != 1)
            return 0;
    return input->dims[node->attrs.axis] > 1 ? input->dims[node->attrs.axis] : 0;
}

static bool computes_in_expression(const ir_node *node) {
    return ir_op(node->op)->family == FAMILY_ELEMENTWISE || reduced_row_length(node);
}

static bool is_core(const ir_node *node) {
    ir_family family = ir_op(node->op)->family;
    return family == FAMILY_CONTRACTION || family == FAMILY_WINDOW || node->op == TOSART_OP_RESIZE ||
           (family == FAMILY_REDUCTION && !reduced_row_length(node));
}

bool plan_can_finish_with(const ir_node *rescale) {
    const ir_tensor *multipliers = rescale->inputs.at[1], *shifts = rescale->inputs.at[2];
    for (int64_t i = 0; i < ir_count(shifts); i++)
        if (ir_int_at(multipliers, i) < 0 || ir_int_at(shifts, i) < 2 || ir_int_at(shifts, i) > 62)
            return false;
    return !rescale->attrs.input_unsigned && !rescale->attrs.output_unsigned && !ir_int_at(rescale->inputs.at[3], 0);
}

/* Makes a RESCALE or CLAMP part of the contraction before it, where that is possible. */
static bool extend_core(planner *p, const ir_node *node) {
    const tensor_state *input = state_of(p, node->inputs.at[0]);
    core *kernel = input->core;
    if (!kernel || input->uses != 1 || input->stored || input->block != p->block || kernel->clamp ||
        ir_op(kernel->node->op)->family != FAMILY_CONTRACTION)
        return false;
    if (node->op == TOSART_OP_RESCALE && !kernel->rescale && plan_can_finish_with(node))
        kernel->rescale = node;
    else if (node->op == TOSART_OP_CLAMP &&
             (kernel->rescale || (kernel->result->type == TOSART_FP32 && node->attrs.nan_mode != TOSART_NAN_IGNORE)))
        kernel->clamp = node;
    else
        return false;
    kernel->result = node->outputs.at[0];
    state_of(p, kernel->result)->core = kernel;
    return true;
}

static void store_inputs(planner *p, const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        state_of(p, node->inputs.at[i])->stored = true;
}

static void find_row_length(planner *p, const ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    tensor_state *state = state_of(p, output);
    state->row_length = reduced_row_length(node);
    for (int i = 0; i < node->inputs.count && !state->row_length; i++)
        if (ir_count(node->inputs.at[i]) == ir_count(output))
            state->row_length = state_of(p, node->inputs.at[i])->row_length;
}

static bool are_coded(const ir_tensor *weights) {
    const ir_node *decoder = weights->producer;
    return ir_decodes_weights(decoder) && ir_is_constant(decoder->inputs.at[0]) &&
           ir_is_constant(decoder->inputs.at[1]);
}

static void classify(planner *p, const ir_node *node) {
    ir_tensor *output = node->outputs.at[0];
    tensor_state *state = state_of(p, output);
    bool accepted = !p->options->accepts || p->options->accepts(p->options->user, node);
    state->tuned = accepted && plan_node_is_tuned(node, p->options->device) && !may_saturate(p, node);
    /* A guard reads the node's inputs. */
    if (needs_guard(p, node))
        store_inputs(p, node);
    bool finishes =
        needs_check(p, node) ? finish_can_check(node) : node->op == TOSART_OP_RESCALE || node->op == TOSART_OP_CLAMP;
    if (finishes && ir_has_constant_parameters(node) && extend_core(p, node)) {
        state->tuned = true;
    } else if (state->tuned && is_core(node)) {
        state->core = NEW(p->scratch, core);
        *state->core = (core){.node = node, .result = output};
        if (node->op == TOSART_OP_CONV2D)
            state_of(p, node->inputs.at[1])->stays_coded = are_coded(node->inputs.at[1]);
    } else if (state->tuned && (computes_in_expression(node) || node->op == TOSART_OP_RESHAPE)) {
        find_row_length(p, node);
    }
}

/* Whether `output` repeats each element of `input` along a row of `length` elements. */
static bool spreads_over_rows(const ir_tensor *input, const ir_tensor *output, int64_t length) {
    int64_t spread = 1;
    int axis = output->rank - 1;
    for (; axis >= 0 && input->dims[axis] == 1; axis--)
        spread *= output->dims[axis];
    return spread == length && ir_count(input) * length == ir_count(output);
}

static bool try_to_join(planner *p, const ir_node *node, fusion *members) {
    const ir_tensor *output = node->outputs.at[0];
    int64_t count = ir_count(output), length = state_of(p, output)->row_length;
    bool full = count == members->count;
    int max_values = p->options->max_values ? p->options->max_values : EXPRESSION_MAX_VALUES;
    if (members->value_bound + 1 + node->inputs.count > max_values)
        return false;
    if (full)
        return !reduced_row_length(node);
    if (count * length != members->count || (members->row_length && members->row_length != length))
        return false;
    if (count == 1 && length > MAX_LONE_ROW && !members->row_length)
        return false;
    members->row_length = length;
    return true;
}

static void add_member(planner *p, ir_node *node, fusion *members) {
    const ir_tensor *output = node->outputs.at[0];
    PUSH(p->scratch, members->nodes, node);
    state_of(p, output)->member_of = members;
    members->value_bound += node->op == TOSART_OP_RESCALE ? 3 : 1;
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        tensor_state *state = state_of(p, input);
        if (ir_is_parameter(node->op, i))
            continue;
        bool in_step = ir_count(input) == ir_count(output) || reduced_row_length(node) ||
                       (ir_count(output) == members->count && spreads_over_rows(input, output, state->row_length));
        if (!in_step || state->block != p->block || (state->readers && state->readers != members))
            state->stored = true;
        /* Room for a load, which is given back if its producer joins. */
        if (state->readers != members || state->stored)
            members->value_bound++;
        state->readers = members;
    }
}

static void offer_source(fusion *members, const core *kernel) {
    if (!members->source && !members->row_length && ir_count(kernel->result) == members->count &&
        core_takes_epilogue(kernel) && core_columns(kernel) >= MIN_EPILOGUE_COLUMNS)
        members->source = kernel->result;
}

static void assign(planner *p, ir_node *node) {
    const ir_tensor *output = node->outputs.at[0];
    const tensor_state *state = state_of(p, output);
    fusion *readers = state->stored ? NULL : state->readers;
    bool fusable = state->tuned && !state->core && (computes_in_expression(node) || node->op == TOSART_OP_RESHAPE);
    if (fusable && readers && try_to_join(p, node, readers)) {
        readers->value_bound--;
        add_member(p, node, readers);
    } else if (fusable && node->op != TOSART_OP_RESHAPE) {
        fusion *members = NEW(p->scratch, fusion);
        members->row_length = state->row_length;
        members->count = ir_count(output) * (state->row_length ? state->row_length : 1);
        add_member(p, node, members);
    } else {
        if (readers && state->core)
            offer_source(readers, state->core);
        store_inputs(p, node);
    }
}

/* Marks all that a node's blocks read: they are fused later, and apart. */
static void store_captures(planner *p, const ir_node *control) {
    for (int inner = 0; inner < ir_block_count(control); inner++) {
        const ir_block *block = control->attrs.blocks[inner];
        for (int n = 0; n < block->nodes.count; n++) {
            const ir_node *node = block->nodes.at[n];
            for (int i = 0; i < node->inputs.count; i++)
                state_of(p, node->inputs.at[i])->stored |= state_of(p, node->inputs.at[i])->block == p->block;
            store_captures(p, node);
        }
        for (int i = 0; i < block->outputs.count; i++)
            state_of(p, block->outputs.at[i])->stored = true;
    }
}

void fuse_block(planner *p, const ir_block *block) {
    for (int i = 0; i < block->outputs.count; i++)
        state_of(p, block->outputs.at[i])->stored = true;
    for (int n = 0; n < block->nodes.count; n++) {
        const ir_node *node = block->nodes.at[n];
        store_captures(p, node);
        for (int i = 0; i < node->outputs.count; i++)
            state_of(p, node->outputs.at[i])->block = block;
        if (node->outputs.count && ir_op(node->op)->family != FAMILY_DATA && !ir_block_count(node))
            classify(p, node);
    }
    for (int n = block->nodes.count - 1; n >= 0; n--) {
        if (block->nodes.at[n]->outputs.count)
            assign(p, block->nodes.at[n]);
        else
            store_inputs(p, block->nodes.at[n]);
    }
}
