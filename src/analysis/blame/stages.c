#include "analysis/blame/stages.h"

#include "ir/queries.h"

typedef struct cutting {
    stages *made;
    int *needed_by; /* by tensor id: the last stage that needed it, plus 1 */
} cutting;

static void need(cutting *self, stage *reader, const ir_tensor *tensor) {
    int mark = self->made->list.count + 1, source = self->made->by_id[tensor->id];
    if (source != NO_STAGE && self->needed_by[tensor->id] != mark)
        PUSH(self->made->memory, reader->sources, source);
    self->needed_by[tensor->id] = mark;
}

/* Nested blocks may use the tensors around them. */
static void need_operands(cutting *self, stage *reader, const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        need(self, reader, node->inputs.at[i]);
    for (int b = 0; b < ir_block_count(node); b++) {
        const ir_block *inner = node->attrs.blocks[b];
        for (int i = 0; i < inner->nodes.count; i++)
            need_operands(self, reader, inner->nodes.at[i]);
        for (int i = 0; i < inner->outputs.count; i++)
            need(self, reader, inner->outputs.at[i]);
    }
}

static bool is_needed(const cutting *self, const ir_node *node) {
    for (int i = 0; i < node->outputs.count; i++) {
        int id = node->outputs.at[i]->id;
        if (self->needed_by[id] == self->made->list.count + 1 && self->made->by_id[id] == NO_STAGE)
            return true;
    }
    return false;
}

/* `last` is the place of the tensor's node, or -1 for an input. */
static void add_stage(cutting *self, const ir_tensor *tensor, int last) {
    stages *made = self->made;
    const ir_tensor *shaped = made->model->shaped[tensor->id];
    stage added = {.tensor = tensor, .count = (size_t)ir_count(shaped), .bytes = (size_t)ir_bytes(shaped)};
    for (int n = last; n >= 0; n--) {
        ir_node *node = made->model->block->nodes.at[n];
        if (n < last && !is_needed(self, node))
            continue;
        need_operands(self, &added, node);
        PUSH(made->memory, added.nodes, node);
    }
    made->by_id[tensor->id] = made->list.count;
    PUSH(made->memory, made->list, added);
}

stages stages_cut(arena *memory, const subject *model, const bool *is_cut, int threads) {
    int tensor_count = model->model->graph.tensors.count;
    stages made = {.memory = memory, .model = model, .threads = threads, .by_id = NEW_ARRAY(memory, int, tensor_count)};
    cutting self = {&made, NEW_ARRAY(memory, int, tensor_count)};
    for (int id = 0; id < tensor_count; id++)
        made.by_id[id] = NO_STAGE;
    for (int i = 0; i < model->block->inputs.count; i++)
        add_stage(&self, model->block->inputs.at[i], -1);
    for (int n = 0; n < model->block->nodes.count; n++) {
        const ir_tensors *outputs = &model->block->nodes.at[n]->outputs;
        for (int i = 0; i < outputs->count; i++)
            if (is_cut[outputs->at[i]->id])
                add_stage(&self, outputs->at[i], n);
    }
    return made;
}

static tosart_status prepare(stages *self, stage *piece, tosart_error *error) {
    const subject *model = self->model;
    ir_block block = {.name = model->block->name, .region = model->block->region};
    tosart_input *inputs = NEW_ARRAY(self->memory, tosart_input, piece->sources.count);
    for (int i = 0; i < piece->sources.count; i++) {
        int index = piece->sources.at[i];
        const stage *source = &self->list.at[index];
        const ir_tensor *shaped = model->shaped[source->tensor->id];
        inputs[i] = stage_is_input(source) ? model->inputs[index] : (tosart_input){shaped->rank, shaped->dims, NULL};
        PUSH(self->memory, block.inputs, (ir_tensor *)source->tensor);
    }
    for (int n = piece->nodes.count - 1; n >= 0; n--)
        PUSH(self->memory, block.nodes, piece->nodes.at[n]);
    PUSH(self->memory, block.outputs, (ir_tensor *)piece->tensor);
    tosart_program_options options = {
        .threads = self->threads, .inputs = inputs, .input_count = (size_t)piece->sources.count};
    return subject_prepare(self->memory, model, &block, &options, &piece->program, error);
}

/* Contexts for all the stages would hold every tensor twice more, so each run makes its own. */
tosart_status stage_run(stages *self, int index, void *const *values, float *result, tosart_error *error) {
    stage *piece = &self->list.at[index];
    if (!piece->program) {
        TRY(prepare(self, piece, error));
        piece->operands = NEW_ARRAY(self->memory, const void *, piece->sources.count);
    }
    for (int i = 0; i < piece->sources.count; i++)
        piece->operands[i] = values[piece->sources.at[i]];
    tosart_context *context;
    TRY(tosart_context_create(piece->program, 0, &context, error));
    tosart_status status = tosart_context_run(context, piece->operands, (void *[]){result}, error);
    tosart_context_release(context);
    return status;
}

bool stage_reads_any(const stage *self, const bool *is_marked) {
    for (int i = 0; i < self->sources.count; i++)
        if (is_marked[self->sources.at[i]])
            return true;
    return false;
}
