/* Float functions that TOSA lacks. */
#pragma once

#include "formats/tflite/emit.h"

/* Rounded as IEEE 754 asks, but for about one result in a million, which is off in its last place. */
ir_tensor *tfl_divide(lowering *l, ir_tensor *a, ir_tensor *b);
ir_tensor *tfl_exact_square_root(lowering *l, ir_tensor *x);
/* Within a few units of the last place. */
ir_tensor *tfl_square_root(lowering *l, ir_tensor *x);
/* C's truncf and roundf. */
ir_tensor *tfl_truncate(lowering *l, ir_tensor *x);
ir_tensor *tfl_round_away(lowering *l, ir_tensor *x);
/* A saturating CAST that gives the least integer for NaN, where TOSA's is unpredictable. */
ir_tensor *tfl_to_integer(lowering *l, ir_tensor *x, tosart_type type);
/* a - b * c with the product unrounded, if the product is near `a`. */
ir_tensor *tfl_residual(lowering *l, ir_tensor *a, ir_tensor *b, ir_tensor *c);
