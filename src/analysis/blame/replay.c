#include "analysis/blame/replay.h"

#include <string.h>

static void release_scratch(void *self) {
    arena_release(&((replay *)self)->scratch);
}

replay *replay_create(study *whole, arena *memory) {
    const subject *floats = &whole->floats;
    bool *is_cut = NEW_ARRAY(memory, bool, floats->model->graph.tensors.count);
    for (int i = 0; i < floats->results.count; i++)
        is_cut[floats->results.at[i]->id] = floats->results.at[i]->type == TOSART_FP32;
    replay *self = NEW(memory, replay);
    arena_on_release(memory, release_scratch, self);
    self->study = whole;
    self->cut = stages_cut(memory, floats, is_cut, whole->options->threads);
    self->owner = NEW_ARRAY(memory, point *, self->cut.list.count);
    self->values = NEW_ARRAY(memory, void *, self->cut.list.count);
    return self;
}

static const point *giver_of(const replay *self, int index, const point *at) {
    return self->owner[index] == at ? NULL : self->owner[index];
}

/* Gives room to the stages that the trials need, and NULL to the rest. */
static void make_room(replay *self, const point *at, const trial *trials, int count) {
    arena_release(&self->scratch);
    self->scratch = (arena){0};
    bool *is_needed = NEW_ARRAY(&self->scratch, bool, self->cut.list.count);
    for (int i = 0; i < count; i++)
        is_needed[trials[i].stage] = true;
    for (int index = self->cut.list.count - 1; index >= 0; index--) {
        const stage *piece = &self->cut.list.at[index];
        self->values[index] = is_needed[index] ? arena_alloc(&self->scratch, 1, piece->bytes) : NULL;
        for (int i = 0; is_needed[index] && !giver_of(self, index, at) && i < piece->sources.count; i++)
            is_needed[piece->sources.at[i]] = true;
    }
}

static tosart_status compute(replay *self, const point *at, const sample *kept, tosart_error *error) {
    for (int index = 0; index < self->cut.list.count; index++) {
        const point *giver = giver_of(self, index, at);
        if (!self->values[index])
            continue;
        if (giver)
            point_values(self->study, giver, kept->elements[giver - self->study->points.at], self->values[index]);
        else if (stage_is_input(&self->cut.list.at[index]))
            memcpy(self->values[index], kept->float_inputs[index], self->cut.list.at[index].bytes);
        else
            TRY(stage_run(&self->cut, index, self->values, self->values[index], error));
    }
    return TOSART_OK;
}

tosart_status replay_try(replay *self, const point *at, trial *trials, int count, tosart_error *error) {
    const study *whole = self->study;
    make_room(self, at, trials, count);
    for (int k = 0; count && k < whole->kept.count; k++) {
        const sample *kept = &whole->kept.at[k];
        TRY(compute(self, at, kept, error));
        const float *levels = point_levels(whole, at, kept->elements[at - whole->points.at]);
        for (trial *next = trials; next < trials + count; next++)
            fit_add(&next->found, at, layout_apply(&next->order, levels, whole->room[1]), self->values[next->stage]);
    }
    return check_cancelled(whole, error);
}
