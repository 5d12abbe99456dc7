#include <stdlib.h>

#include "api/model.h"
#include "verify/walk.h"

typedef struct owned_report {
    tosart_report report;
    arena memory;
    const char *features[FEATURE_COUNT];
} owned_report;

typedef struct verification {
    const tosart_model *model;
    const tosart_verify_options *options;
    ir_graph copy;
    owned_report *result; /* or NULL */
} verification;

static void list_features(owned_report *result, unsigned features) {
    tosart_report *report = &result->report;
    size_t count = 0;
    for (int feature = 0; feature < FEATURE_COUNT; feature++)
        if (features & FEATURE(feature)) {
            result->features[count++] = ir_feature_name(feature);
            report->profile_count += feature <= PRO_FP;
        }
    report->profiles = result->features;
    report->extensions = result->features + report->profile_count;
    report->extension_count = count - report->profile_count;
}

static tosart_status verify(void *argument, tosart_error *error) {
    verification *job = argument;
    tosart_program_options shapes = {.inputs = job->options->inputs, .input_count = job->options->input_count};
    const ir_graph *graph;
    TRY(model_graph(job->model, &(graph_request){.options = &shapes}, &job->copy.memory, &graph, error));
    walker w = walk_begin(graph, &job->copy, job->options->level);
    const findings *found = &w.checks.found;
    w.checks.is_strict = true;
    w.checks.found.memory = job->result ? &job->result->memory : NULL;
    tosart_status status = walk_model(&w, job->options->inputs, job->options->input_count, error);
    if (job->result) {
        job->result->report = (tosart_report){.verdict = status,
                                              .problems = found->problems.at,
                                              .problem_count = (size_t)found->problems.count,
                                              .is_dynamic = found->is_dynamic};
        list_features(job->result, found->features);
    }
    return status;
}

tosart_status tosart_model_verify(const tosart_model *model, const tosart_verify_options *options,
                                  tosart_report **report, tosart_error *error) {
    static const tosart_verify_options defaults;
    if (report)
        *report = NULL;
    if (!model)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_verify needs a model");
    verification job = {.model = model, .options = options ? options : &defaults};
    ir_init(&job.copy, &model->graph.limits);
    if (report) {
        job.result = calloc(1, sizeof *job.result);
        if (!job.result)
            return fail(error, TOSART_NO_MEMORY, "%s: out of memory", model->graph.name);
        job.result->memory.limit = job.copy.memory.limit;
    }
    tosart_status status = arena_guard(verify, &job, error);
    arena_release(&job.copy.memory);
    /* A model that cannot be lowered has a verdict and no list of problems. */
    if (report)
        job.result->report.verdict = status;
    if (report && (status == TOSART_OK || status == TOSART_UNPREDICTABLE || status == TOSART_INVALID_GRAPH))
        *report = &job.result->report;
    else
        tosart_report_release((tosart_report *)job.result);
    return within(error, status, "%s", model->graph.name);
}

void tosart_report_release(tosart_report *report) {
    if (!report)
        return;
    arena_release(&((owned_report *)report)->memory);
    free(report);
}
