/* Loading a model, and what can be asked of it. */
#include "api/model.h"

#include "backends/cpu/runtime/weight_store.h"
#include "base/numbers.h"
#include "formats/tosa/read/read.h"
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
        int inner = i - (node->op == TOSART_OP_COND_IF);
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
    TRY(tosa_read(graph, file.data, file.size, request->options->tosa_version, error));
    graph->is_lifted = graph->version[0] == '0';
    ir_settle(graph, mapping);
    TRY(file_check_unchanged(mapping, error));
    model->parameters = find_parameters(graph);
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

tosart_status model_graph_for(const tosart_model *model, const tosart_input *inputs, size_t input_count, arena *memory,
                              const ir_graph **graph, tosart_error *error) {
    (void)inputs, (void)input_count, (void)memory, (void)error;
    *graph = &model->graph;
    return TOSART_OK;
}

void tosart_model_release(tosart_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) != 1)
        return;
    weight_store_release(model->weights);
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
    const ir_tensor *input = model->graph.main->inputs.at[index];
    tosart_tensor_info info = ir_describe(input);
    info.is_parameter = model->parameters[input->id] || input->type == TOSART_SHAPE;
    return info;
}

tosart_tensor_info tosart_model_output(const tosart_model *model, size_t index) {
    if (index >= tosart_model_output_count(model))
        return (tosart_tensor_info){0};
    return ir_describe(model->graph.main->outputs.at[index]);
}
