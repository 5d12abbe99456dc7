/* Adds TOSA nodes to the block that is being lowered. The verifier's rules check each node and work out its shape, so
 * operands of a wrong type, rank or size fail here. A small node whose inputs are all constants is computed at once.
 * A function that would change nothing returns its input. Nodes that no result needs are dropped at the end. */
#pragma once

#include "formats/tflite/lowering.h"

/* A list in an argument: tfl_reshape(l, x, TFL_DIMS(1, rows, columns)). */
#define TFL_LIST(type, ...) (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), ((type[]){__VA_ARGS__})
#define TFL_DIMS(...) TFL_LIST(int64_t, __VA_ARGS__)
#define TFL_TENSORS(...) TFL_LIST(ir_tensor *, __VA_ARGS__)

/* Any operator with one output, of `type`. `attrs` may be NULL; its lists are copied, and nan_mode may be left 0. */
ir_tensor *tfl_emit(lowering *l, tosart_op op, tosart_type type, const ir_attrs *attrs, int count,
                    ir_tensor *const *inputs);
/* The same with several outputs of `type`, as RFFT2D has. */
ir_tensors tfl_emit_several(lowering *l, tosart_op op, tosart_type type, int output_count, const ir_attrs *attrs,
                            int count, ir_tensor *const *inputs);

/* Constants. `data` is not copied, and must live as long as the graph. */
ir_tensor *tfl_constant(lowering *l, tosart_type type, int rank, const int64_t *dims, const void *data);
/* Zeros, for the caller to fill through `*elements` before the tensor is used. */
ir_tensor *tfl_new_constant(lowering *l, tosart_type type, int rank, const int64_t *dims, void **elements);
/* Of shape [1], as zero points are. An integer is exact up to 2^53, and saturates. */
ir_tensor *tfl_scalar(lowering *l, tosart_type type, double value);
/* Of rank 1 and an integer type, or TOSART_SHAPE. */
ir_tensor *tfl_vector(lowering *l, tosart_type type, int count, const int64_t *values);
ir_tensor *tfl_filled(lowering *l, tosart_type type, int rank, const int64_t *dims, double value);

/* Elementwise. Operands broadcast as NumPy's do, but a constant of shape [1] never raises the rank.
 * Comparisons give bool, and MUL of int8 or int16 gives int32. NEGATE's zero points and MUL's shift are 0. */
ir_tensor *tfl_unary(lowering *l, tosart_op op, ir_tensor *x);
ir_tensor *tfl_binary(lowering *l, tosart_op op, ir_tensor *a, ir_tensor *b);
/* The second operand is a number, in the type of the first. */
ir_tensor *tfl_with_scalar(lowering *l, tosart_op op, ir_tensor *a, double b);
/* MUL of int32 with its rounding shift. */
ir_tensor *tfl_multiply_shifted(lowering *l, ir_tensor *a, ir_tensor *b, int shift);
/* ARITHMETIC_RIGHT_SHIFT that rounds halves up; tfl_binary's does not round. */
ir_tensor *tfl_rounding_shift(lowering *l, ir_tensor *a, ir_tensor *bits);
ir_tensor *tfl_select(lowering *l, ir_tensor *condition, ir_tensor *if_true, ir_tensor *if_false);
/* TOSA's CAST, through int32 where it has no direct form. It undoes a cast from int32 to int64. */
ir_tensor *tfl_cast(lowering *l, ir_tensor *x, tosart_type type);
/* For any type of number. The bounds may lie beyond the type's, or be infinite. */
ir_tensor *tfl_clamp(lowering *l, ir_tensor *x, double low, double high);
/* 256 int8 entries for int8, giving int8; or 513 int16 entries for int16, giving int32. They are copied. */
ir_tensor *tfl_table(lowering *l, ir_tensor *x, const void *entries);

/* RESCALE's operands. An int48 input takes 16-bit multipliers. */
typedef struct tfl_rescaling {
    int count; /* 1, or the length of the last axis */
    const int32_t *multipliers;
    const int8_t *shifts;
    int32_t input_zero_point, output_zero_point;
    bool double_round, input_unsigned, output_unsigned;
} tfl_rescaling;
ir_tensor *tfl_rescale(lowering *l, ir_tensor *x, tosart_type type, const tfl_rescaling *rescaling);

/* A REDUCE_ operator, which keeps the axis; or ARGMAX, which drops it and gives int32. */
ir_tensor *tfl_reduce(lowering *l, tosart_op op, ir_tensor *x, int axis);

/* Layout. One dimension of a new shape may be -1. Lists without a count have one value for each axis of `x`. */
ir_tensor *tfl_reshape(lowering *l, ir_tensor *x, int rank, const int64_t *dims);
ir_tensor *tfl_reshape_like(lowering *l, ir_tensor *x, const ir_tensor *model);
/* Adds leading axes of size 1. */
ir_tensor *tfl_raise_rank(lowering *l, ir_tensor *x, int rank);
/* As [before, size, after]: the axes before `axis`, the axis itself, and those after it. */
ir_tensor *tfl_around_axis(lowering *l, ir_tensor *x, int axis);
ir_tensor *tfl_broadcast(lowering *l, ir_tensor *x, int rank, const int64_t *dims);
ir_tensor *tfl_transpose(lowering *l, ir_tensor *x, int rank, const int64_t *perms);
ir_tensor *tfl_reverse(lowering *l, ir_tensor *x, int axis);
ir_tensor *tfl_slice(lowering *l, ir_tensor *x, const int64_t *starts, const int64_t *sizes);
ir_tensor *tfl_slice_axis(lowering *l, ir_tensor *x, int axis, int64_t start, int64_t size);
/* Empty parts are left out. */
ir_tensor *tfl_concat(lowering *l, int axis, int count, ir_tensor *const *parts);
/* `padding` has two values for each axis, before and after. `fill` has one element. */
ir_tensor *tfl_pad(lowering *l, ir_tensor *x, const int64_t *padding, ir_tensor *fill);
ir_tensor *tfl_pad_axis(lowering *l, ir_tensor *x, int axis, int64_t before, int64_t after, ir_tensor *fill);
/* TOSA's GATHER, of [N,K,C] by int32 [N,W], for any type. */
ir_tensor *tfl_gather(lowering *l, ir_tensor *rows, ir_tensor *indices);
/* TOSA's SCATTER, for any type. No index is there twice. */
ir_tensor *tfl_scatter(lowering *l, ir_tensor *rows, ir_tensor *indices, ir_tensor *updates);
/* As numpy.take: the axes of the int32 `indices` stand in place of `axis`. They must be in range. */
ir_tensor *tfl_take(lowering *l, ir_tensor *x, int axis, ir_tensor *indices);
/* The product of dims[first] to dims[end - 1]. */
int64_t tfl_span(const ir_tensor *x, int first, int end);

/* A WHILE_LOOP of a fixed number of turns. Nodes added between the two calls form its body, which may use any
 * earlier tensor. What the body makes cannot be used after it. */
typedef struct tfl_loop {
    ir_tensor *turn;     /* int32 of shape [1], from 0 */
    ir_tensor **carried; /* in the body, this turn's values; after it, the final ones */
    ir_node *node;
    ir_block *around;
} tfl_loop;
tfl_loop tfl_begin_loop(lowering *l, int64_t turns, int count, ir_tensor *const *initial);
/* `next` has the values for the next turn, in the types and shapes of the initial ones. */
void tfl_end_loop(lowering *l, tfl_loop *loop, ir_tensor *const *next);
