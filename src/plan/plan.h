/* A plan is what back ends run: a flat list of steps over numbered buffers. Control flow is jumps. */
#pragma once

#include "ir/abilities.h"
#include "plan/expression.h"
#include "plan/fault.h"

typedef enum buffer_kind {
    BUFFER_ARENA,    /* at `offset` in the context's arena, aligned to a cache line, with BUFFER_SLACK after it */
    BUFFER_PRIVATE,  /* in no place of the plan's: the back end holds it in its own way */
    BUFFER_CONSTANT, /* tensor->data: at any alignment, with nothing readable after it */
} buffer_kind;

typedef struct plan_buffer {
    buffer_kind kind;
    const ir_tensor *tensor;
    size_t bytes, offset;
    int first_step, last_step; /* between which it holds something */
    /* Optional: a buffer of this size whose place it may take, if that is last read by the step that first writes it.
     */
    struct plan_buffer *overwrites;
} plan_buffer;

/* One spatial axis of a sliding window. Tap k of output o is at input o * stride + k * dilation - pad.
 * Taps outside the input are padding, on either side. `pad` may be negative. */
typedef struct plan_axis {
    int64_t input, output;
    int kernel, stride, dilation, pad;
} plan_axis;

/* What a kernel does to a sum while it is still in registers. */
typedef struct plan_finish {
    tosart_type type; /* of the result */
    /* RESCALE, for integers: NULL, or one entry for each output channel. 0 <= multiplier, 2 <= shift <= 62. */
    const int32_t *multiplier;
    const int8_t *shift;
    bool double_round;
    int32_t zero_point;
    int32_t min, max; /* after RESCALE; within the result's type */
    float low, high;  /* for floats: infinite where there is no clamp. A NaN stays one. */
    /* Only for int48 sums, with a zero point of 0; else 0. A scaled value that does not fit int32 raises a plan_fault,
     * whose operands are the sum, the multiplier and the shift. */
    int check;
} plan_finish;

/* Whether a RESCALE with constant parameters can be part of a finish. */
bool plan_can_finish_with(const ir_node *rescale);
/* Either node may be NULL. */
plan_finish plan_read_finish(arena *memory, tosart_type type, int64_t channels, const ir_node *rescale,
                             const ir_node *clamp);

/* Sums of (input - input_zero_point) * (weights - weight_zero_point), plus bias. Padding adds nothing. Types are
 *   floats that device_multiplies allows into fp32; int8 by int8 into int32; int16 by int8 or int16 into int48. Only
 * int8 has zero points. The step's output has the shape given below. Weights and bias need not be constants.
 *
 *                     input        weights           output
 *   STEP_CONVOLUTION  [N,D,H,W,C]  [OC,KD,KH,KW,C]   [N,OD,OH,OW,OC]   any strides
 *   STEP_DEPTHWISE    [N,H,W,C]    [KH,KW,C,G]       [N,OH,OW,C]       the input's last stride is 1
 *   STEP_MATMUL       [B,M,K]      [B,K,OC]          [B,M,OC]          any strides
 *
 * A depthwise output reads the G input channels of its group. G is 1 unless the back end has `group_lanes`. */
typedef struct plan_contraction {
    plan_view input, weights;
    plan_view weight_scales; /* [OC,blocks], perhaps broadcast, if `weights` are the codes of ir/coded_weights.h; else
                                rank 0 */
    plan_view bias;          /* [OC], of the sum's type; rank 0 if there is none */
    int32_t input_zero_point, weight_zero_point;
    plan_axis depth, height, width;
    bool has_int4_weights; /* which their view shows as int8 */
    bool local_bound;      /* rules out Winograd's algorithm for floats */
    plan_finish finish;
} plan_contraction;

/* AVG_POOL2D or MAX_POOL2D, [N,H,W,C] to [N,OH,OW,C], on int8, int16 or fp32. The input's last stride is 1. */
typedef struct plan_pool {
    bool average;
    plan_view input;
    plan_axis height, width;
    int32_t input_zero_point, output_zero_point;
    tosart_nan_mode nan_mode;
} plan_pool;

/* REDUCE_*, ARGMAX or ARGMIN along the middle axis of a dense [outer,length,inner], to [outer,inner].
 * The sum of int8 or int16 is an int32. */
typedef struct plan_reduce {
    tosart_op op;
    plan_view input; /* of a type that expressions have */
    tosart_nan_mode nan_mode;
} plan_reduce;

/* RESIZE, [N,H,W,C] to [N,OH,OW,C], on int8, int16 or fp32. The input's last stride is 1.
 * Bilinear int16 gives int48, or int32 where every result fits. */
typedef struct plan_resize {
    plan_view input;
    tosart_resize_mode mode;
    int32_t scale_y_n, scale_y_d, scale_x_n, scale_x_d, offset_y, offset_x;
} plan_resize;

/* Dense operands of any type. An index out of range is clamped.
 *   STEP_GATHER   values [N,K,C], indices [N,W], output [N,W,C]
 *   STEP_SCATTER  values [N,W,C], indices [N,W], output [N,K,C], which an earlier step has filled
 *
 * With a `check`, an index out of range raises a plan_fault, as does one that a batch of a SCATTER repeats. The
 * operands are the index and its place among all the indices. */
typedef struct plan_indexed {
    plan_view values, indices;
    int check; /* its number, or 0 if it needs none */
} plan_indexed;

