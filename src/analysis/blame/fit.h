/* How well a point's levels follow a float tensor's values, and with what scale. */
#pragma once

#include "analysis/blame/study.h"

typedef struct moments {
    double count, levels, values, level_squares, value_squares, products;
} moments;

/* Zeros are the fit of nothing. Levels at the ends of the range may be clipped, so they are kept apart. */
typedef struct fit {
    moments inner, ends;
} fit;

/* Values that are not finite are left out. */
void fit_add(fit *self, const point *at, const float *levels, const float *values);
/* The share of the levels' variance that the values do not explain, from 0 to 1: without the ends, and with them. */
double fit_unexplained(const fit *self, const point *at);
double fit_unexplained_with_ends(const fit *self, const point *at);
/* Sets the point's scale and zero point, where its model does not give them. */
void fit_scale(const fit *self, point *at);
