/* For each sample the float model runs twice: as it is, and with each layer on the quantized model's inputs, which
 * gives the layer's own error. A probe then adds one layer's error to the first run, and follows it to the outputs. */
#include <math.h>
#include <string.h>

#include "analysis/blame/study.h"

/* A probe costs half a run. A layer is probed on its first few samples, and on any whose error stands out. */
#define PROBE_OPERATIONS 4e11
enum { FEWEST_PROBES = 2, MOST_PROBES = 32 };

/* The arrays go by stage. */
typedef struct bench {
    study *study;
    stages cut; /* at the partners and targets */
    point **owner;
    void **plain, **changed, **probed;
    float **own_errors;
    double *own_sums; /* of this sample */
    bool *is_changed;
    double probes;
} bench;

/* A value that was finite and is not counts as lost. */
static double squared_error(float exact, float found) {
    double error = isfinite(found) ? (double)found - exact : exact;
    return isfinite(exact) ? error * error : 0;
}

static double sum_squared_errors(const float *exact, const float *found, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += squared_error(exact[i], found[i]);
    return sum;
}

static double sum_squares(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += squared_error(values[i], 0);
    return sum;
}

/* Returns the layer's error there. */
static float tally_value(point *at, channel_errors *channel, float level, float exact) {
    float scale = (float)at->scale, zero_point = (float)at->zero_point;
    channel->least = level < channel->least ? level : channel->least;
    channel->most = level > channel->most ? level : channel->most;
    float error = (level - zero_point) * scale - exact, exact_level = exact / scale + zero_point;
    if (!isfinite(error))
        return 0;
    channel->signal += (double)exact * exact;
    channel->own += (double)error * error;
    float excess = exact_level > at->highest ? exact_level - at->highest : at->lowest - exact_level;
    double lost = (double)scale * (excess > 0.5f ? excess : rintf(exact_level) - exact_level);
    if (excess > 0.5f) {
        channel->clipping += lost * lost;
        at->errors.clipped++;
    } else if (is_integer_point(at)) {
        channel->rounding += lost * lost;
    }
    return error;
}

/* Turns the float layer's values into the quantized layer's errors. */
static void tally_layer(point *at, const float *levels, float *values) {
    size_t stride = layout_stride(&at->order, at->channel_stride);
    for (size_t i = 0; i < at->count;)
        for (size_t channel = 0; channel < at->channels; channel++)
            for (size_t end = i + stride; i < end; i++)
                values[i] = tally_value(at, &at->errors.channels[channel], levels[i], values[i]);
}

static tosart_status run_both_ways(bench *self, int index, const sample *given, tosart_error *error) {
    const stage *piece = &self->cut.list.at[index];
    point *at = self->owner[index];
    void *exact = at ? self->own_errors[index] : self->changed[index];
    if (stage_is_input(piece)) {
        self->plain[index] = given->float_inputs[index];
        memcpy(exact, self->plain[index], piece->bytes);
    } else {
        TRY(stage_run(&self->cut, index, self->plain, self->plain[index], error));
        TRY(stage_run(&self->cut, index, self->changed, exact, error));
    }
    if (!at)
        return TOSART_OK;
    const void *elements = given->elements[at - self->study->points.at];
    tally_layer(at, point_values(self->study, at, elements, self->changed[index]), exact);
    self->own_sums[index] = sum_squares(exact, at->count);
    at->errors.own += self->own_sums[index];
    at->errors.float_signal += sum_squares(self->plain[index], at->count);
    at->errors.accumulated += sum_squared_errors(self->plain[index], self->changed[index], at->count);
    return TOSART_OK;
}

static void add_target_errors(const bench *self, void *const *values, double *sums) {
    const ir_tensors *targets = &self->study->targets;
    for (int i = 0; i < targets->count; i++) {
        int index = self->cut.by_id[targets->at[i]->id];
        sums[i] += sum_squared_errors(self->plain[index], values[index], self->cut.list.at[index].count);
    }
}

/* A positive tensor stays so, since a root or a reciprocal may follow. */
static void add_own_error(bench *self, int index) {
    const float *plain = self->plain[index];
    float *changed = self->changed[index], least = INFINITY;
    size_t count = self->cut.list.at[index].count;
    for (size_t i = 0; i < count; i++)
        least = plain[i] < least ? plain[i] : least;
    float floor = least > 0 ? least / 2 : -INFINITY;
    for (size_t i = 0; i < count; i++)
        changed[i] = fmaxf(plain[i] + self->own_errors[index][i], floor);
}

