/* Saving a model, as it is or upgraded. */
#include <stdlib.h>
#include <tosart/graph.h>

#include "api/model.h"
#include "formats/describe.h"
#include "formats/tosa/schema.h"
#include "formats/tosa/version.h"
#include "formats/tosa/write/rescale_first.h"
#include "formats/tosa/write/standalone.h"
#include "formats/tosa/write/write.h"
#include "verify/walk.h"

typedef struct saving {
    const tosart_model *source;
    const ir_graph *model;
    tosart_save_options options;
    ir_graph verified, upgraded, rechecked; /* `upgraded` also holds the file */
    byte_spans pieces;
} saving;

/* Old releases allowed a few things that today's do not, so the result is checked too. */
static tosart_status choose_version(saving *job, int release, tosart_error *error) {
    job->upgraded.version = "1.1";
    walker walk = walk_begin(&job->upgraded, &job->rechecked, TOSART_LEVEL_NONE);
    if (walk_model(&walk, NULL, 0, error) != TOSART_OK) {
        if (error)
            error->status = TOSART_UNSUPPORTED;
        return within(error, TOSART_UNSUPPORTED, "cannot be expressed in TOSA 1.0 or 1.1");
    }
    const ir_node *draft = walk.checks.found.draft_node;
    if (draft && release == TOSA_1_0)
        return ir_fail(error, TOSART_UNSUPPORTED, draft, "TOSA 1.0 %s; 1.1 does%s",
                       draft->op > LAST_OP_OF_1_0 ? "has no such operator" : "does not allow these types or shapes",
                       ir_op(draft->op)->family == FAMILY_SHAPE ? ", and fixing the inputs' shapes removes it" : "");
    job->upgraded.version = draft || release == TOSA_1_1 ? "1.1" : release == TOSA_1_0 ? "1.0" : NULL;
    return TOSART_OK;
}

/* Where every shape is known, the verified copy has them filled in, and its shape operators are computed. */
static tosart_status upgrade(saving *job, int release, tosart_error *error) {
    walker walk = walk_begin(job->model, &job->verified, TOSART_LEVEL_NONE);
    walk.checks.is_running = job->options.inputs != NULL;
    TRY(walk_model(&walk, job->options.inputs, job->options.input_count, error));
    TRY(make_blocks_standalone(walk.checks.found.is_dynamic ? job->model : &job->verified, &job->upgraded, error));
    rescale_before_reshaping(&job->upgraded);
    return choose_version(job, release, error);
}

static tosart_status encode(void *argument, tosart_error *error) {
    saving *job = argument;
    tosart_program_options shapes = {.inputs = job->options.inputs, .input_count = job->options.input_count};
    TRY(model_graph(job->source, &(graph_request){&shapes, .is_for_saving = true}, &job->verified.memory, &job->model,
                    error));
    /* A graph from another format takes the earlier version that will do, as one from before 1.0 does. */
    bool is_lowered = job->source->source.lower_again != NULL;
    job->options.upgrade |= is_lowered;
    const char *version = job->options.version ? job->options.version : job->model->version;
    int release = is_lowered && !job->options.version ? 0 : tosa_parse_version(version).release;
    if (job->options.version && release < TOSA_1_0)
        return fail(error, TOSART_INVALID_ARGUMENT, "cannot be saved as TOSA '%s': choose 1.0 or 1.1", version);
    if (job->options.inputs && !job->options.upgrade)
        return fail(error, TOSART_INVALID_ARGUMENT, "input shapes can be fixed only with `upgrade`");
    /* A lifted graph may lean on what only old releases allowed. */
    job->options.upgrade |= job->model->is_lifted;
    if (job->options.upgrade) {
        TRY(upgrade(job, release, error));
        version = job->upgraded.version;
    }
    tosart_graph graph = describe_graph(&job->upgraded.memory, job->options.upgrade ? &job->upgraded : job->model);
    graph.version = version;
    return tosa_write(&job->upgraded.memory, &graph, &job->pieces, error);
}

static tosart_status begin_saving(saving *job, const tosart_model *model, const tosart_save_options *options,
                                  tosart_error *error) {
    *job = (saving){.source = model, .options = options ? *options : (tosart_save_options){0}};
    ir_init(&job->verified, &model->graph.limits);
    job->upgraded = job->rechecked = job->verified;
    return within(error, arena_guard(encode, job, error), "%s", model->graph.name);
}

static void end_saving(saving *job) {
    arena_release(&job->verified.memory);
    arena_release(&job->upgraded.memory);
    arena_release(&job->rechecked.memory);
}

tosart_status tosart_model_save_file(const tosart_model *model, const char *path, const tosart_save_options *options,
                                     tosart_error *error) {
    if (!model || !path)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_save_file needs a model and a path");
    saving job;
    tosart_status status = begin_saving(&job, model, options, error);
    if (status == TOSART_OK)
        status = within(error, file_replace_from(path, job.pieces.at, job.pieces.count, model->graph.file, error), "%s",
                        path);
    end_saving(&job);
    return status;
}

static tosart_status join_pieces(const saving *job, void **data, size_t *size, tosart_error *error) {
    size_t bytes = spans_size(job->pieces.at, job->pieces.count);
    void *joined = malloc(bytes);
    if (!joined)
        return fail(error, TOSART_NO_MEMORY, "out of memory, asking for %zu bytes", bytes);
    spans_join(job->pieces.at, job->pieces.count, joined);
    tosart_status status = file_check_unchanged(job->source->graph.file, error);
    if (status != TOSART_OK) {
        free(joined);
        return status;
    }
    *data = joined;
    *size = bytes;
    return TOSART_OK;
}

tosart_status tosart_model_save_memory(const tosart_model *model, const tosart_save_options *options, void **data,
                                       size_t *size, tosart_error *error) {
    if (!model || !data || !size)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "tosart_model_save_memory needs a model, and places for the data and its size");
    saving job;
    tosart_status status = begin_saving(&job, model, options, error);
    *data = NULL;
    *size = 0;
    if (status == TOSART_OK)
        status = within(error, join_pieces(&job, data, size, error), "%s", model->graph.name);
    end_saving(&job);
    return status;
}
