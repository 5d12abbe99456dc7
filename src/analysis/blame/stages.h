/* The float model cut at some of its tensors, so that any of them can be given other values. */
#pragma once

#include "analysis/blame/subject.h"

enum { NO_STAGE = -1 };

/* An input, or the nodes that compute one fp32 tensor from those of earlier stages. */
typedef struct stage {
    const ir_tensor *tensor;
    size_t count, bytes;
    LIST(int) sources;       /* the stages that it reads */
    ir_nodes nodes;          /* the last first; none for an input */
    tosart_program *program; /* NULL until it first runs */
    const void **operands;
} stage;

/* The model's inputs come first, in order. */
typedef struct stages {
    arena *memory;
    const subject *model;
    int threads;
    LIST(stage) list;
    int *by_id; /* a tensor's stage, or NO_STAGE */
} stages;

/* `is_cut` goes by tensor id. */
stages stages_cut(arena *memory, const subject *model, const bool *is_cut, int threads);
/* `values` has the elements of each of its sources, by stage. */
tosart_status stage_run(stages *self, int index, void *const *values, float *result, tosart_error *error);
/* Whether any of its sources is marked. */
bool stage_reads_any(const stage *self, const bool *is_marked);

static inline bool stage_is_input(const stage *self) {
    return self->nodes.count == 0;
}
