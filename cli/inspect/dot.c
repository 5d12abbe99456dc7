/* An operator with one result is drawn as that tensor's node. Constants are left out, but for weights of some size,
 * which are named on the operator that uses them. */
#include "arrays/npy.h"
#include "common/report.h"
#include "inspect/inspect.h"

#include <search.h>
#include <stdlib.h>

#define MAX_LABEL_BYTES 120
#define MIN_SHOWN_WEIGHTS 5

typedef struct numbered {
    const void *thing;
    size_t number;
} numbered;

typedef struct drawing {
    void *numbers; /* a tsearch tree */
    size_t count;
} drawing;

static int compare_things(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const numbered *)left)->thing, b = (uintptr_t)((const numbered *)right)->thing;
    return (a > b) - (a < b);
}

/* Nodes go by number, so that names appear only in labels. */
static size_t number_of(drawing *sheet, const void *thing) {
    numbered *entry = allocate(1, sizeof *entry);
    *entry = (numbered){thing, sheet->count};
    numbered **found = tsearch(entry, &sheet->numbers, compare_things);
    if (!found)
        die("out of memory");
    if (*found == entry)
        sheet->count++;
    else
        free(entry);
    return (*found)->number;
}

static void print_label_line(const char *text) {
    char *shortened = format_text("%.*s", MAX_LABEL_BYTES, text), *escaped = escape_text(shortened);
    for (const char *at = escaped; *at; at++) {
        if (*at == '&')
            fputs("&amp;", stdout);
        else
            printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    fputs("\\n", stdout);
    free(escaped);
    free(shortened);
}

static bool is_constant(const tosart_tensor *tensor) {
    return tensor->data && !tensor->is_variable;
}

static void print_tensor_lines(const tosart_tensor *tensor) {
    print_label_line(tensor->info.name);
    print_label_line(tensor_text(&tensor->info).text);
}

static void print_operator_lines(const tosart_operator *op) {
    print_label_line(tosart_op_name(op->op));
    tosart_origin origin = tosart_location_origin(op->location);
    if (*origin.text)
        print_label_line(origin.text);
    for (size_t i = 0; i < op->attribute_count; i++) {
        if (op->attributes[i].kind == TOSART_ATTRIBUTE_TEXT && op->attributes[i].text)
            print_label_line(op->attributes[i].text);
    }
    for (size_t i = 0; i < op->input_count; i++) {
        const tosart_tensor_info *input = &op->input_tensors[i]->info;
        if (is_constant(op->input_tensors[i]) && element_count(input->rank, input->dims) >= MIN_SHOWN_WEIGHTS)
            printf("constant %s\\n", tensor_text(input).text);
    }
}

static const void *node_of(const tosart_operator *op) {
    return op->output_count == 1 && !op->output_tensors[0]->is_variable ? (const void *)op->output_tensors[0] : op;
}

/* Every tensor is first drawn as an input; an operator that produces it then redraws it. */
static void draw_nodes(drawing *sheet, const tosart_block *block) {
    for (size_t i = 0; i < block->tensor_count; i++) {
        const tosart_tensor *tensor = &block->tensors[i];
        if (is_constant(tensor))
            continue;
        printf("    n%zu [shape=%s, label=\"", number_of(sheet, tensor), tensor->is_variable ? "cylinder" : "ellipse");
        print_tensor_lines(tensor);
        puts("\"];");
    }
    for (size_t i = 0; i < block->operator_count; i++) {
        const tosart_operator *op = &block->operators[i];
        if (is_constant_op(op->op))
            continue;
        printf("    n%zu [shape=box, label=\"", number_of(sheet, node_of(op)));
        print_operator_lines(op);
        if (node_of(op) != op)
            print_tensor_lines(op->output_tensors[0]);
        puts("\"];");
    }
}

static void draw_edge(drawing *sheet, const void *from, const void *to, const char *style) {
    size_t tail = number_of(sheet, from);
    printf("  n%zu -> n%zu%s;\n", tail, number_of(sheet, to), style);
}

static void draw_edges(drawing *sheet, const tosart_operator *op) {
    const void *node = node_of(op);
    for (size_t i = 0; i < op->input_count; i++) {
        if (!is_constant(op->input_tensors[i]))
            draw_edge(sheet, op->input_tensors[i], node, "");
    }
    for (size_t i = 0; node == op && i < op->output_count; i++)
        draw_edge(sheet, op, op->output_tensors[i], "");
    for (size_t i = 0; i < op->attribute_count; i++) {
        if (op->attributes[i].block)
            draw_edge(sheet, node, op->attributes[i].block, " [style=dashed]");
    }
}

static void draw_block(drawing *sheet, const tosart_block *block, size_t index) {
    printf("  subgraph cluster_%zu {\n    n%zu [shape=plaintext, label=\"", index, number_of(sheet, block));
    print_label_line(block->name);
    for (size_t i = 0; i < block->output_count; i++) {
        fputs("output: ", stdout);
        print_label_line(block->outputs[i]);
    }
    puts("\"];");
    draw_nodes(sheet, block);
    puts("  }");
}

void inspect_as_dot(const inspection *model) {
    drawing sheet = {0};
    puts("digraph model {\n  node [fontname=\"sans-serif\", fontsize=10];");
    for (size_t i = 0; i < model->block_count; i++)
        draw_block(&sheet, model->blocks[i], i);
    for (size_t i = 0; i < model->block_count; i++) {
        for (size_t j = 0; j < model->blocks[i]->operator_count; j++) {
            if (!is_constant_op(model->blocks[i]->operators[j].op))
                draw_edges(&sheet, &model->blocks[i]->operators[j]);
        }
    }
    puts("}");
    tdestroy(sheet.numbers, free);
}
