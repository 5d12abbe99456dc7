/* What the parts of tosart_blame share, in the order in which they work. */
#pragma once

#include <tosart/blame.h>

#include "analysis/blame/layout.h"
#include "analysis/blame/stages.h"

/* Sums of squares over one channel of a point. */
typedef struct channel_errors {
    double signal, clipping, rounding, own; /* `own` is the whole of the layer's error, with those two */
    float least, most;                      /* of its levels */
} channel_errors;

typedef struct point_errors {
    channel_errors *channels;
    size_t clipped;
    double own;
    double float_signal, accumulated;
    double probed;  /* the part of `own` whose way to the outputs was followed */
    double *caused; /* by target: what that part became there */
} point_errors;

/* An input of the quantized model, or the result of one of its layers. Its elements, as numbers, are its levels. */
typedef struct point {
    const ir_tensor *tensor;
    tosart_type type; /* as tosart_value_type gives it */
    size_t count, channels, channel_stride;
    float lowest, highest; /* infinite for a float type */

    double scale, zero_point;
    bool is_scale_known, is_zero_point_known;

    const ir_tensor *partner; /* in the float model, or NULL */
    layout order;             /* into the partner's */
    bool is_repeat;           /* it has no partner because another point has the same values */
    LIST(int) feeders;        /* the points whose partners its own is computed from */
    point_errors errors;
} point;

/* One sample in both models. */
typedef struct sample {
    void **float_inputs;
    void **elements; /* by point */
} sample;

typedef struct study {
    arena *memory;
    const tosart_blame_options *options;
    subject floats, quantized;
    LIST(point) points;   /* the inputs come first, in order */
    int *input_partners;  /* for each quantized input, the float model's */
    layout *input_orders; /* for each quantized input, from the float model's */
    ir_tensors targets;   /* the fp32 tensors that stand for the float model's outputs */
    bool are_ends_paired;

    tosart_context *context; /* gives the points that are no inputs */
    float *room[2];          /* each holds any point */
    LIST(sample) kept;       /* the first few, on which layers are paired and scales fitted */

    size_t sample_count;
    bool is_done;

    double *target_signals, *target_errors;
} study;

typedef struct replay replay;

/* models.c */
tosart_status open_models(study *self, const tosart_model *floats, const tosart_model *quantized, tosart_error *error);

/* points.c */
tosart_status find_points(study *self, tosart_error *error);
/* The point's levels in its own order, in room[0]. */
const float *point_levels(const study *self, const point *at, const void *elements);
/* Fills in its real values and returns its levels, both in its partner's order. The levels last until the next call. */
const float *point_values(const study *self, const point *at, const void *elements, float *values);

/* samples.c */
tosart_status prepare_quantized(study *self, tosart_error *error);
/* Fills the sample's float inputs, unless it sets `is_done`. */
tosart_status read_sample(study *self, const sample *into, tosart_error *error);
tosart_status keep_first_samples(study *self, tosart_error *error);
/* Fills the sample's points from its float inputs. */
tosart_status run_quantized(study *self, const sample *given, tosart_error *error);
tosart_status run_kept_samples(study *self, tosart_error *error);
tosart_status check_cancelled(const study *self, tosart_error *error);

/* pairing.c */
tosart_status pair_points(study *self, replay *floats, tosart_error *error);

/* input_scales.c */
void guess_input_scales(study *self);
tosart_status refine_input_scales(study *self, replay *floats, tosart_error *error);

/* measure.c: the kept samples, and then the rest. */
tosart_status measure_samples(study *self, tosart_error *error);

/* verdict.c */
tosart_blame_report write_report(const study *self, arena *memory);

static inline shape shape_of(const subject *model, const ir_tensor *tensor) {
    return (shape){model->shaped[tensor->id]->rank, model->shaped[tensor->id]->dims};
}

static inline bool is_integer_point(const point *at) {
    return !type_is_float(at->type);
}
