/* Choosing the best few of many values, one in each turn of a loop. Among equals the first is best. */
#pragma once

#include "formats/tflite/emit.h"

/* `list` of [rows, n] with `value` at `position`. Both broadcast to [rows, 1]. */
ir_tensor *tfl_replace_at(lowering *l, ir_tensor *list, ir_tensor *position, ir_tensor *value);
/* `rows` with `row` at one `position` of its first axis. */
ir_tensor *tfl_replace_row(lowering *l, ir_tensor *rows, ir_tensor *position, ir_tensor *row);
/* From each row of [rows, n], the elements at that row of `positions`. */
ir_tensor *tfl_pick(lowering *l, ir_tensor *rows, ir_tensor *positions);
/* The positions of the largest `count` elements in each row of [rows, n], largest first. A NaN is smallest. */
ir_tensor *tfl_largest(lowering *l, ir_tensor *rows, int64_t count);
