/* Loading a model, and what can be asked of it. */
#include "api/model.h"

#include "base/numbers.h"
#include "formats/prune.h"
#include "ir/constants.h"

typedef struct load_request {
    const char *path; /* or NULL, for the pieces */
    const byte_span *pieces;
    int piece_count;
    const tosart_load_options *options;
    ir_graph graph;
    tosart_model *model;
} load_request;

static bool mark(bool *parameters, const ir_tensor *tensor, bool is_parameter) {
    bool is_new = is_parameter && !parameters[tensor->id];
    parameters[tensor->id] |= is_parameter;
    return is_new;
}

static bool mark_inputs(bool *parameters, const ir_node *node) {
    bool changed = false, passes_on = node->op == TOSART_OP_IDENTITY && node->outputs.count;
    for (int i = 0; i < node->inputs.count; i++) {
        const ir_tensor *input = node->inputs.at[i];
        changed |= mark(parameters, input, ir_is_parameter(node->op, i) || input->type == TOSART_SHAPE);
        changed |= mark(parameters, input, passes_on && parameters[node->outputs.at[0]->id]);
        int inner = node->op == TOSART_OP_COND_IF ? i - 1 : i;
        for (int j = 0; j < COUNT_OF(node->attrs.blocks) && inner >= 0; j++) {
            const ir_block *block = node->attrs.blocks[j];
            if (block && inner < block->inputs.count)
                changed |= mark(parameters, input, parameters[block->inputs.at[inner]->id]);
        }
    }
    return changed;
}

/* Each sweep carries the marks at least one level of control flow outwards. */
static bool *find_parameters(ir_graph *graph) {
    bool *parameters = NEW_ARRAY(&graph->memory, bool, graph->tensors.count), changed = true;
    for (int sweep = 0; changed && sweep <= graph->limits.max_nesting; sweep++) {
        changed = false;
        for (int i = graph->blocks.count - 1; i >= 0; i--)
            for (int j = graph->blocks.at[i]->nodes.count - 1; j >= 0; j--)
                changed |= mark_inputs(parameters, graph->blocks.at[i]->nodes.at[j]);
        changed &= graph->blocks.count > 1;
    }
    return parameters;
}

/* From the file's own list of tensors, where it has one. A variable goes by its own name too. */
static name_map index_quantizations(ir_graph *graph, const model_source *source) {
    name_map index = {0};
    for (int id = 0; id < graph->tensors.count; id++) {
        const ir_tensor *tensor = graph->tensors.at[id];
        if (tensor->is_variable && tensor->quantization)
            names_put(&graph->memory, &index, tensor->variable_name, (void *)tensor->quantization);
        else if (tensor->quantization && !source->tensor_count)
            names_put(&graph->memory, &index, tensor->name, (void *)tensor->quantization);
    }
    for (size_t i = 0; i < source->tensor_count; i++)
        if (source->tensors[i].quantization.count && !source->tensors[i].is_variable)
            names_put(&graph->memory, &index, source->tensors[i].info.name, (void *)&source->tensors[i].quantization);
    return index;
}

static byte_span take_pieces(const load_request *request, arena *memory) {
    if (request->options->borrow && request->piece_count == 1)
        return request->pieces[0];
    size_t size = spans_size(request->pieces, request->piece_count);
    uint8_t *copy = arena_alloc(memory, 1, size);
    spans_join(request->pieces, request->piece_count, copy);
    return (byte_span){copy, size};
}

static tosart_status load_guarded(void *argument, tosart_error *error) {
    load_request *request = argument;
    ir_graph *graph = &request->graph;
    graph->name = arena_printf(&graph->memory, "%s", graph->name);
    tosart_model *model = NEW(&graph->memory, tosart_model);
    byte_span file;
    const file_mapping *mapping = NULL;
    if (request->path)
        TRY(file_map(&graph->memory, request->path, &file, &mapping, error));
    else
        file = take_pieces(request, &graph->memory);
    TRY(read_model_file(file, request->options, graph, &model->source, error));
    ir_settle(graph, mapping);
    TRY(file_check_unchanged(mapping, error));
    model->parameters = find_parameters(graph);
    model->quantizations = index_quantizations(graph, &model->source);
    model->graph = *graph;
    atomic_init(&model->references, 1);
    request->model = model;
    return TOSART_OK;
}

