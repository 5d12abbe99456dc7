/* One method of an ExecuTorch program while it is read: what the reader's parts share. */
#pragma once

#include "base/file.h"
#include "base/names.h"
#include "flatbuffer/reader.h"
#include "formats/pte/schema.h"
#include "ir/graph.h"

typedef struct pte_method {
    ir_graph *graph;
    byte_span file;
    fb_reader reader;
    fb_table program, table;
    fb_vector value_tables;
    /* By a value's number, once it is computed. The axes are in PyTorch's order, whatever their order in memory. */
    ir_tensor **tensors;
    name_map tensor_names, variable_names; /* those that are taken */
    tosart_error *error;
} pte_method;

/* A tensor as the program declares it. */
typedef struct pte_declared {
    fb_table table;
    tosart_type type;
    bool is_unsigned;
    int rank;
    int64_t dims[TOSART_MAX_RANK];  /* all -1 if any is dynamic, as the file gives only their bounds */
    int32_t order[TOSART_MAX_RANK]; /* the axes as they lie in memory, outermost first */
    int64_t dims_in_memory[TOSART_MAX_RANK];
} pte_declared;

/* An instruction that calls an operator or a delegate. */
typedef struct pte_call {
    fb_table target;
    fb_vector arguments; /* the numbers of values */
} pte_call;

/* Of an operator from one tensor, its first argument, to another of that shape, its last. */
typedef struct pte_operands {
    ir_tensor *input, **result;
    pte_declared from, to;
} pte_operands;

#define PTE_USE_THE_DELEGATE \
    "run it in ExecuTorch with tosart's delegate, TOSABackend, which tosart.executorch.register() builds and loads"

/* file.c */
const char *pte_text(fb_table table, int slot);
/* `what` names the elements, for the message if there is no such one. */
tosart_status pte_table_at(pte_method *method, fb_vector tables, int64_t index, const char *what, fb_table *table);
tosart_status pte_partition_bytes(pte_method *method, fb_table delegate, byte_span *bytes);
/* From the constant's start to the end of what holds it. */
tosart_status pte_constant_bytes(pte_method *method, uint32_t index, byte_span *bytes);

/* values.c */
/* 0 for a value that does not exist. */
pte_value_kind pte_kind_of(pte_method *method, int32_t value);
tosart_status pte_read_int(pte_method *method, int32_t value, int64_t *number);
tosart_status pte_read_double(pte_method *method, int32_t value, double *number);
tosart_status pte_declare(pte_method *method, int32_t value, pte_declared *declared);
/* The tensor of an input, of a constant, or of what an earlier instruction computed. */
tosart_status pte_use(pte_method *method, int32_t value, ir_tensor **tensor);
tosart_status pte_read_operands(pte_method *method, pte_call call, int fewest_arguments, pte_operands *operands);

/* emit.c: each adds to the entry block, and names its result after its first operand. */
const char *pte_unique_name(pte_method *method, name_map *taken, const char *wanted);
ir_tensor *pte_constant(pte_method *method, const char *name, tosart_type type, int rank, const int64_t *dims,
                        const void *data);
/* The result has the shape of `x`. */
ir_tensor *pte_unary(pte_method *method, tosart_op op, ir_tensor *x, tosart_type type);
/* ADD, SUB, MUL or BITWISE_AND. */
ir_tensor *pte_with_number(pte_method *method, tosart_op op, ir_tensor *x, double number);
/* These return `x` where they would change nothing. */
ir_tensor *pte_cast(pte_method *method, ir_tensor *x, tosart_type type);
ir_tensor *pte_reshape(pte_method *method, ir_tensor *x, int rank, const int64_t *dims);
ir_tensor *pte_to_memory_order(pte_method *method, ir_tensor *x, const pte_declared *declared);
ir_tensor *pte_from_memory_order(pte_method *method, ir_tensor *x, const pte_declared *declared);

/* quantize.c */
tosart_status pte_quantize(pte_method *method, pte_call call);
tosart_status pte_dequantize(pte_method *method, pte_call call);

/* copy.c */
tosart_status pte_copy(pte_method *method, pte_call call);

/* partition.c */
tosart_status pte_inline_partition(pte_method *method, pte_call call);