static tosart_status probe(bench *self, int first, tosart_error *error) {
    add_own_error(self, first);
    for (int index = 0; index < self->cut.list.count; index++) {
        self->is_changed[index] = index == first || stage_reads_any(&self->cut.list.at[index], self->is_changed);
        self->probed[index] = self->is_changed[index] ? self->changed[index] : self->plain[index];
        if (self->is_changed[index] && index != first)
            TRY(stage_run(&self->cut, index, self->probed, self->probed[index], error));
    }
    point_errors *errors = &self->owner[first]->errors;
    add_target_errors(self, self->probed, errors->caused);
    errors->probed += self->own_sums[first];
    return check_cancelled(self->study, error);
}

static tosart_status measure(bench *self, const sample *given, tosart_error *error) {
    study *whole = self->study;
    for (int index = 0; index < self->cut.list.count; index++)
        TRY(run_both_ways(self, index, given, error));
    add_target_errors(self, self->changed, whole->target_errors);
    for (int i = 0; i < whole->targets.count; i++) {
        int index = self->cut.by_id[whole->targets.at[i]->id];
        whole->target_signals[i] += sum_squares(self->plain[index], self->cut.list.at[index].count);
    }
    for (int index = 0; index < self->cut.list.count; index++)
        if (self->owner[index] && self->own_sums[index] * self->probes > self->owner[index]->errors.probed)
            TRY(probe(self, index, error));
    return check_cancelled(whole, error);
}

static stages cut_at_partners(const study *whole) {
    bool *is_cut = NEW_ARRAY(whole->memory, bool, whole->floats.model->graph.tensors.count);
    for (int i = 0; i < whole->points.count; i++)
        if (whole->points.at[i].partner)
            is_cut[whole->points.at[i].partner->id] = true;
    for (int i = 0; i < whole->targets.count; i++)
        is_cut[whole->targets.at[i]->id] = true;
    return stages_cut(whole->memory, &whole->floats, is_cut, whole->options->threads);
}

static void watch_point(bench *self, point *at) {
    arena *memory = self->study->memory;
    int index = self->cut.by_id[at->partner->id];
    self->owner[index] = at;
    const stage *piece = &self->cut.list.at[index];
    for (int i = 0; i < piece->sources.count; i++)
        if (self->owner[piece->sources.at[i]])
            PUSH(memory, at->feeders, (int)(self->owner[piece->sources.at[i]] - self->study->points.at));
    self->own_errors[index] = NEW_ARRAY(memory, float, at->count);
    at->errors.caused = NEW_ARRAY(memory, double, self->study->targets.count);
    at->errors.channels = NEW_ARRAY(memory, channel_errors, at->channels);
    for (size_t channel = 0; channel < at->channels; channel++)
        at->errors.channels[channel] = (channel_errors){.least = INFINITY, .most = -INFINITY};
}

static bench set_up(study *whole) {
    arena *memory = whole->memory;
    stages cut = cut_at_partners(whole);
    int count = cut.list.count;
    bench self = {
        .study = whole,
        .cut = cut,
        .owner = NEW_ARRAY(memory, point *, count),
        .plain = NEW_ARRAY(memory, void *, count),
        .changed = NEW_ARRAY(memory, void *, count),
        .probed = NEW_ARRAY(memory, void *, count),
        .own_errors = NEW_ARRAY(memory, float *, count),
        .own_sums = NEW_ARRAY(memory, double, count),
        .is_changed = NEW_ARRAY(memory, bool, count),
        .probes = fmin(fmax(PROBE_OPERATIONS / (count * whole->floats.operations / 2), FEWEST_PROBES), MOST_PROBES),
    };
    for (int index = 0; index < count; index++) {
        self.plain[index] = arena_alloc(memory, 1, cut.list.at[index].bytes);
        self.changed[index] = arena_alloc(memory, 1, cut.list.at[index].bytes);
    }
    for (int i = 0; i < whole->points.count; i++)
        if (whole->points.at[i].partner)
            watch_point(&self, &whole->points.at[i]);
    whole->target_signals = NEW_ARRAY(memory, double, whole->targets.count);
    whole->target_errors = NEW_ARRAY(memory, double, whole->targets.count);
    return self;
}

tosart_status measure_samples(study *whole, tosart_error *error) {
    bench self = set_up(whole);
    for (int k = 0; k < whole->kept.count; k++)
        TRY(within(error, measure(&self, &whole->kept.at[k], error), "sample %d", k));
    const sample *next = &whole->kept.at[0];
    while (!whole->is_done) {
        size_t number = whole->sample_count;
        TRY(read_sample(whole, next, error));
        if (whole->is_done)
            break;
        TRY(within(error, run_quantized(whole, next, error), "sample %zu", number));
        TRY(within(error, measure(&self, next, error), "sample %zu", number));
    }
    return TOSART_OK;
}
