/* What the lowering of one TensorFlow Lite operator sees: its operands and options, and how to give its results.
 *
 * Shapes are always static: a model is lowered again for other input shapes. So work out a result's shape from the
 * inputs, not from the file. Nothing here or in emit.h returns a failure: it ends the whole lowering at once, with a
 * message that names the operator. */
#pragma once

#include "base/file.h"
#include "flatbuffer/reader.h"
#include "ir/graph.h"

/* The file's element types, by the schema's numbers, and how the graph holds each. */
typedef enum tfl_type {
    TFL_FLOAT32 = 0,
    TFL_FLOAT16 = 1,
    TFL_INT32 = 2,
    TFL_UINT8 = 3, /* int8, with the values and zero points less 128 */
    TFL_INT64 = 4, /* int64, which takes TOSA 1.1: compute in int32 where that will do, and cast last */
    TFL_STRING = 5,
    TFL_BOOL = 6,
    TFL_INT16 = 7,
    TFL_COMPLEX64 = 8, /* fp32, with a further last axis: the real part and the imaginary */
    TFL_INT8 = 9,
    TFL_FLOAT64 = 10,
    TFL_COMPLEX128 = 11,
    TFL_UINT64 = 12,   /* the same bits as int64 */
    TFL_RESOURCE = 13, /* stands for a variable, and has no value */
    TFL_VARIANT = 14,
    TFL_UINT32 = 15, /* the same bits as int32 */
    TFL_UINT16 = 16, /* the same bits as int16 */
    TFL_INT4 = 17,   /* int8 */
    TFL_BFLOAT16 = 18,
    TFL_INT2 = 19, /* int8 */
    TFL_TYPE_COUNT
} tfl_type;

/* Such as "uint8". */
const char *tfl_type_name(tfl_type type);

/* One of the file's tensors. */
typedef struct tfl_tensor {
    const char *name;
    tfl_type file_type;
    tosart_type type; /* of `value` */
    /* NULL for an output that has not been set. An input may be empty, with a dimension of 0, which no node accepts. */
    ir_tensor *value;
    /* Zero points suit `type`. There is one for each scale, and with more than one, `axis` has that length. */
    tosart_quantization quantization;
    float scale;           /* the first, or 0 if there is none; scales are finite and not negative */
    int32_t zero_point;    /* the first, or 0 (-128 for uint8) if there is none */
    bool is_rounded_later; /* an operator that rounds may see it, or something made from it */
    /* As the file has them, which holds only for the file's own input shapes. */
    int declared_rank;
    const int64_t *declared_dims;
} tfl_tensor;

typedef LIST(tfl_tensor *) tfl_tensors;

typedef struct tfl_operator tfl_operator;

typedef struct lowering {
    ir_graph *graph;
    arena *scratch; /* released when the whole model is lowered; a constant's data belongs in graph->memory */
    const tfl_operator *row;
    /* Only the inputs after row->least_inputs may be NULL. Intermediates carry scales alone. */
    tfl_tensors inputs, outputs, intermediates;
    fb_table options;
    byte_span custom_options;
    int version;            /* of the operator */
    ir_tensor *requirement; /* a bool of shape [1] from tfl_require, or NULL */
    struct translation *translation;
} lowering;

#define TFL_TYPE(name) (1u << TFL_##name)
enum {
    TFL_MANY = 1 << 30,
    TFL_QUANTIZED_TYPES = TFL_TYPE(INT8) | TFL_TYPE(UINT8) | TFL_TYPE(INT16),
};

/* One row of the table of operators. What it states is checked before `lower` is called. */
struct tfl_operator {
    const char *name; /* the schema's, such as "CONV_2D", or a CUSTOM operator's own */
    void (*lower)(lowering *l);
    int least_inputs, most_inputs, outputs; /* TFL_MANY for any number */
    unsigned types;                         /* TFL_TYPE() bits that input `typed_input` may have; 0 for any */
    int typed_input;
    int variant; /* for a function that serves several rows */
    bool is_custom;
    bool takes_resources;
    bool rounds;               /* an error in a float input's last bit can change the result by a whole step */
    unsigned subgraph_options; /* bit i: the option in slot i is the index of a subgraph */
    const char *note;          /* for the manual's table, or NULL */
};

/* Each is a list of families that ends with NULL; a family is a list of rows that ends with one of zeros. */
extern const tfl_operator *const tfl_arithmetic_families[], *const tfl_layer_families[], *const tfl_data_families[];

/* For what is damaged or meaningless, and for what is sound but not supported. */
_Noreturn void tfl_invalid(const lowering *l, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void tfl_unsupported(const lowering *l, const char *format, ...) PRINTF_LIKE(2);
#define TFL_EXPECT(l, condition, ...) ((condition) ? (void)0 : tfl_invalid(l, __VA_ARGS__))

/* These fail if there is no such operand. */
const tfl_tensor *tfl_input(const lowering *l, int index);
const tfl_tensor *tfl_output(const lowering *l, int index);
/* NULL if it is absent. */
const tfl_tensor *tfl_optional_input(const lowering *l, int index);
/* The input's value, which must have this rank. */
ir_tensor *tfl_ranked_input(const lowering *l, int index, int rank);
/* Whether the file declares a shape that holds for these inputs. */
bool tfl_is_shape_declared(const lowering *l, const tfl_tensor *output);
/* Whether it does, with `count` elements. TFLite Micro works no shape out, so
 * tfl_set_output then gives the value that shape. */
bool tfl_has_declared_shape(const lowering *l, const tfl_tensor *output, int64_t count);
/* `value` must have the output's type. Every output must be set. */
void tfl_set_output(lowering *l, int index, ir_tensor *value);
/* Makes a run fail unless all of the bool `conditions` hold. It applies to the outputs that are set after it. */
void tfl_require(lowering *l, ir_tensor *conditions);
/* Stores a new value in an input that the file marks as a variable, such as an LSTM's state. */
void tfl_update_input(lowering *l, int index, ir_tensor *value);

/* The tensor's elements if they follow from constants and shapes alone, or else NULL. It then is a constant. */
const void *tfl_evaluate(lowering *l, ir_tensor *tensor);

/* The failure for an input whose values a shape needs, and which only a run knows. */
_Noreturn void tfl_needs_value(const lowering *l, const tfl_tensor *input);

typedef struct tfl_ints {
    int64_t *at; /* the caller's to change */
    int count;
} tfl_ints;

/* The values of an integer input that must follow from constants and shapes, such as axes or sizes. */
tfl_ints tfl_input_ints(lowering *l, int index);
/* The same for output 0's shape. One that only a run knows is taken to be the declared one, as in TFLite Micro. */
tfl_ints tfl_assumed_shape(lowering *l, int index);
/* The same, but a run fails if a size turns out to be neither the declared one nor -1. */
tfl_ints tfl_shape_input(lowering *l, int index);
/* tfl_input_ints for exactly one value. */
int64_t tfl_input_int(lowering *l, int index);
/* Counts a negative axis from the end, and fails unless it is one of `rank`. */
int tfl_axis(const lowering *l, int64_t axis, int rank);

/* A builtin option, by its slot in the operator's table of options. Enums and bools are bytes. */
int32_t tfl_int_option(const lowering *l, int slot, int32_t absent);
int tfl_byte_option(const lowering *l, int slot, int absent);
float tfl_float_option(const lowering *l, int slot, float absent);
tfl_ints tfl_ints_option(const lowering *l, int slot);
/* A number or bool in a CUSTOM operator's FlexBuffer map. */
double tfl_custom_option(const lowering *l, const char *key, double absent);
