#include "formats/custom.h"

#include <string.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

bool is_custom_named(const ir_attrs *attrs, const char *domain_name, const char *operator_name) {
    return !strcmp(or_empty(attrs->domain_name), or_empty(domain_name)) &&
           !strcmp(or_empty(attrs->operator_name), or_empty(operator_name));
}

const tosart_custom_op *find_custom_op(const tosart_program_options *options, const ir_attrs *attrs) {
    for (size_t i = options->custom_ops ? options->custom_op_count : 0; i-- > 0;)
        if (is_custom_named(attrs, options->custom_ops[i].domain_name, options->custom_ops[i].operator_name))
            return &options->custom_ops[i];
    return NULL;
}

tosart_status refuse_custom(tosart_error *error, tosart_status status, const ir_node *node, const char *cause) {
    return ir_fail(error, status, node, "operator '%s' of domain '%s': %.*s", or_empty(node->attrs.operator_name),
                   or_empty(node->attrs.domain_name), (int)sizeof error->message, cause);
}

/* Each has dimensions of its own, with room for any rank, which tosart_custom_set_shape counts on. */
static const tosart_tensor_info *describe_all(arena *memory, ir_tensors tensors) {
    tosart_tensor_info *infos = NEW_ARRAY(memory, tosart_tensor_info, tensors.count);
    for (int i = 0; i < tensors.count; i++) {
        infos[i] = ir_describe(tensors.at[i]);
        int64_t *dims = NEW_ARRAY(memory, int64_t, TOSART_MAX_RANK);
        infos[i].dims = memcpy(dims, infos[i].dims, (size_t)infos[i].rank * sizeof *dims);
    }
    return infos;
}

static tosart_status call_prepare(ir_graph *graph, const ir_node *node, const tosart_custom_op *op, ir_custom *custom,
                                  tosart_error *error) {
    custom->node = (tosart_custom_node){
        .domain_name = or_empty(node->attrs.domain_name),
        .operator_name = or_empty(node->attrs.operator_name),
        .attributes = node->attrs.implementation_attrs,
        .attribute_bytes = node->attrs.implementation_bytes,
        .inputs = describe_all(&graph->memory, node->inputs),
        .outputs = describe_all(&graph->memory, node->outputs),
        .input_count = (size_t)node->inputs.count,
        .output_count = (size_t)node->outputs.count,
    };
    /* The caller's strings need not outlive the call. */
    custom->op = *op;
    custom->op.domain_name = custom->node.domain_name;
    custom->op.operator_name = custom->node.operator_name;

    tosart_error cause = {0};
    tosart_status status = op->prepare ? op->prepare(op->user, &custom->node, &custom->state, &cause) : TOSART_OK;
    return status == TOSART_OK ? status : refuse_custom(error, status, node, cause.message);
}

static void release_custom(void *resource) {
    const ir_custom *custom = resource;
    if (custom->op.release)
        custom->op.release(custom->op.user, custom->state);
}

/* Output `index` in the shape that the operator has left in its description. */
static tosart_status stated_output(const ir_node *node, const ir_custom *custom, int index, ir_tensor *stated,
                                   tosart_error *error) {
    const tosart_tensor_info *info = &custom->node.outputs[index];
    *stated = *node->outputs.at[index];
    stated->rank = info->rank;
    stated->dims = (int64_t *)info->dims;
    if (stated->rank > TOSART_MAX_RANK || !ir_is_static(stated) || !ir_count(stated))
        return refuse_custom(error, TOSART_INVALID_ARGUMENT, node, "it states a shape that no tensor can have");
    return TOSART_OK;
}

tosart_status prepare_custom(ir_graph *graph, ir_node *node, const tosart_custom_op *op, tosart_error *error) {
    ir_custom *custom = NEW(&graph->memory, ir_custom);
    TRY(call_prepare(graph, node, op, custom, error));
    arena_on_release(&graph->memory, release_custom, custom);
    for (int i = 0; i < node->outputs.count; i++) {
        ir_tensor stated, *output = node->outputs.at[i];
        if (output->type == TOSART_SHAPE)
            continue;
        TRY(stated_output(node, custom, i, &stated, error));
        if (!ir_same_shape(&stated, output))
            return refuse_custom(error, TOSART_INVALID_GRAPH, node,
                                 arena_printf(&graph->memory, "it states %s for '%s', which is %s",
                                              ir_spell(&stated).text, output->name, ir_spell(output).text));
    }
    node->custom = custom;
    return TOSART_OK;
}

tosart_status ask_custom_shapes(ir_graph *graph, ir_node *node, const tosart_custom_op *op, tosart_error *error) {
    ir_custom custom = {0};
    TRY(call_prepare(graph, node, op, &custom, error));
    release_custom(&custom);
    for (int i = 0; i < node->outputs.count; i++) {
        ir_tensor stated;
        TRY(stated_output(node, &custom, i, &stated, error));
        *node->outputs.at[i] = stated;
    }
    return TOSART_OK;
}
