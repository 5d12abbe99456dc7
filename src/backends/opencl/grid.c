/* The steps whose vectors share nothing, for kernels/grid.cl. */
#include "backends/opencl/expression.h"
#include "backends/opencl/family.h"
#include "base/numbers.h"

/* SCATTER has a row for each index, as GATHER does, though its output has another shape. */
static int64_t grid_rows(const kernel_task *task) {
    return task->step.kind == STEP_SCATTER ? view_count(&task->step.indexed.indices) : rows_of(task);
}

static tiling most(const kernel_task *task) {
    tiling most = grid_most(grid_rows(task), columns_of(task));
    most.of[KNOB_TILE_ROWS] = (int)min64(grid_rows(task), 16);
    most.of[KNOB_TILE_VECTORS] = (int)min64(columns_of(task), 16);
    return most;
}

static tiling first(const kernel_task *task) {
    int lanes = preferred_lanes(task->device, columns_of(task));
    int64_t vectors = ceil_div(columns_of(task), lanes);
    tiling tiles = {{[KNOB_LANES] = lanes}};
    if (!task->device->is_cpu) {
        choose_gpu_group(&tiles, vectors, grid_rows(task) < 4 ? 128 : 32);
    } else if (task->step.kind != STEP_REDUCE) {
        tiles.of[KNOB_TILE_VECTORS] = (int)min64(vectors, 16);
        tiles.of[KNOB_TILE_ROWS] = (int)ceil_div(64, tiles.of[KNOB_TILE_VECTORS]);
    }
    return tiles;
}

/* `compute_text` is empty where that function is printed. */
static void write_grid(kernel_source *s, const char *compute_text) {
    source_grid(s, ceil_div(grid_rows(s->task), s->tiles.of[KNOB_TILE_ROWS]), columns_of(s->task));
    source_number(s, "ROWS", grid_rows(s->task));
    s->after = arena_printf(s->memory, "%s%s", compute_text, grid_cl);
}

static const char compute_heading[] = "HELPER void compute(PARAMETERS, int row, int column) {\n";

static void write_map(kernel_source *s) {
    print_operands(s, s->task->step.expression);
    text_add(&s->functions, "%s", compute_heading);
    print_body(s, s->task->step.expression);
    text_add(&s->functions, "}\n");
    write_grid(s, "");
}

/* Elements that are only moved go as integers of their size, whatever their type. */
static void write_bits_view(kernel_source *s, const char *name, plan_view view, bool written) {
    static const tosart_type integer_of_size[] = {
        [1] = TOSART_INT8, [2] = TOSART_INT16, [4] = TOSART_INT32, [8] = TOSART_INT64};
    int last = view.rank - 1;
    view.type = integer_of_size[tosart_type_size(view.type)];
    if (view.dims[last] == 1)
        view.strides[last] = 1;
    source_view(s, name, &view, last, written);
}

static void write_copy(kernel_source *s) {
    const plan_step *step = &s->task->step;
    write_bits_view(s, "input", step->source, false);
    write_bits_view(s, "output", step->output, true);
    text_add(&s->functions, "%s    store_output(%s, load_input(%s), column);\n}\n", compute_heading,
             address_text(s, "output", &step->output), address_text(s, "input", &step->source));
    write_grid(s, "");
}

static void write_reduce(kernel_source *s) {
    const plan_reduce *reduce = &s->task->step.reduce;
    tosart_type type = reduce->input.type;
    bool places = reduce->op == TOSART_OP_ARGMAX || reduce->op == TOSART_OP_ARGMIN;
    source_view(s, "input", &reduce->input, 2, false);
    source_macro(s, "INPUT", storage_type(type));
    source_macro(s, "LANE", lane_type(type));
    source_macro(s, "decode(stored)", decoded_text(s, type, "stored"));
    source_macro(s, "combine(a, b)", combined_text(s->memory, reduce->op, type, reduce->nan_mode, "a", "b"));
    source_macro(s, "RESULT", places ? "place" : "result");
    source_number(s, "LENGTH", reduce->input.dims[1]);
    print_finish(s, s->task->step.output.type, NULL);
    write_grid(s, reduce_cl);
}

