#include "backends/cpu/gemm/weights.h"

#include <string.h>

#include "backends/cpu/runtime/packing.h"
#include "backends/cpu/tuning.h"
#include "base/numbers.h"

const _Alignas(CACHE_LINE) uint8_t gemm_zeros[4 * MAX_PANEL_COLUMNS] = {0};

static int panel_width(const gemm_weights *weights, int64_t panel) {
    return (int)min64(weights->panel_columns, weights->shape->columns - panel * weights->panel_columns);
}

/* Of one part. */
static int64_t slices_bytes(const gemm_weights *weights, int64_t columns) {
    return weights->slices * gemm_slice_bytes(weights->kernel, columns);
}

static int64_t scales_bytes(const gemm_weights *weights, int64_t columns) {
    int64_t size = (int64_t)tosart_type_size(weights->scaling.type);
    return weights->blocks * round_up(columns, weights->kernel->lanes) * size;
}

static int64_t sums_offset(const gemm_weights *weights, int64_t columns) {
    return round_up(weights->parts * slices_bytes(weights, columns) + scales_bytes(weights, columns), CACHE_LINE);
}

static int64_t panel_bytes(const gemm_weights *weights, int64_t columns) {
    bool has_sums = weights->zero_point || weights->kernel->survey;
    return sums_offset(weights, columns) + (has_sums ? round_up(columns * 4, CACHE_LINE) : 0);
}

static int64_t batch_bytes(const gemm_weights *weights) {
    int64_t last = weights->panel_count - 1;
    return last * weights->panel_bytes + panel_bytes(weights, panel_width(weights, last));
}

static int64_t bias_bytes(const gemm_weights *weights, int64_t panels) {
    return round_up(panels * weights->panel_columns * weights->bias_size, CACHE_LINE);
}

/* Spare columns repeat the last: zeros would mean a subnormal scale, which some processors multiply slowly. */
static void pack_scales(const gemm_weights *weights, int64_t panel, uint8_t *to) {
    int64_t size = (int64_t)tosart_type_size(weights->scaling.type), width = panel_width(weights, panel);
    for (int64_t block = 0; block < weights->blocks; block++)
        for (int64_t c = 0; c < round_up(width, weights->kernel->lanes); c++, to += size) {
            int64_t column = panel * weights->panel_columns + min64(c, width - 1);
            memcpy(to, weights->scales + (column * weights->scales_stride + block) * size, (size_t)size);
        }
}

static void pack_panel(const gemm_weights *weights, const uint8_t *source, int64_t panel, uint8_t *packed) {
    const gemm_shape *shape = weights->shape;
    gemm_run run = {NULL, shape->weight_column_stride, shape->weight_channel_stride, weights->run,
                    panel_width(weights, panel)};
    uint8_t *to = packed;
    for (int64_t r = 0; r < weights->runs; r++) {
        run.first = source + panel * weights->panel_columns * run.column_stride + weights->run_offsets[r];
        to = weights->kernel->pack(&run, to);
    }
    if (weights->blocks)
        pack_scales(weights, panel, to);
    if (weights->kernel->split)
        weights->kernel->split(packed, to - packed);
    if (weights->zero_point && !weights->kernel->survey) {
        gemm_task task = weights->summing;
        task.weights = packed;
        task.result = packed + sums_offset(weights, run.columns);
        task.columns = (int)round_up(run.columns, weights->kernel->lanes);
        weights->kernel->multiply(&task);
    }
}

static void make_bias(const gemm_weights *weights, const uint8_t *source, int64_t panel, const uint8_t *packed,
                      uint8_t *bias) {
    int64_t columns = panel_width(weights, panel), size = weights->bias_size;
    memset(bias, 0, (size_t)(weights->panel_columns * size));
    for (int64_t c = 0; c < columns && source; c++)
        memcpy(bias + c * size, source + (panel * weights->panel_columns + c) * weights->bias_stride, (size_t)size);
    const uint32_t *sums = (const uint32_t *)(packed + sums_offset(weights, columns));
    for (int64_t c = 0; c < columns && weights->zero_point; c++)
        ((uint32_t *)bias)[c] -= (uint32_t)weights->zero_point * sums[c];
}

typedef struct constant_source {
    const gemm_weights *weights;
    const uint8_t *data;
} constant_source;

/* The limits follow the panels. */
static void survey_panels(const gemm_weights *weights, uint8_t *packed) {
    uint16_t *limits = (uint16_t *)(packed + weights->shape->batches * batch_bytes(weights));
    memset(limits, UINT8_MAX, (size_t)weights->slices * sizeof *limits);
    for (int64_t batch = 0; batch < weights->shape->batches; batch++)
        for (int64_t p = 0; p < weights->panel_count; p++) {
            uint8_t *panel = packed + batch * batch_bytes(weights) + p * weights->panel_bytes;
            int columns = panel_width(weights, p);
            int32_t *sums = (int32_t *)(panel + sums_offset(weights, columns));
            weights->kernel->survey->weights(panel, weights->slices, columns, limits, sums);
        }
}

