/* Instructions that apply a function to whole vectors of bytes. */
#pragma once

#include "backends/cpu/kernels/instructions.h"
#include "backends/cpu/kernels/vector.h"

typedef vi8 byte_function(const void *state, const uint8_t *a, const uint8_t *b);

ALWAYS_INLINE void sweep_bytes(byte_function *function, const void *state, bool binary, const instruction *self,
                               const block_operand *operands, int64_t rows, int64_t columns) {
    const block_operand out = operands[self->result], a = operands[self->input],
                        b = binary ? operands[self->second] : a;
    if (out.padded)
        columns = (columns + LANES - 1) & -LANES;
    if (rows_adjoin(&out, columns) && rows_adjoin(&a, columns) && rows_adjoin(&b, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *from_a = a.at + row * a.row_stride, *from_b = b.at + row * b.row_stride;
        uint8_t *to = out.at + row * out.row_stride;
        for (int64_t column = 0; column < columns; column += VECTOR_BYTES) {
            vi8 bytes = function(state, from_a + column, from_b + column);
            if (columns - column >= VECTOR_BYTES)
                vec_store_bytes(to + column, bytes);
            else
                vec_store_part(to + column, bytes, (int)(columns - column));
        }
    }
}
