/* Describing a model as plain structs, and building one from them. */
#include <string.h>
#include <tosart/graph.h>

#include "api/model.h"
#include "formats/describe.h"
#include "formats/tosa/read/read.h"
#include "formats/tosa/write/write.h"

typedef struct description {
    tosart_graph graph; /* first, so that its address is the description's */
    arena memory;
    tosart_model *model;
} description;

bool tosart_has_identifier(const void *data, size_t size, bool size_prefixed) {
    return tosa_has_identifier(data, size, size_prefixed);
}

typedef struct describe_request {
    const tosart_model *model;
    arena memory;
    const tosart_graph **graph;
} describe_request;

static tosart_status describe_guarded(void *argument, tosart_error *error) {
    describe_request *request = argument;
    TRY(file_check_unchanged(request->model->graph.file, error));
    description *made = NEW(&request->memory, description);
    made->graph = describe_graph(&request->memory, &request->model->graph);
    made->memory = request->memory;
    made->model = model_retain(request->model);
    *request->graph = &made->graph;
    return TOSART_OK;
}

tosart_status tosart_model_describe(const tosart_model *model, const tosart_graph **graph, tosart_error *error) {
    if (!model || !graph)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_describe needs a model and a place for the graph");
    *graph = NULL;
    describe_request request = {model, {.limit = model->graph.memory.limit}, graph};
    tosart_status status = arena_guard(describe_guarded, &request, error);
    if (status != TOSART_OK)
        arena_release(&request.memory);
    return within(error, status, "%s", model->graph.name);
}

void tosart_graph_release(const tosart_graph *graph) {
    description *made = (description *)graph;
    if (!made)
        return;
    tosart_model_release(made->model);
    arena_release(&made->memory);
}

const tosart_attribute *tosart_find_attribute(const tosart_operator *op, const char *name) {
    for (size_t i = 0; i < op->attribute_count; i++)
        if (!strcmp(op->attributes[i].name, name))
            return &op->attributes[i];
    return NULL;
}

typedef struct build_request {
    const tosart_graph *graph;
    arena memory;
    byte_spans pieces;
} build_request;

static tosart_status encode_guarded(void *argument, tosart_error *error) {
    build_request *request = argument;
    return tosa_write(&request->memory, request->graph, &request->pieces, error);
}

/* By way of a file in memory, so that a built model passes the same checks as a loaded one. */
tosart_status tosart_model_build(const tosart_graph *graph, const tosart_load_options *options, tosart_model **model,
                                 tosart_error *error) {
    if (!graph || !model)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_build needs a graph and a place for the model");
    *model = NULL;
    tosart_load_options load = {.name = options && options->name ? options->name : "model"};
    if (options)
        load.limits = options->limits;
    build_request request = {.graph = graph, .memory = {.limit = load.limits.max_memory_bytes}};
    tosart_status status = within(error, arena_guard(encode_guarded, &request, error), "%s", load.name);
    if (status == TOSART_OK)
        status = model_load_pieces(request.pieces.at, request.pieces.count, &load, model, error);
    arena_release(&request.memory);
    return status;
}
