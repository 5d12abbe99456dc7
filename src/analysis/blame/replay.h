/* The float model on the kept samples, with the quantized model's values wherever a tensor has a partner. So a layer
 * is compared on the very inputs that its quantized twin had, and no earlier error blurs the match. */
#pragma once

#include "analysis/blame/fit.h"

struct replay {
    study *study;
    stages cut;    /* at every result */
    point **owner; /* by stage: the point whose partner it is, or NULL */
    arena scratch;
    void **values;
};

/* A stage that may be a point's partner, in one order of its axes. */
typedef struct trial {
    int stage;
    layout order;
    fit found;
} trial;

replay *replay_create(study *whole, arena *memory);
/* Adds every kept sample to the fits. The point itself gives no values to the replay. */
tosart_status replay_try(replay *self, const point *at, trial *trials, int count, tosart_error *error);
