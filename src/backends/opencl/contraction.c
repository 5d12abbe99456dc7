/* Convolutions and MATMUL, for kernels/contraction.cl. */
#include <string.h>

#include "backends/opencl/expression.h"
#include "backends/opencl/family.h"
#include "base/numbers.h"

enum {
    MAX_TILE = 32,       /* vectors of sums for one work item */
    SHORT_DEPTH = 4,     /* input channels whose loop is unrolled whole */
    STAGED_DEPTH = 32,   /* input channels in local memory at a time */
    INT32_PRODUCTS = 256 /* of an int16 and an int8, whose sum fits 32 bits */
};

/* Both kinds of step in one form. A batch has weights of its own, so a convolution is one batch. */
typedef struct contraction_shape {
    int64_t batches, rows, columns, taps, depth;
    plan_view input;   /* [N, OD, OH, OW, KD, KH, KW, depth], as if there were no padding */
    plan_view weights; /* [batches, KD, KH, KW, depth, columns] */
    const void *constant_weights;
} contraction_shape;

enum { INPUT_TAPS = 4, INPUT_DEPTH = 7, WEIGHTS_DEPTH = 4, WEIGHTS_COLUMNS = 5 };

static contraction_shape shape_of(const kernel_task *task) {
    const plan_contraction *c = &task->step.contraction;
    contraction_shape shape = {.input = c->input, .weights = c->weights};
    if (task->step.kind == STEP_MATMUL) {
        for (int i = 0; i < 5; i++)
            view_insert_axis(&shape.input, 2, 1, 0);
        for (int i = 0; i < 3; i++)
            view_insert_axis(&shape.weights, 1, 1, 0);
        if (!shape.weights.strides[0])
            shape.weights.dims[0] = 1;
    } else {
        const plan_axis *axes[] = {&c->depth, &c->height, &c->width};
        for (int i = 0; i < 3; i++) {
            view_insert_axis(&shape.input, INPUT_TAPS + i, axes[i]->kernel,
                             c->input.strides[i + 1] * axes[i]->dilation);
            view_slice(&shape.input, i + 1, 0, axes[i]->output, axes[i]->stride);
        }
        view_transpose(&shape.weights, (int32_t[]){1, 2, 3, 4, 0});
        view_insert_axis(&shape.weights, 0, 1, 0);
    }
    const int64_t *dims = shape.weights.dims;
    shape.batches = dims[0];
    shape.taps = dims[1] * dims[2] * dims[3];
    shape.depth = dims[WEIGHTS_DEPTH];
    shape.columns = dims[WEIGHTS_COLUMNS];
    shape.rows = view_count(&task->step.output) / shape.columns / shape.batches;
    /* Packing a broadcast would make it larger without bound. */
    if (view_count(&shape.weights) <= (int64_t)task->plan->buffers.at[c->weights.buffer].bytes)
        shape.constant_weights = plan_constant(task->plan, &c->weights);
    return shape;
}

/* The input's zero point is then made up for by a correction for each column. */
static bool can_use_dot(const kernel_task *task, const contraction_shape *shape) {
    return shape->input.type == TOSART_INT8 && shape->constant_weights && shape->batches == 1 &&
           !task->step.contraction.weight_zero_point;
}

static tiling most(const kernel_task *task) {
    contraction_shape shape = shape_of(task);
    tiling most = grid_most(shape.rows, shape.columns);
    most.of[KNOB_TILE_ROWS] = (int)min64(shape.rows, MAX_TILE);
    most.of[KNOB_TILE_VECTORS] = (int)min64(shape.columns, 8);
    most.of[KNOB_QUADS] = shape.depth % 4 == 0 && shape.input.strides[INPUT_DEPTH] == 1;
    if (most.of[KNOB_QUADS] && task->device->has_dp4a && can_use_dot(task, &shape))
        most.of[KNOB_QUADS] = QUADS_BY_DP4A;
    most.of[KNOB_STAGED] = 1;
    return most;
}

