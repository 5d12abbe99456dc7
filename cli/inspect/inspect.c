#include "inspect/inspect.h"

#include "arrays/npy.h"
#include "commands.h"
#include "common/options.h"
#include "common/report.h"

#include <stdlib.h>

enum { KEY_JSON = 256, KEY_DOT, KEY_OPERATORS };

typedef struct settings {
    const char *path;
    int form; /* one of the keys, or 0 */
    tosart_load_options load;
} settings;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    settings *chosen = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &chosen->load;
        return 0;
    case KEY_JSON:
    case KEY_DOT:
    case KEY_OPERATORS:
        if (chosen->form && chosen->form != key)
            argp_error(state, "choose one of --operators, --json and --dot");
        chosen->form = key;
        return 0;
    case ARGP_KEY_ARG:
        chosen->path = text;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 1)
            argp_error(state, "one MODEL is needed");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

char *hex_text(const uint8_t *bytes, size_t count) {
    char *text = allocate(count + 1, 2);
    for (size_t i = 0; i < count; i++)
        sprintf(text + 2 * i, "%02x", bytes[i]);
    return text;
}

tosart_encoding encoding_of(const inspection *model, const tosart_tensor_info *tensor) {
    size_t index = 0;
    bool is_known = name_index_find(&model->entry_names, tensor->name, &index);
    if (is_known && model->encodings[index].type == tensor->type)
        return model->encodings[index];
    return (tosart_encoding){.name = tensor->name, .type = tensor->type};
}

static void find_entry_encodings(inspection *model) {
    const tosart_block *entry = entry_block(model->graph);
    tosart_tensor_info *tensors = allocate(entry->tensor_count, sizeof *tensors);
    for (size_t i = 0; i < entry->tensor_count; i++) {
        tensors[i] = entry->tensors[i].info;
        name_index_add(&model->entry_names, tensors[i].name, i);
    }
    model->encodings = find_encodings(model->model, tensors, entry->tensor_count);
    free(tensors);
}

static void add_to_count(weight_count *count, const tosart_tensor_info *tensor) {
    count->tensors++;
    count->elements += element_count(tensor->rank, tensor->dims);
    count->bytes += tensor->bytes;
}

static void add_weight(inspection *model, const tosart_tensor_info *tensor) {
    add_to_count(&model->weights, tensor);
    add_to_count(&model->weights_by_type[tensor->type], tensor);
}

static void add_block(inspection *model, const tosart_block *block) {
    model->blocks[model->block_count++] = block;
    for (size_t i = 0; i < block->operator_count; i++) {
        const tosart_operator *op = &block->operators[i];
        model->uses[op->op]++;
        model->operators += !is_constant_op(op->op);
        if (op->op == TOSART_OP_CONST && op->output_count == 1 && !is_tflite(model->model))
            add_weight(model, &op->output_tensors[0]->info);
    }
}

/* The graph of a .tflite file may hold one weight in several forms, so the file's own are counted. */
static void add_file_weights(inspection *model) {
    for (size_t i = 0; i < tosart_model_file_tensor_count(model->model); i++) {
        const tosart_file_tensor *tensor = tosart_model_file_tensor(model->model, i);
        if (tensor->is_constant)
            add_weight(model, &tensor->info);
    }
}

static void take_stock(inspection *model) {
    const tosart_graph *graph = model->graph;
    size_t blocks = 0;
    for (size_t i = 0; i < graph->region_count; i++)
        blocks += graph->regions[i].block_count;
    model->blocks = allocate(blocks, sizeof *model->blocks);
    for (size_t i = 0; i < graph->region_count; i++) {
        for (size_t j = 0; j < graph->regions[i].block_count; j++)
            add_block(model, &graph->regions[i].blocks[j]);
    }
}

int inspect_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"operators", KEY_OPERATORS, 0, 0, "Also list each operator with its tensors and attributes", 0},
        {"json", KEY_JSON, 0, 0, "Print all of it as JSON", 0},
        {"dot", KEY_DOT, 0, 0, "Print the graph for Graphviz, as in `| dot -Tsvg > model.svg'", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &model_argp}, {0}};
    static const struct argp parser = {options, parse_option, "MODEL",
                                       "Show a model's version, inputs, outputs, scales, operators and weights. A "
                                       ".tflite or .pte file is shown as the TOSA graph that it becomes.",
                                       .children = children};
    settings chosen = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &chosen);

    tosart_model *loaded = load_model(chosen.path, &chosen.load);
    inspection model = {.path = chosen.path, .model = loaded, .graph = describe_model(loaded)};
    take_stock(&model);
    add_file_weights(&model);
    find_entry_encodings(&model);
    if (chosen.form == KEY_JSON)
        inspect_as_json(&model);
    else if (chosen.form == KEY_DOT)
        inspect_as_dot(&model);
    else
        inspect_as_text(&model, chosen.form == KEY_OPERATORS);
    free(model.blocks);
    free(model.encodings);
    name_index_release(&model.entry_names);
    tosart_graph_release(model.graph);
    tosart_model_release(loaded);
    return 0;
}
