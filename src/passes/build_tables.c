/* The reference interpreter computes each table from the region's own nodes, so the table is exact. */
#include "base/numbers.h"
#include "ir/queries.h"
#include "passes/rewrite.h"
#include "reference/reference.h"

/* Costs are in simple vector operations for each element. */
enum { ENTRIES = 256, MAX_INPUTS = 5, TABLE_COST = 3, RESCALE_COST = 2, COSTLY = 1000 };

/* A tensor as a function of one int8 tensor with as many elements. */
typedef struct function {
    ir_tensor *argument;
    const void *values; /* ENTRIES of them, for arguments from -128 up */
    int cost;
} function;

typedef struct table_builder {
    function *functions; /* by tensor id */
    int8_t identity[ENTRIES];
} table_builder;

static function function_of(const rewriter *sweep, ir_tensor *tensor) {
    const table_builder *builder = sweep->user;
    function known = tensor->id < sweep->known_tensors ? builder->functions[tensor->id] : (function){0};
    /* An int8 tensor with other uses is computed anyway, so it is the better argument. */
    if (tensor->type == TOSART_INT8 && (!known.argument || !has_one_use(sweep, tensor)))
        return (function){tensor, builder->identity, 0};
    return known;
}

/* Runs the node on all 256 arguments. The result has no argument if the node is no such function. */
static function tabulate(const rewriter *sweep, const ir_node *node) {
    static int64_t entries[] = {ENTRIES}, one[] = {1};
    ir_tensor operands[MAX_INPUTS], *inputs[MAX_INPUTS], output = *node->outputs.at[0], *outputs = &output;
    const void *data[MAX_INPUTS];
    function result = {.cost = node->op == TOSART_OP_RESCALE ? RESCALE_COST
                               : node->op == TOSART_OP_TABLE ? TABLE_COST
                                                             : 1};
    for (int i = 0; i < node->inputs.count; i++) {
        ir_tensor *input = node->inputs.at[i];
        operands[i] = *input;
        inputs[i] = &operands[i];
        data[i] = input->data;
        if (ir_is_parameter(node->op, i))
            continue;
        operands[i].rank = 1;
        operands[i].dims = one;
        if (ir_is_constant(input) && ir_count(input) == 1)
            continue;
        function operand = function_of(sweep, input);
        if (!operand.argument || ir_is_constant(input) || ir_count(input) != ir_count(&output) ||
            (result.argument && result.argument != operand.argument))
            return (function){0};
        result.argument = operand.argument;
        result.cost = (int)min64(result.cost + operand.cost, COSTLY);
        operands[i].dims = entries;
        data[i] = operand.values;
    }
    if (!result.argument)
        return result;
    output.rank = 1;
    output.dims = entries;
    ir_node sample = *node;
    sample.inputs.at = inputs;
    sample.outputs.at = &outputs;
    void *values = arena_alloc(sweep->context->scratch, ENTRIES, tosart_type_size(output.type));
    result.values = values;
    /* A REQUIRE that fails for some argument has to be left to the run. */
    return reference_evaluate(&sample, data, &values, NULL, sweep->graph->checks, NULL) == TOSART_OK ? result
                                                                                                     : (function){0};
}

static bool is_clamp(const int8_t *table) {
    for (int entry = 0; entry < ENTRIES; entry++)
        if (table[entry] != clamp64(entry + INT8_MIN, table[0], table[ENTRIES - 1]))
            return false;
    return table[0] <= table[ENTRIES - 1];
}

/* Writes `output` with a CLAMP or a TABLE, if that is cheaper. */
static bool emit_cheaper(rewriter *sweep, function *result, ir_tensor *output) {
    const int8_t *table = result->values;
    bool clamps = is_clamp(table);
    int cost = clamps ? 1 : TABLE_COST;
    if (result->cost <= cost)
        return false;
    result->cost = cost;
    ir_tensor *argument = emit_reshape(sweep, result->argument, output->rank, output->dims);
    if (clamps) {
        emit_node(sweep, TOSART_OP_CLAMP, 1, &argument, output)->attrs =
            (ir_attrs){.min.i = table[0], .max.i = table[ENTRIES - 1], .nan_mode = TOSART_NAN_PROPAGATE};
    } else {
        ir_tensor *entries = emit_constant(sweep, TOSART_INT8, 1, (int64_t[]){ENTRIES}, table);
        emit_node(sweep, TOSART_OP_TABLE, 2, (ir_tensor *[]){argument, entries}, output);
    }
    return true;
}

static bool build_table(rewriter *sweep, ir_node *node) {
    table_builder *builder = sweep->user;
    ir_tensor *output = node->outputs.at[0];
    function *result = &builder->functions[output->id];
    bool is_function = ir_op(node->op)->family == FAMILY_ELEMENTWISE && !node->attrs.per_channel;
    if ((!is_function && node->op != TOSART_OP_RESHAPE) || !ir_has_plain_operands(node, TOSART_MAX_RANK) ||
        !ir_has_constant_parameters(node))
        return false;
    if (!is_function) {
        *result = function_of(sweep, node->inputs.at[0]);
        return false;
    }
    *result = tabulate(sweep, node);
    if (!result->argument)
        return false;
    node->is_proved = true;
    return output->type == TOSART_INT8 && emit_cheaper(sweep, result, output);
}

void build_tables(const pass_context *context) {
    table_builder builder = {.functions = NEW_ARRAY(context->scratch, function, context->graph->tensors.count)};
    for (int entry = 0; entry < ENTRIES; entry++)
        builder.identity[entry] = (int8_t)(entry + INT8_MIN);
    rewrite_with_uses(context, build_table, &builder);
}
