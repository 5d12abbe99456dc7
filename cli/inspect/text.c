#include "common/table.h"
#include "inspect/inspect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SHOWN_ITEMS 32

static void add_tensor_row(const inspection *model, table *rows, const char *role, const tosart_tensor_info *tensor) {
    table_add(rows, "%s", role);
    table_add(rows, "%s", tensor->name);
    table_add(rows, "%s", tensor_text(tensor).text);
    tosart_encoding encoding = encoding_of(model, tensor);
    table_add(rows, "%s", encoding_text(&encoding).text);
}

static void print_interface(const inspection *model) {
    table rows = table_start("llll", NULL);
    for (size_t i = 0; i < tosart_model_input_count(model->model); i++) {
        tosart_tensor_info input = tosart_model_input(model->model, i);
        add_tensor_row(model, &rows, "input", &input);
    }
    for (size_t i = 0; i < tosart_model_output_count(model->model); i++) {
        tosart_tensor_info output = tosart_model_output(model->model, i);
        add_tensor_row(model, &rows, "output", &output);
    }
    const tosart_block *entry = entry_block(model->graph);
    for (size_t i = 0; i < entry->tensor_count; i++) {
        if (entry->tensors[i].is_variable)
            add_tensor_row(model, &rows, "variable", &entry->tensors[i].info);
    }
    table_print(&rows);
}

static char *list_names(const tosart_signature_tensor *tensors, size_t count) {
    char *list = count ? NULL : format_text("none");
    for (size_t i = 0; i < count && i < SHOWN_ITEMS; i++)
        list = extend_list(list, tensors[i].name);
    return count > SHOWN_ITEMS ? extend_list(list, "...") : list;
}

static void print_signatures(const tosart_model *model) {
    for (size_t i = 0; i < tosart_model_signature_count(model); i++) {
        const tosart_signature *signature = tosart_model_signature(model, i);
        char *inputs = list_names(signature->inputs, signature->input_count);
        char *outputs = list_names(signature->outputs, signature->output_count);
        if (i == 0)
            putchar('\n');
        say("signature %s: %s -> %s", signature->name, inputs, outputs);
        free(inputs);
        free(outputs);
    }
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
    case TOSART_ATTRIBUTE_ENUM:
    case TOSART_ATTRIBUTE_TEXT:
    case TOSART_ATTRIBUTE_BLOCK:
        break;
    }
    return format_text("%s", attribute->text ? attribute->text : "");
}

static void print_operand(const inspection *model, const char *role, const tosart_tensor_info *tensor) {
    tosart_encoding encoding = encoding_of(model, tensor);
    short_text meaning = encoding_text(&encoding);
    say("    %-3s  %s  %s%s%s", role, tensor->name, tensor_text(tensor).text, *meaning.text ? "  " : "", meaning.text);
}

static void print_operator(const inspection *model, const tosart_operator *op) {
    say("%s%s", tosart_op_name(op->op), origin_text("  from ", op->location).text);
    for (size_t i = 0; i < op->input_count; i++)
        print_operand(model, "in", &op->input_tensors[i]->info);
    for (size_t i = 0; i < op->output_count; i++)
        print_operand(model, "out", &op->output_tensors[i]->info);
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
            print_operator(model, op);
        }
    }
}

static const char *format_lead(const tosart_model *model) {
    if (is_tflite(model))
        return "TensorFlow Lite, read as ";
    return strcmp(tosart_model_format(model), "pte") == 0 ? "ExecuTorch, read as " : "";
}

void inspect_as_text(const inspection *model, bool list_operators) {
    say("%s: %sTOSA %s", model->path, format_lead(model->model), tosart_model_version(model->model));
    putchar('\n');
    print_interface(model);
    print_signatures(model->model);
    print_counts(model);
    print_weights(model);
    for (size_t i = 0; i < model->block_count; i++)
        print_operators(model, model->blocks[i], list_operators);
}
