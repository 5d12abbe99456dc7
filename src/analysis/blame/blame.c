#include <math.h>

#include "analysis/blame/replay.h"

typedef struct owned_report {
    tosart_blame_report report; /* first, so that its address is this structure's */
    arena memory;
} owned_report;

typedef struct request {
    const tosart_model *floats, *quantized;
    study study;
    arena study_memory, pairing_memory, report_memory;
    owned_report *made;
} request;

static bool has_paired_layer(const study *self) {
    for (int i = self->quantized.block->inputs.count; i < self->points.count; i++)
        if (self->points.at[i].partner && self->points.at[i].partner->producer)
            return true;
    return false;
}

static tosart_status pair_layers(request *job, tosart_error *error) {
    study *self = &job->study;
    guess_input_scales(self);
    TRY(run_kept_samples(self, error));
    replay *floats = replay_create(self, &job->pairing_memory);
    TRY(pair_points(self, floats, error));
    if (!has_paired_layer(self))
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "no layer of %s follows one of %s: they must be the same network, and the samples must vary",
                    job->quantized->graph.name, job->floats->graph.name);
    return refine_input_scales(self, floats, error);
}

static tosart_status blame_guarded(void *argument, tosart_error *error) {
    request *job = argument;
    study *self = &job->study;
    TRY(open_models(self, job->floats, job->quantized, error));
    TRY(find_points(self, error));
    TRY(prepare_quantized(self, error));
    TRY(keep_first_samples(self, error));
    TRY(pair_layers(job, error));
    arena_release(&job->pairing_memory);
    job->pairing_memory = (arena){0};
    TRY(measure_samples(self, error));
    owned_report *made = NEW(&job->report_memory, owned_report);
    made->report = write_report(self, &job->report_memory);
    made->memory = job->report_memory;
    job->made = made;
    return TOSART_OK;
}

tosart_status tosart_blame(const tosart_model *float_model, const tosart_model *quantized_model,
                           const tosart_blame_options *options, const tosart_blame_report **report,
                           tosart_error *error) {
    if (!float_model || !quantized_model || !options || !options->read_sample || !report)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "tosart_blame needs two models, samples and a place for the report");
    *report = NULL;
    if (!isfinite(options->input_scale) || options->input_scale < 0)
        return fail(error, TOSART_INVALID_ARGUMENT, "input_scale is %g: it must be above 0", options->input_scale);
    request job = {.floats = float_model, .quantized = quantized_model};
    job.study_memory.limit = float_model->graph.limits.max_memory_bytes;
    job.study = (study){.memory = &job.study_memory, .options = options};
    tosart_status status = arena_guard(blame_guarded, &job, error);
    arena_release(&job.pairing_memory);
    arena_release(&job.study_memory);
    if (status == TOSART_OK)
        *report = &job.made->report;
    else
        arena_release(&job.report_memory);
    return status;
}

void tosart_blame_release(const tosart_blame_report *report) {
    if (!report)
        return;
    arena memory = ((const owned_report *)report)->memory;
    arena_release(&memory);
}
