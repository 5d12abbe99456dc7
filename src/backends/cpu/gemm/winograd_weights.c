/* The terms of the weights, and the bias. */
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/gemm/winograd.h"
#include "backends/cpu/runtime/packing.h"

typedef struct weight_source {
    const winograd_job *job;
    const uint8_t *data, *bias;
} weight_source;

static bool pack_terms(const void *argument, void *packed) {
    enum { PIECE_SLICES = 16, MAX_SLICE_BYTES = 4 * MAX_PANEL_COLUMNS };
    _Alignas(CACHE_LINE) uint8_t taps[WINOGRAD_MAX_TAPS * PIECE_SLICES * MAX_SLICE_BYTES];
    const weight_source *source = argument;
    const winograd_job *job = source->job;
    const int64_t *strides = job->step->contraction.weights.strides, kr = job->kernels.terms->kr;
    gemm_run run = {.column_stride = strides[0] * job->size, .stride = strides[4] * job->size};
    for (int64_t column = 0; column < job->columns; column += job->panel_columns)
        for (int64_t channel = 0; channel < job->channels; channel += run.length) {
            run.columns = (int)min64(job->panel_columns, job->columns - column);
            run.length = min64(PIECE_SLICES * kr, job->channels - channel);
            uint8_t *end = taps;
            for (int tap = 0; tap < job->taps; tap++) {
                run.first = source->data + column * run.column_stride + channel * run.stride +
                            (tap / 3 * strides[2] + tap % 3 * strides[3]) * job->size;
                end = job->kernels.taps->pack(&run, end);
            }
            int64_t offset =
                panel_offset(job, column) + channel / kr * gemm_slice_bytes(job->kernels.terms, run.columns);
            job->kernels.transforms->weights(job->form, taps, (end - taps) / job->taps / job->size,
                                             (uint8_t *)packed + offset, point_bytes(job, run.columns));
        }
    return true;
}

/* Folds the input's zero point into the bias. False if a column's sum could be too large for the transforms. */
static bool fold_zero_point(const winograd_job *job, const int8_t *weights, uint32_t *bias) {
    const plan_contraction *c = &job->step->contraction;
    const int64_t *strides = c->weights.strides;
    for (int64_t column = 0; column < job->columns; column++) {
        int64_t sum = 0, magnitude = 0;
        for (int tap = 0; tap < job->taps; tap++) {
            const int8_t *run = weights + column * strides[0] + tap / 3 * strides[2] + tap % 3 * strides[3];
            for (int64_t channel = 0; channel < job->channels; channel++) {
                sum += run[channel * strides[4]];
                magnitude += abs(run[channel * strides[4]]);
            }
        }
        if (magnitude * -INT8_MIN >= WINOGRAD_INTEGER_LIMIT)
            return false;
        bias[column] -= (uint32_t)(sum * c->input_zero_point);
    }
    return true;
}

static bool make_bias(const void *argument, void *made) {
    const weight_source *source = argument;
    const winograd_job *job = source->job;
    const plan_contraction *c = &job->step->contraction;
    uint32_t *bias = made;
    for (int64_t column = 0; column < job->columns; column++)
        memcpy(&bias[column], source->bias + column * c->bias.strides[0] * 4, sizeof *bias);
    return c->input.type == TOSART_FP32 || fold_zero_point(job, (const int8_t *)source->data, bias);
}

bool winograd_pack(cpu_builder *builder, winograd_job *job) {
    const plan_contraction *c = &job->step->contraction;
    weight_source source = {job, plan_constant(builder->plan, &c->weights), plan_constant(builder->plan, &c->bias)};
    cpu_packing bias = cpu_packing_of(builder, &c->weights);
    cpu_packing_add_constant(&bias, &c->bias);
    CPU_PACKING_ADD(&bias, job->channels, c->input_zero_point);
    job->bias = cpu_pack(&bias, (size_t)job->columns * sizeof(uint32_t), make_bias, &source);
    if (!job->bias)
        return false;
    cpu_packing terms = cpu_packing_of(builder, &c->weights);
    CPU_PACKING_ADD(&terms, job->form, job->channels, job->columns);
    size_t bytes = (size_t)panel_offset(job, round_up(job->columns, job->kernels.terms->lanes));
    job->weights = cpu_pack_weights(&terms, bytes, pack_terms, &source);
    return true;
}
