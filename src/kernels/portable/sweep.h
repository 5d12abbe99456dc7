/* The loop that every elementwise instruction shares. */
#pragma once

#include "base/numbers.h"
#include "kernels/formats.h"

/* One vector of each input, as integers and as floats. */
typedef struct lane_inputs {
    union {
        vi32 a;
        vf32 fa;
    };
    union {
        vi32 b;
        vf32 fb;
    };
    union {
        vi32 c;
        vf32 fc;
    };
    const instruction_parameters *p;
} lane_inputs;

typedef vi32 lane_function(lane_inputs x);

ALWAYS_INLINE bool rows_adjoin(block_operand operand, int64_t columns) {
    return operand.row_stride == columns * operand.column_stride;
}

ALWAYS_INLINE block_operand input_operand(const instruction *self, const block_operand *operands, int input,
                                          element_format format) {
    return format == FORMAT_NONE ? (block_operand){0} : operands[self->inputs[input]];
}

ALWAYS_INLINE void sweep(lane_function *function, element_format result, element_format first, element_format second,
                         element_format third, const instruction *self, const block_operand *operands, int64_t rows,
                         int64_t columns) {
    /* Copies, which no store can change. */
    const instruction_parameters parameters = self->parameters;
    const block_operand out = operands[self->result], a = input_operand(self, operands, 0, first),
                        b = input_operand(self, operands, 1, second), c = input_operand(self, operands, 2, third);
    if (out.padded)
        columns = (columns + LANES - 1) & -LANES;
    if (rows_adjoin(out, columns) && rows_adjoin(a, columns) && rows_adjoin(b, columns) && rows_adjoin(c, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        uint8_t *to = out.at + row * out.row_stride;
        int64_t at_a = row * a.row_stride, at_b = row * b.row_stride, at_c = row * c.row_stride, left = columns;
        do {
            vi32 value = function((lane_inputs){.a = load_lanes(first, a.at + at_a),
                                                .b = second ? load_lanes(second, b.at + at_b) : (vi32){0},
                                                .c = third ? load_lanes(third, c.at + at_c) : (vi32){0},
                                                .p = &parameters});
            if (__builtin_expect(left >= LANES, 1))
                store_lanes(result, to, value);
            else
                store_some_lanes(result, to, value, (int)left);
            to += LANES * (int64_t)format_size(result);
            at_a += LANES * a.column_stride;
            at_b += LANES * b.column_stride;
            at_c += LANES * c.column_stride;
        } while ((left -= LANES) > 0);
    }
}

/* Defines a lane_function by an expression in `x`. */
#define LANE_FUNCTION(name, ...)             \
    ALWAYS_INLINE vi32 name(lane_inputs x) { \
        return (vi32)(__VA_ARGS__);          \
    }

/* A file lists its variants once, as (opcode, function, cycles, result format, three input formats), and expands the
 * list with each of these. */
#define SWEEP_NAME(function, result, a, b, c) function##_##result##_##a##_##b##_##c
#define SWEEP_KERNEL(code, function, cycles, result, a, b, c)                                                 \
    static void SWEEP_NAME(function, result, a, b, c)(const instruction *self, const block_operand *operands, \
                                                      int64_t rows, int64_t columns) {                        \
        sweep(function, FORMAT_##result, FORMAT_##a, FORMAT_##b, FORMAT_##c, self, operands, rows, columns);  \
    }
#define SWEEP_VARIANT(code, function, cycles, result, a, b, c)                                                        \
    {DO_##code, FORMAT_##result, {FORMAT_##a, FORMAT_##b, FORMAT_##c}, cycles, SWEEP_NAME(function, result, a, b, c), \
     NULL},

#define UNARY(X, code, function, cycles) X(code, function, cycles, WORD, WORD, NONE, NONE)
#define BINARY(X, code, function, cycles) X(code, function, cycles, WORD, WORD, WORD, NONE)
#define TERNARY(X, code, function, cycles) X(code, function, cycles, WORD, WORD, WORD, WORD)
