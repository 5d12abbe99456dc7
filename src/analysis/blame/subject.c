#include "analysis/blame/subject.h"

#include "ir/queries.h"

static void release_program(void *program) {
    tosart_program_release(program);
}

/* The arena holds the view's first reference, and never drops it. */
static tosart_model *view_of(arena *memory, const ir_graph *graph, bool *parameters) {
    tosart_model *view = NEW(memory, tosart_model);
    atomic_init(&view->references, 1);
    view->graph = *graph;
    view->parameters = parameters;
    return view;
}

tosart_status subject_prepare(arena *memory, const subject *self, const ir_block *block,
                              const tosart_program_options *options, tosart_program **program, tosart_error *error) {
    tosart_model *view = view_of(memory, &self->model->graph, self->model->parameters);
    view->graph.main = arena_copy(memory, block, sizeof *block);
    TRY(tosart_program_create(view, options, program, error));
    arena_on_release(memory, release_program, *program);
    return TOSART_OK;
}

bool only_moves(const ir_node *node) {
    return ir_op(node->op)->family == FAMILY_LAYOUT || node->op == TOSART_OP_MAX_POOL2D ||
           node->op == TOSART_OP_REDUCE_MAX || node->op == TOSART_OP_REDUCE_MIN;
}

const ir_tensor *varying_operand(const subject *self, const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        if (self->varies[node->inputs.at[i]->id])
            return node->inputs.at[i];
    return NULL;
}

static const ir_node *past_finishing(const subject *self, const ir_tensor *tensor) {
    while (tensor && tensor->producer && !tensor->is_variable) {
        const ir_node *node = tensor->producer;
        if (!only_moves(node) && node->op != TOSART_OP_RESCALE && node->op != TOSART_OP_CAST &&
            node->op != TOSART_OP_CLAMP)
            return node;
        tensor = varying_operand(self, node);
    }
    return NULL;
}

static bool adds_bias(const subject *self, const ir_node *node) {
    for (int i = 0; node->op == TOSART_OP_ADD && i < node->inputs.count; i++) {
        const ir_tensor *operand = self->shaped[node->inputs.at[i]->id];
        if (!self->varies[node->inputs.at[i]->id] && operand && operand->rank)
            return ir_count(operand) == operand->dims[operand->rank - 1];
    }
    return false;
}

const ir_node *principal_node(const subject *self, const ir_tensor *tensor) {
    const ir_node *node = past_finishing(self, tensor);
    const ir_node *before = node && adds_bias(self, node) ? past_finishing(self, varying_operand(self, node)) : NULL;
    return before && ir_op(before->op)->family == FAMILY_CONTRACTION ? before : node;
}

int depth_after(const ir_node *node, const int *depths) {
    int depth = 0;
    for (int i = 0; i < node->inputs.count; i++)
        if (depths[node->inputs.at[i]->id] > depth)
            depth = depths[node->inputs.at[i]->id];
    return ir_op(node->op)->family == FAMILY_CONTRACTION ? depth + 1 : depth;
}

/* The interpreter prepares nothing but the shapes. */
static tosart_status find_shapes(arena *memory, subject *self, tosart_error *error) {
    tosart_program_options options = {
        .device = "reference", .inputs = self->inputs, .input_count = (size_t)self->block->inputs.count};
    tosart_program *program;
    TRY(subject_prepare(memory, self, self->block, &options, &program, error));
    const ir_block *verified = program->original->main;
    name_map by_name = {0};
    for (int i = 0; i < verified->tensors.count; i++)
        names_put(memory, &by_name, verified->tensors.at[i]->name, verified->tensors.at[i]);
    for (int i = 0; i < self->block->tensors.count; i++)
        self->shaped[self->block->tensors.at[i]->id] = names_find(&by_name, self->block->tensors.at[i]->name);
    for (int i = 0; i < verified->nodes.count; i++)
        self->operations += ir_operations(verified->nodes.at[i]);
    return TOSART_OK;
}

