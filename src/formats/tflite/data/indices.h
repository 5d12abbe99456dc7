/* Positions that only a run knows, as int32 tensors. */
#pragma once

#include "formats/tflite/emit.h"

/* Any integers as int32. Those of int64 saturate, so one that is out of range stays so. */
ir_tensor *tfl_as_indices(lowering *l, const tfl_tensor *tensor);
/* Element `index` of a list, with the shape [1]. It is a constant if the list was joined from that constant. */
ir_tensor *tfl_list_element(lowering *l, ir_tensor *list, int64_t index);
/* 0, step, 2 * step and so on. */
ir_tensor *tfl_steps(lowering *l, int64_t count, int64_t step);
/* For `coordinates` [..., n], the row-major positions among the first n of `dims`, as [1, W]. */
ir_tensor *tfl_flat_positions(lowering *l, ir_tensor *coordinates, int rank, const int64_t *dims);
