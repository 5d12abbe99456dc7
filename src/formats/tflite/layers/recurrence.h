/* What the recurrent layers share. */
#pragma once

#include "formats/tflite/fixed_point.h"

/* The variants of a layer. */
enum { TFL_SINGLE_STEP, TFL_SEQUENCE };

/* A loop over the steps of a sequence, or no loop if it has only one. */
typedef struct tfl_scan {
    ir_tensor *item;    /* [batch, n]: this step of the sequence */
    ir_tensor **states; /* before this step; after the scan, the final ones */
    int state_count;
    int64_t steps;
    tfl_loop loop;
} tfl_scan;

/* `sequence` is [steps, batch, n]. Nodes added between the two calls compute one step. */
tfl_scan tfl_begin_scan(lowering *l, ir_tensor *sequence, int count, ir_tensor *const *states);
/* Returns the first state after each step, as [steps, batch, m]. */
ir_tensor *tfl_end_scan(lowering *l, tfl_scan *scan, ir_tensor *const *next);

/* Input 0 as [steps, batch, n]; one of rank 2 is a single step. And the way back, for a result. */
ir_tensor *tfl_read_sequence(lowering *l, bool time_major);
void tfl_write_sequence(lowering *l, ir_tensor *sequence, bool time_major);

/* Multiplies the last axis of `x`, which is quantized like `input`, by [channels, depth] weights. */
typedef struct tfl_projection {
    const tfl_tensor *input, *weights, *bias, *output;
    bool asymmetric;
} tfl_projection;
ir_tensor *tfl_project(lowering *l, tfl_projection projection, ir_tensor *x);

/* A float tensor's value, or what a quantized one stands for. */
ir_tensor *tfl_real_weights(lowering *l, const tfl_tensor *weights);
/* A float activation as the recurrent kernels apply it: unlike the others, they know TANH and SIGN_BIT. */
ir_tensor *tfl_activate_state(lowering *l, ir_tensor *x, tfl_activation activation);
