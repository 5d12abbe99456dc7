#include "backends/opencl/family.h"

#include "base/numbers.h"
#include "ir/queries.h"

/* Expressions have no lanes for int48, so a RESCALE of it that no contraction took is a call. */
static bool is_wide_rescale(const ir_node *node) {
    if (node->op != TOSART_OP_RESCALE || node->inputs.at[0]->type != TOSART_INT48 ||
        !ir_has_constant_parameters(node) || !plan_can_finish_with(node))
        return false;
    bool has_zero_point = ir_int_at(node->inputs.at[4], 0) != 0; /* for which a plan_finish has no check */
    return ir_count(node->inputs.at[0]) > 0 && (node->is_proved || !has_zero_point);
}

const kernel_family *family_of(const plan_step *step) {
    switch (step->kind) {
    case STEP_MAP:
        return step->expression->has_reductions ? &rows_family : &map_family;
    case STEP_COPY:
        return &copy_family;
    case STEP_CONVOLUTION:
    case STEP_MATMUL:
        return &contraction_family;
    case STEP_DEPTHWISE:
    case STEP_POOL:
        return &window_family;
    case STEP_REDUCE:
        return &reduce_family;
    case STEP_RESIZE:
        return &resize_family;
    case STEP_GATHER:
    case STEP_SCATTER:
        return &indexed_family;
    case STEP_REFERENCE:
        return is_wide_rescale(step->call.node) ? &wide_rescale_family : NULL;
    case STEP_GUARD:
    case STEP_JUMP:
        break;
    }
    return NULL;
}

static void join_last_two(plan_view *view) {
    int last = --view->rank;
    if (view->dims[last] > 1)
        view->strides[last - 1] = view->strides[last];
    view->dims[last - 1] *= view->dims[last];
}

/* Makes a copy's rows as long as both sides allow. */
static void join_last_axes(plan_view *a, plan_view *b) {
    while (a->rank > 1) {
        int last = a->rank - 1, before = last - 1;
        int64_t size = a->dims[last];
        bool are_adjacent =
            a->strides[before] == size * a->strides[last] && b->strides[before] == size * b->strides[last];
        if (size > 1 && a->dims[before] > 1 && !are_adjacent)
            return;
        join_last_two(a);
        join_last_two(b);
    }
}

static plan_view as_rows(const plan_view *dense, const ir_tensor *tensor) {
    int64_t columns = tensor->rank ? tensor->dims[tensor->rank - 1] : 1;
    plan_view view = view_dense(dense->buffer, tensor->type, 2, (int64_t[]){ir_count(tensor) / columns, columns});
    view.offset = dense->offset;
    return view;
}

kernel_task task_create(const opencl_device *device, const plan *planned, const plan_step *step) {
    kernel_task task = {device, planned, *step};
    if (step->kind == STEP_MAP)
        task.step.output = step->expression->output;
    if (step->kind == STEP_COPY)
        join_last_axes(&task.step.source, &task.step.output);
    if (family_of(step) == &wide_rescale_family)
        task.step.output = as_rows(&step->call.outputs[0], step->call.node->outputs.at[0]);
    return task;
}

/* The nearest tiling that is within the family's and the device's largest sizes. */
static tiling task_limit(const kernel_task *task, tiling wanted) {
    tiling most = family_of(&task->step)->most(task);
    int group_size = task->device->max_group_size;
    most.of[KNOB_GROUP_X] = (int)min64(most.of[KNOB_GROUP_X], group_size);
    int across = tiling_within(wanted, &most).of[KNOB_GROUP_X];
    most.of[KNOB_GROUP_Y] = (int)min64(most.of[KNOB_GROUP_Y], group_size / across);
    return tiling_within(wanted, &most);
}

bool task_allows(const kernel_task *task, const tiling *tiles) {
    const kernel_family *family = family_of(&task->step);
    tiling limited = task_limit(task, *tiles);
    return tiling_equal(&limited, tiles) && (!family->fits || family->fits(task, tiles));
}

tiling task_first_tiling(const kernel_task *task) {
    tiling tiles = task_limit(task, family_of(&task->step)->first(task));
    return task_allows(task, &tiles) ? tiles : tiling_plainest();
}

