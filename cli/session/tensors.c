#include "common/report.h"
#include "session/session.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct selection {
    session *job;
    bool *used; /* for each pattern */
} selection;

/* A name matches itself even if it holds brackets. Constants and shapes match in no other way. */
static void consider(selection *found, const tosart_tensor_info *tensor, const tosart_operator *producer) {
    session *job = found->job;
    bool computed = tensor->type != TOSART_SHAPE && !(producer && is_constant_op(producer->op)), wanted = false;
    for (size_t i = 0; i < job->tensor_patterns.count; i++) {
        const char *pattern = job->tensor_patterns.items[i];
        if (strcmp(pattern, tensor->name) == 0 || (computed && fnmatch(pattern, tensor->name, 0) == 0))
            wanted = found->used[i] = true;
    }
    if (!wanted)
        return;
    job->producers[job->tensors.count] = producer;
    text_list_add(&job->tensors, tensor->name);
}

void session_select_tensors(session *job) {
    if (job->tensor_patterns.count == 0)
        return;
    job->graph = describe_model(job->model);
    const tosart_block *block = entry_block(job->graph);
    size_t most = job->input_count;
    for (size_t i = 0; i < block->operator_count; i++)
        most += block->operators[i].output_count;
    job->producers = allocate(most, sizeof *job->producers);

    selection found = {job, allocate(job->tensor_patterns.count, sizeof(bool))};
    for (size_t i = 0; i < job->input_count; i++) {
        tosart_tensor_info input = tosart_model_input(job->model, i);
        consider(&found, &input, NULL);
    }
    for (const tosart_operator *op = block->operators; op < block->operators + block->operator_count; op++) {
        for (size_t i = 0; i < op->output_count; i++) {
            if (!op->output_tensors[i]->is_variable)
                consider(&found, &op->output_tensors[i]->info, op);
        }
    }
    for (size_t i = 0; i < job->tensor_patterns.count; i++) {
        if (!found.used[i])
            fail("%s: no tensor matches '%s'; `tosart inspect --operators' shows their names", job->model_path,
                 job->tensor_patterns.items[i]);
    }
    free(found.used);
}

const char *session_producer_name(const session *job, size_t index) {
    return job->producers[index] ? tosart_op_name(job->producers[index]->op) : "input";
}
