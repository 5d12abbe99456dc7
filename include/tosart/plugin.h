/* CUSTOM operators, given in tosart_program_options or loaded from a shared library. */
#ifndef TOSART_PLUGIN_H
#define TOSART_PLUGIN_H

#include <tosart/types.h>

#define TOSART_PLUGIN_VERSION 1

/* One use of a CUSTOM operator, with static shapes. It stays valid until `release`. */
typedef struct tosart_custom_node {
    const char *domain_name, *operator_name;
    const uint8_t *attributes; /* implementation_attrs */
    size_t attribute_bytes;
    const tosart_tensor_info *inputs, *outputs;
    size_t input_count, output_count;
} tosart_custom_node;

/* A callback that fails returns a status and writes the cause to error->message; `error` is never NULL. */
typedef struct tosart_custom_op {
    const char *domain_name, *operator_name;
    void *user;
    /* Optional. Called for each node of a program; `*state` goes to the other two. For a .tflite model it is first
     * called and released once more, to learn the outputs' shapes. */
    tosart_status (*prepare)(void *user, const tosart_custom_node *node, void **state, tosart_error *error);
    /* Contexts of one program may call this at the same time. */
    tosart_status (*run)(void *user, void *state, const tosart_custom_node *node, const void *const *inputs,
                         void *const *outputs, tosart_error *error);
    /* Optional. */
    void (*release)(void *user, void *state);
} tosart_custom_op;

/* For `prepare` to state an output's shape. In a .tflite model that becomes the shape, whatever the file declares; in
 * a .tosa model the two must agree. */
static inline void tosart_custom_set_shape(const tosart_custom_node *node, size_t output, int rank,
                                           const int64_t *dims) {
    tosart_tensor_info *info = (tosart_tensor_info *)&node->outputs[output];
    size_t elements_before = 1, elements = 1;
    for (int axis = 0; axis < info->rank && axis < TOSART_MAX_RANK; axis++)
        elements_before *= (size_t)info->dims[axis];
    for (int axis = 0; axis < rank && axis < TOSART_MAX_RANK; axis++) {
        ((int64_t *)info->dims)[axis] = dims[axis];
        elements *= (size_t)dims[axis];
    }
    info->rank = rank;
    if (elements_before)
        info->bytes = info->bytes / elements_before * elements;
}

/* A plug-in is a shared library that exports `const tosart_plugin tosart_plugin_exports`. */
typedef struct tosart_plugin {
    uint32_t version; /* TOSART_PLUGIN_VERSION */
    const tosart_custom_op *ops;
    size_t op_count;
} tosart_plugin;

/* The library stays loaded until the process ends. Loading it runs its code. */
TOSART_API tosart_status tosart_plugin_load(const char *path, const tosart_plugin **plugin, tosart_error *error);

#endif