static bool pack_constant(const void *argument, void *packed) {
    const constant_source *source = argument;
    const gemm_weights *weights = source->weights;
    gemm_enter(weights->kernel);
    for (int64_t batch = 0; batch < weights->shape->batches; batch++)
        for (int64_t panel = 0; panel < weights->panel_count; panel++)
            pack_panel(weights, source->data + batch * weights->shape->batch.weight_stride, panel,
                       (uint8_t *)packed + batch * batch_bytes(weights) + panel * weights->panel_bytes);
    gemm_leave(weights->kernel);
    if (weights->kernel->survey)
        survey_panels(weights, packed);
    return true;
}

static bool make_constant_bias(const void *argument, void *bias) {
    const constant_source *source = argument;
    const gemm_weights *weights = source->weights;
    for (int64_t batch = 0; batch < weights->shape->batches; batch++) {
        const uint8_t *packed = weights->constant.packed + batch * batch_bytes(weights);
        uint8_t *to = (uint8_t *)bias + batch * bias_bytes(weights, weights->panel_count);
        for (int64_t panel = 0; panel < weights->panel_count; panel++)
            make_bias(weights, source->data, panel, packed + panel * weights->panel_bytes,
                      to + panel * weights->panel_columns * weights->bias_size);
    }
    return true;
}

/* Makes now whatever follows from constants alone. */
static void pack_constants(cpu_builder *builder, gemm_weights *weights, const plan_contraction *contraction) {
    const gemm_shape *shape = weights->shape;
    constant_source source = {weights, plan_constant(builder->plan, &contraction->weights)};
    if (!source.data)
        return;
    cpu_packing packing = cpu_packing_of(builder, &contraction->weights);
    CPU_PACKING_ADD(&packing, (intptr_t)weights->kernel, shape->batches, shape->columns, weights->run,
                    shape->weight_column_stride, shape->weight_channel_stride, weights->zero_point != 0);
    if (weights->blocks)
        cpu_packing_add_constant(&packing, &contraction->weight_scales);
    cpu_packing_add_numbers(&packing, weights->run_offsets, weights->runs);
    size_t bytes = (size_t)(shape->batches * batch_bytes(weights));
    size_t limit_bytes = weights->kernel->survey ? (size_t)weights->slices * sizeof *weights->limits : 0;
    weights->constant.packed = cpu_pack_weights(&packing, bytes + limit_bytes, pack_constant, &source);
    weights->limits = (const uint16_t *)(weights->constant.packed + bytes);

    source.data = NULL;
    if (weights->has_bias) {
        source.data = plan_constant(builder->plan, &contraction->bias);
        if (!source.data)
            return;
        cpu_packing_add_constant(&packing, &contraction->bias);
    }
    CPU_PACKING_ADD(&packing, weights->zero_point, weights->bias_size);
    bytes = (size_t)(shape->batches * bias_bytes(weights, weights->panel_count));
    weights->constant.bias = cpu_pack(&packing, bytes, make_constant_bias, &source);
}

static int32_t staged_zero_point(const gemm_kernel *kernel, int32_t zero_point) {
    if (kernel->staged == TOSART_UINT8)
        return zero_point + 128;
    return kernel->staged == TOSART_INT8 ? zero_point : 0;
}

/* A row of ones times a panel. */
static gemm_task make_summing_task(arena *memory, const gemm_weights *weights) {
    static const int64_t starts[] = {0, 1, 1};
    static const uint8_t places[] = {0};
    static const gemm_row_groups one_row = {.count = 1, .starts = starts, .places = places};
    size_t length = (size_t)weights->kernel->kr;
    const uint8_t *ones = memset(arena_buffer(memory, length), 1, length);
    const int64_t *zeros = NEW_ARRAY(memory, int64_t, max64(weights->slices, weights->panel_columns));
    return (gemm_task){.input = ones,
                       .row_offsets = zeros,
                       .slice_offsets = zeros,
                       .groups = &one_row,
                       .rows = 1,
                       .slices = weights->slices,
                       .bias = (const uint8_t *)zeros};
}

/* The sum of (a - za) * (w - zw) is that of (a - za) * w, less that of (a - za) * zw. */
static gemm_panels make_zero_point_panel(arena *memory, const gemm_weights *weights, int8_t zero_point) {
    int lanes = weights->kernel->lanes;
    uint8_t *packed = arena_buffer(memory, (size_t)slices_bytes(weights, lanes)), *to = packed;
    for (int64_t r = 0; r < weights->runs; r++)
        to = weights->kernel->pack(&(gemm_run){(const uint8_t *)&zero_point, 0, 0, weights->run, lanes}, to);
    uint32_t *bias = NEW_ARRAY(memory, uint32_t, lanes);
    for (int c = 0; c < lanes; c++)
        bias[c] = (uint32_t)(-weights->runs * weights->run * weights->zero_point * zero_point);
    return (gemm_panels){packed, (const uint8_t *)bias};
}

