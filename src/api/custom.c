#include "api/custom.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static bool is_named(const ir_node *node, const char *domain_name, const char *operator_name) {
    return !strcmp(or_empty(node->attrs.domain_name), or_empty(domain_name)) &&
           !strcmp(or_empty(node->attrs.operator_name), or_empty(operator_name));
}

/* A later registration replaces an earlier one. */
static const tosart_custom_op *find_op(const tosart_program_options *options, const ir_node *node) {
    for (size_t i = options && options->custom_ops ? options->custom_op_count : 0; i-- > 0;)
        if (is_named(node, options->custom_ops[i].domain_name, options->custom_ops[i].operator_name))
            return &options->custom_ops[i];
    return NULL;
}

static tosart_status refuse(tosart_error *error, tosart_status status, const ir_node *node, const char *cause) {
    return ir_fail(error, status, node, "operator '%s' of domain '%s': %.*s", or_empty(node->attrs.operator_name),
                   or_empty(node->attrs.domain_name), (int)sizeof error->message, cause);
}

static const tosart_tensor_info *describe_all(arena *memory, ir_tensors tensors) {
    tosart_tensor_info *infos = NEW_ARRAY(memory, tosart_tensor_info, tensors.count);
    for (int i = 0; i < tensors.count; i++)
        infos[i] = ir_describe(tensors.at[i]);
    return infos;
}

static void release_custom(void *resource) {
    const ir_custom *custom = resource;
    custom->op.release(custom->op.user, custom->state);
}

static tosart_status prepare_custom(ir_graph *graph, ir_node *node, const tosart_custom_op *op, tosart_error *error) {
    ir_custom *custom = NEW(&graph->memory, ir_custom);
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
    if (status != TOSART_OK)
        return refuse(error, status, node, cause.message);
    if (op->release)
        arena_on_release(&graph->memory, release_custom, custom);
    node->custom = custom;
    return TOSART_OK;
}

static tosart_status bind_node(ir_graph *graph, ir_node *node, const tosart_program_options *options,
                               tosart_error *error) {
    const tosart_custom_op *op = find_op(options, node);
    if (!op && is_named(node, "TFL", "Convolution2DTransposeBias"))
        return lower_transpose_conv_bias(graph, node, error);
    if (!op)
        return refuse(error, TOSART_UNSUPPORTED, node, "it is not registered; load a plug-in that provides it");
    if (!op->run)
        return refuse(error, TOSART_INVALID_ARGUMENT, node, "it was registered without a run function");
    if (options->precision != TOSART_PRECISION_NATIVE)
        return refuse(error, TOSART_UNSUPPORTED, node, "a registered operator cannot run in precise mode");
    return prepare_custom(graph, node, op, error);
}

tosart_status bind_custom_ops(ir_graph *graph, const tosart_program_options *options, tosart_error *error) {
    for (int b = 0; b < graph->blocks.count; b++) {
        ir_nodes nodes = graph->blocks.at[b]->nodes;
        for (int i = 0; i < nodes.count; i++)
            if (nodes.at[i]->op == TOSART_OP_CUSTOM)
                TRY(bind_node(graph, nodes.at[i], options, error));
    }
    return TOSART_OK;
}

tosart_status tosart_plugin_load(const char *path, const tosart_plugin **plugin, tosart_error *error) {
    if (!path || !plugin)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_plugin_load needs a path and a place for the plug-in");
    *plugin = NULL;
    /* Given a bare name, dlopen would search the system's folders instead of the current one. */
    char local[PATH_MAX];
    snprintf(local, sizeof local, "./%s", path);
    void *library = dlopen(strchr(path, '/') ? path : local, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(error, TOSART_IO_ERROR, "%s: cannot load the plug-in: %s", path, dlerror());
    const tosart_plugin *exports = dlsym(library, "tosart_plugin_exports");
    if (exports && exports->version == TOSART_PLUGIN_VERSION) {
        *plugin = exports;
        return TOSART_OK;
    }
    tosart_status status =
        exports ? fail(error, TOSART_UNSUPPORTED, "%s: the plug-in is for interface version %u, but this is version %d",
                       path, exports->version, TOSART_PLUGIN_VERSION)
                : fail(error, TOSART_INVALID_FILE, "%s: not a tosart plug-in: it lacks tosart_plugin_exports", path);
    dlclose(library);
    return status;
}
