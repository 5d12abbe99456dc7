/* GATHER, its row forms, and SCATTER. An index out of range is moved to the nearest row. */
#include <inttypes.h>
#include <string.h>

#include "reference/evaluation.h"

/* Which operand holds the indices, and how many rows each of them selects. */
typedef struct selection {
    int indices;
    int64_t rows;
} selection;

static const ir_tensor *indices_of(const evaluation *e) {
    return input_of(e, e->node->outputs.count);
}

void require_index(evaluation *e, int64_t index, int64_t rows, int64_t place) {
    int64_t last = input_of(e, 0)->dims[1] - rows;
    REQUIRE(e, place, index >= 0 && index <= last, "index '%s' must be in [0, %" PRId64 "], but is %" PRId64,
            indices_of(e)->name, last, index);
}

void report_repeated_index(evaluation *e, int64_t index, int64_t place) {
    report_violation(e, place, "indices '%s' must not repeat in a batch, but %" PRId64 " does", indices_of(e)->name,
                     index);
}

/* The first selected row, counted from the start of the whole tensor. */
static int64_t checked_row(evaluation *e, selection by, int64_t place) {
    int64_t index = int_input(e, by.indices, place), rows = input_of(e, 0)->dims[1];
    require_index(e, index, by.rows, place);
    return place / indices_of(e)->dims[1] * rows + clamp64(index, 0, max64(rows - by.rows, 0));
}

static void gather_rows(evaluation *e, selection by, size_t row_bytes, const char *from, char *to) {
    size_t bytes = (size_t)by.rows * row_bytes;
    bool possible = by.rows <= input_of(e, 0)->dims[1];
    for (int64_t i = 0, count = ir_count(input_of(e, by.indices)); i < count; i++, to += bytes) {
        int64_t row = checked_row(e, by, i);
        if (possible)
            memcpy(to, from + (size_t)row * row_bytes, bytes);
        else
            memset(to, 0, bytes);
    }
}

static size_t row_bytes_of(const ir_tensor *tensor) {
    return (size_t)tensor->dims[2] * tosart_type_size(tensor->type);
}

static size_t scale_bytes_of(const ir_tensor *tensor) {
    return (size_t)(tensor->dims[2] / tensor->block_size) * tosart_type_size(tensor->scale_type);
}

void evaluate_gather(evaluation *e) {
    const ir_tensor *values = input_of(e, 0), *output = output_of(e);
    selection by = {.indices = e->node->outputs.count};
    by.rows = output->dims[1] / max64(input_of(e, by.indices)->dims[1], 1);
    if (e->node->op != TOSART_OP_GATHER && e->checks != CHECK_NONE && int_input(e, by.indices + 1, 0) != by.rows)
        e->status = ir_fail(
            e->error, TOSART_INVALID_GRAPH, e->node, "row_count '%s' must be %" PRId64 " to give %s, but is %" PRId64,
            input_of(e, by.indices + 1)->name, by.rows, ir_spell(output).text, int_input(e, by.indices + 1, 0));
    for (int i = 0; i < e->node->outputs.count; i++)
        gather_rows(e, by, row_bytes_of(input_of(e, i)), e->inputs[i], e->outputs[i]);
    if (values->block_size > 0)
        gather_rows(e, by, scale_bytes_of(values), (const char *)e->inputs[0] + scales_offset(values),
                    (char *)e->outputs[0] + scales_offset(output));
}

/* A byte for each row, set once it is written. */
int64_t scatter_scratch(const ir_node *node) {
    return ceil_div(count_axes(node->inputs.at[0], 0, 2), sizeof(double));
}

void evaluate_scatter(evaluation *e) {
    const ir_tensor *output = output_of(e), *indices = input_of(e, 1);
    size_t row_bytes = row_bytes_of(output);
    bool *written = memset(e->scratch, 0, (size_t)count_axes(output, 0, 2));
    memmove(e->outputs[0], e->inputs[0], (size_t)ir_bytes(output));
    for (int64_t i = 0, count = output->dims[1] ? ir_count(indices) : 0; i < count; i++) {
        int64_t row = checked_row(e, (selection){.indices = 1, .rows = 1}, i);
        if (written[row])
            report_repeated_index(e, int_input(e, 1, i), i);
        written[row] = true;
        memcpy((char *)e->outputs[0] + (size_t)row * row_bytes, (const char *)e->inputs[2] + (size_t)i * row_bytes,
               row_bytes);
        if (output->block_size > 0)
            memcpy((char *)e->outputs[0] + scales_offset(output) + (size_t)row * scale_bytes_of(output),
                   (const char *)e->inputs[2] + scales_offset(input_of(e, 2)) + (size_t)i * scale_bytes_of(output),
                   scale_bytes_of(output));
    }
}
