/* Lowers a file when it is loaded, and decides when it must be lowered again. */
#include "formats/tflite/read.h"

#include <string.h>

#include "formats/tflite/schema.h"
#include "formats/tflite/translation.h"

typedef struct loaded_file {
    tfl_file *file;
    bool is_lowered; /* the model's graph is the whole model, at the file's own shapes */
} loaded_file;

bool tflite_recognises(byte_span file) {
    return fb_has_identifier(file.data, file.size, TFLITE_IDENTIFIER);
}

static bool keeps_own_inputs(const tfl_file *file, const tosart_program_options *options) {
    for (size_t i = 0; options->inputs && i < options->input_count && i < (size_t)file->entry->inputs.count; i++) {
        const tosart_input *given = &options->inputs[i];
        const tosart_tensor_info *own = &file->entry->tensors[file->entry->inputs.at[i]].shown.info;
        if (given->dims &&
            (given->rank != own->rank || memcmp(given->dims, own->dims, (size_t)own->rank * sizeof *own->dims)))
            return false;
    }
    return true;
}

static tosart_status lower_again(const void *state, const graph_request *request, ir_graph *graph,
                                 tosart_error *error) {
    const loaded_file *loaded = state;
    const tosart_program_options *options = request->options;
    bool asks_plugins = loaded->file->has_custom_ops && options->custom_op_count;
    if (loaded->is_lowered && !request->is_for_saving && !asks_plugins && keeps_own_inputs(loaded->file, options))
        return TOSART_OK;
    return tfl_translate(loaded->file, request, graph, &(bool){false}, error);
}

static bool is_dynamic(const tosart_file_tensor *tensor) {
    return !ir_is_static(&(ir_tensor){.rank = tensor->info.rank, .dims = (int64_t *)tensor->signature_dims});
}

static bool has_dynamic_inputs(const tfl_subgraph *entry) {
    for (int i = 0; i < entry->inputs.count; i++)
        if (is_dynamic(&entry->tensors[entry->inputs.at[i]].shown))
            return true;
    return false;
}

static ir_tensors declare_ends(ir_graph *graph, const tfl_subgraph *entry, tfl_indices indices) {
    ir_tensors ends = {0};
    for (int i = 0; i < indices.count; i++) {
        const tfl_declared *declared = &entry->tensors[indices.at[i]];
        const tosart_tensor_info *info = &declared->shown.info;
        ir_tensor *end = ir_add_tensor(graph, graph->main, info->name, declared->held.type, info->rank,
                                       declared->shown.signature_dims);
        end->is_unsigned = info->type != end->type;
        PUSH(&graph->memory, ends, end);
    }
    return ends;
}

static void keep_only_ends(ir_graph *graph, const tfl_subgraph *entry) {
    graph->blocks.count = graph->tensors.count = 0;
    graph->main = ir_add_block(graph, "main", "main");
    graph->main->inputs = declare_ends(graph, entry, entry->inputs);
    graph->main->outputs = declare_ends(graph, entry, entry->outputs);
}

/* Shapes, sizes and axes are short lists of plain integers. */
static bool may_decide_shapes(const tfl_declared *input) {
    enum { LONGEST_LIST = 16 };
    const tosart_tensor_info *info = &input->shown.info;
    return (info->type == TOSART_INT32 || info->type == TOSART_INT64) &&
           info->bytes <= LONGEST_LIST * tosart_type_size(info->type);
}

static const tosart_tensor_info *describe_inputs(ir_graph *graph, const tfl_subgraph *entry, bool needs_values) {
    tosart_tensor_info *infos = NEW_ARRAY(&graph->memory, tosart_tensor_info, entry->inputs.count);
    for (int i = 0; i < entry->inputs.count; i++) {
        const tfl_declared *input = &entry->tensors[entry->inputs.at[i]];
        infos[i] = input->shown.info;
        infos[i].dims = input->shown.signature_dims;
        infos[i].bytes = is_dynamic(&input->shown) ? 0 : infos[i].bytes;
        infos[i].is_parameter = needs_values && may_decide_shapes(input);
    }
    return infos;
}