/* A node for reference_evaluate, with a dense view of each operand (only buffer and offset are meaningful). */
typedef struct plan_call {
    const ir_node *node;
    plan_view *inputs, *outputs;
    int check; /* for a kernel of the back end's: of a RESCALE from int48, as in plan_finish, or of an int64 map */
} plan_call;

typedef struct plan_jump {
    int target;          /* a step, or the number of steps; backwards only at the end of a loop's turn */
    plan_view condition; /* one bool: jump if it is false. Rank 0: always jump. */
} plan_jump;

typedef enum step_kind {
    STEP_MAP,  /* `expression` alone */
    STEP_COPY, /* `source` to `output`: one shape, any type, any strides on both */
    STEP_CONVOLUTION,
    STEP_DEPTHWISE,
    STEP_MATMUL,
    STEP_POOL,
    STEP_REDUCE,
    STEP_RESIZE,
    STEP_GATHER,
    STEP_SCATTER,
    STEP_REFERENCE, /* `call`, on the host */
    STEP_GUARD,     /* on the host, for REQUIREs of `call` that no kernel checks; its outputs are only scratch */
    STEP_JUMP,
} step_kind;

typedef struct plan_step {
    step_kind kind;
    union {
        plan_view source;
        plan_contraction contraction;
        plan_pool pool;
        plan_reduce reduce;
        plan_resize resize;
        plan_indexed indexed;
        plan_call call;
        plan_jump jump;
    };
    /* Where the result goes. Except in a copy, its last stride is 1; the others may be anything. */
    plan_view output;
    /* For contractions, pools, reductions and resizes, an optional epilogue without reductions. The kernel's results
     * then are its VALUE_SOURCE and are not stored: `output` gives only their shape and type. The domain's last axis
     * is the last axis of `output`, and its rows are all the other axes in row-major order. */
    const plan_expression *expression;

    const char *operators;   /* for profiles: "CONV2D+RESCALE" */
    const ir_tensor *tensor; /* what it computes, or computes a part of; NULL for a jump */
    plan_view result;        /* the whole of `tensor`, if this step completes it; else rank 0 */
    double operations;
} plan_step;

/* Inputs are copied into the arena before the first step, and outputs out of it after the last, unless a back end uses
 * the caller's memory for their buffers. Their views and the variables' are dense; an input or output may be a
 * constant. */
typedef struct plan {
    const ir_graph *graph;
    LIST(plan_buffer) buffers;
    LIST(plan_step) steps;
    plan_view *inputs, *outputs, *variables;
    size_t arena_bytes;
    LIST(const ir_node *) checks; /* whose REQUIREs kernels test; numbered from 1, in running order */
} plan;

/* Gives TOSART_UNPREDICTABLE, with a message that names the operator, the tensor and the value. Allocates nothing. */
tosart_status plan_report_fault(const plan *planned, const plan_fault *fault, tosart_error *error);

typedef struct plan_options {
    /* Optional: returns false for a node that the back end wants as STEP_REFERENCE. */
    bool (*accepts)(const void *user, const ir_node *node);
    const void *user;
    const device_abilities *device; /* optional */
    int max_values; /* of an expression, for a device that takes few operands; 0 for EXPRESSION_MAX_VALUES */
} plan_options;

/* Plans an optimised graph. The plan lives in the graph's arena. */
tosart_status plan_create(ir_graph *graph, const plan_options *options, plan **result, tosart_error *error);

/* For the `default` of a choice among operators, while a program is prepared: fails the preparation, so that an
 * operator which was forgotten there is never computed as another. */
_Noreturn void plan_refuse_operator(tosart_op op);

/* Makes an arena buffer BUFFER_PRIVATE, before offsets are assigned again. */
void plan_keep_out_of_arena(plan *planned, int buffer);
/* Gives each arena buffer an offset, from its size and lifetime. A back end that changes those calls it again.
 * If it costs at most `spare_bytes` more, only buffers of one size share a place. */
void plan_assign_offsets(plan *planned, size_t spare_bytes, arena *scratch);

/* Calls `visit` on each view that the step reads or writes. */
void plan_visit_views(const plan_step *step, void (*visit)(void *user, const plan_view *view, bool written),
                      void *user);

/* Runs a STEP_REFERENCE or STEP_GUARD on host memory: `buffers` holds each buffer's address. */
size_t plan_call_scratch_bytes(const plan_step *step);
tosart_status plan_run_call(const plan *planned, const plan_step *step, uint8_t *const *buffers, void *scratch,
                            tosart_error *error);

/* Allocates the plan's arena on the host, without clearing it, and gives the address of each buffer. */
uint8_t **plan_place_buffers(const plan *planned, arena *memory);
/* Runs a STEP_JUMP, which may change `*next`. `*turns` counts a run's loops. */
tosart_status plan_run_jump(const plan *planned, const plan_step *step, uint8_t *const *buffers, int *next,
                            int64_t *turns, tosart_error *error);

/* The first element of a view of a constant, or NULL if it is no constant. */
static inline const void *plan_constant(const plan *planned, const plan_view *view) {
    const plan_buffer *buffer = &planned->buffers.at[view->buffer];
    if (buffer->kind != BUFFER_CONSTANT)
        return NULL;
    return (const uint8_t *)buffer->tensor->data + view->offset * (int64_t)tosart_type_size(view->type);
}
