/* A plug-in with one CUSTOM operator: "LeakyRelu" of domain "example", whose attribute bytes are one fp32 slope.
 *
 *     cc -shared -fPIC leaky_relu_plugin.c -o leaky_relu_plugin.so
 *     tosart run model.tosa input.npy --plugin leaky_relu_plugin.so
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/plugin.h>

static tosart_status refuse(tosart_error *error, tosart_status status, const char *cause) {
    snprintf(error->message, sizeof error->message, "%s", cause);
    return status;
}

static tosart_status prepare(void *user, const tosart_custom_node *node, void **state, tosart_error *error) {
    (void)user;
    if (node->input_count != 1 || node->output_count != 1 || node->inputs[0].type != TOSART_FP32 ||
        node->outputs[0].type != TOSART_FP32 || node->inputs[0].bytes != node->outputs[0].bytes)
        return refuse(error, TOSART_INVALID_GRAPH, "it takes one fp32 tensor and gives another of the same size");
    if (node->attribute_bytes != sizeof(float))
        return refuse(error, TOSART_INVALID_GRAPH, "implementation_attrs must be one fp32 slope");
    *state = malloc(sizeof(float));
    if (!*state)
        return refuse(error, TOSART_NO_MEMORY, "out of memory");
    memcpy(*state, node->attributes, sizeof(float));
    return TOSART_OK;
}

/* Buffers may have any alignment, hence memcpy. */
static tosart_status run(void *user, void *state, const tosart_custom_node *node, const void *const *inputs,
                         void *const *outputs, tosart_error *error) {
    (void)user;
    (void)error;
    const float *slope = state;
    for (size_t offset = 0; offset < node->inputs[0].bytes; offset += sizeof(float)) {
        float value;
        memcpy(&value, (const char *)inputs[0] + offset, sizeof value);
        value = value < 0 ? value * *slope : value;
        memcpy((char *)outputs[0] + offset, &value, sizeof value);
    }
    return TOSART_OK;
}

static void release(void *user, void *state) {
    (void)user;
    free(state);
}

static const tosart_custom_op ops[] = {
    {.domain_name = "example", .operator_name = "LeakyRelu", .prepare = prepare, .run = run, .release = release},
};

TOSART_API const tosart_plugin tosart_plugin_exports = {TOSART_PLUGIN_VERSION, ops, sizeof ops / sizeof *ops};