void gemm_weights_create(cpu_builder *builder, gemm_weights *weights, const plan_contraction *contraction,
                         const gemm_window *window, const gemm_kernel *kernel, bool has_wide_sums) {
    const gemm_shape *shape = window->shape;
    *weights = (gemm_weights){
        .shape = shape,
        .kernel = kernel,
        .slices = window->runs * ceil_div(window->run, kernel->kr),
        .run = window->run,
        .runs = window->runs,
        .run_offsets = window->weight_offsets,
        .parts = kernel->split ? 2 : 1,
        .panel_columns = kernel->nr,
        .bias_size = has_wide_sums ? 8 : 4, /* a narrow one is the low half of an int48 */
        .zero_point = staged_zero_point(kernel, shape->zero_point),
        .source = cpu_locate_exactly(builder, &contraction->weights),
        .has_bias = contraction->bias.rank > 0,
    };
    if (kernel->survey) {
        weights->centre = (int8_t)clamp64(shape->zero_point, -SHORT_SUMS_FARTHEST_CENTRE, SHORT_SUMS_FARTHEST_CENTRE);
        weights->zero_point -= weights->centre;
    }
    if (contraction->weight_scales.rank) {
        weights->blocks = contraction->weight_scales.dims[1];
        weights->scales_stride = contraction->weight_scales.strides[0];
        weights->scales = plan_constant(builder->plan, &contraction->weight_scales);
        weights->scaling = (gemm_scaling){contraction->weight_scales.type, weights->slices / weights->blocks};
    }
    weights->panel_count = ceil_div(shape->columns, weights->panel_columns);
    weights->panel_bytes = panel_bytes(weights, weights->panel_columns);
    if (weights->zero_point)
        weights->summing = make_summing_task(builder->memory, weights);
    if (contraction->weight_zero_point)
        weights->zero_point_panel =
            make_zero_point_panel(builder->memory, weights, (int8_t)contraction->weight_zero_point);
    if (weights->has_bias) {
        weights->bias_source = cpu_locate_exactly(builder, &contraction->bias);
        weights->bias_stride = contraction->bias.strides[0] * (int64_t)tosart_type_size(contraction->bias.type);
    }
    pack_constants(builder, weights, contraction);
}

size_t gemm_weights_scratch_bytes(const gemm_weights *weights, int64_t panels) {
    return (size_t)((weights->constant.bias ? 0 : bias_bytes(weights, panels)) +
                    (weights->constant.packed ? 0 : min64(panels * weights->panel_bytes, batch_bytes(weights))));
}

gemm_panels gemm_weights_fetch(const gemm_weights *weights, const cpu_thread *thread, int64_t batch, int64_t first,
                               int64_t end, uint8_t *scratch) {
    gemm_panels panels = weights->constant;
    int64_t panel_bias_bytes = weights->panel_columns * weights->bias_size;
    if (panels.packed)
        panels.packed += (batch ? batch * batch_bytes(weights) : 0) + first * weights->panel_bytes;
    if (panels.bias) {
        panels.bias += batch * bias_bytes(weights, weights->panel_count) + first * panel_bias_bytes;
        return panels;
    }
    if (!panels.packed) {
        uint8_t *packed = scratch + bias_bytes(weights, end - first);
        const uint8_t *source = cpu_resolve(thread, weights->source);
        for (int64_t p = 0; p < end - first; p++)
            pack_panel(weights, source + batch * weights->shape->batch.weight_stride, first + p,
                       packed + p * weights->panel_bytes);
        panels.packed = packed;
    }
    const uint8_t *bias = weights->has_bias ? cpu_resolve(thread, weights->bias_source) : NULL;
    for (int64_t p = 0; p < end - first; p++)
        make_bias(weights, bias, first + p, panels.packed + p * weights->panel_bytes, scratch + p * panel_bias_bytes);
    panels.bias = scratch;
    return panels;
}

int64_t gemm_weights_widened_bytes(const gemm_weights *weights) {
    int64_t size = (int64_t)tosart_type_size(weights->kernel->input);
    return weights->slices * weights->kernel->kr * weights->panel_columns * size;
}

void gemm_weights_widen(const gemm_weights *weights, const uint8_t *packed, int64_t first, int64_t end, uint8_t *to) {
    gemm_task task = {.slices = weights->slices, .scaling = weights->scaling};
    for (int64_t p = 0; p < end - first; p++) {
        task.weights = packed + p * weights->panel_bytes;
        task.columns = panel_width(weights, first + p);
        task.result = to + p * gemm_weights_widened_bytes(weights);
        weights->kernel->widen(&task);
    }
}
