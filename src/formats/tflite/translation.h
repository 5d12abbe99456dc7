/* The state of one lowering of a whole model, for the reader's core and the operators that hold subgraphs or state. */
#pragma once

#include "formats/readers.h"
#include "formats/tflite/emit.h"
#include "formats/tflite/file.h"

/* A tensor in one use of a subgraph. Every tfl_tensor that a lowering sees is the start of one. */
typedef struct tfl_instance {
    tfl_tensor tensor;
    const tfl_declared *declared;
    const char *resource; /* the name of the variable for which it stands */
    ir_tensor *shown;     /* in the entry subgraph: what users see under its name */
    bool is_entry, is_input, is_output;
    bool is_skipped; /* it needs a CUSTOM operator that nobody registered */
} tfl_instance;

typedef struct tensor_note {
    bool is_foldable; /* it follows from constants alone */
    bool is_named;    /* it has its final name; the others bear that of their operator's output */
} tensor_note;

/* How far a lowering has come. */
typedef struct tfl_place {
    ir_block *block;      /* being filled */
    const tfl_call *call; /* being lowered, or NULL */
    const char *name;     /* for the tensors that are being made */
    int depth;            /* of subgraphs within the entry one */
    bool is_initializing; /* within CALL_ONCE, where assigning gives a variable its initial value */
} tfl_place;

typedef struct translation {
    const tfl_file *file;
    fb_reader reader; /* the file's, copied, as reading options charges its budget */
    ir_graph *graph;
    arena scratch;
    const graph_request *request;
    bool is_resized; /* an input's shape is not the file's own, so the declared shapes do not hold */

    tfl_place place;
    int64_t work;       /* operators and tensors so far, counting each use of a subgraph */
    bool needs_values;  /* a lowering has failed for want of a value */
    ir_tensor *goes_on; /* false in a run that an operator has ended, after which nothing changes; or NULL */

    LIST(tensor_note) notes; /* by tensor id */
    name_map variables;      /* by variable_name */
} translation;

static inline tfl_instance *tfl_instance_of(const tfl_tensor *tensor) {
    return (tfl_instance *)tensor;
}

/* translate.c. Fills `graph`. `*needs_values` says whether it failed for want of an input's value. */
tosart_status tfl_translate(const tfl_file *file, const graph_request *request, ir_graph *graph, bool *needs_values,
                            tosart_error *error);

/* lowering.c */
_Noreturn void tfl_fail(const lowering *l, tosart_status status, const char *format, ...) PRINTF_LIKE(3);

/* emit.c. A tensor of the current block that no node writes yet; a rank of -1 leaves the shape to be worked out. */
ir_tensor *tfl_add_tensor(lowering *l, tosart_type type, int rank, const int64_t *dims);
void tfl_expect_within_limits(const lowering *l, const ir_tensor *tensor);
/* Makes a new block the current one, with an input like each of `arguments`. */
ir_block *tfl_open_block(lowering *l, int count, ir_tensor *const *arguments);
/* The same elements in another shape. */
ir_tensor *tfl_alias(lowering *l, const ir_tensor *constant, int rank, const int64_t *dims);
/* An IDENTITY, or another constant of the same elements. */
ir_tensor *tfl_copy(lowering *l, ir_tensor *x);
/* Between a uint8 tensor's own bytes and the int8 that stands for it. Other types pass unchanged. */
ir_tensor *tfl_to_file_bytes(lowering *l, const tfl_tensor *tensor, ir_tensor *value);
ir_tensor *tfl_from_file_bytes(lowering *l, const tfl_tensor *tensor, ir_tensor *bytes);

/* variables.c */
typedef struct tfl_variable {
    ir_tensor *form;   /* has the type and shape of its values */
    ir_tensor *stored; /* the graph's variable, which is mostly the same tensor */
} tfl_variable;

/* The variable of this name. A new one has this type and shape, and starts as zeros. */
tfl_variable *tfl_plain_variable(lowering *l, const char *name, tosart_type type, int rank, const int64_t *dims);
/* The same with the type and zero point of `like`. */
tfl_variable *tfl_variable_like(lowering *l, const char *name, const tfl_tensor *like, int rank, const int64_t *dims);
/* The variable of a tensor that the file marks as one. */
tfl_variable *tfl_variable_of(lowering *l, tfl_instance *instance);
ir_tensor *tfl_read_variable(lowering *l, const tfl_variable *variable);
/* `value` must have the variable's type and number of elements. */
void tfl_write_variable(lowering *l, const tfl_variable *variable, ir_tensor *value);
/* `value`, or in a run that has ended early, the one of the latest run that did not. */
ir_tensor *tfl_latest_output(lowering *l, const tfl_tensor *output, ir_tensor *value);

/* subgraph.c. Lowers a subgraph into the current block, and returns its outputs. */
tfl_tensors tfl_inline_subgraph(lowering *l, int index, tfl_tensors arguments);
tfl_instance *tfl_instantiate(lowering *l, const tfl_subgraph *subgraph);
void tfl_lower_calls(lowering *l, const tfl_subgraph *subgraph, tfl_instance *instances);
/* Leaves the current operator out, and with it all that need its outputs. */
void tfl_skip_call(lowering *l);
void tfl_expect_usable(const lowering *l, const tfl_instance *instance);
/* Gives the tensor its value as of now, if it is a constant or a variable, and fails if it has none. */
tfl_tensor *tfl_use(lowering *l, tfl_instance *instance);
/* Makes `bytes` what users see under an entry tensor's name. */
void tfl_show(lowering *l, tfl_instance *instance, ir_tensor *bytes);

/* plugin.c. What the caller registered for a CUSTOM operator, or NULL. */
const tosart_custom_op *tfl_registration(const translation *t, const tfl_call *call);

/* finish.c. Drops the nodes that neither the outputs nor `kept` need, and gives each tensor a name of its own. */
void tfl_finish_graph(translation *t, ir_tensors kept);
