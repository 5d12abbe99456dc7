#include "api/custom.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "formats/custom.h"

static tosart_status bind_node(ir_graph *graph, ir_node *node, const tosart_program_options *options,
                               tosart_error *error) {
    const tosart_custom_op *op = find_custom_op(options, node);
    if (!op && is_custom_named(node, "TFL", "Convolution2DTransposeBias"))
        return lower_transpose_conv_bias(graph, node, error);
    if (!op)
        return refuse_custom(error, TOSART_UNSUPPORTED, node, "it is not registered; load a plug-in that provides it");
    if (!op->run)
        return refuse_custom(error, TOSART_INVALID_ARGUMENT, node, "it was registered without a run function");
    if (options->precision != TOSART_PRECISION_NATIVE)
        return refuse_custom(error, TOSART_UNSUPPORTED, node, "a registered operator cannot run in precise mode");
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