static bool can_be_result(const subject *self, const ir_tensor *tensor) {
    bool is_narrow = tensor->type == TOSART_INT8 || tensor->type == TOSART_INT16;
    bool has_one_scale = !tensor->block_size && (!tensor->quantization || tensor->quantization->count <= 1);
    return (is_narrow || type_is_float(tensor->type)) && has_one_scale && !tensor->is_variable &&
           self->shaped[tensor->id];
}

/* Later layers may read a file's tensor as it was before its last reshaping, so that is where the layer ends. */
static const ir_tensor *before_reshaping(const ir_tensor *tensor, const bool *is_new) {
    while (tensor->producer->op == TOSART_OP_RESHAPE && is_new[tensor->producer->inputs.at[0]->id] &&
           !tensor->producer->inputs.at[0]->is_variable)
        tensor = tensor->producer->inputs.at[0];
    return tensor;
}

/* Where the file has tensors of its own, those that lie between them are no concern of the user's. */
static void mark_results(arena *memory, subject *self, const model_source *source) {
    name_map file_tensors = {0};
    for (size_t i = 0; i < source->tensor_count; i++)
        names_put(memory, &file_tensors, source->tensors[i].info.name, &file_tensors);
    bool *is_new = NEW_ARRAY(memory, bool, self->model->graph.tensors.count);
    for (int i = 0; i < self->block->inputs.count; i++) {
        const ir_tensor *input = self->block->inputs.at[i];
        self->varies[input->id] = !self->inputs[i].value;
        self->shown[input->id] = input;
    }
    for (int n = 0; n < self->block->nodes.count; n++) {
        const ir_node *node = self->block->nodes.at[n];
        bool varies = ir_block_count(node) || varying_operand(self, node), computes = !only_moves(node);
        for (int i = 0; i < node->inputs.count; i++)
            computes |= is_new[node->inputs.at[i]->id];
        for (int i = 0; varies && i < node->outputs.count; i++) {
            ir_tensor *output = node->outputs.at[i];
            bool is_shown = !self->has_file_tensors || names_find(&file_tensors, output->name);
            self->varies[output->id] = output->type != TOSART_SHAPE;
            if (computes && is_shown && can_be_result(self, output)) {
                const ir_tensor *result = before_reshaping(output, is_new);
                self->shown[result->id] = output;
                is_new[result->id] = false;
            } else {
                is_new[output->id] = computes && self->varies[output->id];
            }
        }
    }
}

tosart_status subject_open(arena *memory, const tosart_model *model, const tosart_input *inputs, subject *self,
                           tosart_error *error) {
    tosart_program_options shapes = {.inputs = inputs, .input_count = tosart_model_input_count(model)};
    const ir_graph *graph;
    tosart_status status = model_graph(model, &(graph_request){.options = &shapes}, memory, &graph, error);
    TRY(within(error, status, "%s", model->graph.name));
    *self = (subject){
        .model = view_of(memory, graph, NEW_ARRAY(memory, bool, graph->tensors.count)),
        .block = graph->main,
        .inputs = inputs,
        .shaped = NEW_ARRAY(memory, const ir_tensor *, graph->tensors.count),
        .varies = NEW_ARRAY(memory, bool, graph->tensors.count),
        .shown = NEW_ARRAY(memory, const ir_tensor *, graph->tensors.count),
        .has_file_tensors = model->source.tensor_count > 0,
    };
    TRY(find_shapes(memory, self, error));
    mark_results(memory, self, &model->source);
    for (int n = 0; n < self->block->nodes.count; n++) {
        const ir_tensors *outputs = &self->block->nodes.at[n]->outputs;
        for (int i = 0; i < outputs->count; i++)
            if (self->shown[outputs->at[i]->id])
                PUSH(memory, self->results, outputs->at[i]);
    }
    return TOSART_OK;
}
