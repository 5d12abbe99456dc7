/* One of the two models, for given input shapes. */
#pragma once

#include "api/program.h"

typedef struct subject {
    tosart_model *model; /* a view of the caller's, whose graph suits these shapes */
    const ir_block *block;
    const tosart_input *inputs;
    const ir_tensor **shaped; /* by tensor id: its twin with a static shape, or NULL */
    bool *varies;             /* by tensor id: it depends on the sample */
    bool has_file_tensors;
    /* The results of layers, in the order of computation: narrow or float tensors that no earlier one only moves. */
    ir_tensors results;
    const ir_tensor **shown; /* by tensor id: the tensor by which users know an input or a result, or NULL */
    double operations;
} subject;

/* `inputs` has an entry for each of the model's. */
tosart_status subject_open(arena *memory, const tosart_model *model, const tosart_input *inputs, subject *self,
                           tosart_error *error);
/* A program, which `memory` owns, for a block that is made of the subject's nodes and tensors. */
tosart_status subject_prepare(arena *memory, const subject *self, const ir_block *block,
                              const tosart_program_options *options, tosart_program **program, tosart_error *error);

static inline size_t subject_count(const subject *self, const ir_tensor *tensor) {
    return (size_t)ir_count(self->shaped[tensor->id]);
}

static inline const char *subject_name(const subject *self, const ir_tensor *tensor) {
    return self->shown[tensor->id]->name;
}

/* Whether each element of its result is one of its operands'. */
bool only_moves(const ir_node *node);
/* The first operand that depends on the sample, or NULL. */
const ir_tensor *varying_operand(const subject *self, const ir_node *node);
/* The node that does the work behind a tensor, before any bias, rescaling, clamping or moving; NULL for an input. */
const ir_node *principal_node(const subject *self, const ir_tensor *tensor);
/* The most contractions on any path to the node's result, given that for each tensor id. */
int depth_after(const ir_node *node, const int *depths);
