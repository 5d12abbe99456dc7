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
    /* Optional. Called once for each node of a program; `*state` goes to the other two. */
    tosart_status (*prepare)(void *user, const tosart_custom_node *node, void **state, tosart_error *error);
    /* Contexts of one program may call this at the same time. */
    tosart_status (*run)(void *user, void *state, const tosart_custom_node *node, const void *const *inputs,
                         void *const *outputs, tosart_error *error);
    /* Optional. */
    void (*release)(void *user, void *state);
} tosart_custom_op;

/* A plug-in is a shared library that exports `const tosart_plugin tosart_plugin_exports`. */
typedef struct tosart_plugin {
    uint32_t version; /* TOSART_PLUGIN_VERSION */
    const tosart_custom_op *ops;
    size_t op_count;
} tosart_plugin;

/* The library stays loaded until the process ends. Loading it runs its code. */
TOSART_API tosart_status tosart_plugin_load(const char *path, const tosart_plugin **plugin, tosart_error *error);

#endif
