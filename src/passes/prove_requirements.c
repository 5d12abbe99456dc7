#include "passes/rewrite.h"
#include "verify/ranges.h"

/* Reading a larger table or set of weights would slow loading down, and their values fill the type anyway. */
enum { MAX_SCANNED_ELEMENTS = 1 << 12 };

typedef struct prover {
    arena *scratch;
    ir_checks checks;
    value_range *ranges; /* by tensor id */
} prover;

static bool is_wide_integer(tosart_type type) {
    return !type_is_float(type) && type_bits(type) >= 32;
}

static bool is_worth_scanning(const ir_tensor *constant) {
    if (type_is_float(constant->type))
        return ir_count(constant) == 1;
    return ir_count(constant) <= MAX_SCANNED_ELEMENTS || is_wide_integer(constant->type);
}

static value_range range_of(const prover *p, const ir_tensor *tensor) {
    value_range *range = &p->ranges[tensor->id];
    if (!range->known) {
        bool scans = ir_is_constant(tensor) && is_worth_scanning(tensor);
        *range = scans ? range_of_data(tensor, tensor->data) : range_of_type(tensor);
    }
    return *range;
}

static const value_range *input_ranges(const prover *p, const ir_node *node) {
    value_range *inputs = NEW_ARRAY(p->scratch, value_range, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        /* The analysis trusts a constant parameter to be legal, which its type's range is not. */
        bool is_trusted = ir_is_parameter(node->op, i) && ir_is_constant(input);
        inputs[i] = is_trusted ? range_of_data(input, input->data) : range_of(p, input);
    }
    return inputs;
}

static bool analyse(const prover *p, const ir_node *node) {
    return range_proves(node, p->checks, input_ranges(p, node), &p->ranges[node->outputs.at[0]->id]);
}

/* Tightens the range of a contraction's sums. False if the tensor holds none, or that has been done. */
static bool weigh(const prover *p, const ir_tensor *sums) {
    ir_node *node = sums->producer;
    value_range *range = &p->ranges[sums->id];
    if (!node || type_is_float(sums->type) || !range_can_weigh(node) || range->channels)
        return false;
    node->is_proved |= range_proves_by_weights(node, p->checks, input_ranges(p, node), p->scratch, range);
    return true;
}

static bool weigh_inputs(const prover *p, const ir_node *node) {
    bool tightened = false;
    for (int i = 0; i < node->inputs.count; i++)
        tightened |= weigh(p, node->inputs.at[i]);
    return tightened;
}

/* A node's output range holds for later nodes even where it is not proved, since a run that leaves it fails. */
static bool prove(rewriter *sweep, ir_node *node) {
    const prover *p = sweep->user;
    const ir_tensor *output = node->outputs.at[0];
    ir_family family = ir_op(node->op)->family;
    if (family == FAMILY_CONTROL || family == FAMILY_DATA)
        return false;
    /* Weights are read only where the proof needs them, or where wide arithmetic goes on from the sums. */
    bool holds = analyse(p, node);
    if ((!holds || is_wide_integer(output->type)) && weigh_inputs(p, node))
        holds = analyse(p, node);
    node->is_proved |= holds;
    if (!holds)
        weigh(p, output);
    return false;
}

void prove_requirements(const pass_context *context) {
    const ir_graph *graph = context->graph;
    if (graph->checks == CHECK_NONE)
        return;
    prover p = {context->scratch, graph->checks, NEW_ARRAY(context->scratch, value_range, graph->tensors.count)};
    rewrite(context, prove, &p);
}
