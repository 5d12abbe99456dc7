/* The one IR. Operators, operands and attributes are those of TOSA 1.0 and the 1.1 draft, whatever the file was. */
#pragma once

#include <tosart/plugin.h>

#include "base/arena.h"
#include "base/elements.h"
#include "ir/ops.h"

typedef struct ir_node ir_node;
typedef struct ir_block ir_block;

/* A tensor, or a shape: a tensor of type TOSART_SHAPE and rank 1. */
typedef struct ir_tensor {
    int id; /* its index in ir_graph.tensors */
    const char *name;
    tosart_type type;       /* never TOSART_UINT8 or TOSART_UINT16: see is_unsigned */
    tosart_type declared;   /* of a tensor that precise mode made TOSART_FP64: its type in the model */
    bool is_unsigned;       /* an int8 or int16 tensor that an old file declared unsigned; only interfaces care */
    int rank;               /* -1 if unranked */
    int64_t *dims;          /* -1 where dynamic */
    tosart_type scale_type; /* of a block-scaled tensor, whose scales follow its values */
    int block_size;
    /* A constant's elements or a variable's initial value: ir_bytes() long, laid out as tosart/types.h says, at any
     * alignment, and with nothing readable after them. */
    const void *data;
    bool is_lasting; /* `data` stays where it is for as long as the model does, so its address names it */
    const tosart_quantization *quantization; /* NULL unless the file records one */
    bool is_variable;
    const char *variable_name;
    ir_node *producer;
} ir_tensor;

typedef LIST(ir_tensor *) ir_tensors;

typedef struct ir_ints {
    const int32_t *at;
    int count;
} ir_ints;

/* `i` where the tensor's type is an integer, else `f`. */
typedef struct ir_scalar {
    int64_t i;
    double f;
} ir_scalar;

/* ir_op(op)->attributes says which of these an operator has. */
typedef struct ir_attrs {
    int32_t axis, block_size;
    /* 0 in any file. An optimised CONV2D may keep groups of so many channels apart: its weights are [C,KH,KW,that]. */
    int32_t group_channels;
    ir_ints kernel, stride, dilation, pad, perms; /* TRANSPOSE_CONV2D's out_pad is `pad` */
    tosart_type acc_type;
    tosart_nan_mode nan_mode;
    tosart_resize_mode resize_mode;
    tosart_rounding_mode rounding_mode;
    ir_scalar min, max;
    bool local_bound, inverse, round, scale32, per_channel, input_unsigned, output_unsigned, allow_broadcast;
    const char *operator_name, *domain_name;
    const uint8_t *implementation_attrs;
    size_t implementation_bytes;
    ir_block *blocks[2]; /* then and else, or condition and body */
} ir_attrs;

/* A CUSTOM node's prepared implementation. */
typedef struct ir_custom {
    tosart_custom_op op;
    tosart_custom_node node;
    void *state;
} ir_custom;

struct ir_node {
    tosart_op op;
    ir_tensors inputs, outputs;
    ir_attrs attrs;
    const char *location; /* or NULL */
    const ir_custom *custom;
    bool is_proved; /* its REQUIREs are known to hold in every run */
};

typedef LIST(ir_node *) ir_nodes;

struct ir_block {
    int id; /* its index in the blocks of a model's graph */
    const char *name, *region;
    ir_nodes nodes;
    ir_tensors tensors; /* those that it declares */
    ir_tensors inputs, outputs;
};

/* Which of the REQUIREs that depend on data a run checks. */
typedef enum ir_checks {
    CHECK_NONE,
    CHECK_VALUES, /* those that would change a value if they were broken */
    CHECK_ALL,
    CHECK_LIKE_ARM, /* all that Arm's model checks */
} ir_checks;

typedef struct ir_graph {
    arena memory;
    const char *name;                /* for messages: the file's path */
    const char *version;             /* the file's, such as "1.0.0" */
    tosart_limits limits;            /* with the defaults filled in */
    bool is_lifted;                  /* from before TOSA 1.0, whose types and attributes are then allowed */
    const struct file_mapping *file; /* NULL unless constants lie in a mapped file */
    struct shared_store *store;      /* the model's; optional */
    ir_block *main;
    LIST(ir_block *) blocks;
    ir_tensors tensors;

    /* Only in a program's graph. */
    ir_tensors variables;
    ir_checks checks;
} ir_graph;

/* Makes `graph` empty. `limits` may be NULL. Release it with arena_release(&graph->memory). */
void ir_init(ir_graph *graph, const tosart_limits *limits);

/* None of these copies a string. */
ir_block *ir_add_block(ir_graph *graph, const char *region, const char *name);
/* Copies `dims`. `block` may be NULL for a tensor that no block need list. */
ir_tensor *ir_add_tensor(ir_graph *graph, ir_block *block, const char *name, tosart_type type, int rank,
                         const int64_t *dims);
/* Appends the node to `block` unless that is NULL, and becomes the producer of `output` unless that is NULL. */
ir_node *ir_add_node(ir_graph *graph, ir_block *block, tosart_op op, int input_count, ir_tensor *const *inputs,
                     ir_tensor *output);
void ir_add_output(ir_graph *graph, ir_node *node, ir_tensor *output);
ir_ints ir_copy_ints(ir_graph *graph, int count, const int32_t *values);

bool ir_is_static(const ir_tensor *tensor);
/* Both are for static tensors, and give INT64_MAX where the size overflows. */
int64_t ir_count(const ir_tensor *tensor);
int64_t ir_bytes(const ir_tensor *tensor);
bool ir_same_shape(const ir_tensor *a, const ir_tensor *b);

static inline bool ir_is_constant(const ir_tensor *tensor) {
    return tensor->data && !tensor->is_variable;
}

static inline int64_t ir_int_at(const ir_tensor *constant, int64_t index) {
    return load_int(constant->type, constant->data, index);
}

tosart_tensor_info ir_describe(const ir_tensor *tensor);

/* Such as "int8[1,?,3]". Returned by value so that it can stand in an argument list: ir_spell(tensor).text */
typedef struct ir_spelling {
    char text[192];
} ir_spelling;
ir_spelling ir_spell(const ir_tensor *tensor);

/* Like fail(), with the message led by the operator and its first output: "CONV2D 'features.0': ...". */
tosart_status ir_fail(tosart_error *error, tosart_status status, const ir_node *node, const char *format, ...)
    PRINTF_LIKE(4);

/* The product of the sizes after `axis`. */
static inline int64_t count_after(const ir_tensor *tensor, int axis) {
    int64_t count = 1;
    while (++axis < tensor->rank)
        count *= tensor->dims[axis];
    return count;
}
