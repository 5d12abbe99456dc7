#include "analysis/blame/fit.h"

#include <math.h>

enum { FEWEST_VALUES = 8 };

static moments merged(moments a, moments b) {
    return (moments){a.count + b.count,
                     a.levels + b.levels,
                     a.values + b.values,
                     a.level_squares + b.level_squares,
                     a.value_squares + b.value_squares,
                     a.products + b.products};
}

static moments of_one(double level, double value) {
    return (moments){1, level, value, level * level, value * value, level * value};
}

void fit_add(fit *self, const point *at, const float *levels, const float *values) {
    fit sums = *self;
    for (size_t i = 0; i < at->count; i++) {
        if (!isfinite(values[i]) || !isfinite(levels[i]))
            continue;
        if (levels[i] > at->lowest && levels[i] < at->highest)
            sums.inner = merged(sums.inner, of_one(levels[i], values[i]));
        else
            sums.ends = merged(sums.ends, of_one(levels[i], values[i]));
    }
    *self = sums;
}

/* The same sums for levels and values that are counted from these. */
static moments about(moments sums, double level, double value) {
    return (moments){
        .count = sums.count,
        .level_squares = sums.level_squares - 2 * level * sums.levels + sums.count * level * level,
        .value_squares = sums.value_squares - 2 * value * sums.values + sums.count * value * value,
        .products = sums.products - level * sums.values - value * sums.levels + sums.count * level * value,
    };
}

static moments centred(moments sums) {
    return about(sums, sums.levels / fmax(sums.count, 1), sums.values / fmax(sums.count, 1));
}

/* Of the levels, after the best line through the origin of `sums`. */
static double residual(moments sums) {
    return sums.level_squares - (sums.products > 0 ? sums.products * sums.products / sums.value_squares : 0);
}

/* A float type has no scale to fit, so it must have the very values. */
static double unexplained(moments sums, const point *at) {
    moments spread = centred(sums);
    double left = is_integer_point(at) ? residual(spread) : sums.level_squares - 2 * sums.products + sums.value_squares;
    return spread.level_squares > 0 ? fmin(fmax(left / spread.level_squares, 0), 1) : 1;
}

static moments trusted(const fit *self) {
    bool is_enough = self->inner.count >= FEWEST_VALUES && centred(self->inner).level_squares >= 1;
    return is_enough ? self->inner : merged(self->inner, self->ends);
}

double fit_unexplained(const fit *self, const point *at) {
    return unexplained(trusted(self), at);
}

double fit_unexplained_with_ends(const fit *self, const point *at) {
    return unexplained(merged(self->inner, self->ends), at);
}

/* The error lies in the levels, so it is they that are regressed on the values. */
void fit_scale(const fit *self, point *at) {
    if (at->is_scale_known)
        return;
    moments sums = trusted(self), spread = centred(sums), from_zero = about(sums, at->zero_point, 0);
    /* The partner may differ by a constant that the exporter has folded away, which moves the zero point. */
    double rounding = sums.count / 12;
    if (at->is_zero_point_known && from_zero.products > 0 && residual(from_zero) <= 2 * residual(spread) + rounding) {
        at->scale = from_zero.value_squares / from_zero.products;
    } else if (spread.products > 0) {
        at->scale = spread.value_squares / spread.products;
        at->zero_point = rint((sums.levels - sums.values / at->scale) / sums.count);
    }
}
