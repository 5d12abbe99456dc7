/* Runs a compiled expression, one block of a tile at a time. */
#include "backends/cpu/expression/expression_code.h"
#include "base/numbers.h"

/* Rows that lie at one stride in every view. */
typedef struct block {
    int64_t indices[VIEW_MAX_RANK]; /* of its first element */
    int moved_axes;                 /* the domain's rank, or 0 if all those indices are 0 */
    int64_t rows, columns, pitch;
    const uint8_t *source;
    int64_t source_stride;
} block;

/* Field by field: a whole struct would pass through the stack, and stall small expressions for most of their time. */
static inline void place(block_operand *operand, const void *at, int64_t row_stride, int64_t column_stride,
                         bool padded) {
    operand->at = (uint8_t *)at;
    operand->row_stride = row_stride;
    operand->column_stride = column_stride;
    operand->padded = padded;
}

static void place_view(block_operand *operand, const slot *s, const cpu_thread *thread, const block *b) {
    const plan_view *view = s->view;
    int64_t offset = 0;
    for (int axis = 0; axis < b->moved_axes; axis++)
        offset += b->indices[axis] * view->strides[axis];
    const uint8_t *first = s->constant ? s->constant : cpu_resolve(thread, s->address);
    place(operand, first + offset * s->size, s->row_stride, s->column_stride, false);
}

static void place_slot(block_operand *operand, const cpu_expression *code, const slot *s, const cpu_thread *thread,
                       const block *b) {
    uint8_t *scratch = thread->expression_scratch;
    switch (s->kind) {
    case SLOT_FAULT:
        place(operand, thread->fault, 0, 0, false);
        break;
    case SLOT_CONSTANT:
        place(operand, s->constant, 0, 0, false);
        break;
    case SLOT_SOURCE:
        place(operand, b->source, b->source_stride * s->size, s->size, false);
        break;
    case SLOT_BLOCK:
    case SLOT_ROWS:
        place(operand, scratch + s->address.offset, b->pitch * s->size, s->size, code->pads_rows);
        break;
    case SLOT_SPREAD:
        place(operand, scratch + s->address.offset, (int64_t)code->lanes * s->size, 0, true);
        break;
    case SLOT_VIEW:
    case SLOT_ROW_VIEW:
        place_view(operand, s, thread, b);
        break;
    }
}

static void run_block(const cpu_expression *code, const cpu_thread *thread, const block *b) {
    block_operand *operands = (block_operand *)((uint8_t *)thread->expression_scratch + code->operands_offset);
    for (int i = 0; i < code->slots.count; i++)
        place_slot(&operands[i], code, &code->slots.at[i], thread, b);
    for (const instruction *each = code->instructions.at; each != code->instructions.at + code->instructions.count;
         each++)
        each->kernel(each, operands, each->per_row ? 1 : b->rows, each->per_row ? b->rows : b->columns);
}

/* Sets the block's leading indices, and returns how many rows lie at one stride from there. */
static int64_t find_row(const plan_view *domain, int64_t row, block *b) {
    if (domain->rank == 1)
        return 1;
    for (int axis = domain->rank - 2; axis > 0; axis--) {
        b->indices[axis] = row % domain->dims[axis];
        row /= domain->dims[axis];
    }
    b->indices[0] = row;
    return domain->dims[domain->rank - 2] - b->indices[domain->rank - 2];
}

void cpu_expression_run(const cpu_expression *code, const cpu_thread *thread, const cpu_tile *tile) {
    block b;
    b.source_stride = tile->source_stride;
    for (int64_t column = 0; column < tile->columns; column += b.columns) {
        b.columns = min64(tile->columns - column, code->block_elements);
        b.pitch = code->pads_rows ? (b.columns + code->lanes - 1) & -code->lanes : b.columns;
        b.indices[code->domain->rank - 1] = tile->column + column;
        int64_t most_rows = tile->rows * b.pitch <= code->block_elements ? tile->rows : code->block_elements / b.pitch;
        if (most_rows < tile->rows && most_rows > STRIP_VECTORS)
            most_rows &= -STRIP_VECTORS;
        for (int64_t row = 0; row < tile->rows; row += b.rows) {
            b.rows = min64(min64(tile->rows - row, most_rows), find_row(code->domain, tile->row + row, &b));
            b.source = tile->source
                           ? (const uint8_t *)tile->source + (row * tile->source_stride + column) * code->source_size
                           : NULL;
            b.moved_axes = tile->row + row || tile->column + column ? code->domain->rank : 0;
            run_block(code, thread, &b);
        }
    }
}

double cpu_expression_cycles(const cpu_expression *code) {
    return code->cycles;
}