static tosart_status load(load_request *request, tosart_model **model, tosart_error *error) {
    ir_init(&request->graph, &request->options->limits);
    if (request->path || request->options->name)
        request->graph.name = request->path ? request->path : request->options->name;
    tosart_status status = arena_guard(load_guarded, request, error);
    within(error, status, "%s", request->graph.name);
    if (status != TOSART_OK)
        arena_release(&request->graph.memory);
    *model = request->model;
    return status;
}

static const tosart_load_options default_options;

tosart_status tosart_model_load_file(const char *path, const tosart_load_options *options, tosart_model **model,
                                     tosart_error *error) {
    if (!path || !model)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_load_file needs a path and a place for the model");
    return load(&(load_request){.path = path, .options = options ? options : &default_options}, model, error);
}

tosart_status model_load_pieces(const byte_span *pieces, int count, const tosart_load_options *options,
                                tosart_model **model, tosart_error *error) {
    return load(&(load_request){.pieces = pieces, .piece_count = count, .options = options}, model, error);
}

tosart_status tosart_model_load_memory(const void *data, size_t size, const tosart_load_options *options,
                                       tosart_model **model, tosart_error *error) {
    if ((!data && size) || !model)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_load_memory needs data and a place for the model");
    return model_load_pieces(&(byte_span){data, size}, 1, options ? options : &default_options, model, error);
}

static void release_graph(void *graph) {
    arena_release(&((ir_graph *)graph)->memory);
}

static tosart_status lower_again(const tosart_model *model, const graph_request *request, arena *memory,
                                 const ir_graph **graph, tosart_error *error) {
    const ir_graph *loaded = &model->graph;
    ir_graph *lowered = NEW(memory, ir_graph);
    ir_init(lowered, &loaded->limits);
    lowered->name = loaded->name;
    lowered->file = loaded->file;
    lowered->store = loaded->store;
    arena_on_release(memory, release_graph, lowered);
    tosart_status status = model->source.lower_again(model->source.state, request, lowered, error);
    if (lowered->main)
        *graph = lowered;
    TRY(file_check_unchanged(loaded->file, error));
    return status;
}

tosart_status model_graph(const tosart_model *model, const graph_request *request, arena *memory,
                          const ir_graph **graph, tosart_error *error) {
    const tosart_program_options *options = request->options;
    *graph = &model->graph;
    TRY(file_check_unchanged(model->graph.file, error));
    if (model->source.lower_again)
        TRY(lower_again(model, request, memory, graph, error));
    if (options->only_tensors)
        *graph = prune_to_tensors(memory, *graph, options->tensors, options->tensor_count);
    return TOSART_OK;
}

void tosart_model_release(tosart_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) != 1)
        return;
    arena_release(&model->graph.memory);
}

const char *tosart_model_version(const tosart_model *model) {
    return model->graph.version;
}

size_t tosart_model_input_count(const tosart_model *model) {
    return (size_t)model->graph.main->inputs.count;
}

size_t tosart_model_output_count(const tosart_model *model) {
    return (size_t)model->graph.main->outputs.count;
}

tosart_tensor_info tosart_model_input(const tosart_model *model, size_t index) {
    if (index >= tosart_model_input_count(model))
        return (tosart_tensor_info){0};
    if (model->source.inputs)
        return model->source.inputs[index];
    const ir_tensor *input = model->graph.main->inputs.at[index];
    tosart_tensor_info info = ir_describe(input);
    info.is_parameter = model->parameters[input->id] || input->type == TOSART_SHAPE;
    return info;
}

tosart_tensor_info tosart_model_output(const tosart_model *model, size_t index) {
    if (index >= tosart_model_output_count(model))
        return (tosart_tensor_info){0};
    return model->source.outputs ? model->source.outputs[index] : ir_describe(model->graph.main->outputs.at[index]);
}

tosart_quantization tosart_model_quantization(const tosart_model *model, const char *name) {
    const tosart_quantization *quantization = name ? names_find(&model->quantizations, name) : NULL;
    return quantization ? *quantization : (tosart_quantization){0};
}

const char *tosart_model_format(const tosart_model *model) {
    return model->source.format;
}

size_t tosart_model_file_tensor_count(const tosart_model *model) {
    return model->source.tensor_count;
}

const tosart_file_tensor *tosart_model_file_tensor(const tosart_model *model, size_t index) {
    return index < model->source.tensor_count ? &model->source.tensors[index] : NULL;
}

size_t tosart_model_signature_count(const tosart_model *model) {
    return model->source.signature_count;
}

const tosart_signature *tosart_model_signature(const tosart_model *model, size_t index) {
    return index < model->source.signature_count ? &model->source.signatures[index] : NULL;
}
