/* What the float and the integer depthwise convolutions share. */
#pragma once

#include "backends/cpu/window/window_job.h"

typedef struct depthwise_job depthwise_job;

/* The first member of each kind's own state. */
struct depthwise_job {
    window_job window;
    const plan_contraction *contraction;
    int64_t lanes, taps;
    /* If lanes are not simply the channels in order: how many there are, and the channel of each. */
    int64_t packed_lanes;
    const int64_t *lane_channels;
    /* Writes one channel's bias and taps, `lanes` apart, from that channel's weights. `place` is its place in its
     * group. */
    void (*pack_channel)(const depthwise_job *job, const void *weights, const void *bias, int64_t place,
                         int32_t *packed);

    const int32_t *packed; /* [vector of channels][1 + taps][lane]; NULL if each run packs into shared memory */
    cpu_address weights, bias;
};

static inline int64_t depthwise_turns(const plan_contraction *c) {
    return c->weights.dims[3];
}

/* What `pack_channel` depends on besides the contraction. Each kind sets the fields that it has. */
typedef struct depthwise_layout {
    const depthwise_method *method;
    int64_t fold, phases;
    bool is_wide;
} depthwise_layout;

/* Packs now, or adds a job that will. */
void depthwise_pack(cpu_builder *builder, depthwise_job *job, depthwise_layout layout);
rescale_parameters depthwise_pack_rescale(cpu_builder *builder, const depthwise_job *job);

static inline const int32_t *depthwise_weights(const depthwise_job *job, const window_place *place,
                                               const window_run *run) {
    return (job->packed ? job->packed : (const int32_t *)place->thread->shared) + run->channel * (1 + job->taps);
}

void build_integer_depthwise(cpu_builder *builder, const plan_step *step);
/* False, with nothing done, if the step is not of that kind. */
bool build_3x3_depthwise(cpu_builder *builder, const plan_step *step);
