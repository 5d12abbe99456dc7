/* A CUSTOM operator that is not built in. It becomes TOSA's CUSTOM, in the domain that Arm's converter uses. */
#include <string.h>

#include "formats/custom.h"
#include "formats/tflite/translation.h"

/* Plug-ins see the file's own types and bytes. */
static ir_tensor *as_in_file(ir_tensor *bytes, const tfl_tensor *tensor) {
    bytes->is_unsigned = tfl_instance_of(tensor)->declared->shown.info.type != tensor->type;
    return bytes;
}

static const char domain[] = "TFL";

const tosart_custom_op *tfl_registration(const translation *t, const tfl_call *call) {
    return find_custom_op(t->request->options, &(ir_attrs){.domain_name = domain, .operator_name = call->name});
}

static void lower_plugin_operator(lowering *l) {
    translation *t = l->translation;
    ir_node *node = ir_add_node(l->graph, NULL, TOSART_OP_CUSTOM, 0, NULL, NULL);
    node->attrs = (ir_attrs){
        .domain_name = domain,
        .operator_name = t->place.call->name,
        .implementation_attrs = arena_copy(&l->graph->memory, l->custom_options.data, l->custom_options.size),
        .implementation_bytes = l->custom_options.size,
    };
    const tosart_custom_op *op = tfl_registration(t, t->place.call);
    if (!op && t->request->options->only_tensors) {
        tfl_skip_call(l);
        return;
    }
    for (int i = 0; i < l->inputs.count; i++) {
        const tfl_tensor *input = l->inputs.at[i];
        if (!input)
            continue;
        ir_tensor *bytes = as_in_file(tfl_copy(l, tfl_to_file_bytes(l, input, input->value)), input);
        PUSH(&l->graph->memory, node->inputs, bytes);
    }
    for (int i = 0; i < l->outputs.count; i++) {
        const tfl_tensor *output = l->outputs.at[i];
        ir_tensor *bytes = tfl_add_tensor(l, output->type, output->declared_rank, output->declared_dims);
        ir_add_output(l->graph, node, as_in_file(bytes, output));
    }
    tosart_error error;
    if (op && ask_custom_shapes(l->graph, node, op, &error) != TOSART_OK)
        tfl_fail(l, error.status, "%s", error.message);
    PUSH(&l->graph->memory, t->place.block->nodes, node);
    for (int i = 0; i < l->outputs.count; i++) {
        const tfl_tensor *output = l->outputs.at[i];
        ir_tensor *bytes = node->outputs.at[i];
        tfl_expect_within_limits(l, bytes);
        t->is_resized |= !ir_same_shape(
            bytes, &(ir_tensor){.rank = output->declared_rank, .dims = (int64_t *)output->declared_dims});
        tfl_set_output(l, i, tfl_from_file_bytes(l, output, bytes));
    }
}

const tfl_operator tfl_plugin_operator = {"CUSTOM", lower_plugin_operator, 0, TFL_MANY, TFL_MANY, .is_custom = true};
