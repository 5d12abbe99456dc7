/* Instructions that sweep a block on their own: moves, and functions of bytes. */
#include "backends/cpu/kernels/byte_sweep.h"
#include "backends/cpu/kernels/formats.h"
#include "base/numbers.h"

ALWAYS_INLINE void move(size_t size, const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    const block_operand out = operands[self->result], in = operands[self->input];
    for (int64_t row = 0; row < rows; row++) {
        uint8_t *to = out.at + row * out.row_stride;
        const uint8_t *from = in.at + row * in.row_stride;
        if (out.column_stride == (int64_t)size && in.column_stride == (int64_t)size)
            memcpy(to, from, (size_t)columns * size);
        else
            for (int64_t column = 0; column < columns; column++)
                memcpy(to + column * out.column_stride, from + column * in.column_stride, size);
    }
}

static void move_1(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    move(1, self, operands, rows, columns);
}

static void move_2(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    move(2, self, operands, rows, columns);
}

static void move_4(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    move(4, self, operands, rows, columns);
}

static void spread(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    (void)columns;
    const int32_t *from = (const int32_t *)operands[self->input].at;
    uint8_t *to = operands[self->result].at;
    for (int64_t row = 0; row < rows; row++)
        vec_store_i32(to + row * VECTOR_BYTES, vec_splat_i32(from[row]));
}

ALWAYS_INLINE vi8 clamp(const instruction_parameters *p, vi8 bytes) {
    return vec_min_i8(vec_splat_i8((int8_t)p->high), vec_max_i8(vec_splat_i8((int8_t)p->low), bytes));
}

ALWAYS_INLINE vi8 clamp_bytes(const void *parameters, const uint8_t *a, const uint8_t *b) {
    (void)b;
    return clamp(parameters, vec_load_bytes(a));
}

static void clamp_8(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    const instruction_parameters parameters = self->parameters;
    sweep_bytes(clamp_bytes, &parameters, false, self, operands, rows, columns);
}

ALWAYS_INLINE vi8 blend_bytes(const void *parameters, const uint8_t *a, const uint8_t *b) {
    const instruction_parameters *p = parameters;
    vi32 v[4];
    UNROLL
    for (int64_t i = 0; i < 4; i++)
        v[i] = vec_shift_right(
            vec_load_i8(a + i * LANES) * p->multiplier + vec_load_i8(b + i * LANES) * p->whole + p->addend, p->shift);
    return clamp(p, vec_narrow_i8(v[0], v[1], v[2], v[3]));
}

static void blend_8(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    const instruction_parameters parameters = self->parameters;
    sweep_bytes(blend_bytes, &parameters, true, self, operands, rows, columns);
}

ALWAYS_INLINE vi8 look_up(const void *table, const uint8_t *a, const uint8_t *b) {
    (void)b;
    return vec_look_up(table, (vu8)vec_load_bytes(a) ^ 128);
}

static void table_8(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    sweep_bytes(look_up, self->parameters.table, false, self, operands, rows, columns);
}

static const instruction_variant variants[] = {
    {DO_MOVE, FORMAT_I8, LANES, .kernel = move_1},   {DO_MOVE, FORMAT_I16, LANES, .kernel = move_2},
    {DO_MOVE, FORMAT_WORD, LANES, .kernel = move_4}, {DO_SPREAD, FORMAT_WORD, 0, .kernel = spread},
    {DO_BLEND_8, FORMAT_I8, 4, .kernel = blend_8},   {DO_CLAMP_8, FORMAT_I8, 0.5f, .kernel = clamp_8},
    {DO_TABLE_8, FORMAT_I8, 4, .kernel = table_8},
};
const instruction_list FOR_ISA(data_instructions) = {variants, COUNT_OF(variants), LANES};
