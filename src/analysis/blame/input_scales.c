/* A .tosa file records no scale for its inputs. The range of the data gives a guess, as it would in a calibration.
 * Once layers are paired, a first convolution's bias tells the scale. Without one, it is the scale at which the first
 * layers fit best: at any other, those that add a bias or a residual disagree with their partners, and the rest clip or
 * use too few levels. */
#include <math.h>

#include "analysis/blame/parameter_scales.h"
#include "analysis/blame/replay.h"
#include "analysis/summary.h"

/* Enough for a transformer's first residual. */
enum { JUDGING_POINTS = 48 };
/* The search goes in steps of a third of an octave, and then halves the step. */
enum { STEPS_DOWN = 3, STEPS_UP = 5, HALVINGS = 6 };
#define FIRST_STEP (1.0 / 3)
#define LEAST_UNEXPLAINED 1e-6

static bool needs_scale(const study *self, int index) {
    const ir_tensor *partner = self->floats.block->inputs.at[self->input_partners[index]];
    return !self->points.at[index].is_scale_known && partner->type == TOSART_FP32;
}

static void guess_scale(study *self, int index) {
    point *input = &self->points.at[index];
    tosart_summary seen = {0};
    for (int k = 0; k < self->kept.count; k++) {
        const void *values = self->kept.at[k].float_inputs[self->input_partners[index]];
        tosart_summary part = tosart_summarize(TOSART_FP32, values, input->count, 0);
        tosart_summary_merge(&seen, &part);
    }
    double below = fmax(-seen.least, 0), above = fmax(seen.most, 0);
    if (below + above == 0)
        return;
    if (!input->is_zero_point_known)
        input->zero_point = input->lowest + rint((input->highest - input->lowest) * below / (below + above));
    double levels_below = input->zero_point - input->lowest, levels_above = input->highest - input->zero_point;
    double scale = fmax(levels_below > 0 ? below / levels_below : 0, levels_above > 0 ? above / levels_above : 0);
    input->scale = scale > 0 ? scale : input->scale;
}

void guess_input_scales(study *self) {
    for (int i = 0; i < self->quantized.block->inputs.count; i++) {
        if (!needs_scale(self, i))
            continue;
        guess_scale(self, i);
        if (self->options->input_scale > 0) {
            self->points.at[i].scale = self->options->input_scale;
            self->points.at[i].is_scale_known = true;
        }
    }
}

/* Fits the first `count` points to the inputs' present scales. `misfit` sums the logarithms of their errors. */
static tosart_status refit(study *self, replay *floats, int count, double *misfit, tosart_error *error) {
    TRY(run_kept_samples(self, error));
    *misfit = 0;
    for (int i = 0; i < self->points.count && i < count; i++) {
        point *at = &self->points.at[i];
        if (!at->partner)
            continue;
        trial tried = {.stage = floats->cut.by_id[at->partner->id], .order = at->order};
        TRY(replay_try(floats, at, &tried, 1, error));
        if (i >= self->quantized.block->inputs.count)
            find_scale(self, at, &tried.found);
        *misfit += log(fit_unexplained_with_ends(&tried.found, at) + LEAST_UNEXPLAINED);
    }
    return TOSART_OK;
}

typedef struct search {
    study *study;
    replay *floats;
    point *input;
    double best_scale, least_misfit;
} search;

static tosart_status try_scale(search *self, double scale, tosart_error *error) {
    double misfit;
    self->input->scale = scale;
    TRY(refit(self->study, self->floats, JUDGING_POINTS, &misfit, error));
    if (misfit < self->least_misfit) {
        self->least_misfit = misfit;
        self->best_scale = scale;
    }
    return TOSART_OK;
}

static tosart_status refine_scale(study *whole, replay *floats, point *input, tosart_error *error) {
    double guess = input->scale, step = FIRST_STEP;
    search self = {whole, floats, input, guess, INFINITY};
    for (int i = -STEPS_DOWN; i <= STEPS_UP; i++)
        TRY(try_scale(&self, guess * exp2(i * step), error));
    for (int i = 0; i < HALVINGS; i++) {
        double centre = self.best_scale;
        step /= 2;
        TRY(try_scale(&self, centre * exp2(-step), error));
        if (self.best_scale == centre)
            TRY(try_scale(&self, centre * exp2(step), error));
    }
    input->scale = self.best_scale;
    return TOSART_OK;
}

tosart_status refine_input_scales(study *self, replay *floats, tosart_error *error) {
    bool has_changed = false;
    for (int i = 0; i < self->quantized.block->inputs.count; i++) {
        if (!needs_scale(self, i))
            continue;
        double scale = scale_from_bias(self, &self->points.at[i]);
        if (scale > 0)
            self->points.at[i].scale = scale;
        else
            TRY(refine_scale(self, floats, &self->points.at[i], error));
        has_changed = true;
    }
    return has_changed ? refit(self, floats, self->points.count, &(double){0}, error) : TOSART_OK;
}
