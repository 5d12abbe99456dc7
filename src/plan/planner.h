/* The planner's working state, shared by its files.
 *
 * Each block is planned in two sweeps. Backwards, fusion.c decides which nodes share a step and placement.c decides
 * where results should land. Forwards, each node that is not fused into a later one emits its steps. */
#pragma once

#include "plan/plan.h"

/* Elementwise nodes, reshapes and row reductions that become one expression, which stores only its last result. */
typedef struct fusion {
    ir_nodes nodes;     /* latest first */
    int64_t count;      /* elements in the domain */
    int64_t row_length; /* 0 unless some value is per row */
    int value_bound;    /* no fewer than the expression's values */
    ir_tensor *source;  /* a core's result that it may take as an epilogue */
} fusion;

/* A contraction, pool, reduction or resize, with the RESCALE and CLAMP that its kernel finishes with. */
typedef struct core {
    const ir_node *node, *rescale, *clamp;
    ir_tensor *result;
    int finish_check; /* numbered when the sweep passes the RESCALE, so before any of an epilogue's */
} core;

typedef struct tensor_state {
    int uses;
    const ir_block *block; /* that computes it */
    bool tuned;            /* its producer is not left to the reference interpreter */
    bool stays_coded;      /* it is weights that their one reader decodes */
    bool stored;           /* must exist in memory: something that does not fuse reads it */
    fusion *readers;       /* the one fusion that holds all its readers seen so far */
    fusion *member_of;
    core *core;         /* that computes it, as its result or on the way there */
    int64_t row_length; /* nonzero if it holds one value for each row of so many elements */
    int value;          /* its index, plus 1, in the expression being built */
    plan_view *home;    /* where its producer should write it, if that can */
    plan_view *view;    /* where it is */
} tensor_state;

typedef struct planner {
    plan *plan;
    ir_graph *graph;
    const plan_options *options;
    arena *memory, *scratch;
    const ir_block *block;
    const ir_node *loop; /* the innermost WHILE_LOOP round the block, or NULL */
    tensor_state *tensors;
} planner;

static inline tensor_state *state_of(const planner *p, const ir_tensor *tensor) {
    return &p->tensors[tensor->id];
}

/* operands.c */

/* A dense view, of the tensor's shape, of a new arena buffer. A tensor that views cannot describe is seen flat. */
plan_view new_buffer(planner *p, const ir_tensor *tensor);
plan_view new_temporary(planner *p, const ir_tensor *tensor, tosart_type type, int rank, const int64_t *dims);
plan_view constant_view(planner *p, const ir_tensor *tensor);
void set_view(planner *p, const ir_tensor *tensor, plan_view view);
plan_view view_of(planner *p, const ir_tensor *tensor);
/* These two copy the tensor if they must: to be dense, or to have a last stride of 1. */
plan_view dense_view_of(planner *p, const ir_tensor *tensor);
plan_view row_view_of(planner *p, const ir_tensor *tensor);
/* Where a step should write the tensor, in the given shape, with a last stride of 1. */
plan_view destination(planner *p, const ir_tensor *tensor, int rank, const int64_t *dims);

/* The step is valid until the next is added. */
plan_step *add_step(planner *p, step_kind kind, const ir_tensor *tensor, const char *operators);
/* Records that the latest step completes its tensor. */
void complete(planner *p);
void emit_view_copy(planner *p, const ir_tensor *tensor, plan_view source, plan_view target);

/* checks.c */

bool needs_check(const planner *p, const ir_node *node);
/* Whether the node is a RESCALE that a plan_finish could check. */
bool finish_can_check(const ir_node *node);
/* Whether a STEP_GUARD has to come before the node's step. */
bool needs_guard(const planner *p, const ir_node *node);
/* The number of the check that the node's kernel is to make, or 0. */
int add_check(planner *p, const ir_node *node);
/* Whether the node's sums may have to saturate as in Arm's model, which only the interpreter's do. */
bool may_saturate(const planner *p, const ir_node *node);

/* fusion.c and placement.c */

/* The length of the rows that the node reduces, or 0 if it is no reduction of whole rows. */
int64_t reduced_row_length(const ir_node *node);
void fuse_block(planner *p, const ir_block *block);
void place_results(planner *p, const ir_block *block);
/* The part of a CONCAT's or PAD's result that one input fills. `*start` runs along CONCAT's axis. */
plan_view part_for_input(const ir_node *node, int input, plan_view whole, int64_t *start);

/* Each of the emit_*.c files. */
void emit_block(planner *p, const ir_block *block);
void emit_fusion(planner *p, const fusion *members);
/* With an epilogue, the result is that of `members`. */
void emit_core(planner *p, const core *kernel, const plan_expression *epilogue, const fusion *members);
bool core_takes_epilogue(const core *kernel);
/* The size of the last axis of the core's step. */
int64_t core_columns(const core *kernel);
void emit_layout(planner *p, const ir_node *node);
void emit_indexed(planner *p, const ir_node *node);
void emit_control(planner *p, const ir_node *node);

/* Such as "RESCALE+ADD+RESCALE", after `first` if that is not NULL; adds the nodes' arithmetic to `*operations`. */
const char *describe_fusion(planner *p, const char *first, const fusion *members, double *operations);

/* map_shape.c. The first is for a map without values for each row. */
void join_short_rows(planner *p, plan_expression *expression);
void lengthen_blocks(plan_expression *expression);

/* variables.c */
void merge_variable_copies(planner *p);

/* memory.c */
void find_lifetimes(planner *p);
