#include "common/table.h"
#include "inspect/inspect.h"

#include <inttypes.h>
#include <stdlib.h>

#define SHOWN_ITEMS 32

static void add_tensor_row(table *rows, const char *role, const tosart_tensor_info *tensor) {
    table_add(rows, "%s", role);
    table_add(rows, "%s", tensor->name);
    table_add(rows, "%s", tensor_text(tensor).text);
}

static void print_interface(const inspection *model) {
    table rows = table_start("lll", NULL);
    for (size_t i = 0; i < tosart_model_input_count(model->model); i++) {
        tosart_tensor_info input = tosart_model_input(model->model, i);
        add_tensor_row(&rows, "input", &input);
    }
    for (size_t i = 0; i < tosart_model_output_count(model->model); i++) {
        tosart_tensor_info output = tosart_model_output(model->model, i);
        add_tensor_row(&rows, "output", &output);
    }
    const tosart_block *entry = entry_block(model->graph);
    for (size_t i = 0; i < entry->tensor_count; i++) {
        if (entry->tensors[i].is_variable)
            add_tensor_row(&rows, "variable", &entry->tensors[i].info);
    }
    table_print(&rows);
}

static void print_counts(const inspection *model) {
    printf("\n%zu operator%s", model->operators, model->operators == 1 ? "" : "s");
    printf(model->block_count > 1 ? " in %zu blocks\n" : "\n", model->block_count);
    table rows = table_start("lrl", NULL);
    for (tosart_op op = 0; op < TOSART_OP_COUNT; op++) {
        if (model->uses[op] == 0 || is_constant_op(op))
            continue;
        table_add(&rows, "%s", "");
        table_add(&rows, "%zu", model->uses[op]);
        table_add(&rows, "%s", tosart_op_name(op));
    }
    table_print(&rows);
}

static void print_weights(const inspection *model) {
    printf("\nweights: %s in %zu constant%s\n", size_text(model->weights.bytes).text, model->weights.tensors,
           model->weights.tensors == 1 ? "" : "s");
    table rows = table_start("llrr", NULL);
    for (tosart_type type = 0; type < TYPE_SLOTS; type++) {
        const weight_count *count = &model->weights_by_type[type];
        if (count->tensors == 0)
            continue;
        table_add(&rows, "%s", "");
        table_add(&rows, "%s", tosart_type_name(type));
        table_add(&rows, "%zu values", count->elements);
        table_add(&rows, "%s", size_text(count->bytes).text);
    }
    table_print(&rows);
}

static char *attribute_text(const tosart_attribute *attribute) {
    size_t shown = attribute->count < SHOWN_ITEMS ? attribute->count : SHOWN_ITEMS;
    switch (attribute->kind) {
    case TOSART_ATTRIBUTE_INT:
        return format_text("%" PRId64, attribute->integer);
    case TOSART_ATTRIBUTE_BOOL:
        return format_text("%s", attribute->integer ? "true" : "false");
    case TOSART_ATTRIBUTE_REAL:
        return format_text("%.9g", attribute->real);
    case TOSART_ATTRIBUTE_INTS: {
        char list[SHOWN_ITEMS * 13 + 1] = "", *end = list;
        for (size_t i = 0; i < shown; i++)
            end += sprintf(end, "%s%" PRId32, i ? ", " : "", attribute->ints[i]);
        return format_text("[%s%s]", list, shown < attribute->count ? ", ..." : "");
    }
    case TOSART_ATTRIBUTE_BYTES: {
        char *hex = hex_text(attribute->bytes, shown);
        char *text = format_text("%s%s (%zu bytes)", hex, shown < attribute->count ? "..." : "", attribute->count);
        free(hex);
        return text;
    }
    default:
        return format_text("%s", attribute->text ? attribute->text : "");
    }
}

static void print_operator(const tosart_operator *op) {
    say("%s%s%s", tosart_op_name(op->op), op->location && *op->location ? "  from " : "",
        op->location ? op->location : "");
    for (size_t i = 0; i < op->input_count; i++)
        say("    in   %s  %s", op->inputs[i], tensor_text(&op->input_tensors[i]->info).text);
    for (size_t i = 0; i < op->output_count; i++)
        say("    out  %s  %s", op->outputs[i], tensor_text(&op->output_tensors[i]->info).text);
    for (size_t i = 0; i < op->attribute_count; i++) {
        char *text = attribute_text(&op->attributes[i]);
        say("    %s: %s", op->attributes[i].name, text);
        free(text);
    }
}

/* CUSTOM operators are always listed: the user has to supply them. */
static void print_operators(const inspection *model, const tosart_block *block, bool all) {
    if (all && model->block_count > 1) {
        putchar('\n');
        say("block %s", block->name);
    }
    for (size_t i = 0; i < block->operator_count; i++) {
        const tosart_operator *op = &block->operators[i];
        if (all ? !is_constant_op(op->op) : op->op == TOSART_OP_CUSTOM) {
            putchar('\n');
            print_operator(op);
        }
    }
}

void inspect_as_text(const inspection *model, bool list_operators) {
    say("%s: TOSA %s", model->path, tosart_model_version(model->model));
    putchar('\n');
    print_interface(model);
    print_counts(model);
    print_weights(model);
    for (size_t i = 0; i < model->block_count; i++)
        print_operators(model, model->blocks[i], list_operators);
}
