/* Depthwise convolution and pooling, for kernels/window.cl. */
#include "backends/opencl/expression.h"
#include "backends/opencl/family.h"
#include "base/numbers.h"

enum { MAX_UNROLLED_TAPS = 7 };

static tiling most(const kernel_task *task) {
    const int64_t *dims = task->step.output.dims;
    tiling most = grid_most(dims[0] * dims[1] * dims[2], dims[3]);
    most.of[KNOB_TILE_ROWS] = (int)min64(dims[2], 16);
    return most;
}

static tiling first(const kernel_task *task) {
    const int64_t *dims = task->step.output.dims;
    int lanes = preferred_lanes(task->device, dims[3]);
    int64_t vectors = ceil_div(dims[3], lanes);
    tiling tiles = {{[KNOB_LANES] = lanes, [KNOB_TILE_ROWS] = 2}};
    if (task->device->is_cpu)
        tiles.of[KNOB_TILE_ROWS] = (int)ceil_div(dims[2], ceil_div(dims[2], 8));
    else
        choose_gpu_group(&tiles, vectors, 32);
    return tiles;
}

static void write_axis(kernel_source *s, const plan_axis *axis, char letter, const char *extent) {
    source_number(s, arena_printf(s->memory, "INPUT_%s", extent), axis->input);
    source_number(s, arena_printf(s->memory, "OUTPUT_%s", extent), axis->output);
    source_number(s, arena_printf(s->memory, "KERNEL_%c", letter), axis->kernel);
    source_number(s, arena_printf(s->memory, "STRIDE_%c", letter), axis->stride);
    source_number(s, arena_printf(s->memory, "DILATION_%c", letter), axis->dilation);
    source_number(s, arena_printf(s->memory, "PAD_%c", letter), axis->pad);
}

static void write_windows(kernel_source *s, const plan_view *input, const plan_axis *height, const plan_axis *width,
                          tosart_type sum) {
    int64_t lines = input->dims[0] * height->output;
    source_grid(s, lines * ceil_div(width->output, s->tiles.of[KNOB_TILE_ROWS]), input->dims[3]);
    source_number(s, "LINES", lines);
    write_axis(s, height, 'Y', "HEIGHT");
    write_axis(s, width, 'X', "WIDTH");
    source_number(s, "UNROLL_X", width->kernel <= MAX_UNROLLED_TAPS ? width->kernel : 1);
    source_number(s, "UNROLL_Y", height->kernel <= 3 && !s->task->device->is_cpu ? height->kernel : 1);
    source_number(s, "FLOATS", type_is_float(sum));
    source_macro(s, "SUM", lane_type(sum));
    write_image(s, input);
    print_finish(s, sum, NULL);
    s->after = window_cl;
}

static void write_depthwise(kernel_source *s, const plan_contraction *c) {
    tosart_type sum = sum_type_of(c->input.type);
    source_number(s, "DEPTHWISE", 1);
    source_macro(s, "IDENTITY", "0");
    write_product(s, c->input.type, sum, c->input_zero_point, c->weight_zero_point);
    source_view(s, "weights", &c->weights, 2, false);
    source_macro(s, "weights_tap(tap)", offset_text(s, &c->weights, 0, 2, "tap"));
    source_number(s, "WEIGHTS_STRIDE", c->weights.strides[2]);
    write_windows(s, &c->input, &c->height, &c->width, sum);
}

static void write_pool(kernel_source *s, const plan_pool *pool) {
    tosart_type type = pool->input.type, sum = type_is_float(type) ? type : TOSART_INT32;
    tosart_op op = pool->average ? TOSART_OP_REDUCE_SUM : TOSART_OP_REDUCE_MAX;
    source_number(s, "AVERAGE", pool->average);
    source_macro(s, "IDENTITY", identity_text(op, sum, pool->nan_mode));
    source_macro(s, "combine(a, b)", combined_text(s->memory, op, sum, pool->nan_mode, "a", "b"));
    write_product(s, type, sum, pool->input_zero_point, 0);
    if (pool->average && !type_is_float(type)) {
        source_macro(s, "OUTPUT_ZERO", source_int(s, pool->output_zero_point));
        source_number(s, "OUTPUT_MIN", type_min(type));
        source_number(s, "OUTPUT_MAX", type_max(type));
    }
    write_windows(s, &pool->input, &pool->height, &pool->width, sum);
}

static void write(kernel_source *s) {
    if (s->task->step.kind == STEP_DEPTHWISE)
        write_depthwise(s, &s->task->step.contraction);
    else
        write_pool(s, &s->task->step.pool);
}

const kernel_family window_family = {"window", most, first, NULL, write};
