/* A model's whole contents as plain structs: to walk a model, to build one from nothing, and to save one.
 * Whatever the file's version, operators, operands and attributes are those of TOSA 1.0 and the 1.1 draft.
 * Zero-initialise each struct, then set what you need. */
#ifndef TOSART_GRAPH_H
#define TOSART_GRAPH_H

#include <tosart/model.h>
#include <tosart/operators.h>
#include <tosart/program.h>

/* A tensor, or a shape (type TOSART_SHAPE, rank 1). */
typedef struct tosart_tensor {
    /* Building reads name, type, rank, dims, scale_type and block_size; and bytes, if not 0, to check `data`. */
    tosart_tensor_info info;
    /* A constant's elements or a variable's initial value, laid out as tosart/types.h says, at any alignment; or
     * NULL. Building adds the CONST or CONST_SHAPE operator of a constant that has none. */
    const void *data;
    bool is_variable;
    const char *variable_name;
    uint64_t reserved[2];
} tosart_tensor;

typedef enum tosart_attribute_kind {
    TOSART_ATTRIBUTE_INT = 0, /* `integer` */
    TOSART_ATTRIBUTE_BOOL,    /* `integer` */
    TOSART_ATTRIBUTE_ENUM,    /* `integer`, and its name in `text`, such as "PROPAGATE" or "int32" */
    TOSART_ATTRIBUTE_REAL,    /* `real`: CLAMP's bounds for a float tensor; they are INT for an integer one */
    TOSART_ATTRIBUTE_INTS,    /* `count` of `ints` */
    TOSART_ATTRIBUTE_TEXT,    /* `text` */
    TOSART_ATTRIBUTE_BYTES,   /* `count` of `bytes` */
    TOSART_ATTRIBUTE_BLOCK,   /* `text` names a region (for its first block), or else a block of this region */
} tosart_attribute_kind;

/* When building, `kind` may be left 0, and an ENUM is taken from `text` if that is not NULL. */
typedef struct tosart_attribute {
    const char *name; /* the schema's: "stride", "min_val", "then_graph", CUSTOM's "operator_name" and so on */
    tosart_attribute_kind kind;
    int64_t integer;
    double real;
    const char *text;
    const int32_t *ints;
    const uint8_t *bytes;
    size_t count;
    const struct tosart_block *block; /* the block that `text` names; building ignores it */
} tosart_attribute;

typedef struct tosart_operator {
    tosart_op op;
    /* Names of tensors of this block or of a block around it. */
    const char *const *inputs, *const *outputs;
    size_t input_count, output_count;
    /* When building, in any order; one left out is 0, false or empty, but nan_mode is PROPAGATE. */
    const tosart_attribute *attributes;
    size_t attribute_count;
    const char *location; /* or NULL */
    /* The tensors that the names stand for; building ignores them. */
    const tosart_tensor *const *input_tensors, *const *output_tensors;
    uint64_t reserved[2];
} tosart_operator;

typedef struct tosart_block {
    const char *name;
    const tosart_tensor *tensors;
    size_t tensor_count;
    const tosart_operator *operators; /* described in an order in which they can run; built from any order */
    size_t operator_count;
    const char *const *inputs, *const *outputs;
    size_t input_count, output_count;
    uint64_t reserved[2];
} tosart_block;

typedef struct tosart_region {
    const char *name;
    const tosart_block *blocks;
    size_t block_count;
} tosart_region;

/* A run starts at the block "main" of the first region. */
typedef struct tosart_graph {
    /* As tosart_model_version. To build: "1.0", "1.1", or NULL for the earlier one that can express the graph. */
    const char *version;
    const tosart_region *regions;
    size_t region_count;
    uint64_t reserved[4];
} tosart_graph;

/* Whether the buffer carries the identifier "TOSA", after a 4-byte length if `size_prefixed`. */
TOSART_API bool tosart_has_identifier(const void *data, size_t size, bool size_prefixed);

/* The description keeps the model alive, and shares its weights. */
TOSART_API tosart_status tosart_model_describe(const tosart_model *model, const tosart_graph **graph,
                                               tosart_error *error);
/* Only for a graph from tosart_model_describe. NULL is ignored. */
TOSART_API void tosart_graph_release(const tosart_graph *graph);
/* NULL if the operator has no such attribute. */
TOSART_API const tosart_attribute *tosart_find_attribute(const tosart_operator *op, const char *name);

/* Copies all that it needs from `graph`, and checks what loading a file checks. Of the options, which may be NULL,
 * it reads `name` and `limits`. */
TOSART_API tosart_status tosart_model_build(const tosart_graph *graph, const tosart_load_options *options,
                                            tosart_model **model, tosart_error *error);

typedef struct tosart_save_options {
    /* "1.0" or "1.1". NULL keeps the model's version; for an older or .tflite model, it takes the earlier one that will
     * do. */
    const char *version;
    /* Verifies the model and rewrites what Arm's tools refuse: outer tensors that a nested block uses become its
     * operands, and for 1.0 shape operators become constants. Input and output names stay.
     * A model from before 1.0 or from a .tflite file is always upgraded. */
    bool upgrade;
    /* With `upgrade`: input shapes to fix, as for a program. Every tensor is then saved with a static shape. */
    const tosart_input *inputs;
    size_t input_count;
    uint64_t reserved[4];
} tosart_save_options;

/* Replaces the file atomically. What the version cannot express gives TOSART_UNSUPPORTED. `options` may be NULL. */
TOSART_API tosart_status tosart_model_save_file(const tosart_model *model, const char *path,
                                                const tosart_save_options *options, tosart_error *error);
/* The caller frees `*data` with free(). */
TOSART_API tosart_status tosart_model_save_memory(const tosart_model *model, const tosart_save_options *options,
                                                  void **data, size_t *size, tosart_error *error);

#endif
