/* The operators that move data, make it, keep it or choose what runs. */
#pragma once

#include "formats/tflite/emit.h"

extern const tfl_operator tfl_shape_operators[], tfl_slice_operators[], tfl_join_operators[], tfl_block_operators[],
    tfl_index_operators[], tfl_state_operators[], tfl_control_operators[];

/* The integer that stands for a real 0 in this tensor, or else 0; of shape [1]. */
static inline ir_tensor *tfl_real_zero(lowering *l, const tfl_tensor *tensor) {
    return tfl_scalar(l, tensor->type, tensor->zero_point);
}

/* A complex tensor's last axis is not one of the file's. */
static inline int tfl_file_rank(const tfl_tensor *tensor) {
    return tensor->file_type == TFL_COMPLEX64 ? tensor->value->rank - 1 : tensor->value->rank;
}

/* Every type whose elements can be moved about: all but complex64, whose further axis would need care. */
enum { TFL_PLAIN_TYPES = ((1 << TFL_TYPE_COUNT) - 1) & ~TFL_TYPE(COMPLEX64) };