/* Groups shrink first, since a driver's limit is most often on those. */
bool task_halve(const kernel_task *task, tiling *tiles) {
    static const knob order[] = {KNOB_GROUP_Y, KNOB_GROUP_X, KNOB_TILE_VECTORS, KNOB_TILE_ROWS, KNOB_LANES};
    tiling plainest = tiling_plainest(), halved = plainest;
    if (tiling_equal(tiles, &plainest))
        return false;
    for (int i = 0; i < COUNT_OF(order); i++) {
        if (tiles->of[order[i]] > 1) {
            halved = *tiles;
            halved.of[order[i]] = knob_move(order[i], tiles->of[order[i]] / 2, 0);
            break;
        }
    }
    if (!task_allows(task, &halved))
        halved.of[KNOB_STAGED] = 0;
    *tiles = halved;
    return true;
}

tiling task_random_tiling(const kernel_task *task, uint64_t seed) {
    enum { SMALL_SIZES = 6 }; /* larger ones take long to compile */
    for (;;) {
        tiling tiles;
        for (knob k = 0; k < KNOB_COUNT; k++) {
            seed = seed * UINT64_C(6364136223846793005) + 1;
            int places = k == KNOB_TILE_ROWS ? knob_value_count(k) : (int)min64(knob_value_count(k), SMALL_SIZES);
            tiles.of[k] = knob_move(k, 0, (int)(seed >> 33) % places);
        }
        tiles = task_limit(task, tiles);
        if (task_allows(task, &tiles))
            return tiles;
    }
}

kernel_source *task_write(arena *memory, const kernel_task *task, const tiling *tiles) {
    kernel_source *s = NEW(memory, kernel_source);
    *s = source_begin(memory, task, tiles);
    family_of(&task->step)->write(s);
    source_finish(s);
    return s;
}

tosart_status within_step(const plan_step *step, tosart_status status, tosart_error *error) {
    return within(error, status, "step %.120s, tensor '%s'", step->operators, step->tensor ? step->tensor->name : "");
}

int64_t columns_of(const kernel_task *task) {
    return task->step.output.dims[task->step.output.rank - 1];
}

int64_t rows_of(const kernel_task *task) {
    return view_count(&task->step.output) / columns_of(task);
}

/* A group may be up to twice as large as the work, since its sizes are powers of two. */
tiling grid_most(int64_t rows, int64_t columns) {
    return (tiling){{
        [KNOB_GROUP_X] = (int)(2 * min64(columns, 256) - 1),
        [KNOB_GROUP_Y] = (int)(2 * min64(rows, 256) - 1),
        [KNOB_LANES] = (int)min64(columns, 16),
        [KNOB_DOWNWARDS] = rows > 1 && columns > 1,
    }};
}

int preferred_lanes(const opencl_device *device, int64_t columns) {
    return knob_move(KNOB_LANES, (int)min64(device->is_cpu ? device->lanes : 4, columns), 0);
}

void choose_gpu_group(tiling *tiles, int64_t vectors, int most_across) {
    int across = knob_move(KNOB_GROUP_X, (int)min64(vectors, most_across), 0);
    tiles->of[KNOB_GROUP_X] = across;
    tiles->of[KNOB_GROUP_Y] = 128 / across;
}

tosart_type sum_type_of(tosart_type input) {
    return input == TOSART_INT8 ? TOSART_INT32 : input == TOSART_INT16 ? TOSART_INT48 : input;
}

void write_product(kernel_source *s, tosart_type input, tosart_type partial, int32_t input_zero, int32_t weight_zero) {
    source_macro(s, "PRODUCT", lane_type(input));
    /* A float product must stay in the expression of its sum to fuse with it. */
    source_macro(s, "multiply(a, w)", partial == TOSART_INT48 ? "to(long, (a) * (w))" : "(a) * (w)");
    source_macro(s, "INPUT_ZERO", input_zero ? source_int(s, input_zero) : "0");
    source_macro(s, "WEIGHT_ZERO", weight_zero ? source_int(s, weight_zero) : "0");
}

void write_image(kernel_source *s, const plan_view *input) {
    source_view(s, "input", input, 3, false);
    source_macro(s, "INPUT", storage_type(input->type));
    source_number(s, "INPUT_IMAGE_STEP", input->strides[0]);
    source_number(s, "INPUT_Y_STEP", input->strides[1]);
    source_number(s, "INPUT_X_STEP", input->strides[2]);
}
