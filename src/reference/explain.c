/* Words a failure that a tuned kernel found, so that every device gives the interpreter's message. */
#include "reference/evaluation.h"

enum { MAX_INPUTS = 5, RESCALE_ARGUMENTS = 3 };

static void store_operand(tosart_type type, int64_t value, void *element) {
    if (!type_is_float(type)) {
        store_int(type, element, 0, value);
        return;
    }
    int32_t bits = (int32_t)value;
    store_float(type, element, 0, load_float(TOSART_FP32, &bits, 0));
}

/* Runs an elementwise node on that one element. */
static tosart_status replay(const ir_node *node, const int64_t *operands, tosart_error *error) {
    ir_tensor scalars[MAX_INPUTS], *inputs[MAX_INPUTS], output = *node->outputs.at[0], *outputs = &output;
    int64_t elements[MAX_INPUTS], result;
    const void *data[MAX_INPUTS];
    for (int i = 0; i < node->inputs.count; i++) {
        scalars[i] = *node->inputs.at[i];
        scalars[i].rank = 0;
        inputs[i] = &scalars[i];
        data[i] = scalars[i].data;
        if (!ir_is_parameter(node->op, i) || (node->op == TOSART_OP_RESCALE && i < RESCALE_ARGUMENTS)) {
            store_operand(scalars[i].type, operands[i], &elements[i]);
            data[i] = &elements[i];
        }
    }
    output.rank = 0;
    ir_node sample = *node;
    sample.inputs.at = inputs;
    sample.outputs.at = &outputs;
    sample.attrs.per_channel = false;
    return evaluate(
        &(evaluation){&sample, data, (void *[]){&result}, .checks = CHECK_VALUES, .error = error, .is_sample = true});
}

tosart_status reference_explain(const ir_node *node, const int64_t *operands, tosart_error *error) {
    evaluation e = {node, .checks = CHECK_VALUES, .error = error};
    if (ir_has_trait(node->op, TRAIT_TAKES_INDICES)) {
        require_index(&e, operands[0], 1, operands[1]);
        report_repeated_index(&e, operands[0], operands[1]);
    } else if (node->op == TOSART_OP_REDUCE_SUM) {
        require_fit(&e, operands[0], TOSART_INT32, "the sum", NO_ELEMENT);
    } else {
        e.status = replay(node, operands, error);
    }
    if (e.status == TOSART_OK)
        return ir_fail(error, TOSART_UNPREDICTABLE, node, "a kernel found a fault that the interpreter does not");
    return e.status;
}
