#include "analysis/blame/diagnosis.h"

#include <math.h>
#include <stdlib.h>

/* The widest channel is an outlier if it uses this many times the levels of the median one. */
enum { OUTLIER_RATIO = 6 };
/* A range is too wide if no channel uses more of it than this. */
#define UNUSED_SHARE 0.25

double decibels(double signal, double noise) {
    return noise > 0 ? 10 * log10(signal / noise) : INFINITY;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int32_t levels_of(const channel_errors *channel) {
    return (int32_t)fmin(channel->most - channel->least + 1, INT32_MAX);
}

typedef struct medians {
    double signal, levels;
} medians;

/* Channels that are always 0 say nothing of the scale. */
static medians find_medians(arena *memory, const point *at) {
    double *signals = NEW_ARRAY(memory, double, at->channels), *levels = NEW_ARRAY(memory, double, at->channels);
    size_t live = 0;
    for (const channel_errors *channel = at->errors.channels; channel < at->errors.channels + at->channels; channel++) {
        if (channel->signal == 0)
            continue;
        signals[live] = channel->signal;
        levels[live++] = is_integer_point(at) ? levels_of(channel) : 0;
    }
    qsort(signals, live, sizeof *signals, compare_doubles);
    qsort(levels, live, sizeof *levels, compare_doubles);
    size_t middle = live ? (live - 1) / 2 : 0;
    return (medians){signals[middle], live ? levels[middle] : 1};
}

/* No channel counts as smaller than the median, so neither a huge one nor a faint one decides. */
static channel_errors relative_errors(const point *at, double median_signal) {
    channel_errors sum = {0};
    for (const channel_errors *channel = at->errors.channels; channel < at->errors.channels + at->channels; channel++) {
        double weight = median_signal > 0 ? 1 / fmax(channel->signal, median_signal) : 1;
        sum.signal += weight * channel->signal;
        sum.clipping += weight * channel->clipping;
        sum.rounding += weight * channel->rounding;
        sum.own += weight * channel->own;
    }
    return sum;
}

/* Returns the channel that uses the most. */
static size_t list_levels(arena *memory, const point *at, tosart_layer *layer) {
    int32_t *levels = NEW_ARRAY(memory, int32_t, at->channels);
    size_t widest = 0;
    for (size_t channel = 0; channel < at->channels; channel++) {
        levels[channel] = levels_of(&at->errors.channels[channel]);
        widest = levels[channel] > levels[widest] ? channel : widest;
    }
    layer->levels = levels;
    layer->channel_count = at->channels;
    return widest;
}

static bool leaves_range_unused(const point *at, const tosart_layer *layer, size_t widest) {
    return layer->levels[widest] < UNUSED_SHARE * (at->highest - at->lowest);
}

static bool has_outlier(const point *at, const tosart_layer *layer, size_t widest) {
    return is_integer_point(at) && !leaves_range_unused(at, layer, widest) &&
           layer->levels[widest] / OUTLIER_RATIO >= layer->median_levels;
}

static bool has_weights(const study *whole, const point *at) {
    const ir_node *node = principal_node(&whole->floats, at->partner);
    return node && ir_op(node->op)->family == FAMILY_CONTRACTION && !whole->floats.varies[node->inputs.at[1]->id];
}

static tosart_cause find_cause(const study *whole, const point *at, const tosart_layer *layer, size_t widest,
                               channel_errors errors) {
    double inside = errors.own - errors.clipping - errors.rounding;
    if (inside > errors.clipping && inside > errors.rounding) {
        if (has_weights(whole, at))
            return TOSART_CAUSE_COARSE_WEIGHTS;
        return is_integer_point(at) ? TOSART_CAUSE_ARITHMETIC : TOSART_CAUSE_ROUNDING;
    }
    if (errors.clipping > errors.rounding)
        return TOSART_CAUSE_CLIPPED_RANGE;
    if (!is_integer_point(at))
        return TOSART_CAUSE_ROUNDING;
    if (has_outlier(at, layer, widest))
        return TOSART_CAUSE_OUTLIER_CHANNEL;
    return leaves_range_unused(at, layer, widest) ? TOSART_CAUSE_WIDE_RANGE : TOSART_CAUSE_ROUNDING;
}

static const char *advise(arena *memory, tosart_cause cause, const point *at, const tosart_layer *layer,
                          size_t widest) {
    switch (cause) {
    case TOSART_CAUSE_OUTLIER_CHANNEL:
        return arena_printf(memory,
                            "channel %zu is an outlier: it uses %d levels, and the median channel %d; move its gain "
                            "into the next layer's weights, or give this layer more bits",
                            widest, layer->levels[widest], layer->median_levels);
    case TOSART_CAUSE_CLIPPED_RANGE:
        return arena_printf(memory,
                            "%.2g%% of its values are clipped to [%.3g, %.3g]; calibrate on data like this, with an "
                            "observer that keeps the whole range",
                            100 * layer->clipped, (at->lowest - at->zero_point) * at->scale,
                            (at->highest - at->zero_point) * at->scale);
    case TOSART_CAUSE_COARSE_WEIGHTS:
        return "its weights are too coarse, or are not the float model's; quantize them per channel, or with more bits";
    case TOSART_CAUSE_WIDE_RANGE:
        return arena_printf(memory,
                            "its range is too wide: no channel uses more than %d levels; calibrate without the rare "
                            "large values, or with an observer that ignores them",
                            layer->levels[widest]);
    case TOSART_CAUSE_ROUNDING:
        return arena_printf(memory, "%s is too coarse for it; give it more bits, or keep it in fp32",
                            tosart_type_name(at->type));
    case TOSART_CAUSE_ARITHMETIC:
        return "a table, constant or step inside it is too coarse; give it more bits, or keep it in fp32";
    case TOSART_CAUSE_NONE:
        break;
    }
    return "";
}

diagnosis diagnose(arena *memory, const study *whole, const point *at, tosart_layer *layer) {
    medians typical = find_medians(whole->memory, at);
    size_t widest = 0;
    if (is_integer_point(at)) {
        widest = list_levels(memory, at, layer);
        layer->median_levels = (int32_t)typical.levels;
    }
    channel_errors errors = relative_errors(at, typical.signal);
    tosart_cause cause = find_cause(whole, at, layer, widest, errors);
    return (diagnosis){cause, advise(memory, cause, at, layer, widest), decibels(errors.signal, errors.own),
                       has_outlier(at, layer, widest), widest};
}

/* Weights that make up for an outlier are so small beside the others that they round to little. */
static bool makes_up_for(const ir_node *node, size_t channels, size_t channel) {
    const ir_tensor *weights = node->inputs.at[1];
    if (node->op != TOSART_OP_CONV2D || !ir_is_constant(weights) || !type_is_float(weights->type) ||
        (size_t)weights->dims[weights->rank - 1] != channels)
        return false;
    double all = 0, own = 0;
    for (int64_t i = 0; i < ir_count(weights); i++) {
        double size = fabs(load_float(weights->type, weights->data, i));
        all += size;
        own += (size_t)i % channels == channel ? size : 0;
    }
    return own * OUTLIER_RATIO < all / (double)channels;
}

bool inherits_outlier(const study *whole, const point *at, const diagnosis *own, const point *feeder,
                      const diagnosis *feeders) {
    if (!feeders->has_outlier)
        return false;
    if (!has_weights(whole, at))
        return own->cause == TOSART_CAUSE_OUTLIER_CHANNEL;
    return own->cause == TOSART_CAUSE_COARSE_WEIGHTS &&
           makes_up_for(principal_node(&whole->floats, at->partner), feeder->channels, feeders->widest);
}

const char *tosart_cause_name(tosart_cause cause) {
    static const char *const names[] = {
        [TOSART_CAUSE_OUTLIER_CHANNEL] = "outlier_channel",
        [TOSART_CAUSE_CLIPPED_RANGE] = "clipped_range",
        [TOSART_CAUSE_COARSE_WEIGHTS] = "coarse_weights",
        [TOSART_CAUSE_WIDE_RANGE] = "wide_range",
        [TOSART_CAUSE_ROUNDING] = "rounding",
        [TOSART_CAUSE_ARITHMETIC] = "arithmetic",
    };
    return (size_t)cause < sizeof names / sizeof *names ? names[cause] : NULL;
}
