/* Which tensors --tensors means. */
#include "common/report.h"
#include "session/session.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct selection {
    session *job;
    name_index names; /* of the patterns */
    text_list globs;  /* those of them that have wildcards */
    name_index used;  /* those that have matched */
    name_index file_tensors;
} selection;

static bool is_integer_sum(const tosart_tensor_info *tensor, const tosart_operator *producer) {
    tosart_op op = producer ? producer->op : TOSART_OP_UNKNOWN;
    bool is_layer = op == TOSART_OP_CONV2D || op == TOSART_OP_CONV3D || op == TOSART_OP_DEPTHWISE_CONV2D ||
                    op == TOSART_OP_TRANSPOSE_CONV2D || op == TOSART_OP_MATMUL;
    return is_layer && tosart_type_describe(tensor->type).is_integer;
}

/* Wildcards leave out constants, shapes, and what only the lowering of a .tflite file made. */
static bool is_for_wildcards(const selection *self, const tosart_tensor_info *tensor, const tosart_operator *producer) {
    if (tensor->type == TOSART_SHAPE || (producer && is_constant_op(producer->op)))
        return false;
    if (self->job->wants_sums && is_integer_sum(tensor, producer))
        return true;
    return !is_tflite(self->job->model) || name_index_find(&self->file_tensors, tensor->name, NULL);
}

/* A name matches itself even if it holds brackets. */
static void consider(selection *self, const tosart_tensor_info *tensor, const tosart_operator *producer) {
    session *job = self->job;
    bool wanted = name_index_find(&self->names, tensor->name, NULL);
    if (wanted)
        name_index_add(&self->used, tensor->name, 0);
    size_t globs = is_for_wildcards(self, tensor, producer) ? self->globs.count : 0;
    for (size_t i = 0; i < globs; i++) {
        if (fnmatch(self->globs.items[i], tensor->name, 0) == 0) {
            name_index_add(&self->used, self->globs.items[i], 0);
            wanted = true;
        }
    }
    if (!wanted)
        return;
    job->producers = grow(job->producers, job->tensors.count, sizeof(const tosart_operator *));
    job->producers[job->tensors.count] = producer;
    text_list_add(&job->tensors, tensor->name);
}

static selection start_selection(session *job) {
    selection self = {.job = job};
    for (size_t i = 0; i < job->tensor_patterns.count; i++) {
        const char *pattern = job->tensor_patterns.items[i];
        name_index_add(&self.names, pattern, i);
        if (strpbrk(pattern, "*?[\\"))
            text_list_add(&self.globs, pattern);
    }
    for (size_t i = 0; i < tosart_model_file_tensor_count(job->model); i++) {
        const tosart_file_tensor *tensor = tosart_model_file_tensor(job->model, i);
        if (tensor->has_value && !tensor->is_constant)
            name_index_add(&self.file_tensors, tensor->info.name, i);
    }
    return self;
}

void session_select_tensors(session *job) {
    if (job->tensor_patterns.count == 0)
        return;
    job->graph = describe_model(job->model);
    const tosart_block *block = entry_block(job->graph);
    selection self = start_selection(job);
    for (size_t i = 0; i < job->input_count; i++) {
        tosart_tensor_info input = tosart_model_input(job->model, i);
        consider(&self, &input, NULL);
    }
    for (const tosart_operator *op = block->operators; op < block->operators + block->operator_count; op++) {
        for (size_t i = 0; i < op->output_count; i++) {
            if (!op->output_tensors[i]->is_variable)
                consider(&self, &op->output_tensors[i]->info, op);
        }
    }
    for (size_t i = 0; i < job->tensor_patterns.count; i++) {
        if (!name_index_find(&self.used, job->tensor_patterns.items[i], NULL))
            die("%s: no tensor matches '%s'; `tosart inspect --operators' shows their names", job->model_path,
                job->tensor_patterns.items[i]);
    }
    name_index_release(&self.names);
    name_index_release(&self.used);
    name_index_release(&self.file_tensors);
    free(self.globs.items);
}

static name_index find_tensors_after_custom(const tosart_block *block) {
    name_index after = {0};
    for (const tosart_operator *op = block->operators; op < block->operators + block->operator_count; op++) {
        bool is_after = op->op == TOSART_OP_CUSTOM;
        for (size_t i = 0; i < op->input_count; i++)
            is_after |= name_index_find(&after, op->inputs[i], NULL);
        for (size_t i = 0; is_after && i < op->output_count; i++)
            name_index_add(&after, op->outputs[i], 0);
    }
    return after;
}

bool session_keep_tensors_before_custom(session *job) {
    name_index after = find_tensors_after_custom(entry_block(job->graph));
    bool drops_named = false;
    for (size_t i = 0; i < job->tensor_patterns.count; i++)
        drops_named |= name_index_find(&after, job->tensor_patterns.items[i], NULL);
    size_t kept = 0;
    for (size_t i = 0; i < job->tensors.count; i++) {
        if (name_index_find(&after, job->tensors.items[i], NULL))
            continue;
        job->producers[kept] = job->producers[i];
        job->tensors.items[kept++] = job->tensors.items[i];
    }
    job->tensors.count = kept;
    name_index_release(&after);
    return kept > 0 && !drops_named;
}

const char *session_producer_name(const session *job, size_t index) {
    return job->producers[index] ? tosart_op_name(job->producers[index]->op) : "input";
}