static void write_resize(kernel_source *s) {
    const plan_step *step = &s->task->step;
    const plan_resize *resize = &step->resize;
    write_image(s, &resize->input);
    source_macro(s, "SUM", lane_type(step->output.type));
    source_number(s, "FLOATS", type_is_float(step->output.type));
    source_number(s, "NEAREST", resize->mode == TOSART_RESIZE_NEAREST);
    source_number(s, "INPUT_HEIGHT", resize->input.dims[1]);
    source_number(s, "INPUT_WIDTH", resize->input.dims[2]);
    source_number(s, "OUTPUT_HEIGHT", step->output.dims[1]);
    source_number(s, "OUTPUT_WIDTH", step->output.dims[2]);
    source_number(s, "UNIT_Y", resize->scale_y_n);
    source_number(s, "UNIT_X", resize->scale_x_n);
    source_number(s, "STEP_Y", resize->scale_y_d);
    source_number(s, "STEP_X", resize->scale_x_d);
    source_number(s, "OFFSET_Y", resize->offset_y);
    source_number(s, "OFFSET_X", resize->offset_x);
    print_finish(s, step->output.type, NULL);
    write_grid(s, resize_cl);
}

static void write_wide_rescale(kernel_source *s) {
    const plan_step *step = &s->task->step;
    plan_finish finish = plan_read_finish(s->memory, step->output.type, columns_of(s->task), step->call.node, NULL);
    finish.check = step->call.check;
    plan_view input = view_dense(step->call.inputs[0].buffer, TOSART_INT48, step->output.rank, step->output.dims);
    input.offset = step->call.inputs[0].offset;
    source_view(s, "input", &input, input.rank - 1, false);
    print_wide_rescale(s, &finish);
    text_add(&s->functions, "%s    finish(ARGUMENTS, load_input(%s), row, column);\n}\n", compute_heading,
             address_text(s, "input", &input));
    write_grid(s, "");
}

static void write_indexed(kernel_source *s) {
    const plan_step *step = &s->task->step;
    const plan_view *values = &step->indexed.values, *indices = &step->indexed.indices;
    bool gather = step->kind == STEP_GATHER;
    int32_t entries = (int32_t)(gather ? values : &step->output)->dims[1];
    write_bits_view(s, "values", *values, false);
    write_bits_view(s, "output", step->output, true);
    kernel_operand places = view_operand("indices", indices, false);
    places.index_limit = entries;
    source_operand(s, places);
    if (step->indexed.check) {
        bool may_repeat = !gather && indices->dims[1] > 1;
        int64_t marks = may_repeat ? indices->dims[0] * entries : 0;
        s->mark_bytes = (size_t)marks * sizeof(int32_t);
        source_macro(s, "CHECK", source_check(s, step->indexed.check));
        source_number(s, "MARKS", marks);
        source_number(s, "MARKS_START", sizeof(plan_fault) / sizeof(int32_t));
    }
    source_number(s, "GATHER", gather);
    source_number(s, "ENTRIES", entries);
    source_number(s, "INDICES", indices->dims[1]);
    write_grid(s, indexed_cl);
}

const kernel_family map_family = {"map", most, first, NULL, write_map};
const kernel_family copy_family = {"copy", most, first, NULL, write_copy};
const kernel_family reduce_family = {"reduce", most, first, NULL, write_reduce};
const kernel_family resize_family = {"resize", most, first, NULL, write_resize};
const kernel_family indexed_family = {"indexed", most, first, NULL, write_indexed};
const kernel_family wide_rescale_family = {"rescale_int48", most, first, NULL, write_wide_rescale};