static bool fits(const kernel_task *task, const tiling *tiles) {
    const plan_contraction *c = &task->step.contraction;
    const int *of = tiles->of;
    size_t rows = (size_t)of[KNOB_GROUP_Y] * (size_t)of[KNOB_TILE_ROWS];
    size_t columns = (size_t)of[KNOB_GROUP_X] * (size_t)(of[KNOB_TILE_VECTORS] * of[KNOB_LANES]);
    size_t staged =
        (STAGED_DEPTH + 4) * (rows * tosart_type_size(c->input.type) + columns * tosart_type_size(c->weights.type));
    bool shares = of[KNOB_GROUP_X] > 1 && of[KNOB_GROUP_Y] > 1;
    return of[KNOB_TILE_ROWS] * of[KNOB_TILE_VECTORS] <= MAX_TILE &&
           (!of[KNOB_STAGED] || (shares && staged <= task->device->local_bytes));
}

/* The tile that takes the fewest loads and multiplies in all, among those whose sums stay in registers, beside the
 * weights' vectors and one of the input. */
static tiling first_for_cpu(const contraction_shape *shape, int lanes, int sums, int registers) {
    int64_t vectors = ceil_div(shape->columns, lanes), least = INT64_MAX;
    tiling best = {{1, 1, lanes}};
    for (int across = 1; across <= 4; across++) {
        for (int down = 1; down <= 8 && down * across <= sums && (down + 1) * across < registers; down++) {
            int64_t tiles = ceil_div(vectors, across) * ceil_div(shape->rows, down);
            int64_t cost = tiles * (2 * max64(down * across, 8) + down + across);
            if (cost < least) {
                least = cost;
                best.of[KNOB_TILE_ROWS] = down;
                best.of[KNOB_TILE_VECTORS] = across;
            }
        }
    }
    /* The larger operand goes by once, and the smaller is read again from the cache. */
    best.of[KNOB_DOWNWARDS] = shape->columns * shape->taps > shape->rows;
    return best;
}

static tiling first(const kernel_task *task) {
    const opencl_device *device = task->device;
    contraction_shape shape = shape_of(task);
    int lanes = preferred_lanes(device, shape.columns);
    if (device->is_cpu) {
        int registers = device->lanes == 8 ? 16 : 32; /* AVX2 has the fewest */
        int sums = registers * 3 / 4;
        return first_for_cpu(&shape, lanes, shape.input.type == TOSART_FP32 ? sums : sums / 2, registers);
    }
    /* Small outputs take small tiles, so that every compute unit has work. */
    int64_t vectors = ceil_div(shape.columns, lanes);
    int64_t share = shape.batches * shape.rows * vectors / (256 * max64(device->info.compute_units, 1));
    tiling tiles = {{[KNOB_LANES] = lanes, [KNOB_TILE_ROWS] = share >= 4 ? 4 : share >= 2 ? 2 : 1, [KNOB_QUADS] = 1}};
    tiles.of[KNOB_TILE_VECTORS] = share >= 8 && vectors % 2 == 0 ? 2 : 1;
    choose_gpu_group(&tiles, vectors / tiles.of[KNOB_TILE_VECTORS], 16);
    return tiles;
}

static int64_t tap_offset(const plan_view *weights, int64_t tap) {
    return tap / weights->dims[3] / weights->dims[2] * weights->strides[1] +
           tap / weights->dims[3] % weights->dims[2] * weights->strides[2] +
           tap % weights->dims[3] * weights->strides[3];
}

