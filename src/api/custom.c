#include "api/custom.h"

#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "formats/custom.h"
#include "os/process.h"

static bool is_built_in(const ir_node *node) {
    return is_custom_named(&node->attrs, "TFL", "Convolution2DTransposeBias");
}

static ir_nodes custom_nodes(ir_graph *graph) {
    ir_nodes found = {0};
    for (int b = 0; b < graph->blocks.count; b++) {
        ir_nodes nodes = graph->blocks.at[b]->nodes;
        for (int i = 0; i < nodes.count; i++)
            if (nodes.at[i]->op == TOSART_OP_CUSTOM)
                PUSH(&graph->memory, found, nodes.at[i]);
    }
    return found;
}

/* The message is about the first that is missing, and names the others. */
static tosart_status expect_all_registered(arena *memory, ir_nodes nodes, const tosart_program_options *options,
                                           tosart_error *error) {
    const ir_node *first = NULL;
    name_map missing = {0};
    text_buffer cause = {.memory = memory};
    for (int i = 0; i < nodes.count; i++) {
        const ir_node *node = nodes.at[i];
        const char *name = node->attrs.operator_name ? node->attrs.operator_name : "";
        if (is_built_in(node) || find_custom_op(options, &node->attrs) || names_put(memory, &missing, name, &missing))
            continue;
        if (first)
            text_add(&cause, "%s'%s'", missing.count == 2 ? ", and also " : ", ", name);
        else
            text_add(&cause, "it is not registered; load a plug-in that provides it");
        first = first ? first : node;
    }
    return first ? refuse_custom(error, TOSART_UNSUPPORTED, first, cause.text) : TOSART_OK;
}

static tosart_status bind_node(ir_graph *graph, ir_node *node, const tosart_program_options *options,
                               tosart_error *error) {
    const tosart_custom_op *op = find_custom_op(options, &node->attrs);
    if (!op)
        return lower_transpose_conv_bias(graph, node, error);
    if (!op->run)
        return refuse_custom(error, TOSART_INVALID_ARGUMENT, node, "it was registered without a run function");
    if (options->precision != TOSART_PRECISION_NATIVE)
        return refuse_custom(error, TOSART_UNSUPPORTED, node, "a registered operator cannot run in precise mode");
    return prepare_custom(graph, node, op, error);
}

tosart_status bind_custom_ops(ir_graph *graph, const tosart_program_options *options, tosart_error *error) {
    ir_nodes nodes = custom_nodes(graph);
    TRY(expect_all_registered(&graph->memory, nodes, options, error));
    for (int i = 0; i < nodes.count; i++)
        TRY(bind_node(graph, nodes.at[i], options, error));
    return TOSART_OK;
}

tosart_status tosart_plugin_load(const char *path, const tosart_plugin **plugin, tosart_error *error) {
    if (!path || !plugin)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_plugin_load needs a path and a place for the plug-in");
    *plugin = NULL;
    /* Given a bare name, the loader would search the system's folders instead of the current one. */
    char local[FILENAME_MAX];
    snprintf(local, sizeof local, "./%s", path);
    void *library = os_library_open(strchr(path, '/') ? path : local);
    if (!library)
        return fail(error, TOSART_IO_ERROR, "%s: cannot load the plug-in: %s", path, os_library_problem());
    const tosart_plugin *exports = os_library_symbol(library, "tosart_plugin_exports");
    if (exports && exports->version == TOSART_PLUGIN_VERSION) {
        *plugin = exports;
        return TOSART_OK;
    }
    tosart_status status =
        exports ? fail(error, TOSART_UNSUPPORTED, "%s: the plug-in is for interface version %u, but this is version %d",
                       path, exports->version, TOSART_PLUGIN_VERSION)
                : fail(error, TOSART_INVALID_FILE, "%s: not a tosart plug-in: it lacks tosart_plugin_exports", path);
    os_library_close(library);
    return status;
}
