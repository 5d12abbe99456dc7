/* Why a layer's error is what it is. */
#pragma once

#include "analysis/blame/study.h"

typedef struct diagnosis {
    tosart_cause cause;
    const char *advice;
    double channel_sqnr; /* its own, with each channel's error set against that channel's size */
    bool has_outlier;
    size_t widest; /* the channel that uses the most levels */
} diagnosis;

/* Fills in the layer's levels. `clipped` is there already. */
diagnosis diagnose(arena *memory, const study *whole, const point *at, tosart_layer *layer);
/* Whether a layer's error follows from an outlier channel of one that feeds it. */
bool inherits_outlier(const study *whole, const point *at, const diagnosis *own, const point *feeder,
                      const diagnosis *feeders);
double decibels(double signal, double noise);