static inline void copy_elements(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                                 size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* One vector of columns. A lane gets `unit` elements of the depth, which is more than one only for bytes. */
static void pack_vector(const contraction_shape *shape, int64_t first, int64_t lanes, int64_t unit, char *to) {
    const int64_t *strides = shape->weights.strides;
    int64_t size = (int64_t)tosart_type_size(shape->weights.type), column_bytes = strides[WEIGHTS_COLUMNS] * size;
    const char *from = (const char *)shape->constant_weights + first * size;
    /* With a constant size, each copy is one load and one store. */
    if (size == 4)
        copy_elements(to, 4, from, column_bytes, lanes, 4);
    else if (size == 2)
        copy_elements(to, 2, from, column_bytes, lanes, 2);
    else
        for (int64_t part = 0; part < unit; part++)
            copy_elements(to + part, unit, from + part * strides[WEIGHTS_DEPTH], column_bytes, lanes, 1);
}

/* To [batches][groups of columns][taps][depth][the group's columns]; for dot products, four of the depth go last. */
static void pack_weights(const kernel_task *task, const tiling *tiles, void *packed) {
    contraction_shape shape = shape_of(task);
    const int64_t *strides = shape.weights.strides;
    int64_t unit = tiles->of[KNOB_QUADS] && can_use_dot(task, &shape) ? 4 : 1;
    int64_t lane_bytes = unit * (int64_t)tosart_type_size(shape.weights.type);
    int64_t lanes = tiles->of[KNOB_LANES], panel = group_columns(tiles), panels = ceil_div(shape.columns, panel);
    char *to = packed;
    for (int64_t p = 0; p < shape.batches * panels; p++) {
        int64_t batch = p / panels, first_column = p % panels * panel;
        for (int64_t k = 0; k < shape.taps * shape.depth; k += unit) {
            int64_t row = batch * strides[0] + tap_offset(&shape.weights, k / shape.depth) +
                          k % shape.depth * strides[WEIGHTS_DEPTH];
            for (int64_t at = 0; at < panel && first_column + at < shape.columns; at += lanes) {
                int64_t column = min64(first_column + at, shape.columns - lanes); /* the last vector overlaps */
                pack_vector(&shape, row + column * strides[WEIGHTS_COLUMNS], lanes, unit, to + at * lane_bytes);
            }
            to += panel * lane_bytes;
        }
    }
}

static void fill_corrections(const kernel_task *task, const tiling *tiles, void *corrections) {
    (void)tiles;
    contraction_shape shape = shape_of(task);
    const int64_t *strides = shape.weights.strides;
    for (int64_t column = 0; column < shape.columns; column++) {
        int64_t sum = 0;
        for (int64_t tap = 0; tap < shape.taps; tap++) {
            const int8_t *weights = shape.constant_weights;
            weights += column * strides[WEIGHTS_COLUMNS] + tap_offset(&shape.weights, tap);
            for (int64_t k = 0; k < shape.depth; k++)
                sum += weights[k * strides[WEIGHTS_DEPTH]];
        }
        ((int32_t *)corrections)[column] = (int32_t)(-sum * task->step.contraction.input_zero_point);
    }
}

static void write_weights(kernel_source *s, const contraction_shape *shape, bool dot) {
    const plan_view *weights = &shape->weights;
    tosart_type type = dot ? TOSART_INT32 : weights->type;
    source_macro(s, "WEIGHT", storage_type(type));
    source_number(s, "PACKED", shape->constant_weights != NULL);
    if (shape->constant_weights) {
        int64_t count = view_count(weights) / shape->columns * round_up(shape->columns, group_columns(&s->tiles));
        size_t bytes = (size_t)count * tosart_type_size(weights->type);
        source_loaded(s, (kernel_operand){"weights", type, .fill = pack_weights, .bytes = bytes}, 1, true);
        return;
    }
    source_view(s, "weights", weights, WEIGHTS_COLUMNS, false);
    source_macro(s, "weights_batch(batch)", offset_text(s, weights, 0, 1, "batch"));
    source_macro(s, "weights_tap(tap)", offset_text(s, weights, 1, WEIGHTS_DEPTH, "tap"));
    source_number(s, "WEIGHTS_STEP", weights->strides[WEIGHTS_DEPTH]);
    source_number(s, "WEIGHTS_STRIDE", weights->strides[WEIGHTS_COLUMNS]);
}

/* A tap in the padding reads a row of zero points instead. */
static void write_input(kernel_source *s, const contraction_shape *shape) {
    const plan_contraction *c = &s->task->step.contraction;
    const plan_axis *axes[] = {&c->depth, &c->height, &c->width};
    const plan_view *input = &shape->input;
    const char *inside = "1";
    bool has_padding = false;
    int64_t corner = 0;
    for (int i = 0; i < 3 && s->task->step.kind == STEP_CONVOLUTION; i++) {
        const plan_axis *axis = axes[i];
        corner -= axis->pad * c->input.strides[i + 1];
        int64_t last = (axis->output - 1) * axis->stride + (axis->kernel - 1) * (int64_t)axis->dilation - axis->pad;
        if (axis->pad <= 0 && last < axis->input)
            continue;
        has_padding = true;
        plan_view position = *input;
        memset(position.strides, 0, sizeof position.strides);
        position.strides[i + 1] = axis->stride;
        position.strides[INPUT_TAPS + i] = axis->dilation;
        inside = arena_printf(
            s->memory, "%s & ((uint)(%s + %s - %d) < %lldu)", inside, offset_text(s, &position, 0, INPUT_TAPS, "row"),
            offset_text(s, &position, INPUT_TAPS, INPUT_DEPTH, "tap"), axis->pad, (long long)axis->input);
    }
    source_operand(s, view_operand("input", input, false));
    source_macro(s, "INPUT", storage_type(input->type));
    source_number(s, "INPUT_STEP", shape->depth == 1 ? 1 : input->strides[INPUT_DEPTH]);
    source_macro(s, "input_row(row)", offset_text(s, input, 0, INPUT_TAPS, "row"));
    source_macro(s, "input_tap(tap)",
                 arena_printf(s->memory, "(%s + %lld)", offset_text(s, input, INPUT_TAPS, INPUT_DEPTH, "tap"),
                              (long long)corner));
    source_macro(s, "is_inside(row, tap)", arena_printf(s->memory, "(%s)", inside));
    source_macro(s, "PADDING", has_padding ? "padding" : "input");
    if (has_padding) {
        size_t bytes = (size_t)shape->depth * tosart_type_size(input->type);
        const void *zeros = memset(arena_alloc(s->memory, 1, bytes), c->input_zero_point, bytes);
        source_operand(s, (kernel_operand){"padding", input->type, .data = zeros, .bytes = bytes});
    }
}

static void write(kernel_source *s) {
    const plan_step *step = &s->task->step;
    const plan_contraction *c = &step->contraction;
    const int *of = s->tiles.of;
    contraction_shape shape = shape_of(s->task);
    bool dot = of[KNOB_QUADS] && can_use_dot(s->task, &shape);
    bool flushed = c->input.type == TOSART_INT16 && c->weights.type == TOSART_INT8;
    tosart_type sum = sum_type_of(c->input.type), partial = flushed ? TOSART_INT32 : sum;
    int64_t block = shape.depth;
    if (of[KNOB_STAGED] || flushed)
        block = min64(block, of[KNOB_STAGED] ? STAGED_DEPTH : INT32_PRODUCTS);
    int64_t batch_tiles = round_up(ceil_div(shape.rows, of[KNOB_TILE_ROWS]), of[KNOB_GROUP_Y]);
    bool is_cpu = s->task->device->is_cpu;
    /* A CPU's driver takes half a second for a program, and a plain product of matrices gains little from constants. */
    s->has_open_sizes = is_cpu && shape.taps == 1 && shape.depth > SHORT_DEPTH && !of[KNOB_STAGED];
    source_grid(s, shape.batches * batch_tiles, shape.columns);
    source_number(s, "BATCHES", shape.batches);
    source_macro(s, "BATCH_TILES", source_size(s, batch_tiles));
    source_macro(s, "ROWS", source_size(s, shape.rows));
    source_number(s, "TAPS", shape.taps);
    source_macro(s, "DEPTH", source_size(s, shape.depth));
    source_macro(s, "BLOCK", block == shape.depth ? "UNITS" : TEXT("(%lld / UNIT)", (long long)block));
    source_number(s, "DOT", dot);
    source_number(s, "HARDWARE_DOT", dot && s->task->device->info.has_integer_dot);
    source_number(s, "DP4A", of[KNOB_QUADS] == QUADS_BY_DP4A);
    source_number(s, "FLUSHED", flushed);
    source_macro(s, "SUM", lane_type(sum));
    source_macro(s, "PARTIAL", lane_type(partial));
    /* A CPU loses little by a loop, and compiles it much sooner. A GPU would spill the tile to index it. */
    source_number(s, "UNROLL", shape.depth <= SHORT_DEPTH || (of[KNOB_STAGED] && !is_cpu) ? 4 : 1);
    source_number(s, "UNROLL_ENDING", is_cpu ? 1 : of[KNOB_TILE_ROWS]);
    write_product(s, c->input.type, partial, c->input_zero_point, c->weight_zero_point);
    write_input(s, &shape);
    write_weights(s, &shape, dot);
    if (dot) {
        kernel_operand corrections = {"corrections", TOSART_INT32, .fill = fill_corrections,
                                      .bytes = (size_t)shape.columns * sizeof(int32_t)};
        source_loaded(s, corrections, 1, shape.columns % of[KNOB_LANES] == 0);
    }
    print_finish(s, sum, dot ? "load_corrections(corrections + column)" : NULL);
    s->after = contraction_cl;
}

const kernel_family contraction_family = {"contraction", most, first, fits, write};