static const tosart_tensor_info *describe_outputs(ir_graph *graph, const tfl_subgraph *entry) {
    bool shapes_vary = has_dynamic_inputs(entry);
    tosart_tensor_info *infos = NEW_ARRAY(&graph->memory, tosart_tensor_info, entry->outputs.count);
    for (int i = 0; i < entry->outputs.count; i++) {
        const tosart_file_tensor *declared = &entry->tensors[entry->outputs.at[i]].shown;
        ir_tensor output = *graph->main->outputs.at[i];
        if (shapes_vary && declared->info.rank == output.rank && is_dynamic(declared))
            output.dims = (int64_t *)declared->signature_dims;
        infos[i] = ir_describe(&output);
    }
    return infos;
}

/* The file's list gets the shapes that its tensors really have, which a converter may have left out. */
static const tosart_file_tensor *list_tensors(ir_graph *graph, const loaded_file *loaded) {
    const tfl_subgraph *entry = loaded->file->entry;
    tosart_file_tensor *copies = NEW_ARRAY(&graph->memory, tosart_file_tensor, entry->tensor_count);
    for (int i = 0; i < entry->tensor_count; i++) {
        copies[i] = entry->tensors[i].shown;
        copies[i].has_value = !loaded->is_lowered && copies[i].info.bytes;
    }
    for (int i = 0; loaded->is_lowered && i < graph->main->tensors.count; i++) {
        const ir_tensor *tensor = graph->main->tensors.at[i];
        const tfl_declared *declared = names_find(&loaded->file->names, tensor->name);
        if (!declared)
            continue;
        tosart_file_tensor *copy = &copies[declared->index];
        copy->has_value = true;
        if (!is_dynamic(copy) || copy->info.rank != tensor->rank)
            copy->signature_dims = tensor->dims;
        copy->info = ir_describe(tensor);
    }
    return copies;
}

static bool can_hold_all(const tfl_subgraph *entry, tfl_indices indices) {
    for (int i = 0; i < indices.count; i++)
        if (!entry->tensors[indices.at[i]].held.type)
            return false;
    return true;
}

/* Whether other shapes, the inputs' values or a plug-in could mend a lowering that failed. */
static bool may_yet_work(const tfl_file *file, tosart_status failure, const tosart_tensor_info *inputs) {
    const tfl_subgraph *entry = file->entry;
    if ((failure != TOSART_INVALID_GRAPH && failure != TOSART_UNSUPPORTED) || !can_hold_all(entry, entry->inputs) ||
        !can_hold_all(entry, entry->outputs))
        return false;
    for (int i = 0; i < entry->inputs.count; i++)
        if (inputs[i].is_parameter)
            return true;
    return has_dynamic_inputs(entry) || file->has_custom_ops;
}

tosart_status tflite_read(byte_span bytes, const tosart_load_options *options, ir_graph *graph, model_source *source,
                          tosart_error *error) {
    loaded_file *loaded = NEW(&graph->memory, loaded_file);
    tosart_status status = tfl_read_file(graph, bytes, options, &loaded->file, error);
    TRY(status == TOSART_INVALID_FILE ? within(error, status, "TensorFlow Lite model") : status);
    const tfl_file *file = loaded->file;
    bool needs_values = false;
    graph_request request = {.options = &(tosart_program_options){0}};
    status = tfl_translate(file, &request, graph, &needs_values, error);
    const tosart_tensor_info *inputs = describe_inputs(graph, file->entry, needs_values);
    if (status != TOSART_OK && !may_yet_work(file, status, inputs))
        return status;
    loaded->is_lowered = status == TOSART_OK;
    if (!loaded->is_lowered)
        keep_only_ends(graph, file->entry);
    *source = (model_source){
        .format = source->format,
        .tensors = list_tensors(graph, loaded),
        .tensor_count = (size_t)file->entry->tensor_count,
        .signatures = file->signatures,
        .signature_count = (size_t)file->signature_count,
        .inputs = inputs,
        .outputs = describe_outputs(graph, file->entry),
        .lower_again = lower_again,
        .state = loaded,
    };
    return TOSART_OK;
}
